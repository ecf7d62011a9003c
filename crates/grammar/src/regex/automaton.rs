//! The dialect that XGrammar builds straight into an automaton. It takes a leading `(?i)`, stacked repetitions and
//! spaces in counts, and skips lookaheads and anchors.

use super::{Regex, SPACES, shorthand, unsupported_escape};
use crate::class::{CharSet, LAST_CHAR};
use crate::cursor::{Cursor, control};
use crate::dialect::Dialect;
use crate::error::Fault;
use crate::limits::MAX_DEPTH;
use crate::quirk::Quirk;

#[derive(Clone, Copy, Default)]
pub(crate) struct Flags {
    /// Applies to ASCII letters only.
    pub(crate) ignore_case: bool,
    pub(crate) dot_stops_at_newline: bool,
    pub(crate) dialect: Dialect,
}

impl Flags {
    pub(crate) fn of(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }
}

pub(crate) struct Parsed {
    pub(crate) regex: Regex,
    pub(crate) skipped_lookahead: bool,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    flags: Flags,
    skipped_lookahead: bool,
}

/// A regex, and how deeply its groups and stacked repetitions nest.
type Nested = (Regex, usize);

pub(crate) fn parse(pattern: &str, mut flags: Flags) -> Result<Parsed, Fault> {
    let mut cursor = Cursor::new(pattern);
    flags.ignore_case |= cursor.eat("(?i)");
    let mut parser = Parser { cursor, flags, skipped_lookahead: false };
    let (regex, _) = parser.alternatives(0)?;
    if parser.cursor.peek().is_some() {
        return Err(parser.cursor.fault("this `)` closes no group"));
    }
    Ok(Parsed { regex, skipped_lookahead: parser.skipped_lookahead })
}

impl Parser<'_> {
    fn alternatives(&mut self, depth: usize) -> Result<Nested, Fault> {
        let (mut branches, mut parts, mut height, mut last_height) = (Vec::new(), Vec::new(), 0, 0);
        while let Some(char) = self.cursor.peek().filter(|&char| char != ')') {
            if depth + height > MAX_DEPTH {
                return Err(Fault::too_deep());
            }
            let start = self.cursor.at;
            self.cursor.next();
            let (part, part_height) = match char {
                '^' | '$' => continue,
                '|' => {
                    branches.push(std::mem::take(&mut parts));
                    continue;
                }
                '*' | '+' | '?' | '{' => {
                    let body =
                        parts.pop().ok_or_else(|| Fault::at(start, format!("`{char}` has nothing to repeat")))?;
                    let (min, max) = self.bounds(char, start)?;
                    self.cursor.eat("?");
                    (Regex::Repeat { body: Box::new(body), min, max, counted: char == '{' }, last_height + 1)
                }
                '(' => self.group(start, depth)?,
                _ => (Regex::Chars(self.chars(char, start)?), 0),
            };
            parts.push(part);
            (height, last_height) = (height.max(part_height), part_height);
        }
        branches.push(parts);
        Ok((Regex::alternatives(branches), height))
    }

    fn bounds(&mut self, operator: char, start: usize) -> Result<(u32, Option<u32>), Fault> {
        match operator {
            '*' => return Ok((0, None)),
            '+' => return Ok((1, None)),
            '?' => return Ok((0, Some(1))),
            _ => {}
        }
        let min = self.count()?;
        let max = if self.cursor.eat(",") { self.count()? } else { min };
        match min {
            Some(min) if max.is_some_and(|max| max < min) => Err(Fault::at(start, "the counts are out of order")),
            Some(min) if self.cursor.eat("}") => Ok((min, max)),
            _ => Err(Fault::at(start, "`{` must start a count such as `{2}`, `{2,}` or `{2,5}`")),
        }
    }

    fn count(&mut self) -> Result<Option<u32>, Fault> {
        self.cursor.take_while(|char| char == ' ');
        let digits = self.cursor.take_while(|char| char.is_ascii_digit());
        if digits.len() > 9 {
            return Err(self.cursor.fault("a count has at most nine digits"));
        }
        self.cursor.take_while(|char| char == ' ');
        Ok(digits.parse().ok())
    }

    fn group(&mut self, start: usize, depth: usize) -> Result<Nested, Fault> {
        let cursor = &mut self.cursor;
        if cursor.eat("?=") || cursor.eat("?!") {
            self.skip_lookahead(start)?;
            return Ok((Regex::Sequence(Vec::new()), 0));
        }
        if cursor.eat("?<=") || cursor.eat("?<!") {
            return Err(Fault::at(start, "lookbehind is not supported"));
        }
        if cursor.eat("?<") || cursor.eat("?P<") {
            if cursor.take_while(|char| char.is_ascii_alphanumeric() || char == '_').is_empty() || !cursor.eat(">") {
                return Err(Fault::at(start, "the group's name is not valid"));
            }
        } else if cursor.eat("?") && !cursor.eat(":") {
            return Err(Fault::at(start, "the only flag is a leading `(?i)`"));
        }
        let (body, height) = self.alternatives(depth + 1)?;
        if self.cursor.eat(")") { Ok((body, height + 1)) } else { Err(Fault::at(start, "this `(` is not closed")) }
    }

    fn skip_lookahead(&mut self, start: usize) -> Result<(), Fault> {
        let (mut open, mut in_class) = (1, false);
        while open > 0 {
            match self.cursor.next().ok_or_else(|| Fault::at(start, "this `(` is not closed"))? {
                '\\' => drop(self.cursor.next()),
                '[' => in_class = true,
                ']' => in_class = false,
                '(' if !in_class => open += 1,
                ')' if !in_class => open -= 1,
                _ => {}
            }
        }
        self.skipped_lookahead = true;
        Ok(())
    }

    fn chars(&mut self, first: char, start: usize) -> Result<CharSet, Fault> {
        let set = match first {
            '[' => return self.class(start),
            ']' => return Err(Fault::at(start, "this `]` closes no class")),
            '.' if self.flags.dot_stops_at_newline => CharSet::of("\n").complement(),
            '.' => CharSet::all(),
            '\\' => self.escape(false)?,
            _ => CharSet::one(first.into()),
        };
        Ok(self.folded(set))
    }

    fn folded(&self, set: CharSet) -> CharSet {
        if self.flags.ignore_case { set.ignoring_case() } else { set }
    }

    fn class(&mut self, start: usize) -> Result<CharSet, Fault> {
        let negated = self.cursor.eat("^");
        if self.cursor.eat("]") {
            return Err(Fault::at(start, "a class cannot be empty"));
        }
        let mut ranges = Vec::new();
        while !self.cursor.eat("]") {
            let member = self.member(start)?;
            match member.only() {
                Some(first) if !self.cursor.rest().starts_with("-]") && self.cursor.eat("-") => {
                    let last = self.member(start)?.only().filter(|&last| first <= last);
                    ranges.push((first, last.ok_or_else(|| Fault::at(start, "a range of the class is out of order"))?));
                }
                _ => ranges.extend(member.ranges()),
            }
        }
        let set = self.folded(CharSet::new(ranges));
        Ok(if negated { set.complement() } else { set })
    }

    fn member(&mut self, class_start: usize) -> Result<CharSet, Fault> {
        match self.cursor.next() {
            None => Err(Fault::at(class_start, "this `[` is not closed")),
            Some('\\') => self.escape(true),
            Some(char) => Ok(CharSet::one(char.into())),
        }
    }

    fn escape(&mut self, in_class: bool) -> Result<CharSet, Fault> {
        let spaces = if self.flags.dialect.has(Quirk::AsciiSpace) { &SPACES[..2] } else { SPACES };
        let (start, cursor) = (self.cursor.at - 1, &mut self.cursor);
        let letter = cursor.next().ok_or_else(|| Fault::at(start, "the escape is not finished"))?;
        if let Some(set) = shorthand(letter, spaces) {
            return Ok(set);
        }
        if let Some(refusal) = unsupported_escape(letter).filter(|_| !(in_class && letter == 'b')) {
            return Err(Fault::at(start, refusal));
        }
        let value = match letter {
            'x' => cursor.hex(2),
            'u' if cursor.eat("{") => {
                let digits = cursor.at;
                cursor.hex_run().filter(|&value| cursor.at - digits <= 6 && value <= LAST_CHAR && cursor.eat("}"))
            }
            'u' => cursor.hex(4),
            'c' => cursor.next().filter(char::is_ascii_alphabetic).map(|letter| u32::from(letter) % 32),
            _ => control(letter).or(Some(letter.into())),
        };
        value.map(CharSet::one).ok_or_else(|| Fault::at(start, format!("the `\\{letter}` escape is not valid")))
    }
}
