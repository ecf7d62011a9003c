//! Saved responses of vLLM's chat and completion routes. A whole response is read as a stream of one event.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Call, Output, Reply, token_ids};
use crate::error::{Fault, excerpt};
use crate::{Span, syntax};

/// Whether `value` is a response rather than a model's own JSON, which may well have a `choices` key.
pub(super) fn is_response(value: &Value) -> bool {
    let is_choice = |choice: &Value| ["message", "delta", "finish_reason"].iter().any(|key| choice.get(key).is_some());
    let is_error = ["message", "type", "param", "code"].iter().all(|key| value["error"].get(key).is_some());
    is_error || value["choices"].as_array().is_some_and(|choices| choices.iter().any(is_choice))
}

/// Whether a text that cannot be parsed is a response that was cut off.
pub(super) fn starts_response(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(200)];
    head.starts_with('{') && ["\"chat.completion\"", "\"text_completion\""].iter().any(|kind| head.contains(kind))
}

/// The events of a server-sent stream, if the text is one.
pub(super) fn events(text: &str, span: &Span) -> Option<Result<Vec<Value>, Fault>> {
    let stream = &text[span.clone()];
    let first = stream.strip_prefix("data:")?.lines().next()?;
    if !first.contains("\"choices\"") && !first.contains("\"error\"") {
        return None;
    }
    let payloads = stream.lines().filter_map(|line| Some(line.trim().strip_prefix("data:")?.trim()));
    let event = |payload| syntax::parse_part(text, &syntax::span_in(text, payload)).map(|node| node.to_value());
    Some(payloads.filter(|payload| *payload != "[DONE]").map(event).collect())
}

/// One output for each choice.
pub(super) fn read(events: &[Value]) -> Result<Vec<Output>, String> {
    let mut choices: BTreeMap<u64, Choice> = BTreeMap::new();
    for event in events {
        if let Some(message) = event["error"]["message"].as_str() {
            return Err(format!("this response is an error and holds no output: {}", excerpt(message)));
        }
        for (index, part) in indexed(&event["choices"]) {
            choices.entry(index).or_default().add(part)?;
        }
    }
    if choices.is_empty() {
        return Err("this response has no choices".to_owned());
    }
    Ok(choices.into_values().map(Choice::finish).collect())
}

/// The items of an array, each with its own `index` or else its place.
fn indexed(array: &Value) -> impl Iterator<Item = (u64, &Value)> {
    (0..)
        .zip(array.as_array().into_iter().flatten())
        .map(|(place, item)| (item["index"].as_u64().unwrap_or(place), item))
}

#[derive(Default)]
struct Choice {
    token_ids: Vec<u32>,
    reply: Reply,
    calls: BTreeMap<u64, Call>,
}

impl Choice {
    fn add(&mut self, part: &Value) -> Result<(), String> {
        fn text(value: &Value) -> &str {
            value.as_str().unwrap_or_default()
        }
        if !part["token_ids"].is_null() {
            self.token_ids.extend(token_ids(&part["token_ids"])?);
        }
        let message = part.get("message").unwrap_or(&part["delta"]);
        self.reply.content += text(part.get("text").unwrap_or(&message["content"]));
        self.reply.reasoning += message["reasoning"].as_str().unwrap_or(text(&message["reasoning_content"]));
        for (index, piece) in indexed(&message["tool_calls"]) {
            let call = self.calls.entry(index).or_default();
            call.name += text(&piece["function"]["name"]);
            call.arguments += text(&piece["function"]["arguments"]);
        }
        Ok(())
    }

    /// Token ids are exactly what the model wrote, so they win over the text.
    fn finish(self) -> Output {
        if !self.token_ids.is_empty() {
            Output::TokenIds(self.token_ids)
        } else if self.calls.is_empty() && self.reply.reasoning.is_empty() {
            Output::Text(self.reply.content)
        } else {
            Output::Reply(Reply { calls: self.calls.into_values().collect(), ..self.reply })
        }
    }
}
