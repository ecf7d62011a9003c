//! JSON as people paste it -> a [`Node`] tree.
//!
//! `jsonc-parser` reads comments, trailing commas and single quotes. What it does not know is first overwritten
//! with JSON of the same length, so that its offsets hold for the user's text.

pub(crate) mod expression;
mod literal;
mod python;
mod wrapping;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::Value;

pub(crate) use wrapping::{all_fenced, assigned, blanked, span_in, starts_value, unfenced, unwrap, with_line_feeds};

use crate::Span;
use crate::error::{Fault, excerpt};
use crate::tree::{Kind, Node};

/// A missing comma or a number such as `0x10` is more likely a slip than meant, so those stay errors.
const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: true,
    allow_trailing_commas: true,
    allow_missing_commas: false,
    allow_single_quoted_strings: true,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: true,
    allow_extended_string_escapes: true,
};

/// Parses `text`. `place` turns a span of it into a span of the text that the user sees.
pub(crate) fn parse(text: &str, place: &dyn Fn(Span) -> Span) -> Result<Node, Fault> {
    let placed = |fault: Fault| Fault { span: place(fault.span), ..fault };
    let json = python::to_json(text).map_err(placed)?;
    let parsed = jsonc_parser::parse_to_ast(&json, &CollectOptions::default(), &OPTIONS);
    let value = parsed.map_err(|error| placed(explain(&error, text)))?.value;
    let value = value.ok_or_else(|| placed(Fault::new(0..0, "there is nothing to read")))?;
    convert(&value, text, place).map_err(placed)
}

/// Parses the part of `text` in `span`.
pub(crate) fn parse_part(text: &str, span: &Span) -> Result<Node, Fault> {
    parse(&text[span.clone()], &|inner| inner.start + span.start..inner.end + span.start)
}

fn span_of(node: &impl Ranged) -> Span {
    node.start()..node.end()
}

fn convert(value: &ast::Value, text: &str, place: &dyn Fn(Span) -> Span) -> Result<Node, Fault> {
    let span = span_of(value);
    let kind = match value {
        ast::Value::StringLit(string) => Kind::Scalar(literal::string(string, text)?.into()),
        ast::Value::NumberLit(number) => Kind::Scalar(literal::number(number.value, &span)?.into()),
        ast::Value::BooleanLit(boolean) => Kind::Scalar(boolean.value.into()),
        ast::Value::NullKeyword(_) => Kind::Scalar(Value::Null),
        ast::Value::Array(array) => {
            Kind::Array(array.elements.iter().map(|item| convert(item, text, place)).collect::<Result<_, _>>()?)
        }
        ast::Value::Object(object) => Kind::object(members(object, text, place)?),
    };
    Ok(Node { kind, span: place(span), key: None, written: true })
}

fn members(object: &ast::Object, text: &str, place: &dyn Fn(Span) -> Span) -> Result<Vec<(String, Node)>, Fault> {
    let member = |property: &ast::ObjectProp| {
        let key = match &property.name {
            ast::ObjectPropName::String(string) => literal::string(string, text)?,
            ast::ObjectPropName::Word(word) => word.value.to_owned(),
        };
        Ok((key, Node { key: Some(place(span_of(&property.name))), ..convert(&property.value, text, place)? }))
    };
    object.properties.iter().map(member).collect()
}

fn explain(error: &ParseError, text: &str) -> Fault {
    let span = error.range().start..error.range().end;
    let rest = text.get(span.start..).unwrap_or_default();
    if let Some(start) = text.get(..span.start).and_then(unclosed_string) {
        return Fault::new(start..start + 1, "this string is never closed");
    }
    let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let message = match error.kind() {
        _ if rest.starts_with(['“', '”', '‘', '’']) => {
            "this is a typographic quote; JSON needs a straight one (\")".into()
        }
        _ if rest.starts_with("...") || rest.starts_with('…') => {
            "`...` stands for something left out; fill it in".into()
        }
        ParseErrorKind::MultipleRootJsonValues => "more text follows the end of the value; check the brackets".into(),
        ParseErrorKind::UnexpectedWord | ParseErrorKind::UnexpectedToken if !word.is_empty() => {
            format!("`{}` is not a JSON value; text needs quotes", excerpt(word))
        }
        kind => {
            let mut message = kind.to_string();
            if let Some(first) = message.get_mut(..1) {
                first.make_ascii_lowercase();
            }
            message
        }
    };
    Fault::new(span, message)
}

/// Where the string that ends `text` starts, if that is on an earlier line. Its last quote then opens the next string.
fn unclosed_string(text: &str) -> Option<usize> {
    let inside = text.strip_suffix('"')?;
    let start = inside.rmatch_indices('"').map(|(at, _)| at).find(|&at| !inside[..at].ends_with('\\'))?;
    inside[start..].contains('\n').then_some(start)
}
