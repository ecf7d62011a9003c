"""Stands in for XGrammar's `GrammarCompiler`, and leaves to it what we do not model exactly."""

# No fault of one request may reach the engine, whatever its type.
# ruff: noqa: BLE001

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import xgrammar

from .._native import Error, Grammar, Matcher, Tokenizer
from . import events, metrics
from .matchers import Guarded, Recorded, Shadowed

# What a fresh matcher takes, whatever its grammar.
MATCHER_BYTES = 128 << 10


class Compiler:
    def __init__(self, theirs: xgrammar.GrammarCompiler, info: xgrammar.TokenizerInfo, *, shadow: bool) -> None:
        self._theirs, self.shadow = theirs, shadow
        self.vocab_size: int = info.vocab_size
        self.tokenizer = Tokenizer.from_pieces(info.decoded_vocab, stop_tokens=info.stop_token_ids)
        # The first matcher arranges the vocabulary.
        Matcher(Grammar.from_regex("a"), self.tokenizer, vocab_size=self.vocab_size, stop_tokens=[])

    def compile_json_schema(self, schema: str, **options: Any) -> "Compiled":
        def ours() -> Grammar:
            return Grammar.from_json_schema(schema, whitespace=_whitespace(**options))

        return Compiled(self, ours, partial(self._theirs.compile_json_schema, schema, **options))

    def compile_structural_tag(self, *tag: Any) -> "Compiled":
        return Compiled(self, partial(structural_tag, *tag), partial(self._theirs.compile_structural_tag, *tag))

    def compile_regex(self, regex: str) -> "Compiled":
        return Compiled(self, partial(Grammar.from_regex, regex), partial(self._theirs.compile_regex, regex))

    def compile_grammar(self, text: str) -> "Compiled":
        return Compiled(self, partial(Grammar.from_ebnf, text), partial(self._theirs.compile_grammar, text))

    def compile_lark(self, text: str) -> "Compiled":
        return Compiled(self, partial(Grammar.from_lark, text), partial(self._theirs.compile_lark, text))

    def compile_builtin_json_grammar(self) -> "Compiled":
        return Compiled(self, _not_modelled, self._theirs.compile_builtin_json_grammar)

    def clear_cache(self) -> None:
        self._theirs.clear_cache()


class Compiled:
    """Stands in for a `CompiledGrammar`. If neither engine compiles it, XGrammar's own error is raised."""

    def __init__(self, compiler: Compiler, ours: Callable[[], Grammar], theirs: Callable[[], Any]) -> None:
        self._compiler, self._compile_theirs = compiler, theirs
        self._ours: Grammar | None = None
        began, fault = time.perf_counter(), None
        try:
            self._ours = ours()
            self._is_exact = self._ours.is_exact
            _count_compile("maskscope", began)
        except Exception as error:
            self._is_exact, fault = False, error
        self._kept = None
        if compiler.shadow or not self._is_exact:
            try:
                self._kept = self._theirs()
            except Exception:
                if self._is_exact:
                    events.only_ours_compiles()
                raise
        if not self._is_exact:
            events.hand_over(fault)

    def matcher(self, override_stop_tokens: list[int] | int | None = None, **options: Any) -> Recorded:
        """Stands in for `GrammarMatcher(self, ...)`."""
        stops = [override_stop_tokens] if isinstance(override_stop_tokens, int) else override_stop_tokens
        fresh = partial(self._our_matcher, stops)

        def theirs() -> Any:
            return xgrammar.GrammarMatcher(self._theirs(), override_stop_tokens=override_stop_tokens, **options)

        if not self._is_exact:
            return Recorded(theirs(), fresh)
        began = time.perf_counter()
        try:
            ours = fresh()
        except Exception as fault:
            matcher = Recorded(theirs(), fresh)
            events.hand_over(fault)
            return matcher
        metrics.count("compile_seconds", "maskscope", time.perf_counter() - began)
        if self._compiler.shadow:
            return Shadowed(theirs(), fresh, ours, self._compiler.vocab_size)
        return Guarded(ours, fresh, theirs)

    @property
    def grammar(self) -> xgrammar.Grammar:
        """XGrammar's form of it, which SGLang embeds in another grammar for some models."""
        return self._theirs().grammar

    @property
    def memory_size_bytes(self) -> int:
        return MATCHER_BYTES + sys.getsizeof(self._ours) + (self._kept.memory_size_bytes if self._kept else 0)

    def _our_matcher(self, stops: list[int] | None) -> Matcher:
        tokenizer = self._compiler.tokenizer
        # XGrammar masks the tokenizer's own stop token if a request leaves it out, and yet accepts it.
        if self._ours is None or (stops is not None and not set(tokenizer.stop_tokens) <= set(stops)):
            raise Error("not modelled")
        return Matcher(self._ours, tokenizer, vocab_size=self._compiler.vocab_size, stop_tokens=stops)

    def _theirs(self) -> Any:
        if self._kept:
            return self._kept
        began = time.perf_counter()
        compiled = self._compile_theirs()
        _count_compile("xgrammar", began)
        return compiled


def structural_tag(*tag: Any) -> Grammar:
    """Takes each form that XGrammar does: JSON, a `StructuralTag`, or the legacy items and triggers."""
    whole = xgrammar.StructuralTag.from_legacy_structural_tag(*tag) if len(tag) == 2 else tag[0]
    return Grammar.from_structural_tag(whole if isinstance(whole, str | dict) else whole.model_dump_json())


def _whitespace(any_whitespace: bool, separators: Any = None, max_whitespace_cnt: int | None = None) -> Any:
    if any_whitespace and separators is None:
        return max_whitespace_cnt
    if not any_whitespace and separators in (None, (",", ":")):
        return "compact" if separators else "spaced"
    raise Error("not modelled")


def _not_modelled() -> Grammar:
    raise Error("not modelled")


def _count_compile(engine: str, began: float) -> None:
    metrics.count("grammars", engine)
    metrics.count("compile_seconds", engine, time.perf_counter() - began)
