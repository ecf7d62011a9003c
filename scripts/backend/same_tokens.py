#!/usr/bin/env python3
"""Sends the same greedy requests to real vLLM in several modes of the backend, and compares the tokens."""

import argparse
import itertools
import json
import sys
import urllib.error
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import server
from server import ROOT, Json

TRIP = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "maxLength": 12},
        "day": {"type": "string", "format": "date"},
        "people": {"type": "integer", "minimum": 1, "maximum": 9},
    },
    "required": ["city", "day", "people"],
}
FORMATS: list[Json] = [
    {"response_format": {"type": "json_schema", "json_schema": {"name": "trip", "schema": TRIP}}},
    {"structured_outputs": {"regex": r"[A-Z][a-z]+, \d{2,4}"}},
    {"response_format": {"type": "json_object"}},
    {"structured_outputs": {"choice": ["north", "south"]}},
    {"structured_outputs": {"grammar": 'root ::= [a-z]+ ("-" [a-z]+){2}'}},
]


def requests(max_tokens: int) -> Iterator[Json]:
    """The starter suite's tools, all strict and under each choice in turn. Every third request has a format instead."""
    suite = [json.loads(line) for line in (ROOT / "crates/eval/suites/starter.jsonl").read_text().splitlines()]
    bodies = [case for case in suite if case.get("tools")]
    for number, body in enumerate(itertools.cycle(bodies)):
        base = {"messages": body["messages"], "temperature": 0, "max_tokens": max_tokens, "return_token_ids": True}
        tools = [tool | {"function": tool["function"] | {"strict": True}} for tool in body["tools"]]
        named = {"type": "function", "function": {"name": tools[-1]["function"]["name"]}}
        choice = ["required", "auto", named, "auto", "required"][number % 5]
        yield base | (FORMATS[number // 3 % 5] if number % 3 == 2 else {"tools": tools, "tool_choice": choice})


def tokens(vllm: server.Server, bodies: list[Json]) -> list[list[int]]:
    """One at a time, since a batch's other rows change the logits' rounding."""
    vllm.wait()
    return [vllm.post("/v1/chat/completions", body)["choices"][0]["token_ids"] for body in bodies]


def problems(mode: str, vllm: server.Server, bodies: list[Json], steps: int) -> Iterator[str]:
    if mode == "off":
        yield from (f"it counts {name}" for name in vllm.counters())
        return
    loose = [{"type": "function", "function": {"name": "plan", "parameters": TRIP}}]
    vllm.post("/v1/chat/completions", {"messages": bodies[0]["messages"], "tools": loose, "max_tokens": 1})
    try:
        vllm.post("/v1/chat/completions", {"messages": bodies[0]["messages"], "structured_outputs": {"regex": "(a"}})
        yield "it takes a broken regex"
    except urllib.error.HTTPError as error:
        yield from [f"a broken regex gets {error.code}"] if error.code != 400 else []
    counters = vllm.counters()
    print(f"{mode}: {dict(sorted((+counters).items()))}")
    expected = {
        "grammars maskscope": len(bodies),
        "grammars xgrammar": len(bodies) if mode == "shadow" else 0,
        "tool_requests applied": sum("tools" in body for body in bodies),
        "tool_requests none": 1,
        "shadow_differences": 0,
    }
    yield from (f"{name} is {counters[name]}, not {it}" for name, it in expected.items() if counters[name] != it)
    if mode == "shadow" and counters["shadow_masks"] < steps:
        yield f"it compared {counters['shadow_masks']} masks of {steps}"


def compare(servers: dict[str, server.Server], bodies: list[Json]) -> None:
    outputs = list(ThreadPoolExecutor().map(lambda vllm: tokens(vllm, bodies), servers.values()))
    steps, found = sum(map(len, outputs[0])), []
    for (mode, vllm), output in zip(servers.items(), outputs, strict=True):
        found += [f"{mode}: request {number} differs" for number, ids in enumerate(output) if ids != outputs[0][number]]
        found += [f"{mode}: {problem}" for problem in problems(mode, vllm, bodies, steps)]
    if found:
        sys.exit("\n".join(found))
    print(f"{len(bodies)} requests give the same {steps} tokens in the modes {', '.join(servers)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("serve", help="a program that is run as `SERVE PORT FLAG...`, and starts vLLM with hermes")
    parser.add_argument("--requests", type=int, default=50)
    parser.add_argument("--max-tokens", type=int, default=48)
    parser.add_argument("--modes", nargs="+", default=["off", "on", "shadow"], choices=["off", "on", "shadow"])
    args = parser.parse_args()
    with ExitStack() as stack:
        servers = {mode: stack.enter_context(server.start(args.serve, mode)) for mode in args.modes}
        compare(servers, list(itertools.islice(requests(args.max_tokens), args.requests)))


if __name__ == "__main__":
    main()
