//! Gemma 4's arguments: `key:<|"|>text<|"|>,other:[1,{a:true}]}`. A bare word is a string until a schema says more.

use std::ops::Range;

use super::{Member, Reading, stripped};
use crate::Rule;
use crate::python::{self, Value};

pub(in crate::machine) const QUOTE: &str = "<|\"|>";

/// This spares the stack, and bounds the time, since each level scans its inside.
const MAX_DEPTH: usize = 128;

/// `None` if it nests too deeply.
pub(super) fn read(body: &str, is_partial: bool) -> Option<Reading> {
    let all = stripped(body, 0..body.len());
    let inside = without_closer(&body[all.clone()], body.matches('(').count() < body.matches(')').count());
    Level { body: &body[..all.start + inside.len()], at: all.start, is_partial, depth: 0 }.object()
}

/// The start of an open string's `text` that can no longer turn out to be a quote or the end of the call.
pub(super) fn certain(text: &str, closes_parenthesis: bool) -> &str {
    without_cut_quote(without_closer(python::rstrip(text), closes_parenthesis))
}

fn without_closer(text: &str, closes_parenthesis: bool) -> &str {
    text.strip_suffix(|it| it == '}' || it == ')' && closes_parenthesis).unwrap_or(text)
}

fn without_cut_quote(text: &str) -> &str {
    (1..=QUOTE.len()).rev().find_map(|length| text.strip_suffix(&QUOTE[..length])).unwrap_or(text)
}

/// The inside of one object or list, which ends where `body` does.
struct Level<'a> {
    body: &'a str,
    at: usize,
    is_partial: bool,
    depth: usize,
}

enum Found {
    Value(Member),
    OpenString(Range<usize>),
    Nothing,
}

impl Level<'_> {
    fn object(mut self) -> Option<Reading> {
        let mut reading = Reading::default();
        let mut last_end = self.at;
        loop {
            self.skip(" ,\n\t");
            let Some(colon) = self.body[self.at..].find(':').map(|at| self.at + at) else { break };
            let mut key = stripped(self.body, self.at..colon);
            if self.body[key.clone()].starts_with(QUOTE) && self.body[key.clone()].ends_with(QUOTE) {
                key = key.start + QUOTE.len()..(key.end - QUOTE.len()).max(key.start + QUOTE.len());
            }
            let name = &self.body[key.clone()];
            if name.contains(QUOTE) {
                reading.faults.push((Rule::CloserInValue, key.clone()));
            }
            self.at = colon + 1;
            self.skip(" \n\t");
            match self.value(",}]")? {
                Found::Value(member) => reading.insert(name, Member { key, ..member }),
                Found::OpenString(mut written) => {
                    reading.unclosed = Some(key.start..written.end);
                    if self.is_partial {
                        written.end = written.start + without_cut_quote(&self.body[written.clone()]).len();
                    }
                    reading.insert(name, Member { key, ..self.string(written.clone()) });
                    reading.open = reading.members.last().filter(|(last, _)| *last == name).map(|_| written);
                }
                Found::Nothing if self.at == self.body.len() && !self.is_partial => {
                    reading.insert(name, Member::text(self.body, key, self.at..self.at));
                }
                Found::Nothing => break,
            }
            last_end = self.at;
        }
        let rest = &self.body[last_end..];
        if rest.contains(|it: char| !it.is_whitespace() && !",})".contains(it)) {
            let rule = if rest.contains(QUOTE) && !reading.members.is_empty() {
                Rule::CloserInValue
            } else {
                Rule::ArgumentDropped
            };
            reading.faults.push((rule, last_end..self.body.len()));
        }
        Some(reading)
    }

    fn list(mut self) -> Option<Vec<Member>> {
        let mut items = Vec::new();
        loop {
            self.skip(" ,\n\t");
            match self.value(",]")? {
                Found::Value(item) => items.push(item),
                Found::OpenString(written) => items.push(self.string(written)),
                Found::Nothing => return Some(items),
            }
        }
    }

    /// A bare word runs to one of `stops`.
    fn value(&mut self, stops: &str) -> Option<Found> {
        let (start, rest) = (self.at, &self.body[self.at..]);
        if let Some(inside) = rest.strip_prefix(QUOTE) {
            let (start, length) = (start + QUOTE.len(), inside.find(QUOTE));
            self.at = length.map_or(self.body.len(), |length| start + length + QUOTE.len());
            return Some(
                length.map_or(Found::OpenString(start..self.at), |length| {
                    Found::Value(self.string(start..start + length))
                }),
            );
        }
        if rest.starts_with(['{', '[']) {
            return self.nested(rest.starts_with('{')).map(Found::Value);
        }
        let length = rest.find(|it| stops.contains(it));
        let word = stripped(self.body, start..start + length.unwrap_or(rest.len()));
        if length.unwrap_or(rest.len()) == 0
            || self.is_partial && (length.is_none() || self.body[word.clone()].ends_with('.'))
        {
            return Some(Found::Nothing);
        }
        self.at += length.unwrap_or(rest.len());
        let member = Member::text(self.body, 0..0, word.clone());
        Some(Found::Value(Member {
            meant: Some(python::loads(&self.body[word]).unwrap_or(member.value.clone())),
            ..member
        }))
    }

    fn string(&self, written: Range<usize>) -> Member {
        let member = Member::text(self.body, 0..0, written);
        Member { meant: Some(member.value.clone()), ..member }
    }

    fn nested(&mut self, is_object: bool) -> Option<Member> {
        let (start, [opener, closer]) = (self.at, if is_object { *b"{}" } else { *b"[]" });
        let (bytes, mut open, mut is_quoted) = (self.body.as_bytes(), 0, false);
        while self.at < bytes.len() && (open > 0 || self.at == start) {
            let is_quote = bytes[self.at..].starts_with(QUOTE.as_bytes());
            is_quoted ^= is_quote;
            if !is_quoted {
                open += i32::from(bytes[self.at] == opener) - i32::from(bytes[self.at] == closer);
            }
            self.at += if is_quote { QUOTE.len() } else { 1 };
        }
        let body = &self.body[..self.at - usize::from(open == 0)];
        let inside = (self.depth < MAX_DEPTH).then_some(Level {
            body,
            at: start + 1,
            is_partial: open > 0,
            depth: self.depth + 1,
        })?;
        let both = |member: Member| (member.meant.unwrap_or_else(|| member.value.clone()), member.value);
        let (meant, value) = if is_object {
            let members = inside.object()?.members.into_iter().map(|(name, member)| (name, both(member)));
            let (meant, value) = members.map(|(name, (meant, value))| ((name.clone(), meant), (name, value))).unzip();
            (Value::Dict(meant), Value::Dict(value))
        } else {
            let (meant, value) = inside.list()?.into_iter().map(both).unzip();
            (Value::List(meant), Value::List(value))
        };
        Some(Member { key: 0..0, written: start..self.at, value, meant: Some(meant) })
    }

    fn skip(&mut self, characters: &str) {
        self.at = self.body.len() - self.body[self.at..].trim_start_matches(|it| characters.contains(it)).len();
    }
}
