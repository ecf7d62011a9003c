"""Times the installed XGrammar wheel's kernel on the benchmark's own masks.

`maskscope-gpu-bench --peer PYTHON` runs this. Standard input is one line of JSON with the runs, then every mask as
32-bit words. Standard output is one line of JSON with the samples. The method is the benchmark's: the same rotation
of buffers and masks, captured in a CUDA graph so that Python's cost of launching is left out, and timed with events.
"""

import itertools
import json
import sys
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any

import numpy
import torch
import xgrammar

Json = dict[str, Any]
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}


def time_graph(step: Callable[[int], None], launches: int, samples: int) -> list[float]:
    """Gives the microseconds that each sample takes for all its launches."""
    for launch in range(4):  # Triton compiles here, once for each alignment of the masks.
        step(launch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for launch in range(launches):
            step(launch)
    events = [torch.cuda.Event(enable_timing=True) for _ in range(samples + 1)]
    graph.replay()
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) * 1000 for start, end in itertools.pairwise(events)]


def check(logits: torch.Tensor, masks: torch.Tensor) -> None:
    """Makes sure that XGrammar reads the masks as the benchmark means them."""
    bits = numpy.unpackbits(masks.cpu().numpy().view(numpy.uint8), axis=1, count=logits.shape[1], bitorder="little")
    xgrammar.apply_token_bitmask_inplace(logits, masks)
    if not numpy.array_equal(logits.cpu().isfinite().numpy(), bits):
        raise SystemExit("XGrammar's kernel gave other logits than the masks call for")


def measure(run: Json, stages: list[str], store: torch.Tensor, vocab_size: int, samples: int) -> Iterator[Json]:
    shape, dtype = (run["batch"], vocab_size), DTYPES[run["dtype"]]
    buffers = [torch.randn(shape, dtype=dtype, device="cuda") for _ in range(run["buffers"])]
    on_host = store[torch.tensor(run["ids"])].pin_memory()
    pinned, masks = on_host.unbind(), on_host.cuda().unbind()
    tokens = torch.empty(run["batch"], dtype=torch.int64, device="cuda")
    check(buffers[0], masks[0])

    def fill(launch: int) -> None:
        buffers[launch % len(buffers)].fill_(-torch.inf)

    def apply(launch: int) -> None:
        xgrammar.apply_token_bitmask_inplace(buffers[launch % len(buffers)], masks[launch])

    def upload_apply(launch: int) -> None:
        masks[launch].copy_(pinned[launch], non_blocking=True)
        apply(launch)

    def apply_select(launch: int) -> None:
        apply(launch)
        torch.argmax(buffers[launch % len(buffers)], dim=-1, out=tokens)

    steps = {"fill": fill, "apply": apply, "upload_apply": upload_apply, "apply_select": apply_select}
    key = {name: run[name] for name in ("dtype", "masks", "batch")} | {"launches": len(masks)}
    for stage in stages:
        yield key | {"stage": f"peer_{stage}", "samples": time_graph(steps[stage], len(masks), samples)}


def main() -> None:
    plan = json.loads(sys.stdin.buffer.readline())
    vocab_size, samples = plan["vocab_size"], plan["samples"]
    store = torch.frombuffer(bytearray(sys.stdin.buffer.read()), dtype=torch.int32).view(-1, (vocab_size + 31) // 32)
    mixed = [run for run in plan["runs"] if run["masks"] == "mix"]
    # Some PyTorch calls, torch.argmax for one, make every later launch in the process about 0.4 us slower, so that
    # comes last. The fill, beside the benchmark's own, shows what gap the other stages were timed with.
    passes = [(plan["runs"], ["apply"]), (mixed, ["upload_apply", "fill"]), (mixed, ["apply_select"])]
    results = [
        result for runs, stages in passes for run in runs for result in measure(run, stages, store, vocab_size, samples)
    ]
    print(json.dumps({"peer": f"XGrammar {version('xgrammar')}, Triton {version('triton')}", "results": results}))


if __name__ == "__main__":
    main()
