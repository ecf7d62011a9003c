"""Compares the tokens of `maskscope prompt` with those that a running vLLM gives at /tokenize.

The server needs --trust-request-chat-template, since each request brings its template. VLLM_API_KEY is not needed.
"""

import argparse
import json
import random
import sys
import urllib.error
import urllib.request
from pathlib import Path

from chats import Json, request
from command import prompts


def tokenize(url: str, body: Json) -> list[int] | None:
    """`None` if the server refuses the request."""
    post = urllib.request.Request(f"{url}/tokenize", json.dumps(body).encode(), {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(post, timeout=60) as response:
            return list(json.load(response)["tokens"])
    except urllib.error.HTTPError as error:
        if error.code != 400:
            raise
        return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("templates", type=Path, nargs="+", help="Jinja files that do not print the date")
    parser.add_argument("--tokenizer", required=True, help="the served model's")
    parser.add_argument("--bin", required=True)
    parser.add_argument("--requests", type=int, default=40)
    options = parser.parse_args()

    rng = random.Random(1)
    templates = [path.read_text(encoding="utf-8") for path in options.templates]
    bodies = [request(rng) | {"chat_template": templates[n % len(templates)]} for n in range(options.requests)]
    cases = [{"request": body, "server": {"trust_request_chat_template": True}} for body in bodies]
    equal = refused = 0
    for number, (body, got) in enumerate(zip(bodies, prompts(options.bin, options.tokenizer, cases), strict=True)):
        want, ours = tokenize(options.url, body), (got.get("prompt") or {}).get("token_ids")
        if want != ours:
            print(f"request {number} differs: {json.dumps(body | {'chat_template': None})}")
        equal += want is not None and want == ours
        refused += want is None and ours is None
    differ = len(bodies) - equal - refused
    print(f"/tokenize: {len(bodies)} requests: {equal} equal, {refused} refused by both, {differ} differ")
    sys.exit(differ > 0 or equal < len(bodies) / 2)


if __name__ == "__main__":
    main()
