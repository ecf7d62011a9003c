//! What CPython does with text, where it shows in a reply: the server's parsers read and write values through it.

mod growing;
mod json;
mod number;
mod partial;
mod source;

use indexmap::IndexMap;

pub(crate) use growing::{Sketch, Stripped};
pub(crate) use json::{MAX_DEPTH, dumps, dumps_ascii, escaped, loads, loads_lax, loads_start, parts};
pub(crate) use number::{float, int};
pub(crate) use partial::{Member, PartialJson};
pub(crate) use source::{Call as SourceCall, Source, literal_eval};

/// A repeated key keeps its first place and its last value.
pub(crate) type Dict = IndexMap<String, Value>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    /// In decimal, as Python prints it, since it may be of any size.
    Int(String),
    Float(f64),
    Str(String),
    List(Vec<Value>),
    Dict(Dict),
}

impl Value {
    /// The member of a dict.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Dict(members) = self { members.get(key) } else { None }
    }

    pub(crate) fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(truth) => *truth,
            Self::Int(digits) => digits != "0",
            Self::Float(number) => *number != 0.0,
            Self::Str(string) => !string.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Dict(members) => !members.is_empty(),
        }
    }

    /// Whether it holds no NaN or infinity.
    pub(crate) fn is_finite(&self) -> bool {
        match self {
            Self::Float(number) => number.is_finite(),
            Self::List(items) => items.iter().all(Self::is_finite),
            Self::Dict(members) => members.values().all(Self::is_finite),
            _ => true,
        }
    }

    /// Its type's name in JSON Schema.
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Int(_) => "integer",
            Self::Float(_) => "number",
            Self::Str(_) => "string",
            Self::List(_) => "array",
            Self::Dict(_) => "object",
        }
    }
}

/// Python's strings can hold half a surrogate pair, and Rust's cannot. The last 2,048 code points, which are for
/// private use, stand in for them.
const SURROGATE_SHIFT: u32 = 0x10_F800 - 0xD800;

fn character(code: u32) -> Option<char> {
    char::from_u32(code).or_else(|| char::from_u32(code.checked_add(SURROGATE_SHIFT)?))
}

fn surrogate(char: char) -> Option<u32> {
    (char >= '\u{10F800}').then(|| u32::from(char) - SURROGATE_SHIFT)
}

/// Whether `text` has half a surrogate pair, which the server fails to encode.
pub(crate) fn has_surrogate(text: &str) -> bool {
    text.chars().any(|char| surrogate(char).is_some())
}

/// `str.isspace`, which also takes the four separator controls.
pub(crate) fn is_space(char: char) -> bool {
    char.is_whitespace() || ('\x1c'..='\x1f').contains(&char)
}

pub(crate) fn strip(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub(crate) fn lstrip(text: &str) -> &str {
    text.trim_start_matches(is_space)
}

pub(crate) fn rstrip(text: &str) -> &str {
    text.trim_end_matches(is_space)
}
