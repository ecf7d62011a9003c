//! Arguments as a flat run of elements. A value is plain text with no escapes, so it ends at the first thing that looks
//! like a closer, or in most families like the next opener.

use std::ops::Range;

use serde_json::Value as Schema;

use super::{Member, Reading, stripped};
use crate::Rule;
use crate::python::{self, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::machine) enum Elements {
    /// `<parameter=KEY>`, and the value on lines of its own.
    Qwen,
    /// As Qwen's, with the value as it stands.
    Mimo,
    /// `<parameter name="KEY">`
    MiniMax,
    /// `<arg_key>KEY</arg_key><arg_value>`
    Glm,
    /// `OPENER name="KEY" string="true">`. Any other value is JSON.
    Dsml { opener: &'static str, closer: &'static str },
}

/// What opens a value.
struct Head {
    start: usize,
    key: Range<usize>,
    end: usize,
    is_json: bool,
}

impl Elements {
    pub(super) fn read(self, body: &str, parameters: &Schema, is_partial: bool) -> Reading {
        let mut reading = Reading::default();
        // Where the last value ended, and where the text after its closer starts.
        let (mut ended, mut at) = (None, 0);
        while let Some(head) = self.next_head(body, at) {
            let name = &body[head.key.clone()];
            self.report_gap(body, ended, at..head.start, &mut reading);
            if ended == Some(head.start)
                && (reading.members.contains_key(name) || parameters["properties"].get(name).is_none())
            {
                reading.faults.push((Rule::CloserInValue, head.start..head.end));
            }
            let end = body[head.end..]
                .match_indices('<')
                .find_map(|(at, _)| Some((head.end + at, self.end(&body[head.end + at..])?)));
            let Some((end, closer)) = end else {
                reading.unclosed = Some(head.start..body.len());
                if is_partial && !name.is_empty() {
                    self.read_open(body, &head, &mut reading);
                }
                return reading;
            };
            if self != Self::MiniMax || !name.is_empty() {
                reading.insert(name, self.member(body, &head, end));
            }
            (ended, at) = (Some(end), end + closer);
        }
        self.report_gap(body, ended, at..body.len(), &mut reading);
        reading
    }

    fn read_open(self, body: &str, head: &Head, reading: &mut Reading) {
        let name = &body[head.key.clone()];
        let mut end = body.len();
        if let Self::Dsml { opener, .. } = self {
            let from = head.end + body[head.end..].rfind('>').map_or(0, |at| at + 1);
            end = body[from..].find(opener).map_or(end, |at| from + at);
        }
        let is_last = match self {
            Self::Glm | Self::MiniMax => {
                reading.members.get_index_of(name).is_none_or(|at| at + 1 == reading.members.len())
            }
            _ => !reading.members.contains_key(name),
        };
        let member = self.member(body, head, end);
        if !head.is_json || member.meant.is_some() {
            reading.insert(name, member);
        }
        reading.open = (is_last && !head.is_json && end == body.len()).then_some(head.end..end);
    }

    fn member(self, body: &str, head: &Head, end: usize) -> Member {
        let member = Member::text(body, head.key.clone(), self.trim(body, head.end..end));
        match self {
            Self::Dsml { .. } if head.is_json => match python::loads(&body[head.end..end]) {
                Ok(value) => Member { meant: Some(value.clone()), value, ..member },
                Err(_) => member,
            },
            Self::Dsml { .. } => Member { meant: Some(member.value.clone()), ..member },
            _ => member,
        }
    }

    /// Text outside the elements is lost. If it holds a closer, the value before it was meant to go on.
    fn report_gap(self, body: &str, value_end: Option<usize>, gap: Range<usize>, reading: &mut Reading) {
        let gap = stripped(body, gap);
        match value_end.filter(|_| body[gap.clone()].contains(self.closer())) {
            Some(end) => reading.faults.push((Rule::CloserInValue, end..gap.end)),
            None if gap.is_empty()
                || body[gap.clone()].starts_with("</") && !body[gap.clone()].contains(char::is_whitespace) => {}
            None => reading.faults.push((Rule::ArgumentDropped, gap)),
        }
    }

    pub(super) fn trim(self, body: &str, Range { mut start, mut end }: Range<usize>) -> Range<usize> {
        if self == Self::Qwen {
            start += usize::from(body[start..end].starts_with('\n'));
            end -= usize::from(body[start..end].ends_with('\n'));
        }
        start..end
    }

    pub(super) fn closer(self) -> &'static str {
        match self {
            Self::Qwen | Self::Mimo | Self::MiniMax => "</parameter>",
            Self::Glm => "</arg_value>",
            Self::Dsml { closer, .. } => closer,
        }
    }

    /// If a value ends where `text` starts, the length of its closer. An opener ends it with none.
    pub(super) fn end(self, text: &str) -> Option<usize> {
        let closer = match self {
            Self::Glm | Self::Dsml { .. } => text.strip_prefix(self.closer()),
            _ => after(text, &["<", "/", "parameter", ">"]),
        };
        let is_opener = || self != Self::Glm && self.after_opener(text).is_some();
        closer.map(|rest| text.len() - rest.len()).or_else(|| is_opener().then_some(0))
    }

    fn after_opener(self, text: &str) -> Option<&str> {
        match self {
            Self::Qwen | Self::Mimo => after(text, &["<", "parameter", "="]),
            Self::MiniMax => after(text, &["<", "parameter", " name", "="]),
            Self::Glm => text.strip_prefix("<arg_key>"),
            Self::Dsml { opener, .. } => after(text, &[opener, " name="]),
        }
    }

    fn next_head(self, body: &str, from: usize) -> Option<Head> {
        let place = |rest: &str| body.len() - rest.len();
        for start in body[from..].match_indices('<').map(|(at, _)| from + at) {
            let Some(rest) = self.after_opener(&body[start..]) else { continue };
            let head = |key: Range<usize>, rest: &str| Head { start, key, end: place(rest), is_json: false };
            let quoted = |text: &str, quote: char| {
                let (key, rest) = text.strip_prefix(quote)?.split_once(quote)?;
                Some(place(rest) - 1 - key.len()..place(rest) - 1)
            };
            let found = match self {
                // What these two lack, no later opener can have.
                Self::Qwen | Self::Mimo => {
                    let key = python::lstrip(rest);
                    let end = place(key) + key.find('>')?;
                    Some(head(place(key)..end, &body[end + 1..]))
                }
                Self::Glm => {
                    let value = |(at, _)| Some((place(rest) + at, after(&rest[at..], &["</arg_key>", "<arg_value>"])?));
                    let (end, value) = rest.match_indices("</arg_key>").find_map(value)?;
                    Some(head(stripped(body, place(rest)..end), value))
                }
                Self::MiniMax => {
                    let rest = python::lstrip(rest);
                    let bare = place(rest)..place(rest.trim_start_matches(|it| it != '>' && !python::is_space(it)));
                    let quoted = quoted(rest, '"').or_else(|| quoted(rest, '\'')).map(|key| (key.end + 1, key));
                    let mut keys = quoted.into_iter().chain((!bare.is_empty()).then_some((bare.end, bare)));
                    keys.find_map(|(end, key)| Some(head(stripped(body, key), after(&body[end..], &["", ">"])?)))
                }
                Self::Dsml { .. } => quoted(rest, '"').filter(|key| !key.is_empty()).and_then(|key| {
                    let kind = after(&body[key.end + 1..], &["", " string="]).and_then(|rest| quoted(rest, '"'));
                    let rest = after(&body[kind.as_ref().unwrap_or(&key).end + 1..], &["", ">"])?;
                    Some(Head { is_json: kind.is_none_or(|kind| &body[kind] != "true"), ..head(key, rest) })
                }),
            };
            if found.is_some() {
                return found;
            }
        }
        None
    }
}

impl Reading {
    /// DeepSeek's models may wrap all their arguments in one more, which its parsers take off.
    pub(in crate::machine) fn unwrap(&mut self, parameters: &Schema) {
        let is_declared = |name: &str| parameters["properties"].get(name).is_some();
        let Some((name, wrapper)) = self.members.first().filter(|_| self.members.len() == 1) else { return };
        let has_properties = parameters["properties"].as_object().is_some_and(|properties| !properties.is_empty());
        if !has_properties || !matches!(name.as_str(), "arguments" | "input") || is_declared(name) {
            return;
        }
        let inner =
            if let Value::Str(json) = &wrapper.value { python::loads(json).ok() } else { Some(wrapper.value.clone()) };
        if let Some(Value::Dict(inner)) = inner
            && inner.keys().all(|name| is_declared(name))
        {
            let written = wrapper.written.clone();
            let member = |value: Value| Member {
                key: written.clone(),
                written: written.clone(),
                meant: Some(value.clone()),
                value,
            };
            self.members = inner.into_iter().map(|(name, value)| (name, member(value))).collect();
        }
    }
}

/// The rest of `text` after `words`, between which there may be whitespace. A word's leading space demands some.
fn after<'a>(text: &'a str, words: &[&str]) -> Option<&'a str> {
    words[1..].iter().try_fold(text.strip_prefix(words[0])?, |text, word| {
        let rest = python::lstrip(text);
        match word.strip_prefix(' ') {
            Some(word) => rest.strip_prefix(word).filter(|_| rest.len() < text.len()),
            None => rest.strip_prefix(word),
        }
    })
}
