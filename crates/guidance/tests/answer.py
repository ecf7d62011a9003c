#!/usr/bin/env python3
"""Adds to each case what vLLM's own guidance backend does with it.

usage: answer.py TOKENIZER_FOLDER VOCAB_SIZE < cases.jsonl > answers.jsonl

Run it where vLLM is installed. A case's request holds `structured_outputs`, and its server may hold
`structured_outputs_config`. Each case gains seeded random outputs beside its own.
"""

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
from vllm.v1.structured_output.request import get_structured_output_key

Json = dict[str, Any]
WALKS = 2
WALK_TOKENS = 12


class Server:
    def __init__(self, folder: str, size: int) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.size = size
        config = SimpleNamespace(structured_outputs_config=StructuredOutputsConfig())
        self.backend = GuidanceBackend(config, self.tokenizer, size)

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
        if constraint._backend != "guidance":
            return case | {"backend": constraint._backend, "outputs": []}
        self.backend.disable_any_whitespace = config.disable_any_whitespace
        self.backend.disable_additional_properties = config.disable_additional_properties
        key = get_structured_output_key(constraint)
        given = [self.tokenizer.encode(text, add_special_tokens=False) for text in case.get("outputs", [])]
        outputs = [self.follow(key, ids, None) for ids in given]
        outputs += [self.follow(key, [], random.Random(f"{case['name']} {walk}")) for walk in range(WALKS)]
        return case | {"backend": "guidance", "outputs": outputs}

    def follow(self, key: tuple[Any, str], ids: list[int], walker: random.Random | None) -> Json:
        """The mask before each token and after the last. A walker picks the tokens as it goes."""
        grammar = self.backend.compile_grammar(*key)
        words = torch.zeros((1, (self.size + 31) // 32), dtype=torch.int32)
        checksums: list[int] = []
        while not grammar.is_terminated():
            grammar.fill_bitmask(words, 0)
            mask = np.unpackbits(words.numpy().view(np.uint8)[0], bitorder="little")[: self.size]
            step = len(checksums)
            checksums.append(zlib.crc32(np.packbits(mask, bitorder="little").tobytes()))
            if walker and step < WALK_TOKENS:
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
