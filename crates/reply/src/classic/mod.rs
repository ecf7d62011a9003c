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

use maskscope_serving::{ReasoningKind as Reasoning, ToolParserKind as Tools};
use maskscope_vocab::TokenId;

use self::think::{AppendThink, ByText, ByToken, Off, Style, THINK};
use crate::relay::Relay;
use crate::seam::{Context, Habits, Pipeline, ReasoningParser, ToolParser};
use crate::write::Template;

pub(crate) fn tool_parser<'a>(kind: Tools, cx: &'a Context) -> Option<Box<dyn ToolParser + 'a>> {
    if matches!(kind, Tools::HyV3 | Tools::HyV4) && has_suffixed_markers(cx) {
        return None;
    }
    Some(Box::new(row::Parser::new(row(kind)?, cx)))
}

pub(crate) fn template(kind: Tools) -> Option<Template> {
    row(kind)?.example
}

fn row(kind: Tools) -> Option<&'static row::Row> {
    Some(match kind {
        Tools::Apertus => &json::APERTUS,
        Tools::DeepSeekV3 => &json::DEEPSEEK_V3,
        Tools::DeepSeekV31 => &json::DEEPSEEK_V31,
        Tools::Dots => &elements::DOTS,
        Tools::Ernie45 => &json::ERNIE,
        Tools::FunctionGemma => &elements::FUNCTION_GEMMA,
        Tools::GigaChat3 => &json::GIGACHAT,
        Tools::Granite20bFc => &json::GRANITE_20B,
        Tools::Granite4 => &json::GRANITE_4,
        Tools::Hermes => &json::HERMES,
        Tools::HunyuanA13b => &json::HUNYUAN,
        Tools::HyV3 => &elements::HUNYUAN_3,
        Tools::HyV4 => &elements::HUNYUAN_4,
        Tools::Internlm => &json::INTERNLM,
        Tools::K2Horizon => &elements::K2_HORIZON,
        Tools::KimiK3 => &elements::KIMI_K3,
        Tools::Lfm2 => &pythonic::LFM,
        Tools::Llama4Pythonic => &pythonic::LLAMA_4,
        Tools::Longcat => &json::LONGCAT,
        Tools::MiniCpm5 => &elements::MINICPM,
        Tools::Mistral => &json::MISTRAL,
        Tools::MuseGlimmer => &channels::glimmer::ROW,
        Tools::Olmo3 => &pythonic::OLMO,
        Tools::Phi4MiniJson => &json::PHI_4,
        Tools::PoolsideV1 => &elements::POOLSIDE,
        Tools::Pythonic => &pythonic::PLAIN,
        Tools::Step3 => &elements::STEP_3,
        Tools::Xlam => &json::XLAM,
        _ => return None,
    })
}

pub(crate) fn reasoning_parser<'a>(kind: Reasoning, cx: &'a Context) -> Option<Box<dyn ReasoningParser + 'a>> {
    let switches = ["thinking", "enable_thinking"];
    let is_on = switches.iter().any(|key| cx.template_flag(key) == Some(true));
    let is_unset = switches.iter().all(|key| cx.template_value(key).is_none_or(|value| value.is_null()));
    let effort = cx.template_value("reasoning_effort").and_then(|effort| effort.as_str());
    let off = |is_machine| Box::new(Off(Habits { markers: &THINK, is_machine, ..Habits::default() }));
    Some(match kind {
        Reasoning::DeepSeekV3 | Reasoning::PoolsideV1 if !is_on => off(false),
        Reasoning::Holo2 if !is_on && !is_unset => off(false),
        Reasoning::HyV3 | Reasoning::HyV4 if has_suffixed_markers(cx) => return None,
        Reasoning::HyV3 if effort.is_none_or(|effort| effort == "no_think") => off(false),
        Reasoning::HyV4 if effort == Some("no_think") => off(true),
        Reasoning::DeepSeekR1 | Reasoning::DeepSeekV3 | Reasoning::Holo2 | Reasoning::HyV3 | Reasoning::PoolsideV1 => {
            Box::new(ByToken::new(Style::DeepSeek, cx))
        }
        Reasoning::Ernie45 => Box::new(ByToken::new(Style::Ernie, cx)),
        Reasoning::Granite => Box::<think::Granite>::default(),
        Reasoning::HunyuanA13b => Box::new(think::Answer::new(cx)?),
        Reasoning::HyV4 => Box::new(ByText::hunyuan(cx)),
        Reasoning::K2Horizon => Box::new(ByText::horizon(cx)),
        Reasoning::KimiK3 => Box::new(think::Kimi::new(cx, false)),
        Reasoning::MinimaxM2AppendThink => Box::new(AppendThink(cx.prompt)),
        Reasoning::MinimaxM3 => Box::new(think::MiniMax::new(cx)),
        Reasoning::MuseGlimmer => Box::new(channels::GlimmerReasoning::new()),
        Reasoning::Olmo3 => Box::new(think::Olmo::new(cx)),
        Reasoning::Step3 => Box::new(ByToken::new(Style::Step, cx)),
        _ => return None,
    })
}

/// The settings under which vLLM joins the two parsers in a way of their own.
pub(crate) fn pipeline<'a>(
    tool: Option<Tools>,
    reasoning: Option<Reasoning>,
    cx: &'a Context,
) -> Option<Box<dyn Pipeline + 'a>> {
    Some(match (tool, reasoning) {
        (Some(Tools::GptOss), None) | (None | Some(Tools::GptOss), Some(Reasoning::GptOss)) => {
            Box::new(channels::Harmony::new(cx, tool.is_some()))
        }
        (None, Some(Reasoning::KimiK3)) => Box::new(Relay::new(cx, Some(Box::new(think::Kimi::new(cx, true))), None)),
        _ => return None,
    })
}

/// Some Hunyuan checkpoints end each marker with a suffix, as in `<tool_calls:suffix>`. That is not modelled.
fn has_suffixed_markers(cx: &Context) -> bool {
    let mut tokens = (0..cx.vocabulary.len() as u32).map(|id| cx.vocabulary.bytes(TokenId(id)));
    !cx.has_token("<tool_calls>") && tokens.any(|token| token.starts_with(b"<tool_calls:"))
}
