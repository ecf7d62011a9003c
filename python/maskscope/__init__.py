"""A debugger for constrained tool calling, and its mask engine."""

from ._audit import Tally, audit
from ._cases import diagnose, lint, parse, trace
from ._native import VERSION as __version__
from ._native import Error, Grammar, LimitError, Matcher, Tokenizer

__all__ = [
    "Error",
    "Grammar",
    "LimitError",
    "Matcher",
    "Tally",
    "Tokenizer",
    "__version__",
    "audit",
    "diagnose",
    "lint",
    "parse",
    "trace",
]
