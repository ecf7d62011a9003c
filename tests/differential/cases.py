"""Seeded random cases of every kind. Most are valid; a few values in each list are ones that XGrammar refuses."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import texts
from schemas import STYLES, arguments, recursive, schema

Json = dict[str, Any]
MARKS = ["<a>", "</a>", "<t>", "<b>", "ab", "abc", "bc", "aab", "é", "\n", "<"]
TOKENS = [97, 98, 99, 60, 256, 270]


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    source: Any


def styled(source: Any, style: str, **options: Any) -> Json:
    """A schema as the content of a tag, so that text follows it."""
    content = {"type": "json_schema", "json_schema": source, "style": style, **options}
    return {"type": "structural_tag", "format": {"type": "tag", "begin": "<t>", "content": content, "end": "</t>"}}


def styled_schema(rng: random.Random) -> Json:
    options = {"any_order": True, "max_whitespace_cnt": rng.randint(1, 2), "excludes": rng.sample(MARKS, 2)}
    chosen = {key: value for key, value in options.items() if rng.random() < 0.12}
    return styled(arguments(rng) if rng.random() < 0.85 else schema(rng), rng.choice(STYLES), **chosen)


def tag(rng: random.Random, depth: int, begin: Any = None) -> Json:
    end = rng.choice([*MARKS, "", rng.sample(MARKS, 2), ["", "</a>"], token(rng)])
    begin = begin or rng.choice([*MARKS, "", token(rng)])
    return {"type": "tag", "begin": begin, "content": tag_format(rng, depth - 1), "end": end}


def token(rng: random.Random) -> Json:
    return {"type": "token", "token": rng.choice([*TOKENS, "<a>"])}


def leaf_format(rng: random.Random) -> Json:
    excludes = rng.sample(MARKS, rng.randint(0, 2))
    exclude_tokens = rng.sample(TOKENS, rng.randint(0, 2))
    budget = {rng.choice(["max_chars", "max_tokens"]): rng.randint(0, 4)} if rng.random() < 0.5 else {}
    choices: list[Callable[[], Json]] = [
        lambda: {"type": "const_string", "value": rng.choice([*MARKS, ""])},
        lambda: {"type": "const_string", "value": rng.choice(MARKS)},
        lambda: {"type": "any_text", "excludes": excludes, **budget},
        lambda: {"type": "any_text"},
        lambda: {"type": "regex", "pattern": texts.regex(rng, faults=0)},
        lambda: {"type": "grammar", "grammar": texts.ebnf(rng, faults=0)},
        lambda: {"type": "json_schema", "json_schema": schema(rng, 1)},
        lambda: {"type": "qwen_xml_parameter", "json_schema": {"properties": {"a": {"type": "string"}}}},
        lambda: token(rng),
        lambda: {"type": "exclude_token", "exclude_tokens": exclude_tokens},
        lambda: {"type": "any_tokens", "exclude_tokens": exclude_tokens, "max_tokens": rng.choice([None, None, 2])},
    ]
    return rng.choice(choices)()


def tag_format(rng: random.Random, depth: int) -> Json:
    if depth <= 0 or rng.random() < 0.15:
        return leaf_format(rng)

    def inner() -> Json:
        return tag_format(rng, depth - 1)

    count, low = rng.randint(1, 3), rng.randint(0, 2)
    calls = {"at_least_one": rng.random() < 0.3, "stop_after_first": rng.random() < 0.3}
    marks, tokens = rng.sample(MARKS, count), rng.sample(TOKENS, count)
    excludes = {"excludes": rng.sample(MARKS, rng.randint(0, 2))}
    exclude_tokens = {"exclude_tokens": rng.sample(TOKENS, rng.randint(0, 1))}
    loop = {"loop": rng.random() < 0.6}
    fields: dict[str, Callable[[], Json]] = {
        "sequence": lambda: {"elements": [inner() for _ in marks]},
        "or": lambda: {"elements": [inner() for _ in marks]},
        "optional": lambda: {"content": inner()},
        "star": lambda: {"content": inner()},
        "plus": lambda: {"content": inner()},
        "repeat": lambda: {"content": inner(), "min": low, "max": rng.choice([-1, low, low + 2, 200])},
        "tag": lambda: tag(rng, depth),
        "tags_with_separator": lambda: {
            "tags": [tag(rng, depth) for _ in marks],
            "separator": rng.choice([",", "", "\n"]),
            **calls,
        },
        "triggered_tags": lambda: {
            "triggers": marks,
            "tags": [tag(rng, depth, mark + rng.choice(["", "x", "y>"])) for mark in [*marks, marks[0]]],
            **calls | excludes,
        },
        "token_triggered_tags": lambda: {
            "trigger_tokens": tokens,
            "tags": [tag(rng, depth, {"type": "token", "token": begin}) for begin in tokens],
            **calls | exclude_tokens,
        },
        "dispatch": lambda: {"rules": [[mark, inner()] for mark in marks], **loop | excludes},
        "token_dispatch": lambda: {"rules": [[begin, inner()] for begin in tokens], **loop | exclude_tokens},
    }
    kind = rng.choice(list(fields))
    return {"type": kind, **fields[kind]()}


def structural_tag(rng: random.Random) -> Json:
    if rng.random() < 0.05:
        structures = [{"begin": f"<t>{name}", "schema": schema(rng, 1), "end": "</a>"} for name in "ab"]
        return {"type": "structural_tag", "structures": structures, "triggers": [rng.choice(["<t", "<t>", "<a>"])]}
    return {"type": "structural_tag", "format": tag_format(rng, rng.randint(1, 3))}


# Each group of cases: how its sources are compiled, and how they are made.
GROUPS: dict[str, tuple[str, Callable[[random.Random], Any]]] = {
    "schema": ("schema", schema),
    "compact": ("compact_schema", schema),
    "spaced": ("spaced_schema", schema),
    "recursive": ("schema", recursive),
    "style": ("tag", styled_schema),
    "pattern": ("schema", lambda rng: {"type": "string", "pattern": texts.regex(rng)}),
    "groups": ("schema", lambda rng: {"type": "string", "pattern": texts.nested_regex(rng)}),
    "tag": ("tag", structural_tag),
    "regex": ("regex", texts.regex),
    "choice": ("choice", lambda rng: rng.sample([*MARKS, "", '"', "\\", "\x01", "中"], rng.randint(1, 4))),
    "ebnf": ("ebnf", texts.ebnf),
    "lark": ("lark", texts.lark),
}


def generate(group: str, seed: int, index: int) -> Case:
    name = f"{group}-{seed}-{index}"
    kind, make = GROUPS[group]
    return Case(name, kind, make(random.Random(name)))
