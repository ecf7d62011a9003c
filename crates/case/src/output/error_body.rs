//! The error that a server sends in place of a response.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Observation, Source};

/// How Ollama's error starts when it cannot read a call. Its body has no other mark of being an error.
const OLLAMA_CALL_ERROR: &str = "error parsing tool call";

/// An error body of any route.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServerError {
    /// In full, as the server worded it.
    pub message: String,
    /// The HTTP status, if the body gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
}

impl ServerError {
    /// The error that `body` surely is. A model's own JSON may have an `error` too, so this asks for more.
    pub(super) fn read(body: &Value) -> Option<Self> {
        let inner = &body["error"];
        let is_error = ["type", "param", "code"].iter().all(|key| inner.get(key).is_some())
            || (inner["code"].as_u64().is_some_and(|code| (400..600).contains(&code)) && inner["type"].is_string())
            || (inner == "Unauthorized" && body.as_object().is_some_and(|body| body.len() == 1))
            || body["object"] == "error"
            || (body["type"] == "error" && inner["type"].is_string())
            || inner.as_str().is_some_and(|message| message.starts_with(OLLAMA_CALL_ERROR));
        Self::within(body).filter(|_| is_error)
    }

    /// An error that is no JSON: a Python client's traceback, the web server's own words, or a gateway's page.
    pub(super) fn in_plain_text(text: &str) -> Option<Self> {
        let of = |message: &str, status| Some(Self { message: message.to_owned(), status });
        if text.starts_with("Traceback (most recent call last):") {
            return of(text.lines().next_back()?, None);
        }
        if text == "Internal Server Error" {
            return of(text, Some(500));
        }
        let title = text.strip_prefix("<html>")?.split_once("<title>")?.1.split_once("</title>")?.0;
        of(title, Some(title.split(' ').next()?.parse().ok().filter(|status| (400..600).contains(status))?))
    }

    /// The error in an event that is known to come from a server.
    pub(super) fn within(event: &Value) -> Option<Self> {
        let is_flat = event["object"] == "error" || event["type"] == "error";
        let mut places = [&event["error"], &event["response"]["error"]].into_iter().chain(is_flat.then_some(event));
        places.find_map(|error| {
            let message = error.as_str().or(error["message"].as_str())?.to_owned();
            Some(Self { message, status: error["code"].as_u64().and_then(|code| code.try_into().ok()) })
        })
    }
}

impl From<ServerError> for Observation {
    fn from(error: ServerError) -> Self {
        Self::of_text(&error.message.clone(), Source::Error(error))
    }
}
