#!/usr/bin/env python3
"""Times the first token of requests with a new list of tools on real vLLM, with and without the backend.

The template leaves the tools out of the prompt, so that the model's share is the same for every list. Each list is also
sent without `strict`, which needs no grammar: the difference between the two is the grammar's time. Figures are medians
in milliseconds.
"""

import argparse
import json
import random
import statistics
import time
from collections import defaultdict
from contextlib import ExitStack

import server
from server import Json

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)
WORDS = [
    "file",
    "user",
    "order",
    "city",
    "event",
    "page",
    "task",
    "note",
    "price",
    "label",
    "query",
    "limit",
    "state",
    "owner",
    "path",
    "mode",
]


def tool(rng: random.Random) -> Json:
    """Three to twelve arguments of the usual kinds, half of them required."""

    def name() -> str:
        return f"{rng.choice(WORDS)}_{rng.choice(WORDS)}_{rng.randrange(1000)}"

    def value() -> Json:
        plain: list[Json] = [{"type": kind} for kind in ("string", "string", "string", "integer", "number", "boolean")]
        return rng.choice([*plain, {"enum": rng.sample(WORDS, 3)}, {"type": "array", "items": {"type": "string"}}])

    properties = {name(): value() for _ in range(rng.randint(3, 12))}
    required = list(properties)[: len(properties) // 2]
    return {"name": name(), "parameters": {"type": "object", "properties": properties, "required": required}}


def first_token_ms(vllm: server.Server, functions: list[Json], strict: bool) -> tuple[float, float]:
    """The time until the token, and the server's CPU time for the whole request."""
    tools = [{"type": "function", "function": function | {"strict": strict}} for function in functions]
    messages = [{"role": "user", "content": "Book a table for two."}]
    body = {"messages": messages, "tools": tools, "max_tokens": 1, "stream": True, "return_token_ids": True}
    used, began, elapsed = vllm.cpu_seconds(), time.perf_counter(), None
    with vllm.open("/v1/chat/completions", body | {"chat_template": TEMPLATE}) as response:
        for line in response:
            if elapsed is None and line.startswith(b"data: {") and json.loads(line[6:])["choices"][0].get("token_ids"):
                elapsed = time.perf_counter() - began
    assert elapsed is not None, "no token came"
    return elapsed * 1e3, (vllm.cpu_seconds() - used) * 1e3


def report(servers: dict[str, server.Server], sizes: list[int], lists: int) -> None:
    rng = random.Random(0)
    for vllm in servers.values():
        vllm.wait()
        first_token_ms(vllm, [tool(random.Random(1))], strict=True)  # The first grammar prepares the vocabulary.
    print("| tools | backend | first token | with no grammar | grammar | CPU | CPU with no grammar | grammar's CPU |")
    print("| --- " * 8 + "|")
    for size in sizes:
        samples = defaultdict(list)
        for _ in range(lists):
            functions = [tool(rng) for _ in range(size)]
            for mode, vllm in servers.items():
                (wall, cpu), (free_wall, free_cpu) = (first_token_ms(vllm, functions, it) for it in (True, False))
                samples[mode].append([wall, free_wall, wall - free_wall, cpu, free_cpu, cpu - free_cpu])
        for mode, rows in samples.items():
            medians = [f"{statistics.median(column):,.0f}" for column in zip(*rows, strict=True)]
            print(f"| {size} | {mode} | {' | '.join(medians)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("serve", help="a program that is run as `SERVE PORT FLAG...`, and starts vLLM with hermes")
    parser.add_argument("--tools", type=int, nargs="+", default=[10, 128])
    parser.add_argument("--lists", type=int, default=15, help="how many new lists of each size")
    args = parser.parse_args()
    with ExitStack() as stack:
        report(
            {mode: stack.enter_context(server.start(args.serve, mode)) for mode in ("off", "on")},
            args.tools,
            args.lists,
        )


if __name__ == "__main__":
    main()
