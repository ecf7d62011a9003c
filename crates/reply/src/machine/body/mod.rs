//! From the body of a call to its arguments as JSON, in each family's syntax.

pub(super) mod attributes;
mod elements;
pub(super) mod envelope;
mod gemma;
mod tree;

use std::ops::Range;

pub(super) use elements::Elements;
pub(super) use gemma::QUOTE as GEMMA_QUOTE;
use indexmap::IndexMap;
use serde_json::Value as Schema;

use crate::Rule;
use crate::python::{self, Value};
use crate::seam::{Crash, Log, Outcome, Text};
use crate::typing;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Syntax {
    /// The body is the arguments.
    #[default]
    Json,
    /// As `Json`, but a whole reply drops what follows the first value.
    FirstJson,
    /// The body is an object with the name, and with the arguments under the first of `keys` that it has.
    Envelope { keys: &'static [&'static str], streams: bool },
    /// An element for each argument, whose value is plain text.
    Elements(Elements),
    /// Elements that nest.
    Tree,
    /// Elements with a `name` attribute, inside one for the call.
    Attributes,
    /// Like JSON, with bare keys and a token for a quote.
    Gemma,
}

impl Syntax {
    pub(super) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::FirstJson | Self::Envelope { .. })
    }

    /// Reads markup. With `is_partial`, the value that is still being written counts too.
    pub(super) fn read(self, body: &str, parameters: &Schema, is_partial: bool) -> Outcome<Reading> {
        match self {
            Self::Elements(elements) => Ok(elements.read(body, parameters, is_partial)),
            Self::Tree => Ok(tree::read(body, parameters)),
            Self::Attributes => Ok(attributes::read(body, parameters)),
            _ => gemma::read(body, is_partial).ok_or_else(|| {
                Crash("Arguments over 128 levels deep are not modelled. The server fails at some hundreds.".into())
            }),
        }
    }

    /// Whether an argument whose value never ends is left out.
    pub(super) fn drops_unclosed(self) -> bool {
        matches!(self, Self::Elements(_) | Self::Tree)
    }

    /// What ends a string.
    pub(super) fn closer(self) -> &'static str {
        match self {
            Self::Elements(elements) => elements.closer(),
            Self::Gemma => GEMMA_QUOTE,
            Self::Tree => tree::CLOSER,
            _ => "\"",
        }
    }

    /// Whether a stream reads the body again when `piece` is added to it.
    pub(super) fn rereads_on(self, piece: &str) -> bool {
        match self {
            Self::Elements(Elements::Glm | Elements::Dsml { .. }) => piece.contains('>'),
            Self::Elements(_) => true,
            Self::Gemma => piece.contains([',', ':', '{', '}', '[', ']', '<']),
            _ => false,
        }
    }

    /// Whether an open value ends where `text` starts, which is at a `<`.
    pub(super) fn ends_value(self, text: &str) -> bool {
        match self {
            Self::Elements(Elements::Dsml { opener, .. }) if text.starts_with(opener) => true,
            Self::Elements(elements) => elements.end(text).is_some(),
            _ => text.starts_with(GEMMA_QUOTE),
        }
    }

    /// The part of an open value that a stream may send, at or after `from`. `parentheses` is how many are open.
    pub(super) fn certain(self, body: &str, start: usize, from: usize, parentheses: isize) -> Range<usize> {
        match self {
            Self::Elements(elements) => {
                let value = elements.trim(body, start..body.len());
                value.start.max(from)..value.end.max(from)
            }
            _ => from..from + gemma::certain(&body[from..], parentheses < 0).len(),
        }
    }
}

/// The arguments in a body. Ranges are bytes of that body.
#[derive(Default)]
pub(super) struct Reading {
    /// A repeated key keeps its first place and its last value.
    pub(super) members: IndexMap<String, Member>,
    /// The string that is still being written, if it is the last member.
    pub(super) open: Option<Range<usize>>,
    /// The argument whose value never ends.
    pub(super) unclosed: Option<Range<usize>>,
    pub(super) faults: Vec<(Rule, Range<usize>)>,
}

pub(super) struct Member {
    pub(super) key: Range<usize>,
    pub(super) written: Range<usize>,
    pub(super) value: Value,
    /// The value that the model wrote, if the syntax tells its type.
    pub(super) meant: Option<Value>,
}

impl Reading {
    /// The members of `json`, if it is an object.
    pub(super) fn of_json(json: &Text) -> Option<Self> {
        let Value::Dict(mut values) = python::loads(json).ok()? else { return None };
        let mut reading = Self::default();
        for pair in python::parts(json).chunks_exact(2) {
            let Ok(Value::Str(name)) = python::loads(pair[0]) else { continue };
            let (key, written) = (json.range_of(pair[0]), json.range_of(pair[1]));
            if let Some(value) = values.swap_remove(&name) {
                reading.members.insert(name, Member { key, written, meant: Some(value.clone()), value });
            }
        }
        Some(reading)
    }

    fn insert(&mut self, name: &str, member: Member) {
        if let Some(earlier) = self.members.insert(name.to_owned(), member) {
            self.faults.push((Rule::ArgumentDropped, earlier.key.start..earlier.written.end));
        }
    }

    /// Gives each value the type that its schema declares. Says whether any changed.
    pub(super) fn retype(&mut self, parameters: &Schema) -> bool {
        let retype =
            |(name, member): (&String, &mut Member)| typing::retype(&mut member.value, &parameters["properties"][name]);
        self.members.iter_mut().map(retype).filter(|&changed| changed).count() > 0
    }

    /// Strikes what was lost in reading and in typing.
    pub(super) fn report(&self, body: &Text, parameters: &Schema, log: &mut Log) {
        for (rule, range) in &self.faults {
            log.strike(*rule, body.source(range.clone()));
        }
        for (name, Member { written, value, meant, .. }) in &self.members {
            let schema = parameters["properties"].get(name).unwrap_or(&parameters["additionalProperties"]);
            let fault = match meant {
                Some(meant) => typing::fault(meant, value, schema, parameters),
                None => typing::fault_of_text(&body[written.clone()], value, schema, parameters),
            };
            fault.into_iter().for_each(|rule| log.strike(rule, body.source(written.clone())));
        }
    }

    /// The arguments as Python writes them.
    pub(super) fn to_json(&self, body: &Text) -> Text {
        let mut json = Text::made("{");
        for (number, (name, Member { key, written, value, .. })) in self.members.iter().enumerate() {
            json.push_made(if number == 0 { "\"" } else { ", \"" });
            json.push_rewritten(&python::escaped(name), body.source(key.clone()));
            json.push_made("\": ");
            match value {
                Value::Str(string) if *string == body[written.clone()] => {
                    json.push_made("\"");
                    push_escaped(&mut json, body, written.clone());
                    json.push_made("\"");
                }
                _ => json.push_rewritten(&python::dumps(value), body.source(written.clone())),
            }
        }
        json.push_made("}");
        json
    }
}

impl Member {
    /// A value of plain text, whose type only the schema can tell.
    fn text(body: &str, key: Range<usize>, written: Range<usize>) -> Self {
        Self { key, value: Value::Str(body[written.clone()].to_owned()), written, meant: None }
    }
}

/// Adds part of `body` as the inside of a JSON string.
pub(super) fn push_escaped(json: &mut Text, body: &Text, range: Range<usize>) {
    let mut from = range.start;
    for (at, escaped) in body[range.clone()].match_indices(|it: char| it < ' ' || it == '"' || it == '\\') {
        let at = range.start + at;
        json.push_slice(body, from..at);
        json.push_rewritten(&python::escaped(escaped), body.source(at..at + 1));
        from = at + 1;
    }
    json.push_slice(body, from..range.end);
}

/// `range` of `text` without the whitespace around it.
fn stripped(text: &str, range: Range<usize>) -> Range<usize> {
    let start = range.end - python::lstrip(&text[range.clone()]).len();
    start..start + python::rstrip(&text[start..range.end]).len()
}
