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
    bits = masks.view(torch.uint8).unsqueeze(-1) >> torch.arange(8, dtype=torch.uint8, device="cuda")
    expected = logits.masked_fill((bits & 1).flatten(1)[:, : logits.shape[1]] == 0, -torch.inf)
    xgrammar.apply_token_bitmask_inplace(logits, masks)
    if not torch.equal(logits, expected):
        raise SystemExit("XGrammar's kernel gave other logits than the masks call for")


def measure(run: Json, store: torch.Tensor, vocab_size: int, samples: int) -> Iterator[Json]:
    shape, dtype = (run["batch"], vocab_size), DTYPES[run["dtype"]]
    buffers = [torch.randn(shape, dtype=dtype, device="cuda") for _ in range(run["buffers"])]
    on_device = store[torch.tensor(run["ids"], device="cuda")]
    masks = on_device.unbind()
    check(buffers[0], masks[0])

    def apply(launch: int) -> None:
        xgrammar.apply_token_bitmask_inplace(buffers[launch % len(buffers)], masks[launch])

    stages: dict[str, Callable[[int], None]] = {"peer_apply": apply}
    if run["masks"] == "mix":
        pinned = on_device.cpu().pin_memory().unbind()
        tokens = torch.empty(run["batch"], dtype=torch.int64, device="cuda")

        def upload_apply(launch: int) -> None:
            masks[launch].copy_(pinned[launch], non_blocking=True)
            apply(launch)

        def apply_select(launch: int) -> None:
            apply(launch)
            torch.argmax(buffers[launch % len(buffers)], dim=-1, out=tokens)

        stages |= {"peer_upload_apply": upload_apply, "peer_apply_select": apply_select}
    key = {name: run[name] for name in ("dtype", "masks", "batch")}
    for stage, step in stages.items():
        yield key | {"stage": stage, "launches": len(masks), "samples": time_graph(step, len(masks), samples)}


def main() -> None:
    plan = json.loads(sys.stdin.buffer.readline())
    words = torch.frombuffer(bytearray(sys.stdin.buffer.read()), dtype=torch.int32)
    store = words.view(-1, (plan["vocab_size"] + 31) // 32).cuda()
    results = [result for run in plan["runs"] for result in measure(run, store, plan["vocab_size"], plan["samples"])]
    print(json.dumps({"peer": f"XGrammar {version('xgrammar')}, Triton {version('triton')}", "results": results}))


if __name__ == "__main__":
    main()
