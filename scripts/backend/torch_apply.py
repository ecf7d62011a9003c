#!/usr/bin/env python3
"""Times `MaskTable.apply` beside XGrammar's kernel, both through PyTorch, on a GPU.

Each row of a batch is a matcher at one step of a tool call. The kernels are timed by PyTorch's profiler, on logits that
rotate through four times the size of L2. Whole steps are timed on the host, from the matchers to masked logits.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import maskscope
import numpy
import torch
import xgrammar
from maskscope.cuda import MaskTable

WORKLOAD = Path(__file__).parents[2] / "crates/gpu-bench/workload.jsonl"
DENSITIES = {"the real mix": (0, 1), "up to 0.1%": (0, 1e-3), "0.1% to 10%": (1e-3, 0.1), "over 90%": (0.9, 1)}
STEPS = 60


class Step(NamedTuple):
    matcher: maskscope.Matcher
    share_allowed: float


def steps(tokenizer: maskscope.Tokenizer, vocab_size: int) -> Iterator[Step]:
    """A matcher at each step of each output of the GPU benchmark's workload."""
    words = numpy.zeros((vocab_size + 31) // 32, numpy.int32)
    for line in WORKLOAD.read_text(encoding="utf-8").splitlines():
        grammar = grammar_of(line)
        for output in json.loads(line)["outputs"] if grammar else []:
            tokens = tokenizer.encode(output["text"])
            for length in range(len(tokens) + 1):
                matcher = maskscope.Matcher(grammar, tokenizer, vocab_size=vocab_size)
                if all(map(matcher.accept_token, tokens[:length])):
                    matcher.fill_next_token_bitmask(words)
                    yield Step(matcher, numpy.unpackbits(words.view(numpy.uint8)).sum() / vocab_size)


def grammar_of(case: str) -> Any:
    command = [sys.executable, "-m", "maskscope", "export", "-", "--format", "constraint"]
    constraint = json.loads(subprocess.check_output(command, input=case.encode()))["constraint"] or {}
    if "structural_tag" in constraint:
        return maskscope.Grammar.from_structural_tag(constraint["structural_tag"])
    return maskscope.Grammar.from_json_schema(constraint["json"]) if "json" in constraint else None


def kernel_us(step: Callable[[Any], object], buffers: list[Any], kernel: str) -> float:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for number in range(STEPS):
            step(buffers[number % len(buffers)])
        torch.cuda.synchronize()
    on_card = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return float(statistics.median(event.device_time for event in on_card if kernel in event.name))


def step_us(step: Callable[[Any], object], buffers: list[Any]) -> float:
    times = []
    for number in range(STEPS):
        began = time.perf_counter()
        step(buffers[number % len(buffers)])
        torch.cuda.synchronize()
        times.append((time.perf_counter() - began) * 1e6)
    return statistics.median(times)


def measure(matchers: list[maskscope.Matcher], vocab_size: int) -> list[float]:
    shape, table = (len(matchers), vocab_size), MaskTable(vocab_size)
    count = 4 * torch.cuda.get_device_properties().L2_cache_size // (2 * len(matchers) * vocab_size) + 2
    buffers = [torch.randn(shape, dtype=torch.bfloat16, device="cuda") for _ in range(min(count, STEPS))]
    bitmask = xgrammar.allocate_token_bitmask(*shape).pin_memory()
    for row, matcher in enumerate(matchers):
        matcher.fill_next_token_bitmask(bitmask, row)

    def ours(logits: Any) -> None:
        table.apply(logits, matchers)

    def theirs(logits: Any) -> None:
        xgrammar.apply_token_bitmask_inplace(logits, bitmask.to("cuda", non_blocking=True))

    expected = buffers[0].clone()
    theirs(expected)
    ours(buffers[0])
    assert buffers[0].equal(expected), "the two kernels gave different logits"
    kernels = [kernel_us(ours, buffers, "apply_"), kernel_us(theirs, buffers, "apply_")]
    whole = [step_us(ours, buffers), step_us(theirs, buffers)]
    floor = kernel_us(lambda logits: logits.fill_(-torch.inf), buffers, "Fill")
    return [floor, kernels[0], kernels[0] / floor, kernels[1], *whole]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer")
    parser.add_argument("--vocab-size", type=int)
    args = parser.parse_args()
    tokenizer = maskscope.Tokenizer(args.tokenizer)
    vocab_size = args.vocab_size or tokenizer.vocab_size
    found = list(steps(tokenizer, vocab_size))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {len(found)} steps; bf16, in microseconds\n")
    print("| batch | allowed | fill floor | kernel | times the floor | XGrammar's kernel | step | XGrammar's step |")
    print("| --- " * 8 + "|")
    for batch, density in [*((batch, "the real mix") for batch in (1, 16, 64, 1024)), *((256, it) for it in DENSITIES)]:
        least, most = DENSITIES[density]
        fitting = [step.matcher for step in found if least < step.share_allowed <= most]
        figures = measure([fitting[row * len(fitting) // batch] for row in range(batch)], vocab_size)
        cells = [f"{figure:.2f}" if column == 2 else f"{figure:.1f}" for column, figure in enumerate(figures)]
        print(f"| {batch} | {density} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
