"""The matcher, on its own."""

import array
import json
import re
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
from maskscope import Error, Grammar, LimitError, Matcher, Tokenizer
from support import BEGIN, END, INEXACT_REGEX, SMOLLM2, TAG, WEATHER, allowed

YES_OR_NO = Tokenizer.from_pieces([b"y", b"es", b"no", b"", b"<eos>"], stop_tokens=[4])


def mask(matcher: Matcher, words: int = 1) -> list[int]:
    bitmask = numpy.full(words, -1, numpy.int32)
    assert matcher.fill_next_token_bitmask(bitmask) is True
    return allowed(bitmask)


class Matchers(unittest.TestCase):
    tokenizer: Tokenizer

    @classmethod
    def setUpClass(cls) -> None:
        cls.tokenizer = Tokenizer(SMOLLM2)

    def test_accepts_rolls_back_and_resets(self) -> None:
        matcher = Matcher(Grammar.from_regex("yes|no"), YES_OR_NO)
        self.assertEqual(mask(matcher), [0, 2])
        self.assertEqual([matcher.accept_token(token) for token in (1, 3, 4, -1, 5, 1 << 40)], [False] * 6)
        self.assertTrue(all(map(matcher.accept_token, [0, 1, 4])))
        self.assertTrue(matcher.is_terminated())
        self.assertFalse(matcher.accept_token(4))
        self.assertRaisesRegex(Error, "terminated", mask, matcher)
        self.assertEqual((matcher.explain(0) or {}).get("cause"), "finished")
        matcher.rollback(2)
        self.assertEqual((matcher.is_terminated(), mask(matcher)), (False, [1]))
        self.assertRaisesRegex(Error, "2 of 1", matcher.rollback, 2)
        matcher.reset()
        self.assertEqual(mask(matcher), [0, 2])

    def test_fills_only_its_row(self) -> None:
        matcher = Matcher(Grammar.from_ebnf('root ::= "no"'), YES_OR_NO, vocab_size=40)
        bitmask = numpy.full((3, 2), -1, numpy.int32)
        matcher.fill_next_token_bitmask(bitmask, 1)
        self.assertEqual(bitmask.tolist(), [[-1, -1], [4, 0], [-1, -1]])
        plain = array.array("i", [-1, -1])
        matcher.fill_next_token_bitmask(plain)
        self.assertEqual(list(plain), [4, 0])

    def test_refuses_a_bitmask_that_does_not_fit(self) -> None:
        matcher = Matcher(Grammar.from_regex("no"), YES_OR_NO, vocab_size=40)
        fitting = numpy.zeros((2, 2), numpy.int32)
        strided, frozen = numpy.zeros((2, 4), numpy.int32)[:, ::2], numpy.frombuffer(bytes(8), numpy.int32)
        others: list[Any] = [fitting.astype(float), fitting[0, :1], fitting[None], fitting[:0], strided, frozen, [0, 0]]
        for bitmask in [*others, fitting.astype(">i4")]:
            self.assertRaises(Error, matcher.fill_next_token_bitmask, bitmask)
        self.assertRaisesRegex(Error, "no row 2", matcher.fill_next_token_bitmask, fitting, 2)

    def test_refuses_what_does_not_compile_or_bind(self) -> None:
        self.assertRaisesRegex(Error, "/properties/a", Grammar.from_json_schema, {"properties": {"a": {"type": "x"}}})
        self.assertRaisesRegex(Error, "not JSON", Grammar.from_structural_tag, "{")
        self.assertRaisesRegex(Error, "whitespace", Grammar.from_json_schema, {}, whitespace="some")
        self.assertRaises(LimitError, Grammar.from_regex, "(" * 500 + "a" + ")" * 500)
        self.assertRaisesRegex(Error, "stop token 9", Matcher, Grammar.from_regex("a"), YES_OR_NO, stop_tokens=[9])
        self.assertRaisesRegex(Error, "vocab_size", Matcher, Grammar.from_regex("a"), YES_OR_NO, vocab_size=0)
        self.assertRaises(LimitError, Matcher, Grammar.from_regex("a"), YES_OR_NO, vocab_size=2**21 + 1)

    def test_says_what_is_not_exact(self) -> None:
        tokens = {"type": "structural_tag", "format": {"type": "token", "token": 1}}
        grammars = [
            Grammar.from_structural_tag(TAG),
            Grammar.from_regex(INEXACT_REGEX),
            Grammar.from_structural_tag(tokens),
        ]
        self.assertEqual([grammar.is_exact for grammar in grammars], [True, False, False])

    def test_special_tokens_are_text_only_in_tags(self) -> None:
        [special] = self.tokenizer.encode("<|im_start|>")
        self.assertTrue(Matcher(Grammar.from_structural_tag(TAG), self.tokenizer).accept_token(special))
        self.assertFalse(Matcher(Grammar.from_regex(".*"), self.tokenizer).accept_token(special))

    def test_explains_a_refusal(self) -> None:
        wrong, unit = '{"city": "Oslo", "unit": "rankine"}', "/properties/unit"
        for grammar, text, cause, pointer in [
            (Grammar.from_json_schema(WEATHER), wrong, "enum", unit),
            (Grammar.from_structural_tag(TAG), BEGIN + wrong, "enum", "/format/tags/0/content/json_schema" + unit),
            (Grammar.from_json_schema(WEATHER, whitespace=1), '{"city":   "', "syntax", ""),
        ]:
            matcher, tokens = Matcher(grammar, self.tokenizer), self.tokenizer.encode(text)
            self.assertIsNone(matcher.explain(tokens[0]))
            why = matcher.explain(next(token for token in tokens if not matcher.accept_token(token)))
            assert why is not None
            self.assertEqual(why["cause"], cause)
            self.assertRegex(why["pointer"], "^" + re.escape(pointer))

    def test_threads_share_a_grammar_and_a_bitmask(self) -> None:
        grammar = Grammar.from_structural_tag(json.dumps(TAG))
        tokens = self.tokenizer.encode(f'On it. {BEGIN}{{"city": "Oslo", "unit": "kelvin", "days": 3}}{END}')

        def fill(bitmask: Any, step: int) -> None:
            matcher = Matcher(grammar, self.tokenizer)
            self.assertTrue(all(map(matcher.accept_token, tokens[:step])))
            matcher.fill_next_token_bitmask(bitmask, step)

        together, alone = numpy.zeros((2, len(tokens), self.tokenizer.vocab_size // 32), numpy.int32)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda step: fill(together, step), range(len(tokens))))
        for step in range(len(tokens)):
            fill(alone, step)
        self.assertTrue(alone.any(axis=1).all() and (together == alone).all())

    def test_releases_the_gil(self) -> None:
        # With so long an interval, the other thread gets a turn only when this one gives the GIL up.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        matcher, bitmask = Matcher(Grammar.from_regex(".*"), self.tokenizer), array.array("i", [0] * 1536)
        for work in (lambda: Grammar.from_regex("a{1,9}"), lambda: matcher.fill_next_token_bitmask(bitmask)):
            go, has_run = threading.Event(), threading.Event()
            thread = threading.Thread(target=lambda go, has_run: go.wait() and has_run.set(), args=(go, has_run))
            thread.start()
            go.set()
            self.assertTrue(any(has_run.is_set() for _ in (work() for _ in range(1_000_000))))
            thread.join()

    def test_a_small_stack_is_enough(self) -> None:
        schema: Any = {"type": "integer"}
        for _ in range(70):
            schema = {"type": "array", "items": schema}
        text = json.dumps(schema)
        self.addCleanup(threading.stack_size, threading.stack_size(128 << 10))
        with ThreadPoolExecutor(1) as pool:
            self.assertTrue(pool.submit(lambda: Grammar.from_json_schema(text).is_exact).result())
