//! Finding one's way in JSON that is incomplete or faulty, by quotes and brackets alone, one character at a time.

use std::ops::Range;

/// Where a scan stands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Nesting {
    /// Open brackets of either kind. Stray closers make it negative.
    pub(crate) depth: isize,
    pub(crate) in_string: bool,
    pub(crate) is_escaped: bool,
}

impl Nesting {
    pub(crate) fn step(&mut self, character: char) {
        match character {
            _ if self.is_escaped => self.is_escaped = false,
            '\\' if self.in_string => self.is_escaped = true,
            '"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            '{' | '[' => self.depth += 1,
            '}' | ']' => self.depth -= 1,
            _ => {}
        }
    }

    /// Whether `character`, coming next, ends a string.
    pub(crate) fn closes_string(self, character: char) -> bool {
        self.in_string && !self.is_escaped && character == '"'
    }
}

/// Follows the members of the object at one depth.
#[derive(Clone, Debug, Default)]
pub(crate) struct Members {
    depth: isize,
    awaits: Awaits,
    key: Range<usize>,
    start: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Awaits {
    #[default]
    Key,
    Colon,
    Value,
    StringEnd,
    BracketEnd,
    WordEnd,
    Comma,
}

/// A member whose value has just begun, or has just ended.
pub(crate) struct Member {
    /// The key between its quotes, as it is written.
    pub(crate) key: Range<usize>,
    pub(crate) start: usize,
    pub(crate) end: Option<usize>,
}

impl Members {
    pub(crate) fn new(depth: isize) -> Self {
        Self { depth, ..Self::default() }
    }

    /// Takes the character at byte `at`, and the nesting just before it.
    pub(crate) fn step(&mut self, at: usize, character: char, before: Nesting) -> Option<Member> {
        let is_closer = !before.in_string && matches!(character, '}' | ']');
        if before.depth != self.depth {
            let ends = is_closer && before.depth == self.depth + 1 && self.awaits == Awaits::BracketEnd;
            return ends.then(|| self.end(at + 1));
        }
        match (self.awaits, character) {
            (Awaits::Key, _) if before.closes_string(character) => {
                (self.key, self.awaits) = (self.start..at, Awaits::Colon)
            }
            (Awaits::StringEnd, _) if before.closes_string(character) => return Some(self.end(at + 1)),
            _ if before.in_string => {}
            (Awaits::Key, '"') => self.start = at + 1,
            (Awaits::Colon, ':') => self.awaits = Awaits::Value,
            (awaits, ',') => {
                let member = (awaits == Awaits::WordEnd).then(|| self.end(at));
                self.awaits = Awaits::Key;
                return member;
            }
            (Awaits::WordEnd, _) if is_closer || character.is_whitespace() => return Some(self.end(at)),
            (Awaits::Value, _) if !is_closer && !character.is_whitespace() && character != ':' => {
                self.start = at;
                self.awaits = match character {
                    '"' => Awaits::StringEnd,
                    '{' | '[' => Awaits::BracketEnd,
                    _ => Awaits::WordEnd,
                };
                return Some(Member { key: self.key.clone(), start: at, end: None });
            }
            _ => {}
        }
        None
    }

    fn end(&mut self, end: usize) -> Member {
        self.awaits = Awaits::Comma;
        Member { key: self.key.clone(), start: self.start, end: Some(end) }
    }
}
