//! What came of a request: the model's text or tokens, a saved response, an error body or the server's log.

mod chat;
mod error_body;
mod messages;
mod observation;
mod pasted;
mod printed;
mod response;
mod responses;
mod stored;

pub use error_body::ServerError;
pub use observation::{Observation, Source};
pub use response::Response;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Fault, ReadError, excerpt};
use crate::{document, syntax};

/// One output of a case. It serializes as in a case file. An [`Observation`] holds what else is known of it.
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
    /// The outputs alone of [`Observation::parse`]. An error body holds none, and is refused.
    pub fn parse(text: &str) -> Result<Vec<Self>, ReadError> {
        let observations = Observation::parse(text)?;
        if let Some(error) = observations.iter().find_map(Observation::error) {
            let message = format!("this response is an error and holds no output: {}", excerpt(&error.message));
            return Err(Fault::new(syntax::unwrap(text), message).within(text));
        }
        Ok(observations.into_iter().map(|observation| observation.output).collect())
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

fn token_ids(value: &Value) -> Result<Vec<u32>, String> {
    let ids = value.as_array().ok_or("`token_ids` must be an array")?;
    ids.iter().map(|id| id.as_u64().and_then(|id| id.try_into().ok()).ok_or_else(|| BAD_ID.to_owned())).collect()
}

/// A field that may be null or absent.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
