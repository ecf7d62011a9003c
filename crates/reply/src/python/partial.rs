//! JSON that is still being written, closed as the `partial_json_parser` package closes it and then dumped.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::json::{MAX_DEPTH, WORDS, unescaped};
use super::number::MAX_DIGITS;
use super::{Sketch, Stripped, Value, dumps, escaped, is_space, loads, surrogate};

/// Reads the value that starts at one place of a growing text. Its *items* are those of a list, or else the value itself.
#[derive(Default)]
pub(crate) struct PartialJson {
    start: usize,
    at: usize,
    stripped: Stripped,
    end: usize,
    takes_controls: bool,
    awaits: Awaits,
    /// The closer of each open container, and where the container starts in `json`.
    open: Vec<(char, usize)>,
    json: String,
    /// Beyond this, `json` holds the closing that [`close`](Self::close) made up.
    firm: usize,
    /// The comma and key that are written once their value begins.
    lead: String,
    key: String,
    key_source: Range<usize>,
    before_string: usize,
    keys: FxHashSet<(usize, String)>,
    repeats_key: bool,
    items: Vec<Vec<Member>>,
    /// The number of items, and of members in the last, before `close` added to them.
    counts: (usize, usize),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Awaits {
    #[default]
    Value,
    /// A first key or item, or the closer.
    First,
    Key,
    Colon,
    Comma,
    KeyEnd,
    StringEnd,
    Nothing,
    Broken,
}

/// A member of an item.
pub(crate) struct Member {
    pub(crate) key: String,
    pub(crate) key_source: Range<usize>,
    /// Where the value starts and ends in the text, and in the dump.
    start: (usize, usize),
    end: Option<(usize, usize)>,
}

impl PartialJson {
    pub(crate) fn new(at: usize) -> Self {
        Self { start: at, at, ..Self::default() }
    }

    /// As `strict=False`.
    pub(crate) fn lax(at: usize) -> Self {
        Self { takes_controls: true, ..Self::new(at) }
    }

    /// A text that has shrunk, since its end turned out to be a marker, is read anew.
    pub(crate) fn read(&mut self, text: &str) -> &mut Self {
        if text.len() < self.end {
            *self = Self { takes_controls: self.takes_controls, ..Self::new(self.start) };
        }
        self.reopen();
        self.end = self.stripped.end(text).max(self.at);
        while self.at < self.end && !matches!(self.awaits, Awaits::Nothing | Awaits::Broken) {
            match self.advance(&text[self.at..self.end]) {
                Some(0) => break,
                Some(length) => self.at += length,
                None => self.awaits = Awaits::Broken,
            }
        }
        self.firm = self.json.len();
        self.counts = (self.items.len(), self.items.last().map_or(0, Vec::len));
        self
    }

    /// Where the value ends, once it has.
    pub(crate) fn value_end(&self) -> Option<usize> {
        (self.awaits == Awaits::Nothing).then_some(self.at)
    }

    /// Whether the value has ended, and only whitespace follows it.
    pub(crate) fn is_whole(&self) -> bool {
        self.value_end() == Some(self.end)
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.awaits == Awaits::Broken
    }

    pub(crate) fn is_list(&self) -> bool {
        self.json.starts_with('[')
    }

    pub(crate) fn items(&self) -> &[Vec<Member>] {
        &self.items
    }

    /// Closes what was read, and says whether that gives a value. A number at the very end may be left out.
    pub(crate) fn close(&mut self, text: &str, keeps_number: bool) -> bool {
        self.reopen();
        let rest = text.get(self.at..self.end).unwrap_or_default();
        match self.awaits {
            Awaits::Broken => return false,
            Awaits::StringEnd => self.json.extend(unescaped(rest).map(|half| half.0).into_iter().chain(['"'])),
            Awaits::Value | Awaits::First if !rest.is_empty() && rest != "-" => {
                let number = rest.trim_end_matches(['.', '-', '+', 'e', 'E']);
                let word = WORDS.iter().find(|word| word.0.starts_with(rest)).map(|word| word.0);
                let Ok(value) = loads(word.unwrap_or(number)) else { return false };
                if word.is_some() || keeps_number {
                    self.begin();
                    self.json.push_str(&dumps(&value));
                }
            }
            _ => {}
        }
        self.json.extend(self.open.iter().rev().map(|open| open.0));
        !self.json.is_empty()
    }

    /// A member's value, after [`close`](Self::close).
    pub(crate) fn sketch(&self, member: &Member) -> Sketch<'_> {
        let end = member.end.map_or(self.json.len() - self.item_depth(), |end| end.1);
        Sketch::new(&self.json[member.start.1..end], self.firm.saturating_sub(member.start.1), self.repeats_key)
    }

    /// The same, without a string that is still open.
    pub(crate) fn sketch_of_whole_strings(&self, member: &Member) -> Option<Sketch<'_>> {
        if self.awaits != Awaits::StringEnd || member.end.is_some() {
            return Some(self.sketch(member));
        }
        let before = self.json.get(member.start.1..self.before_string).filter(|before| !before.is_empty())?;
        let closers = self.open[self.item_depth()..].iter().rev().map(|open| open.0);
        Some(Sketch::loose(before.chars().chain(closers).collect()))
    }

    /// As much of a member's value as the text has.
    pub(crate) fn source(&self, member: &Member) -> Range<usize> {
        member.start.0..member.end.map_or(self.end, |end| end.0)
    }

    fn item_depth(&self) -> usize {
        1 + usize::from(self.is_list())
    }

    fn reopen(&mut self) {
        self.json.truncate(self.firm);
        self.items.truncate(self.counts.0);
        self.items.last_mut().into_iter().for_each(|members| members.truncate(self.counts.1));
    }

    /// Reads one piece, and gives its length: 0 if it is not all there, and `None` if it is no JSON.
    fn advance(&mut self, rest: &str) -> Option<usize> {
        let first = rest.chars().next()?;
        let closer = self.open.last().map(|open| open.0);
        match (self.awaits, first) {
            (Awaits::KeyEnd | Awaits::StringEnd, _) => return self.string(rest),
            (_, ' ' | '\t' | '\n' | '\r') => {}
            (Awaits::Value, _) if closer.is_none() && is_space(first) => {}
            (Awaits::First | Awaits::Comma, _) if Some(first) == closer => {
                self.open.pop();
                self.json.push(first);
                self.finish(1);
            }
            (Awaits::Comma, ',') => {
                self.lead = ", ".to_owned();
                self.awaits = if closer == Some('}') { Awaits::Key } else { Awaits::Value };
            }
            (Awaits::First | Awaits::Key, '"') if closer == Some('}') => {
                (self.awaits, self.key, self.key_source.start) = (Awaits::KeyEnd, String::new(), self.at + 1);
            }
            (Awaits::Colon, ':') => {
                self.lead.extend(["\"", &escaped(&self.key), "\": "]);
                self.repeats_key |= !self.keys.insert((self.open.last()?.1, self.key.clone()));
                self.awaits = Awaits::Value;
            }
            (Awaits::Value, _) => return self.value(rest),
            (Awaits::First, _) if closer == Some(']') => return self.value(rest),
            _ => return None,
        }
        Some(first.len_utf8())
    }

    fn value(&mut self, rest: &str) -> Option<usize> {
        let first = rest.chars().next()?;
        if !matches!(first, '"' | '[' | '{') {
            let Some(length) = rest.find(|it: char| !it.is_ascii_alphanumeric() && !".+-".contains(it)) else {
                return (rest.len() <= MAX_DIGITS).then_some(0);
            };
            let value: Value = loads(&rest[..length]).ok()?;
            self.begin();
            self.json.push_str(&dumps(&value));
            self.finish(length);
            return Some(length);
        }
        self.before_string = self.json.len();
        if !self.open.is_empty() || first != '[' {
            self.begin();
        }
        self.lead.clear();
        self.json.push(first);
        self.awaits = if first == '"' { Awaits::StringEnd } else { Awaits::First };
        if first != '"' {
            self.open.push((if first == '[' { ']' } else { '}' }, self.json.len()));
        }
        (self.open.len() <= MAX_DEPTH).then_some(1)
    }

    fn string(&mut self, rest: &str) -> Option<usize> {
        if rest.starts_with('"') {
            if self.awaits == Awaits::KeyEnd {
                (self.awaits, self.key_source.end) = (Awaits::Colon, self.at);
            } else {
                self.json.push('"');
                self.finish(1);
            }
            return Some(1);
        }
        let is_cut = |escape: &str| escape.len() < 6 && ("\\".starts_with(escape) || escape.starts_with("\\u"));
        let (char, length) = match rest.chars().next()? {
            '\\' => match unescaped(rest) {
                Some((half, 6)) if surrogate(half).is_some() && is_cut(&rest[6..]) => return Some(0),
                None if is_cut(rest) => return Some(0),
                escape => escape?,
            },
            char if char < ' ' && !self.takes_controls => return None,
            char => (char, char.len_utf8()),
        };
        match self.awaits {
            Awaits::KeyEnd => self.key.push(char),
            _ => self.json.push_str(&escaped(char.encode_utf8(&mut [0; 4]))),
        }
        Some(length)
    }

    fn begin(&mut self) {
        self.json.push_str(&self.lead);
        if self.open.len() + 1 == self.item_depth() {
            self.items.push(Vec::new());
        } else if self.is_in_item() {
            let (key, key_source) = (self.key.clone(), self.key_source.clone());
            let member = Member { key, key_source, start: (self.at, self.json.len()), end: None };
            self.items.last_mut().into_iter().zip([member]).for_each(|(members, member)| members.push(member));
        }
    }

    /// Ends a value whose last `length` bytes are being read.
    fn finish(&mut self, length: usize) {
        self.lead.clear();
        self.awaits = if self.open.is_empty() { Awaits::Nothing } else { Awaits::Comma };
        if self.is_in_item()
            && let Some(member) = self.items.last_mut().and_then(|members| members.last_mut())
        {
            member.end = Some((self.at + length, self.json.len()));
        }
    }

    fn is_in_item(&self) -> bool {
        self.open.len() == self.item_depth() && self.open.last().is_some_and(|open| open.0 == '}')
    }
}
