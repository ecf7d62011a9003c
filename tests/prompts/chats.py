"""Seeded chat requests, with the things that templates and their normalisation trip over."""

import json
import random
from typing import Any

Json = dict[str, Any]

TEXTS = [
    "Which ferry leaves first?",
    "  Padded on both sides. \n",
    "Two\nlines, a\ttab and a back\\slash.",
    "Quotes: \"double\", 'single' & <b>markup</b>.",
    "Tromsø, 東京, 🙂 and a no\u00a0break\u00a0",
    "<think>\nA thought.\n</think>\n\nThen the answer.",
    "<tool_response>\nsunny\n</tool_response>",
    '{"rows": [1, 2.5, null]}',
    "A control \x1f character \x1f",
    "",
]
VALUES: list[Any] = [
    *TEXTS[:5],
    *[0, -17, 2**53 + 1, 2.5, 1.0, 1e-7, 1e21, True, False, None, [], {}],
    ["a", "it's", 3, None],
    {"items": [1, {"deep": "é"}], "b": True},
]
SCHEMAS: list[Json] = [
    {"type": "string"},
    {"type": "string", "description": " The harbour's name.\nOr its code. ", "pattern": "^[A-Z]\\d+$"},
    {"type": "string", "enum": ["km", "mi"], "default": "km"},
    {"type": "integer", "minimum": 0, "maximum": 10, "description": "How many"},
    {"type": "number", "default": 0.5},
    {"type": "boolean", "default": False},
    {"type": ["string", "null"], "description": "Optional"},
    {"type": "array"},
    {"type": "array", "items": {"type": "string"}, "minItems": 1},
    {"type": "array", "items": {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}},
    {"type": "object"},
    {"type": "object", "properties": {"lat": {"type": "number"}, "Lon": {"type": "number"}}, "required": ["lat"]},
    {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None, "title": "Note"},
    {"oneOf": [{"type": "integer"}, {"type": "string", "description": "A word"}]},
    {"$ref": "#/$defs/Place"},
    {"enum": [1, "two", None]},
]
KEYS = ["city", "unit", "items", "type", "description", "Zone", "größe", "values"]
NAMES = ["get_weather", "book-ferry", "search.docs", "run"]
VARIABLES: list[Json] = [
    {"enable_thinking": False},
    {"enable_thinking": True},
    {"thinking": True},
    {"date_string": "1 May 2031", "tools_in_user_message": False},
    {"clear_thinking": False, "preserve_thinking": True, "unused": None},
]


def tool(rng: random.Random, name: str) -> Json:
    function: Json = {"name": name}
    if rng.random() < 0.9:
        keys = rng.sample(KEYS, rng.randint(0, 4))
        schema: Json = {"type": "object", "properties": {key: rng.choice(SCHEMAS) for key in keys}}
        if rng.random() < 0.7:
            schema["required"] = keys[:2]
        if "$ref" in json.dumps(schema):
            schema["$defs"] = {"Place": SCHEMAS[11]}
        function["parameters"] = schema
    if rng.random() < 0.85:
        function["description"] = rng.choice(TEXTS[:5])
    if rng.random() < 0.3:
        function["strict"] = rng.random() < 0.7
    return {"function": function, "type": "function"}


def content(rng: random.Random) -> Any:
    if rng.random() < 0.8:
        return rng.choice(TEXTS)
    return [{"type": "text", "text": text} for text in rng.sample(TEXTS, rng.randint(1, 3))]


def call(rng: random.Random, names: list[str]) -> Json:
    values = {key: rng.choice(VALUES) for key in rng.sample(KEYS, rng.randint(0, 3))}
    arguments = json.dumps(values) if rng.random() < 0.9 else rng.choice(["", '{"city": "Os', "[1]"])
    function = {"name": rng.choice(names), "arguments": arguments}
    return {"type": "function", "id": f"call{rng.randrange(10**5):05}", "function": function}


def assistant(rng: random.Random, names: list[str]) -> list[Json]:
    """One message, and the results of its calls."""
    message: Json = {"role": "assistant", "content": content(rng)}
    if rng.random() < 0.3:
        message[rng.choice(["reasoning", "reasoning_content"])] = rng.choice(TEXTS[:3])
    if not names or rng.random() < 0.3:
        return [message | ({"tool_calls": []} if rng.random() < 0.1 else {})]
    calls = [call(rng, names) for _ in range(rng.choice([1, 1, 1, 2]))]
    message |= {"tool_calls": calls} | ({"content": None} if rng.random() < 0.6 else {})
    return [message, *({"role": "tool", "tool_call_id": made["id"], "content": content(rng)} for made in calls)]


def request(rng: random.Random) -> Json:
    names = rng.sample(NAMES, rng.choice([0, 1, 1, 2, 3]))
    messages: list[Json] = []
    if rng.random() < 0.5:
        messages.append({"role": rng.choice(["system", "system", "system", "developer"]), "content": content(rng)})
    for _ in range(rng.randint(0, 2)):
        messages += [{"role": "user", "content": content(rng)}, *assistant(rng, names)]
    if not messages or messages[-1]["role"] != "tool" or rng.random() < 0.3:
        messages.append({"role": "user", "content": content(rng)} | ({"name": "ada"} if rng.random() < 0.1 else {}))
    if rng.random() < 0.06:
        role = rng.choice(["system", "developer"])
        messages.insert(rng.randint(1, len(messages)), {"role": role, "content": content(rng)})

    body: Json = {"messages": messages}
    if names:
        body["tools"] = [tool(rng, name) for name in names]
    if rng.random() < 0.3:
        body["chat_template_kwargs"] = rng.choice(VARIABLES)
    if rng.random() < 0.15:
        body["reasoning_effort"] = rng.choice(["none", "low", "high"])
    if rng.random() < 0.1:
        body["add_generation_prompt"] = False
        if rng.random() < 0.6:
            messages.append({"role": "assistant", "content": content(rng)})
            body["continue_final_message"] = True
    return body
