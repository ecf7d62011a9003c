"""Seeded cases: sound calls in each family's format, and what goes wrong with them."""

import json
import random
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from formats import DIALECTS, FAMILIES, FORCED, Call, Dumps, Family, Thinking, type_of

Json = dict[str, Any]

TOOLS = ["plan_route", "get_tide", "send_memo", "rank", "open_ticket2", "fetchPage"]
KEYS = ["city", "count", "body", "tags", "mode", "when", "path", "ratio", "name"]
WORDS = ["Bergen", "low tide", "Dr Amari", "x", "route 66", "a/b.txt", "2031-04-05"]
AWKWARD = [
    *["", " padded ", "\nfirst\nlast\n", 'the "best" one', "it's", "C:\\tmp\\new", "tab\there", "f(x) = [1, 2]"],
    *["if (a) { b }", "open { only", "a < b && c > d", "<i>&lt;</i>", "k: v, w", "```sh\nls\n```", "ends with }"],
    *["Åsa på ön", "東京の空", "sail ⛵ 🌊", "42", "007", "1.50", "true", "null", "None", "[3]", '{"k": 1}'],
]
NUMBERS = [0, 7, -12, 2048, 12345678901234567890, 0.5, -3.25, 2.0, 1e-05, 6.02e23]
PROSE = ["Checking now.", "One moment, please.", "As 2 < 3, here goes:", "Voilà 🙂", "See [1] and {this}.", "Done"]
THOUGHTS = ["I should use a tool.", "Two steps.\nFirst, look it up", "Hmm, is a < b?", "Here we go to town."]
SPACES = ["", "", "\n", "\n\n", " "]
CHUNKS = [[1], [1], [1], [2], [3], [5], [4, 1], [1, 7, 2], [13], [100000]]
MARKER = re.compile(r"<[^<>\s]+>|\[[A-Z_/]+\]|</\S+>")


class Maker:
    def __init__(self, rng: random.Random, parser: str) -> None:
        self.rng, self.parser = rng, parser
        self.family: Family = FAMILIES[parser]
        self.format = self.family.format
        self.dumps: Dumps = partial(json.dumps, ensure_ascii=rng.random() < 0.15)
        self.request: Json = {}
        self.output: Json = {"chunks": rng.choice(CHUNKS)}
        self.calls: list[Call] = [self.call(self.plain, name) for name in rng.sample(TOOLS, rng.choice([1, 1, 2, 3]))]
        self.schemas: dict[str, Json] = {}
        self.definitions: Json = {}
        self.shape: Callable[[Any], Json] = schema_of

    def plain(self) -> Any:
        return self.rng.choice([*WORDS, self.rng.randrange(900), self.rng.randrange(900)])

    def scalar(self) -> Any:
        return self.rng.choice([*NUMBERS, True, False, None, *WORDS[:3]])

    def awkward(self) -> Any:
        return self.rng.choice(AWKWARD)

    def nested(self, depth: int = 2) -> Any:
        inner = [self.nested(depth - 1) if depth and self.rng.random() < 0.4 else self.scalar() for _ in range(3)]
        inner = inner[: self.rng.randrange(4)]
        return inner if self.rng.random() < 0.5 else dict(zip(self.rng.sample(KEYS, 3), inner, strict=False))

    def call(self, value: Callable[[], Any], name: str) -> Call:
        return name, {key: value() for key in self.rng.sample(KEYS, self.rng.randint(1, 3))}

    def revalue(self, value: Callable[[], Any]) -> None:
        self.calls = [self.call(value, name) for name, _ in self.calls]

    def written(self) -> str:
        self.schemas = {name: {key: self.shape(it) for key, it in pairs.items()} for name, pairs in self.calls}
        return self.format.write(self.calls, self.dumps)

    def prose(self) -> str:
        return self.format.text.replace("$", self.rng.choice(PROSE)) + self.rng.choice(SPACES)

    def tools(self) -> list[Json]:
        def tool(name: str, properties: Json) -> Json:
            parameters: Json = {"type": "object", "properties": properties, "required": list(properties)[:1]}
            parameters |= {"$defs": self.definitions} if self.definitions else {}
            return {"type": "function", "function": {"name": name, "parameters": parameters}}

        return [tool(name, properties) for name, properties in (self.schemas or {"idle": {}}).items()]


def schema_of(value: Any) -> Json:
    schema: Json = {"type": type_of(value)}
    if isinstance(value, dict):
        schema["properties"] = {key: schema_of(inner) for key, inner in value.items()}
    elif isinstance(value, list) and len({type_of(item) for item in value}) == 1:
        schema["items"] = schema_of(value[0])
    return schema


def valued(kind: str) -> Callable[[Maker], str]:
    def write(maker: Maker) -> str:
        maker.revalue(getattr(maker, kind))
        return maker.written()

    return write


def no_arguments(maker: Maker) -> str:
    maker.rng.choice(maker.calls)[1].clear()
    return maker.written()


def odd_schema(maker: Maker) -> str:
    def shape(value: Any) -> Json:
        own, name = schema_of(value), f"D{len(maker.definitions)}"
        maker.definitions[name] = own
        reference = {"$ref": f"#/$defs/{name}"}
        nullable = [
            {"type": [own["type"], "null"]},
            {"anyOf": [own, {"type": "null"}]},
            {"anyOf": [reference, {"type": "null"}]},
        ]
        others: list[Json] = [{}, reference, {"enum": [value]}, {"const": value}, {"type": ["string", "integer"]}]
        return maker.rng.choice(
            [*nullable, *others, {"type": maker.rng.choice(["string", "number", "boolean", "array"])}]
        )

    maker.shape = shape
    maker.revalue(maker.rng.choice([maker.scalar, maker.scalar, maker.awkward, maker.nested]))
    return maker.written()


def marker_in_value(maker: Maker) -> str:
    marker = maker.rng.choice(MARKER.findall(maker.written()) or [")]", '"}', "]"])
    arguments = maker.rng.choice(maker.calls)[1]
    arguments[maker.rng.choice(list(arguments))] = f"before {marker} after"
    return maker.written()


def dialect(maker: Maker) -> str:
    rng = maker.rng
    if maker.parser in DIALECTS and rng.random() < 0.7:
        maker.format = rng.choice(DIALECTS[maker.parser])
        return maker.written()
    styles: list[Json] = [{"ensure_ascii": False}, {"separators": (",", ":")}, {"indent": 2}]
    maker.dumps = partial(json.dumps, **rng.choice(styles))
    old, new = rng.choice(
        [("\n", ""), ("\n", "\n\n"), ("><", ">\n<"), ('"', "'"), (", ", ","), ('"arguments"', '"parameters"')]
    )
    return maker.written().replace(old, new)


def broken(maker: Maker) -> str:
    maker.revalue(maker.rng.choice([maker.plain, maker.nested]))
    text = maker.written()
    places = [*MARKER.finditer(text), *re.finditer(r"[]{}[()\",]", text)]
    place = maker.rng.choice(places)
    return text[: place.start()] + maker.rng.choice(["", "", place[0] * 2, "," + place[0]]) + text[place.end() :]


def text_around(maker: Maker) -> str:
    text, rng = maker.written(), maker.rng
    before, after = (
        maker.prose() + maker.format.between * (maker.format.text[-1] == "$" != maker.format.text),
        maker.prose(),
    )
    return rng.choice(
        [before + text, text + rng.choice(SPACES) + after, before + text + after, text + after + text, " \n" + text]
    )


def cut_off(maker: Maker) -> str:
    maker.revalue(maker.rng.choice([maker.plain, maker.awkward, maker.nested]))
    text = maker.written()
    if maker.rng.random() < 0.6:
        maker.output["finish_reason"] = "length"
    return text[: maker.rng.randrange(1, len(text))]


def unknown_tool(maker: Maker) -> str:
    return maker.written().replace(maker.rng.choice(maker.calls)[0], "not_declared")


def other_family(maker: Maker) -> str:
    maker.format = maker.rng.choice(list(FAMILIES.values())).format
    return maker.written()


def choice(maker: Maker) -> str:
    name, arguments = maker.calls[0]
    named = {"type": "function", "function": {"name": name}}
    text, plain_json = maker.written(), maker.rng.random() < 0.5
    maker.request["tool_choice"] = wanted = maker.rng.choice(["none", "required", named])
    if wanted == named and plain_json:
        return maker.dumps(arguments)
    return FORCED.write(maker.calls, maker.dumps) if wanted == "required" and plain_json else text


def one_call_only(maker: Maker) -> str:
    maker.request["parallel_tool_calls"] = False
    return maker.written()


KINDS: dict[str, Callable[[Maker], str]] = {
    "sound": Maker.written,
    "no-call": Maker.prose,
    **{kind: valued(kind) for kind in ("scalar", "awkward", "nested")},
    # The checker spells the markers of this kind in ordinary tokens.
    "spelled": Maker.written,
    **{
        write.__name__.replace("_", "-"): write
        for write in (no_arguments, odd_schema, marker_in_value, dialect, broken, text_around, cut_off)
        + (unknown_tool, other_family, choice, one_call_only)
    },
}


def with_reasoning(maker: Maker, thinking: Thinking, answer: str) -> str:
    rng = maker.rng
    oddity = rng.choice([None] * 6 + ["absent", "off", "hidden", "unclosed", "other opener", "holds a call"])
    if kwargs := thinking.off if oddity == "off" else thinking.on:
        maker.request["chat_template_kwargs"] = kwargs
    if oddity == "hidden":
        maker.request["include_reasoning"] = False
    if oddity == "absent" or (oddity == "off" and rng.random() < 0.7):
        return answer
    opener = thinking.opener if thinking.writes_opener != (oddity == "other opener") else ""
    thought = rng.choice(THOUGHTS) + (f" {answer} Or so." if oddity == "holds a call" else "")
    pad = rng.choice(["", "\n"])
    closer = "" if oddity == "unclosed" else thinking.closer + pad * 2 * thinking.closer.endswith(">")
    return f"{opener}{pad * bool(opener)}{thought}{pad}{closer}{answer}"


def generate(seed: int, count: int, parsers: list[str]) -> Iterator[tuple[str, Json]]:
    """Gives each case with the name of its tokenizer. The parsers take turns."""
    for n in range(count):
        rng, parser = random.Random(f"{seed} {n}"), parsers[n % len(parsers)]
        maker, kind = Maker(rng, parser), rng.choice(list(KINDS))
        text, server = KINDS[kind](maker), {"tool_call_parser": parser}
        if maker.family.thinking and rng.random() < 0.45:
            thinking = rng.choice(maker.family.thinking)
            text, server["reasoning_parser"] = with_reasoning(maker, thinking, text), thinking.parser
        request, outputs = {"tools": maker.tools()} | maker.request, [{"text": text} | maker.output]
        case = {"name": f"{seed}-{n}-{kind}", "request": request, "server": server, "outputs": outputs}
        yield rng.choice(maker.family.tokenizers), case
