//! Responses of the chat and completion routes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::response::Choice;
use super::{Call, items, text, token_ids};

pub(super) fn sends(event: &Value) -> bool {
    let is_choice = |choice: &Value| ["message", "delta", "finish_reason"].iter().any(|key| choice.get(key).is_some());
    items(&event["choices"]).iter().any(is_choice)
}

/// A response around the part of one that is often copied alone: a choice, its message, or the message's calls.
pub(super) fn around(part: &Value) -> Option<Value> {
    let is_call = |call: &Value| call["id"].is_string() && call["function"]["arguments"].is_string();
    let are_calls = |calls: &Value| !items(calls).is_empty() && items(calls).iter().all(is_call);
    let is_message = |message: &Value| {
        message["role"] == "assistant" && (are_calls(&message["tool_calls"]) || message.get("refusal").is_some())
    };
    let choice = match part {
        choice if choice["message"]["role"] == "assistant" && choice.get("finish_reason").is_some() => choice.clone(),
        message if is_message(message) => json!({"message": message}),
        calls if are_calls(calls) => json!({"message": {"tool_calls": calls}}),
        _ => return None,
    };
    Some(json!({"choices": [choice]}))
}

pub(super) fn choices(events: &[Value], streamed: bool) -> Result<Vec<Choice>, String> {
    let mut choices: BTreeMap<u64, (Choice, BTreeMap<u64, Call>)> = BTreeMap::new();
    for (index, part) in events.iter().flat_map(|event| indexed(&event["choices"])) {
        let (choice, calls) = choices.entry(index).or_default();
        if !part["token_ids"].is_null() {
            let ids = token_ids(&part["token_ids"])?;
            choice.chunks.extend((streamed && !ids.is_empty()).then_some(ids.len()));
            choice.token_ids.extend(ids);
        }
        if let Some(reason) = part["finish_reason"].as_str() {
            choice.finish_reason = Some(reason.to_owned());
        }
        choice.is_unparsed |= part.get("text").is_some();
        let message = part.get("message").unwrap_or(&part["delta"]);
        let reply = &mut choice.response.reply;
        reply.content += text(part.get("text").unwrap_or(&message["content"]));
        reply.reasoning += message["reasoning"].as_str().unwrap_or(text(&message["reasoning_content"]));
        for (index, piece) in indexed(&message["tool_calls"]) {
            let call = calls.entry(index).or_default();
            call.name += text(&piece["function"]["name"]);
            match &piece["function"]["arguments"] {
                // Some logs and gateways store the arguments parsed.
                parsed @ Value::Object(_) => call.arguments += &super::messages::spaced(parsed),
                arguments => call.arguments += text(arguments),
            }
        }
    }
    let is_alone = choices.len() == 1;
    let finish = |(mut choice, calls): (Choice, BTreeMap<u64, Call>)| {
        choice.response.reply.calls = calls.into_values().collect();
        events.iter().for_each(|event| choice.count(&event["usage"]));
        choice.response.completion_tokens.take_if(|_| !is_alone);
        choice
    };
    Ok(choices.into_values().map(finish).collect())
}

/// The items of an array, each with its own `index` or else its place.
fn indexed(array: &Value) -> impl Iterator<Item = (u64, &Value)> {
    (0..).zip(items(array)).map(|(place, item)| (item["index"].as_u64().unwrap_or(place), item))
}
