"""Compares Maskscope's masks with the installed XGrammar's, on seeded random cases or on a file of schemas."""

import argparse
import collections
import gzip
import itertools
import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from cases import GROUPS, Case, generate, styled
from quirks import QUIRKS
from reference import RELEASE, VERSION, VOCABULARY, Reference, Walk, members
from schemas import STYLES

COLUMNS = ["agreed", "both refused", "differed", "warned", "not modelled", "unstable", "no answer", "masks"]
# The first release with each style, or group of cases, that the oldest lacks.
SINCE = {
    "lark": (0, 2, 6),
    "kimi_k3_xml": (0, 2, 6),
    "cohere_xml": (0, 2, 6),
    "minimax_m3_xml": (0, 2, 7),
    "deepseek_v4_1_xml": (0, 2, 7),
    "gemma": (0, 2, 9),
}


@dataclass
class Outcome:
    column: str
    detail: str = ""
    masks: int = 0
    # What a test needs to repeat the comparison without XGrammar.
    record: dict[str, Any] | None = None


@dataclass
class Difference:
    prefix: list[int]
    # The tokens that only one side allows after the prefix.
    theirs: set[int]
    ours: set[int]

    def __str__(self) -> str:
        text = b"|".join(VOCABULARY[token] for token in self.prefix)
        return f"after {text!r}: only XGrammar allows {listed(self.theirs)}, only we {listed(self.ours)}"


class Comparer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.reference = Reference()
        self.ours = subprocess.Popen([options.bin, VERSION], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.send([list(piece) for piece in VOCABULARY])

    def send(self, message: Any) -> None:
        print(json.dumps(message), file=self.ours.stdin, flush=True)

    def compare(self, case: Case) -> Outcome:
        walks: list[Walk] = []
        refusal = None
        # XGrammar can run for minutes and cannot be interrupted, so the alarm ends this process.
        signal.alarm(self.options.seconds)
        try:
            walks = self.reference.walks(case, self.options.walks, self.options.length)
        except (RuntimeError, ValueError) as error:
            refusal = str(error).strip()
        signal.alarm(0)
        record = {"kind": case.kind, "source": case.source, "walks": [tokens for tokens, _ in walks]}
        self.send(record | {"export": self.options.export})
        assert self.ours.stdout
        if not (line := self.ours.stdout.readline()):
            raise ChildProcessError
        answer = json.loads(line)
        if "declined" in answer:
            return Outcome("not modelled", answer["declined"])
        if refusal and "refused" in answer:
            return Outcome("both refused", record=record)
        if refusal or "refused" in answer:
            return Outcome("differed", f"XGrammar: {refusal or 'accepts'}\n  ours: {answer.get('refused', 'accepts')}")
        ours = [[bytes.fromhex(mask) for mask in masks] for masks in answer["masks"]]
        if found := difference(walks, ours):
            unstable = self.reference.contradicts_itself(case, found.prefix, found.theirs, found.ours)
            return Outcome("warned" if answer["warnings"] else "unstable" if unstable else "differed", str(found))
        if detail := self.check_export(case, walks, answer):
            return Outcome("differed", detail)
        masks = [mask for _, walk in walks for mask in walk]
        return Outcome("agreed", masks=len(masks), record=record | {"crc32": zlib.crc32(b"".join(masks))})

    def check_export(self, case: Case, walks: list[Walk], answer: dict[str, Any]) -> str | None:
        if not answer["ebnf"]:
            return None
        signal.alarm(self.options.seconds)
        try:
            grammar = self.reference.compile("ebnf", answer["ebnf"])
        except RuntimeError as error:
            return f"XGrammar does not load the exported EBNF: {error}"
        found = difference(walks, [self.reference.replay(grammar, tokens) for tokens, _ in walks])
        if not found or self.reference.contradicts_itself(case, found.prefix, found.theirs, found.ours):
            return None
        # EBNF cannot spell a path through broken UTF-8.
        text = b"".join(VOCABULARY[token] for token in found.prefix)
        return f"in the exported EBNF, {found}" if text.decode(errors="ignore").encode() == text else None


def difference(walks: list[Walk], ours: list[list[bytes]]) -> Difference | None:
    for (tokens, theirs), masks in zip(walks, ours, strict=True):
        # A token that is in our mask and yet refused leaves us with no further masks.
        for step, (expected, actual) in enumerate(itertools.zip_longest(theirs, masks)):
            if expected != actual:
                wanted, got = members(expected), members(actual or b"")
                return Difference(tokens[:step], wanted - got, got - wanted)
    return None


def listed(tokens: set[int]) -> str:
    return f"{len(tokens)} {[VOCABULARY[token] for token in sorted(tokens)[:6]]}"


def work(cases: list[Case], options: argparse.Namespace, results: Connection) -> None:
    comparer = Comparer(options)
    # XGrammar warns on standard error about each keyword that it drops.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    for case in cases:
        try:
            results.send(comparer.compare(case))
        except ChildProcessError:
            results.send(Outcome("differed", "Maskscope crashed"))
            comparer = Comparer(options)


def outcomes(cases: list[Case], options: argparse.Namespace) -> Iterator[Outcome]:
    """Works in a child process, and starts another after each case on which XGrammar hangs or crashes."""
    done = 0
    while done < len(cases):
        results, sender = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=work, args=(cases[done:], options, sender))
        child.start()
        sender.close()
        try:
            while done < len(cases):
                yield results.recv()
                done += 1
        except EOFError:
            child.join()
            if (child.exitcode or 0) >= 0:
                raise RuntimeError(f"the check itself failed on {cases[done].name}") from None
            yield Outcome("no answer")
            done += 1
        child.join()


def groups(options: argparse.Namespace) -> dict[str, list[Case]]:
    if not options.schemas:
        chosen = options.group or [group for group in [*GROUPS, "quirks"] if RELEASE >= SINCE.get(group, ())]
        return {
            group: QUIRKS if group == "quirks" else [generate(group, options.seed, n) for n in range(options.cases)]
            for group in chosen
        }
    with (gzip.open if options.schemas.suffix == ".gz" else open)(options.schemas, "rt") as lines:
        entries = [json.loads(line) for line in lines]
    if options.sample:
        entries = random.Random(options.seed).sample(entries, options.sample)
    # Each schema is compiled alone, and again in one of the tag styles, which take turns.
    known = [style for style in STYLES if RELEASE >= SINCE.get(style, ())]
    styles = [known[(index + options.seed) % len(known)] for index in range(len(entries))]
    return {
        "file": [Case(entry["name"], "schema", entry["schema"]) for entry in entries],
        "file-style": [
            Case(f"{entry['name']} {style}", "tag", styled(entry["schema"], style))
            for entry, style in zip(entries, styles, strict=True)
        ],
    }


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/differential", description=__doc__)
    parser.add_argument("--bin", required=True, help="the `masks` example of maskscope-grammar")
    parser.add_argument("--cases", type=int, default=200, help="cases in each group")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--group", action="append", choices=[*GROUPS, "quirks"], help="only this group; may be repeated"
    )
    parser.add_argument("--schemas", type=Path, help="JSON Lines of `name` and `schema`, in place of random cases")
    parser.add_argument("--sample", type=int, help="draw this many of the file's schemas")
    parser.add_argument("--need", type=float, default=1, help="pass if this share of each group does not differ")
    parser.add_argument("--walks", type=int, default=3, help="walks through each grammar")
    parser.add_argument("--length", type=int, default=100, help="the most tokens in a walk")
    parser.add_argument("--seconds", type=int, default=5, help="how long XGrammar may take on a case")
    parser.add_argument("--export", action="store_true", help="also check the exported EBNF's masks, in XGrammar")
    parser.add_argument("--verbose", action="store_true", help="also print the warned, unstable and unmodelled cases")
    parser.add_argument("--record", type=Path, help="write the agreed cases here, for the tests")
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    records: list[Any] = [[list(piece) for piece in VOCABULARY]]
    table = {}
    for group, cases in groups(options).items():
        table[group] = counts = collections.Counter[str]()
        for case, outcome in zip(cases, outcomes(cases, options), strict=True):
            counts.update({outcome.column: 1, "masks": outcome.masks})
            records += [outcome.record] if outcome.record and options.record else []
            if outcome.column == "differed" or (options.verbose and outcome.detail):
                source = json.dumps(case.source, ensure_ascii=False)
                print(f"{case.name}: {source:.1500}\n  {outcome.detail}", flush=True)
    print(f"\nXGrammar {VERSION}")
    print(f"{'':12}", *(f"{column:>13}" for column in COLUMNS))
    for group, counts in [*table.items(), ("all", sum(table.values(), collections.Counter[str]()))]:
        print(f"{group:12}", *(f"{counts[column]:>13,}" for column in COLUMNS))
    if options.record:
        options.record.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    sizes = {group: counts.total() - counts["masks"] for group, counts in table.items()}
    return int(any(counts["differed"] > (1 - options.need) * sizes[group] for group, counts in table.items()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
