//! Puts a decision into words.

use crate::{Backend, Cause, Decision, Enforcement, Family, Reason, ServerKind, StrictLevel, Tool};

/// How many tools a sentence names before it counts the rest.
const NAMED_TOOLS: usize = 3;

/// One sentence on what is enforced.
pub(crate) fn summarize(decision: &Decision, server: &ServerKind) -> String {
    let because = &decision.because;
    let last = || decision.reasons.last().map_or("", |reason| &reason.text);
    let engine = match decision.backend {
        Backend::Error => return format!("{server} refuses this request. {}", last()),
        Backend::NotModelled => return last().to_owned(),
        Backend::None => return format!("No grammar applies: {}.", why_none(decision, because)),
        Backend::Xgrammar => "",
        Backend::Guidance => " It runs on guidance.",
        Backend::Outlines => " It runs on Outlines.",
    };
    let answer = decision.answer.as_ref().filter(|answer| answer.enforced);
    let sentence = match (calls(decision), answer) {
        (Some(calls), None) => format!("{calls}: {because}."),
        (Some(calls), Some(answer)) => {
            format!("{calls}: {because}. Any other output must fit the {}.", answer.constraint.noun())
        }
        (None, None) => format!("A grammar applies that holds no tool: {because}."),
        (None, answer) => {
            let what = answer.map(|answer| format!("The {} in {}", answer.constraint.noun(), answer.field()));
            let alone =
                if because.is_empty() { String::new() } else { format!(", and calls get no grammar: {because}") };
            format!("{} is enforced{alone}.", what.unwrap_or_default())
        }
    };
    sentence + engine
}

fn why_none(decision: &Decision, because: &str) -> String {
    match decision.reason(Cause::GuidedIgnored).and_then(|reason| reason.pointer.as_ref()) {
        Some(pointer) => format!("vLLM has ignored {} since 0.12", &pointer[1..]),
        None if because.is_empty() => "the request has no tools and no output format".to_owned(),
        None => because.to_owned(),
    }
}

fn calls(decision: &Decision) -> Option<String> {
    let count = |enforcement| decision.tools.iter().filter(|tool| tool.enforcement == enforcement).count();
    let (pinned, shallow, free) = (count(Enforcement::Pinned), count(Enforcement::Shallow), count(Enforcement::Free));
    Some(match (pinned, shallow, free) {
        (0, 0, 0) => return None,
        _ if decision.json_fallback => "The call is forced as plain JSON that fits its schema".to_owned(),
        (_, 0, 0) => "Tool names and arguments are enforced".to_owned(),
        (0, 0, _) => "Tool names are enforced, but arguments are free".to_owned(),
        (0, ..) => "Tool names are enforced, but arguments only in outline".to_owned(),
        _ => format!("Tool names are enforced, and arguments for {pinned} of {} tools", pinned + shallow + free),
    })
}

/// Says why each tool in a tag is or is not held to its schema: the reasons in full, and a clause for the summary.
///
/// `missing_is_strict` says where a missing `strict` counts as true, if it does here.
pub(crate) fn explain_strictness(
    decision: &mut Decision,
    family: &Family,
    level: StrictLevel,
    missing_is_strict: Option<&str>,
) {
    let tools: Vec<_> = decision.tools.iter().filter(|tool| tool.enforcement != Enforcement::Absent).collect();
    let mut reasons = Vec::new();
    let mut explain = |holds: &dyn Fn(&Tool) -> bool, sentence: &dyn Fn(&str) -> String| {
        let group: Vec<_> = tools.iter().copied().filter(|tool| holds(tool)).collect();
        if let Some(first) = group.first() {
            reasons.push(Reason::new(Cause::Strict, sentence(&names(&group))).at(first.pointer()));
        }
    };
    let pinned = |tool: &Tool| tool.enforcement == Enforcement::Pinned;
    let free = |tool: &Tool| tool.enforcement == Enforcement::Free;
    let by_default = match level {
        StrictLevel::Parameter => "the strict level is parameter",
        _ => &format!("a missing strict counts as true {}", missing_is_strict.unwrap_or_default()),
    };
    explain(&|tool| pinned(tool) && tool.strict == Some(true), &|names| {
        format!("The schema is enforced for {names}, because of `\"strict\": true`.")
    });
    explain(&|tool| pinned(tool) && tool.strict != Some(true), &|names| {
        format!("The schema is enforced for {names}, because {by_default}.")
    });
    explain(&|tool| tool.enforcement == Enforcement::Shallow, &|names| {
        format!("For {names}, the {} tag enforces only {}.", family.title, family.outline().unwrap_or_default())
    });
    explain(&|tool| free(tool) && !tool.held_strict, &|names| {
        format!("Any arguments pass for {names}, for want of `\"strict\": true`.")
    });
    explain(&|tool| free(tool) && tool.held_strict, &|names| {
        format!("Any arguments pass for {names}, for want of a schema with properties.")
    });

    let held = tools.iter().filter(|tool| tool.held_strict).count();
    let clause = if held == tools.len() && tools.iter().any(|tool| tool.enforcement == Enforcement::Shallow) {
        format!("the {} tag goes no further", family.title)
    } else if held == tools.len() && tools.iter().copied().any(free) {
        "a tool without parameters takes any".to_owned()
    } else if level == StrictLevel::Parameter
        || (missing_is_strict.is_some() && tools.iter().any(|tool| tool.strict.is_none()))
    {
        by_default.to_owned()
    } else {
        match (tools.len(), held) {
            (0, _) => "no tool can go into the tag".to_owned(),
            (1, 0) => format!("{} is not strict", tools[0].name),
            (1, _) => format!("{} is strict", tools[0].name),
            (_, 0) => "no tool is strict".to_owned(),
            (all, _) if held == all => "every tool is strict".to_owned(),
            _ => "the others are not strict".to_owned(),
        }
    };
    decision.because = clause;
    decision.reasons.extend(reasons);
}

/// A question that offers the name that `given` seems to be a misspelling of, or nothing.
pub(crate) fn did_you_mean<'a>(given: &str, mut names: impl Iterator<Item = &'a str>) -> String {
    let spelling = |name: &str| name.replace(['-', '_', '.', ' '], "").to_lowercase();
    let near = names.find(|name| spelling(name).starts_with(&spelling(given)));
    near.map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default()
}

fn names(tools: &[&Tool]) -> String {
    let mut names: Vec<_> = tools.iter().take(NAMED_TOOLS).map(|tool| format!("`{}`", tool.name)).collect();
    if tools.len() > NAMED_TOOLS {
        names.push(format!("{} more", tools.len() - NAMED_TOOLS));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
