//! Writes a call for the parsers whose family has no grammar, and so no format that `serving` could write.

use serde_json::Value;

use super::body::{GEMMA_QUOTE, Syntax};
use super::format::Format;

/// The call as the model's chat template writes it.
pub(super) fn call(format: &Format, name: &str, arguments: &Value) -> Option<String> {
    let members = arguments.as_object()?.iter();
    let body: String = match format.syntax {
        Syntax::Gemma => gemma(arguments),
        Syntax::Tree => members.map(|(key, value)| tree(key, value)).collect(),
        Syntax::Elements(_) => {
            members.map(|(key, value)| format!("<parameter={key}>\n{}\n</parameter>\n", plain(value))).collect()
        }
        Syntax::Attributes => members
            .map(|(key, value)| format!("<atem:parameter name=\"{key}\">{}</atem:parameter>\n", plain(value)))
            .collect(),
        _ => maskscope_serving::model_json(arguments),
    };
    let (head, tail) = format.example?.split_once("BODY")?;
    Some(head.replace("NAME", name) + &body + tail)
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| maskscope_serving::model_json(value), str::to_owned)
}

fn gemma(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(",");
    match value {
        Value::String(text) => format!("{GEMMA_QUOTE}{text}{GEMMA_QUOTE}"),
        Value::Array(items) => format!("[{}]", join(items.iter().map(gemma).collect())),
        Value::Object(members) => {
            format!("{{{}}}", join(members.iter().map(|(key, it)| format!("{key}:{}", gemma(it))).collect()))
        }
        _ => value.to_string(),
    }
}

fn tree(key: &str, value: &Value) -> String {
    let inside = match value {
        Value::Array(items) => items.iter().map(|item| tree("item", item)).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| tree(key, value)).collect(),
        _ => plain(value),
    };
    format!("]<]minimax[>[<{key}>{inside}]<]minimax[>[</{key}>")
}
