//! A saved response of any route. A whole response is read as a stream of one event.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Observation, Output, Reply, ServerError, Source, chat, messages, responses};
use crate::Route;

/// What the client got for one choice. Its token ids and its finish reason are in the [`Observation`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Response {
    pub route: Route,
    pub streamed: bool,
    /// A stream's deltas are joined. The Messages route sends a whole call's arguments as an object, which is
    /// written out here. A case file keeps this beside `response`, not within it.
    #[serde(skip)]
    pub reply: Reply,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_tokens: Option<u64>,
    /// Unknown if the response has several choices, since `usage` counts them together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_tokens: Option<u64>,
    /// The error that broke the response off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ServerError>,
}

/// A choice as a route's reader gathers it.
#[derive(Default)]
pub(super) struct Choice {
    pub(super) response: Response,
    pub(super) finish_reason: Option<String>,
    pub(super) token_ids: Vec<u32>,
    pub(super) chunks: Vec<usize>,
    /// The completions route runs no parser, so its text is the model's own.
    pub(super) is_unparsed: bool,
}

impl Choice {
    /// Takes the counts that `usage` has, under any route's names.
    pub(super) fn count(&mut self, usage: &Value) {
        let count = |names: [&str; 2]| names.iter().find_map(|name| usage[name].as_u64());
        let Response { prompt_tokens, completion_tokens, .. } = &mut self.response;
        *prompt_tokens = count(["prompt_tokens", "input_tokens"]).or(*prompt_tokens);
        *completion_tokens = count(["completion_tokens", "output_tokens"]).or(*completion_tokens);
    }

    /// Token ids are exactly what the model wrote, so they win over the text.
    fn finish(mut self) -> Observation {
        let reply = &self.response.reply;
        let output = if !self.token_ids.is_empty() {
            Output::TokenIds(self.token_ids)
        } else if reply.calls.is_empty() && reply.reasoning.is_empty() {
            Output::Text(reply.content.clone())
        } else {
            Output::Reply(reply.clone())
        };
        while matches!(self.chunks[..], [.., before, last] if before == last) {
            self.chunks.pop();
        }
        let Self { chunks, finish_reason, response, is_unparsed, .. } = self;
        let source = if is_unparsed && response.error.is_none() { Source::Model } else { Source::Response(response) };
        Observation { output, chunks, finish_reason, source }
    }
}

/// The route that sends `event`, be it a whole response or a part of a stream.
fn route(event: &Value) -> Option<Route> {
    let routes = [
        (Route::Chat, chat::sends(event)),
        (Route::Responses, responses::sends(event)),
        (Route::Messages, messages::sends(event)),
    ];
    routes.into_iter().find_map(|(route, sends)| sends.then_some(route))
}

/// Whether a server sent `event`. A model's own JSON may well have a `choices` or an `error` key.
pub(super) fn is_event(event: &Value) -> bool {
    route(event).is_some() || ServerError::read(event).is_some()
}

/// Whether `event` is a part of a stream, not a whole response.
pub(super) fn is_part(event: &Value) -> bool {
    let is_typed = event["type"].is_string() && event["type"] != "message";
    route(event).is_some() && (is_typed || event["choices"][0].get("delta").is_some())
}

/// `None` if `value` is neither a response, an error body, nor an array of responses or of a stream's events.
pub(super) fn from_value(value: &Value) -> Option<Result<Vec<Observation>, String>> {
    if let Some(whole) = chat::around(value) {
        return Some(read(&[whole], false));
    }
    match value.as_array() {
        Some(wholes) if !wholes.is_empty() && wholes.iter().all(|it| route(it).is_some() && !is_part(it)) => {
            let each = wholes.iter().map(|whole| read(std::slice::from_ref(whole), false));
            Some(each.collect::<Result<Vec<_>, _>>().map(|observations| observations.concat()))
        }
        Some(events) => events.iter().any(is_part).then(|| read(events, true)),
        None => is_event(value).then(|| read(std::slice::from_ref(value), is_part(value))),
    }
}

/// One observation for each choice.
pub(super) fn read(events: &[Value], streamed: bool) -> Result<Vec<Observation>, String> {
    let error = events.iter().find_map(ServerError::within);
    let (route, mut choices) = match events.iter().find_map(route) {
        Some(route @ Route::Chat) => (route, chat::choices(events, streamed)?),
        Some(route @ Route::Responses) => (route, vec![responses::choice(events)]),
        Some(route @ Route::Messages) => (route, vec![messages::choice(events)]),
        None => return Ok(vec![error.ok_or("this response has no choices")?.into()]),
    };
    for Choice { response, .. } in &mut choices {
        (response.route, response.streamed, response.error) = (route, streamed, error.clone());
    }
    Ok(choices.into_iter().map(Choice::finish).collect())
}
