//! The strings, ranges, regexes, tokens and JSON values of Lark text.

use serde_json::Value;

use super::tree::Shape;
use crate::class::CharSet;
use crate::cursor::Cursor;
use crate::error::Fault;
use crate::expr::TokenName;
use crate::limits::MAX_SIZE;

pub(super) fn json(cursor: &mut Cursor) -> Result<Value, Fault> {
    let mut values = serde_json::Deserializer::from_str(cursor.rest()).into_iter();
    let value = values.next().and_then(Result::ok).ok_or_else(|| cursor.fault("this is not valid JSON"))?;
    cursor.at += values.byte_offset();
    Ok(value)
}

pub(super) fn string(cursor: &mut Cursor) -> Result<Shape<'static>, Fault> {
    let start = cursor.at;
    let Ok(Value::String(text)) = json(cursor) else {
        return Err(Fault::at(start, "expected a string in double quotes, with JSON's escapes"));
    };
    match cursor.eat("i") {
        false => Ok(Shape::Text(text)),
        true if text.is_ascii() => {
            Ok(Shape::Chars(text.chars().map(|char| CharSet::one(char.into()).ignoring_case()).collect()))
        }
        true => Err(Fault::at(start, "only an ASCII string can ignore case")),
    }
}

pub(super) fn range(first: &Shape, last: &Shape) -> Option<Shape<'static>> {
    let [first, last] =
        [first, last].map(|end| if let Shape::Text(text) = end { text.parse::<char>().ok() } else { None });
    (first? <= last?).then_some(Shape::Chars(vec![CharSet::new(vec![(first?.into(), last?.into())])]))
}

pub(super) fn regex(cursor: &mut Cursor) -> Result<Shape<'static>, Fault> {
    let (start, mut source) = (cursor.at, String::new());
    cursor.next();
    while !cursor.eat("/") {
        match cursor.next() {
            None | Some('\n' | '\r') => return Err(Fault::at(start, "this regex is not closed on its line")),
            Some('\\') => source.extend(['\\'].into_iter().chain(cursor.next())),
            Some(char) => source.push(char),
        }
    }
    let flags = cursor.take_while(|char| "imslux".contains(char));
    if let Some(flag) = flags.chars().find(|&flag| !"isu".contains(flag)) {
        return Err(Fault::at(start, format!("the regex flag `{flag}` is not supported")));
    }
    Ok(Shape::Regex { source, ignore_case: flags.contains('i'), dot_all: flags.contains('s') })
}

/// The value of a `%regex`.
pub(super) fn substring(options: &Value) -> Option<Shape<'static>> {
    let (name, value) = options.as_object().filter(|fields| fields.len() == 1)?.iter().next()?;
    Some(Shape::Substring(match name.as_str() {
        "substring_chars" => value.as_str()?.chars().map(String::from).collect(),
        "substring_chunks" => {
            value.as_array()?.iter().map(|chunk| chunk.as_str().map(String::from)).collect::<Option<_>>()?
        }
        _ => return None,
    }))
}

/// A token by its text, as in `<|end|>`, or tokens by id, as in `<[^1,5-9]>`.
pub(super) fn tokens(cursor: &mut Cursor) -> Result<Shape<'static>, Fault> {
    let start = cursor.at;
    let invalid = || Fault::at(start, "expected a token such as `<|end|>` or `<[1,5-9]>`");
    let written = cursor.take_while(|char| char != '>' && !char.is_whitespace());
    cursor.expect(">").map_err(|_| invalid())?;
    let Some(ids) = written.strip_prefix("<[").and_then(|inside| inside.strip_suffix(']')) else {
        return Ok(Shape::Tokens { listed: vec![TokenName::Text(format!("{written}>").into())], negated: false });
    };
    if ids == "*" {
        return Err(Fault::at(start, "`<[*]>` needs a tokenizer, and the grammar is checked without one"));
    }
    let mut listed = Vec::new();
    for run in ids.strip_prefix('^').unwrap_or(ids).split(',') {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        let bounds = first.parse::<u32>().ok().zip(last.parse::<u32>().ok());
        let (first, last) =
            bounds.filter(|&(first, last)| first <= last && last - first <= 1_000_000).ok_or_else(invalid)?;
        listed.extend((first..=last).map(TokenName::Id));
        if listed.len() > MAX_SIZE {
            return Err(Fault::too_big());
        }
    }
    Ok(Shape::Tokens { listed, negated: ids.starts_with('^') })
}
