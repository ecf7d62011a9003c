"""Times one Python package on a workload from standard input, printing the same lines as crates/mask-bench.

usage: peers.py xgrammar|llguidance|glrmask|maskscope SECONDS_PER_CASE
A case that takes longer ends the process, since none of the peers can be interrupted.
"""

import json
import signal
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter_ns
from typing import Any, NamedTuple

import numpy as np
from workload import Json


class Sequence(NamedTuple):
    """The bound methods of a fresh matcher, so that a step costs two calls and nothing more."""

    advance: Callable[[int], bool]
    fill: Callable[[], object]
    # Calls that do next to nothing, to measure the binding.
    trivial: Callable[[], object]


Compiler = Callable[[Json], Callable[[], Sequence]]
Prepare = Callable[[Json, Any], Compiler]


def xgrammar_peer() -> Prepare:
    import torch
    import xgrammar as xgr

    def prepare(workload: Json, words: Any) -> Compiler:
        info = xgr.TokenizerInfo(workload["pieces"], stop_token_ids=[workload["stop_token"]])
        compiler = xgr.GrammarCompiler(info, max_threads=1, cache_limit_bytes=512 << 20)
        tensor = torch.from_numpy(words).reshape(1, -1)

        def compile_case(case: Json) -> Callable[[], Sequence]:
            compiled = (compiler.compile_structural_tag if case["is_tag"] else compiler.compile_json_schema)(
                case["source"]
            )

            def start() -> Sequence:
                matcher = xgr.GrammarMatcher(compiled)
                return Sequence(
                    matcher.accept_token, partial(matcher.fill_next_token_bitmask, tensor), matcher.is_terminated
                )

            return start

        return compile_case

    return prepare


def llguidance_peer() -> Prepare:
    from llguidance import LLMatcher, LLTokenizer

    def prepare(workload: Json, words: Any) -> Compiler:
        source = Path(workload["tokenizer_file"]).read_text(encoding="utf-8")
        tokenizer = LLTokenizer(source, n_vocab=len(workload["pieces"]), eos_token=workload["stop_token"])

        def compile_case(case: Json) -> Callable[[], Sequence]:
            matcher = LLMatcher(tokenizer, LLMatcher.grammar_from_json_schema(case["source"]), log_level=0)
            if matcher.is_error():
                raise ValueError(matcher.get_error())
            fill = partial(matcher.unsafe_compute_mask_ptr, words.ctypes.data, words.nbytes)

            def start() -> Sequence:
                matcher.reset()
                return Sequence(matcher.consume_token, fill, matcher.is_error)

            return start

        return compile_case

    return prepare


def glrmask_peer() -> Prepare:
    import glrmask

    def prepare(workload: Json, words: Any) -> Compiler:
        vocab = glrmask.Vocab.from_id_to_bytes(dict(enumerate(workload["pieces"])))

        def compile_case(case: Json) -> Callable[[], Sequence]:
            grammar = glrmask.Grammar.from_json_schema(case["source"])
            constraint = grammar.compile(vocab, mask_strategy=glrmask.MaskStrategy.FAST_MASKS)

            def start() -> Sequence:
                state = constraint.start()
                return Sequence(state.commit_token, partial(state.fill_mask, words), constraint.mask_len)

            return start

        return compile_case

    return prepare


def maskscope_peer() -> Prepare:
    from maskscope import Grammar, Matcher, Tokenizer

    def prepare(workload: Json, words: Any) -> Compiler:
        tokenizer = Tokenizer.from_pieces(workload["pieces"], stop_tokens=[workload["stop_token"]])

        def compile_case(case: Json) -> Callable[[], Sequence]:
            grammar = (Grammar.from_structural_tag if case["is_tag"] else Grammar.from_json_schema)(case["source"])
            matcher = Matcher(grammar, tokenizer)
            fill = partial(matcher.fill_next_token_bitmask, words)

            def start() -> Sequence:
                matcher.reset()
                return Sequence(matcher.accept_token, fill, matcher.is_terminated)

            return start

        return compile_case

    return prepare


PEERS = {"xgrammar": xgrammar_peer, "llguidance": llguidance_peer, "glrmask": glrmask_peer, "maskscope": maskscope_peer}


def measure(compile_case: Compiler, case: Json) -> Json:
    began = perf_counter_ns()
    try:
        start = compile_case(case)
        sequence = start()
        sequence.fill()
    except (ValueError, RuntimeError):
        return {"failure": "refused the grammar"}
    first = (perf_counter_ns() - began) / 1e3
    cold = replay(sequence, case["tokens"])
    if cold is None:
        return {"failure": "refused the output"}
    return {"first_us": first, "cold_us": cold, "warm_us": replay(start(), case["tokens"])}


def replay(sequence: Sequence, tokens: list[int]) -> list[float] | None:
    advance, fill, _ = sequence
    times = []
    for token in tokens:
        began = perf_counter_ns()
        if not advance(token):
            return None
        fill()
        times.append((perf_counter_ns() - began) / 1e3)
    return times


def overhead(sequence: Sequence) -> float:
    trivial, times = sequence.trivial, []
    for _ in range(20_000):
        began = perf_counter_ns()
        trivial()
        trivial()
        times.append((perf_counter_ns() - began) / 1e3)
    return statistics.median(times)


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def main() -> None:
    prepare = PEERS[sys.argv[1]]()
    workload = json.load(sys.stdin)
    workload["pieces"] = [bytes(piece) for piece in workload["pieces"]]
    words = np.zeros((len(workload["pieces"]) + 31) // 32, dtype=np.int32)
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak of resident memory afresh
    baseline, began = resident_bytes("VmRSS"), perf_counter_ns()
    compile_case = prepare(workload, words)
    # A peer may put off its work on the vocabulary until the first grammar.
    sequence = compile_case({"is_tag": False, "source": '{"type": "boolean"}'})()
    print(json.dumps({"prepare_us": (perf_counter_ns() - began) / 1e3, "overhead_us": overhead(sequence)}), flush=True)
    for case in workload["cases"]:
        signal.alarm(int(sys.argv[2]))
        result = measure(compile_case, case)
        print(json.dumps(result | {"name": case["name"], "peak_bytes": resident_bytes("VmHWM") - baseline}), flush=True)


if __name__ == "__main__":
    main()
