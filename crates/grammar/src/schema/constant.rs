//! `const` and `enum`. Each value has exactly one spelling.

use std::fmt::Write;

use serde_json::{Map, Number, Value};

use super::Compiler;
use super::keywords::Keyword;
use super::node::{Kind, Node, Object, Property};
use super::style::{GEMMA_QUOTE, Style, Syntax};
use crate::error::{Failure, Fault};
use crate::expr::ExprId;
use crate::fate::Departure;
use crate::limits::MAX_DEPTH;
use crate::origin::{Place, Role};
use crate::quirk::Quirk;

/// The significant digits of a number that is no integer.
const LEAST_DIGITS: i32 = 15;
const MOST_DIGITS: i32 = 17;

impl<'a> Compiler<'a, '_> {
    /// The constants of a `const` or `enum` node that are `wanted`.
    pub(super) fn constants(
        &mut self,
        node: &Node<'a>,
        syntax: Syntax,
        wanted: impl Fn(&Value) -> bool,
    ) -> Result<ExprId, Failure> {
        let (keyword, values) = match node.kind {
            Kind::Const(value) => (Keyword::Const, std::slice::from_ref(value)),
            Kind::Enum(values) => (Keyword::Enum, values),
            _ => (Keyword::Enum, &[][..]),
        };
        if values.iter().any(|value| has_other_spellings(value, syntax)) {
            self.depart(node.place, keyword, Departure::LiteralSpelling);
        }
        let place = self.builder.places.key(node.place, keyword.name());
        if let Kind::Const(value) = node.kind {
            return self.constant(value, place, syntax);
        }
        let mut written = Vec::with_capacity(values.len());
        for (index, value) in values.iter().enumerate().filter(|(_, value)| wanted(value)) {
            let place = self.builder.places.index(place, index);
            written.push(self.constant(value, place, syntax)?);
        }
        Ok(self.builder.choice(written, place.with(Role::Enum)))
    }

    fn constant(&mut self, value: &'a Value, place: Place, syntax: Syntax) -> Result<ExprId, Failure> {
        if let (Value::Object(members), Syntax::Arguments) = (value, syntax)
            && !self.builder.meet(Quirk::JsonConstantArguments, place)
        {
            return self.constant_arguments(members, place);
        }
        let is_padded = has_short_fraction(value, 0) && self.builder.meet(Quirk::SeventeenDigits, place);
        let least_digits = if is_padded { MOST_DIGITS } else { LEAST_DIGITS };
        let mut spelling =
            Spelling { text: String::new(), least_digits, excludes: &self.options.excludes, excluded: false };
        match value {
            _ if syntax == Syntax::Minimax => spelling.elements(value, 0),
            Value::String(text) if syntax.has_raw_strings() => {
                spelling.raw(text);
                Ok(())
            }
            _ => spelling.json(value, syntax == Syntax::Gemma, 0),
        }
        .map_err(|fault| self.builder.error(place, fault))?;
        let breaks_out = !value.is_string() && syntax.has_raw_strings() && spelling.text.contains('"');
        if breaks_out && self.builder.meet(Quirk::PastedConstants, place) {
            return Err(self.builder.refuse(place, Quirk::PastedConstants.effect()));
        }
        let origin = place.with(Role::Constant);
        Ok(if spelling.excluded {
            self.builder.choice([], origin)
        } else {
            self.builder.literal(spelling.text, origin)
        })
    }

    /// At the top of an XML style, a constant object is written as required parameters.
    fn constant_arguments(&mut self, members: &'a Map<String, Value>, place: Place) -> Result<ExprId, Failure> {
        let property = |(name, value): (&'a String, _)| Property {
            name,
            required: true,
            value: Node { place, kind: Kind::Const(value) },
        };
        let object =
            Object { properties: members.iter().map(property).collect(), required: members.len(), ..Object::default() };
        let mark = self.builder.mark();
        let written = self.object(&object, place, Syntax::Arguments)?;
        self.builder.disown_since(mark);
        Ok(self.builder.label(written, place.with(Role::Constant)))
    }
}

/// Whether a model is likely to write the value in another way: with spaces, a fraction or a `\u` escape.
fn has_other_spellings(value: &Value, syntax: Syntax) -> bool {
    match value {
        Value::String(text) => !text.is_ascii() && !syntax.has_raw_strings(),
        Value::Number(number) => number.is_f64(),
        Value::Array(_) | Value::Object(_) => true,
        Value::Null | Value::Bool(_) => false,
    }
}

/// Whether a number within the value would be spelled otherwise with all its digits.
fn has_short_fraction(value: &Value, depth: usize) -> bool {
    match value {
        Value::Number(number) => !number.is_i64() && numeral(number, LEAST_DIGITS) != numeral(number, MOST_DIGITS),
        Value::Array(items) if depth < MAX_DEPTH => items.iter().any(|item| has_short_fraction(item, depth + 1)),
        Value::Object(members) if depth < MAX_DEPTH => members.values().any(|part| has_short_fraction(part, depth + 1)),
        _ => false,
    }
}

struct Spelling<'a> {
    text: String,
    least_digits: i32,
    excludes: &'a [&'a str],
    /// Whether a string or a key holds an excluded string, which removes the value.
    excluded: bool,
}

impl Spelling<'_> {
    fn raw(&mut self, text: &str) {
        self.excluded |= self.excludes.iter().any(|exclude| text.contains(exclude));
        self.text += text;
    }

    fn string(&mut self, text: &str, gemma: bool, quote: &str) {
        self.text += quote;
        self.excluded |= gemma && text.contains(GEMMA_QUOTE);
        self.raw(&if gemma { text.into() } else { escape(text) });
        self.text += quote;
    }

    fn json(&mut self, value: &Value, gemma: bool, depth: usize) -> Result<(), Fault> {
        match value {
            _ if depth > MAX_DEPTH => return Err(Fault::too_deep()),
            Value::Null | Value::Bool(_) => self.text += &value.to_string(),
            Value::Number(number) => self.text += &numeral(number, self.least_digits),
            Value::String(text) => self.string(text, gemma, if gemma { GEMMA_QUOTE } else { "\"" }),
            Value::Array(items) => {
                self.text.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.text.extend((index > 0).then_some(','));
                    self.json(item, gemma, depth + 1)?;
                }
                self.text.push(']');
            }
            Value::Object(members) => {
                self.text.push('{');
                for (index, (key, member)) in members.iter().enumerate() {
                    self.text.extend((index > 0).then_some(','));
                    self.string(key, gemma, if gemma { "" } else { "\"" });
                    self.text.push(':');
                    self.json(member, gemma, depth + 1)?;
                }
                self.text.push('}');
            }
        }
        Ok(())
    }

    /// The value as MiniMax M3's elements.
    fn elements(&mut self, value: &Value, depth: usize) -> Result<(), Fault> {
        let members: Vec<(&str, &Value)> = match value {
            _ if depth > MAX_DEPTH => return Err(Fault::too_deep()),
            Value::String(text) if text.contains(Style::MinimaxM3.closer()) => {
                return Err(Fault::new(
                    crate::ErrorKind::Refused,
                    "a constant cannot hold the style's namespace marker",
                ));
            }
            Value::String(text) => {
                self.raw(text);
                return Ok(());
            }
            Value::Array(items) => items.iter().map(|item| ("item", item)).collect(),
            Value::Object(members) => members.iter().map(|(key, member)| (key.as_str(), member)).collect(),
            _ => return self.json(value, false, depth),
        };
        for (name, member) in members {
            let (open, close) = super::markup::element(name)?;
            self.text += &open;
            self.elements(member, depth + 1)?;
            self.text += &close;
        }
        Ok(())
    }
}

/// The inside of a JSON string, escaped only where it must be, and for DEL.
pub(super) fn escape(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.bytes().any(|byte| matches!(byte, ..0x20 | b'"' | b'\\' | 0x7f)) {
        return text.into();
    }
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].replace('\x7f', "\\u007f").into()
}

/// A 64-bit integer as it is. Any other number in C's `%g` form, with the fewest digits that read back.
fn numeral(number: &Number, least_digits: i32) -> String {
    let (None, Some(value)) = (number.as_i64(), number.as_f64()) else { return number.to_string() };
    if value.fract() == 0.0 && value.abs() < (1_u64 << 53) as f64 {
        return format!("{value:.0}");
    }
    let scientific = |digits: i32| format!("{value:.*e}", digits as usize - 1);
    let digits =
        (least_digits..MOST_DIGITS).find(|&digits| scientific(digits).parse() == Ok(value)).unwrap_or(MOST_DIGITS);
    let text = scientific(digits);
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    let plain = (-4..digits).contains(&exponent);
    let mut text = if plain { format!("{value:.*}", (digits - 1 - exponent) as usize) } else { mantissa.to_owned() };
    if text.contains('.') {
        text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
    }
    if !plain {
        let _ = write!(text, "e{exponent:+03}");
    }
    text
}
