//! What a model wrote: text, token ids, or a saved vLLM response.

mod response;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Fault, ReadError};
use crate::{document, syntax};

/// One output of a case. It serializes as in a case file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Text(String),
    TokenIds(Vec<u32>),
    /// A saved response in which vLLM's parser has already taken the calls out of the text. The text can only be
    /// rebuilt in the family's format, so it may differ from what the model wrote.
    Reply(Reply),
}

/// The parts of a parsed response.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub reasoning: String,
    pub content: String,
    pub calls: Vec<Call>,
}

/// A tool call in a parsed response.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    /// JSON text, as the server sent it.
    pub arguments: String,
}

impl Output {
    /// Reads a pasted output. A saved vLLM response, streamed or not, gives one output for each choice, and
    /// `{"token_ids": […]}` gives those ids. Anything else is the model's own text, byte for byte: `[1, 2]` is a
    /// sound answer to a schema, so bare ids go through [`Output::parse_token_ids`].
    pub fn parse(text: &str) -> Result<Vec<Self>, ReadError> {
        document::check_size(text)?;
        let span = syntax::unwrap(text);
        let fault = |message| Fault::new(span.clone(), message).within(text);
        if let Some(events) = response::events(text, &span) {
            return response::read(&events.map_err(|fault| fault.within(text))?).map_err(fault);
        }
        match syntax::parse_part(text, &span).map(|node| node.to_value()) {
            Ok(value) if response::is_response(&value) || is_only_ids(&value) => from_value(&value).map_err(fault),
            Err(fault) if response::starts_response(&text[span.clone()]) => Err(fault.within(text)),
            _ => Ok(vec![Self::Text(text.to_owned())]),
        }
    }

    /// Reads token ids that commas or whitespace part, with or without brackets.
    pub fn parse_token_ids(text: &str) -> Result<Self, ReadError> {
        document::check_size(text)?;
        let words = text[syntax::unwrap(text)].split(|c: char| c.is_whitespace() || ",[]()".contains(c));
        let id = |word: &str| word.parse().map_err(|_| Fault::new(syntax::span_in(text, word), BAD_ID).within(text));
        words.filter(|word| !word.is_empty()).map(id).collect::<Result<_, _>>().map(Self::TokenIds)
    }
}

const BAD_ID: &str = "a token id is a whole number from 0 to 4294967295";

fn is_only_ids(value: &Value) -> bool {
    value.as_object().is_some_and(|object| object.len() == 1) && value["token_ids"].is_array()
}

/// Reads one entry of a case's `outputs`.
pub(crate) fn from_value(value: &Value) -> Result<Vec<Output>, String> {
    let output = match value {
        Value::String(text) => Output::Text(text.clone()),
        _ if response::is_response(value) => return response::read(std::slice::from_ref(value)),
        _ if !value["token_ids"].is_null() => Output::TokenIds(token_ids(&value["token_ids"])?),
        _ if value["reply"].is_object() => {
            Output::Reply(Reply::deserialize(&value["reply"]).map_err(|error| format!("in `reply`: {error}"))?)
        }
        _ => {
            let text = value["text"].as_str();
            Output::Text(
                text.ok_or("an output is {\"text\": \"…\"}, {\"token_ids\": […]} or a saved vLLM response")?.into(),
            )
        }
    };
    Ok(vec![output])
}

fn token_ids(value: &Value) -> Result<Vec<u32>, String> {
    let ids = value.as_array().ok_or("`token_ids` must be an array")?;
    ids.iter().map(|id| id.as_u64().and_then(|id| id.try_into().ok()).ok_or_else(|| BAD_ID.to_owned())).collect()
}
