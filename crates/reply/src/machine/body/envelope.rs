//! Calls that are one JSON object, such as `{"name": "f", "arguments": {}}`. The parsers look for its parts without
//! reading it as JSON.

use std::ops::Range;

use crate::python::{self, Value};
use crate::scan::Nesting;
use crate::seam::{Crash, Outcome, Text};

/// Looks for the arguments in a growing body.
#[derive(Default)]
pub(in crate::machine) struct Finder {
    nesting: Nesting,
    last_string: Range<usize>,
    scanned: usize,
    pub(in crate::machine) found: Found,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::machine) enum Found {
    #[default]
    Nothing,
    Key,
    /// Its start, and the braces that are open. Square brackets do not count.
    Open(usize, usize),
    Closed(usize, usize),
    NoObject,
}

impl Finder {
    pub(in crate::machine) fn scan(&mut self, body: &str, key: &str) {
        for (at, character) in body[self.scanned..].char_indices().map(|(at, it)| (self.scanned + at, it)) {
            let before = self.nesting;
            self.nesting.step(character);
            self.found = match (self.found, character) {
                (Found::Nothing, _) if before.depth == 1 && before.closes_string(character) => {
                    self.last_string.end = at;
                    continue;
                }
                _ if before.in_string => continue,
                (Found::Nothing, '"') if before.depth == 1 => {
                    self.last_string = at + 1..at + 1;
                    continue;
                }
                (Found::Nothing, ':') if before.depth == 1 && body[self.last_string.clone()] == *key => Found::Key,
                (Found::Key, '{') => Found::Open(at, 1),
                (Found::Key, _) if !" \t\r\n".contains(character) => Found::NoObject,
                (Found::Open(start, 1), '}') => Found::Closed(start, at + 1),
                (Found::Open(start, open), '}') => Found::Open(start, open - 1),
                (Found::Open(start, open), '{') => Found::Open(start, open + 1),
                (found, _) => found,
            };
        }
        self.scanned = body.len();
    }
}

/// The object under the first of `keys` that `body` has, complete or not. `None` if that is no object.
pub(in crate::machine) fn arguments(body: &Text, keys: &[&str]) -> Option<Text> {
    for key in keys {
        let mut finder = Finder::default();
        finder.scan(body, key);
        match finder.found {
            Found::Nothing | Found::Key => {}
            Found::Open(start, _) => return Some(body.slice(start..)),
            Found::Closed(start, end) => return Some(body.slice(start..end)),
            Found::NoObject => return None,
        }
    }
    Some(Text::made("{}"))
}

/// The name and arguments of a body that is read as JSON after all. Without a key for the arguments, they are all
/// its other members.
pub(in crate::machine) fn parse(body: &Text, own_keys: &[&str]) -> Outcome<(Text, Text)> {
    let Ok(Value::Dict(mut members)) = python::loads(body) else {
        return Ok((Text::default(), body.part(python::strip(body))));
    };
    let written = |text: &str| Text::rewritten(text, body.source(..));
    let name = match members.shift_remove("name") {
        Some(Value::Str(name)) => written(&name),
        Some(name) if name.is_truthy() => return Err(Crash("The call's `name` is not a string.".into())),
        _ => Text::default(),
    };
    let arguments = match own_keys.iter().chain(&["arguments", "parameters"]).find_map(|&key| members.get(key)) {
        Some(Value::Str(arguments)) => written(arguments),
        Some(arguments) => written(&python::dumps(arguments)),
        None => written(&python::dumps(&Value::Dict(members))),
    };
    Ok((name, arguments))
}

/// Looks for the first `"name": "…"` in a growing body, at any depth.
#[derive(Default)]
pub(in crate::machine) struct NameFinder {
    from: usize,
    found: Option<Range<usize>>,
}

impl NameFinder {
    pub(in crate::machine) fn is_done(&self) -> bool {
        self.found.is_some()
    }

    pub(in crate::machine) fn scan(&mut self, body: &str) -> Option<Range<usize>> {
        const KEY: &str = "\"name\"";
        while self.found.is_none() {
            let Some(at) = body[self.from..].find(KEY) else {
                self.from = body.floor_char_boundary(body.len().saturating_sub(KEY.len())).max(self.from);
                return None;
            };
            self.from += at;
            let rest = python::lstrip(&body[self.from + KEY.len()..]);
            let value = rest.strip_prefix(':').map(python::lstrip);
            match value.and_then(|value| value.strip_prefix('"')) {
                Some(name) => self.found = Some(body.len() - name.len()..body.len() - name.len() + name.find('"')?),
                None if value.unwrap_or(rest).is_empty() => return None,
                None => self.from += 1,
            }
        }
        self.found.clone().filter(|name| !name.is_empty())
    }
}

/// Whether a whole output that starts as calls is nothing else. If not, Llama's parser leaves it as content.
pub(in crate::machine) fn is_only_calls(mut text: &str) -> bool {
    let is_call = |call: &Value| call.get("name").and(call.get("arguments").or(call.get("parameters"))).is_some();
    loop {
        text = python::lstrip(text);
        let Some((_, length)) = python::loads_start(text).ok().filter(|(call, _)| is_call(call)) else { return false };
        text = python::strip(&text[length..]);
        if ["", ";", "<|eom_id|>", "<|eot_id|>", "<|end_of_text|>"].contains(&text) {
            return true;
        }
        let Some(rest) = text.strip_prefix(';') else { return false };
        text = rest;
    }
}
