"""Asks the importable vLLM what it builds for each request, and where its reasoning parsers start the grammar.

usage: ask.py [--digest] < REQUESTS.jsonl > ANSWERS.jsonl
Its own request classes and parsers run, in process and with no model. Each request gets a seeded set of flags.
With --digest, a constraint is given by a short hash, as in the answers that are stored with the tests.
"""

import hashlib
import json
import logging
import os
import random
import sys
from collections.abc import Iterator
from importlib.metadata import version
from inspect import signature
from typing import Any

from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm import sampling_params
from vllm.entrypoints.anthropic.serving import AnthropicMessagesRequest, AnthropicServingMessages
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.responses.protocol import ResponsesRequest
from vllm.parser.parser_manager import ParserManager
from vllm.reasoning import ReasoningParserManager
from vllm.tool_parsers import ToolParserManager
from vllm.v1.structured_output.backend_guidance import has_guidance_unsupported_json_features
from vllm.v1.structured_output.backend_xgrammar import has_xgrammar_unsupported_json_features

Json = dict[str, Any]
RELEASE = ".".join(version("vllm").split(".")[:2])
TURN = [{"role": "user", "content": "x"}]
SWITCHES: list[Json] = [
    {},
    *({key: on} for key in ("enable_thinking", "thinking") for on in (False, True)),
    *({"thinking": on, "enable_thinking": not on} for on in (False, True)),
    *({"reasoning_effort": effort} for effort in ("none", "no_think", "high")),
]
# What may end reasoning, and two prompts in which a later turn has begun.
ENDINGS = """</think> </mm:think> </ifm|think> </seed:think> <channel|> <|END_THINKING|> <|close|>think<|sep|>
    <|plamo:end_think:plamo|> <tool_call> <minimax:tool_call> <zyphra_tool_call> <seed:tool_call> <|tool_call>
    <|tool_calls_section_begin|> <\uff5cDSML\uff5ctool_calls> </think><|im_start|> </think><|assistant|>""".split()  # noqa: SIM905
# Some parsers refuse a tokenizer that lacks their markers.
MARKERS = [
    *ENDINGS[:6],
    *ENDINGS[8:15],
    *(f"<{name}>" for name in ("think", "mm:think", "ifm|think", "seed:think", "ifm|tool_calls", "assistant")),
    *(f"<{slash}{name}>" for name in ("tool_calls", "tool_call", "arg_key", "arg_value") for slash in ("", "/")),
    *(f"</{name}>" for name in ("minimax:tool_call", "seed:tool_call", "longcat_tool_call")),
    *(f"<\uff5ctool\u2581{name}\u2581{side}\uff5c>" for name in ("call", "calls") for side in ("begin", "end")),
    *(f"<|{name}|>" for name in ("open", "close", "sep", "im_start", "assistant", "python_tag", "START_THINKING")),
    *(f"<|{name}|>" for name in ("tool_call_start", "tool_call_end", "end", "channel", "message", "CHATBOT_TOKEN")),
    *("<tool_sep>", "<longcat_tool_call>", "<|channel>", "<|plamo:end_", ":plamo|>"),
]


def small_tokenizer() -> Any:
    core = Tokenizer(models.BPE({byte: i for i, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|im_end|>")
    tokenizer.add_tokens(MARKERS)
    vocabulary = tokenizer.get_vocab()
    tokenizer.get_vocab = lambda: vocabulary
    return tokenizer


def parser_class(server: Json) -> Any:
    level = {key: server[key] for key in ("tool_strict_level",) if key in server}
    name, reasoning = server["tool_call_parser"], server.get("reasoning_parser")
    return ParserManager.get_parser(name, reasoning, enable_auto_tools=True, is_harmony=name == "openai", **level)


def servers(tokenizer: Any) -> Iterator[Json]:
    """Goes round the parsers that start, with more turns for those that have a tag."""
    rng, starts = random.Random(RELEASE), []
    for name in sorted(ToolParserManager.list_registered()):
        try:
            tool_parser = parser_class({"tool_call_parser": name})(tokenizer).tool_parser
            # Until gpt-oss had a tag, vLLM's handler never let its parser near a request.
            starts += [name] * (4 if tool_parser.structural_tag_model else int(name != "openai"))
        except Exception as error:  # noqa: BLE001 - it needs a real model's files, whatever was raised
            print(f"left out {name}: {error!r:.100}", file=sys.stderr)
    has_levels = "tool_strict_level" in signature(ParserManager.get_parser).parameters
    while True:
        for name in rng.sample(starts, len(starts)):
            server: Json = {"tool_call_parser": name}
            partner = "qwen3" if name.startswith("qwen3") else name
            if partner in ReasoningParserManager.list_registered() and name != "olmo3" and rng.random() < 0.4:
                server["reasoning_parser"] = partner
            if has_levels and rng.random() < 0.5:
                server["tool_strict_level"] = rng.choice(["auto", "function", "parameter"])
            if os.environ.get("VLLM_ENFORCE_STRICT_TOOL_CALLING") == "0":
                server["enforce_strict_tool_calling"] = False
            yield server


def read(route: str, body: Json) -> Any:
    if route == "responses":
        return ResponsesRequest.model_validate({"model": "m", "input": "x"} | body)
    if route == "chat":
        return ChatCompletionRequest.model_validate({"model": "m", "messages": TURN} | body)
    convert = getattr(AnthropicServingMessages, "to_chat_completion_request", None)
    convert = convert or AnthropicServingMessages._convert_anthropic_to_openai_request
    return convert(AnthropicMessagesRequest.model_validate({"model": "m", "messages": TURN, "max_tokens": 1} | body))


def build(case: Json, server: Json, tokenizer: Any) -> Json | None:
    request = read(case["route"], case["request"])
    request = parser_class(server)(tokenizer, request.tools).adjust_request(request)
    built = request.to_sampling_params(1, {}).structured_outputs
    if built is None:
        return None
    if check_nesting := getattr(sampling_params, "check_json_nesting", None):
        check_nesting(built.json)
        check_nesting(built.structural_tag, structural_tag=True)
    kinds = ("structural_tag", "json", "json_object", "regex", "choice", "grammar")
    [(kind, value)] = [(kind, getattr(built, kind)) for kind in kinds if getattr(built, kind) is not None]
    return {kind: json.loads(value) if kind in kinds[:2] and isinstance(value, str) else value}


def backend(built: Json | None) -> str:
    """The backend, supposing that every constraint compiles."""
    if built is None:
        return "none"
    if not has_xgrammar_unsupported_json_features(built.get("json")):
        return "xgrammar"
    return "outlines" if has_guidance_unsupported_json_features(built["json"]) else "guidance"


def in_order(value: Any, keeps_order: bool = False) -> Any:
    """Sorts every object's keys but a schema's properties, whose order decides the grammar."""
    if isinstance(value, dict):
        return {key: in_order(value[key], key == "properties") for key in (value if keeps_order else sorted(value))}
    return [in_order(item) for item in value] if isinstance(value, list) else value


def digest(built: Json | None) -> str:
    text = json.dumps(in_order(built), separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def gate(name: str, tokenizer: Any) -> Json:
    """For each switch, whether the grammar waits; and which endings of a prompt then close reasoning."""
    cls = ReasoningParserManager.get_reasoning_parser(name)
    parsers = [cls(tokenizer, chat_template_kwargs=dict(switch)) for switch in SWITCHES]
    waits = [not parser.is_reasoning_end(tokenizer.encode("x")) for parser in parsers]
    waiting = [parser for parser, does in zip(parsers, waits, strict=True) if does][:1]
    ends = [end for parser in waiting for end in ENDINGS if parser.is_reasoning_end(tokenizer.encode("x" + end))]
    return {"reasoning_parser": name, "waits": [int(it) for it in waits], "ends": ends}


def answers(tokenizer: Any) -> Iterator[Json]:
    reasoning = sorted(ReasoningParserManager.list_registered())
    names = {"tool_parsers": sorted(ToolParserManager.list_registered()), "reasoning_parsers": reasoning}
    yield {
        "server": {"vllm": RELEASE},
        "xgrammar": version("xgrammar"),
        "switches": SWITCHES,
        "endings": ENDINGS,
    } | names
    for name in reasoning:
        try:
            yield gate(name, tokenizer)
        except Exception as error:  # noqa: BLE001 - it needs a real model's files, whatever was raised
            print(f"left out {name}: {error!r:.100}", file=sys.stderr)
    for index, (line, server) in enumerate(zip(sys.stdin, servers(tokenizer), strict=False)):
        case = json.loads(line)
        # vLLM's handler, which does not run here, has more to say about gpt-oss on this route.
        if server["tool_call_parser"] == "openai" and case["route"] == "responses":
            continue
        try:
            built = build(case, server, tokenizer)
            answer = {"backend": backend(built)} | (
                {"digest": digest(built)} if "--digest" in sys.argv else {"built": built}
            )
        except Exception:  # noqa: BLE001 - vLLM refuses the request, whatever was raised
            answer = {"backend": "error"}
        yield {"case": index, "flags": server} | answer


def main() -> None:
    logging.disable(logging.CRITICAL)
    for answer in answers(small_tokenizer()):
        print(json.dumps(answer, separators=(",", ":")))


if __name__ == "__main__":
    main()
