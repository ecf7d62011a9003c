"""Records what Transformers, XGrammar and tiktoken make of the tokenizers that tests/vocab checks.

usage: python reference.py TOKENIZERS_DIR   (rewrites vocab/expected.json; needs vLLM's environment and llama-models)
"""

import json
import shutil
import struct
import sys
import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tiktoken
import xgrammar
from llama_models.llama3.tokenizer import Tokenizer as Llama3
from llama_models.tokenizer_utils import load_bpe_file
from tokenizers import Tokenizer
from transformers import AutoTokenizer

HERE = Path(__file__).parent / "vocab"
TEXTS: list[str] = json.loads((HERE / "texts.json").read_text())
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
KIMI_PATTERN = (
    r"[\p{Han}]+|"
    + "".join(
        rf"[^\r\n\p{{L}}\p{{N}}]?{word}(?i:'s|'t|'re|'ve|'m|'ll|'d)?|"
        for word in (f"{UPPER}*{LOWER}+", f"{UPPER}+{LOWER}*")
    )
    + r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
Json = dict[str, Any]


def crc_of_pieces(pieces: Iterable[bytes]) -> int:
    return zlib.crc32(b"".join(struct.pack("<I", len(piece)) + piece for piece in pieces))


def crc_of_ids(ids: list[int]) -> int:
    return zlib.crc32(struct.pack(f"<{len(ids)}I", *ids))


def summary(pieces: list[bytes], special: list[int], stop: int | None, encodings: list[list[int]]) -> Json:
    return {
        "len": len(pieces),
        "pieces_crc32": crc_of_pieces(pieces),
        "special_count": len(special),
        "special_crc32": crc_of_ids(sorted(special)),
        "stop": stop,
        "encodings_crc32": [crc_of_ids(ids) for ids in encodings],
    }


def hugging_face(folder: Path, texts: list[str]) -> Json:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    encoder = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return summary(
        xgrammar.TokenizerInfo.from_huggingface(tokenizer).decoded_vocab,
        [index for index, token in tokenizer.added_tokens_decoder.items() if token.special],
        tokenizer.eos_token_id,
        [encoder.encode(text, add_special_tokens=False).ids for text in texts],
    )


def llama3(folder: Path) -> Json:
    tokenizer = Llama3(folder / "tokenizer.model")
    model: tiktoken.Encoding = tokenizer.model
    return summary(
        [model.decode_single_token_bytes(index) for index in range(model.n_vocab)],
        list(tokenizer.special_tokens.values()),
        tokenizer.eot_id,
        [model.encode(text, allowed_special="all") for text in TEXTS],
    )


def split_as_kimi(folder: Path) -> list[int]:
    ranks = load_bpe_file(folder / "tokenizer.model")
    model = tiktoken.Encoding("kimi", pat_str=KIMI_PATTERN, mergeable_ranks=ranks, special_tokens={})
    return [crc_of_ids(model.encode(text)) for text in TEXTS]


def with_config(source: Path, files: Json) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(source / "tokenizer.json", folder)
        for name, contents in files.items():
            Path(folder, name).write_text(json.dumps(contents))
        return hugging_face(Path(folder), [])


def main() -> None:
    root = Path(sys.argv[1])
    expected = {name: hugging_face(root / name, TEXTS) for name in ("smollm2", "qwen3", "gemma3", "gptoss", "deepseek")}
    expected["llama3"] = llama3(root / "llama3")
    expected["llama3 split as kimi"] = {"encodings_crc32": split_as_kimi(root / "llama3")}
    for name, files in json.loads((HERE / "configs.json").read_text()).items():
        expected[name] = with_config(root / "smollm2", files)
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    (HERE / "expected.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
