//! Responses of OpenAI's Responses route.

use std::collections::BTreeMap;

use serde_json::Value;

use super::response::Choice;
use super::{Call, Reply, items, text};

pub(super) fn sends(event: &Value) -> bool {
    let is_part = || ["response", "output_index", "sequence_number"].iter().any(|key| event.get(key).is_some());
    (event["object"] == "response" && event["output"].is_array())
        || (text(&event["type"]).starts_with("response.") && is_part())
}

/// A stream says everything twice: in deltas, and whole in its closing events. They differ where the server's two
/// parsers do, and a streaming client acts on the deltas, so the closing events only fill in what had none.
pub(super) fn choice(events: &[Value]) -> Choice {
    let mut choice = Choice::default();
    let mut parts: BTreeMap<u64, Reply> = BTreeMap::new();
    let mut last = &Value::Null;
    for event in events {
        let (index, delta) = (event["output_index"].as_u64().unwrap_or(0), text(&event["delta"]));
        match text(&event["type"]).trim_start_matches("response.") {
            "output_item.added" => drop(parts.insert(index, item(&event["item"]))),
            "output_item.done" => {
                let part = parts.entry(index).or_default();
                if part.content.is_empty() && part.reasoning.is_empty() && part.calls.iter().all(has_no_arguments) {
                    *part = item(&event["item"]);
                }
            }
            "output_text.delta" => parts.entry(index).or_default().content += delta,
            "reasoning_text.delta" => parts.entry(index).or_default().reasoning += delta,
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                let calls = &mut parts.entry(index).or_default().calls;
                calls.resize_with(1, Call::default);
                calls[0].arguments += delta;
            }
            _ if event["output"].is_array() => last = event,
            _ => last = event.get("response").unwrap_or(last),
        }
    }
    if parts.is_empty() {
        parts.extend((0..).zip(items(&last["output"]).iter().map(item)));
    }
    let reply = &mut choice.response.reply;
    for part in parts.into_values() {
        reply.reasoning += &part.reasoning;
        reply.content += &part.content;
        reply.calls.extend(part.calls);
    }
    let reason = match (text(&last["status"]), last["incomplete_details"]["reason"].as_str()) {
        ("completed", _) => Some(if reply.calls.is_empty() { "stop" } else { "tool_calls" }),
        ("incomplete", None | Some("max_output_tokens")) => Some("length"),
        (_, reason) => reason,
    };
    choice.finish_reason = reason.map(str::to_owned);
    choice.count(&last["usage"]);
    choice
}

fn has_no_arguments(call: &Call) -> bool {
    call.arguments.is_empty()
}

/// One item of `output`, as a reply of its own.
fn item(item: &Value) -> Reply {
    let content = || items(&item["content"]).iter().map(|part| text(&part["text"])).collect();
    let call = |arguments: &Value| {
        // The model knows a namespace's tool by both names.
        let namespace = item["namespace"].as_str().map(|namespace| format!("{namespace}__")).unwrap_or_default();
        let calls = vec![Call { name: namespace + text(&item["name"]), arguments: text(arguments).to_owned() }];
        Reply { calls, ..Reply::default() }
    };
    match text(&item["type"]) {
        "message" => Reply { content: content(), ..Reply::default() },
        "reasoning" => Reply { reasoning: content(), ..Reply::default() },
        "function_call" => call(&item["arguments"]),
        "custom_tool_call" => call(&item["input"]),
        _ => Reply::default(),
    }
}
