#!/usr/bin/env python3
"""Times `maskscope audit` on a seeded log of 2 KB lines, and on one ten times as long.

usage: bench-audit.py [--bin PATH] [--lines N] [--lists N]
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

LINE_BYTES = 2048
SETTINGS = ["--tool-call-parser", "hermes", "--tool-strict-level", "parameter"]


def tool(name: str) -> dict[str, Any]:
    properties = {
        "query": {"type": "string", "description": "What to look for"},
        "limit": {"type": "integer", "minimum": 1, "maximum": 100},
        "order": {"enum": ["newest", "oldest"]},
    }
    parameters = {"type": "object", "properties": properties, "required": ["query"]}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def line(draw: random.Random, lists: int) -> str:
    """One call in twenty is broken, and another has its keys out of order."""
    team = draw.randrange(lists)
    tools = [tool(f"search_{team}_{n}") for n in range(4)]
    arguments = {
        "query": f"order {draw.getrandbits(64)} of last week",
        "limit": draw.randint(1, 100),
        "order": "newest",
    }
    match draw.randrange(20):
        case 0:
            arguments["order"] = "latest"
        case 1:
            arguments = dict(reversed(arguments.items()))
    call = {"function": {"name": draw.choice(tools)["function"]["name"], "arguments": json.dumps(arguments)}}
    message = {"role": "user", "content": ""}
    choice = {"index": 0, "message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
    whole = {"request": {"model": "m", "messages": [message], "tools": tools}, "response": {"choices": [choice]}}
    message["content"] = "x" * (LINE_BYTES - len(json.dumps(whole)) - 1)
    return json.dumps(whole) + "\n"


def measure(command: str, log: Path, copies: int, lines: int) -> float:
    started = time.perf_counter()
    arguments = [command, "audit", *[str(log)] * copies, "--json", *SETTINGS]
    with tempfile.TemporaryFile() as out, subprocess.Popen(arguments, stdout=out) as process:
        usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - started
        out.seek(0)
        report = json.load(out)
    judged = sum(report[key] for key in ("sound", "valid_but_blocked", "prevented", "not_prevented"))
    if judged != copies * lines:
        raise SystemExit(f"only {judged} of {copies * lines} lines were judged")
    rate = judged / (usage.ru_utime + usage.ru_stime)
    print(f"{judged:>9} lines: {seconds:.1f} s, {rate:,.0f} lines a core-second, {usage.ru_maxrss / 1024:.0f} MB")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/maskscope")
    parser.add_argument("--lines", type=int, default=100_000)
    parser.add_argument("--lists", type=int, default=50, help="distinct tool lists")
    args = parser.parse_args()
    draw = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "calls.jsonl"
        with log.open("w") as file:
            file.writelines(line(draw, args.lists) for _ in range(args.lines))
        short, long = (measure(args.bin, log, copies, args.lines) for copies in (1, 10))
    print(f"ten times the lines took {long / short:.1f} times as long, on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
