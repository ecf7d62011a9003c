//! An output that was ended from outside, and any loop that took it there.

use maskscope_analysis::Verdict;
use maskscope_analysis::lint::Effect;
use maskscope_serving::{Route, ToolChoice};

use super::scene::Scene;
use super::work_back;
use crate::cause::{ending, excerpt};
use crate::run::Run;
use crate::{Cause, Circumstances, Stage, Symptom, remedy};

/// The request's fields that limit an output, over all routes. The first that is set counts.
const LIMITS: [&str; 3] = ["max_completion_tokens", "max_output_tokens", "max_tokens"];

/// A run of whitespace this long is no indentation.
const WHITESPACE_RUN: usize = 100;

/// Asking twice for the same thing can be meant. This often, it rarely is.
const NEEDLESS_REPEATS: usize = 3;

/// An output loops if its last bytes repeat this often, and for this long.
const REPEATS: usize = 5;
const LOOP_BYTES: usize = 200;

pub(super) fn causes(run: &mut Run<'_>, scene: &Scene) -> Vec<Cause> {
    let ended_for_repeating = scene.sign(Symptom::Repetition);
    if !scene.written.is_cut_off && ended_for_repeating.is_none() {
        return Vec::new();
    }
    let stuck = scene.sign(Symptom::RepeatedCall).map(|sign| {
        repeated_call(run, scene, format!("The model repeated one call until the output was ended. {}", sign.detail))
    });
    let looping = stuck.or_else(|| whitespace(run, scene)).or_else(|| {
        let unit = repeating_end(&scene.text).map(|unit| format!("The model is stuck repeating `{}`.", excerpt(&unit)));
        let message = unit.or(ended_for_repeating.map(|sign| sign.detail.clone()))?;
        Some(Cause::of_symptom(Stage::Model, Symptom::Repetition, message, &Circumstances::default()))
    });
    let limit = scene.written.is_cut_off.then(|| cut_off(run, scene, looping.is_some()));
    looping.into_iter().chain(limit).collect()
}

/// A stream that breaks off inside a value, with nothing to show that tokens were left.
pub(super) fn unreported(run: &Run<'_>, scene: &Scene) -> Option<Cause> {
    let response = scene.response.as_ref().filter(|response| response.streamed && scene.is_rebuilt)?;
    let arguments = &scene.reply.calls.last()?.arguments;
    let breaks_off = serde_json::from_str::<serde_json::Value>(arguments).is_err_and(|error| error.is_eof());
    let lacks_only_brackets =
        work_back::closed(arguments).is_some_and(|closed| !closed[arguments.len()..].contains('"'));
    let limit = limit_of(run);
    if !breaks_off || lacks_only_brackets || limit.zip(response.completion_tokens).is_some() {
        return None;
    }
    let message = "The stream breaks off inside the arguments, as it does when the token limit cuts a call.";
    let label = match scene.finish_reason.as_deref() {
        Some(reason) => {
            format!("`finish_reason` says `{reason}`, as older releases label any stream that holds a call.")
        }
        None => "The stream has no `finish_reason`, so its connection may have closed early instead.".to_owned(),
    };
    let cause = Cause::of_symptom(Stage::Limit, Symptom::CutOff, message, &Circumstances::default());
    let cause = cause.because([format!("The arguments end in `{}`.", ending(arguments)), label]);
    let settle = "Send `stream_options: {\"include_usage\": true}`, and compare `completion_tokens` with `max_tokens`.";
    Some(cause.at(limit.map(|(field, _)| format!("/{field}"))).unless(settle))
}

fn limit_of(run: &Run<'_>) -> Option<(&'static str, u64)> {
    LIMITS.iter().find_map(|&field| Some((field, run.request[field].as_u64()?)))
}

fn cut_off(run: &Run<'_>, scene: &Scene, is_looping: bool) -> Cause {
    let limit = limit_of(run);
    let used = scene.response.as_ref().and_then(|response| response.completion_tokens);
    let part = match &scene.reply {
        reply if !reply.calls.is_empty() || scene.examination.stray.is_some() => "a call off",
        reply if reply.content.is_empty() && !reply.reasoning.is_empty() => {
            "the output off while the model was still reasoning"
        }
        _ => "the output off",
    };
    let mut cause = Cause::of_symptom(
        Stage::Limit,
        Symptom::CutOff,
        format!("The token limit cut {part}."),
        &Circumstances::default(),
    );
    let is_context = limit.is_none_or(|(_, limit)| used.is_some_and(|used| used < limit));
    cause.evidence.extend(match (limit, used) {
        (Some((field, limit)), Some(used)) if used >= limit => {
            Some(format!("It has {used} tokens, and `{field}` is {limit}."))
        }
        (Some((field, limit)), Some(used)) => {
            Some(format!("It has {used} tokens, fewer than `{field}`, {limit}: the context was full."))
        }
        (Some(_), None) => None,
        (None, _) => {
            Some("The request sets no limit, so it met the server's default, or the end of the context.".to_owned())
        }
    });
    cause.evidence.extend(match scene.finish_reason.as_deref() {
        Some("length") => Some("`finish_reason` is `length`.".to_owned()),
        Some(other) => {
            Some(format!("`finish_reason` says `{other}`, as older releases label any stream that holds a call."))
        }
        None => None,
    });
    let is_accepted = scene.trace.as_ref().is_some_and(|trace| trace.verdict != Some(Verdict::Rejected));
    cause.evidence.extend(is_accepted.then(|| "The grammar accepts all that was written.".to_owned()));
    cause.evidence.extend((!scene.text.is_empty()).then(|| format!("It ends in `{}`.", ending(&scene.text))));
    cause.span = Some(scene.text.len()..scene.text.len());
    cause.pointer = limit.map(|(field, _)| format!("/{field}"));

    match limit {
        _ if is_looping => cause.fix = "End the loop first: a higher limit only makes it longer.".to_owned(),
        Some((field, limit)) if !is_context => {
            let higher = limit.saturating_mul(4).max(1024);
            let fix = remedy::set(format!("Raise `{field}` to {higher}"), &format!("/{field}"), higher);
            let has_room = |run: &mut Run<'_>| {
                remedy::is_served(run).map(|served| format!("{served} How many tokens the model needs is not known."))
            };
            cause = cause.cured_by(remedy::first(run, [fix], has_room));
        }
        Some(_) => cause.fix = "Shorten the prompt, or raise the server's `--max-model-len`.".to_owned(),
        None => {
            cause.fix =
                "Send a higher `max_tokens`. If the context is full, raise the server's `--max-model-len`.".to_owned()
        }
    }
    cause
}

/// The same call over and over, in an output that ended by itself.
pub(super) fn needless_repeats(run: &Run<'_>, scene: &Scene) -> Option<Cause> {
    let calls = &scene.reply.calls;
    let repeats = calls.chunk_by(|a, b| a == b).find(|repeats| repeats.len() >= NEEDLESS_REPEATS)?;
    let message = format!("The same call to `{}` comes {} times in a row.", excerpt(&repeats[0].name), repeats.len());
    Some(repeated_call(run, scene, message).unless("See whether the messages ask for that."))
}

fn repeated_call(run: &Run<'_>, scene: &Scene, message: String) -> Cause {
    let field = match run.target.route {
        Route::Messages => ("/tool_choice/disable_parallel_tool_use", true),
        _ => ("/parallel_tool_calls", false),
    };
    let title = format!("Send `{}: {}`", field.0.rsplit('/').next().unwrap_or_default(), field.1);
    let fix = remedy::set(title, field.0, field.1).changing_meaning();
    let allowed = match run.decision().tool_choice {
        ToolChoice::Required => "A required call means one or more, so the grammar allows any number.",
        _ => "Nothing in the request limits the number of calls.",
    };
    let cause = Cause::of_symptom(Stage::Model, Symptom::RepeatedCall, message, &Circumstances::default());
    let cause = cause.because((!run.decision().single_call).then_some(allowed));
    let remedy = remedy::first(run, [fix], remedy::masks(&scene.written));
    cause.at(run.request.get("tool_choice").map(|_| "/tool_choice")).cured_by(remedy)
}

fn whitespace(run: &mut Run<'_>, scene: &Scene) -> Option<Cause> {
    let start = scene.text.trim_end().len();
    let length = Some(scene.text.len() - start).filter(|&length| length >= WHITESPACE_RUN)?;
    scene.trace.as_ref().filter(|_| scene.refusal().is_none())?;
    let fix = crate::cure(Symptom::CutOff, &Circumstances { ends_in_whitespace: true, ..Default::default() }).1;
    let message =
        format!("The output ends in {length} characters of whitespace, which the grammar allows without end.");
    let fixes = remedy::of_lint(run, |finding| finding.effect == Effect::Loop);
    let cause =
        Cause { span: Some(start..scene.text.len()), ..Cause::new(Stage::Grammar, "whitespace-loop", message, fix) };
    Some(cause.cured_by(remedy::first(run, fixes, remedy::masks(&scene.written))))
}

/// The shortest text that the output ends by repeating.
fn repeating_end(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let period = (1..=LOOP_BYTES).find(|&period| {
        let tail = bytes.len().checked_sub((period * REPEATS).max(LOOP_BYTES)).map(|start| &bytes[start..]);
        tail.is_some_and(|tail| tail[period..] == tail[..tail.len() - period])
    })?;
    Some(text[text.floor_char_boundary(text.len() - period)..].to_owned())
}
