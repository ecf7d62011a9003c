//! Values as Python prints them: `str`, `repr` and `json.dumps`.

use std::fmt::{self, Write};
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Value};

use crate::MAX_PROMPT_BYTES;

/// Deeper than any request that JSON's parser reads.
const MAX_NESTING: usize = 160;

/// A dict from the request. Unlike a namespace, it has Python's methods.
#[derive(Debug)]
pub(super) struct Dict(Value);

impl Object for Dict {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.as_object()?.get_value(key)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.0.as_object().map_or(Enumerator::Empty, |map| map.enumerate())
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&str(&self.0).unwrap_or_default())
    }
}

/// A number that Python prints with an exponent. As a plain number, `~` would join it without one.
pub(super) struct Exponent(String);

impl Object for Exponent {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

impl fmt::Debug for Exponent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn is_exponent(value: &Value) -> bool {
    value.downcast_object_ref::<Exponent>().is_some()
}

/// Adds what the copy costs, in fuel, to `size`.
pub(super) fn from_json(json: &serde_json::Value, size: &mut u64) -> Value {
    use serde_json::Value as Json;
    *size += 1 + json.as_str().map_or(0, |text| text.len() as u64 / 64);
    match json {
        Json::Null => ().into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => match (number.as_i128(), number.as_f64().map(float)) {
            (Some(integer), _) => integer.into(),
            (None, Some(text)) if text.contains('e') => Value::from_object(Exponent(text)),
            (None, _) => number.as_f64().into(),
        },
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(|item| from_json(item, size)).collect(),
        Json::Object(members) => Value::from_object(Dict(Value::from_pairs(
            members.iter().map(|(key, value)| (key, from_json(value, size))),
        ))),
    }
}

pub(super) fn str(value: &Value) -> Result<String, Error> {
    match value.as_str() {
        Some(text) => Ok(text.to_owned()),
        None if value.is_undefined() => Ok(String::new()),
        None => Style::repr().print(value),
    }
}

/// How containers and strings are spelled.
pub(super) struct Style {
    pub(super) is_json: bool,
    pub(super) ensure_ascii: bool,
    pub(super) sort_keys: bool,
    pub(super) indent: Option<String>,
    pub(super) comma: String,
    pub(super) colon: String,
}

impl Style {
    pub(super) fn repr() -> Self {
        Self {
            is_json: false,
            ensure_ascii: false,
            sort_keys: false,
            indent: None,
            comma: ", ".into(),
            colon: ": ".into(),
        }
    }

    pub(super) fn print(&self, value: &Value) -> Result<String, Error> {
        let mut out = String::new();
        self.value(&mut out, value, 0)?;
        Ok(out)
    }

    fn value(&self, out: &mut String, value: &Value, depth: usize) -> Result<(), Error> {
        if depth > MAX_NESTING || out.len() > MAX_PROMPT_BYTES {
            return Err(ErrorKind::OutOfFuel.into());
        }
        match value.kind() {
            ValueKind::None if self.is_json => out.push_str("null"),
            ValueKind::Bool if self.is_json => write!(out, "{}", value.is_true())?,
            ValueKind::Number if !value.is_integer() => out.push_str(&float(f64::try_from(value.clone())?)),
            ValueKind::None | ValueKind::Bool | ValueKind::Number => write!(out, "{value}")?,
            ValueKind::String => self.string(out, value.as_str().unwrap_or_default())?,
            ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => self.container(out, value, depth)?,
            ValueKind::Plain if is_exponent(value) => write!(out, "{value}")?,
            kind if self.is_json => {
                return Err(Error::new(ErrorKind::InvalidOperation, format!("`tojson` cannot print what is {kind}")));
            }
            ValueKind::Undefined => out.push_str("Undefined"),
            _ => write!(out, "{value}")?,
        }
        Ok(())
    }

    fn container(&self, out: &mut String, value: &Value, depth: usize) -> Result<(), Error> {
        let (is_map, is_tuple) = (value.kind() == ValueKind::Map, value.is_tuple() && !self.is_json);
        let mut items: Vec<Value> = value.try_iter()?.take(MAX_PROMPT_BYTES >> 4).collect();
        if is_map && self.sort_keys {
            items.sort();
        }
        let new_line =
            |out: &mut String, depth| out.extend(self.indent.iter().map(|step| format!("\n{}", step.repeat(depth))));
        out.push(if is_map {
            '{'
        } else if is_tuple {
            '('
        } else {
            '['
        });
        for (index, item) in items.iter().enumerate() {
            out.push_str(if index > 0 { &self.comma } else { "" });
            new_line(out, depth + 1);
            if is_map && self.is_json && item.as_str().is_none() {
                self.string(out, &self.print(item)?)?;
            } else {
                self.value(out, item, depth + 1)?;
            }
            if is_map {
                out.push_str(&self.colon);
                self.value(out, &value.get_item(item)?, depth + 1)?;
            }
        }
        match items.len() {
            0 => {}
            1 if is_tuple => out.push(','),
            _ => new_line(out, depth),
        }
        out.push(if is_map {
            '}'
        } else if is_tuple {
            ')'
        } else {
            ']'
        });
        Ok(())
    }

    fn string(&self, out: &mut String, text: &str) -> fmt::Result {
        let quote = if self.is_json || (text.contains('\'') && !text.contains('"')) { '"' } else { '\'' };
        out.push(quote);
        for character in text.chars() {
            match (character, u32::from(character)) {
                ('\n' | '\r' | '\t' | '\\', _) => out.extend(character.escape_default()),
                _ if character == quote => out.extend(['\\', quote]),
                ('\u{8}', _) if self.is_json => out.push_str("\\b"),
                ('\u{c}', _) if self.is_json => out.push_str("\\f"),
                (_, code) if self.is_json && (code < 0x20 || (self.ensure_ascii && code > 0x7e)) => {
                    character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
                }
                _ if self.is_json || is_printable(character) => out.push(character),
                (_, code @ ..0x100) => write!(out, "\\x{code:02x}")?,
                (_, code @ ..0x1_0000) => write!(out, "\\u{code:04x}")?,
                (_, code) => write!(out, "\\U{code:08x}")?,
            }
        }
        out.push(quote);
        Ok(())
    }
}

/// Rust and Python escape the same categories. Rust also escapes a combining mark, but only at a string's start.
fn is_printable(character: char) -> bool {
    character.is_ascii_graphic() || format!("a{character}").escape_debug().count() == 2
}

/// Rust and Python switch to an exponent at the same sizes, but Python signs and pads it.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}

/// Python's whitespace takes in the four ASCII separators.
pub(crate) fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&character)
}
