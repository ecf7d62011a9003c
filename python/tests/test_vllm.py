"""The backend beneath vLLM's own classes, held to those classes as they are without it."""

import json
import os
import random
import subprocess
import sys
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import maskscope
import support
from support import BEGIN, END, INEXACT_REGEX, LEGACY_TAG, TAG, WEATHER, allowed, counters, pick

support.require("vllm")

import torch
import xgrammar
from maskscope._backend import compiler, matchers
from transformers import AutoTokenizer
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.v1.structured_output import StructuredOutputManager, backend_xgrammar
from vllm.v1.structured_output.backend_types import StructuredOutputOptions as Kind

TOKENIZER = AutoTokenizer.from_pretrained(support.SMOLLM2)
# Wider than the tokenizer, and no multiple of 32.
WIDTH = len(TOKENIZER) + 45
STOPS = {TOKENIZER.eos_token_id, 0}
OUTPUT = f'{BEGIN}{{"city": "Oslo", "unit": "kelvin", "days": 3}}{END}'
EXACT = [
    (Kind.STRUCTURAL_TAG, json.dumps(TAG)),
    (Kind.STRUCTURAL_TAG, json.dumps(LEGACY_TAG | {"at_least_one": True})),
    (Kind.JSON, json.dumps(WEATHER)),
    (Kind.JSON_OBJECT, ""),
    (Kind.REGEX, r"[a-z]{2,5}-\d+"),
    (Kind.CHOICE, json.dumps(["kelvin", "celsius"])),
    (Kind.GRAMMAR, 'root ::= item ("," item)*\nitem ::= "Oslo" | [0-9]+'),
    (Kind.GRAMMAR, 'start: "Oslo" /[0-9]+/'),
]
GRAMMARS_FOR_MEMORY = int(os.environ.get("MASKSCOPE_TESTS_GRAMMARS", "3000"))


def encode(text: str) -> list[int]:
    return list(TOKENIZER.encode(text, add_special_tokens=False))


def plug_in(mode: str) -> None:
    [entry] = entry_points(group="vllm.general_plugins", name="maskscope")
    os.environ["MASKSCOPE_BACKEND"] = mode
    entry.load()()


class Server:
    """vLLM's backend in one mode. The plugin binds a module's name, so each use binds that again."""

    def __init__(self, mode: str, *, compact: bool = False) -> None:
        plug_in(mode)
        self.xgr = xgrammar if mode == "off" else backend_xgrammar.xgr
        outputs = SimpleNamespace(disable_any_whitespace=compact)
        config = SimpleNamespace(structured_outputs_config=outputs, model_config=None, speculative_config=None)
        with self.bound():
            self.backend = backend_xgrammar.XgrammarBackend(config, tokenizer=TOKENIZER, vocab_size=WIDTH)

    def bound(self) -> Any:
        return mock.patch.object(backend_xgrammar, "xgr", self.xgr)

    def compile(self, kind: Any, spec: str, stops: set[int] = STOPS) -> Any:
        with self.bound():
            return self.backend.compile_grammar(kind, spec, stop_token_ids=stops)

    def validate(self, constraint: Any) -> None:
        params = SamplingParams(structured_outputs=StructuredOutputsParams(**constraint))
        with self.bound():
            backend_xgrammar.validate_xgrammar_grammar(params)


OFF, ON, SHADOW = Server("off"), Server("on"), Server("shadow")


def mask(grammar: Any) -> list[int]:
    bitmask = torch.full((2, (WIDTH + 31) // 32), -1, dtype=torch.int32)
    grammar.fill_bitmask(bitmask, 1)
    return [token for token in allowed(bitmask[1]) if token < WIDTH]


def commit(grammar: Any, tokens: list[int]) -> bool:
    """Passes sampled tokens through vLLM's manager."""
    manager = SimpleNamespace(_get_constraint_bounds=lambda *_, **__: (0, 0), tokenizer=TOKENIZER)
    state = SimpleNamespace(grammar=grammar)
    request = SimpleNamespace(request_id="chat-7", use_structured_output=True, structured_output_request=state)
    return bool(StructuredOutputManager.accept_tokens(manager, request, tokens))


class Backend(unittest.TestCase):
    @contextmanager
    def assertCounts(self, expected: dict[str, int]) -> Iterator[None]:
        before = counters()
        yield
        gained = counters() - before
        self.assertEqual({name: gained[name] for name in expected}, expected)

    def walk(self, ours: Any, theirs: Any, seed: int) -> None:
        """Makes the same random calls on both, as speculative decoding would."""
        rng, favourites = random.Random(seed), [*encode(OUTPUT), *STOPS]
        for step in range(30):
            self.assertEqual(ours.is_terminated(), theirs.is_terminated())
            if theirs.is_terminated() or step == 20:
                ours.reset(), theirs.reset()
            words = torch.zeros((1, (WIDTH + 31) // 32), dtype=torch.int32)
            theirs.fill_bitmask(words, 0)
            self.assertEqual(mask(ours), mask(theirs))
            draft = [pick(rng, words[0], favourites), *rng.choices(favourites, k=2)]
            self.assertEqual(ours.validate_tokens(draft), theirs.validate_tokens(draft))
            accepted = theirs.accept_tokens("", draft)
            self.assertEqual(ours.accept_tokens("", draft), accepted)
            if accepted:
                ours.rollback(1), theirs.rollback(1)
            else:
                self.assertTrue(ours.accept_tokens("", draft[:1]) and theirs.accept_tokens("", draft[:1]))
            self.assertEqual(ours.num_processed_tokens, theirs.num_processed_tokens)

    def test_every_kind_of_grammar_behaves_as_xgrammars(self) -> None:
        with self.assertCounts({"grammars maskscope": len(EXACT), "grammars xgrammar": 0}):
            for seed, (kind, spec) in enumerate(EXACT):
                with self.subTest(spec):
                    self.walk(ON.compile(kind, spec), OFF.compile(kind, spec), seed)

    def test_compact_json(self) -> None:
        with self.assertCounts({"grammars maskscope": 1, "grammars xgrammar": 0}):
            ours, theirs = (Server(mode, compact=True).compile(*EXACT[2]) for mode in ("on", "off"))
            self.walk(ours, theirs, seed=1)

    def test_threads_fill_one_bitmask(self) -> None:
        tokens, theirs = encode(OUTPUT), OFF.compile(*EXACT[0])
        grammars = [ON.compile(*EXACT[0]) for _ in tokens]
        self.assertTrue(all(grammar.accept_tokens("", tokens[:row]) for row, grammar in enumerate(grammars)))
        bitmask = torch.zeros((len(tokens), (WIDTH + 31) // 32), dtype=torch.int32)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda row: grammars[row].fill_bitmask(bitmask, row), range(len(tokens))))
        for row, token in enumerate(tokens):
            self.assertEqual(allowed(bitmask[row]), mask(theirs))
            theirs.accept_tokens("", [token])

    def test_hands_over_what_is_not_exact_or_too_large(self) -> None:
        for reason, spec, stops in [
            ("not_modelled", INEXACT_REGEX, STOPS),
            ("not_modelled", "[a-z]+", {0}),
            ("limit", "(" * 90 + "[a-z]+" + ")" * 90, STOPS),
        ]:
            with self.subTest(spec), self.assertCounts({f"hand_overs {reason}": 1, "grammars xgrammar": 1}):
                self.assertEqual(mask(ON.compile(Kind.REGEX, spec, stops)), mask(OFF.compile(Kind.REGEX, spec, stops)))

    def test_a_broken_grammar_raises_xgrammars_error(self) -> None:
        with self.assertCounts({"hand_overs not_modelled": 0}), self.assertRaisesRegex(RuntimeError, "Regex parsing"):
            ON.compile(Kind.REGEX, "(a")

    def test_the_api_server_checks_with_our_compiler(self) -> None:
        for name, constraint in [
            ("from_structural_tag", {"structural_tag": EXACT[0][1]}),
            ("from_json_schema", {"json": WEATHER}),
        ]:
            with mock.patch.object(xgrammar.Grammar, name) as theirs:
                ON.validate(constraint)
                theirs.assert_not_called()
                SHADOW.validate(constraint)
                theirs.assert_called_once()
        for constraint in ({"regex": "(a"}, {"json": {"type": "array", "uniqueItems": True}}, {"structural_tag": "{}"}):
            self.assertRaises(VLLMValidationError, ON.validate, constraint)

    def test_hands_over_in_the_middle_of_an_output(self) -> None:
        tokens = encode(OUTPUT)
        for reason, fault, method in [
            ("limit", maskscope.LimitError(), "fill_next_token_bitmask"),
            ("fault", RuntimeError(), "accept_token"),
        ]:
            ours, theirs = ON.compile(*EXACT[0]), OFF.compile(*EXACT[0])
            self.assertTrue(ours.accept_tokens("", tokens[:20]) and theirs.accept_tokens("", tokens[:20]))
            ours.matcher._engine = mock.Mock(wraps=ours.matcher._engine)
            getattr(ours.matcher._engine, method).side_effect = fault
            with self.assertCounts({f"hand_overs {reason}": 1}):
                self.assertEqual(mask(ours), mask(theirs))
                self.assertTrue(ours.accept_tokens("", tokens[20:22]) and theirs.accept_tokens("", tokens[20:22]))
            ours.rollback(5), theirs.rollback(5)
            self.walk(ours, theirs, seed=2)

    def test_a_request_that_both_engines_fail_is_refused(self) -> None:
        grammar = ON.compile(*EXACT[2])
        grammar.matcher._engine = mock.Mock(**{"fill_next_token_bitmask.side_effect": RuntimeError()})
        with (
            mock.patch.object(xgrammar, "GrammarMatcher", side_effect=RuntimeError()),
            self.assertLogs("vllm.maskscope"),
        ):
            self.assertEqual(len(mask(grammar)), WIDTH)
        self.assertFalse(commit(grammar, encode("{")))
        self.assertTrue(commit(ON.compile(*EXACT[2]), encode("{")))

    def test_a_refusal_is_logged_without_text(self) -> None:
        tokens = encode(f'{BEGIN}{{"city": "Hushville", "unit": "rankine"')
        for server in (ON, SHADOW):
            grammar = server.compile(*EXACT[0])
            with self.assertCounts({"refusals enum": 1}), self.assertLogs("vllm.maskscope") as logs:
                self.assertFalse(grammar.accept_tokens("a draft", tokens))
                self.assertFalse(commit(grammar, tokens))
            [line] = logs.output
            self.assertRegex(line, "request chat-7: cause enum, at '/format/tags/0/content/json_schema/properties/unit")
            self.assertNotRegex(line, "Hush|rank|kelvin")

    def test_a_special_token_is_not_called_padding(self) -> None:
        for cause, token in [("special_token", encode("<|im_start|>")[0]), ("padding", WIDTH - 1)]:
            with self.assertCounts({f"refusals {cause}": 1}), self.assertLogs("vllm.maskscope"):
                self.assertFalse(commit(ON.compile(Kind.REGEX, ".*"), [token]))

    def test_shadow_mode_counts_a_grammar_that_only_we_compile(self) -> None:
        with self.assertCounts({"shadow_differences": 2}), self.assertLogs("vllm.maskscope"):
            with mock.patch.object(xgrammar.Grammar, "from_json_schema", side_effect=RuntimeError()):
                self.assertRaises(VLLMValidationError, SHADOW.validate, {"json": WEATHER})
            with mock.patch.object(xgrammar.GrammarCompiler, "compile_regex", side_effect=RuntimeError()):
                self.assertRaises(RuntimeError, SHADOW.compile, Kind.REGEX, "a")
        with self.assertCounts({"shadow_differences": 0}):
            self.assertRaises(VLLMValidationError, SHADOW.validate, {"regex": "(a"})
            for server in (ON, SHADOW):
                self.assertRaises(RuntimeError, server.compile, Kind.JSON, '{"type": "string", "minLength": -1}')

    def test_shadow_mode_counts_no_difference(self) -> None:
        with self.assertCounts({"shadow_differences": 0, "shadow_masks": 30 * len(EXACT)}):
            for seed, (kind, spec) in enumerate(EXACT):
                self.walk(SHADOW.compile(kind, spec), OFF.compile(kind, spec), seed + 100)

    def test_shadow_mode_serves_xgrammars_masks_and_counts_each_difference(self) -> None:
        with mock.patch.object(compiler, "Grammar", mock.Mock(from_regex=lambda _: maskscope.Grammar.from_regex("a+"))):
            grammar = SHADOW.compile(Kind.REGEX, "[ab]+")
        self.assertIsInstance(grammar.matcher, matchers.Shadowed)
        with self.assertCounts({"shadow_differences": 3}), self.assertLogs("vllm.maskscope") as logs:
            self.assertEqual(mask(grammar), mask(OFF.compile(Kind.REGEX, "[ab]+")))
            self.assertTrue(grammar.accept_tokens("", encode("a")))
            self.assertIn(encode("b")[0], mask(grammar))
            self.assertTrue(grammar.accept_tokens("", encode("b")))
        self.assertEqual(len(logs.output), 1)

    def test_counts_reach_the_registry_from_another_process(self) -> None:
        code = "from maskscope._backend import metrics; metrics.expose(); metrics.count('refusals', 'range', 2)"
        with self.assertCounts({"refusals range": 2}):
            subprocess.run([sys.executable, "-c", code], check=True)

    @unittest.skipUnless(sys.platform == "linux", "it reads /proc")
    def test_memory_stays_bounded(self) -> None:
        bitmask, opening = torch.zeros((1, (WIDTH + 31) // 32), dtype=torch.int32), encode('{"a":"')

        def serve(numbers: range) -> float:
            for number in numbers:
                # Each has a character class of its own, for which the vocabulary prepares a table.
                text = {"type": "string", "pattern": f"^[a-c{chr(0x10000 + number)}]+$"}
                grammar = ON.compile(Kind.JSON, json.dumps({"properties": {"a": text, f"b{number}": WEATHER}}))
                self.assertTrue(grammar.accept_tokens("", opening))
                grammar.fill_bitmask(bitmask, 0)
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

        with self.assertCounts({"grammars maskscope": 1000 + GRAMMARS_FOR_MEMORY, "grammars xgrammar": 0}):
            before, after = serve(range(1000)), serve(range(1000, 1000 + GRAMMARS_FOR_MEMORY))
        print(f"resident memory: {before:.0f} MB, and {after:.0f} MB after {GRAMMARS_FOR_MEMORY} more grammars")
        self.assertLess(after - before, 100)


class Start(unittest.TestCase):
    def test_it_is_off_by_default(self) -> None:
        code = "import sys, maskscope._backend as it; it.plug_into_vllm(); sys.exit('vllm' in sys.modules)"
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"MASKSCOPE_BACKEND": ""}, check=True)

    def test_refuses_another_release_interface_or_mode(self) -> None:
        self.assertRaisesRegex(SystemExit, "on, shadow or off", plug_in, "yes")
        for package, other in [("vllm", "0.36.0"), ("vllm", "0.350.0"), ("xgrammar", "0.2.8")]:
            versions = {"vllm": "0.35.1+cpu", "xgrammar": "0.2.9", package: other}
            with mock.patch("maskscope._backend.checks.version", versions.get):
                self.assertRaisesRegex(SystemExit, f"needs {package} .* {other} is installed", plug_in, "on")
        with mock.patch.object(backend_xgrammar.XgrammarGrammar, "rollback", lambda self, count, keep: None):
            self.assertRaisesRegex(SystemExit, r"rollback to take \(self, num_tokens\)", plug_in, "on")
