"""Compares `maskscope parse` with vLLM's own parsers, on seeded outputs for every parser."""

import argparse
import collections
import itertools
import json
import random
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from formats import FAMILIES
from outputs import MARKER, generate

Json = dict[str, Any]


def run(command: list[str], cases: list[Json]) -> list[Json]:
    lines = "".join(json.dumps(case) + "\n" for case in cases).encode()
    answers = subprocess.run(command, input=lines, stdout=subprocess.PIPE, check=False).stdout.splitlines()
    if len(answers) != len(cases):
        sys.exit(f"{shlex.join(command)} gave {len(answers)} answers for {len(cases)} cases")
    return [json.loads(answer) for answer in answers]


def spell(cases: list[Json], reference: list[str]) -> None:
    """Gives the `spelled` cases token ids in which some markers are split. The reference encodes the pieces."""
    spelled, split = [case for case in cases if case["name"].endswith("spelled")], []
    for case in spelled:
        rng, text = random.Random(case["name"]), case["outputs"][0]["text"]
        share = rng.choice([1, 0.3])
        cuts = [sum(marker.span()) // 2 for marker in MARKER.finditer(text) if rng.random() < share]
        pieces = [text[start:end] for start, end in itertools.pairwise([0, *cuts, len(text)])]
        outputs = [{"text": piece, "finish_reason": "length", "chunks": [len(text)]} for piece in pieces]
        split.append(case | {"outputs": outputs})
    for case, answer in zip(spelled, run(reference, split) if split else [], strict=True):
        del case["outputs"][0]["text"]
        case["outputs"][0]["token_ids"] = [
            token for piece in answer["outputs"] for token in piece["expect"]["token_ids"]
        ]


def answers(options: argparse.Namespace) -> dict[str, list[Json]]:
    """The answered cases for each tokenizer. They are kept, since the reference is slow."""
    if options.answers.exists():
        kept: dict[str, list[Json]] = json.loads(options.answers.read_bytes())
        return kept
    groups = collections.defaultdict(list)
    for tokenizer, case in generate(options.seed, options.count, options.parsers):
        groups[tokenizer].append(case)
    for tokenizer, cases in groups.items():
        reference = [*shlex.split(options.reference), str(options.tokenizers / tokenizer)]
        spell(cases, reference)
        cases[:] = run(reference, cases)
    options.answers.parent.mkdir(parents=True, exist_ok=True)
    options.answers.write_text(json.dumps(groups), encoding="utf-8")
    return groups


def seen(reply: Json) -> Json:
    """What a client can tell. Of an error, only its presence counts."""
    if reply.get("error") is not None:
        return {"error": True}
    calls = [(call["name"], call["arguments"]) for call in reply["calls"]]
    return {"error": False, "calls": calls} | {key: reply[key] for key in ("reasoning", "content", "finish_reason")}


def difference(expected: Json, got: Json) -> str | None:
    if "outputs" not in got:
        return f"refused: {got}"
    for mode in ("whole", "streamed"):
        theirs, ours = seen(expected[mode]), seen(got["outputs"][0][mode])
        for key, value in theirs.items():
            if ours[key] != value:
                return f"{mode} {key}\n  vLLM {value!r}\n  ours {ours[key]!r}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", help="the command that, given a tokenizer's folder, adds vLLM's replies to cases")
    parser.add_argument("--tokenizers", type=Path, required=True, help="the folder that holds each tokenizer's folder")
    parser.add_argument("--bin", required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--parsers", nargs="+", choices=FAMILIES, default=list(FAMILIES), metavar="PARSER")
    parser.add_argument("--answers", type=Path, required=True, help="where the answers are kept; read if it is there")
    parser.add_argument("--need", type=float, default=1.0, help="the share that must agree")
    options = parser.parse_args()
    total, missed = 0, collections.Counter[str]()
    for tokenizer, cases in answers(options).items():
        expected = [case["outputs"][0].pop("expect") for case in cases]
        command = [options.bin, "parse", "-", "--tokenizer", str(options.tokenizers / tokenizer), "--json"]
        total += len(cases)
        for case, theirs, ours in zip(
            cases, expected, run(command, [{"version": 1} | case for case in cases]), strict=True
        ):
            if found := difference(theirs, ours):
                parsers = [case["server"].get(key) for key in ("tool_call_parser", "reasoning_parser")]
                missed[parsers[0]] += 1
                print(case["name"], *parsers, tokenizer, json.dumps(case["outputs"][0], ensure_ascii=False), found)
    agreed = total - missed.total()
    print(f"{agreed} of {total} outputs agree ({agreed / total:.2%}). Misses by parser: {dict(missed.most_common())}")
    sys.exit(agreed / total < options.need)


if __name__ == "__main__":
    main()
