"""Seeded random JSON Schemas, which mix keywords as real schemas seldom do."""

import random
from collections.abc import Callable
from typing import Any

import texts

Json = dict[str, Any]
Options = dict[str, Callable[[], Any]]

STYLES = texts.words(r"""
json qwen_xml minimax_xml minimax_m3_xml deepseek_xml deepseek_v4_1_xml glm_xml kimi_k3_xml cohere_xml gemma
""")
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]
FORMATS = texts.words(r"""
date time date-time duration email hostname ipv4 ipv6 uuid uri uri-reference uri-template json-pointer
relative-json-pointer iri
""")
KEYS = ["a", "ab", "abc", "b", "c", "title", "x_1", "é", 'q"', "a b", "<&>", "a/b", ""]
CONSTANTS = ["a", "ab", "", "é", 'a"\n', "\x7f", 0, -1, 2.0, 1.5, 1e-7, 1e21, True, None, [], [1, "a"], {"a": "b"}, {}]
INTEGERS = [0, 1, -1, 2, 7, 9, 10, -10, 19, 99, 100, 123, -457, 1000, 9999, 65535, 3.0, 2**31, 2**63 - 1, -(2**63)]
NUMBERS = [*INTEGERS, 0.5, -0.5, 0.1, 0.3, 1.25, -2.75, 0.000001, 1e-9, 0.1234567, 0.9999999, 99.999, 1e19, -1e30]
REFS = ["#/$defs/a", "#/$defs/a", "#/$defs/b", "#/$defs/b", "#", "#/$defs/c~1d", "other.json"]


def schema(rng: random.Random, depth: int = 2) -> Any:
    return with_definitions(rng, subschema(rng, depth))


def arguments(rng: random.Random) -> Any:
    properties = {key: subschema(rng, 1) for key in rng.sample(KEYS[:7], rng.randint(1, 3))}
    return with_definitions(rng, {"type": "object", "properties": properties} | keywords(rng, "object", 2))


def recursive(rng: random.Random) -> Any:
    """A schema that refers to its own root, which XGrammar treats apart from other targets."""
    root = {"$ref": "#"}
    child = rng.choice([root, {"type": "array", "items": root}, {"anyOf": [root, {"type": "null"}]}])
    properties = dict(rng.sample([("a", child), ("b", subschema(rng, 0))], 2))
    node = {"type": "object", "properties": properties, "required": rng.sample("ab", rng.randint(0, 1))}
    union = {"anyOf": [node, subschema(rng, 0)]}
    return with_definitions(rng, rng.choice([node, node, union, {"items": child}, {"additionalProperties": child}]))


def with_definitions(rng: random.Random, root: Any) -> Any:
    if "#/$defs" not in repr(root):
        return root
    return root | {"$defs": {name: subschema(rng, 1) for name in ["a", "b", "c/d"]}}


def subschema(rng: random.Random, depth: int) -> Any:
    def branches(*counts: int) -> list[Any]:
        return [subschema(rng, depth - 1) for _ in range(rng.choice(counts))]

    roll = rng.random()
    if roll < 0.04:
        return rng.choice([True, {}, {"description": "any"}])
    kind = rng.choice(TYPES + ["array", "object", "object"] * depth)
    if roll < 0.7:
        bare = rng.random() < 0.15
        return {"type": kind} | (some(rng, 0.2, title=lambda: "t", x=lambda: 1) if bare else keywords(rng, kind, depth))
    if roll < 0.75:
        return keywords(rng, kind, depth)
    if roll < 0.8:
        return {"type": [kind, *rng.sample(TYPES, rng.randint(0, 2))]} | keywords(rng, kind, depth)
    deciding: Options = {
        "const": lambda: rng.choice(CONSTANTS),
        "enum": lambda: rng.sample(CONSTANTS, rng.randint(1, 4)),
        "$ref": lambda: rng.choice(REFS),
    }
    if depth > 0:
        deciding |= {"anyOf": lambda: branches(1, 2, 3), "oneOf": lambda: branches(2), "allOf": lambda: branches(1, 2)}
    chosen = rng.sample(list(deciding), 1 if rng.random() < 0.9 else 2)
    return {key: deciding[key]() for key in chosen} | some(rng, 0.2, type=lambda: kind)


def some(rng: random.Random, chance: float, **options: Callable[[], Any]) -> Json:
    return {key: make() for key, make in options.items() if rng.random() < chance}


def keywords(rng: random.Random, kind: str, depth: int) -> Json:
    def inner() -> Any:
        return subschema(rng, depth - 1) if depth > 0 else {"type": rng.choice(TYPES)}

    def open_or_not() -> Any:
        return rng.choice([True, False, inner(), inner()])

    def few() -> int:
        return rng.choice([0, 1, 1, 2, 3])

    def more() -> int:
        return rng.choice([0, 1, 2, 2, 3, 3, 5, 140])

    if kind == "string":
        return some(rng, 0.2, minLength=few, maxLength=more, format=lambda: rng.choice(FORMATS)) | some(
            rng, 0.15, pattern=lambda: texts.regex(rng, faults=0)
        )
    if kind in ("integer", "number"):
        low, high = sorted(rng.choices(INTEGERS if kind == "integer" else NUMBERS, k=2))
        return (
            some(rng, 0.4, minimum=lambda: low, maximum=lambda: high)
            | some(rng, 0.15, exclusiveMinimum=lambda: low, exclusiveMaximum=lambda: high)
            | some(rng, 0.15, multipleOf=lambda: rng.choice([1, 2, 3, 7, 10, 0.5, 2000]))
        )
    if kind == "array":
        return (
            some(rng, 0.7, items=open_or_not)
            | some(rng, 0.25, prefixItems=lambda: [inner() for _ in range(few())], minItems=few, maxItems=more)
            | some(rng, 0.05, unevaluatedItems=open_or_not, minContains=few, uniqueItems=lambda: True)
        )
    if kind != "object":
        return {}
    keys = rng.sample(KEYS, rng.randint(0, 4))
    names = [{"pattern": "^[a-c]+$"}, {"maxLength": 2}, {"enum": ["a", "z"]}, {"type": "string"}, {"format": "date"}]
    return (
        some(rng, 0.8, properties=lambda: {key: inner() for key in keys})
        | some(rng, 0.5, required=lambda: [key for key in keys if rng.random() < 0.5])
        | some(rng, 0.35, additionalProperties=open_or_not)
        | some(rng, 0.12, minProperties=few, maxProperties=more, propertyNames=lambda: rng.choice(names))
        | some(rng, 0.12, patternProperties=lambda: {key: inner() for key in rng.sample(["^a", "x.+", "[0-9]"], 2)})
        | some(rng, 0.04, unevaluatedProperties=open_or_not)
    )
