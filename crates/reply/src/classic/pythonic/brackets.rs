//! The stream's own idea of what is open. It knows nothing of comments or triple quotes.

use crate::python::is_space;

#[derive(Default)]
pub(super) struct Brackets {
    closers: Vec<char>,
    is_escaped: bool,
    is_mismatched: bool,
    /// Counted over all the text, strings included.
    commas: usize,
    colons: usize,
    equals: usize,
    /// Whether, at the last bracket of that kind, more keys had come than commas.
    curly_has_value: bool,
    round_has_value: bool,
    after_string: bool,
    /// Whether a string was ever followed by something that cannot follow one.
    has_broken_string: bool,
}

impl Brackets {
    pub(super) fn read(&mut self, next: char) {
        if self.after_string && !is_space(next) {
            (self.after_string, self.has_broken_string) = (false, self.has_broken_string || !follows_string(next));
        }
        match next {
            ',' => self.commas += 1,
            ':' => self.colons += 1,
            '=' => self.equals += 1,
            '{' => self.curly_has_value = self.colons > self.commas,
            '(' => self.round_has_value = self.equals > self.commas,
            _ => {}
        }
        if self.in_string() {
            if !self.is_escaped && self.closers.last() == Some(&next) {
                self.closers.pop();
                self.after_string = true;
            }
            self.is_escaped = next == '\\' && !self.is_escaped;
            return;
        }
        match next {
            '[' => self.closers.push(']'),
            '(' => self.closers.push(')'),
            '{' => self.closers.push('}'),
            '"' | '\'' => self.closers.push(next),
            ']' | ')' | '}' => self.is_mismatched |= self.closers.pop() != Some(next),
            _ => {}
        }
    }

    pub(super) fn in_string(&self) -> bool {
        matches!(self.closers.last(), Some('"' | '\''))
    }

    /// Whether `next`, which opens `rest`, indents a statement or breaks a line in a string.
    pub(super) fn is_bad_in_line(&self, next: char, starts_line: bool, rest: &str) -> bool {
        let is_blank_line = || rest.trim_start_matches([' ', '\t']).starts_with(['\n', '\r']);
        match next {
            '\n' | '\r' => self.in_string() && !self.has_broken_string,
            _ => starts_line && self.closers.is_empty() && matches!(next, ' ' | '\t') && !is_blank_line(),
        }
    }

    /// Whether a string may have been ended by a quote that belongs inside it.
    pub(super) fn doubts_string(&self) -> bool {
        self.has_broken_string || self.after_string
    }

    /// What closes `text`, or `None` if the parser prefers to wait. `text` has no whitespace at its end.
    pub(super) fn closers(&self, text: &str) -> Option<String> {
        let is_ready = match self.closers.last() {
            Some('}') => self.curly_has_value,
            Some(')') => self.round_has_value,
            Some(']') => text.strip_suffix(',').unwrap_or(text).ends_with(['[', ')']),
            _ => true,
        };
        let is_ready =
            is_ready && !self.is_mismatched && !text.ends_with(['=', ':']) && self.closers.len() <= MOST_OPEN;
        is_ready.then(|| self.closers.iter().rev().collect())
    }
}

/// More than Python reads.
const MOST_OPEN: usize = 256;

pub(super) fn follows_string(char: char) -> bool {
    ",)]}:".contains(char)
}
