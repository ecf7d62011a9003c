"""Prints seeded requests for all three routes, one to a line, with the odd shapes that servers treat differently.

usage: cases.py COUNT [SEED]
"""

import json
import random
import sys
from typing import Any

Json = dict[str, Any]
PROPERTIES: list[Any] = [
    {"type": "string"},
    {"type": "string", "enum": ["a", "\u00e9"]},
    {"type": "string", "const": "x"},
    {"type": "string", "enum": ["<|x"], "minLength": 9, "maxLength": 4},
    {"type": "string", "minLength": 1, "maxLength": 4096},
    {"type": "string", "maxLength": 4097, "pattern": "^a"},
    {"type": "string", "format": "phone"},
    {"type": "integer", "minimum": 1},
    {"type": "integer", "minimum": -5},
    {"type": "boolean"},
    {"type": ["number", "null"], "multipleOf": 2},
    {"type": ["string", "null"]},
    {"type": ["string", "array", "integer"]},
    {"anyOf": [{"type": "string", "maxLength": 3}, {"type": "null"}], "default": None},
    {"oneOf": [{"const": 1}, {"const": 2}, {"minLength": 2}]},
    {"allOf": [{"type": "number"}, {"minimum": 0}]},
    {"enum": [1, 0.5, None, {"k": ["\u00e9\U0001f600"]}]},
    {"description": "anything"},
    {"type": "array", "items": {"$ref": "#/$defs/N"}, "uniqueItems": True},
    {"type": "array", "items": {"type": "string"}},
    {"type": "object", "properties": {"enum": {"$ref": "#"}}, "default": {"$ref": "#"}},
    {"type": "object", "properties": {"x": {"$ref": "#/definitions/D"}}, "definitions": {"D": {"type": "null"}}},
    {"type": "object", "patternProperties": {"^a": {}}},
    {"type": "object", "patternProperties": {"^a": {}, "^b": {}}},
    {"type": "object", "propertyNames": {"pattern": "^a"}, "additionalProperties": {}},
    {"$ref": "#/$defs/N"},
    {"$ref": "#/properties/a"},
]
RARE_PROPERTIES: list[Any] = [
    True,
    {"type": "int64"},
    {"type": ["VARCHAR(8)", "str"]},
    {"type": "thing"},
    {"type": "string", "required": True},
    {"type": "string", "pattern": "\\p{L}"},
    {"type": "array", "items": [{"type": "null"}]},
]
SCHEMAS: list[Json] = [{"type": "integer"}, {}, {"type": "number", "multipleOf": 2}]
LEGACY = {"type": "structural_tag", "structures": [{"begin": "<a>", "schema": {}, "end": "</a>"}], "triggers": ["<a"]}
TAG = {
    "type": "structural_tag",
    "format": {"type": "tag", "begin": "<a>", "content": {"type": "json_schema", "json_schema": {}}, "end": "</a>"},
}
STRUCTURED: list[Json] = [
    {"structural_tag": json.dumps(TAG)},
    {"json": {"type": "number", "multipleOf": 2}},
    {"json": '{"type": "null"}'},
    {"json_object": True},
    {"regex": "a+"},
    {"choice": ["a", "b"]},
    {"grammar": 'root ::= "a"'},
    {"grammar": 'start: "a" // ::='},
    {},
]
CHAT_FORMATS: list[Json] = [
    {"response_format": {"type": "text"}},
    {"response_format": {"type": "json_object"}},
    *({"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": it}}} for it in SCHEMAS),
    {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": SCHEMAS[0], "strict": False}}},
    {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMAS[0]}}},
    {"response_format": {"type": "json_schema", "json_schema": {"name": "a"}}},
    {"response_format": {"type": "json_schema", "schema": SCHEMAS[0]}},
    {"response_format": LEGACY},
    {"response_format": TAG},
    *({"structured_outputs": it} for it in STRUCTURED),
    {"structured_outputs": {"regex": "a"}, "response_format": {"type": "json_object"}},
    {"guided_regex": "a"},
    {"regex": "a+"},
    {"ebnf": 'root ::= "a"'},
]
TEXT_FORMATS: list[Json] = [
    {"type": "text"},
    {"type": "json_object"},
    *({"type": "json_schema", "name": "a", "schema": it} for it in SCHEMAS),
]


def parameters(rng: random.Random) -> Json | None:
    if rng.random() < 0.12:
        return rng.choice([None, {}, {"type": "object", "properties": {}}])
    if rng.random() < 0.02:
        deep: Json = {}
        for _ in range(rng.randint(55, 80)):
            deep = {"items": deep}
        return deep
    keys = ["a", *rng.sample(["b/c", 'q"&'], rng.randint(0, 2))]
    properties = {key: rng.choice(RARE_PROPERTIES if rng.random() < 0.04 else PROPERTIES) for key in keys}
    if properties["a"] == {"$ref": "#/properties/a"}:
        properties["a"] = {"type": "null"}
    schema: Json = {"type": "object", "properties": properties}
    if rng.random() < 0.05:
        schema = {"anyOf": [schema, {"properties": {"z": {}}}]}
    if rng.random() < 0.6:
        schema["required"] = rng.sample([*keys, "other"] if rng.random() < 0.2 else keys, 1)
    if "$defs" in json.dumps(schema):
        schema["$defs"] = {"N": {"type": rng.choice(["integer", "integer", "null"])}}
    if rng.random() < 0.3:
        schema["additionalProperties"] = rng.choice([True, False, False, {"type": "integer"}])
    return schema


def functions(rng: random.Random) -> list[Json]:
    names = rng.sample(["f", "g.h", 'i"&'], rng.choice([0, *[1] * 10, *[2] * 8])) if rng.random() < 0.98 else ["f", "f"]
    strictness: list[Json] = [{}, {}, {"strict": False}, {"strict": True}, {"strict": True}]
    return [{"name": name, "parameters": parameters(rng)} | rng.choice(strictness) for name in names]


def chosen(rng: random.Random, tools: list[Json]) -> str:
    return str(tools[-1]["name"]) if tools and rng.random() < 0.95 else "absent"


def sometimes(rng: random.Random, share: float, **fields: Any) -> Json:
    return fields if rng.random() < share else {}


def chat(rng: random.Random) -> Json:
    tools = functions(rng)
    named = {"type": "function", "function": {"name": chosen(rng, tools)}}
    choice = rng.choice([None, *["auto", "required", named] * 3, "none"])
    return (
        sometimes(rng, 0.96, tools=[{"type": "function", "function": tool} for tool in tools])
        | sometimes(rng, 0.85, tool_choice=choice)
        | sometimes(rng, 0.3, parallel_tool_calls=rng.random() < 0.2)
        | sometimes(rng, 0.1, chat_template_kwargs={"enable_thinking": False})
        | sometimes(rng, 0.3, **rng.choice(CHAT_FORMATS))
    )


def responses(rng: random.Random) -> Json:
    tools = [{"type": "function"} | tool for tool in functions(rng)]
    name = chosen(rng, tools)
    custom = {"type": "custom", "name": "c"}
    if tools and rng.random() < 0.3:
        inner = [tools.pop(), *([custom] if rng.random() < 0.2 else [])]
        tools.append({"type": "namespace", "name": "n", "description": "d", "tools": inner})
        name = rng.choice([name, f"n__{name}"])
    elif rng.random() < 0.3:
        grammar = {"format": {"type": "grammar", "syntax": "regex", "definition": "a"}}
        search = {"type": "tool_search", "execution": "client"}
        tools.append(rng.choice([custom, custom, custom | grammar, {"type": "web_search_preview"}, search]))
    allowed = {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": name}]}
    usual = ["auto", "required", {"type": "function", "name": name}]
    choice = rng.choice([*usual * 3, "none", allowed, {"type": "custom", "name": "c"}])
    return (
        {"tools": tools}
        | sometimes(rng, 0.85, tool_choice=choice)
        | sometimes(rng, 0.3, parallel_tool_calls=False)
        | sometimes(rng, 0.25, text={"format": rng.choice(TEXT_FORMATS)})
        | sometimes(rng, 0.1, structured_outputs=rng.choice(STRUCTURED))
    )


def messages(rng: random.Random) -> Json:
    tools = [{"input_schema": tool.pop("parameters") or {}} | tool for tool in functions(rng)]
    if rng.random() < 0.05:
        tools.append({"type": "bash_20250124", "name": "bash"} | sometimes(rng, 0.5, input_schema={}))
    kinds = [{"type": "auto"}, {"type": "any"}, {"type": "tool", "name": chosen(rng, tools)}]
    choice = rng.choice([*kinds * 3, {"type": "none"}]) | sometimes(rng, 0.3, disable_parallel_tool_use=True)
    return (
        sometimes(rng, 0.95, tools=tools)
        | sometimes(rng, 0.85, tool_choice=choice)
        | sometimes(rng, 0.25, output_config={"format": {"type": "json_schema", "schema": rng.choice(SCHEMAS)}})
    )


def main() -> None:
    rng = random.Random(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
    for _ in range(int(sys.argv[1])):
        route = rng.choice([chat, chat, chat, responses, responses, messages])
        print(json.dumps({"route": route.__name__, "request": route(rng)}, separators=(",", ":")))


if __name__ == "__main__":
    main()
