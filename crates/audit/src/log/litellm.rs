//! LiteLLM's standard logging payload: the request's fields in `model_parameters`, beside the `response`.

use maskscope_case::Observation;
use maskscope_serving::Route;
use serde_json::Value;

use super::{Entry, FAILED, Reason, Request, decoded, replies};

/// What LiteLLM writes in place of text that it leaves out. Judging that would invent a fault.
const ELISIONS: [&str; 2] = ["redacted-by-litellm", "litellm_truncated"];

pub(super) fn payload(line: &Value) -> Option<&Value> {
    Some(line.get("standard_logging_object").unwrap_or(line)).filter(|it| it.get("model_parameters").is_some())
}

pub(super) fn read(payload: &Value) -> Result<Entry, Reason> {
    if payload["status"] == "failure" {
        return Err(FAILED.into());
    }
    let response = decoded(&payload["response"]);
    let replies = replies(&response);
    let is_elided = |text: &str| ELISIONS.iter().any(|mark| text.contains(mark));
    let has_elision = |seen: &Observation| {
        let reply = seen.response().map(|response| &response.reply);
        reply.is_some_and(|it| is_elided(&it.content) || it.calls.iter().any(|call| is_elided(&call.arguments)))
    };
    if replies.as_ref().map_or_else(|_| is_elided(&response.to_string()), |replies| replies.iter().any(has_elision)) {
        return Err("LiteLLM redacted or shortened the reply".into());
    }
    let route = match payload["call_type"].as_str() {
        Some("responses" | "aresponses") => Route::Responses,
        Some("anthropic_messages") => Route::Messages,
        _ => Route::Chat,
    };
    let mut body = decoded(&payload["model_parameters"]);
    if let Some(extra) = body["extra_body"].as_object().filter(|extra| !extra.is_empty()).cloned()
        && let Some(fields) = body.to_mut().as_object_mut()
    {
        fields.extend(extra);
    }
    Ok(Entry::Exchange(Request::new(route, &body), replies?))
}
