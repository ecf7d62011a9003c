//! What vLLM's decision means for the user, and advice that goes with the model's family.

use maskscope_serving::{Backend, Cause, ToolChoice};
use maskscope_session::{caveats, text};
use rustc_hash::FxHashSet;

use crate::{Kind, Linter, Severity, fixes};

/// What one host reports of constrained tool calling, by tag model.
const REPORTS: [(&str, &str); 5] = [
    ("kimi", "valid calls rising from 92% to 100% for Kimi K2.6"),
    ("deepseek_v4", "100% valid calls for DeepSeek V4 Flash"),
    ("harmony", "that its users saw regressions for gpt-oss-20b"),
    ("qwen_3_coder", "that its users saw regressions for Qwen 3.6"),
    ("glm_4_7", "that its users saw regressions for GLM 5.1"),
];

pub(crate) fn decision(linter: &mut Linter) {
    let decision = linter.decision;
    if let Some(error) = linter.session.overview().error.clone() {
        let is_uncompilable = decision.refusal().is_none_or(|reason| reason.cause == Cause::Uncompilable);
        let code = if is_uncompilable { Kind::Uncompilable } else { Kind::RequestRefused };
        linter.report(code, error.pointer, error.message);
        return;
    }
    for reason in &decision.reasons {
        let (code, fixes) = match reason.cause {
            Cause::GuidedIgnored => (Kind::GuidedIgnored, fixes::move_guided(linter.request, reason)),
            Cause::FormatDropped => (Kind::FormatDropped, Vec::new()),
            Cause::Ignored => (Kind::SettingIgnored, Vec::new()),
            Cause::NotModelled => (Kind::NotModelled, Vec::new()),
            Cause::Assumed => (Kind::Assumed, Vec::new()),
            Cause::Backend if decision.backend != Backend::Xgrammar => (Kind::OtherBackend, Vec::new()),
            _ => continue,
        };
        linter.report(code, reason.pointer.clone().unwrap_or_default(), &reason.text).fixes = fixes;
    }
    match decision.backend {
        Backend::None => no_grammar(linter),
        Backend::Xgrammar if linter.automaton.is_none() => {
            let why = linter.session.overview().not_modelled.last().cloned().unwrap_or_default();
            linter.report(Kind::NotModelled, "", why);
        }
        _ => {}
    }
    grammar_caveats(linter);
    duplicate_names(linter);
    if decision.tool_choice != ToolChoice::None {
        family_advice(linter);
    }
}

fn grammar_caveats(linter: &mut Linter) {
    let Some(grammar) = linter.automaton.as_ref().map(|automaton| automaton.grammar().clone()) else { return };
    let of_release = caveats::of_release(&grammar, linter.decision, &linter.session.target);
    let not_modelled = caveats::not_modelled(&grammar, linter.decision);
    for (kind, notes) in [(Kind::XgrammarRelease, of_release), (Kind::NotModelled, not_modelled)] {
        for note in notes {
            linter.report(kind, note.pointer.unwrap_or_default(), note.text);
        }
    }
}

fn no_grammar(linter: &mut Linter) {
    let decision = linter.decision;
    let wants_calls = decision.tool_choice != ToolChoice::None;
    let fixes = if wants_calls { fixes::enforce(linter, None) } else { Vec::new() };
    let finding = linter.report(Kind::NoGrammar, if wants_calls { "/tools" } else { "" }, &decision.summary);
    finding.fixes = fixes;
    if !wants_calls {
        finding.severity = Severity::Note;
    }
}

fn duplicate_names(linter: &mut Linter) {
    let mut seen = FxHashSet::default();
    for tool in linter.decision.tools.iter().filter(|tool| !seen.insert(&tool.name)) {
        let message = format!("An earlier tool is also named {}.", text::quote(&tool.name));
        linter.report(Kind::DuplicateTool, tool.name_pointer(), message);
    }
}

fn family_advice(linter: &mut Linter) {
    let Some(family) = linter.decision.family else { return };
    if let Some((_, report)) = REPORTS.iter().find(|(name, _)| *name == family.name) {
        let message = format!("With constraints on, one host, Ubicloud, reports {report}. We have not measured this.");
        linter.report(Kind::FamilyReport, "", message);
    }
    let is_split = |marker: &&&str| linter.session.encode(marker).is_ok_and(|tokens| tokens.len() > 1);
    let split: Vec<_> = family.markers.iter().filter(is_split).map(text::quote).collect();
    if !split.is_empty() {
        let message = format!("This tokenizer has no single token for {}.", text::any_of(&split));
        linter.report(Kind::MarkerSplit, "", message);
    }
}
