//! Reads one line of a log, in whichever format it has.

mod litellm;
mod otel;

use std::sync::Arc;

use maskscope_case::{Observation, Source};
use maskscope_compare::request::grammar_fields;
use maskscope_eval::{Record, Results};
use maskscope_serving::Route;
use serde::Deserialize;
use serde_json::{Value, json};

/// Why a line cannot be read or judged, as a clause. Lines are grouped by it, so it quotes nothing from them.
pub(crate) type Reason = String;

pub(crate) const FAILED: &str = "the request failed, so there is no reply";

/// What a line says.
pub(crate) enum Entry {
    Exchange(Request, Vec<Observation>),
    /// A line of a batch's input, with its `custom_id`.
    BatchRequest(String, Request),
    /// A line of a batch's output.
    BatchReply(String, Result<Vec<Observation>, Reason>),
    Unread(Reason),
}

/// As much of a request as bears on its grammar. Requests that are equal share one judge.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Request {
    pub(crate) route: Route,
    /// The fields, as JSON.
    pub(crate) text: Arc<str>,
}

impl Request {
    fn new(route: Route, body: &Value) -> Self {
        Self { route, text: grammar_fields(body).to_string().into() }
    }

    pub(crate) fn to_value(&self) -> Value {
        serde_json::from_str(&self.text).expect("it nests less deeply than the line that held it")
    }
}

/// Most lines give one entry. An exporter's batch gives one for each call to a model, and a header none.
pub(crate) fn read(bytes: &[u8]) -> Vec<Entry> {
    let Ok(text) = str::from_utf8(bytes) else { return vec![Entry::Unread("it is not UTF-8 text".into())] };
    let text = text.trim_start_matches('\u{feff}').trim();
    match serde_json::from_str(text) {
        _ if text.is_empty() => Vec::new(),
        Ok(Value::Array(values)) if !values.is_empty() => values.iter().flat_map(entries).collect(),
        Ok(value) if value.get("format").is_some() && Results::is_result_file(text) => Vec::new(),
        Ok(value) => entries(&value),
        Err(error) if error.is_eof() => {
            vec![Entry::Unread("its JSON breaks off; a log has one whole object on each line".into())]
        }
        Err(_) => vec![Entry::Unread("it is not JSON".into())],
    }
}

fn entries(value: &Value) -> Vec<Entry> {
    let has = |key: &str| value.get(key).is_some();
    let entry = if let Some(payload) = litellm::payload(value) {
        litellm::read(payload)
    } else if otel::is_trace(value) {
        return otel::read(value);
    } else if has("attempts") && has("calls") {
        result(value)
    } else if has("request") && has("response") {
        pair(value)
    } else if has("custom_id") {
        batch(value)
    } else {
        Err("it has no request and reply in any format that is known".into())
    };
    vec![entry.unwrap_or_else(Entry::Unread)]
}

/// `{"request": …, "response": …}`, where either may be wrapped in `body` or written as a string.
fn pair(line: &Value) -> Result<Entry, Reason> {
    let (request, replies) = (decoded(&line["request"]), replies(&line["response"])?);
    let body = decoded(request.get("body").unwrap_or(&request));
    if !body.is_object() {
        return Err("its `request` is not an object".into());
    }
    let route = replies.first().and_then(Observation::response).and_then(|it| it.route.name().parse().ok());
    Ok(Entry::Exchange(Request::new(route.unwrap_or_default(), &body), replies))
}

fn batch(line: &Value) -> Result<Entry, Reason> {
    let id = line["custom_id"].as_str().map_or_else(|| line["custom_id"].to_string(), str::to_owned);
    let replies = || if line["response"].is_null() { Err(FAILED.into()) } else { replies(&line["response"]) };
    let Some(body) = line.get("body") else { return Ok(Entry::BatchReply(id, replies())) };
    let route = Route::ALL.iter().find(|route| line["url"].as_str().is_none_or(|url| url.ends_with(route.path())));
    let request = Request::new(*route.ok_or("its `url` is not a route that calls tools")?, body);
    Ok(match line.get("response") {
        Some(_) => Entry::Exchange(request, replies()?),
        None => Entry::BatchRequest(id, request),
    })
}

/// A line of `maskscope eval`'s results.
fn result(line: &Value) -> Result<Entry, Reason> {
    let record = Record::deserialize(line).map_err(|_| "it is a damaged result")?;
    if record.fault.is_some() {
        return Err(FAILED.into());
    }
    if record.request.is_null() {
        return Err("this result does not hold its request's tools; run `maskscope eval` again with `--fresh`".into());
    }
    let calls = record.calls.iter().map(|call| json!({"function": call}));
    let choice = choice(&record.content, calls.collect(), record.finish_reason.as_deref());
    Ok(Entry::Exchange(Request::new(record.route, &record.request), replies(&json!({"choices": [choice]}))?))
}

/// One choice of a chat response, for formats that log a reply in a shape of their own.
fn choice(content: &str, calls: Vec<Value>, finish_reason: Option<&str>) -> Value {
    json!({"message": {"content": content, "tool_calls": calls}, "finish_reason": finish_reason})
}

/// One for each choice of a response, which may be whole, a stream's events, or the text of either.
fn replies(response: &Value) -> Result<Vec<Observation>, Reason> {
    const UNKNOWN: &str = "its response is not one of the chat, Responses or Messages route";
    const UNFINISHED: &str = "its reply breaks off before the server ended it";
    if ["status_code", "status"].iter().any(|key| response[key].as_u64().is_some_and(|status| status >= 400)) {
        return Err(FAILED.into());
    }
    let replies = match response.get("body").unwrap_or(response) {
        Value::String(text) => Observation::parse(text).ok(),
        body if !body["error"].is_null() => return Err(FAILED.into()),
        body if ["queued", "in_progress", "cancelled"].iter().any(|it| body["status"] == *it) => {
            return Err(UNFINISHED.into());
        }
        body => Observation::from_value(body).ok(),
    };
    let replies = replies.ok_or(UNKNOWN)?;
    for reply in &replies {
        match (&reply.source, reply.finish_reason.as_deref()) {
            _ if reply.error().is_some() => return Err(FAILED.into()),
            (_, Some("abort" | "error" | "content_filter")) => return Err("the reply was aborted or filtered".into()),
            (_, Some("function_call")) => return Err("its reply has a legacy `function_call`".into()),
            (Source::Response(response), None) if response.streamed => return Err(UNFINISHED.into()),
            (Source::Response(_), _) => {}
            _ => return Err(UNKNOWN.into()),
        }
    }
    Ok(replies)
}

/// Loggers often store JSON as a string.
fn decoded(value: &Value) -> std::borrow::Cow<'_, Value> {
    let parsed = value.as_str().and_then(|text| serde_json::from_str(text).ok());
    parsed.map_or(std::borrow::Cow::Borrowed(value), std::borrow::Cow::Owned)
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
