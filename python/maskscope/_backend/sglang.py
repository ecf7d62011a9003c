"""Plugs the backend into SGLang, through its registry.

It takes the name `xgrammar`, since SGLang shapes some constraints by the backend's name. SGLang builds its own backend
as usual, with the wrapper for reasoning that a registered one would lack, and then the compiler is replaced.
"""

import dataclasses
import functools
import logging
from typing import Any

from .._native import XGRAMMAR_VERSION
from . import checks, events

RELEASE = "1.0"
NAME = "xgrammar"
BASE = "sglang.srt.constrained.base_grammar_backend"
BACKEND = "sglang.srt.constrained.xgrammar_backend"
INTERFACE: dict[str, str | None] = {
    f"{BASE}:register_grammar_backend": "name init_func",
    f"{BASE}:GRAMMAR_BACKEND_REGISTRY": None,
    f"{BASE}:create_grammar_backend": "server_args tokenizer vocab_size eos_token_ids think_end_ids",
    f"{BACKEND}:XGrammarGrammarBackend._from_context": "self ctx key_string grammar_stats",
    f"{BACKEND}:XGrammarGrammar": "matcher vocab_size ctx override_stop_tokens key_string grammar_stats",
    f"{BACKEND}:XGrammarGrammar.accept_token": "self token",
    f"{BACKEND}:XGrammarGrammar.copy": "self",
}


def install(*, shadow: bool) -> None:
    checks.require_release("sglang", RELEASE)
    checks.require_release("xgrammar", XGRAMMAR_VERSION)
    checks.require_interface(INTERFACE)
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend

    events.logger = logging.getLogger("sglang.maskscope")
    register_grammar_backend(NAME, functools.partial(_create, shadow))


def _create(shadow: bool, server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: Any) -> Any:
    from sglang.srt.constrained.base_grammar_backend import GRAMMAR_BACKEND_REGISTRY, create_grammar_backend

    from .compiler import Compiler

    registered = GRAMMAR_BACKEND_REGISTRY.pop(NAME)
    try:
        outer = create_grammar_backend(server_args, tokenizer, vocab_size, eos_token_ids, _reasoning_end(tokenizer))
    finally:
        GRAMMAR_BACKEND_REGISTRY[NAME] = registered
    if outer is not None:
        inner = getattr(outer, "grammar_backend", outer)
        inner.grammar_compiler = Compiler(inner.grammar_compiler, inner._tokenizer_info, shadow=shadow)
        inner._from_context = _starting_ours(inner)
        events.logger.info("Maskscope %s XGrammar's masks", "is shadowing" if shadow else "makes")
    return outer


def _reasoning_end(tokenizer: Any) -> Any:
    """The one argument that SGLang does not pass on to a registered backend."""
    from sglang.srt.parser.reasoning_parser import ReasoningParser
    from sglang.srt.runtime_context import get_serving

    if name := get_serving().reasoning_parser:
        return ReasoningParser(model_type=name, tokenizer=tokenizer).detector.get_think_end_token_ids(tokenizer)
    return None


def _starting_ours(backend: Any) -> Any:
    from sglang.srt.constrained.xgrammar_backend import MAX_ROLLBACK_TOKENS, XGrammarGrammar

    from .compiler import Compiled

    start_theirs, stops = backend._from_context, backend.override_stop_tokens

    class MaskscopeGrammar(XGrammarGrammar):  # type: ignore[misc]
        def accept_token(self, token: int) -> None:
            try:
                super().accept_token(token)
            except ValueError:
                self.matcher.report_refusal()
                raise

        def copy(self) -> Any:
            stats = self.grammar_stats
            stats = stats and dataclasses.replace(stats, is_cache_hit=True, tree_traversal_time=[])
            return start(self.ctx, self.key_string, stats)

    def start(ctx: Any, key_string: str, grammar_stats: Any) -> Any:
        if not isinstance(ctx, Compiled):
            events.hand_over(None)  # It is framed in token formats, by a compiler of SGLang's own.
            return start_theirs(ctx, key_string, grammar_stats)
        matcher = ctx.matcher(stops, max_rollback_tokens=MAX_ROLLBACK_TOKENS)
        return MaskscopeGrammar(matcher, backend.vocab_size, ctx, stops, key_string, grammar_stats)

    return start
