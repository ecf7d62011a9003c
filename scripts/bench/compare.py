"""Times Maskscope's masks beside XGrammar, llguidance and GLRMask, one engine after another on one thread."""

import argparse
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import report
import workload
from workload import Json

HERE = Path(__file__).parent
ONE_THREAD = {"RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
# V8 would otherwise compile the module in the middle of the timings, on the one core that they have.
NODE = ["node", "--no-liftoff", "--no-wasm-lazy-compilation"]


def run_engine(command: list[str], work: Json, groups: set[str]) -> Json:
    """Runs an engine over its cases, starting it again after any case that ends it."""
    waiting = [case for case in work["cases"] if case["group"] in groups]
    timings: Json = {"cases": {}}
    while waiting:
        payload = json.dumps(work | {"cases": waiting}).encode()
        done = subprocess.run(command, input=payload, capture_output=True, check=False, env=os.environ | ONE_THREAD)
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        if not lines:
            sys.exit(f"{' '.join(command)} did not start:\n{done.stderr.decode()}")
        header, *results = lines
        timings = header | timings
        if len(results) < len(waiting):
            results.append({"failure": "timed out" if done.returncode == -signal.SIGALRM else "crashed"})
        for case, result in zip(waiting, results, strict=False):
            timings["cases"][case["name"]] = result | {"group": case["group"]}
        waiting = waiting[len(results) :]
    return timings


def median_of(rounds: list[Any]) -> Any:
    """Each figure's median over an engine's rounds. A case that failed in any round has failed."""
    first = rounds[0]
    if isinstance(first, dict):
        failed = next((each for each in rounds if "failure" in each), None)
        return failed or {key: median_of([each[key] for each in rounds]) for key in first}
    return first if isinstance(first, str) else np.median(rounds, axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-masks", description=__doc__)
    workload.add_arguments(parser)
    parser.add_argument("--seconds", type=int, default=60, help="a peer's limit for one case (default: 60)")
    parser.add_argument("--rounds", type=int, default=3, help="how often the engines take turns (default: 3)")
    parser.add_argument("--out", type=Path, default=Path("target/mask-bench"), help="where to write the results")
    parser.add_argument("--native", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--wasm", required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()

    work = workload.build(args.schemas, args.tokenizer, args.sample)
    peer = [sys.executable, str(HERE / "peers.py")]
    engines = {
        report.OURS: ([args.native], {"schemas", "tags", "hard", "scale"}),
        report.PYTHON: ([*peer, "maskscope", str(args.seconds)], {"schemas", "tags"}),
        report.WASM: ([*NODE, str(HERE / "wasm.mjs"), args.wasm], {"schemas", "tags", "hard"}),
        report.LLGUIDANCE: ([*peer, "llguidance", str(args.seconds)], {"schemas"}),
        report.GLRMASK: ([*peer, "glrmask", str(args.seconds)], {"schemas"}),
        report.XGRAMMAR: ([*peer, "xgrammar", str(args.seconds)], {"schemas", "tags", "hard"}),
    }
    # A peer may start threads of its own; one core makes that no advantage.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rounds: dict[str, list[Json]] = {name: [] for name in engines}
    for name in [*engines] * args.rounds:
        print(f"timing {name}", file=sys.stderr, flush=True)
        command, groups = engines[name]
        rounds[name].append(run_engine(command, work, groups))
    timings = {name: median_of(each) for name, each in rounds.items()}

    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "timings.json").write_text(json.dumps(timings))
    text = report.markdown(timings)
    (args.out / "report.md").write_text(text, encoding="utf-8")
    report.plot(timings, args.out / "masks.svg")
    print(text)


if __name__ == "__main__":
    main()
