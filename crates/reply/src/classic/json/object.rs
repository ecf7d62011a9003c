//! One call, as an object with a name and arguments.

use crate::Rule;
use crate::classic::cut::call;
use crate::classic::search::Piece::{self, Before, Is, Space};
use crate::python::{self, Value};
use crate::scan::Nesting;
use crate::seam::{Call, Log, Text};

/// How streams find these keys: anywhere in the text, and without decoding it.
pub(in crate::classic) const NAME: &[Piece] =
    &[Is("\"name\""), Space, Is(":"), Space, Is("\""), Before("\""), Is("\"")];
pub(in crate::classic) const ARGUMENTS: &[Piece] = &[Is("\"arguments\""), Space, Is(":")];

/// What a parser accepts as a call.
#[derive(Clone, Copy)]
pub(in crate::classic) struct Shape {
    /// The keys that may hold the arguments. The first that is there counts.
    pub(in crate::classic) keys: &'static [&'static str],
    /// Whether it does without them.
    pub(in crate::classic) may_omit: bool,
    /// Whether arguments that are a string are taken as already dumped.
    pub(in crate::classic) passes_string: bool,
    pub(in crate::classic) accepts: fn(&Value) -> bool,
}

pub(in crate::classic) const PLAIN: Shape =
    Shape { keys: &["arguments"], may_omit: false, passes_string: false, accepts: |_| true };

/// The members of an object that is known to be JSON.
pub(in crate::classic) struct Object<'a> {
    text: &'a Text,
    parts: Vec<&'a str>,
}

impl<'a> Object<'a> {
    /// `json` is borrowed from `text`.
    pub(in crate::classic) fn read(text: &'a Text, json: &'a str) -> Option<Self> {
        python::loads(json).ok().and_then(|_| Self::of_valid(text, json))
    }

    pub(in crate::classic) fn of_valid(text: &'a Text, json: &'a str) -> Option<Self> {
        json.trim_start().starts_with('{').then(|| Self { text, parts: python::parts(json) })
    }

    pub(in crate::classic) fn get(&self, key: &str) -> Option<(Value, &'a str)> {
        let is_key = |pair: &&[&str]| matches!(python::loads_lax(pair[0]), Ok(Value::Str(it)) if it == key);
        let json = self.parts.chunks_exact(2).rfind(is_key)?[1];
        Some((python::loads_lax(json).ok()?, json))
    }

    pub(in crate::classic) fn name(&self) -> Option<Text> {
        match self.get("name")? {
            (Value::Str(name), json) => Some(Text::rewritten(&name, self.text.source_of(&json[1..json.len() - 1]))),
            _ => None,
        }
    }

    pub(in crate::classic) fn arguments(&self, shape: Shape) -> Option<Text> {
        let Some((value, json)) = shape.keys.iter().find_map(|key| self.get(key)) else {
            return shape.may_omit.then(|| Text::made("{}"));
        };
        (shape.accepts)(&value).then(|| match value {
            Value::Str(string) if shape.passes_string => Text::rewritten(&string, self.text.source_of(json)),
            value => Text::rewritten(&python::dumps(&value), self.text.source_of(json)),
        })
    }

    pub(in crate::classic) fn call(&self, shape: Shape) -> Option<Call> {
        Some(call(0, self.name()?, self.arguments(shape)?))
    }
}

/// Reads every call, or none if one is faulty. Each of `bodies` is borrowed from `text`.
pub(in crate::classic) fn all_or_none<'a>(
    text: &'a Text,
    bodies: &[&'a str],
    read: impl Fn(Object) -> Option<Call>,
    log: &mut Log,
) -> Option<Vec<Call>> {
    let calls: Vec<_> = bodies.iter().map(|body| Object::read(text, body).and_then(&read)).collect();
    for (body, _) in bodies.iter().zip(&calls).filter(|(_, call)| call.is_none()) {
        if ends_early(text, body) {
            log.strike(Rule::CloserInValue, text.source_of(body));
        }
        let rule = if calls.iter().any(Option::is_some) { Rule::BadCallSpoilsAll } else { Rule::CallAsText };
        log.strike(rule, text.source_of(body));
    }
    calls.into_iter().collect()
}

/// Whether a marker cut `body` inside a string, where reading on would have given JSON.
pub(in crate::classic) fn ends_early(text: &Text, body: &str) -> bool {
    let mut nesting = Nesting::default();
    body.chars().for_each(|next| nesting.step(next));
    nesting.in_string && python::loads_start(text[text.range_of(body).start..].trim_start()).is_ok()
}
