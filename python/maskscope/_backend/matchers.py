"""Stand in for XGrammar's `GrammarMatcher`. The server uses each from one thread at a time."""

# No fault of one request may reach the engine, whatever its type.
# ruff: noqa: BLE001

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import numpy

from .._native import Matcher
from . import events, metrics

# The engine's other requests wait while XGrammar takes over in the middle of an output.
HAND_OVER_SECONDS = 10.0


class Recorded:
    """Passes calls on to a matcher of either engine, and keeps what it takes to explain a refusal."""

    def __init__(self, engine: Any, fresh: Callable[[], Matcher]) -> None:
        self._engine, self._fresh = engine, fresh
        self._accepted: list[int] = []
        self._refused: tuple[list[int], int] | None = None

    def accept_token(self, token: int) -> bool:
        is_allowed = self._accept(token)
        if is_allowed:
            self._accepted.append(token)
        else:
            self._refused = (self._accepted.copy(), token)
        return is_allowed

    def fill_next_token_bitmask(self, bitmask: Any, index: int = 0) -> None:
        self._engine.fill_next_token_bitmask(bitmask, index)

    def rollback(self, count: int = 1) -> None:
        self._engine.rollback(count)
        del self._accepted[len(self._accepted) - count :]

    def reset(self) -> None:
        self._engine.reset()
        self._accepted.clear()

    def is_terminated(self) -> bool:
        return bool(self._engine.is_terminated())

    def report_refusal(self, request_id: str | None = None, tokenizer: Any = None) -> None:
        """Logs the last refusal. Only the server knows whether that was of a sampled token, or merely of a draft."""
        if self._refused:
            matcher = None
            with suppress(Exception):
                matcher = self._fresh()
            events.refusal(matcher, *self._refused, request_id, tokenizer)

    def _accept(self, token: int) -> bool:
        return bool(self._engine.accept_token(token))


class Guarded(Recorded):
    """Serves our masks. At a limit or a fault, XGrammar reads the output so far and goes on from there."""

    def __init__(self, ours: Matcher, fresh: Callable[[], Matcher], theirs: Callable[[], Any]) -> None:
        super().__init__(ours, fresh)
        self._theirs: Callable[[], Any] | None = theirs

    def fill_next_token_bitmask(self, bitmask: Any, index: int = 0) -> None:
        try:
            self._engine.fill_next_token_bitmask(bitmask, index)
        except Exception as fault:
            self._recover(fault)
            self.fill_next_token_bitmask(bitmask, index)

    def _accept(self, token: int) -> bool:
        try:
            return bool(self._engine.accept_token(token))
        except Exception as fault:
            self._recover(fault)
            return self._accept(token)

    def _recover(self, fault: Exception) -> None:
        if isinstance(self._engine, _Lost):
            raise fault  # No engine is left to blame, so the caller's arguments are wrong.
        theirs, self._theirs, self._engine = self._theirs, None, _Lost()
        if theirs is None:
            return events.lost(fault)
        events.hand_over(fault)
        try:
            self._engine = _catch_up(theirs, self._accepted.copy()).result(HAND_OVER_SECONDS)
        except Exception as error:
            events.lost(error)


def _catch_up(start: Callable[[], Any], tokens: list[int]) -> Future[Any]:
    """XGrammar cannot be interrupted, so it gets a thread that can be left behind."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            matcher = start()
            if not all(map(matcher.accept_token, tokens)):
                raise ValueError("XGrammar refuses the output so far")
            outcome.set_result(matcher)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome


class _Lost:
    """Refuses the next token, which is how a server fails one request. An empty mask would upset its sampler."""

    def accept_token(self, token: int) -> bool:
        return False

    def fill_next_token_bitmask(self, bitmask: Any, index: int) -> None:
        bitmask[index] = -1

    def rollback(self, count: int) -> None:
        pass

    def reset(self) -> None:
        pass

    def is_terminated(self) -> bool:
        return False


class Shadowed(Recorded):
    """Serves XGrammar's masks, and counts where ours differ."""

    def __init__(self, theirs: Any, fresh: Callable[[], Matcher], ours: Matcher, vocab_size: int) -> None:
        super().__init__(theirs, fresh)
        self._ours: Matcher | None = ours
        self._vocab_size, self._has_differed = vocab_size, False
        self._words = numpy.empty((vocab_size + 31) // 32, numpy.int32)

    def fill_next_token_bitmask(self, bitmask: Any, index: int = 0) -> None:
        super().fill_next_token_bitmask(bitmask, index)
        self._follow(lambda ours: self._compare(ours, numpy.asarray(bitmask)[index]))

    def rollback(self, count: int = 1) -> None:
        super().rollback(count)
        self._follow(lambda ours: ours.rollback(count))

    def reset(self) -> None:
        super().reset()
        self._follow(Matcher.reset)

    def _accept(self, token: int) -> bool:
        is_allowed = super()._accept(token)

        def compare(ours: Matcher) -> None:
            if ours.accept_token(token) != is_allowed:
                self._ours = None  # The two are no longer at the same place.
                self._differ("verdict", [token])

        self._follow(compare)
        return is_allowed

    def _compare(self, ours: Matcher, served: Any) -> None:
        ours.fill_next_token_bitmask(self._words)
        metrics.count("shadow_masks")
        unlike = self._words ^ served[: len(self._words)]
        if unlike.any():
            bits = numpy.unpackbits(unlike.view(numpy.uint8), count=self._vocab_size, bitorder="little")
            if tokens := numpy.flatnonzero(bits)[:8].tolist():
                self._differ("mask", tokens)

    def _differ(self, what: str, tokens: list[int]) -> None:
        metrics.count("shadow_differences")
        if not self._has_differed:
            events.difference(what, len(self._accepted), tokens)
        self._has_differed = True

    def _follow(self, step: Callable[[Matcher], object]) -> None:
        try:
            if self._ours:
                step(self._ours)
        except Exception as fault:
            self._ours = None
            events.hand_over(fault)
