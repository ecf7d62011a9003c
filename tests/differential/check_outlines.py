#!/usr/bin/env python3
"""Compares `maskscope trace` with vLLM's own outlines backend on real schemas. Run it where vLLM is installed."""

import argparse
import collections
import gzip
import json
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from answer import Json, Server

SERVER = {"structured_outputs_config": {"backend": "outlines"}}


def shrink(source: Path, folder: Path, size: int) -> None:
    """Writes a BPE tokenizer's first `size` tokens, since Outlines takes time by the size of the vocabulary."""
    tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
    model = tokenizer["model"]
    model["vocab"] = {piece: token for piece, token in model["vocab"].items() if token < size}
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
    model["merges"] = [pair for pair in pairs if all(piece in model["vocab"] for piece in [*pair, "".join(pair)])]
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")
    shutil.copy(source / "tokenizer_config.json", folder)


def cases(options: argparse.Namespace) -> list[Json]:
    """Each schema, with the first of its instances as an output."""
    with (gzip.open if options.schemas.suffix == ".gz" else open)(options.schemas, "rt") as lines:
        entries = [json.loads(line) for line in lines]
    random.Random(options.seed).shuffle(entries)
    return [
        {
            "name": entry["name"],
            "request": {"structured_outputs": {"json": entry["schema"]}},
            "server": dict(SERVER),
            "outputs": [json.dumps(test["data"], ensure_ascii=False)[:400] for test in entry.get("tests", [])[:1]],
        }
        for entry in entries
    ]


def ask(server: Server, case: Json, seconds: float) -> Json | None:
    """vLLM's answer, unless it takes more processor time. Outlines cannot be interrupted, so a child process asks."""
    results, sender = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        sender.send(server.answer(case))

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    sender.close()
    try:
        answer: Json | None = results.recv()
    except EOFError:
        answer = None
    child.join()
    if (child.exitcode or 0) > 0:
        raise RuntimeError(f"the check itself failed on {case['name']}")
    return answer


def difference(answer: Json, ours: Json) -> str | None:
    if ours["backend"] != answer["backend"]:
        return f"vLLM says {answer['backend']}, we {ours['backend']}"
    for index, (theirs, output) in enumerate(zip(answer["outputs"], ours["outputs"], strict=True)):
        if [step["mask_crc32"] for step in output["steps"]] != theirs["mask_crc32"]:
            return f"the masks of output {index} differ"
    return None


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schemas", type=Path, help="JSON Lines of `name`, `schema` and perhaps `tests`")
    parser.add_argument("--bin", required=True, help="the maskscope command")
    parser.add_argument("--tokenizer", type=Path, required=True, help="a folder whose added tokens come first")
    parser.add_argument("--tokens", type=int, default=800, help="how many of its tokens to keep")
    parser.add_argument("--sample", type=int, default=200, help="how many schemas to compare")
    parser.add_argument("--seconds", type=float, default=1, help="how long vLLM may work on one")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> int:
    options, counts, answers = parse(), collections.Counter[str](), []
    os.environ |= {"VLLM_REGEX_COMPILATION_TIMEOUT_S": "0", "TOKENIZERS_PARALLELISM": "false"}
    with tempfile.TemporaryDirectory() as folder:
        shrink(options.tokenizer, Path(folder), options.tokens)
        server = Server(folder, options.tokens, walk_tokens=30)
        # A first answer prepares the vocabulary for every child.
        server.answer({"name": "", "request": {"structured_outputs": {"regex": "a"}}, "server": dict(SERVER)})
        for case in cases(options):
            if answer := ask(server, case, options.seconds):
                answers.append(answer)
            else:
                counts["too slow in vLLM"] += 1
            if len(answers) == options.sample:
                break
        lines = "".join(json.dumps(answer) + "\n" for answer in answers)
        command = [options.bin, "trace", "-", "--json", "--tokenizer", folder]
        traces = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=False).stdout
    for answer, line in zip(answers, traces.splitlines(), strict=True):
        if detail := difference(answer, json.loads(line)):
            print(f"{answer['name']}: {detail}")
        counts["differed" if detail else "both refused" if answer["backend"] == "error" else "agreed"] += 1
        counts["masks"] += 0 if detail else sum(len(output["mask_crc32"]) for output in answer["outputs"])
    print(", ".join(f"{counts[column]:,} {column}" for column in sorted(counts.keys() | {"differed"})))
    return int(counts["differed"] > 0 or counts["agreed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
