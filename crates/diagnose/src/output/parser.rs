//! What the server's parsers did to the output.

use maskscope_analysis::lint::Fix;
use maskscope_reply::{Blame, Harm, Mode, Rule, Strike};
use serde_json::json;

use super::scene::Scene;
use crate::cause::{TOKEN_IDS, excerpt};
use crate::run::Run;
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
    let mut strikes: Vec<_> = in_stream.filter(|(strike, _)| counts(scene, strike)).collect();
    if calls_differ && !strikes.iter().any(|(strike, _)| strike.harm == Harm::Call) {
        // The whole reply may be the odd one. And calls that are only spelled differently do still differ.
        let by_parser =
            scene.strikes.iter().filter(|(strike, _)| strike.blame == Blame::Parser && strike.harm != Harm::Text);
        strikes.extend(by_parser.take(1));
    }
    // `damaged` has weighed these against the model's own doing.
    strikes.retain(|_| !scene.is_rebuilt || scene.sign(Symptom::MalformedJson).is_none());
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
        .changing_meaning()
    });
    // Of the parsers for a marker, the one named like the tool parser is the likeliest.
    let mut parsers = run.target.reasoning_parsers();
    parsers.retain(|parser| parser.reasoning_in(&scene.text).is_some());
    parsers.sort_by_key(|parser| !run.parser_name().is_some_and(|name| name.starts_with(parser.name)));
    let parsers = parsers.into_iter().map(|parser| {
        Fix::settings(
            format!("Start the server with `--reasoning-parser {}`", parser.name),
            [("/reasoning_parser", json!(parser.name))],
        )
    });
    let has_parser = run.target.flags.reasoning_parser_name().is_some();
    thinking.into_iter().filter(|_| has_parser).chain(parsers).chain(remedy::without_reasoning_parser(run)).collect()
}

pub(super) fn unstreamed(run: &Run<'_>) -> Option<Fix> {
    let mut fix = remedy::set("Send `stream: false`", "/stream", false);
    // vLLM refuses these options without a stream.
    fix.edits.extend(
        run.request
            .get("stream_options")
            .map(|_| maskscope_case::Edit::Remove { pointer: "/stream_options".to_owned() }),
    );
    (run.request["stream"] == true).then_some(fix)
}
