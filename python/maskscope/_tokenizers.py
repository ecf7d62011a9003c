"""Loads a tokenizer that is given by name once, rather than at each call."""

import functools
import os

from ._native import Tokenizer

TokenizerLike = Tokenizer | str | os.PathLike[str]


def resolve(given: TokenizerLike | None) -> Tokenizer:
    if isinstance(given, Tokenizer):
        return given
    name = "bytes" if given is None else os.fspath(given)
    return _load(os.path.abspath(name) if name != "bytes" and os.path.exists(name) else name)


@functools.lru_cache(maxsize=4)
def _load(name: str) -> Tokenizer:
    return Tokenizer(name)
