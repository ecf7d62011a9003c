//! What the server's parsers did to the output.

use maskscope_analysis::lint::Fix;
use maskscope_reply::{Blame, Harm, Mode, Rule, Strike};
use maskscope_serving::Version;
use serde_json::json;

use super::scene::Scene;
use super::{masks, work_back};
use crate::cause::{TOKEN_IDS, ending, excerpt};
use crate::remedy::Changing;
use crate::run::{Run, Written};
use crate::{Cause, Stage, Symptom, remedy};

/// The rules that show in a saved reply, whatever the model wrote to trip them.
const VISIBLE: [Rule; 3] = [Rule::MarkerInText, Rule::ReasoningNeverEnds, Rule::CallInReasoning];

/// One of the request's `stop` strings, inside a call.
pub(super) fn stop_string(run: &Run<'_>, scene: &Scene) -> Option<Cause> {
    let field = ["stop", "stop_sequences"]
        .into_iter()
        .find(|field| !run.request[field].is_null() && run.request[field] != json!([]))?;
    let fix = remedy::remove(format!("Remove `{field}`"), &format!("/{field}"));
    let cause = |message: &str| {
        Cause::new(Stage::Request, Rule::StopString.code(), message, Rule::StopString.cure())
            .at(Some(format!("/{field}")))
    };
    if scene.is_rebuilt {
        let is_unclosed = match scene.reply.calls.last() {
            Some(call) => serde_json::from_str::<serde_json::Value>(&call.arguments)
                .is_err_and(|error| error.is_eof() && !call.arguments.is_empty()),
            None => run
                .decision()
                .read(&scene.text)
                .calls
                .iter()
                .any(|call| call.arguments == maskscope_serving::Written::Unfinished),
        };
        let message =
            "The call breaks off, and the request has `stop` strings, which end an output even inside a call.";
        return is_unclosed.then(|| cause(message).unless("See whether the reply's `stop_reason` names one of them."));
    }
    let (strike, _) = scene.strikes.iter().find(|(strike, _)| strike.rule == Rule::StopString)?;
    let is_broken =
        !scene.examination.signs.is_empty() || scene.strikes.iter().any(|(strike, _)| strike.harm == Harm::Call);
    let remedy = remedy::first(run, is_broken.then_some(fix), remedy::delivers(&scene.written))?;
    let cause = cause("One of the request's `stop` strings ends the output before the call is complete.");
    Some(Cause { span: Some(strike.span.clone()), ..cause }.cured_by(Some(remedy)))
}

/// The rules that strike the whole reply, and that are not the model's doing.
pub(super) fn misreadings(run: &Run<'_>, scene: &Scene, is_retyping_explained: bool) -> Vec<Cause> {
    let is_misreading = |(strike, mode): &&(Strike, Mode)| {
        let is_explained = is_retyping_explained && matches!(strike.rule, Rule::TypeLost | Rule::ValueRetyped);
        *mode != Mode::Streamed
            && matches!(strike.blame, Blame::Parser | Blame::Request)
            && !is_explained
            && counts(scene, strike)
    };
    scene.strikes.iter().filter(is_misreading).map(|(strike, mode)| of_strike(run, scene, strike, *mode)).collect()
}

/// Whether a cause from this module accounts for a broken call.
pub(super) fn breaks_calls(cause: &Cause) -> bool {
    Rule::ALL.iter().any(|rule| rule.code() == cause.code && rule.harm() == Harm::Call)
}

pub(super) fn stream_differences(run: &Run<'_>, scene: &Scene) -> Vec<Cause> {
    let calls_differ =
        scene.response.is_none() && scene.parsed.as_ref().is_some_and(|it| it.whole.calls != it.streamed.calls);
    let in_stream =
        scene.strikes.iter().filter(|(strike, mode)| *mode == Mode::Streamed && strike.blame == Blame::Parser);
    let mut strikes: Vec<_> = in_stream.clone().filter(|(strike, _)| counts(scene, strike)).collect();
    // Calls that differ only in their spelling harm no one who parses them, but they do differ.
    if calls_differ && !strikes.iter().any(|(strike, _)| strike.harm == Harm::Call) {
        strikes.extend(in_stream.filter(|(strike, _)| strike.harm == Harm::None).take(1));
    }
    // `damaged_arguments` has weighed these against the model's own doing.
    strikes.retain(|(strike, _)| {
        !scene.is_rebuilt || strike.harm != Harm::Call || scene.sign(Symptom::MalformedJson).is_none()
    });
    strikes.into_iter().map(|(strike, mode)| of_strike(run, scene, strike, *mode)).collect()
}

/// A guess at the model's text must not invent faults that the reply does not show.
fn counts(scene: &Scene, strike: &Strike) -> bool {
    let is_shown = !scene.examination.signs.is_empty() && !scene.written.is_cut_off;
    strike.harm != Harm::None && (!scene.is_rebuilt || is_shown || VISIBLE.contains(&strike.rule))
}

fn of_strike(run: &Run<'_>, scene: &Scene, strike: &Strike, mode: Mode) -> Cause {
    let mut cause = Cause::of_strike(strike, mode);
    let text = scene
        .parsed
        .as_ref()
        .and_then(|parsed| parsed.text.get(strike.span.clone()))
        .filter(|text| !text.trim().is_empty());
    cause.evidence.extend(text.map(|text| format!("The text is `{}`.", excerpt(text))));
    if let Some(parsed) = &scene.parsed {
        let got = |reply: &maskscope_reply::Reply| match (&reply.error, reply.calls.last()) {
            (Some(error), _) => format!("an error: {}", error.trim_end_matches('.')),
            (None, Some(call)) => format!("`{}({})`", call.name, excerpt(&call.arguments)),
            (None, None) => "no call".to_owned(),
        };
        cause.evidence.extend((strike.harm == Harm::Call).then(|| match mode {
            Mode::Streamed => {
                format!("Streamed, the client gets {}; whole, {}.", got(&parsed.streamed), got(&parsed.whole))
            }
            _ => format!("The client gets {}.", got(&parsed.whole)),
        }));
    }
    let is_cleared = |run: &mut Run<'_>| {
        let parsed = run.parse(&scene.written)?;
        let reply = if run.request["stream"] == true { &parsed.streamed } else { &parsed.whole };
        let is_sound = reply.strikes.iter().all(|strike| strike.harm == Harm::None);
        is_sound.then(|| {
            remedy::delivers(&scene.written)(run)
                .unwrap_or_else(|| "With it, the same output reaches the client intact.".to_owned())
        })
    };
    let cause = cause.cured_by(remedy::first(run, fixes(run, scene, strike.rule, mode), is_cleared));
    if scene.is_rebuilt && !VISIBLE.contains(&strike.rule) { cause.unless(TOKEN_IDS) } else { cause }
}

fn fixes(run: &Run<'_>, scene: &Scene, rule: Rule, mode: Mode) -> Vec<Fix> {
    if mode == Mode::Streamed {
        return unstreamed(run).into_iter().collect();
    }
    if !VISIBLE.contains(&rule) {
        return Vec::new();
    }
    let thinking = ["enable_thinking", "thinking"].map(|name| {
        remedy::set(
            format!("Send `{name}: false` in `chat_template_kwargs`"),
            &format!("/chat_template_kwargs/{name}"),
            false,
        )
        .changing()
    });
    // Of the parsers for a marker, the one named like the tool parser is the likeliest.
    let mut parsers = run.target.reasoning_parsers();
    parsers.retain(|parser| parser.reasoning_in(&scene.text).is_some());
    parsers.sort_by_key(|parser| !run.parser_name().is_some_and(|name| name.starts_with(parser.name)));
    let parsers = parsers.into_iter().map(|parser| {
        crate::remedy::settings(
            &format!("Start the server with `--reasoning-parser {}`", parser.name),
            [("/reasoning_parser", json!(parser.name))],
        )
    });
    let has_parser = run.target.flags.reasoning_parser_name().is_some();
    thinking.into_iter().filter(|_| has_parser).chain(parsers).chain(remedy::without_reasoning_parser(run)).collect()
}

fn unstreamed(run: &Run<'_>) -> Option<Fix> {
    let mut fix = remedy::set("Send `stream: false`", "/stream", false);
    // vLLM refuses these options without a stream.
    fix.edits.extend(
        run.request
            .get("stream_options")
            .map(|_| maskscope_case::Edit::Remove { pointer: "/stream_options".to_owned() }),
    );
    (run.request["stream"] == true).then_some(fix)
}

/// A real reply whose arguments are not JSON, which either the model or the parser may have broken.
pub(super) fn damaged_arguments(run: &mut Run<'_>, scene: &Scene) -> Option<Vec<Cause>> {
    let response = scene.response.as_ref()?;
    let sign = scene.sign(Symptom::MalformedJson)?;
    let call = &scene.reply.calls[sign.call?];
    let is_reproduced = scene.parsed.as_ref().is_some_and(|parsed| work_back::gives(parsed, response));
    let by_stream = scene
        .strikes
        .iter()
        .any(|(strike, mode)| *mode == Mode::Streamed && strike.harm == Harm::Call && strike.blame == Blame::Parser);
    if !scene.is_rebuilt {
        let sound = scene.parsed.as_ref().is_some_and(|parsed| {
            parsed.whole.calls.iter().all(|call| crate::examine::parse_arguments(&call.arguments).is_ok())
                && !parsed.whole.calls.is_empty()
        });
        if by_stream && sound {
            return Some(Vec::new());
        }
        (sound && !is_reproduced).then_some(())?;
    }

    let lost = work_back::closed(&call.arguments).map(|closed| closed[call.arguments.len()..].to_owned());
    let (code, message) = match &lost {
        Some(lost) if response.streamed => (
            Rule::LastBraceLost.code(),
            format!("The stream lost the `{lost}` that ends the arguments of `{}`.", call.name),
        ),
        _ => ("arguments-damaged", format!("The arguments of `{}` were broken after the model wrote them.", call.name)),
    };
    let literal = Written::text(work_back::write(run.decision(), &scene.reply.calls, false));
    let is_masked = match run.decision().reasoning {
        Some(_) => scene.refusal().is_some(),
        None => run.trace(&literal).is_some_and(|trace| crate::run::is_masked(&trace, &literal)),
    };
    let proof = match () {
        () if !scene.is_rebuilt => Some("The reply's token ids spell a sound call."),
        () if run.decision().writes_elements() => Some("The model writes no JSON in this format: the parser makes it."),
        () if is_masked => {
            Some("The grammar cannot close a call with these arguments, so the model did not write them.")
        }
        () => None,
    };
    let latest = Version::LATEST;
    let habit = match (&lost, is_reproduced && by_stream) {
        (_, true) => Some(format!("vLLM {latest}'s parser does just this to a sound call, in a stream.")),
        (Some(_), false) if response.streamed && scene.parsed.is_some() => Some(format!(
            "vLLM {latest}'s parser keeps it. Older streaming parsers drop it when several tokens arrive at once."
        )),
        _ => None,
    };
    let fix = if response.streamed {
        Rule::LastBraceLost.cure()
    } else {
        "Upgrade the server, and check any proxy between it and the client."
    };
    let meant: Vec<_> = scene.reply.calls.iter().map(|call| work_back::as_meant(run, call)).collect();
    let before = run.decision().reasoning.map_or("", |gate| gate.end);
    let meant = Written::text(format!("{before}{}", work_back::write(run.decision(), &meant, false)));
    let mut delivers = remedy::delivers(if scene.is_rebuilt && !by_stream { &meant } else { &scene.written });
    let remedy = remedy::first(run, unstreamed(run).filter(|_| response.streamed), |run| {
        delivers(run).map(|sentence| sentence.replace("the same output", "the complete call"))
    });
    let parser = Cause::new(Stage::Parser, code, message, fix)
        .because([format!("The client got `{}`.", ending(&call.arguments))])
        .because(proof)
        .because(habit)
        .cured_by(remedy);
    let parser = if scene.is_rebuilt { parser.unless(TOKEN_IDS) } else { parser };
    if proof.is_some() {
        return Some(vec![parser]);
    }
    let model = masks::of_sign(run, scene, sign).unless(TOKEN_IDS);
    Some(match (lost.is_some() && response.streamed, is_reproduced && !by_stream) {
        (false, true) => vec![model],
        (false, false) if !by_stream => vec![model, parser],
        _ => vec![parser, model],
    })
}
