"""Plugs the backend into vLLM, which has no registry for one.

vLLM's XGrammar backend reaches XGrammar through one module-level name, both to check a request and to compile it. That
name is rebound, and two methods are wrapped to see what only their callers know.
"""

import functools
import importlib
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._native import XGRAMMAR_VERSION, Grammar
from . import checks, events, metrics

RELEASE = "0.35"
BACKEND = "vllm.v1.structured_output.backend_xgrammar"
MANAGER = "vllm.v1.structured_output"
REQUESTS = {
    "vllm.entrypoints.openai.chat_completion.protocol": "ChatCompletionRequest",
    "vllm.entrypoints.openai.responses.protocol": "ResponsesRequest",
}
INTERFACE: dict[str, str | None] = {
    f"{BACKEND}:xgr": None,
    f"{BACKEND}:validate_xgrammar_grammar": "sampling_params",
    f"{BACKEND}:XgrammarBackend.compile_grammar": "self request_type grammar_spec stop_token_ids",
    f"{BACKEND}:XgrammarGrammar": "vocab_size matcher ctx _is_terminated",
    f"{BACKEND}:XgrammarGrammar.accept_tokens": "self request_id tokens",
    f"{BACKEND}:XgrammarGrammar.validate_tokens": "self tokens",
    f"{BACKEND}:XgrammarGrammar.rollback": "self num_tokens",
    f"{BACKEND}:XgrammarGrammar.fill_bitmask": "self bitmask idx",
    f"{BACKEND}:XgrammarGrammar.reset": "self",
    f"{MANAGER}:StructuredOutputManager.accept_tokens": "self request new_token_ids",
    **{f"{module}:{name}.to_sampling_params": None for module, name in REQUESTS.items()},
}


def install(*, shadow: bool) -> None:
    checks.require_release("vllm", RELEASE)
    checks.require_release("xgrammar", XGRAMMAR_VERSION)
    checks.require_interface(INTERFACE)
    backend: Any = importlib.import_module(BACKEND)
    was_installed, backend.xgr = isinstance(backend.xgr, _XGrammar), _XGrammar(shadow)
    if was_installed:
        return
    events.logger = logging.getLogger("vllm.maskscope")
    metrics.expose()
    manager = importlib.import_module(MANAGER).StructuredOutputManager
    manager.accept_tokens = _reporting_refusals(manager.accept_tokens)
    for module, name in REQUESTS.items():
        request = getattr(importlib.import_module(module), name)
        request.to_sampling_params = _counting_tools(request.to_sampling_params)
    events.logger.info("Maskscope %s XGrammar's masks", "is shadowing" if shadow else "makes")


class _XGrammar:
    """The `xgrammar` module, as vLLM's backend sees it. Like vLLM, it puts off importing that."""

    def __init__(self, shadow: bool) -> None:
        self._shadow = shadow
        self.Grammar = _Checker(shadow)

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("xgrammar"), name)

    def GrammarCompiler(self, info: Any, **options: Any) -> Any:
        import xgrammar

        from .compiler import Compiler

        return Compiler(xgrammar.GrammarCompiler(info, **options), info, shadow=self._shadow)

    def GrammarMatcher(self, compiled: Any, **options: Any) -> Any:
        return compiled.matcher(**options)


class _Checker:
    """`xgrammar.Grammar`, whose results vLLM drops: the API server builds each grammar only to see that it can."""

    def __init__(self, shadow: bool) -> None:
        self._shadow = shadow

    def __getattr__(self, name: str) -> Callable[..., None]:
        import xgrammar

        from .compiler import structural_tag

        theirs = getattr(xgrammar.Grammar, name)
        ours = structural_tag if name == "from_structural_tag" else getattr(Grammar, name)

        def is_ours(source: Any) -> bool:
            with suppress(Exception):
                return ours(*source).is_exact
            return False

        def check(*source: Any) -> None:
            try:
                if self._shadow or not is_ours(source):
                    theirs(*source)
            except Exception:
                if self._shadow and is_ours(source):
                    events.only_ours_compiles()
                raise

        return check


def _reporting_refusals(accept_tokens: Callable[..., bool]) -> Callable[..., bool]:
    @functools.wraps(accept_tokens)
    def wrapper(self: Any, request: Any, new_token_ids: list[int]) -> bool:
        if accept_tokens(self, request, new_token_ids):
            return True
        matcher = getattr(request.structured_output_request.grammar, "matcher", None)
        if report := getattr(matcher, "report_refusal", None):
            report(request.request_id, self.tokenizer)
        return False

    return wrapper


def _counting_tools(to_sampling_params: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(to_sampling_params)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        params = to_sampling_params(self, *args, **kwargs)
        if self.tools and self.tool_choice != "none":
            metrics.count("tool_requests", "none" if params.structured_outputs is None else "applied")
        return params

    return wrapper
