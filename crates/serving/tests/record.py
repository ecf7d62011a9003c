"""Records the constraint that real vLLM builds for seeded requests, for the `recorded` test to compare with.

usage: record.py TOKENIZER_DIR COUNT [CASES.jsonl...] > recorded.jsonl
Run it where vLLM is installed. The requests in any case files are recorded too.
"""

import copy
import json
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser.parser_manager import ParserManager
from vllm.sampling_params import check_json_nesting
from vllm.tool_parsers import ToolParserManager
from vllm.v1.structured_output.backend_guidance import has_guidance_unsupported_json_features
from vllm.v1.structured_output.backend_xgrammar import has_xgrammar_unsupported_json_features
from xgrammar import StructuralTag

Json = dict[str, Any]
OWN_RULES = {"beam", "cohere_command3", "cohere_command4", "hf", "mistral"}
# Some parsers refuse a tokenizer that lacks their markers.
MARKERS = [
    *(f"<\uff5ctool\u2581{name}\u2581{side}\uff5c>" for name in ("call", "calls") for side in ("begin", "end")),
    *(f"<{slash}{name}>" for name in ("tool_calls", "tool_call", "arg_key", "arg_value") for slash in ("", "/")),
    *("<tool_sep>", "<|tool_call_start|>", "<|tool_call_end|>"),
]
PROPERTIES: list[Any] = [
    {"type": "string"},
    {"type": "string", "enum": ["a", "\u00e9"]},
    {"type": "string", "const": "x"},
    {"type": "string", "enum": ["<|x"], "minLength": 9, "maxLength": 4},
    {"type": "string", "minLength": 1, "maxLength": 4096},
    {"type": "string", "maxLength": 4097},
    {"type": "integer", "minimum": 1},
    {"type": ["number", "null"]},
    {"type": ["string", "null"]},
    {"enum": [1, 1e-7, 1e16, None, {"k": ["\u00e9\U0001f600"]}]},
    {"type": "array", "items": {"$ref": "#/$defs/N"}, "uniqueItems": True},
    {"type": "object", "properties": {"enum": {"$ref": "#"}}, "default": {"$ref": "#"}},
    {"type": "object", "patternProperties": {"^a": {}, "^b": {}}},
    {"type": "string", "format": "phone"},
    {"$ref": "#/$defs/N"},
    True,
]
LEGACY = {"type": "structural_tag", "structures": [{"begin": "<a>", "schema": {}, "end": "</a>"}], "triggers": ["<a"]}
TAG = {"type": "structural_tag", "format": {"type": "const_string", "value": "x"}}
FORMATS: list[Json] = [
    {"response_format": {"type": "text"}},
    {"response_format": {"type": "json_object"}},
    {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "integer"}}}},
    {"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "integer"}}}},
    {"response_format": {"type": "json_schema", "json_schema": {"name": "a"}}},
    {"response_format": LEGACY},
    {"response_format": TAG},
    {"structured_outputs": {"structural_tag": json.dumps(TAG)}},
    {"structured_outputs": {"json": {"type": "number", "multipleOf": 2}}},
    {"structured_outputs": {"json": '{"type": "null"}'}},
    {"structured_outputs": {"regex": "a+"}},
    {"structured_outputs": {"choice": ["a", "b"]}},
    {"structured_outputs": {"grammar": 'root ::= "a"'}},
    {"structured_outputs": {"grammar": 'start: "a" // ::='}},
    {"structured_outputs": {"regex": "a"}, "response_format": {"type": "json_object"}},
    {"structured_outputs": {}},
    {"guided_regex": "a"},
]


def parameters(rng: random.Random) -> Json | None:
    if rng.random() < 0.15:
        return rng.choice([None, {}, {"type": "object", "properties": {}}])
    if rng.random() < 0.04:
        deep: Json = {}
        for _ in range(rng.randint(55, 80)):
            deep = {"items": deep}
        return deep
    keys = rng.sample(["a", "b/c", 'q"&'], rng.randint(1, 3))
    schema: Json = {"type": "object", "properties": {key: rng.choice(PROPERTIES) for key in keys}}
    if rng.random() < 0.6:
        schema["required"] = rng.sample([*keys, "other"], rng.randint(0, 2))
    if "$defs" in json.dumps(schema):
        schema["$defs"] = {"N": {"type": rng.choice(["integer", "integer", "null"])}}
    if rng.random() < 0.2:
        schema["additionalProperties"] = rng.random() < 0.5
    return schema


def seeded(count: int) -> Iterator[Json]:
    rng = random.Random(count)
    parsers = sorted(set(ToolParserManager.list_registered()) - OWN_RULES)
    tagged = [name for name in parsers if ToolParserManager.get_tool_parser(name).structural_tag_model]
    order = parsers + 2 * tagged
    for i in range(count):
        names = rng.sample(["f", "g.h", 'i"&'], rng.choice([1, 1, 2])) if rng.random() < 0.97 else ["f", "f"]
        functions = [
            {"name": name, "parameters": parameters(rng), "strict": rng.choice([None, False, True, True, "true"])}
            for name in names
        ]
        named = {"type": "function", "function": {"name": names[-1]}}
        request: Json = {
            "tools": [{"type": "function", "function": function} for function in functions],
            "tool_choice": rng.choice([None, "auto", "auto", "required", "required", named, named, "none"]),
            "parallel_tool_calls": rng.choice([None, True, True, False]),
        }
        if rng.random() < 0.3:
            request |= rng.choice(FORMATS)
        level = rng.choice([None, None, "auto", "function", "parameter"])
        yield {"request": request, "server": {"tool_call_parser": order[i % len(order)], "tool_strict_level": level}}


def build(case: Json, tokenizer: Any) -> Json | None:
    body = {"model": "m", "messages": [{"role": "user", "content": "x"}]} | copy.deepcopy(case["request"])
    request = ChatCompletionRequest(**body)
    if name := case["server"].get("tool_call_parser"):
        parser = ParserManager.get_parser(
            tool_parser_name=name,
            enable_auto_tools=True,
            is_harmony=name == "openai",
            reasoning_parser_name="openai_gptoss" if name == "openai" else None,
            tool_strict_level=case["server"].get("tool_strict_level"),
        )
        request = parser(tokenizer, request.tools).adjust_request(request)
    built = request.extract_structured_outputs()
    if built is None:
        return None
    check_json_nesting(built.json)
    check_json_nesting(built.structural_tag, structural_tag=True)
    if built.json_object:
        return {"json": {"type": "object"}}
    if built.structural_tag:
        tag = json.loads(built.structural_tag)
        if "format" in tag:
            StructuralTag.model_validate(tag)
        return {"structural_tag": tag}
    if built.json is not None:
        return {"json": json.loads(built.json) if isinstance(built.json, str) else built.json}
    return {kind: getattr(built, kind) for kind in ("regex", "choice", "grammar") if getattr(built, kind) is not None}


def backend(built: Json | None) -> str:
    """The backend, supposing that every constraint compiles."""
    if built is None:
        return "none"
    if not has_xgrammar_unsupported_json_features(built.get("json")):
        return "xgrammar"
    return "outlines" if has_guidance_unsupported_json_features(built["json"]) else "guidance"


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
    tokenizer.add_tokens(MARKERS)
    vocabulary = tokenizer.get_vocab()
    tokenizer.get_vocab = lambda: vocabulary
    given = [json.loads(line) for path in sys.argv[3:] for line in Path(path).read_text("utf-8").split("\n") if line]
    for case in [*seeded(int(sys.argv[2])), *given]:
        record = {"request": case["request"], "server": case["server"]}
        if os.environ.get("VLLM_ENFORCE_STRICT_TOOL_CALLING") == "0":
            record["server"]["enforce_strict_tool_calling"] = False
        try:
            built = build(case, tokenizer)
            record |= {"backend": backend(built), "constraint": built}
        except Exception as error:  # noqa: BLE001 - vLLM refuses the request, whatever was raised
            record |= {"backend": "error", "error": str(error)[:60]}
        print(json.dumps(record, separators=(",", ":")))


if __name__ == "__main__":
    main()
