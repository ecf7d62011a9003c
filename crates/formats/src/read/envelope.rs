//! Calls written as one JSON object that holds both the name and the arguments.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Call, Cursor, Written, closed_json, find_tool};
use crate::Tool;

#[derive(Deserialize)]
struct Envelope<'a> {
    name: String,
    #[serde(borrow, alias = "parameters")]
    arguments: &'a RawValue,
}

/// The well-formed envelope at `cursor`, with its members in any order.
pub(super) fn call(cursor: Cursor, tools: &[Tool]) -> Option<Call> {
    let rest = cursor.rest();
    if !rest.trim_start().starts_with('{') {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Envelope>();
    let Envelope { name, arguments } = stream.next()?.ok()?;
    let start = cursor.offset() + (arguments.get().as_ptr().addr() - rest.as_ptr().addr());
    Some(Call {
        tool: find_tool(tools, &name),
        name: Some(name),
        span: cursor.offset()..cursor.offset() + stream.byte_offset(),
        arguments_span: start..start + arguments.get().len(),
        arguments: Written::json(arguments.get()),
    })
}

/// Every envelope in a text that has no markers to go by.
pub(super) fn scan(mut cursor: Cursor, tools: &[Tool]) -> Vec<Call> {
    let mut calls = Vec::new();
    while let Some(start) = cursor.seek_loosely("{") {
        let opens = |key: &&str| { cursor }.eat(key);
        if !["\"name\"", "\"arguments\"", "\"parameters\""].iter().any(opens) {
            continue;
        }
        if let Some(found) = call(cursor.at(start), tools).or_else(|| broken_call(cursor, start, tools)) {
            cursor = cursor.at(found.span.end);
            calls.push(found);
        }
    }
    calls
}

/// An envelope whose head is sound, though its arguments are not.
fn broken_call(mut cursor: Cursor, start: usize, tools: &[Tool]) -> Option<Call> {
    let name = cursor.eat("\"name\":").then(|| cursor.json())?.ok()?.as_str()?.to_owned();
    if !cursor.eat(",\"parameters\":") && !cursor.eat(",\"arguments\":") {
        return None;
    }
    let arguments_start = cursor.offset();
    let end = if cursor.rest().trim_end().ends_with(']') { "]" } else { "}" };
    let (arguments, arguments_end) = closed_json(&mut cursor, end);
    Some(Call {
        tool: find_tool(tools, &name),
        name: Some(name),
        span: start..cursor.offset(),
        arguments_span: arguments_start..arguments_end,
        arguments,
    })
}
