//! An output, with how it ended and what the client got.

use serde_json::Value;

use super::{Output, Response, ServerError, pasted, response, stored};
use crate::{ReadError, document};

/// The request's fields that limit an output, over all routes. The first that is set counts.
const TOKEN_LIMITS: [&str; 3] = ["max_completion_tokens", "max_output_tokens", "max_tokens"];

/// One entry of a case's `outputs`, with all that it says. It serializes as in a case file.
///
/// ```
/// use maskscope_case::{Observation, Route};
///
/// let body = r#"{"type": "message", "role": "assistant", "stop_reason": "max_tokens",
///                "content": [{"type": "text", "text": "The kiln is"}]}"#;
/// let observation = Observation::parse(body)?.remove(0);
/// assert_eq!(observation.finish_reason.as_deref(), Some("length"));
/// let response = observation.response().unwrap();
/// assert_eq!((response.route, response.reply.content.as_str()), (Route::Messages, "The kiln is"));
/// # Ok::<(), maskscope_case::ReadError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observation {
    /// The nearest that we have to what the model wrote: a response's token ids, else its parts, else its content.
    /// For an error or a log it is that text, which no model wrote.
    pub output: Output,
    /// Tokens in each streamed delta, the stop token included. The last number repeats, and none means `[1]`.
    pub chunks: Vec<usize>,
    /// In the chat route's words, whatever the route: `stop`, `tool_calls`, `length`, and so on.
    pub finish_reason: Option<String>,
    pub source: Source,
}

/// Where an [`Observation`] comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// The model's own text or tokens, before any parser.
    Model,
    /// One choice of a response, as the client got it.
    Response(Response),
    /// An error in place of a response.
    Error(ServerError),
    /// Lines of the server's log, which `output` holds as text.
    Log,
}

impl Observation {
    /// Reads a pasted output: a response of any route, whole, streamed or printed by a Python client, which gives
    /// one observation for each choice; an error body; a server's log; or `{"token_ids": […]}`.
    ///
    /// Anything else is the model's own text, byte for byte: `[1, 2]` is a sound answer to a schema, so bare ids go
    /// through [`Output::parse_token_ids`].
    pub fn parse(text: &str) -> Result<Vec<Self>, ReadError> {
        document::check_size(text)?;
        pasted::read(text).map_err(|fault| fault.within(text))
    }

    /// Reads one entry of a case's `outputs`. That may be a whole response or error body, or the array of a
    /// stream's events. The error says what is wrong with it.
    pub fn from_value(value: &Value) -> Result<Vec<Self>, String> {
        response::from_value(value).unwrap_or_else(|| stored::read(value).map(|observation| vec![observation]))
    }

    pub fn response(&self) -> Option<&Response> {
        if let Source::Response(response) = &self.source { Some(response) } else { None }
    }

    /// The error that came in place of a response, or that ended a stream.
    pub fn error(&self) -> Option<&ServerError> {
        if let Source::Error(error) = &self.source { Some(error) } else { self.response()?.error.as_ref() }
    }

    /// The text, if it is the server's log.
    pub fn log(&self) -> Option<&str> {
        if let (Source::Log, Output::Text(log)) = (&self.source, &self.output) { Some(log) } else { None }
    }

    /// Whether the token limit ended the output. Some releases label a cut call `tool_calls`, so a response that
    /// used all the tokens that `request` allows counts too, unless its calls are all whole.
    pub fn is_cut_off(&self, request: &Value) -> bool {
        let limit = TOKEN_LIMITS.iter().find_map(|field| request[field].as_u64());
        let is_spent = |response: &Response| {
            let is_broken =
                |call: &super::Call| serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_err();
            response.completion_tokens.zip(limit).is_some_and(|(used, limit)| used >= limit)
                && (self.finish_reason.is_none() || response.reply.calls.last().is_some_and(is_broken))
        };
        self.finish_reason.as_deref() == Some("length") || self.response().is_some_and(is_spent)
    }

    pub(crate) fn of_text(text: &str, source: Source) -> Self {
        Self { source, ..Output::Text(text.to_owned()).into() }
    }
}

impl From<Output> for Observation {
    fn from(output: Output) -> Self {
        let source = match &output {
            Output::Reply(reply) => Source::Response(Response { reply: reply.clone(), ..Response::default() }),
            _ => Source::Model,
        };
        Self { output, chunks: Vec::new(), finish_reason: None, source }
    }
}
