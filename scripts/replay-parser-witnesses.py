"""Replays lint's parser witnesses through real vLLM, XGrammar and Python's jsonschema.

usage: replay-parser-witnesses.py MASKSCOPE TOKENIZER_DIR SCHEMAS.jsonl.gz REFERENCE_DIR COUNT [SEED]
Run it where vLLM is installed. Each line of SCHEMAS has a "name" and a "schema". REFERENCE_DIR holds answer.py, which
adds the grammar's verdicts to cases, and parse.py, which adds the replies. The tokenizer needs each family's markers.
"""

import gzip
import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, validators

Json = dict[str, Any]
PARSERS = [
    "hermes",
    "qwen3_coder",
    "kimi_k2",
    "glm47",
    "deepseek_v31",
    "minimax_m2",
    "llama3_json",
    "deepseek_v32",
    "gemma4",
    "deepseek_v3",
    "mimo",
    "deepseek_v4",
    "longcat",
    "seed_oss",
    "kimi_k3",
    "step3p5",
    "minimax_m3",
    "pythonic",
    "xlam",
    "step3",
    "functiongemma",
    "granite-20b-fc",
    "hunyuan_a13b",
    "internlm",
    "poolside_v1",
    "phi4_mini_json",
    "hy_v3",
    "dots",
]
MAX_SCHEMA_BYTES = 2500
BATCH = 2 * len(PARSERS)
# So that the codes which nearly every schema has do not make up the whole sample.
LARGEST_SHARE = 0.3


def cases(path: str, seed: int) -> Iterator[Json]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    rng = random.Random(seed)
    rng.shuffle(rows)
    usable = (row for row in rows if isinstance(row["schema"], dict) and len(str(row["schema"])) < MAX_SCHEMA_BYTES)
    for index, row in enumerate(usable):
        name = rng.choice(["run"] * 5 + ["crm:sync"])
        tool = {"type": "function", "function": {"name": name, "strict": True, "parameters": row["schema"]}}
        request = {"tools": [tool], "tool_choice": rng.choice(["auto", "auto", "required"])}
        yield {"name": row["name"], "request": request, "server": {"tool_call_parser": PARSERS[index % len(PARSERS)]}}


def through(command: list[str], lines: list[Json]) -> list[Json]:
    text = "".join(json.dumps(line) + "\n" for line in lines)
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def witnessed(lint: list[str], source: Iterator[Json], count: int) -> list[Json]:
    """Cases that hold at least `count` findings, one of each code at most for a schema."""
    chosen, taken = list[Json](), Counter[str]()
    while taken.total() < count:
        batch = [next(source) for _ in range(BATCH)]
        for case, report in zip(batch, through(lint, batch), strict=True):
            by_code = {finding["code"]: finding for finding in report["findings"] if "witness_calls" in finding}
            findings = [finding for code, finding in by_code.items() if taken[code] < count * LARGEST_SHARE]
            taken.update(finding["code"] for finding in findings)
            if findings:
                chosen.append(case | {"findings": findings, "index": len(chosen)})
    return chosen


def with_outputs(case: Json, chunked: bool) -> Json:
    """Each witness as an output. `chunked` gives it twice: in its own chunks, and then a token at a time."""
    outputs = [
        {"text": finding["witness"], "chunks": chunks}
        for finding in case["findings"]
        for chunks in ([finding.get("witness_chunks", [1]), [1]] if chunked else [[1]])
    ]
    return case | {"outputs": outputs}


def seen(reply: Json) -> tuple[list[Json], str]:
    """A reply's calls, with their arguments read, and its content."""

    def read(arguments: str) -> Any:
        try:
            return json.loads(arguments)
        except json.JSONDecodeError:
            return arguments

    calls = [{"name": call["name"], "arguments": read(call["arguments"])} for call in reply.get("calls", [])]
    return calls, (reply.get("content") or "").strip()


def has_string_for_value(meant: Any, got: Any) -> bool:
    if isinstance(meant, dict) and isinstance(got, dict):
        return any(has_string_for_value(value, got.get(key)) for key, value in meant.items())
    if isinstance(meant, list) and isinstance(got, list):
        return any(map(has_string_for_value, meant, got))
    return isinstance(got, str) and not isinstance(meant, str)


def flaw(schema: Json, finding: Json, verdict: str | None, replies: Json, token_by_token: Json) -> str | None:
    """Why a witness is false, if it is."""
    meant, whole, streamed = finding["witness_calls"], seen(replies["whole"]), seen(replies["streamed"])
    validator = validators.validator_for(schema, Draft202012Validator)(schema)
    if verdict not in (None, "accepted"):
        return f"the grammar says {verdict}"
    if not all(validator.is_valid(call["arguments"]) for call in meant):
        return "the schema refuses it"
    if "witness_chunks" in finding:
        is_true = whole[0] == meant and streamed != whole
        is_true &= finding["witness_chunks"] == [1] or seen(token_by_token["streamed"]) == whole
    elif finding["code"] == "type-lost":
        is_true = has_string_for_value(meant, whole[0])
    elif finding["code"] == "name-cut":
        is_true = [call["name"] for call in whole[0]] == [meant[0]["name"].split(":")[0]]
    else:
        is_true = whole[0] != meant
    return None if is_true else f"vLLM gives {whole} whole and {streamed} streamed"


def main() -> None:
    maskscope, tokenizer, schemas, reference, count, *seed = sys.argv[1:]
    lint = [maskscope, "lint", "-", "--json", "--tokenizer", tokenizer]
    chosen = witnessed(lint, cases(schemas, int(*seed)), int(count))
    traced, parsed = (
        through([sys.executable, f"{reference}/{script}", tokenizer], [with_outputs(it, chunked) for it in chosen])
        for script, chunked in (("answer.py", False), ("parse.py", True))
    )
    # The reference leaves out, by name, a case that takes it too long.
    verdicts = {case["index"]: case for case in traced}
    true, parsers, false = Counter[str](), set[str](), 0
    for case in (case for case in parsed if case["index"] in verdicts):
        schema, parser = case["request"]["tools"][0]["function"]["parameters"], case["server"]["tool_call_parser"]
        masks = verdicts[case["index"]]
        for n, finding in enumerate(case["findings"]):
            backend = masks["expect"]["backend"]
            verdict = None if backend == "none" else masks["outputs"][n].get("expect", {}).get("verdict", backend)
            if verdict in ("guidance", "outlines"):
                print(f"left out {case['name']}: the reference has no masks for {verdict}")
            elif why := flaw(schema, finding, verdict, *(it["expect"] for it in case["outputs"][2 * n : 2 * n + 2])):
                false += 1
                print(
                    f"{case['name']} {parser}: {finding['code']} at {finding['pointer']}: {why}: {finding['witness']!r}"
                )
            else:
                true[finding["code"]] += 1
                parsers.add(parser)
    print(
        f"{true.total()} witnesses are true, under {len(parsers)} parsers, and {false} false: {dict(true.most_common())}"
    )
    sys.exit(false > 0 or true.total() < 0.9 * int(count))


if __name__ == "__main__":
    main()
