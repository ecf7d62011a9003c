//! Puts a decision into words.

use crate::{Backend, Cause, Decision, Enforcement, Family, Reason, StrictLevel, Tool, Version};

/// How many tools a sentence names before it counts the rest.
const NAMED_TOOLS: usize = 3;

/// One sentence on what is enforced. `because` is the fact that settled what became of the tools.
pub(crate) fn summarize(decision: &Decision, because: &str) -> String {
    let last = || decision.reasons.last().map_or("", |reason| &reason.text);
    let engine = match decision.backend {
        Backend::Error => return format!("vLLM refuses this request. {}", last()),
        Backend::NotModelled => return last().to_owned(),
        Backend::None => return format!("No grammar applies: {}.", why_none(decision, because)),
        Backend::Xgrammar => "",
        Backend::Guidance => " It runs on guidance.",
        Backend::Outlines => " It runs on Outlines, whose masks are not modelled.",
    };
    let answer = decision.answer.as_ref().filter(|answer| answer.enforced);
    let sentence = match (calls(decision), answer) {
        (Some(calls), None) => format!("{calls}: {because}."),
        (Some(calls), Some(answer)) => {
            format!("{calls}: {because}. Any other output must fit the {}.", answer.constraint.noun())
        }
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

/// Why each of `tools` is or is not held to its schema: a clause for the summary, and the reasons in full.
pub(crate) fn strictness(
    tools: &[Tool],
    family: &Family,
    level: StrictLevel,
    version: Version,
) -> (String, Vec<Reason>) {
    let mut reasons = Vec::new();
    let mut explain = |holds: &dyn Fn(&Tool) -> bool, sentence: &dyn Fn(&str) -> String| {
        let group: Vec<_> = tools.iter().filter(|tool| holds(tool)).collect();
        if let Some(first) = group.first() {
            reasons.push(Reason::new(Cause::Strict, sentence(&names(&group))).at(first.pointer()));
        }
    };
    let pinned = |tool: &Tool| tool.enforcement == Enforcement::Pinned;
    let free = |tool: &Tool| tool.enforcement == Enforcement::Free;
    let by_default = match level {
        StrictLevel::Parameter => "the strict level is parameter",
        _ => "a missing strict counts as true before 0.31",
    };
    explain(&|tool| pinned(tool) && tool.strict == Some(true), &|names| {
        format!("The schema is enforced for {names}, because of `\"strict\": true`.")
    });
    explain(&|tool| pinned(tool) && tool.strict != Some(true), &|names| {
        format!("The schema is enforced for {names}, because {by_default}.")
    });
    explain(&|tool| tool.enforcement == Enforcement::Shallow, &|names| {
        format!("For {names}, vLLM's {} tag enforces only {}.", family.title, family.outline().unwrap_or_default())
    });
    explain(&|tool| free(tool) && !tool.held_strict, &|names| {
        format!("Any arguments pass for {names}, for want of `\"strict\": true`.")
    });
    explain(&|tool| free(tool) && tool.held_strict, &|names| {
        format!("Any arguments pass for {names}, for want of a schema with properties.")
    });

    let held = tools.iter().filter(|tool| tool.held_strict).count();
    let clause = if held == tools.len() && tools.iter().any(|tool| tool.enforcement == Enforcement::Shallow) {
        format!("vLLM's {} tag goes no further", family.title)
    } else if held == tools.len() && tools.iter().any(free) {
        "a tool without parameters takes any".to_owned()
    } else if level == StrictLevel::Parameter
        || (version.pins_missing_strict() && tools.iter().any(|tool| tool.strict.is_none()))
    {
        by_default.to_owned()
    } else {
        match (tools.len(), held) {
            (1, 0) => format!("{} is not strict", tools[0].name),
            (1, _) => format!("{} is strict", tools[0].name),
            (_, 0) => "no tool is strict".to_owned(),
            (all, _) if held == all => "every tool is strict".to_owned(),
            _ => "the others are not strict".to_owned(),
        }
    };
    (clause, reasons)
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
