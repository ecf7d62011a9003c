//! A call that the model wrote, and that the client did not get.

use maskscope_reply::{Blame, Harm, Mode};
use maskscope_serving::{Route, ToolChoice, Written as Arguments};

use super::masks;
use super::scene::Scene;
use crate::cause::{TOKEN_IDS, excerpt};
use crate::run::Run;
use crate::{Cause, Circumstances, Stage, Stray, Symptom, cure, parsers, remedy, request};

pub(super) fn cause(run: &mut Run<'_>, scene: &Scene) -> Option<Cause> {
    let is_struck = scene
        .strikes
        .iter()
        .any(|(strike, mode)| (strike.blame, strike.harm) == (Blame::Model, Harm::Call) && *mode != Mode::Streamed);
    let is_wanted = run.decision().tool_choice != ToolChoice::None && scene.reply.calls.is_empty();
    if !is_wanted || (scene.examination.stray.is_none() && !is_struck) {
        return None;
    }
    if let Some(cause) = missing_opener(run, scene) {
        return Some(cause);
    }
    let is_in_own_format = run.decision().family.is_some() && !run.decision().read(&scene.text).calls.is_empty();
    let is_broken = matches!(scene.examination.stray, Some(Stray::Broken(_)));
    let after_reasoning = run
        .decision()
        .reasoning
        .and_then(|gate| scene.text.split_once(gate.end))
        .map_or(&*scene.text, |(_, rest)| rest);
    let readers = parsers::reading(run, after_reasoning.trim_start());
    let got = format!(
        "The client gets no call{}.",
        match scene.reply.content.trim() {
            "" => String::new(),
            content => format!(", and this content: `{}`", excerpt(content)),
        }
    );

    match run.parser_name() {
        Some(name) if readers.contains(&name) => {
            // The request's forced choice is what keeps the parser from reading it.
            scene
                .response
                .as_ref()
                .filter(|_| scene.parsed.as_ref().is_some_and(|parsed| !parsed.whole.calls.is_empty()))?;
            let message = format!(
                "vLLM 0.35's `{name}` reads this call, so the reply, which has it as text, came from other settings."
            );
            let fix = format!(
                "Run the server with `--enable-auto-tool-choice --tool-call-parser {name}`, and send the request again. \
                 If the call is still lost, upgrade."
            );
            Some(
                Cause::new(Stage::Parser, "unparsed-call", message, fix)
                    .because([got])
                    .unless("Give the server's log from its start."),
            )
        }
        _ if readers.is_empty() || (is_in_own_format && is_broken) => None,
        name => {
            let (stage, message) = match name {
                Some(name) => (
                    Stage::Parser,
                    format!("The model wrote a call in a format that the parser `{name}` does not read."),
                ),
                None => (
                    Stage::Request,
                    "The model wrote a call, and no `--tool-call-parser` is given to read it.".to_owned(),
                ),
            };
            let remedy = remedy::first(
                run,
                readers.iter().map(|name| remedy::tool_parser(name)),
                remedy::delivers(&scene.written),
            );
            let fix = format!("Start the server with `--tool-call-parser {}`.", readers[0]);
            let cause = Cause::new(stage, "wrong-parser", message, fix).because([got, parsers::sentence(&readers)]);
            let cause = Cause { span: Some(scene.text.len() - after_reasoning.len()..scene.text.len()), ..cause }
                .cured_by(remedy);
            Some(if request::lacks_parser(run) { cause.unless("Give the server's command.") } else { cause })
        }
    }
}

/// The body of a call in the parser's own format, without the marker that the parser and the grammar wait for.
fn missing_opener(run: &mut Run<'_>, scene: &Scene) -> Option<Cause> {
    let decision = run.decision();
    let family = decision.family.filter(|_| !decision.json_fallback)?;
    let opener = family.openers().last().filter(|opener| opener.starts_with('<'))?;
    let opener = &opener[..opener.find('>')? + 1];
    if scene.text.contains(opener) {
        return None;
    }
    // A call's own text up to its name, less the opener, is what to look for.
    let (tool, start, head) = decision.tools.iter().find_map(|tool| {
        let sample = decision.write_calls(&[(&tool.name, "")]);
        let (before, rest) = sample.split_once(opener)?;
        let body = rest[..rest.find(&tool.name)? + tool.name.len()].trim_start();
        let start = scene.text.find(body)?;
        Some((tool.name.clone(), start, format!("{before}{opener}{}", &rest[..rest.len() - rest.trim_start().len()])))
    })?;
    // Without any of the format's markers, it is another format's call.
    family
        .call_closer()
        .into_iter()
        .chain(family.argument_closer())
        .find(|closer| scene.text.contains(closer.trim()))?;
    let mended = format!("{head}{}{}", &scene.text[start..], family.call_closer().unwrap_or_default());
    decision.read(&mended).calls.iter().find(|call| matches!(call.arguments, Arguments::Value(_)))?;

    let message = format!(
        "The model wrote a call to `{tool}` without the `{opener}` that opens one, so it reaches the client as content."
    );
    let unwatched = scene.trace.as_ref().filter(|_| scene.refusal().is_none());
    let unwatched = unwatched
        .map(|_| format!("Until `{opener}` triggers it, the grammar takes any text, so no mask stopped this."));
    let is_read_now = scene.parsed.as_ref().is_some_and(|parsed| !parsed.whole.calls.is_empty());
    let required = match run.target.route {
        Route::Messages => remedy::set("Send `tool_choice: {\"type\": \"any\"}`", "/tool_choice/type", "any"),
        _ => remedy::set("Send `tool_choice: \"required\"` where a call is due", "/tool_choice", "required"),
    };
    let fix = cure(Symptom::NoCall, &Circumstances { bare_call: true, ..Default::default() }).1;
    let cause = Cause::new(Stage::Model, "opener-missing", message, fix)
        .because(unwatched)
        .because(
            is_read_now.then_some("vLLM 0.35's parser reads such a call all the same, so this server's may be older."),
        )
        .cured_by(remedy::first(run, [required.changing_meaning()], remedy::masks(&scene.written)));
    let cause = masks::placed(Cause { span: Some(start..scene.text.len()), ..cause }, scene);
    // A parser may have taken the opener out of the content.
    Some(if scene.is_rebuilt && is_read_now { cause.unless(TOKEN_IDS) } else { cause })
}
