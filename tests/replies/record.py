"""Records vLLM's replies to a sample of the seeded outputs, with a small tokenizer, for `crates/reply`'s tests."""

import argparse
import collections
import json
import random
import re
import shlex
from pathlib import Path

from check import Json, run, spell
from formats import FAMILIES
from outputs import Maker, generate

FOLDER = Path(__file__).parents[2] / "crates/reply/tests/recorded"
SEED, CASES_PER_PARSER, WORDS = 7, 7, 150
STOPS = ["<|return|>", "<|call|>"]
MARKER = re.compile(
    r"<[/\w]*[|｜:][^<>\s=D]*>|</?\w*(?:think|tool|arg|response|escape|_call)\w*>|\[/?[A-Z_]{4,}\]|｜DSML｜"
)
SPECIAL = re.compile(r'<\|(?:"|open|close|sep|tools_\w+|return|call|start|message|eo[mt])\|>|\[.*\]|<escape>')


def sound(parser: str) -> Json:
    """One call with one number, in whose place tests put other values."""
    maker = Maker(random.Random(SEED), parser)
    maker.calls = [("rank", {"count": 2048})]
    outputs = [{"text": maker.written(), "chunks": [1]}]
    return {
        "name": "number",
        "request": {"tools": maker.tools()},
        "server": {"tool_call_parser": parser},
        "outputs": outputs,
    }


def tokenizer(texts: list[str]) -> Json:
    """Bytes, the commonest words and runs of punctuation, and each marker."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens, merges = [chr(code) for code in [*printable, *range(256, 512 - len(printable))]], []
    words = collections.Counter(re.findall(r" ?[A-Za-z]+| ?[!-/:-@\[-`{-~]+", MARKER.sub("\n", "\n".join(texts))))
    for word in [*(word.replace(" ", "Ġ") for word, _ in words.most_common(WORDS)), "Ġ</", "</", "think"]:
        for end in range(2, len(word) + 1):
            if word[:end] not in tokens:
                tokens.append(word[:end])
                merges.append(f"{word[: end - 1]} {word[end - 1]}")
    markers = sorted({*MARKER.findall(repr(FAMILIES) + "".join(texts)), *STOPS, "<assistant>", "]<]minimax[>["})
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    added = [
        {"id": n, "content": it, "special": bool(SPECIAL.fullmatch(it))} | flags
        for n, it in enumerate(markers, len(tokens))
    ]
    bytes_ = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    model = {"type": "BPE", "vocab": {token: n for n, token in enumerate(tokens)}, "merges": merges}
    return {"version": "1.0", "added_tokens": added, "pre_tokenizer": bytes_, "decoder": bytes_, "model": model}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", help="as for check.py")
    parser.add_argument(
        "--gptoss", required=True, help="the folder of gpt-oss's tokenizer, since Harmony needs its ids"
    )
    options = parser.parse_args()
    cases = [
        *map(sound, FAMILIES),
        *(case for _, case in generate(SEED, CASES_PER_PARSER * len(FAMILIES), list(FAMILIES))),
    ]
    own = tokenizer([case["outputs"][0]["text"] for case in cases])
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|eot|>"}
    for name, content in [("tokenizer.json", own), ("tokenizer_config.json", config)]:
        (FOLDER / name).write_text(json.dumps(content, ensure_ascii=False) + "\n", encoding="utf-8")

    reference = shlex.split(options.reference)
    harmony = [case for case in cases if case["server"]["tool_call_parser"] == "openai"]
    others = [case for case in cases if case not in harmony]
    spell(others, [*reference, str(FOLDER)])
    answered = run([*reference, options.gptoss], harmony)
    ids = {token["content"]: token["id"] for token in own["added_tokens"]}
    for case in answered:
        case["server"]["stop_token_ids"] = [ids[stop] for stop in STOPS]
    with (FOLDER / "answers.jsonl").open("w", encoding="utf-8") as file:
        for case in run([*reference, str(FOLDER)], others) + answered:
            del case["outputs"][0]["expect"]["token_ids"]
            print(json.dumps(case, ensure_ascii=False, separators=(",", ":")), file=file)


if __name__ == "__main__":
    main()
