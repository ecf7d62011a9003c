//! Writes a call for the parsers whose family has no grammar, and so no format that `serving` could write.

use maskscope_serving::model_json;
use serde_json::{Map, Value};

/// A call as the model's chat template writes it, with `NAME` and `BODY` to fill in.
#[derive(Clone, Copy)]
pub(crate) struct Template(pub(crate) &'static str, pub(crate) Body);

/// How the arguments are written.
#[derive(Clone, Copy)]
pub(crate) enum Body {
    Json,
    /// Keyword arguments.
    Python,
    /// Each as this text, with `KEY` and a bare `VALUE` filled in.
    Pairs(&'static str),
    /// Like JSON, with bare keys and this for a quote.
    Gemma(&'static str),
    /// MiniMax M3's nested elements.
    Tree,
}

/// Muse's arguments, which two parsers read.
pub(crate) const ATEM_PAIRS: Body = Body::Pairs("<atem:parameter name=\"KEY\">VALUE</atem:parameter>\n");

impl Template {
    pub(crate) fn call(self, name: &str, arguments: &Value) -> Option<String> {
        let members = arguments.as_object()?;
        let body = match self.1 {
            Body::Json => model_json(arguments),
            Body::Python => joined(members, ", ", |key, value| format!("{key}={}", python(value))),
            Body::Pairs(pair) => {
                let (head, tail) = pair.split_once("VALUE")?;
                joined(members, "", |key, value| head.replace("KEY", key) + &bare(value) + tail)
            }
            Body::Gemma(quote) => gemma(arguments, quote),
            Body::Tree => joined(members, "", tree),
        };
        let (head, tail) = self.0.split_once("BODY")?;
        Some(head.replace("NAME", name) + &body + tail)
    }
}

fn joined(members: &Map<String, Value>, separator: &str, write: impl Fn(&str, &Value) -> String) -> String {
    members.iter().map(|(key, value)| write(key, value)).collect::<Vec<_>>().join(separator)
}

fn bare(value: &Value) -> String {
    value.as_str().map_or_else(|| model_json(value), str::to_owned)
}

fn python(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(truth) => if *truth { "True" } else { "False" }.to_owned(),
        Value::Array(items) => format!("[{}]", items.iter().map(python).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            format!("{{{}}}", joined(members, ", ", |key, value| format!("{}: {}", Value::from(key), python(value))))
        }
        _ => value.to_string(),
    }
}

fn gemma(value: &Value, quote: &str) -> String {
    match value {
        Value::String(text) => format!("{quote}{text}{quote}"),
        Value::Array(items) => format!("[{}]", items.iter().map(|it| gemma(it, quote)).collect::<Vec<_>>().join(",")),
        Value::Object(members) => {
            format!("{{{}}}", joined(members, ",", |key, it| format!("{key}:{}", gemma(it, quote))))
        }
        _ => value.to_string(),
    }
}

fn tree(key: &str, value: &Value) -> String {
    let inside = match value {
        Value::Array(items) => items.iter().map(|item| tree("item", item)).collect(),
        Value::Object(members) => joined(members, "", tree),
        _ => bare(value),
    };
    format!("]<]minimax[>[<{key}>{inside}]<]minimax[>[</{key}>")
}
