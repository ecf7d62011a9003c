//! The dialect that XGrammar rewrites as EBNF. `.` takes a newline, anchors are dropped wherever they stand, `\x` takes
//! every hex digit that follows, and there are no flags or lookarounds.

use std::fmt::Write;

use super::automaton::Flags;
use super::{Regex, SPACES, shorthand, unsupported_escape};
use crate::class::CharSet;
use crate::cursor::{CONTROLS, Cursor};
use crate::ebnf;
use crate::error::Fault;
use crate::limits::MAX_DEPTH;
use crate::quirk::Quirk;

/// Of the flags, `ignore_case` has no effect.
pub(crate) fn parse(pattern: &str, flags: Flags) -> Result<Regex, Fault> {
    if let Some(offset) = pattern.find('\0') {
        return Err(Fault::at(offset, "a regex cannot hold a NUL character"));
    }
    let mut cursor = Cursor::new(pattern);
    let regex = alternatives(&mut cursor, flags, 0)?;
    if cursor.peek().is_some() { Err(cursor.fault("this `)` closes no group")) } else { Ok(regex) }
}

fn alternatives(cursor: &mut Cursor, flags: Flags, depth: usize) -> Result<Regex, Fault> {
    if depth > MAX_DEPTH {
        return Err(Fault::too_deep());
    }
    let mut branches = vec![sequence(cursor, flags, depth)?];
    while cursor.eat("|") {
        branches.push(sequence(cursor, flags, depth)?);
    }
    Ok(Regex::alternatives(branches))
}

fn sequence(cursor: &mut Cursor, flags: Flags, depth: usize) -> Result<Vec<Regex>, Fault> {
    let mut parts = Vec::new();
    while let Some(char) = cursor.peek().filter(|char| !matches!(char, '|' | ')')) {
        let start = cursor.at;
        cursor.next();
        let part = match char {
            '^' | '$' => continue,
            '*' | '+' | '?' | '{' => {
                let (min, max) = bounds(char, cursor)?;
                cursor.eat("?");
                match parts.pop() {
                    None => return Err(Fault::at(start, format!("`{char}` has nothing to repeat"))),
                    Some(Regex::Repeat { .. }) => return Err(Fault::at(start, "a repetition cannot follow another")),
                    Some(body) => Regex::Repeat { body: Box::new(body), min, max, counted: char == '{' },
                }
            }
            '(' => group(cursor, flags, depth)?,
            '[' => Regex::Chars(class(cursor, flags, start)?),
            '.' if flags.dot_stops_at_newline => Regex::Chars(CharSet::of("\n").complement()),
            '.' => Regex::Chars(CharSet::all()),
            '\\' => Regex::Chars(escape(cursor, flags, start)?),
            _ => Regex::Chars(CharSet::one(char.into())),
        };
        parts.push(part);
    }
    Ok(parts)
}

fn bounds(operator: char, cursor: &mut Cursor) -> Result<(u32, Option<u32>), Fault> {
    match operator {
        '*' => return Ok((0, None)),
        '+' => return Ok((1, None)),
        '?' => return Ok((0, Some(1))),
        _ => {}
    }
    let start = cursor.at - 1;
    let min = cursor.decimal();
    let max = if cursor.eat(",") { cursor.decimal() } else { min };
    match min {
        Some(min) if cursor.eat("}") => ebnf::counts(min, max, start),
        _ => Err(Fault::at(start, "`{` must start a count such as `{2}`, `{2,}` or `{2,5}`; escape a literal brace")),
    }
}

fn group(cursor: &mut Cursor, flags: Flags, depth: usize) -> Result<Regex, Fault> {
    let start = cursor.at - 1;
    if cursor.eat("?") && !cursor.eat(":") {
        let refusal = if cursor.eat("=") || cursor.eat("!") {
            Some("lookahead is not supported here")
        } else if cursor.eat("<=") || cursor.eat("<!") {
            Some("lookbehind is not supported")
        } else if cursor.eat("<") {
            cursor.take_while(|char| char.is_ascii_alphabetic());
            (!cursor.eat(">")).then_some("a group's name must be letters only")
        } else {
            Some("flags and other `(?` groups are not supported")
        };
        if let Some(refusal) = refusal {
            return Err(Fault::at(start, refusal));
        }
    }
    let body = alternatives(cursor, flags, depth + 1)?;
    if cursor.eat(")") { Ok(body) } else { Err(Fault::at(start, "this `(` is not closed")) }
}

fn spaces(flags: Flags) -> &'static [(char, char)] {
    if flags.dialect.has(Quirk::AsciiSpace) { &SPACES[..3] } else { SPACES }
}

fn escape(cursor: &mut Cursor, flags: Flags, start: usize) -> Result<CharSet, Fault> {
    if let Some(set) = cursor.peek().and_then(|letter| shorthand(letter, spaces(flags))) {
        let lacks_bracket = cursor.next() == Some('S') && flags.dialect.has(Quirk::BracketIsSpace);
        return Ok(if lacks_bracket { set.without(&CharSet::of("[")) } else { set });
    }
    match cursor.peek().and_then(unsupported_escape) {
        Some(refusal) => Err(Fault::at(start, refusal)),
        None => escaped_char(cursor, start).map(CharSet::one),
    }
}

/// After a backslash. An unknown escape stands for its own letter.
fn escaped_char(cursor: &mut Cursor, start: usize) -> Result<u32, Fault> {
    let needed = match cursor.peek() {
        Some('u') => 4,
        Some('x') => 3,
        Some('c') => 2,
        _ => 1,
    };
    if cursor.rest().chars().take(needed).count() < needed {
        return Err(Fault::at(start, "the escape is not finished"));
    }
    if cursor.eat("u{") {
        let digits = cursor.at;
        let value = cursor.hex_run().filter(|_| cursor.at - digits <= 6 && cursor.eat("}"));
        return value.ok_or_else(|| Fault::at(start, "`\\u{` needs one to six hex digits and a `}`"));
    }
    if cursor.eat("x") {
        // Only a character's low byte is looked at, so the Cyrillic `а`, U+0430, is the digit 0.
        let digit = |char: char| char::from(u32::from(char) as u8).to_digit(16);
        let digits = cursor.take_while(|char| digit(char).is_some()).chars().filter_map(digit);
        return Ok(digits.reduce(|value, digit| value << 4 | digit).unwrap_or('x'.into()));
    }
    if cursor.eat("c") {
        let letter = cursor.next().filter(char::is_ascii_alphabetic);
        return letter.map(|letter| u32::from(letter) % 32).ok_or_else(|| Fault::at(start, "`\\c` needs a letter"));
    }
    Ok(cursor.c_escape().or_else(|| cursor.next().map(u32::from)).unwrap_or_default())
}

/// XGrammar respells a class as EBNF and reads it again, which changes some: `[\^a]` is negated, `[\w-a]` holds the
/// range `_-a`, and in `[\u00e9a]` the `a` joins the escape. Going the same way round gives the same class.
fn class(cursor: &mut Cursor, flags: Flags, start: usize) -> Result<CharSet, Fault> {
    let mut respelled = String::new();
    loop {
        let at = cursor.at;
        match cursor.next() {
            None => return Err(Fault::at(start, "this `[` is not closed")),
            Some(']') if respelled.is_empty() => return Err(Fault::at(start, "a class cannot be empty")),
            Some(']') => break,
            Some('\\') => match cursor.peek().and_then(|letter| respell_shorthand(letter, flags)) {
                Some(text) => {
                    cursor.next();
                    respelled += &text;
                }
                None => respell(escaped_char(cursor, at)?, &mut respelled),
            },
            Some(char) => respelled.push(char),
        }
    }
    respelled.push(']');
    ebnf::class(&mut Cursor::new(&respelled)).map_err(|fault| Fault { offset: Some(start), ..fault })
}

fn respell_shorthand(letter: char, flags: Flags) -> Option<String> {
    Some(match letter {
        'd' => "0-9".into(),
        'w' => "a-zA-Z0-9_".into(),
        's' if flags.dialect.has(Quirk::AsciiSpace) => r"\f\n\r\t\v\u0020\u00a0".into(),
        's' => r"\f\n\r\t\v\u0020\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff".into(),
        _ => shorthand(letter, spaces(flags))?.ranges().iter().fold(String::new(), |text, &(first, last)| {
            text + &if first == last { format!(r"\U{first:08x}") } else { format!(r"\U{first:08x}-\U{last:08x}") }
        }),
    })
}

fn respell(value: u32, text: &mut String) {
    let control = CONTROLS.iter().find(|entry| entry.1 == value);
    let _ = match (control, char::from_u32(value)) {
        (Some((letter, _)), _) => write!(text, r"\{letter}"),
        (_, Some(char @ ('\\' | ']' | '-'))) => write!(text, r"\{char}"),
        (_, Some(char @ ' '..='~')) => write!(text, "{char}"),
        _ if value <= 0xff => write!(text, r"\x{value:02x}"),
        _ => write!(text, r"\U{value:08x}"),
    };
}
