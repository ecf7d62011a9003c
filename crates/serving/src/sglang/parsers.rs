//! SGLang's values of `--tool-call-parser` and `--reasoning-parser`. How they read an output is not modelled.

use maskscope_formats::Family;
use maskscope_formats::family::*;

use crate::parser::Quirk::{
    FormatDependsOnTokenizer, FreeArgumentsAreObjects, LegacyTag, OwnKimiK3Tag, WholeTurnGrammar,
};
use crate::reasoning::{Ends, Switch};
use crate::{Parser, ReasoningKind, ReasoningParser, Support};

const fn tag(name: &'static str, family: &'static Family) -> Parser {
    Parser::new(name, Support::Tag(family))
}

const fn legacy(name: &'static str, family: &'static Family) -> Parser {
    tag(name, family).quirks(&[LegacyTag])
}

const fn json(name: &'static str) -> Parser {
    Parser::new(name, Support::JsonFallback)
}

const fn free(name: &'static str) -> Parser {
    Parser::new(name, Support::NoGrammar)
}

const fn own(name: &'static str) -> Parser {
    Parser::new(name, Support::OwnRules)
}

/// Names that 1.0 removed, each with the one that replaced it.
pub(crate) const RENAMED: [(&str, &str); 2] = [("qwen25", "qwen"), ("glm45", "glm")];

pub(crate) static TOOL_PARSERS: &[Parser] = &[
    legacy("qwen", &hermes::TIGHT_LINES).preset("Qwen/Qwen3-8B"),
    legacy("trinity", &hermes::TIGHT_LINES),
    legacy("hermes", &hermes::TIGHT),
    legacy("xing4_0", &hermes::ONE_LINE),
    legacy("llama3", &llama::PYTHON_TAG).preset("meta-llama/Llama-3.1-8B-Instruct"),
    legacy("mistral", &mistral::MISTRAL).quirks(&[LegacyTag, FormatDependsOnTokenizer]),
    legacy("deepseekv3", &deepseek::V3_SECTION_EACH).preset("deepseek-ai/DeepSeek-R1-0528"),
    legacy("deepseekv31", &deepseek::V3_1_NO_SECTION).preset("deepseek-ai/DeepSeek-V3.1"),
    legacy("apertus2509", &apertus::APERTUS),
    legacy("interns1", &internlm::INTERNLM),
    tag("qwen3_coder", &qwen::QWEN3_CODER).preset("Qwen/Qwen3-Coder-30B-A3B-Instruct"),
    tag("step3p5", &qwen::QWEN3_CODER),
    tag("step5", &qwen::QWEN3_CODER),
    tag("nanbeige", &qwen::QWEN3_CODER),
    tag("granite_toolcall_parser", &qwen::QWEN3_CODER),
    tag("kimi_k2", &kimi_k2::KIMI_K2).quirks(&[FreeArgumentsAreObjects]).preset("moonshotai/Kimi-K2-Instruct"),
    tag("kimi_k3", &kimi_k3::KIMI_K3).quirks(&[OwnKimiK3Tag]).preset("moonshotai/Kimi-K3"),
    tag("deepseekv32", &dsml::V3_2).preset("deepseek-ai/DeepSeek-V3.2"),
    tag("deepseekv4", &dsml::V4).preset("deepseek-ai/DeepSeek-V4-Flash"),
    tag("deepseekv41", &dsml::V4_1).preset("deepseek-ai/DeepSeek-V4.1-Flash"),
    tag("gpt-oss", &harmony::MESSAGE_LIST).preset("openai/gpt-oss-20b"),
    tag("glm47", &glm::GLM).quirks(&[WholeTurnGrammar]).preset("zai-org/GLM-4.7"),
    tag("flint", &glm::GLM).quirks(&[WholeTurnGrammar]),
    json("cohere_command4"),
    json("dots"),
    json("gemma4"),
    json("gigachat3"),
    json("gigachat35"),
    json("gigachat4"),
    json("glm").preset("zai-org/GLM-4.5"),
    json("k2_horizon"),
    json("lfm2"),
    json("ling3"),
    json("mimo"),
    json("minicpm5"),
    json("minimax-m2").preset("MiniMaxAI/MiniMax-M2"),
    json("minimax-m3"),
    json("poolside_v1"),
    json("pythonic"),
    json("step3"),
    json("zyphra_xml"),
    free("hunyuan"),
    free("muse"),
    free("spark25"),
    own("beam"),
    own("ergo"),
    own("ernie55"),
    own("inkling"),
    own("inkling2"),
    own("iquest_q1"),
    own("qwen4"),
    own("response_template"),
];

const ENABLE_THINKING: Switch = Switch { keys: &["enable_thinking"], ..Switch::ALWAYS };
const THINKING: Switch = Switch { keys: &["thinking"], ..Switch::ALWAYS };

const fn always(name: &'static str) -> ReasoningParser {
    ReasoningParser::new(name, ReasoningKind::Other)
}

const fn like_qwen(name: &'static str) -> ReasoningParser {
    always(name).or_at("<tool_call>").switch(ENABLE_THINKING)
}

const fn on_request(switch: Switch) -> Switch {
    Switch { by_default: false, ..switch }
}

const fn unknown(name: &'static str) -> ReasoningParser {
    always(name).ends(Ends::Unknown)
}

pub(crate) static REASONING_PARSERS: &[ReasoningParser] = &[
    like_qwen("qwen3"),
    like_qwen("qwen3-thinking"),
    like_qwen("dots"),
    like_qwen("glm45"),
    like_qwen("granite_thinking_parser"),
    like_qwen("interns1"),
    like_qwen("ling3"),
    like_qwen("minimax"),
    like_qwen("nanbeige"),
    like_qwen("nemotron_3"),
    like_qwen("xing4_0"),
    like_qwen("deepseek-v3").switch(on_request(THINKING)),
    like_qwen("flint").switch(on_request(Switch::ALWAYS)),
    like_qwen("mimo").switch(on_request(ENABLE_THINKING)),
    like_qwen("poolside_v1").switch(on_request(ENABLE_THINKING)),
    like_qwen("step5").switch(Switch::ALWAYS),
    always("deepseek-r1"),
    always("gigachat35"),
    always("minimax-append-think"),
    always("step3"),
    always("step3p5"),
    always("deepseek-v4").switch(on_request(THINKING)),
    always("deepseek-v41").switch(on_request(THINKING)),
    always("gigachat4").switch(Switch { keys: &["reasoning"], ..Switch::ALWAYS }),
    always("hunyuan").switch(on_request(Switch {
        off_efforts: &["none", "no_think"],
        on_by_effort: true,
        ..Switch::ALWAYS
    })),
    always("iquest_q1").switch(ENABLE_THINKING),
    always("qwen4").switch(ENABLE_THINKING),
    always("kimi_k2").or_at("<|tool_calls_section_begin|>").switch(THINKING),
    always("kimi_k3")
        .between("<|open|>think<|sep|>", "<|close|>think<|sep|>")
        .or_at("<|open|>tools<|sep|>")
        .switch(THINKING),
    always("kimi").between("◁think▷", "◁/think▷"),
    always("apertus2509").between("<|inner_prefix|>", "<|inner_suffix|>"),
    always("cohere_command4").between("<|START_THINKING|>", "<|END_THINKING|>"),
    always("ernie55").between("<ernie:think>", "</ernie:think>").or_at("<ernie:tool_call>").switch(ENABLE_THINKING),
    always("gemma4").between("<|channel>", "<channel|>").switch(on_request(ENABLE_THINKING)),
    always("gpt-oss").between("<|channel|>analysis<|message|>", "<|end|>"),
    always("k2_horizon").between("<ifm|think>", "</ifm|think>"),
    unknown("beam"),
    unknown("ergo"),
    unknown("inkling"),
    unknown("minimax-m3"),
    unknown("mistral"),
    unknown("muse"),
    unknown("response_template"),
];
