"""Times two builds of Maskscope's masks on one workload, in turns on one core."""

import argparse
import json
import os
import re
import subprocess
import tempfile

import workload

MEASURES = {"first_us": "first masks, µs", "cold_us": "cold steps, µs", "warm_us": "warm steps, µs"}


def times(program: str, payload: bytes) -> dict[str, float]:
    """The totals over the cases that finish."""
    lines = subprocess.run([program], input=payload, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    cases = [case for case in map(json.loads, lines) if "first_us" in case]
    return {
        name: sum(sum(case[key]) if isinstance(case[key], list) else case[key] for case in cases)
        for key, name in MEASURES.items()
    }


def instructions(program: str, payload: bytes) -> dict[str, float]:
    """Those of the cases alone: reading the workload and preparing the vocabulary are left out."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/out", program]

        def count(work: bytes) -> int:
            log = subprocess.run(command, input=work, capture_output=True, check=True).stderr.decode()
            return int(re.findall(r"Collected : (\d+)", log)[0])

        return {"instructions": count(payload) - count(json.dumps(json.loads(payload) | {"cases": []}).encode())}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-against", description=__doc__)
    workload.add_arguments(parser)
    parser.add_argument("--rounds", type=int, default=7, help="the least time of these many counts (default: 7)")
    parser.add_argument("--instructions", action="store_true", help="count instructions under Valgrind instead")
    parser.add_argument("--before", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--after", required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()

    work = workload.build(args.schemas, args.tokenizer, args.sample)
    payload = json.dumps(work | {"cases": [case for case in work["cases"] if case["group"] != "scale"]}).encode()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    measure, count = (instructions, 1) if args.instructions else (times, args.rounds)
    rounds = [(measure(args.before, payload), measure(args.after, payload)) for _ in range(count)]
    print(f"{'':16}{'before':>16}{'after':>16}{'ratio':>8}")
    for name in rounds[0][0]:
        before, after = (min(pair[side][name] for pair in rounds) for side in (0, 1))
        print(f"{name:16}{before:16,.0f}{after:16,.0f}{after / before:8.3f}")


if __name__ == "__main__":
    main()
