#!/usr/bin/env python3
"""Adds to each case what vLLM's own guidance or outlines backend does with it.

usage: answer.py TOKENIZER_FOLDER VOCAB_SIZE < cases.jsonl > answers.jsonl

Run it where vLLM is installed. A case's request holds `structured_outputs`, and its server may hold
`structured_outputs_config`. Each case gains seeded random outputs beside its own.
"""

import functools
import json
import random
import sys
import zlib
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer
from vllm.config import StructuredOutputsConfig
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.v1.structured_output.backend_guidance import GuidanceBackend
from vllm.v1.structured_output.backend_outlines import OutlinesBackend
from vllm.v1.structured_output.request import get_structured_output_key

Json = dict[str, Any]
BACKENDS = {"guidance": GuidanceBackend, "outlines": OutlinesBackend}
WALKS = 2


class Server:
    def __init__(self, folder: str, size: int, walk_tokens: int = 12) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.size = size
        self.walk_tokens = walk_tokens
        self.config = SimpleNamespace(structured_outputs_config=StructuredOutputsConfig(), speculative_config=None)
        self.backends: Json = {}

    def answer(self, case: Json) -> Json:
        server = case.setdefault("server", {})
        server["vocab_size"] = self.size
        config = StructuredOutputsConfig(**server.get("structured_outputs_config", {}))
        constraint = StructuredOutputsParams(**case["request"]["structured_outputs"])
        try:
            model = SimpleNamespace(is_diffusion=False)
            SamplingParams(structured_outputs=constraint)._validate_structured_outputs(model, config, self.tokenizer)
        except VLLMValidationError:
            return case | {"backend": "error", "outputs": []}
        if (name := constraint._backend) not in BACKENDS:
            return case | {"backend": name, "outputs": []}
        if name not in self.backends:
            self.backends[name] = BACKENDS[name](self.config, self.tokenizer, self.size)
        backend = self.backends[name]
        backend.disable_any_whitespace = config.disable_any_whitespace
        backend.disable_additional_properties = config.disable_additional_properties
        compile_grammar = functools.partial(backend.compile_grammar, *get_structured_output_key(constraint))
        try:
            compile_grammar()
        except ValueError as error:
            # Outlines' check of a request leaves much to its compilation, which then fails the request.
            if name != "outlines" or isinstance(error.__cause__ or error.__context__, TimeoutError):
                raise
            return case | {"backend": "error", "outputs": []}
        given = [self.tokenizer.encode(text, add_special_tokens=False) for text in case.get("outputs", [])]
        outputs = [self.follow(compile_grammar(), ids, None) for ids in given]
        outputs += [
            self.follow(compile_grammar(), [], random.Random(f"{case['name']} {walk}")) for walk in range(WALKS)
        ]
        return case | {"backend": name, "outputs": outputs}

    def follow(self, grammar: Any, ids: list[int], walker: random.Random | None) -> Json:
        """The mask before each token and after the last. A walker picks the tokens as it goes."""
        words = torch.zeros((1, (self.size + 31) // 32), dtype=torch.int32)
        checksums: list[int] = []
        while not grammar.is_terminated():
            grammar.fill_bitmask(words, 0)
            mask = np.unpackbits(words.numpy().view(np.uint8)[0], bitorder="little")[: self.size]
            step = len(checksums)
            checksums.append(zlib.crc32(np.packbits(mask, bitorder="little").tobytes()))
            if walker and step < self.walk_tokens and mask.any():
                ids.append(int(walker.choice(np.flatnonzero(mask))))
            if step == len(ids) or not mask[ids[step]] or not grammar.accept_tokens("", [ids[step]]):
                break
        return {"token_ids": ids, "mask_crc32": checksums}


def main() -> None:
    server = Server(sys.argv[1], int(sys.argv[2]))
    for line in sys.stdin:
        case = json.loads(line)
        try:
            print(json.dumps(server.answer(case), ensure_ascii=False, separators=(",", ":")))
        except ValueError as error:
            print(f"left out {case['name']}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
