//! The causes for one output, reply, error body or log.
//!
//! A [`Scene`] holds what the client got and what the model wrote, one of which is usually inferred from the other.
//! Each module then explains one kind of fault, in an order in which a cause comes before its effects.

mod damaged;
mod error_body;
mod limit;
mod log;
mod masks;
mod parser;
mod retyped;
mod scene;
mod unread;
mod work_back;

use maskscope_analysis::Error;
use maskscope_case::{Observation, Source};
use maskscope_reply::{Harm, Rule};

use self::scene::Scene;
use crate::run::Run;
use crate::{Cause, Mark, Outcome, PromptView, Stages, Symptom, request};

const OTHER_SETTINGS: &str =
    "These settings would mask this reply as it is rebuilt here, so the server may run with others.";

/// What is known of the request alone.
pub(crate) struct Known<'a> {
    pub(crate) causes: &'a [Cause],
    /// Before any is blamed.
    pub(crate) stages: Stages,
    pub(crate) prompt: &'a PromptView,
}

/// Also says whether the client gets a call to a declared tool.
pub(crate) fn diagnose(
    run: &mut Run<'_>,
    observation: &Observation,
    known: &Known<'_>,
) -> Result<(Outcome, bool), Error> {
    let without_text = |causes: Vec<Cause>, notes| {
        (Outcome { stages: known.stages.blaming(&causes), causes, text: None, is_rebuilt: false, notes }, false)
    };
    if let Some(log) = observation.log() {
        let causes = log::causes(run, log, known);
        let note = causes.is_empty().then(|| "The log holds no line that is known to mean a broken call.".to_owned());
        return Ok(without_text(causes, note.into_iter().collect()));
    }
    let quoted = observation.error().and_then(|error| error_body::quoted_arguments(&error.message));
    let mut scene = match (observation.error(), quoted) {
        (Some(_), Some(arguments)) => Scene::of_arguments(run, arguments)?,
        (Some(error), None) => {
            return Ok(without_text(vec![error_body::cause(run, &error.message, known)], Vec::new()));
        }
        (None, _) => Scene::new(run, observation)?,
    };

    let mut causes = explain(run, &scene);
    let harmless: Vec<_> = causes.extract_if(.., |cause| is_harmless(run, &scene, cause)).collect();
    scene.notes.extend(harmless.into_iter().map(|cause| format!("The call is not harmed by this: {}", cause.message)));
    if causes.is_empty() && scene.response.is_some() {
        let refusal = scene.refusal().and_then(|trace| trace.explanation.as_ref());
        let note = refusal.map(|why| format!("{OTHER_SETTINGS} {}", why.message));
        scene.notes.extend(note);
    }
    if lacks_a_call(&scene) {
        causes.splice(0..0, known.causes.iter().filter(|cause| request::prevents_calls(cause)).cloned());
    }
    // A parser that is not modelled is cleared only by a reply in which no call is lost.
    let is_judged = scene.parsed.is_some()
        || (matches!(observation.source, Source::Response(_)) && scene.examination.stray.is_none());
    let stages = Stages { reply: Mark::known(is_judged), ..known.stages }.blaming(&causes);
    let has_call =
        scene.refusal().is_none() && scene.reply.calls.iter().any(|call| run.examiner.tool(&call.name).is_some());
    Ok((Outcome { causes, stages, text: Some(scene.text), is_rebuilt: scene.is_rebuilt, notes: scene.notes }, has_call))
}

fn explain(run: &mut Run<'_>, scene: &Scene) -> Vec<Cause> {
    let mut causes = limit::causes(run, scene);
    if causes.is_empty() {
        causes.extend(parser::stop_string(run, scene));
    }
    let was_ended = !causes.is_empty();
    if !was_ended {
        causes.extend(retyped::cause(run, scene));
        causes.extend(parser::misreadings(run, scene, !causes.is_empty()));
        if !causes.iter().any(parser::breaks_calls) {
            let unread = unread::cause(run, scene).map(|cause| vec![cause]);
            let own = unread.or_else(|| damaged::causes(run, scene)).unwrap_or_else(|| masks::causes(run, scene));
            causes.splice(0..0, own);
        }
        causes.extend(limit::needless_repeats(run, scene));
    } else {
        causes.extend(masks::before_the_end(run, scene));
    }
    causes.extend(parser::stream_differences(run, scene));
    let mut seen = std::collections::HashSet::new();
    causes.retain(|cause| seen.insert((cause.code.clone(), cause.message.clone())));
    causes
}

/// Whether a predicted call reaches the client intact all the same.
fn is_harmless(run: &Run<'_>, scene: &Scene, cause: &Cause) -> bool {
    let lacks_reasoning_parser = run.target.flags.reasoning_parser_name().is_none() && cause.remedy.is_some();
    let soils_only_text = Rule::ALL.iter().any(|rule| rule.code() == cause.code && rule.harm() == Harm::Text);
    let is_predicted_call = scene.response.is_none() && !scene.reply.calls.is_empty();
    is_predicted_call && (cause.code == masks::SPACING || (soils_only_text && !lacks_reasoning_parser))
}

/// Whether the model failed to call a declared tool in the parser's format, as it will if the request misled it.
fn lacks_a_call(scene: &Scene) -> bool {
    [Symptom::NoCall, Symptom::UnknownTool, Symptom::UnparsedCall]
        .into_iter()
        .any(|symptom| scene.sign(symptom).is_some())
}
