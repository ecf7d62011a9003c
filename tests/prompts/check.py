"""Compares `maskscope prompt` with the prompts that vLLM has Transformers render, byte for byte.

Run it in an environment with vLLM. Both sides get the same seeded requests under every template. They agree if the
texts are equal, or if both refuse the request.
"""

import argparse
import asyncio
import collections
import copy
import datetime
import logging
import os
import random
import sys
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock, patch

from chats import Json, request
from command import prompts
from transformers import AutoTokenizer
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.exceptions import VLLMValidationError
from vllm.renderers.chat_utils import parse_chat_messages_async
from vllm.renderers.hf import resolve_chat_template_content_format, safe_apply_chat_template

NOW = datetime.datetime(2028, 2, 29, 7, 5, 9, tzinfo=datetime.UTC)


def reference(body: Json, template: str, tokenizer: Any, model: Any) -> str:
    """The steps of vLLM's chat route from a request to its prompt. Only the model's config is a stand-in."""
    chat = ChatCompletionRequest(**copy.deepcopy(body))
    tools = [tool.model_dump() for tool in chat.tools] if chat.tools else None
    shape = resolve_chat_template_content_format(template, tools, "auto", tokenizer, model_config=model)
    conversation, _, _ = asyncio.run(parse_chat_messages_async(chat.messages, model, shape))
    options = chat.build_chat_params(template, "auto").with_defaults({"tools": tools, "tokenize": False})
    return str(safe_apply_chat_template(model, tokenizer, conversation, **options.get_apply_chat_template_kwargs()))


def difference(want: str | Exception, got: Json) -> str | None:
    failure = got.get("failure") or got.get("error")
    if isinstance(want, Exception):
        is_refused = failure and failure.get("kind") in ("raised", "invalid_request")
        return None if is_refused else f"vLLM refuses with {want!s:.200}; we give {failure or 'a prompt'}"
    if failure:
        return f"only we fail: {failure['message']}"
    text = got["prompt"]["text"]
    start = max(len(os.path.commonprefix([text, want])) - 40, 0)
    return None if text == want else f"ours {text[start:][:120]!r}, theirs {want[start:][:120]!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("templates", type=Path, nargs="+", help="Jinja files")
    parser.add_argument("--tokenizer", required=True, help="a folder, which gives bos_token and its kin")
    parser.add_argument("--bin", required=True)
    parser.add_argument("--requests", type=int, default=20, help="for each template")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    logging.disable(logging.CRITICAL)
    tokenizer = AutoTokenizer.from_pretrained(options.tokenizer)
    model = MagicMock(multimodal_config=None, enable_prompt_embeds=False, allowed_local_media_path="")
    cases: list[Json] = []
    for path in options.templates:
        rng = random.Random(f"{options.seed} {path.name}")
        server = {"chat_template": path.read_text(encoding="utf-8")}
        cases += [{"name": path.stem, "request": request(rng), "server": server} for _ in range(options.requests)]
    answers = prompts(options.bin, options.tokenizer, cases, "--now", str(int(NOW.timestamp())))

    counts: collections.Counter[str] = collections.Counter()
    with patch("transformers.utils.chat_template_utils.datetime", MagicMock(now=lambda: NOW)):
        for number, (case, got) in enumerate(zip(cases, answers, strict=True)):
            want: str | Exception
            try:
                want = reference(case["request"], case["server"]["chat_template"], tokenizer, model)
            except (ValueError, VLLMValidationError) as error:
                want = error
            if miss := difference(want, got):
                print(f"{case['name']}, request {number % options.requests}: {miss}")
            counts["differ" if miss else "equal" if isinstance(want, str) else "refused"] += 1
    print(
        f"prompts: {len(cases)} requests over {len(options.templates)} templates: "
        f"{counts['equal']} equal, {counts['refused']} refused by both, {counts['differ']} differ"
    )
    # A reference that refuses most requests is broken, and proves nothing.
    sys.exit(counts["differ"] > 0 or counts["equal"] < len(cases) / 2)


if __name__ == "__main__":
    main()
