#!/usr/bin/env python3
"""Holds `maskscope diagnose` to outputs whose real replies are recorded. Needs only the standard library.

Each line of a file is a case whose outputs have `expect`, with the `whole` and the `streamed` reply of real vLLM.
A case whose name ends in `-clean` has sound calls. Three rules are checked:

  cut off   an output that the token limit ended has a `limit` cause, and no other output has one
  clean     a sound call that both replies deliver alike has no cause
  streams   calls that differ between the two replies have a `parser` cause
"""

import argparse
import collections
import gzip
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def diagnose(binary: str, tokenizer: Path, cases: list[Json]) -> list[Json]:
    """Runs the command over the cases, with every expectation removed."""
    lines = ""
    for case in cases:
        outputs = [{key: value for key, value in output.items() if key != "expect"} for output in case["outputs"]]
        lines += json.dumps({"request": case["request"], "server": case["server"], "outputs": outputs}) + "\n"
    command = [binary, "diagnose", "-", "--json", "--tokenizer", str(tokenizer)]
    done = subprocess.run(command, input=lines.encode(), capture_output=True, check=False)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    if [len(answer["outputs"]) for answer in answers] != [len(case["outputs"]) for case in cases]:
        sys.exit(f"not every output has an answer: {done.stderr[-300:]!r}")
    return answers


def verdicts(case: Json, output: Json, causes: list[Json]) -> Iterator[tuple[str, bool]]:
    stages = {cause["stage"] for cause in causes}
    whole, streamed = (output["expect"][mode].get("calls") or [] for mode in ("whole", "streamed"))
    is_cut_off = output.get("finish_reason") == "length"
    yield ("cut off" if is_cut_off else "not cut off"), is_cut_off == ("limit" in stages)
    if whole != streamed:
        yield "streams", "parser" in stages
    elif case["name"].endswith("-clean"):
        yield "clean", not causes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+", help="JSON Lines, gzipped; a file's cases name one tokenizer")
    parser.add_argument("--tokenizers", type=Path, required=True, help="a folder with a folder for each tokenizer")
    parser.add_argument("--bin", required=True)
    options = parser.parse_args()

    counts: collections.Counter[tuple[str, bool]] = collections.Counter()
    for path in options.files:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            cases = [json.loads(line) for line in file]
        answers = diagnose(options.bin, options.tokenizers / cases[0]["tokenizer"], cases)
        for case, answer in zip(cases, answers, strict=True):
            for number, (output, got) in enumerate(zip(case["outputs"], answer["outputs"], strict=True)):
                for rule, holds in verdicts(case, output, got["causes"]):
                    counts[rule, holds] += 1
                    if not holds:
                        print(f"{case['name']}, output {number}: {rule}: {[it['code'] for it in got['causes']]}")
    rules = ["cut off", "not cut off", "clean", "streams"]
    print("diagnose:", "; ".join(f"{it} {counts[it, True]} of {counts[it, True] + counts[it, False]}" for it in rules))
    sys.exit(any(counts[rule, False] or not counts[rule, True] for rule in rules))


if __name__ == "__main__":
    main()
