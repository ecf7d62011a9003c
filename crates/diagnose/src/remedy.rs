//! Changes that might cure a fault, and the checks that they must pass.

use maskscope_analysis::lint::Fix;
use maskscope_case::Edit;
use maskscope_serving::{ServerKind, Version};
use serde_json::{Value, json};

use crate::cause::excerpt;
use crate::run::{Run, Written, calls_of, is_masked};
use crate::{Answer, Remedy};

/// The first of `fixes` after which `check` has something to say.
pub(crate) fn first<'a>(
    run: &Run<'a>,
    fixes: impl IntoIterator<Item = Fix>,
    mut check: impl FnMut(&mut Run<'a>) -> Option<String>,
) -> Option<Remedy> {
    let holds_format = |run: &Run<'_>| run.decision().answer.as_ref().map(|format| format.enforced);
    fixes.into_iter().find_map(|fix| {
        let mut after = run.after(&fix)?;
        let mut checked = check(&mut after)?;
        if (holds_format(run), holds_format(&after)) == (Some(true), Some(false)) {
            checked += " But the output format is then no longer enforced.";
        }
        Some(Remedy { checked, fix })
    })
}

/// The check that the model could no longer write this.
pub(crate) fn masks(written: &Written) -> impl FnMut(&mut Run<'_>) -> Option<String> {
    move |run| {
        let trace = run.trace(written).filter(|trace| is_masked(trace, written))?;
        let why = trace.explanation.map(|explanation| explanation.message).unwrap_or_default();
        Some(format!("With it, the masks rule this output out. {why}").trim_end().to_owned())
    }
}

/// The check that the same output now reaches the client as a sound call.
pub(crate) fn delivers(written: &Written) -> impl FnMut(&mut Run<'_>) -> Option<String> {
    move |run| Some(format!("With it, the same output reaches the client as {}.", delivered(run, written)?))
}

/// The first call that the client gets, if all of them are sound.
pub(crate) fn delivered(run: &Run<'_>, written: &Written) -> Option<String> {
    let parsed = run.parse(written)?;
    let reply = if run.request["stream"] == true { &parsed.streamed } else { &parsed.whole };
    let calls = calls_of(reply);
    let is_sound = reply.strikes.iter().all(|strike| strike.harm < maskscope_reply::Harm::Call)
        && run.examiner.examine(&Answer::new(&calls, "", None)).signs.is_empty();
    calls.first().filter(|_| is_sound).map(|call| format!("`{}({})`", call.name, excerpt(&call.arguments)))
}

/// The check that the server takes the request.
pub(crate) fn is_served(run: &mut Run<'_>) -> Option<String> {
    match &run.prompt {
        Ok(_) => Some("With it, the template renders and the server takes the request.".to_owned()),
        Err(failure) if failure.is_refusal() => None,
        Err(_) => Some("With it, the server takes the request.".to_owned()),
    }
}

pub(crate) fn set(title: impl Into<String>, pointer: &str, value: impl Into<Value>) -> Fix {
    Fix::edits(title, vec![Edit::Set { pointer: pointer.to_owned(), value: value.into() }])
}

pub(crate) fn remove(title: impl Into<String>, pointer: &str) -> Fix {
    Fix::edits(title, vec![Edit::Remove { pointer: pointer.to_owned() }]).changing_meaning()
}

/// The ways to get a grammar that holds the model to the tool named, or to every tool, the least drastic first.
pub(crate) fn enforcing(run: &Run<'_>, name: Option<&str>) -> Vec<Fix> {
    let tools = run.decision().tools.iter().filter(|tool| name.is_none_or(|name| name == tool.name));
    let loose: Vec<_> = tools.filter(|tool| tool.strict != Some(true)).collect();
    let strict = loose.iter().map(|tool| Edit::Set { pointer: tool.pointer() + "/strict", value: true.into() });
    let mut fixes = match loose[..] {
        [] => Vec::new(),
        [only] => vec![Fix::edits(format!("Mark `{}` strict", only.name), strict.collect())],
        _ => vec![Fix::edits("Mark every tool strict", strict.collect())],
    };
    let strict = fixes.first().cloned();
    if run.target.flags.enforce_strict_tool_calling == Some(false) {
        fixes.push(Fix::settings(
            "Unset `VLLM_ENFORCE_STRICT_TOOL_CALLING`",
            [("/enforce_strict_tool_calling", json!(true))],
        ));
    }
    fixes.extend(upgrade(run));
    // Either alone may not be enough.
    let together = strict.map(|strict| fixes[1..].iter().map(|setting| both(setting, &strict)).collect::<Vec<_>>());
    fixes.extend(together.into_iter().flatten());
    fixes
}

fn both(setting: &Fix, edit: &Fix) -> Fix {
    let mut fix = setting.clone();
    fix.title = format!("{}. {}", setting.title, edit.title);
    fix.edits.clone_from(&edit.edits);
    fix
}

pub(crate) fn upgrade(run: &Run<'_>) -> Option<Fix> {
    let is_old = run.target.server == ServerKind::Vllm && run.target.release < Version::LATEST;
    is_old.then(|| Fix::settings(format!("Upgrade to vLLM {}", Version::LATEST), [("/vllm", json!(Version::LATEST))]))
}

pub(crate) fn tool_parser(name: &str) -> Fix {
    let settings = [("/tool_call_parser", json!(name)), ("/enable_auto_tool_choice", json!(true))];
    Fix::settings(format!("Start the server with `--tool-call-parser {name}`"), settings)
}

pub(crate) fn without_reasoning_parser(run: &Run<'_>) -> Option<Fix> {
    let fix = || Fix::settings("Start the server without `--reasoning-parser`", [("/reasoning_parser", Value::Null)]);
    run.target.flags.reasoning_parser.is_some().then(fix)
}

/// The fixes of lint's findings at `pointer` or around it.
pub(crate) fn of_lint(run: &mut Run<'_>, wanted: impl Fn(&maskscope_analysis::lint::Finding) -> bool) -> Vec<Fix> {
    run.lint().findings.iter().filter(|finding| wanted(finding)).flat_map(|finding| finding.fixes.clone()).collect()
}
