"""What the backend tells an operator: each event is counted and logged.

Messages hold ids, codes and pointers, and never text. A model's output can repeat its prompt, and a compiler's message
can quote a schema.
"""

# No fault of one request may reach the engine, whatever its type.
# ruff: noqa: BLE001

import logging
from typing import Any

from .._native import Error, LimitError, Matcher
from . import metrics

# Each server's module replaces it with one that writes to the server's log.
logger = logging.getLogger("maskscope")


def hand_over(fault: Exception | None) -> None:
    """`fault` is None for a grammar that we compile, but do not model exactly."""
    reason = (
        "limit" if isinstance(fault, LimitError) else "not_modelled" if isinstance(fault, Error | None) else "fault"
    )
    metrics.count("hand_overs", reason)
    logger.log(logging.WARNING if reason == "fault" else logging.INFO, "XGrammar takes over a grammar: %s", reason)


def lost(fault: Exception) -> None:
    logger.error("XGrammar could not take over an output (%s), so its request fails", type(fault).__name__)


def refusal(matcher: Matcher | None, accepted: list[int], token: int, request_id: str | None, tokenizer: Any) -> None:
    """`matcher` is a fresh one, if we have the grammar. `tokenizer` is the server's, if it hides special tokens."""
    cause, pointer = _explain(matcher, accepted, token)
    if cause == "padding" and token in getattr(tokenizer, "added_tokens_decoder", ()):
        cause = "special_token"
    metrics.count("refusals", cause)
    request = f" of request {request_id}" if request_id else ""
    message = "The grammar refused token %d after %d tokens%s: cause %s, at %r"
    logger.error(message, token, len(accepted), request, cause, pointer)


def difference(what: str, step: int, tokens: list[int]) -> None:
    logger.warning("Our %s differs from XGrammar's after %d tokens, on tokens such as %s", what, step, tokens)


def only_ours_compiles() -> None:
    metrics.count("shadow_differences")
    logger.warning("XGrammar refuses a grammar that we would serve")


def _explain(matcher: Matcher | None, accepted: list[int], token: int) -> tuple[str, str]:
    try:
        if matcher and all(map(matcher.accept_token, accepted)) and (why := matcher.explain(token)):
            return why["cause"], why["pointer"][:300]
    except Exception:
        logger.debug("A refusal could not be explained")
    return "unknown", ""
