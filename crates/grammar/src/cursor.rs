//! A position in a regex or grammar text, and the escapes that those texts share.

use crate::error::Fault;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    pub(crate) at: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub(crate) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(crate) fn before(&self) -> &'a str {
        &self.text[..self.at]
    }

    pub(crate) fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub(crate) fn next(&mut self) -> Option<char> {
        self.peek().inspect(|char| self.at += char.len_utf8())
    }

    pub(crate) fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    pub(crate) fn expect(&mut self, prefix: &str) -> Result<(), Fault> {
        if self.eat(prefix) { Ok(()) } else { Err(self.fault(format!("expected `{prefix}`"))) }
    }

    pub(crate) fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|char| !wanted(char)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// A run of digits, saturating.
    pub(crate) fn decimal(&mut self) -> Option<u64> {
        let digits = self.take_while(|char| char.is_ascii_digit());
        (!digits.is_empty()).then(|| digits.parse().unwrap_or(u64::MAX))
    }

    /// Exactly `count` hex digits.
    pub(crate) fn hex(&mut self, count: usize) -> Option<u32> {
        let digits = self.rest().get(..count).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let value = u32::from_str_radix(digits, 16).ok()?;
        self.at += count;
        Some(value)
    }

    /// As many hex digits as there are, keeping the low 32 bits.
    pub(crate) fn hex_run(&mut self) -> Option<u32> {
        let digits = self.take_while(|char| char.is_ascii_hexdigit());
        digits.chars().filter_map(|digit| digit.to_digit(16)).reduce(|value, digit| value << 4 | digit)
    }

    /// After a backslash, one of the escapes of an EBNF string. Without one, the cursor stays.
    pub(crate) fn c_escape(&mut self) -> Option<u32> {
        let mut ahead = *self;
        let value = match ahead.next()? {
            'x' => ahead.hex_run()?,
            'u' => ahead.hex(4)?,
            'U' => ahead.hex(8)?,
            own @ ('"' | '\'' | '?' | '\\' | '/') => own.into(),
            letter => control(letter)?,
        };
        *self = ahead;
        Some(value)
    }

    pub(crate) fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::at(self.at, message)
    }
}

pub(crate) const CONTROLS: [(char, u32); 9] =
    [('0', 0), ('a', 7), ('b', 8), ('t', 9), ('n', 10), ('v', 11), ('f', 12), ('r', 13), ('e', 27)];

/// The control character that a backslash and this letter stand for.
pub(crate) fn control(letter: char) -> Option<u32> {
    CONTROLS.iter().find(|entry| entry.0 == letter).map(|entry| entry.1)
}
