//! Strings and numbers, with the values that Python gives them, since vLLM reads a request in Python.

use jsonc_parser::ast::StringLit;
use serde_json::Number;

use crate::Span;
use crate::error::{Fault, excerpt};

/// A literal without a fraction or an exponent is an integer. One beyond 64 bits becomes the nearest float, which
/// is also how XGrammar reads it.
pub(super) fn number(literal: &str, span: &Span) -> Result<Number, Fault> {
    let integer = literal.parse::<i64>().map(Number::from).or_else(|_| literal.parse::<u64>().map(Number::from));
    integer.ok().or_else(|| Number::from_f64(literal.parse().ok()?)).ok_or_else(|| {
        Fault::new(span.clone(), format!("`{}` is not a finite number, which JSON needs", excerpt(literal)))
    })
}

/// Knows JSON's escapes and those that Python prints. JSON5 would read `\d` as `d`, which silently changes a
/// pattern, so any other escape is refused.
pub(super) fn string(literal: &StringLit, text: &str) -> Result<String, Fault> {
    let end = literal.range.end - 1;
    let mut rest = &text[literal.range.start + 1..end];
    let mut value = String::with_capacity(rest.len());
    while let Some((plain, escaped)) = rest.split_once('\\') {
        value.push_str(plain);
        let Some((character, length)) = escape(escaped) else {
            let (at, letter) = (end - escaped.len() - 1, excerpt(&escaped[..escaped.ceil_char_boundary(1)]));
            return Err(Fault::new(
                at..at + 2,
                format!("`\\{letter}` is not a JSON escape; for a backslash, write `\\\\{letter}`"),
            ));
        };
        value.push(character);
        rest = &escaped[length..];
    }
    value.push_str(rest);
    Ok(value)
}

/// The inside of a string in a Python program, where an unknown escape such as `\d` keeps its backslash.
pub(super) fn python_string(inner: &str) -> String {
    let inner = inner.replace("\r\n", "\n");
    let (mut value, mut rest) = (String::new(), inner.as_str());
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let (character, length) = match escaped.as_bytes().first() {
            Some(b'\n') => (None, 1),
            Some(b'/') => (Some('\\'), 0),
            _ => escape(escaped).map_or((Some('\\'), 0), |(character, length)| (Some(character), length)),
        };
        value.extend(plain.chars().chain(character));
        rest = &escaped[length..];
    }
    value + rest
}

/// The character that follows a backslash, and how many bytes spell it.
fn escape(text: &str) -> Option<(char, usize)> {
    let hex = |digits: Span| {
        let digits = text.get(digits).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        u32::from_str_radix(digits, 16).ok()
    };
    let (code, length) = match text.bytes().next()? {
        same @ (b'"' | b'\'' | b'\\' | b'/') => (same.into(), 1),
        b'b' => (8, 1),
        b'f' => (12, 1),
        b'n' => (10, 1),
        b'r' => (13, 1),
        b't' => (9, 1),
        b'x' => (hex(1..3)?, 3),
        b'U' => (hex(1..9)?, 9),
        b'u' => match (hex(1..5)?, text.get(5..7), hex(7..11)) {
            (high @ 0xD800..0xDC00, Some("\\u"), Some(low @ 0xDC00..0xE000)) => {
                (0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), 11)
            }
            (code, ..) => (code, 5),
        },
        _ => return None,
    };
    Some((char::from_u32(code)?, length))
}
