//! The request in a Python program that calls OpenAI's or Anthropic's SDK.

use crate::error::Fault;
use crate::syntax::expression::{self, Entry, Expressions};
use crate::tree::Node;
use crate::{Route, Span};

/// What each route's `create`, `parse` and `stream` are methods of.
const RESOURCES: [(&str, Route); 3] =
    [(".completions", Route::Chat), (".responses", Route::Responses), (".messages", Route::Messages)];

/// Arguments that the client keeps to itself.
const CLIENT_OPTIONS: [&str; 6] = ["extra_headers", "extra_query", "timeout", "api_key", "api_base", "base_url"];

/// Arguments that have no part in the grammar, so that the rest is still true without them.
const DISPENSABLE: &str = "model messages input instructions system stream stream_options temperature top_p seed user \
    metadata max_tokens max_completion_tokens max_output_tokens n";

pub(crate) struct Snippet {
    pub(crate) request: Node,
    pub(crate) route: Route,
    pub(crate) notes: Vec<String>,
}

/// `None` if the text makes no such call.
pub(crate) fn read(text: &str, span: &Span) -> Option<Result<Snippet, Fault>> {
    let mut source = Expressions::of_source(text, span);
    let mut calls = Vec::new();
    let mut starts_line = true;
    while !source.rest().is_empty() {
        let (start, name) = (source.at, source.name());
        let after = &source.rest()[name.len()..];
        if let Some(route) = route_of(name).filter(|_| after.starts_with('(')) {
            source.at += name.len() + 1;
            let Ok(entries) = source.entries(")", 0) else {
                return Some(Err(Fault::new(start..start + name.len(), "the brackets of this call do not match")));
            };
            calls.push((route, entries, start + name.len()..source.at));
        } else if starts_line && !name.is_empty() {
            statement(&mut source, name);
        } else {
            source.skip_token();
        }
        let passed = &text[start..source.at];
        starts_line = passed.trim().is_empty() && (starts_line || passed == "\n");
    }
    // A program often calls again to hand back a tool's result. The first call with tools is the one in question.
    let count = calls.len();
    let has_tools = |entries: &[Entry]| entries.iter().any(|entry| entry.name == "tools");
    let chosen = calls.iter().position(|(_, entries, _)| has_tools(entries)).unwrap_or(0);
    let (route, entries, span) = calls.into_iter().nth(chosen)?;
    let mut notes = Vec::from_iter(
        (count > 1).then(|| format!("The program makes {count} requests; request {} was read.", chosen + 1)),
    );
    Some(request(entries, span, &mut notes).map(|request| Snippet { request, route, notes }))
}

fn route_of(name: &str) -> Option<Route> {
    let (resource, method) = name.rsplit_once('.')?;
    let is_litellm = resource == "litellm" && ["completion", "acompletion"].contains(&method);
    let found =
        RESOURCES.iter().find(|(end, _)| resource.ends_with(end) && ["create", "parse", "stream"].contains(&method));
    found.map(|(_, route)| *route).or(is_litellm.then_some(Route::Chat))
}

/// Notes what a line that starts with `name` does to a variable, and goes past as much as it has read.
fn statement<'a>(source: &mut Expressions<'a>, name: &'a str) {
    let start = source.at;
    source.at += name.len();
    let after_name = source.at;
    let line = source.rest().lines().next().unwrap_or_default();
    let assigns = line
        .split_once('=')
        .filter(|(before, value)| !value.starts_with('=') && (before.trim().is_empty() || before.starts_with(':')));
    let variable = name.split('.').next().unwrap_or(name);
    if let Some((before, _)) = assigns {
        source.at += before.len() + 1;
        source.skip_blanks();
        let value_start = source.at;
        let value = source.value(0);
        let ends_line =
            source.rest().trim_start_matches([' ', '\t', ';', '\r']).chars().next().is_none_or(|c| "\n#".contains(c));
        let value = value.and_then(|node| if ends_line { Ok(node) } else { Err(source.no_literal(value_start)) });
        if value.is_err() {
            source.at = after_name;
        }
        source.variables.insert(name, value);
    } else if source.variables.contains_key(variable)
        && (variable != name || line.trim_start().starts_with(['[', '+', '|']))
    {
        let message = format!("`{variable}` is changed here when the program runs; print its value and paste that");
        source.variables.insert(variable, Err(Fault::new(start..after_name, message)));
    }
}

fn request(mut entries: Vec<Entry>, span: Span, notes: &mut Vec<String>) -> Result<Node, Fault> {
    entries.retain(|Entry { name, value }| {
        let is_left_out = value.is_err() && DISPENSABLE.split(' ').any(|dispensable| dispensable == name);
        notes.extend(is_left_out.then(|| format!("`{name}` is computed when the program runs, and was left out.")));
        !is_left_out && !CLIENT_OPTIONS.contains(&name.as_str())
    });
    Ok(Node { kind: expression::object(entries)?, span, key: None, written: true })
}
