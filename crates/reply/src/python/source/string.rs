//! The inside of a Python string literal, one character at a time.

use crate::python::character;

#[derive(Clone, Debug)]
pub(super) struct Quoted {
    pub(super) quote: char,
    pub(super) is_triple: bool,
    is_raw: bool,
    is_formatted: bool,
    /// Whether nothing has been read yet, so that two more quotes would make it triple.
    pub(super) is_fresh: bool,
    /// An escape, brace or run of quotes whose meaning depends on what follows.
    pending: String,
}

pub(super) enum Read {
    More,
    Closed,
    Invalid,
    /// `\N{...}`, which needs Unicode's names.
    Unknown,
}

impl Quoted {
    /// `None` if `prefix` is none of a string's.
    pub(super) fn open(prefix: &str, quote: char) -> Option<Self> {
        let prefix = prefix.to_ascii_lowercase();
        ["", "r", "u", "f", "fr", "rf"].contains(&prefix.as_str()).then(|| Self {
            quote,
            is_triple: false,
            is_raw: prefix.contains('r'),
            is_formatted: prefix.contains('f'),
            is_fresh: true,
            pending: String::new(),
        })
    }

    /// Adds to `value` what `next` settles of it.
    pub(super) fn read(&mut self, next: char, takes_controls: bool, value: &mut String) -> Read {
        self.is_fresh &= next == self.quote;
        match self.pending.chars().next() {
            Some('\\') => return self.escape(next, takes_controls, value),
            Some(brace @ ('{' | '}')) => {
                self.pending.clear();
                value.push(brace);
                return if next == brace { Read::More } else { Read::Invalid };
            }
            Some(_) if next != self.quote => value.extend(self.pending.drain(..)),
            _ => {}
        }
        match next {
            _ if next == self.quote && (!self.is_triple || self.pending.len() == 2) => return Read::Closed,
            _ if next == self.quote || next == '\\' => self.pending.push(next),
            '{' | '}' if self.is_formatted => self.pending.push(next),
            _ if takes_controls => value.push(next),
            '\r' if self.is_triple => {}
            '\n' if self.is_triple => value.push(next),
            '\n' | '\r' | '\0' => return Read::Invalid,
            _ => value.push(next),
        }
        Read::More
    }

    fn escape(&mut self, next: char, takes_controls: bool, value: &mut String) -> Read {
        let is_octal = !self.is_raw && self.pending[1..].starts_with(|first: char| first.is_digit(8));
        if is_octal && (self.pending.len() == 4 || !next.is_digit(8)) {
            value.extend(u32::from_str_radix(&self.pending[1..], 8).ok().and_then(character));
            self.pending.clear();
            return self.read(next, takes_controls, value);
        }
        self.pending.push(next);
        let mut rest = self.pending[1..].chars();
        let (letter, digits) = (rest.next().unwrap_or(next), rest.as_str());
        match letter {
            _ if self.is_raw => value.push_str(&self.pending),
            '0'..='7' => return Read::More,
            'x' | 'u' | 'U' if !digits.chars().all(|digit| digit.is_ascii_hexdigit()) => return Read::Invalid,
            'x' | 'u' | 'U' if !matches!((letter, digits.len()), ('x', 2) | ('u', 4) | ('U', 8)) => return Read::More,
            'x' | 'u' | 'U' => match u32::from_str_radix(digits, 16).ok().and_then(character) {
                Some(char) => value.push(char),
                None => return Read::Invalid,
            },
            'N' => return Read::Unknown,
            '\n' => {}
            '\\' | '\'' | '"' => value.push(letter),
            _ => match "abtnvfr".find(letter) {
                Some(n) => value.push(char::from(7 + n as u8)),
                None => value.push_str(&self.pending),
            },
        }
        self.pending.clear();
        Read::More
    }
}
