"""The questions about one case. Each answer is what the command of the same name prints with `--json`."""

import json
from collections.abc import Callable
from typing import Any

from . import _native
from ._tokenizers import TokenizerLike, resolve

Json = dict[str, Any]


def trace(case: Json, *, tokenizer: TokenizerLike | None = None) -> Json:
    """Runs the case's outputs through the server's masks, and explains each refusal."""
    return _ask(_native.trace, case, tokenizer)


def lint(case: Json, *, tokenizer: TokenizerLike | None = None) -> Json:
    """Finds what the grammar lets through or blocks."""
    return _ask(_native.lint, case, tokenizer)


def parse(case: Json, *, tokenizer: TokenizerLike | None = None) -> Json:
    """Gives the reply that the server's parsers make of each output, whole and streamed."""
    return _ask(_native.parse, case, tokenizer)


def diagnose(case: Json, *, tokenizer: TokenizerLike | None = None) -> Json:
    """Names the stage at fault, for the request and for each output."""
    return _ask(_native.diagnose, case, tokenizer)


def _ask(question: Callable[[str, _native.Tokenizer], str], case: Json, tokenizer: TokenizerLike | None) -> Json:
    if tokenizer is None and isinstance(case, dict) and isinstance(case.get("tokenizer"), str):
        tokenizer = case["tokenizer"]
    answer: Json = json.loads(question(json.dumps(case), resolve(tokenizer)))
    return answer
