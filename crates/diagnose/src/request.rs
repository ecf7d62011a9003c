//! The faults that strike whatever the model writes.

use std::collections::BTreeSet;

use maskscope_analysis::Backend;
use maskscope_analysis::lint::{Effect, Severity};
use maskscope_case::{Observation, Output, Source};
use maskscope_serving::{AssumeCompiles, Cause as Why, Target, ToolChoice};
use serde_json::{Value, json};

use crate::run::Run;
use crate::{Cause, PromptView, Stage, Stray, prompt, remedy, stray};

pub(crate) const REFUSED: &str = "request-refused";
const SUPPRESSED: &str = "tools-suppressed";

pub(crate) fn causes(run: &mut Run<'_>, prompt: &PromptView, observations: &[Observation]) -> Vec<Cause> {
    let errors = prompt.findings.iter().filter(|finding| finding.severity == Severity::Error);
    let mut causes: Vec<_> = errors.map(|finding| finding.cause.clone()).collect();
    // Bare tools are often checked with whatever tokenizer is at hand, whose template then says nothing of the server's.
    causes.retain(|cause| cause.code != prompt::FORMAT_MISMATCH || !crate::history::messages(run).is_empty());
    if !lacks_parser(run) {
        causes.extend(refusal(run));
    }
    causes.extend(suppression(run));
    causes.extend(ignored_guide(run));
    // A server that replied did not refuse, whatever these settings would do.
    if observations.iter().any(|seen| seen.response().is_some() && seen.error().is_none()) {
        causes.retain(|cause| !is_refusal(cause));
    }
    causes
}

/// The least request that could have given these outputs: it has each tool that they call, with no schema.
pub(crate) fn implied(observations: &[Observation]) -> Value {
    let with_tools = |names: BTreeSet<String>| json!({"tools": names.iter().map(|name| json!({"type": "function", "function": {"name": name}})).collect::<Value>()});
    // Calls are looked for only where some tool is offered.
    let any = Target::default().decide(&with_tools(["tool".to_owned()].into()), &mut AssumeCompiles);
    let names = observations.iter().flat_map(|seen| {
        let calls = seen.response().into_iter().flat_map(|response| &response.reply.calls);
        let text = if let Output::Text(text) = &seen.output { text.as_str() } else { "" };
        let written = match stray::find(&any, text) {
            Some(Stray::Unparsed(name)) => Some(name),
            _ => serde_json::from_str(text).ok().and_then(|json: Value| {
                let call = json.get(0).unwrap_or(&json);
                call.get("arguments").or(call.get("parameters")).and(call["name"].as_str()).map(str::to_owned)
            }),
        };
        calls.map(|call| call.name.clone()).chain(written)
    });
    Some(names.collect::<BTreeSet<_>>()).filter(|names| !names.is_empty()).map_or(json!({}), with_tools)
}

/// Whether the cause keeps a model from calling a declared tool in the parser's format.
pub(crate) fn prevents_calls(cause: &Cause) -> bool {
    [SUPPRESSED, prompt::TOOLS_MISSING, prompt::FORMAT_MISMATCH].contains(&&*cause.code)
}

pub(crate) fn is_refusal(cause: &Cause) -> bool {
    [REFUSED, crate::history::RAISES].contains(&&*cause.code)
}

/// vLLM refuses tools without a parser, but a case that names none has more likely left it out.
pub(crate) fn lacks_parser(run: &Run<'_>) -> bool {
    run.parser_name().is_none()
        && run.decision().refusal().is_some_and(|reason| reason.flag.as_deref() == Some("--tool-call-parser"))
}

fn refusal(run: &mut Run<'_>) -> Option<Cause> {
    run.session.overview().backend.eq(&Backend::Error).then_some(())?;
    let finding = run.lint().findings.iter().find(|finding| finding.effect == Effect::Error)?.clone();
    let remedy = remedy::first(run, finding.fixes.into_iter().chain(remedy::upgrade(run)), remedy::is_served);
    let pointer = Some(finding.pointer).filter(|pointer| !pointer.is_empty());
    Some(Cause::new(Stage::Request, REFUSED, finding.message, finding.help).at(pointer).cured_by(remedy))
}

/// An output format whose grammar leaves no way to call a tool.
fn suppression(run: &mut Run<'_>) -> Option<Cause> {
    if !is_suppressed(run) {
        return None;
    }
    let fixes = remedy::of_lint(run, |finding| finding.effect == Effect::Suppressed);
    let allows_calls = |run: &mut Run<'_>| (!is_suppressed(run)).then(|| "With it, the masks allow a call.".to_owned());
    let format = run.decision().answer.as_ref()?;
    let message = format!("The model cannot call a tool: the grammar of `{}` masks every call.", format.field());
    let known = crate::Circumstances { suppressed: true, ..Default::default() };
    let cause = Cause::new(Stage::Request, SUPPRESSED, message, crate::cure(crate::Symptom::NoCall, &known).1);
    let cause = cause.because([&run.decision().summary]).at(Some(format!("/{}", format.field())));
    Some(cause.cured_by(remedy::first(run, fixes, allows_calls)))
}

fn is_suppressed(run: &Run<'_>) -> bool {
    let decision = run.decision();
    decision.tool_choice == ToolChoice::Auto
        && decision.refusal().is_none()
        && !decision.tools.is_empty()
        && decision.answer.as_ref().is_some_and(|format| format.enforced)
        && decision.tools.iter().all(|tool| tool.enforcement == maskscope_serving::Enforcement::Absent)
}

fn ignored_guide(run: &mut Run<'_>) -> Option<Cause> {
    run.decision().as_if_guided.as_ref()?;
    let reason = run.decision().reason(Why::GuidedIgnored)?.clone();
    let fixes = remedy::of_lint(run, |finding| Some(&finding.pointer) == reason.pointer.as_ref());
    let applies =
        |run: &mut Run<'_>| run.decision().constraint.as_ref().map(|_| "With it, a grammar applies.".to_owned());
    let cause = Cause::new(Stage::Request, "guided-ignored", reason.text, "Send it as `structured_outputs`.");
    Some(cause.at(reason.pointer).cured_by(remedy::first(run, fixes, applies)))
}

/// What is missing to know each stage, and what was assumed.
pub(crate) fn notes(run: &Run<'_>, prompt: &PromptView, observations: &[Observation]) -> Vec<String> {
    let mut notes = Vec::new();
    if lacks_parser(run) {
        notes.push(
            "No `--tool-call-parser` is given, so the masks and the parser are unknown. Add the server's command."
                .to_owned(),
        );
    } else if run.session.overview().backend == Backend::NotModelled {
        notes.push(run.decision().summary.clone());
    } else if let (Err(error), false) = (&run.handler, observations.is_empty()) {
        notes.push(format!("The reply stage is a guess: {error}."));
    }
    notes.extend(prompt.failure.iter().filter(|failure| !failure.is_refusal()).map(|failure| failure.message.clone()));
    let is_answered =
        observations.iter().any(|seen| matches!(seen.source, Source::Response(_)) && seen.error().is_none());
    let refusal = run.decision().refusal().map(|reason| &reason.text).filter(|_| !lacks_parser(run));
    let refusal =
        refusal.or(prompt.failure.iter().find(|failure| failure.is_refusal()).map(|failure| &failure.message));
    if let Some(refusal) = refusal.filter(|_| is_answered) {
        notes
            .push(format!("These are not the settings that gave this reply, since they refuse the request. {refusal}"));
    }
    notes
}
