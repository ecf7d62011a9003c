"""Builds the grammars and token sequences that every engine is timed on."""

import argparse
import gzip
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

PROSE = "I will look that up for you, and then check the result against the earlier answer. "
TOOLS_PER_TAG = 5


class Draft(NamedTuple):
    group: str
    name: str
    source: Json
    output: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments that `build` takes."""
    parser.add_argument("schemas", type=Path, help="a MaskBench data folder, or its records as .jsonl.gz")
    parser.add_argument("tokenizer", type=Path, help="a folder with tokenizer.json and tokenizer_config.json")
    parser.add_argument("--sample", type=int, default=500, help="how many schemas to draw (default: 500)")


def build(schemas: Path, tokenizer_dir: Path, sample: int) -> Json:
    import xgrammar
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(tokenizer_dir)
    pieces = xgrammar.TokenizerInfo.from_huggingface(tokenizer).decoded_vocab
    drafts = list(schema_drafts(schemas))
    random.Random(0).shuffle(drafts)
    drafts = drafts[:sample]
    cases = [
        {
            "group": draft.group,
            "name": draft.name,
            "is_tag": draft.source.get("type") == "structural_tag",
            "source": json.dumps(draft.source),
            "tokens": tokenizer.encode(draft.output, add_special_tokens=False),
        }
        for draft in [*drafts, *tag_drafts(drafts), *hard_drafts(), *scale_drafts()]
    ]
    return {
        "tokenizer_file": str(tokenizer_dir / "tokenizer.json"),
        "pieces": [list(piece) for piece in pieces],
        "stop_token": tokenizer.eos_token_id,
        "cases": cases,
    }


def schema_drafts(path: Path) -> Iterator[Draft]:
    """Each schema of a MaskBench folder, or of gzipped JSON Lines of the same records, with its first valid value."""
    if path.is_dir():
        records = [json.loads(file.read_bytes()) | {"name": file.stem} for file in sorted(path.glob("*.json"))]
    else:
        records = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    for record in records:
        valid = [test["data"] for test in record.get("tests", []) if test["valid"]]
        if valid and isinstance(record["schema"], dict):
            yield Draft("schemas", record["name"], record["schema"], json.dumps(valid[0], ensure_ascii=False))


def tag_drafts(schemas: list[Draft]) -> Iterator[Draft]:
    """Requests of a few tools each. The output is a sentence, then a call of the first tool."""
    tools = [draft for draft in schemas if draft.source.get("type") == "object" and len(str(draft.source)) < 4000]
    for start in range(0, len(tools) - TOOLS_PER_TAG + 1, TOOLS_PER_TAG):
        tag = tool_tag([draft.source for draft in tools[start : start + TOOLS_PER_TAG]])
        yield Draft("tags", f"tag-{start // TOOLS_PER_TAG}", tag, PROSE + call(tools[start].output))


def hard_drafts() -> Iterator[Draft]:
    """Shapes that users report as slow."""
    counted = tool_tag([one_string({"pattern": "^.{1,200}$"})])
    yield Draft("hard", "`^.{1,200}$`", counted, call(json.dumps({"text": PROSE * 2})))
    begin, end = "<tool_call>\n<function=write>\n", "\n</function>\n</tool_call>"
    content = {"type": "json_schema", "style": "qwen_xml", "json_schema": one_string({"maxLength": 50_000})}
    xml = triggered("<tool_call>\n<function=", [{"begin": begin, "content": content, "end": end}])
    yield Draft(
        "hard", "`maxLength` 50,000 in XML style", xml, f"{begin}<parameter=text>\n{PROSE * 4}\n</parameter>{end}"
    )
    yield many_tools("hard", "128 tools of 20 optional properties", 128)


def scale_drafts() -> Iterator[Draft]:
    """Pairs that differ tenfold in size, each several times, since one case is too short to time once."""
    bounded = tool_tag([one_string({"maxLength": 1_000_000})])
    for repeat in range(5):
        for size, factor in (("small", 1), ("large", 10)):
            yield many_tools("scale", f"tools/{size}/{repeat}", 100 * factor)
            yield Draft("scale", f"output/{size}/{repeat}", bounded, call(json.dumps({"text": PROSE * 500 * factor})))


def many_tools(group: str, name: str, count: int) -> Draft:
    kinds = ["string", "integer", "boolean", "number"]
    tools: list[Json] = [
        {"type": "object", "properties": {f"field_{tool}_{n}": {"type": kinds[n % 4]} for n in range(20)}}
        for tool in range(count)
    ]
    return Draft(
        group, name, tool_tag(tools), PROSE + call('{"field_0_0": "Paris", "field_0_5": 12, "field_0_18": true}')
    )


def one_string(keywords: Json) -> Json:
    return {"type": "object", "properties": {"text": {"type": "string"} | keywords}, "required": ["text"]}


def call_opening(tool: int) -> str:
    return f'<tool_call>\n{{"name": "tool_{tool}", "arguments": '


def call(arguments: str) -> str:
    return call_opening(0) + arguments + "}\n</tool_call>"


def tool_tag(schemas: list[Json]) -> Json:
    tags = [
        {"begin": call_opening(n), "content": {"type": "json_schema", "json_schema": schema}, "end": "}\n</tool_call>"}
        for n, schema in enumerate(schemas)
    ]
    return triggered("<tool_call>", tags)


def triggered(trigger: str, tags: list[Json]) -> Json:
    typed = [{"type": "tag"} | tag for tag in tags]
    return {"type": "structural_tag", "format": {"type": "triggered_tags", "triggers": [trigger], "tags": typed}}
