//! Python's `json` module. Unlike strict JSON, it takes NaN, infinities and half a surrogate pair.

use std::fmt::Write;

use super::number::{MAX_DIGITS, printed};
use super::{Dict, Value, character, surrogate};

/// Python stops at 1,000 frames, of which the server has used some tens when it calls a parser.
pub(crate) const MAX_DEPTH: usize = 960;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JsonError {
    /// `JSONDecodeError`.
    Syntax,
    /// Nesting or an integer past Python's limits. A parser that catches only `JSONDecodeError` lets this through.
    Limit,
}

type Read<T> = Result<T, JsonError>;

/// `json.loads`.
pub(crate) fn loads(text: &str) -> Read<Value> {
    Reader { text, at: 0, strict: true }.document()
}

/// `json.loads(text, strict=False)`, which takes control characters in a string.
pub(crate) fn loads_lax(text: &str) -> Read<Value> {
    Reader { text, at: 0, strict: false }.document()
}

/// `JSONDecoder.raw_decode`: the value that `text` starts with, and its length.
pub(crate) fn loads_start(text: &str) -> Read<(Value, usize)> {
    let mut reader = Reader { text, at: 0, strict: true };
    Ok((reader.value()?, reader.at))
}

/// The text of each item of an array, or of each key and value of an object in turn, as far as `text` is JSON.
pub(crate) fn parts(text: &str) -> Vec<&str> {
    let mut reader = Reader { text, at: 0, strict: false };
    let mut parts = Vec::new();
    while [b'[', b'{', b',', b':'].iter().any(|&mark| reader.takes(mark)) {
        reader.skip_space();
        let start = reader.at;
        if reader.value().is_err() {
            break;
        }
        parts.push(&text[start..reader.at]);
    }
    parts
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    strict: bool,
}

impl Reader<'_> {
    fn document(mut self) -> Read<Value> {
        self.skip_space();
        let value = self.value()?;
        self.skip_space();
        if self.at == self.text.len() { Ok(value) } else { Err(JsonError::Syntax) }
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn skip_space(&mut self) {
        self.at += self.rest().iter().take_while(|byte| b" \t\n\r".contains(byte)).count();
    }

    fn takes(&mut self, mark: u8) -> bool {
        self.skip_space();
        let found = self.rest().first() == Some(&mark);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, mark: u8) -> Read<()> {
        if self.takes(mark) { Ok(()) } else { Err(JsonError::Syntax) }
    }

    /// It keeps its own stack, since a page's is too small for the depth that Python reads.
    fn value(&mut self) -> Read<Value> {
        let mut open: Vec<(Value, String)> = Vec::new();
        loop {
            let (mut value, closer) = match self.rest().first() {
                Some(b'[' | b'{') if open.len() == MAX_DEPTH => return Err(JsonError::Limit),
                Some(b'[') => (Value::List(Vec::new()), Some(b']')),
                Some(b'{') => (Value::Dict(Dict::new()), Some(b'}')),
                _ => (self.scalar()?, None),
            };
            self.at += usize::from(closer.is_some());
            let mut is_complete = closer.is_none_or(|closer| self.takes(closer));
            while is_complete {
                let Some((mut parent, key)) = open.pop() else { return Ok(value) };
                let closer = parent.add(key, value);
                (value, is_complete) = (parent, self.takes(closer));
                if !is_complete {
                    self.expect(b',')?;
                }
            }
            let key = if matches!(value, Value::Dict(_)) { self.key()? } else { String::new() };
            open.push((value, key));
            self.skip_space();
        }
    }

    fn key(&mut self) -> Read<String> {
        self.expect(b'"')?;
        let key = self.string()?;
        self.expect(b':').map(|()| key)
    }

    fn scalar(&mut self) -> Read<Value> {
        if self.rest().starts_with(b"\"") {
            self.at += 1;
            return self.string().map(Value::Str);
        }
        match WORDS.iter().find(|(word, _)| self.rest().starts_with(word.as_bytes())) {
            Some((word, value)) => {
                self.at += word.len();
                Ok(value.clone())
            }
            None => self.number(),
        }
    }

    fn number(&mut self) -> Read<Value> {
        let rest = self.rest();
        let digits = |from: usize| rest[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let sign = usize::from(rest.starts_with(b"-"));
        let whole = if rest[sign..].starts_with(b"0") { 1 } else { digits(sign) };
        if whole == 0 {
            return Err(JsonError::Syntax);
        }
        let mut end = sign + whole;
        if rest.get(end) == Some(&b'.') && digits(end + 1) > 0 {
            end += 1 + digits(end + 1);
        }
        if matches!(rest.get(end), Some(b'e' | b'E')) {
            let from = end + 1 + usize::from(matches!(rest.get(end + 1), Some(b'+' | b'-')));
            end = if digits(from) > 0 { from + digits(from) } else { end };
        }
        let written = &self.text[self.at..self.at + end];
        self.at += end;
        match written {
            _ if end > sign + whole => written.parse().map(Value::Float).map_err(|_| JsonError::Syntax),
            _ if whole > MAX_DIGITS => Err(JsonError::Limit),
            "-0" => Ok(Value::Int("0".to_owned())),
            _ => Ok(Value::Int(written.to_owned())),
        }
    }

    /// The rest of a string, after its first quote.
    fn string(&mut self) -> Read<String> {
        let mut string = String::new();
        loop {
            let is_mark = |&byte: &u8| byte == b'"' || byte == b'\\' || (self.strict && byte < b' ');
            let end = self.at + self.rest().iter().position(is_mark).ok_or(JsonError::Syntax)?;
            string.push_str(&self.text[self.at..end]);
            if self.text.as_bytes()[end] == b'"' {
                self.at = end + 1;
                return Ok(string);
            }
            let (char, length) = unescaped(&self.text[end..]).ok_or(JsonError::Syntax)?;
            string.push(char);
            self.at = end + length;
        }
    }
}

impl Value {
    /// Adds to a list or dict, and gives its closer.
    fn add(&mut self, key: String, value: Self) -> u8 {
        match self {
            Self::List(items) => items.push(value),
            Self::Dict(members) => drop(members.insert(key, value)),
            _ => {}
        }
        if matches!(self, Self::List(_)) { b']' } else { b'}' }
    }
}

pub(super) static WORDS: [(&str, Value); 6] = [
    ("null", Value::Null),
    ("true", Value::Bool(true)),
    ("false", Value::Bool(false)),
    ("NaN", Value::Float(f64::NAN)),
    ("Infinity", Value::Float(f64::INFINITY)),
    ("-Infinity", Value::Float(f64::NEG_INFINITY)),
];

const SHORT_ESCAPES: [(char, char); 7] =
    [('"', '"'), ('\\', '\\'), ('b', '\x08'), ('f', '\x0c'), ('n', '\n'), ('r', '\r'), ('t', '\t')];

/// The character of the escape that `text` starts with, and the escape's length.
pub(super) fn unescaped(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        digits.chars().try_fold(0, |code, digit| Some(code * 16 + digit.to_digit(16)?))
    };
    match text.strip_prefix('\\')?.chars().next()? {
        '/' => Some(('/', 2)),
        'u' => match (unit(0)?, unit(6)) {
            (high @ 0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) => {
                Some((character(0x1_0000 + ((high - 0xD800) << 10) + low - 0xDC00)?, 12))
            }
            (code, _) => Some((character(code)?, 6)),
        },
        letter => SHORT_ESCAPES.iter().find(|escape| escape.0 == letter).map(|escape| (escape.1, 2)),
    }
}

/// `json.dumps(value, ensure_ascii=False)`.
pub(crate) fn dumps(value: &Value) -> String {
    let mut out = String::new();
    write(value, &mut out);
    out
}

/// `json.dumps(value)`.
pub(crate) fn dumps_ascii(value: &Value) -> String {
    let mut out = String::new();
    for char in dumps(value).chars() {
        match surrogate(char) {
            _ if char < '\x7f' => out.push(char),
            Some(code) => _ = write!(out, "\\u{code:04x}"),
            None => char.encode_utf16(&mut [0; 2]).iter().for_each(|code| _ = write!(out, "\\u{code:04x}")),
        }
    }
    out
}

fn write(value: &Value, out: &mut String) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
        Value::Int(digits) => out.push_str(digits),
        Value::Float(number) => out.push_str(&printed(*number)),
        Value::Str(string) => out.extend(["\"", &escaped(string), "\""]),
        Value::List(items) => {
            out.push('[');
            for (n, item) in items.iter().enumerate() {
                out.push_str(if n > 0 { ", " } else { "" });
                write(item, out);
            }
            out.push(']');
        }
        Value::Dict(members) => {
            out.push('{');
            for (n, (key, member)) in members.iter().enumerate() {
                out.extend([if n > 0 { ", \"" } else { "\"" }, &escaped(key), "\": "]);
                write(member, out);
            }
            out.push('}');
        }
    }
}

/// What stands between the quotes when `string` is dumped.
pub(crate) fn escaped(string: &str) -> String {
    let mut out = String::with_capacity(string.len());
    for char in string.chars() {
        if char >= ' ' && char != '"' && char != '\\' {
            out.push(char);
        } else if let Some((letter, _)) = SHORT_ESCAPES.iter().find(|escape| escape.1 == char) {
            out.extend(['\\', *letter]);
        } else {
            _ = write!(out, "\\u{:04x}", u32::from(char));
        }
    }
    out
}
