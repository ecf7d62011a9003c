//! One row for each parser.

mod json;
mod markup;

use std::sync::LazyLock;

use maskscope_serving::{ReasoningKind, ToolParserKind};

use super::format::Format;

type Row = LazyLock<Format>;

pub(super) fn for_tools(kind: ToolParserKind) -> Option<&'static Format> {
    Some(match kind {
        ToolParserKind::DeepSeekV32 => &markup::DEEPSEEK_V3_2,
        ToolParserKind::DeepSeekV4 => &markup::DEEPSEEK_V4,
        ToolParserKind::DeepSeekV41 => &markup::DEEPSEEK_V4_1,
        ToolParserKind::Gemma4 => &markup::GEMMA,
        ToolParserKind::Glm | ToolParserKind::Ling3 => &markup::GLM,
        ToolParserKind::Granite => &json::GRANITE,
        ToolParserKind::GraniteToolCall => &markup::NEMOTRON,
        ToolParserKind::Inkling => &json::INKLING,
        ToolParserKind::KimiK2 => &json::KIMI,
        ToolParserKind::LlamaJson => &json::LLAMA,
        ToolParserKind::Mimo => &markup::MIMO,
        ToolParserKind::MinimaxM2 => &markup::MINIMAX_M2,
        ToolParserKind::MinimaxM3 => &markup::MINIMAX_M3,
        ToolParserKind::Mistral => &json::MISTRAL,
        ToolParserKind::Muse => &markup::MUSE,
        ToolParserKind::Plamo3 => &json::PLAMO,
        ToolParserKind::Qwen3 => &markup::QWEN,
        ToolParserKind::Ripple => &json::RIPPLE,
        ToolParserKind::SeedOss => &markup::SEED,
        ToolParserKind::Step3p5 => &markup::STEP_3_5,
        ToolParserKind::Step5 => &markup::STEP_5,
        ToolParserKind::Zaya => &markup::ZAYA,
        _ => return None,
    })
}

pub(super) fn for_reasoning(kind: ReasoningKind) -> Option<&'static Format> {
    Some(match kind {
        ReasoningKind::DeepSeekV4 => &markup::DEEPSEEK_V4,
        ReasoningKind::DeepSeekV41 => &markup::DEEPSEEK_V4_1,
        ReasoningKind::Gemma4 => &markup::GEMMA,
        ReasoningKind::Glm | ReasoningKind::Ling3 => &markup::GLM,
        ReasoningKind::GraniteThinking => &markup::GRANITE_THINKING,
        ReasoningKind::Inkling => &json::INKLING,
        ReasoningKind::KimiK2 => &json::KIMI,
        ReasoningKind::Mimo => &markup::MIMO,
        ReasoningKind::MinimaxM2 => &markup::MINIMAX_M2,
        ReasoningKind::Mistral => &json::MISTRAL,
        ReasoningKind::Muse => &markup::MUSE,
        ReasoningKind::NemotronV3 => &markup::NEMOTRON,
        ReasoningKind::Plamo3 => &json::PLAMO,
        ReasoningKind::Qwen3 => &markup::QWEN,
        ReasoningKind::Ripple => &json::RIPPLE,
        ReasoningKind::SeedOss => &markup::SEED,
        ReasoningKind::Step3p5 => &markup::STEP_3_5,
        ReasoningKind::Zaya => &markup::ZAYA,
        _ => return None,
    })
}
