"""Replays lint's witnesses through real vLLM and XGrammar, and through Python's jsonschema.

usage: replay-witnesses.py MASKSCOPE TOKENIZER_DIR SCHEMAS.jsonl.gz ANSWER.py COUNT
Run it where vLLM is installed. Each line of SCHEMAS has a "name" and a "schema". ANSWER.py adds vLLM's verdicts to cases.
The arguments are read out of each witness here, not by Maskscope.
"""

import gzip
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, validators

Json = dict[str, Any]
CLAIMS = {"leak": ("accepted", False), "block": ("rejected", True)}
# So that a few large schemas, or the kinds that nearly every schema has, do not make up the whole sample.
MOST_FOR_A_SCHEMA = 6
BATCH = 40
ARGUMENTS = {
    None: r"(.*)",
    "hermes": r'<tool_call>\n\{"name": "run", "arguments": (.*)\}\n</tool_call>',
    "kimi_k2": r".*?<\|tool_call_argument_begin\|>(.*)<\|tool_call_end\|><\|tool_calls_section_end\|>",
    "deepseek_v4": r'.*?invoke name="run">\n(.*)</.DSML.invoke>\n</.DSML.tool_calls>',
}
PARAMETER = r'<.DSML.parameter name="(.*?)" string="(true|false)">(.*?)</.DSML.parameter>'


def cases(path: str) -> Iterator[Json]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    random.Random(0).shuffle(rows)
    for index, row in enumerate(row for row in rows if isinstance(row["schema"], dict)):
        parser, schema = list(ARGUMENTS)[index % len(ARGUMENTS)], row["schema"]
        tools = {"tools": [{"type": "function", "function": {"name": "run", "strict": True, "parameters": schema}}]}
        answer = {"response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}}
        request = tools if parser else answer
        yield {"name": row["name"], "schema": schema, "request": request, "server": {"tool_call_parser": parser}}


def through(command: list[str], lines: list[Json]) -> list[Json]:
    text = "".join(json.dumps(line) + "\n" for line in lines)
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def is_valid(case: Json, witness: str) -> bool:
    parser = case["server"]["tool_call_parser"]
    match = re.fullmatch(ARGUMENTS[parser], witness, re.DOTALL)
    assert match, witness
    try:
        if parser == "deepseek_v4":
            found = re.findall(PARAMETER, match[1], re.DOTALL)
            instance = {key: text if is_string == "true" else json.loads(text) for key, is_string, text in found}
        else:
            instance = json.loads(match[1])
    except json.JSONDecodeError:
        return False
    return bool(validators.validator_for(case["schema"], Draft202012Validator)(case["schema"]).is_valid(instance))


def witnessed(maskscope: str, schemas: str, count: int) -> list[Json]:
    """Cases whose outputs are at least `count` witnesses, one of each code at most for a schema."""
    source, chosen = cases(schemas), list[Json]()
    while sum(len(case["outputs"]) for case in chosen) < count:
        batch = [next(source) for _ in range(BATCH)]
        for case, report in zip(batch, through([maskscope, "lint", "-", "--json"], batch), strict=True):
            by_code = {finding["code"]: finding for finding in report["findings"] if finding["effect"] in CLAIMS}
            outputs = [{"text": finding["witness"], "finding": finding} for finding in by_code.values()]
            if outputs:
                chosen.append(case | {"outputs": outputs[:MOST_FOR_A_SCHEMA]})
    return chosen


def main() -> None:
    maskscope, tokenizer, schemas, answer, count = sys.argv[1:]
    true, false = Counter[str](), 0
    for case in through([sys.executable, answer, tokenizer], witnessed(maskscope, schemas, int(count))):
        for output in case["outputs"]:
            finding = output["finding"]
            seen = (output.get("expect", {}).get("verdict"), is_valid(case, output["text"]))
            if seen == CLAIMS[finding["effect"]]:
                true[finding["code"]] += 1
            else:
                false += 1
                print(f"{case['name']}: {finding['code']} at {finding['pointer']} is {seen}: {output['text']!r}")
    print(f"{true.total()} witnesses are true and {false} false: {dict(true.most_common())}")
    sys.exit(false > 0)


if __name__ == "__main__":
    main()
