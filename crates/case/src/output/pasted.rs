//! Tells what a pasted output is. In doubt it is the model's own text.

use serde_json::Value;

use super::{Observation, ServerError, Source, printed, response};
use crate::error::Fault;
use crate::{Span, log, syntax};

/// What the start of a response holds, and no model's answer.
const RESPONSE_MARKS: [&str; 4] = ["\"chat.completion", "\"text_completion\"", "\"chatcmpl-", "\"resp_"];

/// The fields of server-sent events. A line that starts with a colon is a comment, sent to keep the line open.
const STREAM_FIELDS: [&str; 5] = ["data:", "event:", "id:", "retry:", ":"];

pub(super) fn read(text: &str) -> Result<Vec<Observation>, Fault> {
    let plain = &*syntax::with_line_feeds(text);
    let span = without_http_head(plain, syntax::unwrap(plain));
    let body = &plain[span.clone()];
    let fault = |message| Fault::new(span.clone(), message);
    if let Some(events) = events(plain, &span) {
        return response::read(&events?, true).map_err(fault);
    }
    if let Some(error) = raised(body).or_else(|| ServerError::in_plain_text(body)) {
        return Ok(vec![error.into()]);
    }
    if body.starts_with("content=") && body.contains(" response_metadata={") {
        return Err(fault("this is a message as LangChain prints it; give the server's own response".to_owned()));
    }
    let value = match (printed::objects(plain, &span).transpose()?, syntax::parse_part(plain, &span)) {
        (Some(mut objects), _) if objects.len() == 1 => objects.remove(0),
        (Some(events), _) => events.into(),
        (None, Ok(node)) => node.to_value(),
        (None, Err(fault)) if starts_response(body) => return Err(fault),
        (None, Err(_)) => Value::Null,
    };
    if is_only_ids(&value) {
        return Observation::from_value(&value).map_err(fault);
    }
    let source = if log::is_log(body) { Source::Log } else { Source::Model };
    response::from_value(&value).unwrap_or_else(|| Ok(vec![Observation::of_text(text, source)])).map_err(fault)
}

fn is_only_ids(value: &Value) -> bool {
    let is_known = |key: &String| ["token_ids", "chunks", "finish_reason"].contains(&key.as_str());
    value["token_ids"].is_array() && value.as_object().is_some_and(|object| object.keys().all(is_known))
}

/// Whether a text that cannot be parsed is a response that was cut off.
fn starts_response(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(200)];
    head.starts_with('{') && RESPONSE_MARKS.iter().any(|mark| head.contains(mark))
}

/// Skips the status line and headers that `curl -i` prints.
fn without_http_head(text: &str, span: Span) -> Span {
    let whole = &text[span.clone()];
    let blank_line = ["\r\n\r\n", "\n\n"].iter().find_map(|blank| whole.split_once(blank));
    blank_line.filter(|_| whole.starts_with("HTTP/")).map_or(span, |(_, body)| syntax::span_in(text, body.trim()))
}

/// The events of a stream, if the text is one: server-sent events, or an event on each line.
fn events(text: &str, span: &Span) -> Option<Result<Vec<Value>, Fault>> {
    let lines = || text[span.clone()].lines().map(str::trim).filter(|line| !line.is_empty());
    let is_sent = lines().next().is_some_and(|line| STREAM_FIELDS.iter().any(|field| line.starts_with(field)));
    let payloads = lines().filter_map(|line| if is_sent { line.strip_prefix("data:") } else { Some(line) });
    let payloads: Vec<_> = payloads.map(str::trim).filter(|payload| !["[DONE]", ""].contains(payload)).collect();
    let event = |payload: &&str| syntax::parse_part(text, &syntax::span_in(text, payload)).map(|node| node.to_value());
    let is_stream = if is_sent {
        payloads.iter().take(3).any(|payload| {
            payload.contains("\"choices\"")
                || payload.contains("\"error\"")
                || event(payload).is_ok_and(|event| response::is_event(&event))
        })
    } else {
        payloads.len() > 1 && event(&payloads[0]).is_ok_and(|event| response::is_part(&event))
    };
    is_stream.then(|| payloads.iter().map(event).collect())
}

/// The error that a Python client raised: `openai.BadRequestError: Error code: 400 - {…}`, perhaps under a traceback.
fn raised(text: &str) -> Option<ServerError> {
    let (_, rest) = text.lines().next_back()?.split_once("Error code: ")?;
    let (status, body) = rest.split_once(" - ")?;
    let body = syntax::parse(body, &|span| span).ok()?.to_value();
    Some(ServerError { status: Some(status.parse().ok()?), ..ServerError::within(&body)? })
}
