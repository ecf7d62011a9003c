//! The parsers that vLLM writes as classes of their own, grouped by what they read: JSON, Python, elements, channels.

mod channels;
mod cut;
mod elements;
mod json;
mod pythonic;
mod row;
mod search;
mod sent;
mod think;

use maskscope_vocab::TokenId;

use self::think::{AppendThink, ByText, ByToken, Off, Style, THINK};
use crate::relay::Relay;
use crate::seam::{Context, Habits, Pipeline, ReasoningParser, ToolParser};

pub(crate) fn tool_parser<'a>(name: &str, cx: &'a Context) -> Option<Box<dyn ToolParser + 'a>> {
    let row = match name {
        "apertus" => &json::APERTUS,
        "deepseek_v3" => &json::DEEPSEEK_V3,
        "deepseek_v31" => &json::DEEPSEEK_V31,
        "dots" => &elements::DOTS,
        "ernie45" => &json::ERNIE,
        "functiongemma" => &elements::FUNCTION_GEMMA,
        "gigachat3" => &json::GIGACHAT,
        "granite-20b-fc" => &json::GRANITE_20B,
        "granite4" => &json::GRANITE_4,
        "hermes" | "qwen3_json" => &json::HERMES,
        "hunyuan_a13b" => &json::HUNYUAN,
        "hy_v3" | "hy_v4" if has_suffixed_markers(cx) => return None,
        "hy_v3" => &elements::HUNYUAN_3,
        "hy_v4" => &elements::HUNYUAN_4,
        "internlm" => &json::INTERNLM,
        "k2_horizon" => &elements::K2_HORIZON,
        "kimi_k3" => &elements::KIMI_K3,
        "lfm2" => &pythonic::LFM,
        "llama4_pythonic" => &pythonic::LLAMA_4,
        "longcat" => &json::LONGCAT,
        "minicpm5" => &elements::MINICPM,
        "mistral" => &json::MISTRAL,
        "muse_glimmer" => &channels::glimmer::ROW,
        "olmo3" => &pythonic::OLMO,
        "phi4_mini_json" => &json::PHI_4,
        "poolside_v1" => &elements::POOLSIDE,
        "pythonic" => &pythonic::PLAIN,
        "step3" => &elements::STEP_3,
        "xlam" => &json::XLAM,
        _ => return None,
    };
    Some(Box::new(row::Parser::new(row, cx)))
}

pub(crate) fn reasoning_parser<'a>(name: &str, cx: &'a Context) -> Option<Box<dyn ReasoningParser + 'a>> {
    let switches = ["thinking", "enable_thinking"];
    let is_on = switches.iter().any(|key| cx.template_flag(key) == Some(true));
    let is_unset = switches.iter().all(|key| cx.template_value(key).is_none_or(|value| value.is_null()));
    let effort = cx.template_value("reasoning_effort").and_then(|effort| effort.as_str());
    let off = |is_machine| Box::new(Off(Habits { markers: &THINK, is_machine, ..Habits::default() }));
    Some(match name {
        "deepseek_v3" | "poolside_v1" if !is_on => off(false),
        "holo2" if !is_on && !is_unset => off(false),
        "hy_v3" | "hy_v4" if has_suffixed_markers(cx) => return None,
        "hy_v3" if effort.is_none_or(|effort| effort == "no_think") => off(false),
        "hy_v4" if effort == Some("no_think") => off(true),
        "deepseek_r1" | "deepseek_v3" | "holo2" | "hy_v3" | "poolside_v1" | "step5" => {
            Box::new(ByToken::new(Style::DeepSeek, cx))
        }
        "ernie45" => Box::new(ByToken::new(Style::Ernie, cx)),
        "granite" => Box::<think::Granite>::default(),
        "hunyuan_a13b" => Box::new(think::Answer::new(cx)?),
        "hy_v4" => Box::new(ByText::hunyuan(cx)),
        "k2_horizon" => Box::new(ByText::horizon(cx)),
        "kimi_k3" => Box::new(think::Kimi::new(cx, false)),
        "minimax_m2_append_think" => Box::new(AppendThink(cx.prompt)),
        "minimax_m3" => Box::new(think::MiniMax::new(cx)),
        "muse_glimmer" => Box::new(channels::GlimmerReasoning::new()),
        "olmo3" => Box::new(think::Olmo::new(cx)),
        "step3" => Box::new(ByToken::new(Style::Step, cx)),
        _ => return None,
    })
}

/// The settings under which vLLM joins the two parsers in a way of their own.
pub(crate) fn pipeline<'a>(
    tool: Option<&str>,
    reasoning: Option<&str>,
    cx: &'a Context,
) -> Option<Box<dyn Pipeline + 'a>> {
    Some(match (tool, reasoning) {
        (Some("openai"), None) | (None | Some("openai"), Some("openai_gptoss")) => {
            Box::new(channels::Harmony::new(tool.is_some()))
        }
        (None, Some("kimi_k3")) => Box::new(Relay::new(cx, Some(Box::new(think::Kimi::new(cx, true))), None)),
        _ => return None,
    })
}

/// Some Hunyuan checkpoints end each marker with a suffix, as in `<tool_calls:suffix>`. That is not modelled.
fn has_suffixed_markers(cx: &Context) -> bool {
    let mut tokens = (0..cx.vocabulary.len() as u32).map(|id| cx.vocabulary.bytes(TokenId(id)));
    !cx.has_token("<tool_calls>") && tokens.any(|token| token.starts_with(b"<tool_calls:"))
}
