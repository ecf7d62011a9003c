//! The causes for one output, reply, error body or log.
//!
//! A [`Scene`] holds what the client got and what the model wrote, one of which is usually inferred from the other.
//! Each module then explains one kind of fault, in an order in which a cause comes before its effects.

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

use self::scene::Scene;
use crate::run::Run;
use crate::{Cause, Mark, Outcome, PromptView, Stages, Symptom, prompt, request};

/// What is known of the request alone.
pub(crate) struct Known<'a> {
    pub(crate) causes: &'a [Cause],
    pub(crate) stages: Stages,
    pub(crate) prompt: &'a PromptView,
}

pub(crate) fn diagnose(run: &mut Run<'_>, observation: &Observation, known: &Known<'_>) -> Result<Outcome, Error> {
    let without_text = |causes: Vec<Cause>, notes| Outcome {
        stages: known.stages.blaming(&causes),
        causes,
        text: None,
        is_rebuilt: false,
        notes,
    };
    if let Some(log) = observation.log() {
        let causes = log::causes(run, log, known);
        let note = causes.is_empty().then(|| "The log holds no line that is known to mean a broken call.".to_owned());
        return Ok(without_text(causes, note.into_iter().collect()));
    }
    let quoted = observation.error().and_then(|error| error_body::quoted_arguments(&error.message));
    let scene = match (observation.error(), quoted) {
        (Some(_), Some(arguments)) => Scene::of_arguments(run, arguments)?,
        (Some(error), None) => {
            return Ok(without_text(vec![error_body::cause(run, &error.message, known)], Vec::new()));
        }
        (None, _) => Scene::new(run, observation)?,
    };

    let mut causes = explain(run, &scene);
    if lacks_a_call(&scene) {
        let is_behind_it = |cause: &&Cause| {
            [request::SUPPRESSED, prompt::TOOLS_MISSING, prompt::FORMAT_MISMATCH].contains(&&*cause.code)
        };
        causes.splice(0..0, known.causes.iter().filter(is_behind_it).cloned());
    }
    let is_judged = scene.parsed.is_some() || matches!(observation.source, Source::Response(_));
    let stages = Stages { reply: Mark::known(is_judged), ..known.stages }.blaming(&causes);
    Ok(Outcome { causes, stages, text: Some(scene.text), is_rebuilt: scene.is_rebuilt, notes: scene.notes })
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
            let own =
                unread.or_else(|| parser::damaged_arguments(run, scene)).unwrap_or_else(|| masks::causes(run, scene));
            causes.splice(0..0, own);
        }
    } else {
        causes.extend(masks::before_the_end(run, scene));
    }
    causes.extend(parser::stream_differences(run, scene));
    let mut seen = std::collections::HashSet::new();
    causes.retain(|cause| seen.insert((cause.code.clone(), cause.message.clone())));
    causes
}

/// Whether the model failed to call a declared tool in the parser's format, as it will if the request misled it.
fn lacks_a_call(scene: &Scene) -> bool {
    [Symptom::NoCall, Symptom::UnknownTool, Symptom::UnparsedCall]
        .into_iter()
        .any(|symptom| scene.sign(symptom).is_some())
}
