//! Arguments written as one XML-like element each.

use serde_json::{Map, Value};

use super::{Cursor, Written};
use crate::JsonTypes;
use crate::syntax::{Pairs, Typing, unescape_attribute};
use crate::types::type_name;

/// Reads elements up to `call_end`. Returns the arguments and where they stop.
pub(super) fn read(cursor: &mut Cursor, pairs: &Pairs, call_end: &str, schema: Option<&Value>) -> (Written, usize) {
    let mut members = Map::new();
    let mut problem = None;
    loop {
        let end = cursor.offset();
        if cursor.eat(call_end) {
            return (problem.map_or(Written::Value(members.into()), Written::Malformed), end);
        }
        let before = *cursor;
        match element(cursor, pairs, schema) {
            Some((key, Ok(value))) => drop(members.insert(key, value)),
            Some((key, Err(error))) => problem = Some(format!("`{key}` is not valid JSON: {error}")),
            None => {
                *cursor = before;
                return match cursor.seek_loosely(call_end) {
                    Some(end) => (Written::Malformed("the arguments are not in the model's format".to_owned()), end),
                    None => (Written::Unfinished, cursor.finish()),
                };
            }
        }
    }
}

fn element(cursor: &mut Cursor, pairs: &Pairs, schema: Option<&Value>) -> Option<(String, serde_json::Result<Value>)> {
    let key_start = cursor.eat(pairs.before_key).then(|| cursor.offset())?;
    let key_end = cursor.seek_before(pairs.after_key, pairs.end)?;
    let key = cursor.text_from(key_start, key_end);
    let key = if pairs.typing == Typing::TypeName { unescape_attribute(key) } else { key.to_owned() };
    let attribute = if pairs.typing == Typing::BySchema { None } else { Some(cursor.take_until(pairs.after_type)?) };
    let types = schema.map_or(JsonTypes::ANY, |schema| JsonTypes::of_member(schema, &key));
    let is_string = attribute.map_or(types == JsonTypes::STRING, |attribute| matches!(attribute, "true" | "string"));

    // JSON is tried first, since a string inside it may hold the end marker.
    let mut after_json = *cursor;
    let parsed = (!is_string).then(|| after_json.json().ok().filter(|_| after_json.eat(pairs.end))).flatten();
    // Where only the schema gives the type, JSON of a type that it lacks is a string, if it allows one.
    let is_meant = |value: &Value| {
        attribute.is_some() || !types.has_string() || types.names().any(|name| name == type_name(value))
    };
    if let Some(value) = parsed.filter(is_meant) {
        *cursor = after_json;
        return Some((key, Ok(value)));
    }
    let text = cursor.take_until(pairs.end)?;
    let text = text.strip_prefix(pairs.framing).unwrap_or(text);
    let text = text.strip_suffix(pairs.framing).unwrap_or(text);
    Some((key, if is_string || attribute.is_none() { Ok(text.into()) } else { serde_json::from_str(text) }))
}
