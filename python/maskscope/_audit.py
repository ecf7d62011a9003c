"""Judges a log in batches, whose tallies add up."""

import json
import os
import warnings
from collections.abc import Iterable
from typing import Any, Literal

from . import _native
from ._tokenizers import TokenizerLike, resolve

Json = dict[str, Any]


class Tally:
    """What `audit` counted. Tallies of the same settings add up in any order, and pickle within one release."""

    def __init__(self, settings: str, counts: str) -> None:
        self._settings, self._counts = settings, counts

    def __add__(self, other: "Tally") -> "Tally":
        if not isinstance(other, Tally):
            return NotImplemented
        if json.loads(self._settings) != json.loads(other._settings):
            raise _native.Error("these tallies were judged against different settings")
        return Tally(self._settings, _native.merge_tallies(self._settings, self._counts, other._counts))

    def __radd__(self, other: Literal[0]) -> "Tally":
        """`sum` starts from 0."""
        return self if other == 0 else NotImplemented

    def report(self) -> Json:
        """What `maskscope audit --json` prints."""
        report: Json = json.loads(_native.report(self._settings, self._counts))
        return report


def audit(
    lines: Iterable[Json | str | bytes],
    server: Json,
    *,
    since: Json | None = None,
    tokenizer: TokenizerLike | None = None,
    file: str | os.PathLike[str] = "log",
    first_line: int = 1,
) -> Tally:
    """Judges one batch of a log's lines against a server's settings.

    `since` holds the settings that differed before. `file` and `first_line` name the lines in the report's examples.
    """
    if isinstance(lines, str | bytes | dict):
        raise TypeError("`lines` must be a batch of lines, not one line")
    settings = json.dumps({"server": server, "since": since})
    for key in _native.unknown_settings(settings):
        warnings.warn(f"`{key}` is not a setting, so the audit ignores it", stacklevel=2)
    encoded = [_encode(line) for line in lines]
    counts = _native.audit(encoded, settings, resolve(tokenizer), os.fspath(file), first_line)
    return Tally(settings, counts)


def _encode(line: Json | str | bytes) -> bytes:
    if isinstance(line, bytes):
        return line
    return (line if isinstance(line, str) else json.dumps(line, default=str)).encode(errors="surrogatepass")
