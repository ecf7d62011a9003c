//! How much of a call's arguments a stream sends before the call ends.
//!
//! The server converts the body so far, and sends the part that it believes cannot change. It cannot take anything
//! back: if what it sent turns out not to be the start of the arguments, it sends no more of them.

use std::ops::Range;

use serde_json::Value as Schema;

use super::body::envelope::{Finder, Found};
use super::body::{Reading, Syntax, push_escaped};
use crate::scan::Nesting;
use crate::seam::Text;
use crate::typing;

/// Converting a body again at each chunk takes quadratic time, so a stream may convert only this many bytes, and
/// [`BYTES_PER_BYTE`] more for each byte of the body.
const FREE_BYTES: usize = 1 << 22;
const BYTES_PER_BYTE: usize = 8;

#[derive(Default)]
pub(super) struct Progress {
    sent: String,
    tail: Option<Tail>,
    converted: usize,
    finder: Finder,
    certain: Certain,
    /// Whether the arguments in an envelope get no further before the call ends.
    is_stalled: bool,
    /// Set while text after a string's closing quote is sent as if the string went on.
    overrun: Option<Nesting>,
}

/// A string that is being written, and that is followed without converting the body again.
struct Tail {
    start: usize,
    sent: usize,
    streams: bool,
    /// The last `<`, with which the value's end may have begun.
    angle: Option<usize>,
    parentheses: isize,
}

impl Progress {
    /// Sends what `json` adds to what was sent, if it starts with that.
    pub(super) fn send(&mut self, json: &Text, end: usize) -> Option<Text> {
        json[..end].starts_with(&self.sent).then(|| self.record(json.slice(self.sent.len()..end)))
    }

    fn record(&mut self, text: Text) -> Text {
        self.sent.push_str(&text);
        text
    }

    /// What to send when a body of markup has grown from `old` bytes. `None` if the body must be converted again.
    pub(super) fn follow(&mut self, syntax: Syntax, body: &Text, old: usize) -> Option<Text> {
        let Some(tail) = &mut self.tail else { return (!syntax.rereads_on(&body[old..])).then(Text::default) };
        for angle in tail.angle.into_iter().chain(body[old..].match_indices('<').map(|(at, _)| old + at)) {
            if syntax.ends_value(&body[angle..]) {
                self.tail = None;
                return None;
            }
            tail.angle = Some(angle);
        }
        let mut text = Text::default();
        if tail.streams {
            tail.parentheses += open_parentheses(&body[old..]);
            let certain = syntax.certain(body, tail.start, tail.sent, tail.parentheses);
            tail.sent = certain.end;
            push_escaped(&mut text, body, certain);
        }
        Some(self.record(text))
    }

    pub(super) fn may_convert(&mut self, body: &str) -> bool {
        let may = self.converted <= FREE_BYTES + BYTES_PER_BYTE * body.len();
        self.converted += if may { body.len() } else { 0 };
        may
    }

    /// What to send of a new reading of the body.
    pub(super) fn catch_up(&mut self, reading: &Reading, body: &Text, parameters: &Schema) -> Text {
        let json = reading.to_json(body);
        let mut certain = Certain::default();
        certain.scan(&json, parameters);
        let sent = (certain.end > 0).then(|| self.send(&json, certain.end)).flatten();
        self.tail = reading.open.as_ref().map(|value| Tail {
            start: value.start,
            sent: reading.members.last().map_or(value.end, |(_, member)| member.written.end),
            streams: sent.is_some() && certain.is_in_text,
            angle: body[value.start..].rfind('<').map(|at| value.start + at),
            parentheses: open_parentheses(body),
        });
        sent.unwrap_or_default()
    }

    /// What to send when an envelope has grown by one character, to `end`. Its arguments are typed only once they are
    /// complete, and sent as written until then.
    pub(super) fn follow_envelope(
        &mut self,
        body: &Text,
        end: usize,
        key: &str,
        parameters: &Schema,
        overruns: bool,
    ) -> Text {
        if self.is_stalled {
            return Text::default();
        }
        let last = body[..end].char_indices().next_back().unwrap_or_default();
        if overruns && self.certain.has_just_closed && !", \t\r\n}]".contains(last.1) {
            self.overrun.get_or_insert(Nesting { depth: 1, ..Nesting::default() });
        }
        if let Some(nesting) = &mut self.overrun {
            nesting.step(last.1);
            self.is_stalled = !nesting.in_string && nesting.depth <= 1 && ", \t\r\n}]".contains(last.1);
            return if self.is_stalled { Text::default() } else { self.record(body.slice(last.0..end)) };
        }
        self.finder.scan(&body[..end], key);
        match self.finder.found {
            Found::Open(start, _) => {
                self.certain.scan(&body[start..end], parameters);
                self.record(body.slice(start + self.sent.len()..start + self.certain.end))
            }
            Found::Closed(start, end) => {
                self.is_stalled = true;
                let (json, mut certain) =
                    (super::call::typed(body.slice(start..end), parameters, None), Certain::default());
                certain.scan(&json, parameters);
                self.send(&json, certain.end).unwrap_or_default()
            }
            _ => Text::default(),
        }
    }
}

fn open_parentheses(text: &str) -> isize {
    text.matches('(').count() as isize - text.matches(')').count() as isize
}

/// Finds the part of a growing JSON object that typing cannot change: up to its last value, and into that value if it
/// can only be a string.
#[derive(Default)]
struct Certain {
    end: usize,
    /// Whether `end` is inside the last value.
    is_in_text: bool,
    has_just_closed: bool,
    scanned: usize,
    nesting: Nesting,
    key: Range<usize>,
    /// After a colon and before its value: whether that value may be sent as it comes.
    awaits: Option<bool>,
    follows_text: bool,
}

impl Certain {
    fn scan(&mut self, json: &str, parameters: &Schema) {
        for (at, character) in json[self.scanned..].char_indices().map(|(at, it)| (self.scanned + at, it)) {
            let (before, next) = (self.nesting, at + character.len_utf8());
            self.nesting.step(character);
            self.has_just_closed = self.follows_text && !self.nesting.in_string;
            if let Some(is_text) = self.awaits.take_if(|_| !" \t\r\n".contains(character)) {
                self.is_in_text = is_text && character == '"';
                self.follows_text = self.is_in_text;
            }
            self.follows_text &= self.nesting.in_string;
            match character {
                _ if before.depth != 1 => {}
                '"' if !before.in_string => self.key = next..next,
                '"' if !self.nesting.in_string => self.key.end = at,
                ':' if !before.in_string => {
                    (self.awaits, self.is_in_text) = (Some(is_only_text(&json[self.key.clone()], parameters)), false);
                }
                _ => {}
            }
            if self.follows_text || self.awaits.is_some() {
                self.end = next;
            }
        }
        self.scanned = json.len();
    }
}

fn is_only_text(key: &str, parameters: &Schema) -> bool {
    let properties = parameters["properties"].as_object().filter(|properties| !properties.is_empty());
    properties
        .is_none_or(|properties| properties.get(key).is_some_and(|it| typing::declared(it).into_iter().eq(["string"])))
}
