//! A real reply whose arguments are not JSON, which either the model or the parser may have broken.

use maskscope_case::Call;
use maskscope_reply::Rule;
use maskscope_serving::Version;

use super::scene::Scene;
use super::{limit, masks, parser, work_back};
use crate::cause::{TOKEN_IDS, ending};
use crate::examine::parse_arguments;
use crate::run::{Run, Written, is_masked};
use crate::{Cause, Stage, Symptom, remedy};

pub(super) fn causes(run: &mut Run<'_>, scene: &Scene) -> Option<Vec<Cause>> {
    let causes = by_model_or_parser(run, scene)?;
    Some(limit::unreported(run, scene).into_iter().chain(causes).collect())
}

fn by_model_or_parser(run: &mut Run<'_>, scene: &Scene) -> Option<Vec<Cause>> {
    let response = scene.response.as_ref()?;
    let sign = scene.sign(Symptom::MalformedJson)?;
    let call = &scene.reply.calls[sign.call?];
    let is_reproduced = scene.is_reproduced();
    let whole = scene.parsed.as_ref().map_or(&[][..], |parsed| &parsed.whole.calls);
    let is_text_sound = !whole.is_empty() && whole.iter().all(|call| parse_arguments(&call.arguments).is_ok());
    let is_known_habit = is_reproduced && is_text_sound;

    if !scene.is_rebuilt {
        // A known habit is among the stream's differences.
        let unknown = || by_parser(run, scene, call, false).because(["The reply's token ids spell a sound call."]);
        return is_text_sound.then(|| Vec::from_iter((!is_reproduced).then(unknown)));
    }
    let literal = after_reasoning(run, &scene.reply.calls);
    let proof = if run.decision().writes_elements() {
        Some("The model writes no JSON in this format: the parser makes it.")
    } else {
        let is_masked = run.trace(&literal).is_some_and(|trace| is_masked(&trace, &literal));
        is_masked.then_some("The grammar cannot close a call with these arguments, so the model did not write them.")
    };
    let parser = by_parser(run, scene, call, is_known_habit).because(proof).unless(TOKEN_IDS);
    if proof.is_some() {
        return Some(vec![parser]);
    }
    let model = masks::of_sign(run, scene, sign).unless(TOKEN_IDS);
    let lacks_only_its_end = response.streamed && work_back::closed(&call.arguments).is_some();
    Some(if is_known_habit || lacks_only_its_end {
        vec![parser, model]
    } else if is_reproduced {
        vec![model]
    } else {
        vec![model, parser]
    })
}

fn by_parser(run: &Run<'_>, scene: &Scene, call: &Call, is_known_habit: bool) -> Cause {
    let is_streamed = scene.response.as_ref().is_some_and(|response| response.streamed);
    let lost = work_back::closed(&call.arguments)
        .filter(|_| is_streamed)
        .map(|closed| closed[call.arguments.len()..].to_owned());
    let cause = match &lost {
        Some(lost) => {
            let message = format!("The stream lost the `{lost}` that ends the arguments of `{}`.", call.name);
            Cause::new(Stage::Parser, Rule::LastBraceLost.code(), message, Rule::LastBraceLost.cure())
        }
        None => {
            let message = format!("The arguments of `{}` were broken after the model wrote them.", call.name);
            Cause::new(
                Stage::Parser,
                "arguments-damaged",
                message,
                "Upgrade the server, and check any proxy before it.",
            )
        }
    };
    let latest = Version::LATEST;
    let habit = match is_known_habit {
        true => Some(format!("vLLM {latest}'s parser does just this to a sound call.")),
        false => (lost.is_some() && scene.parsed.is_some() && run.decision().family.is_some()).then(|| {
            format!(
                "vLLM {latest}'s parser keeps it. Older streaming parsers drop it when several tokens arrive at once."
            )
        }),
    };
    let meant: Vec<_> = scene.reply.calls.iter().map(|call| work_back::as_meant(run, call)).collect();
    let meant = if scene.is_rebuilt && !is_known_habit { after_reasoning(run, &meant) } else { scene.written.clone() };
    let remedy = remedy::first(run, parser::unstreamed(run), |run| {
        Some(format!("With it, the complete call reaches the client as {}.", remedy::delivered(run, &meant)?))
    });
    cause.because([format!("The client got `{}`.", ending(&call.arguments))]).because(habit).cured_by(remedy)
}

fn after_reasoning(run: &Run<'_>, calls: &[Call]) -> Written {
    let end = run.decision().reasoning.map_or("", |gate| gate.end);
    Written::text(format!("{end}{}", work_back::write(run.decision(), calls, false)))
}
