"""Runs `maskscope prompt` over many cases."""

import json
import subprocess
import sys
from typing import Any

Json = dict[str, Any]


def prompts(binary: str, tokenizer: str, cases: list[Json], *options: str) -> list[Json]:
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    command = [binary, "prompt", "-", "--json", "--tokenizer", tokenizer, *options]
    done = subprocess.run(command, input=lines.encode(), capture_output=True, check=False)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    if len(answers) != len(cases):
        sys.exit(f"{len(answers)} answers for {len(cases)} cases: {done.stderr[-300:]!r}")
    return answers
