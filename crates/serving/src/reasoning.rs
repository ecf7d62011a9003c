//! Where the grammar starts when the server has a reasoning parser.

use serde_json::Value;

use crate::request::flag;
use crate::{Cause, Reason, Server};

const FLAG: &str = "--reasoning-parser";
const THINK_END: &str = "</think>";

/// Holds the grammar back until the model's reasoning ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReasoningGate {
    /// The marker that closes reasoning. The grammar starts after it.
    pub end: &'static str,
    /// A call opener that also ends reasoning. The grammar starts with it.
    pub implied_end: Option<&'static str>,
}

impl ReasoningGate {
    /// The byte of `output` at which the grammar starts, or `None` if reasoning never ends.
    pub fn grammar_start(&self, output: &[u8]) -> Option<usize> {
        let find = |marker: &str| output.windows(marker.len()).position(|window| window == marker.as_bytes());
        let closed = find(self.end).map(|at| at + self.end.len());
        closed.into_iter().chain(self.implied_end.and_then(find)).min()
    }
}

/// Whether the model reasons unless `chat_template_kwargs` says otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Thinks {
    ByDefault,
    OnRequest,
}

const fn gate(end: &'static str, implied_end: Option<&'static str>) -> ReasoningGate {
    ReasoningGate { end, implied_end }
}

static GATES: [(ReasoningGate, Thinks, &[&str]); 15] = [
    (
        gate(THINK_END, Some("<tool_call>")),
        Thinks::ByDefault,
        &["qwen3", "glm45", "glm47", "ling3", "mimo", "minicpmv", "nemotron_v3", "step3p5", "granite_thinking_parser"],
    ),
    (
        gate(THINK_END, None),
        Thinks::ByDefault,
        &["deepseek_r1", "ernie45", "holo2", "hy_v3", "hy_v4", "minimax_m2_append_think", "olmo3", "step3", "step5"],
    ),
    (gate(THINK_END, None), Thinks::OnRequest, &["deepseek_v3"]),
    (gate(THINK_END, Some("<｜DSML｜tool_calls>")), Thinks::ByDefault, &["deepseek_v4"]),
    (gate(THINK_END, Some("<｜DSML｜ calls>")), Thinks::ByDefault, &["deepseek_v41"]),
    (gate(THINK_END, Some("<|tool_calls_section_begin|>")), Thinks::ByDefault, &["kimi_k2"]),
    (gate("<|close|>think<|sep|>", None), Thinks::ByDefault, &["kimi_k3"]),
    (gate(THINK_END, Some("<minimax:tool_call>")), Thinks::ByDefault, &["minimax_m2"]),
    (gate("</mm:think>", None), Thinks::ByDefault, &["minimax_m3"]),
    (gate(THINK_END, Some("<zyphra_tool_call>")), Thinks::ByDefault, &["zaya"]),
    (gate("</seed:think>", Some("<seed:tool_call>")), Thinks::ByDefault, &["seed_oss"]),
    (gate("<channel|>", Some("<|tool_call>")), Thinks::OnRequest, &["gemma4"]),
    (gate("<|END_THINKING|>", None), Thinks::ByDefault, &["cohere_command3", "cohere_command4"]),
    (gate("</think>\n", Some("<tool_call>")), Thinks::ByDefault, &["ripple"]),
    (gate("<|plamo:end_think:plamo|>", Some("<|plamo:begin_tool_requests:plamo|>")), Thinks::ByDefault, &["plamo3"]),
];

/// gpt-oss needs no gate, since its tags describe the reasoning too.
pub(crate) const HARMONY_PARSER: &str = "openai_gptoss";

/// The values of `--reasoning-parser` that are modelled.
pub fn reasoning_parsers() -> impl Iterator<Item = &'static str> {
    GATES.iter().flat_map(|(_, _, names)| names.iter().copied()).chain([HARMONY_PARSER])
}

/// The gate, if any, and the reason for it. Silent when the server has no reasoning parser.
pub(crate) fn gate_for(body: &Value, server: &Server) -> Result<(Option<ReasoningGate>, Option<Reason>), Reason> {
    let Some(name) = server.reasoning_parser() else {
        return Ok((None, None));
    };
    let at_once = |why: &str| Reason::new(Cause::Reasoning, format!("The grammar binds from the first token: {why}."));
    let open = |reason| Ok((None, Some(reason)));
    if name == HARMONY_PARSER {
        return open(at_once("it describes Harmony's analysis channel too").flag(FLAG));
    }
    if server.config().enable_in_reasoning == Some(true) {
        return open(at_once("`enable_in_reasoning` is on").flag("--structured-outputs-config.enable_in_reasoning"));
    }
    if flag(body, "", "include_reasoning")? == Some(false) {
        return open(at_once("`include_reasoning` is false").at("/include_reasoning"));
    }
    let Some(&(gate, thinks, _)) = GATES.iter().find(|(_, _, names)| names.contains(&name)) else {
        let text = format!("Where `{name}` sees reasoning end is not modelled, so give only the output after it.");
        return open(Reason::new(Cause::NotModelled, text).flag(FLAG));
    };
    match thinking_switch(body) {
        Some((pointer, false)) => open(at_once("the request turns thinking off").at(pointer)),
        None if thinks == Thinks::OnRequest => open(at_once("the request does not turn thinking on").flag(FLAG)),
        _ => {
            let implied = gate.implied_end.map(|marker| format!(", or at `{marker}` if that comes first"));
            let text = format!("The grammar starts after `{}`{}.", gate.end.trim_end(), implied.unwrap_or_default());
            Ok((Some(gate), Some(Reason::new(Cause::Reasoning, text).flag(FLAG))))
        }
    }
}

/// The field that turns thinking on or off. Templates then close reasoning in the prompt, or leave it open.
fn thinking_switch(body: &Value) -> Option<(&'static str, bool)> {
    let switches = ["/chat_template_kwargs/enable_thinking", "/chat_template_kwargs/thinking"];
    let by_template = switches.into_iter().filter_map(|pointer| Some((pointer, body.pointer(pointer)?.as_bool()?)));
    let by_effort = || body["reasoning_effort"].as_str().map(|effort| ("/reasoning_effort", effort != "none"));
    by_template.max_by_key(|&(_, on)| on).or_else(by_effort)
}
