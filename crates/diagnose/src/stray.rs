//! Finds call markup where a client should get none: in text, and inside values.

use maskscope_serving::{Decision, Family, Parser, Reading, Written};
use serde_json::Value;

/// Call markup that became no call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stray {
    /// With the reason.
    Broken(String),
    /// A call to the named tool, which the server's parser did not return.
    Unparsed(String),
}

/// What stands before and after a tool's name in the formats that models write, with no spaces.
const AROUND_NAME: [(&str, &str); 14] = [
    ("\"name\":\"", "\""),
    ("'name':'", "'"),
    ("name=\"", "\""),
    ("<function=", ">"),
    ("call:", "{"),
    ("functions.", ":"),
    ("to=functions.", ""),
    ("[", "("),
    (">", "("),
    (">", "<"),
    (">", "{"),
    (">", "```"),
    ("]", "{"),
    ("]", "[ARGS]"),
];

/// Tries the parser's own format, then every other whose opening marker is in the text, then the tools' names.
pub(crate) fn find(decision: &Decision, text: &str) -> Option<Stray> {
    if !text.contains(['<', '{', '[']) {
        return None;
    }
    let is_opened = |family: &&Family| family.openers().any(|opener| !opener.starts_with('{') && text.contains(opener));
    let mut families: Vec<_> = Parser::all().filter_map(Parser::family).filter(is_opened).collect();
    families.dedup_by_key(|family| family.name);
    let in_family = |family| {
        let mut other = decision.clone();
        (other.family, other.json_fallback) = (Some(family), false);
        other.read(text)
    };
    let mut broken = None;
    for reading in std::iter::once(decision.read(text)).chain(families.into_iter().map(in_family)) {
        match (fault(&reading), reading.calls.into_iter().rev().find_map(|call| call.name)) {
            (None, Some(name)) => return Some(Stray::Unparsed(name)),
            (fault, _) => broken = broken.or(fault),
        }
    }
    broken.map(Stray::Broken).or_else(|| named_tool(decision, text).map(Stray::Unparsed))
}

fn fault(reading: &Reading) -> Option<String> {
    reading.calls.iter().find_map(|call| match &call.arguments {
        Written::Malformed(why) => Some(why.clone()),
        Written::Unfinished => Some("it is never closed".to_owned()),
        Written::Value(_) => call.name.is_none().then(|| "it names no tool".to_owned()),
    })
}

/// A declared tool whose name stands in the text as it would in a call.
fn named_tool(decision: &Decision, text: &str) -> Option<String> {
    let squeezed: String = text.split_whitespace().collect();
    let is_called = |name: &&String| {
        squeezed.match_indices(name.as_str()).any(|(at, _)| {
            let (before, after) = (&squeezed[..at], &squeezed[at + name.len()..]);
            // `<b>name</b>` is prose.
            let is_element = before.ends_with('>') && after.starts_with("</") && !before.contains("call");
            !is_element && AROUND_NAME.iter().any(|(start, end)| before.ends_with(start) && after.starts_with(end))
        })
    };
    decision.tools.iter().map(|tool| &tool.name).filter(|name| !name.is_empty()).find(is_called).cloned()
}

/// The first argument that ends in a half-written closer, or that runs on into the next argument.
pub(crate) fn markup_in_value<'a>(decision: &Decision, arguments: &'a Value) -> Option<(&'a str, &'static str)> {
    let closer = decision.family?.argument_closer()?.trim();
    let half = closer.strip_suffix('>')?;
    let opener = half.replacen("</", "<", 1);
    arguments.as_object()?.iter().find_map(|(key, value)| {
        let text = value.as_str()?;
        let is_unfinished = text
            .match_indices(half)
            .any(|(at, _)| text[at + half.len()..].chars().next().is_none_or(char::is_whitespace));
        let runs_on = text.split_once(closer).is_some_and(|(_, rest)| rest.trim_start().starts_with(&opener));
        (is_unfinished.then_some(half)).or(runs_on.then_some(closer)).map(|markup| (key.as_str(), markup))
    })
}
