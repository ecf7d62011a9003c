//! Responses of Anthropic's Messages route.

use std::collections::BTreeMap;

use serde_json::Value;

use super::response::Choice;
use super::{Call, items, text};

pub(super) fn sends(event: &Value) -> bool {
    match text(&event["type"]) {
        "message" => event["content"].is_array() && event.get("stop_reason").is_some(),
        "message_start" => event["message"].is_object(),
        "content_block_start" | "content_block_delta" => event["index"].is_u64(),
        _ => false,
    }
}

pub(super) fn choice(events: &[Value]) -> Choice {
    let mut choice = Choice::default();
    // Each call, with the `input` that stands if no delta follows.
    let mut calls: BTreeMap<u64, (Call, &Value)> = BTreeMap::new();
    for event in events {
        let message = event.get("message").unwrap_or(event);
        let streamed =
            [&event["content_block"], &event["delta"]].map(|part| (event["index"].as_u64().unwrap_or(0), part));
        for (index, block) in (0..).zip(items(&message["content"])).chain(streamed) {
            let reply = &mut choice.response.reply;
            match text(&block["type"]) {
                "text" | "text_delta" => reply.content += text(&block["text"]),
                "thinking" | "thinking_delta" => reply.reasoning += text(&block["thinking"]),
                "tool_use" => {
                    calls.insert(
                        index,
                        (Call { name: text(&block["name"]).into(), ..Call::default() }, &block["input"]),
                    );
                }
                "input_json_delta" => {
                    calls.entry(index).or_insert((Call::default(), &Value::Null)).0.arguments +=
                        text(&block["partial_json"]);
                }
                _ => {}
            }
        }
        choice.count(&message["usage"]);
        if let Some(reason) = message["stop_reason"].as_str().or(event["delta"]["stop_reason"].as_str()) {
            choice.finish_reason = Some(in_chat_words(reason).to_owned());
        }
    }
    let finish = |(call, input): (Call, &Value)| match call.arguments.is_empty() && !input.is_null() {
        true => Call { arguments: spaced(input), ..call },
        false => call,
    };
    choice.response.reply.calls = calls.into_values().map(finish).collect();
    choice
}

fn in_chat_words(stop_reason: &str) -> &str {
    match stop_reason {
        "end_turn" | "stop_sequence" => "stop",
        "max_tokens" => "length",
        "tool_use" => "tool_calls",
        other => other,
    }
}

/// JSON with a space after each comma and colon, as chat templates and vLLM's parsers write arguments.
pub(super) fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(spaced).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| format!("{}: {}", Value::from(key.as_str()), spaced(value));
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}
