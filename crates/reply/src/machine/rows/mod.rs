//! One row for each parser.

mod json;
mod markup;

use std::sync::LazyLock;

use super::format::Format;

type Row = LazyLock<Format>;

pub(super) fn for_tools(name: &str) -> Option<&'static Format> {
    Some(match name {
        "qwen3_coder" | "qwen3_xml" => &markup::QWEN,
        "granite_toolcall_parser" => &markup::NEMOTRON,
        "step5" => &markup::STEP_5,
        "deepseek_v32" => &markup::DEEPSEEK_V3_2,
        "minimax_m3" => &markup::MINIMAX_M3,
        "llama3_json" | "llama4_json" => &json::LLAMA,
        "granite" => &json::GRANITE,
        "zaya_xml" => &markup::ZAYA,
        _ => return for_both(name),
    })
}

pub(super) fn for_reasoning(name: &str) -> Option<&'static Format> {
    Some(match name {
        "qwen3" => &markup::QWEN,
        "nemotron_v3" => &markup::NEMOTRON,
        "granite_thinking_parser" => &markup::GRANITE_THINKING,
        _ => return for_both(name),
    })
}

fn for_both(name: &str) -> Option<&'static Format> {
    Some(match name {
        "mimo" => &markup::MIMO,
        "seed_oss" => &markup::SEED,
        "step3p5" => &markup::STEP_3_5,
        "zaya" => &markup::ZAYA,
        "glm45" | "glm47" | "ling3" => &markup::GLM,
        "minimax_m2" => &markup::MINIMAX_M2,
        "deepseek_v4" => &markup::DEEPSEEK_V4,
        "deepseek_v41" => &markup::DEEPSEEK_V4_1,
        "gemma4" => &markup::GEMMA,
        "muse" | "musespark" => &markup::MUSE,
        "kimi_k2" => &json::KIMI,
        "mistral" => &json::MISTRAL,
        "plamo3" => &json::PLAMO,
        "ripple" => &json::RIPPLE,
        "inkling" => &json::INKLING,
        _ => return None,
    })
}
