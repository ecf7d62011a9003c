//! FunctionGemma's arguments: `key:<escape>text<escape>,n:3`, with lists and objects inside.

use std::ops::Range;

use super::ESCAPE;
use crate::classic::cut::strip_range;
use crate::classic::search::Marks;
use crate::python::{self, Dict, MAX_DEPTH, Value};

/// Reads a growing text. At a fault it stops, and keeps the members that it has.
#[derive(Default)]
pub(super) struct Values {
    marks: Marks,
    pub(super) at: usize,
    /// How far a bare value is known to run.
    bare: usize,
    /// The lists and objects that are open.
    open: Vec<Value>,
    /// The key that waits for its value, at each depth that is an object's.
    keys: Vec<Range<usize>>,
    has_key: bool,
    has_failed: bool,
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    pub(super) key: Range<usize>,
    pub(super) source: Range<usize>,
    pub(super) value: Value,
}

impl Values {
    pub(super) fn new(at: usize) -> Self {
        Self { at, ..Self::default() }
    }

    /// A bare value at the very end counts only if the text `is_final`.
    pub(super) fn read(&mut self, text: &str, is_final: bool) -> &mut Self {
        while !self.has_failed && self.advance(text, is_final).is_some() {}
        self
    }

    fn advance(&mut self, text: &str, is_final: bool) -> Option<()> {
        let first = text.get(self.at..)?.chars().next()?;
        let between = !self.has_key;
        match (first, self.open.last()) {
            (' ' | '\n', _) => self.at += 1,
            (',', _) if between => self.at += 1,
            ('}', Some(Value::Dict(_))) | (']', Some(Value::List(_))) if between => {
                let value = self.open.pop()?;
                self.add(text, value, self.at + 1);
            }
            ('}' | ']', Some(_)) if between => self.has_failed = true,
            (_, None | Some(Value::Dict(_))) if between => {
                let colon = self.marks.find(text, ":", self.at)?;
                let key = strip_range(text, self.at..colon);
                (self.has_failed, self.has_key, self.at) = (key.is_empty() && self.open.is_empty(), true, colon + 1);
                self.keys.push(key);
            }
            (',' | '}' | ']', _) => self.has_failed = true,
            ('{' | '[', _) => {
                self.open.push(if first == '{' { Value::Dict(Dict::new()) } else { Value::List(Vec::new()) });
                (self.at, self.has_key, self.has_failed) = (self.at + 1, false, self.open.len() > MAX_DEPTH);
            }
            _ if text[self.at..].starts_with(ESCAPE) => {
                let start = self.at + ESCAPE.len();
                let raw = &text[start..self.marks.find(text, ESCAPE, start)?];
                self.add(
                    text,
                    python::loads(raw).unwrap_or_else(|_| Value::Str(raw.to_owned())),
                    start + raw.len() + ESCAPE.len(),
                );
            }
            _ => {
                let from = self.bare.max(self.at);
                self.bare = text[from..].find([',', '}', ']']).map_or(text.len(), |length| from + length);
                let raw =
                    Some(python::strip(&text[self.at..self.bare])).filter(|_| is_final || self.bare < text.len())?;
                let value = python::loads(if raw == "None" { "null" } else { raw });
                self.add(text, value.unwrap_or_else(|_| Value::Str(raw.to_owned())), self.bare);
            }
        }
        Some(())
    }

    fn add(&mut self, text: &str, value: Value, end: usize) {
        (self.at, self.has_key) = (end, false);
        if let Some(Value::List(items)) = self.open.last_mut() {
            return items.push(value);
        }
        let key = self.keys.pop().unwrap_or_default();
        match self.open.last_mut() {
            Some(Value::Dict(members)) => drop(members.insert(text[key].to_owned(), value)),
            _ => self.members.push(Member {
                source: key.end + text[key.end..].find(':').unwrap_or(0) + 1..end,
                key,
                value,
            }),
        }
    }
}
