"""The backend beneath SGLang's own classes, held to those classes as they are without it."""

import json
import os
import random
import unittest
from importlib.metadata import entry_points
from typing import Any

import support
from support import BEGIN, END, INEXACT_REGEX, LEGACY_TAG, TAG, WEATHER, counters, pick

support.require("sglang")

from maskscope._backend import metrics
from sglang.srt.constrained import base_grammar_backend as base
from sglang.srt.runtime_context import get_context
from transformers import AutoTokenizer

TOKENIZER = AutoTokenizer.from_pretrained(support.SMOLLM2)
WIDTH, STOPS = len(TOKENIZER) + 64, {TOKENIZER.eos_token_id, 0}
EXACT = [
    ("structural_tag", json.dumps(TAG)),
    ("structural_tag", json.dumps(LEGACY_TAG | {"at_least_one": True})),
    ("json", json.dumps(WEATHER)),
    ("regex", r"[a-z]{2,5}-\d+"),
    ("ebnf", 'root ::= "Oslo" [0-9]+'),
    ("ebnf", 'start: "Oslo" /[0-9]+/'),
]


def encode(text: str) -> list[int]:
    return list(TOKENIZER.encode(text, add_special_tokens=False))


def setUpModule() -> None:
    if not counters():
        metrics.expose()


def backend(mode: str, **flags: Any) -> Any:
    """Made as SGLang's scheduler makes it."""
    base.GRAMMAR_BACKEND_REGISTRY.clear()
    os.environ["MASKSCOPE_BACKEND"] = mode
    [entry] = entry_points(group="sglang.srt.plugins", name="maskscope")
    entry.load()()
    with get_context().override_server_args(grammar_backend="xgrammar", **flags):
        return base.create_grammar_backend(None, TOKENIZER, WIDTH, STOPS, encode("</think>"))


def grammar(server: Any, key: tuple[str, str], reasoning: bool = False) -> Any:
    """A request's grammar, the second time that it is asked for."""
    server.discard_cache(key)
    server.set_cache(key, server.get_cached_or_future_value(key, reasoning)[0].result().copy())
    found, is_hit = server.get_cached_or_future_value(key, reasoning)
    assert is_hit
    return found


def mask(grammar: Any) -> Any:
    words = grammar.allocate_vocab_mask(WIDTH, 2, "cpu")
    grammar.fill_vocab_mask(words, 1)
    return words[1]


class Backend(unittest.TestCase):
    def walk(self, ours: Any, theirs: Any, seed: int) -> None:
        rng, favourites = random.Random(seed), [*encode(f'{BEGIN}{{"city": "Oslo", "unit": "kelvin"}}{END}'), *STOPS]
        for _ in range(30):
            self.assertTrue(mask(ours).equal(mask(theirs)))
            draft = [pick(rng, mask(theirs), favourites), rng.choice(favourites)]
            accepted = theirs.try_accept_tokens(draft)
            self.assertEqual(ours.try_accept_tokens(draft), accepted)
            for each in (ours, theirs):
                each.rollback(1) if accepted else each.accept_token(draft[0])
            self.assertEqual(ours.is_terminated(), theirs.is_terminated())
            if theirs.is_terminated():
                ours.rollback(1), theirs.rollback(1)

    def test_every_kind_of_grammar_behaves_as_xgrammars(self) -> None:
        theirs = backend("off")
        for mode, compiled_by_them, compared in [("on", 0, 0), ("shadow", len(EXACT), 30 * len(EXACT))]:
            ours, before = backend(mode), counters()
            for seed, key in enumerate(EXACT):
                with self.subTest(mode, key=key):
                    self.walk(grammar(ours, key), grammar(theirs, key), seed)
            gained = counters() - before
            names = ("grammars maskscope", "grammars xgrammar", "shadow_masks", "shadow_differences")
            self.assertEqual([gained[name] for name in names], [len(EXACT), compiled_by_them, compared, 0])

    def test_the_servers_rules_for_whitespace(self) -> None:
        for flags in ({"constrained_json_disable_any_whitespace": True}, {"constrained_json_max_whitespace_cnt": 2}):
            before = counters()
            ours, theirs = (grammar(backend(mode, **flags), EXACT[2]) for mode in ("on", "off"))
            self.walk(ours, theirs, seed=1)
            self.assertEqual((counters() - before)["grammars xgrammar"], 0)

    def test_the_grammar_waits_for_reasoning(self) -> None:
        ours, theirs = (grammar(backend(mode, reasoning_parser="qwen3"), EXACT[2], True) for mode in ("on", "off"))
        for token in encode("Oslo is cold. ") + encode("</think>") + encode('{"city'):
            self.assertTrue(mask(ours).equal(mask(theirs)))
            ours.accept_token(token), theirs.accept_token(token)
        self.assertTrue(mask(ours).equal(mask(theirs)))
        self.assertLess(len(support.allowed(mask(ours))), 100)

    def test_hands_over_and_keeps_sglangs_errors(self) -> None:
        ours, theirs, before = backend("on"), backend("off"), counters()
        for key in [("regex", INEXACT_REGEX), ("json", "$$ANY$$")]:
            self.assertTrue(mask(grammar(ours, key)).equal(mask(grammar(theirs, key))))
        self.assertEqual((counters() - before)["hand_overs not_modelled"], 2)
        for key in [("regex", "(a"), ("json", '{"type": "array", "uniqueItems": true}')]:
            self.assertIsInstance(grammar(ours, key), base.InvalidGrammarObject)

    def test_a_framed_grammar_is_xgrammars(self) -> None:
        def frame(content: Any) -> Any:
            elements = [content, {"type": "token", "token": 1}]
            return {"type": "structural_tag", "format": {"type": "sequence", "elements": elements}}

        servers = (backend("on"), backend("off"))
        ours, theirs = (it.compile_framed_grammar(grammar(it, EXACT[4]), frame).copy() for it in servers)
        self.walk(ours, theirs, seed=3)

    def test_a_refusal_is_logged(self) -> None:
        ours = grammar(backend("on"), EXACT[2])
        with self.assertLogs("sglang.maskscope") as logs, self.assertRaises(ValueError):
            for token in encode('{"city": "Oslo", "unit": "rankine"}'):
                ours.accept_token(token)
        self.assertRegex(logs.output[0], "cause enum, at '/properties/unit")

    def test_the_cache_is_charged_for_each_grammar(self) -> None:
        ours = backend("on")
        ours.cache_limit_bytes = 4 << 20
        for number in range(200):
            grammar(ours, ("regex", f"a{number}"))
        self.assertIn(len(ours.cache), range(2, 40))
