mod commands;
mod deployments;
mod edits;
mod files;
mod forms;
mod links;
mod mutation;
mod observations;
mod outputs;
mod python;
mod routes;
mod secrets;
mod spelling;

use maskscope_case::{Document, ReadError};
use serde_json::{Value, json};

fn read(text: &str) -> Document {
    Document::parse(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

fn request(text: &str) -> Value {
    read(text).into_case().request
}

fn refusal(text: &str) -> ReadError {
    Document::parse(text).expect_err(text)
}

/// The text of the value at `pointer`.
fn written<'a>(text: &'a str, pointer: &str) -> &'a str {
    &text[read(text).locate(pointer).value]
}

fn weather_tools() -> Value {
    json!([{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}])
}
