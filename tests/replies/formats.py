"""How each model family writes calls and reasoning, and which parsers and vocabularies go with it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from string import Template
from typing import Any

Call = tuple[str, dict[str, Any]]
Dumps = Callable[[Any], str]


def bare(value: Any, dumps: Dumps) -> str:
    return value if isinstance(value, str) else dumps(value)


def as_json(value: Any, dumps: Dumps) -> str:
    return dumps(value)


def as_python(value: Any, dumps: Dumps) -> str:
    return dumps(value) if isinstance(value, str) else repr(value)


def nested(quote: str, pair: str, braces: str, brackets: str, item: str, comma: str) -> Callable[[Any, Dumps], str]:
    """A notation of a family's own. Each argument is a template for `$`."""

    def write(value: Any, dumps: Dumps) -> str:
        if isinstance(value, dict):
            members = (Template(pair).substitute(key=key, value=write(inner, dumps)) for key, inner in value.items())
            return braces.replace("$", comma.join(members))
        if isinstance(value, list):
            return brackets.replace("$", comma.join(item.replace("$", write(inner, dumps)) for inner in value))
        return quote.replace("$", value) if isinstance(value, str) else dumps(value)

    return write


@dataclass(frozen=True)
class Format:
    """`call` has $name, $index, and $json or $pairs. `pair` has $key, $value, $type and $is_string."""

    call: str
    pair: str = ""
    section: str = "$"
    between: str = ""
    comma: str = ""
    value: Callable[[Any, Dumps], str] = bare
    text: str = "$"

    def write(self, calls: list[Call], dumps: Dumps) -> str:
        def pair(key: str, value: Any) -> str:
            kind = type_of(value)
            parts = {"value": self.value(value, dumps), "type": kind, "is_string": json.dumps(kind == "string")}
            return Template(self.pair).substitute(parts, key=key)

        def call(index: int, name: str, arguments: dict[str, Any]) -> str:
            pairs = self.comma.join(pair(key, value) for key, value in arguments.items())
            return Template(self.call).substitute(name=name, index=index, json=dumps(arguments), pairs=pairs)

        return self.section.replace("$", self.between.join(call(n, *one) for n, one in enumerate(calls)))


def type_of(value: Any) -> str:
    names = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "null")


@dataclass(frozen=True)
class Thinking:
    parser: str
    opener: str = "<think>"
    closer: str = "</think>"
    # Whether the model writes the opener, where the others find it in the prompt.
    writes_opener: bool = False
    on: dict[str, Any] = field(default_factory=dict)
    off: dict[str, Any] = field(default_factory=lambda: {"enable_thinking": False})


@dataclass(frozen=True)
class Family:
    format: Format
    thinking: tuple[Thinking, ...] = ()
    tokenizers: tuple[str, ...] = ("marked",)


def think(*parsers: str) -> tuple[Thinking, ...]:
    return tuple(Thinking(parser) for parser in parsers)


def switched(parser: str, key: str = "thinking", on: Any = True, off: Any = False) -> tuple[Thinking, ...]:
    return (Thinking(parser, on={key: on}, off={key: off}),)


def written(parser: str, opener: str, closer: str, **on: Any) -> tuple[Thinking, ...]:
    return (Thinking(parser, opener, closer, writes_opener=True, on=on),)


def tagged(tag: str, body: str) -> str:
    return f"<{tag}>\n{body}\n</{tag}>"


def function_xml(tag: str) -> Format:
    return Format(
        tagged(tag, "<function=$name>\n$pairs</function>"), "<parameter=$key>\n$value\n</parameter>\n", between="\n"
    )


def dsml(section: str, space: str = "") -> Format:
    mark = "｜DSML｜" + space
    pair = f'<{mark}parameter name="$key" string="$is_string">$value</{mark}parameter>\n'
    return Format(f'<{mark}invoke name="$name">\n$pairs</{mark}invoke>', pair, tagged(mark + section, "$"), "\n")


def gemma(call: str, quote: str) -> Format:
    return Format(
        call, "$key:$value", comma=",", value=nested(f"{quote}${quote}", "$key:$value", "{$}", "[$]", "$", ",")
    )


def plamo(word: str, body: str) -> str:
    return f"<|plamo:begin_{word}:plamo|>{body}<|plamo:end_{word}:plamo|>"


OBJECT = '{"name": "$name", "arguments": $json}'
LLAMA = Format(OBJECT.replace("arguments", "parameters"), between="; ")
FORCED = replace(LLAMA, section="[$]", between=", ")
HERMES = Format(tagged("tool_call", OBJECT), between="\n")
LIST = Format(OBJECT, section="[$]", between=", ")
PYTHON = Format("$name($pairs)", "$key=$value", "[$]", ", ", ", ", as_python)
QWEN = function_xml("tool_call")
GLM = Format("<tool_call>$name$pairs</tool_call>", "<arg_key>$key</arg_key><arg_value>$value</arg_value>")
GLM_LINES = Format(
    "<tool_call>$name\n$pairs</tool_call>", "<arg_key>$key</arg_key>\n<arg_value>$value</arg_value>\n", between="\n"
)
INVOKE = Format('<invoke name="$name">\n$pairs</invoke>', '<parameter name="$key">$value</parameter>\n', between="\n")
DEEPSEEK = Format(
    "<｜tool▁call▁begin｜>$name<｜tool▁sep｜>$json<｜tool▁call▁end｜>",
    section="<｜tool▁calls▁begin｜>$<｜tool▁calls▁end｜>",
)
DEEPSEEK_V3 = replace(
    DEEPSEEK,
    call="<｜tool▁call▁begin｜>function<｜tool▁sep｜>$name\n```json\n$json\n```<｜tool▁call▁end｜>",
    between="\n",
)
MUSE = Format(
    " to=$name<|message|>" + tagged("atem:function_calls", '<atem:invoke name="$name">\n$pairs</atem:invoke>'),
    '<atem:parameter name="$key">$value</atem:parameter>\n',
    between="<|eom|><|start|>assistant",
    text=" to=user<|message|>$",
)
M3 = "]<]minimax[>["
M3_PAIR = f"{M3}<$key>$value{M3}</$key>"
MINIMAX_M3 = Format(
    f'{M3}<invoke name="$name">$pairs{M3}</invoke>\n',
    M3_PAIR,
    f"{M3}<tool_call>\n${M3}</tool_call>",
    value=nested("$", M3_PAIR, "$", "$", f"{M3}<item>${M3}</item>", ""),
)
HARMONY = Format(
    "<|channel|>commentary to=functions.$name <|constrain|>json<|message|>$json",
    section="$<|call|>",
    between="<|end|><|start|>assistant",
    text="<|channel|>final<|message|>$",
)
INKLING = Format(
    '<|content_invoke_tool_json|>{"name":"$name","args":$json}<|end_message|>',
    between="<|message_model|>",
    text="<|content_text|>$<|end_message|>",
)
KIMI_K2 = Format(
    "<|tool_call_begin|>functions.$name:$index<|tool_call_argument_begin|>$json<|tool_call_end|>",
    section="<|tool_calls_section_begin|>$<|tool_calls_section_end|>",
)
KIMI_K3 = Format(
    '<|open|>call tool="$name" index="$index"<|sep|>$pairs<|close|>call<|sep|>',
    '<|open|>argument key="$key" type="$type"<|sep|>$value<|close|>argument<|sep|>',
    "<|open|>tools<|sep|>$<|close|>tools<|sep|>",
    text="<|open|>response<|sep|>$<|close|>response<|sep|>",
)
HORIZON = Format(
    "<ifm|tool_call>$name\n$pairs</ifm|tool_call>",
    "<ifm|arg_key>$key</ifm|arg_key>\n<ifm|arg_value>$value</ifm|arg_value>\n",
    tagged("ifm|tool_calls", "$"),
    "\n",
)
STEP_3 = Format(
    '<｜tool_call_begin｜>function<｜tool_sep｜><steptml:invoke name="$name">$pairs</steptml:invoke><｜tool_call_end｜>',
    '<steptml:parameter name="$key">$value</steptml:parameter>',
    "<｜tool_calls_begin｜>$<｜tool_calls_end｜>",
)
PLAMO_BODY = plamo("tool_name", "$name") + plamo("tool_arguments", "<|plamo:constrain|>json<|plamo:msg|>$json")
QWEN_VOCABULARIES, DEEPSEEK_VOCABULARY, LLAMA_VOCABULARY = ("marked", "qwen3"), ("deepseek",), ("llama3",)
MUSE_THOUGHT = (" to=self<|message|>", "<|eom|><|start|>assistant")

FAMILIES = {
    "apertus": Family(Format('{"$name": $json}', section="<|tools_prefix|>[$]<|tools_suffix|>", between=", ")),
    "deepseek_v3": Family(DEEPSEEK_V3, think("deepseek_r1"), DEEPSEEK_VOCABULARY),
    "deepseek_v31": Family(DEEPSEEK, switched("deepseek_v3"), DEEPSEEK_VOCABULARY),
    "deepseek_v32": Family(dsml("function_calls"), switched("deepseek_v3"), DEEPSEEK_VOCABULARY),
    "deepseek_v4": Family(dsml("tool_calls"), switched("deepseek_v4"), DEEPSEEK_VOCABULARY),
    "deepseek_v41": Family(dsml("calls", " "), switched("deepseek_v41"), DEEPSEEK_VOCABULARY),
    "dots": Family(replace(INVOKE, section=tagged("dots_function_call", "$"))),
    "ernie45": Family(replace(HERMES, text="<response>\n$\n</response>"), think("ernie45")),
    "functiongemma": Family(
        gemma("<start_function_call>call:$name{$pairs}<end_function_call>", "<escape>"), (), ("marked", "gemma3")
    ),
    "gemma4": Family(
        gemma("<|tool_call>call:$name{$pairs}<tool_call|>", '<|"|>'),
        written("gemma4", "<|channel>thought\n", "<channel|>", enable_thinking=True),
    ),
    "gigachat3": Family(Format("<|function_call|>" + OBJECT)),
    "glm45": Family(GLM_LINES, think("glm45")),
    "glm47": Family(GLM, think("glm47")),
    "granite": Family(
        replace(LIST, section="<|tool_call|>[$]"),
        written("granite", "Here is my thought process:", "Here is my response:"),
    ),
    "granite-20b-fc": Family(Format("<function_call> " + OBJECT, between="\n")),
    "granite4": Family(HERMES),
    "granite_toolcall_parser": Family(QWEN, think("granite_thinking_parser", "nemotron_v3")),
    "hermes": Family(HERMES, think("qwen3", "deepseek_r1"), QWEN_VOCABULARIES),
    "hunyuan_a13b": Family(replace(LIST, section="<tool_calls>[$]</tool_calls>")),
    "hy_v3": Family(
        replace(GLM_LINES, call="<tool_call>$name<tool_sep>\n$pairs</tool_call>", section=tagged("tool_calls", "$")),
        switched("hy_v3", "reasoning_effort", "high", "no_think"),
    ),
    "hy_v4": Family(
        replace(GLM, section="<tool_calls>$</tool_calls>"), switched("hy_v4", "reasoning_effort", "high", "no_think")
    ),
    "inkling": Family(INKLING, written("inkling", "<|content_thinking|>", "<|end_message|><|message_model|>")),
    "internlm": Family(Format(f"<|action_start|><|plugin|>\n{LLAMA.call}<|action_end|>")),
    "k2_horizon": Family(HORIZON, (Thinking("k2_horizon", "<ifm|think>", "</ifm|think>"),)),
    "kimi_k2": Family(KIMI_K2, written("kimi_k2", "<think>", "</think>")),
    "kimi_k3": Family(KIMI_K3, (Thinking("kimi_k3", "<|open|>think<|sep|>", "<|close|>think<|sep|>"),)),
    "lfm2": Family(replace(PYTHON, section="<|tool_call_start|>[$]<|tool_call_end|>")),
    "ling3": Family(GLM, think("ling3")),
    "llama3_json": Family(LLAMA, (), LLAMA_VOCABULARY),
    "llama4_json": Family(LLAMA),
    "llama4_pythonic": Family(replace(PYTHON, section="<|python_start|>[$]<|python_end|>")),
    "longcat": Family(Format(tagged("longcat_tool_call", OBJECT), between="\n")),
    "mimo": Family(
        Format("<tool_call><function=$name>$pairs</function></tool_call>", "<parameter=$key>$value</parameter>"),
        think("mimo"),
    ),
    "minicpm5": Family(
        Format('<function name="$name">$pairs</function>', '<param name="$key">$value</param>', between="\n")
    ),
    "minimax_m2": Family(
        replace(INVOKE, section=tagged("minimax:tool_call", "$")), think("minimax_m2", "minimax_m2_append_think")
    ),
    "minimax_m3": Family(MINIMAX_M3, written("minimax_m3", "<mm:think>", "</mm:think>")),
    "mistral": Family(Format("[TOOL_CALLS]$name[ARGS]$json"), written("mistral", "[THINK]", "[/THINK]")),
    "muse": Family(MUSE, written("muse", *MUSE_THOUGHT)),
    "muse_glimmer": Family(MUSE, written("muse_glimmer", *MUSE_THOUGHT)),
    "musespark": Family(MUSE, written("musespark", *MUSE_THOUGHT)),
    "olmo3": Family(
        replace(PYTHON, section="<function_calls>$</function_calls>", between="\n"), think("olmo3"), LLAMA_VOCABULARY
    ),
    "openai": Family(HARMONY, written("openai_gptoss", "<|channel|>analysis<|message|>", HARMONY.between), ("gptoss",)),
    "phi4_mini_json": Family(replace(LIST, section="functools[$]")),
    "plamo3": Family(
        Format(plamo("tool_request", PLAMO_BODY), section=plamo("tool_requests", "$")),
        (Thinking("plamo3", "<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),),
    ),
    "poolside_v1": Family(GLM_LINES, switched("poolside_v1", "enable_thinking")),
    "pythonic": Family(PYTHON, (), ("gemma3", "llama3")),
    "qwen3_coder": Family(QWEN, think("qwen3"), QWEN_VOCABULARIES),
    "qwen3_json": Family(HERMES, think("qwen3", "holo2"), ("qwen3",)),
    "qwen3_xml": Family(QWEN, think("qwen3"), QWEN_VOCABULARIES),
    "ripple": Family(HERMES, written("ripple", "<think>", "</think>"), LLAMA_VOCABULARY),
    "seed_oss": Family(function_xml("seed:tool_call"), written("seed_oss", "<seed:think>", "</seed:think>")),
    "step3": Family(STEP_3, think("step3")),
    "step3p5": Family(QWEN, think("step3p5")),
    "step5": Family(QWEN, think("step5")),
    "xlam": Family(LIST, (), LLAMA_VOCABULARY),
    "zaya": Family(function_xml("zyphra_tool_call"), think("zaya")),
    "zaya_xml": Family(function_xml("zyphra_tool_call"), think("zaya")),
}

# Other ways in which a family's models write their calls.
DIALECTS = {
    "dots": [Format(tagged("dots_function_call", OBJECT))],
    "gigachat3": [Format("<|message_sep|>\n\nfunction call<|role_sep|>\n" + OBJECT)],
    "granite": [LIST, replace(LIST, section="<tool_call>[$]")],
    "hermes": [Format('<tool_call>{"arguments": $json, "name": "$name"}</tool_call>')],
    "hy_v4": [GLM],
    "llama3_json": [replace(LLAMA, section="<|python_tag|>$"), Format(OBJECT, between="\n")],
    "llama4_pythonic": [PYTHON],
    "minicpm5": [Format('<function name="$name">$pairs</function>', '<param name="$key"><![CDATA[$value]]></param>')],
    "mistral": [Format("[TOOL_CALLS]$name$json"), replace(LIST, section="[TOOL_CALLS][$]")],
    "openai": [
        replace(HARMONY, call=" to=functions.$name<|channel|>commentary json<|message|>$json"),
        replace(HARMONY, call="<|channel|>analysis to=$name<|constrain|>json<|message|>$json"),
    ],
    "pythonic": [replace(PYTHON, value=as_json), replace(PYTHON, value=lambda value, _: repr(value))],
    "xlam": [
        replace(LIST, section=wrap) for wrap in ("```json\n[$]\n```", "[TOOL_CALLS][$]", "<tool_call>[$]</tool_call>")
    ],
}
