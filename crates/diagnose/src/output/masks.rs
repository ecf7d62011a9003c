//! What the model wrote wrongly, and what the masks did about it; and a sound call that they block.

use std::cmp::Reverse;

use maskscope_analysis::lint::{Effect, Finding};
use maskscope_analysis::{Gate, Verdict};
use maskscope_reply::{Blame, Harm, Mode, Rule};
use maskscope_schema::pointer;
use maskscope_serving::{Backend, Enforcement, ToolChoice};

use super::scene::Scene;
use super::work_back;
use crate::cause::{ending, excerpt};
use crate::run::{Run, Written};
use crate::{Cause, Circumstances, Sign, Stage, Symptom, remedy};

/// The masks refuse only the whitespace of a call, so the model writes the same call without it.
pub(super) const SPACING: &str = "spacing-blocked";

const NOT_ENFORCED: &str = "choice-not-enforced";

/// How many faults of one output are explained.
const MAX_SIGNS: usize = 5;

/// How many of lint's fixes are tried, since each compiles the grammar again.
const MAX_TRIES: usize = 8;

/// The parsers' rules for which the reply has a symptom of its own.
const WITH_SYMPTOM: [Rule; 3] = [Rule::UnknownTool, Rule::ArgumentsNotJson, Rule::NoCall];

pub(super) fn causes(run: &mut Run<'_>, scene: &Scene) -> Vec<Cause> {
    let signs = &scene.examination.signs;
    let strikes = scene.strikes.iter().filter(|(strike, mode)| {
        let is_new = !WITH_SYMPTOM.contains(&strike.rule) && scene.sign(Symptom::MalformedJson).is_none();
        strike.blame == Blame::Model
            && strike.harm != Harm::None
            && *mode != Mode::Streamed
            && is_new
            && (!scene.is_rebuilt || !signs.is_empty())
    });
    let mut causes: Vec<_> =
        strikes.map(|(strike, mode)| weigh(run, scene, Cause::of_strike(strike, *mode), None)).collect();
    let is_explained = !causes.is_empty() && scene.reply.calls.is_empty();
    causes.extend(signs.iter().filter(|_| !is_explained).take(MAX_SIGNS).map(|sign| of_sign(run, scene, sign)));
    if causes.is_empty() && scene.response.is_none() {
        causes.extend(blocked(run, scene));
    }
    causes
}

/// The faults of an output that was cut off, but for those that its lost end might have mended.
pub(super) fn before_the_end(run: &mut Run<'_>, scene: &Scene) -> Vec<Cause> {
    let is_settled = |sign: &&Sign| match sign.symptom {
        Symptom::MarkupInValue => true,
        Symptom::RepeatedCall => false,
        _ => sign.call.is_some_and(|call| call + 1 < scene.reply.calls.len()),
    };
    scene.examination.signs.iter().filter(is_settled).take(MAX_SIGNS).map(|sign| of_sign(run, scene, sign)).collect()
}

pub(super) fn of_sign(run: &mut Run<'_>, scene: &Scene, sign: &Sign) -> Cause {
    let known = Circumstances { has_tools: !run.decision().tools.is_empty(), ..Default::default() };
    let mut cause = Cause::of_symptom(Stage::Model, sign.symptom, &sign.detail, &known).at(sign.pointer.as_ref());
    let call = sign.call.map(|index| &scene.reply.calls[index]);
    cause.evidence.extend(match (sign.symptom, call) {
        (Symptom::MalformedJson, Some(call)) => Some(broken_json(&call.arguments)),
        (Symptom::UnknownTool, _) | (_, None) => None,
        (_, Some(call)) => Some(format!("The client gets `{}`.", excerpt(&call.arguments))),
    });
    let read = run.decision().read(&scene.text);
    cause.span =
        read.calls.get(sign.call.unwrap_or(0)).map(|call| call.span.clone()).or(read.answer.map(|(span, _)| span));
    let is_forced = matches!(run.decision().tool_choice, ToolChoice::Required | ToolChoice::Named(_));
    match sign.symptom {
        Symptom::MarkupInValue => {
            cause.because(["The grammar, strict or not, and the parser both take it as the value's text."])
        }
        Symptom::NoCall | Symptom::WrongTool
            if is_forced
                && run.decision().constraint.is_none()
                && run.decision().refusal().is_none()
                && run.session.overview().has_masks =>
        {
            unforced(run, scene, sign)
        }
        Symptom::WrongTool if scene.trace.is_some() && scene.refusal().is_none() => {
            let message = format!(
                "`tool_choice` names one tool, but the grammar of {} allows the others too.",
                run.target.title()
            );
            let cause = Cause::new(Stage::Request, NOT_ENFORCED, message, "Send only that tool in `tools`.");
            cause.because([&sign.detail]).at(Some("/tool_choice"))
        }
        Symptom::UnparsedCall if scene.parsed.is_none() && scene.response.is_some() => {
            Cause { stage: Stage::Parser, ..cause }
                .unless("This parser is not modelled, so try the model's own on the server.")
        }
        Symptom::EmptyReply if scene.refusal().is_none() => cause,
        _ => weigh(run, scene, cause, sign.tool.as_deref()),
    }
}

/// Where JSON goes wrong.
fn broken_json(text: &str) -> String {
    let fault = serde_json::from_str::<serde_json::Value>(text).err().filter(|error| !error.is_eof()).map(|error| {
        let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        text.ceil_char_boundary(line_start + error.column().max(1))
    });
    match fault {
        Some(end) => format!("They go wrong at the last character of `{}`.", ending(&text[..end])),
        None => format!("They break off after `{}`.", ending(text)),
    }
}

/// A forced choice for which the server builds no grammar.
fn unforced(run: &Run<'_>, scene: &Scene, sign: &Sign) -> Cause {
    let message = format!(
        "`tool_choice` demands a call, but {} builds no grammar with these settings, so nothing enforces it.",
        run.target.title()
    );
    let fix = "Check the reply in the client, and retry: this parser cannot force a call.";
    let is_listed = run.request["tool_choice"]["type"] == "allowed_tools";
    let title = "Send only the allowed tools, with `tool_choice: \"required\"`";
    let fixes = (is_listed.then(|| remedy::set(title, "/tool_choice", "required").changing_meaning()).into_iter())
        .chain(remedy::upgrade(run))
        .chain(remedy::without_reasoning_parser(run))
        .chain(remedy::enforcing(run, None));
    let cause = Cause::new(Stage::Request, NOT_ENFORCED, message, fix).because([&run.decision().summary, &sign.detail]);
    cause.at(Some("/tool_choice")).cured_by(remedy::first(run, fixes, remedy::masks(&scene.written)))
}

/// Says what the masks did about a fault of the model's: they refuse it, they let it through, or there were none.
fn weigh(run: &mut Run<'_>, scene: &Scene, mut cause: Cause, tool: Option<&str>) -> Cause {
    if let Some(trace) = scene.refusal() {
        let why = trace.explanation.as_ref().map_or("", |explanation| &explanation.message);
        cause.evidence.push(format!("With these settings the masks rule it out. {why}").trim_end().to_owned());
        cause.fix = "These settings already prevent it. If it recurs, check that the server runs with them.".to_owned();
        return placed(Cause { prevented: true, ..cause }, scene);
    }
    if scene.trace.as_ref().is_some_and(|trace| trace.gate == Some(Gate::NeverStarts)) {
        let fixes = remedy::without_reasoning_parser(run);
        let cause = cause.because(["The grammar waits for reasoning to end, and it never did, so no mask applied."]);
        return cause.cured_by(remedy::first(run, fixes, remedy::masks(&scene.written)));
    }
    let is_held = match tool {
        Some(name) => run.examiner.tool(name).is_some_and(|tool| tool.enforcement == Enforcement::Pinned),
        None => cause.pointer.is_some() && run.decision().answer.as_ref().is_some_and(|format| format.enforced),
    };
    if is_held && scene.trace.is_some() {
        return leaked(run, scene, cause);
    }
    let is_known = run.session.overview().has_masks && !crate::request::lacks_parser(run);
    let tool = tool.filter(|name| run.examiner.tool(name).is_some());
    let remedy = remedy::first(run, remedy::enforcing(run, tool), remedy::masks(&scene.written));
    if is_held {
        cause.fix =
            "The server holds the model to this schema, with masks that are unknown here. Check that it runs with \
            these settings."
                .to_owned();
    } else if run.decision().backend == Backend::NotModelled {
        cause.fix = "Turn on this server's own constraints, or check each call in the client, and retry.".to_owned();
    } else if is_known
        && remedy.is_none()
        && run.decision().constraint.is_none()
        && run.decision().family.is_none()
        && !run.decision().tools.is_empty()
    {
        cause.fix =
            "No grammar can hold this parser's own format, so check each call in the client, and retry.".to_owned();
    }
    cause.because(is_known.then_some(&run.decision().summary)).cured_by(remedy)
}

/// The grammar holds the schema, and accepts this all the same.
fn leaked(run: &mut Run<'_>, scene: &Scene, cause: Cause) -> Cause {
    let place = cause.pointer.clone().unwrap_or_default();
    let is_near = |finding: &Finding| pointer::is_within(&place, pointer::parent(&finding.pointer));
    let mut leaks = run.lint().findings.clone();
    leaks.retain(|finding| matches!(finding.effect, Effect::Leak | Effect::Unproven));
    leaks.sort_by_key(|finding| Reverse((is_near(finding), finding.pointer == place, finding.pointer.len())));
    // One keyword can unhinge the grammar for the values after it, so a far finding counts if its fix works.
    let cured = leaks
        .iter()
        .take(MAX_TRIES)
        .find_map(|finding| Some((finding, remedy::first(run, finding.fixes.clone(), remedy::masks(&scene.written))?)));
    let (finding, remedy) = cured.unzip();
    let finding = finding.or(leaks.first().filter(|finding| is_near(finding)));
    let known = Circumstances { passed_full_grammar: true, ..Default::default() };
    let fix = finding.map_or(crate::cure(Symptom::SchemaMiss, &known).1, |finding| &finding.help).to_owned();
    Cause { stage: Stage::Grammar, fix, ..cause }
        .because(["The grammar is built from this schema, and accepts the output all the same."])
        .because(finding.map(|finding| &finding.rule))
        .at(finding.map(|finding| &finding.pointer))
        .cured_by(remedy)
}

/// A sound output that the model could not have written.
fn blocked(run: &mut Run<'_>, scene: &Scene) -> Option<Cause> {
    let explanation = scene.refusal()?.explanation.clone()?;
    if differs_in_spacing(run, scene) {
        let message = format!("The masks have the model space this call differently. {}", explanation.message);
        return Some(Cause::new(Stage::Grammar, SPACING, message, ""));
    }
    let what = if scene.reply.calls.is_empty() { "output" } else { "call" };
    let message = format!("The masks block this sound {what}. {}", explanation.message);
    let fix = explanation
        .hint
        .unwrap_or_else(|| "Describe the expected form in the prompt, or loosen the schema.".to_owned());
    let place = explanation.origin.and_then(|origin| origin.pointer);
    let fixes = remedy::of_lint(run, |finding| matches!(finding.effect, Effect::Block | Effect::Suppressed));
    let accepts = |run: &mut Run<'_>| {
        let is_accepted = run.trace(&scene.written)?.verdict == Some(Verdict::Accepted);
        is_accepted.then(|| "With it, the masks accept the same output.".to_owned())
    };
    let cause = Cause::new(Stage::Grammar, "blocked", message, fix).at(place).cured_by(remedy::first(
        run,
        fixes.into_iter().take(MAX_TRIES),
        accepts,
    ));
    Some(placed(cause, scene))
}

fn differs_in_spacing(run: &mut Run<'_>, scene: &Scene) -> bool {
    let (Some(first), false) =
        (run.decision().read(&scene.text).calls.first().map(|call| call.span.start), scene.reply.calls.is_empty())
    else {
        return false;
    };
    let calls = work_back::write(run.decision(), &scene.reply.calls, false);
    let opener = run.decision().family.and_then(|family| family.openers().next());
    let start = opener.and_then(|opener| scene.text[..first].rfind(opener)).unwrap_or(first);
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let respelled = Written::text(format!("{}{calls}", &scene.text[..start]));
    squeezed(&scene.text[start..]).starts_with(&squeezed(&calls))
        && run.trace(&respelled).is_some_and(|trace| trace.verdict == Some(Verdict::Accepted))
}

/// Points the cause at the token that the masks refuse, if they do.
pub(super) fn placed(cause: Cause, scene: &Scene) -> Cause {
    let Some(trace) = scene.refusal() else { return cause };
    let step = trace.refused_step().filter(|_| !scene.is_rebuilt);
    Cause { span: trace.refused_span.clone().or(cause.span.clone()), step, ..cause }
}
