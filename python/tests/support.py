"""What the tests share. They run against the installed package, from any folder."""

import gzip
import json
import os
import random
import tempfile
import unittest
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy

Json = dict[str, Any]

ROOT = Path(__file__).parents[2]
SMOLLM2 = ROOT / "public/tokenizers/smollm2"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

WEATHER = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"enum": ["celsius", "kelvin"]}, "days": {"type": "integer"}},
    "required": ["city", "unit"],
    "additionalProperties": False,
}
BEGIN, END = '<tool_call>\n{"name": "weather", "arguments": ', "}\n</tool_call>"
CALL = {"type": "tag", "begin": BEGIN, "content": {"type": "json_schema", "json_schema": WEATHER}, "end": END}
TAG = {"type": "structural_tag", "format": {"type": "triggered_tags", "triggers": ["<tool_call>"], "tags": [CALL]}}
LEGACY_TAG = {"structures": [{"begin": BEGIN, "schema": WEATHER, "end": END}], "triggers": ["<tool_call>"]}
# XGrammar misjudges tokens that span the repetition and the class.
INEXACT_REGEX = r"a+\s*x"


def require(package: str) -> None:
    """Skips a module's tests without the package, unless MASKSCOPE_TESTS_REQUIRE lists it."""
    if find_spec(package) is None:
        if package in os.environ.get("MASKSCOPE_TESTS_REQUIRE", "").split():
            raise ImportError(f"{package} is not installed")
        raise unittest.SkipTest(f"{package} is not installed")


def example(name: str) -> Json:
    case: Json = json.loads((ROOT / "public/examples" / f"{name}.json").read_bytes())
    return case


def allowed(words: Any) -> list[int]:
    bits = numpy.unpackbits(numpy.asarray(words).view(numpy.uint8), bitorder="little")
    return [int(token) for token in numpy.flatnonzero(bits)]


def pick(rng: random.Random, words: Any, favourites: list[int]) -> int:
    """An allowed token. An even choice would never leave a string, or start a call."""
    tokens = allowed(words)
    liked = sorted(set(favourites).intersection(tokens))
    return rng.choice(liked if liked and rng.random() < 0.8 else tokens)


def logged_call(number: int) -> Json:
    """A line of a log: of each four, two are sound, one is valid with its keys out of order, and one is broken."""
    arguments = [{"city": f"town {number}", "unit": "kelvin"}] * 2
    arguments += [{"unit": "kelvin", "city": "Oslo"}, {"city": "Oslo", "unit": "rankine"}]
    call = {
        "id": "a",
        "type": "function",
        "function": {"name": "weather", "arguments": json.dumps(arguments[number % 4])},
    }
    return {
        "request": {"tools": [{"type": "function", "function": {"name": "weather", "parameters": WEATHER}}]},
        "response": {
            "choices": [{"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}]
        },
    }


def write_log(path: Path, numbers: range) -> None:
    text = "".join(json.dumps(logged_call(number)) + "\n" for number in numbers).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


def scratch(test: unittest.TestCase) -> Path:
    return Path(test.enterContext(tempfile.TemporaryDirectory()))


def counters() -> Counter[str]:
    """The backend's counters in Prometheus's default registry, as `name` or `name label`."""
    from prometheus_client import REGISTRY

    found: Counter[str] = Counter()
    for sample in (sample for metric in REGISTRY.collect() for sample in metric.samples):
        if sample.name.startswith("maskscope_"):
            name = sample.name.removeprefix("maskscope_").removesuffix("_total")
            found[" ".join([name, *sample.labels.values()])] = sample.value
    return found
