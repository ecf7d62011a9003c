//! Questions about a chat request.

use serde_json::{Value, json};

/// The `function` object of each tool.
pub(crate) fn tools(request: &Value) -> impl Iterator<Item = &Value> {
    request["tools"].as_array().into_iter().flatten().map(|tool| &tool["function"])
}

pub(crate) fn tool_names(request: &Value) -> impl Iterator<Item = &str> {
    tools(request).filter_map(|tool| tool["name"].as_str())
}

pub(crate) fn tool<'a>(request: &'a Value, name: &str) -> Option<&'a Value> {
    tools(request).find(|tool| tool["name"] == name)
}

/// Whether the model is offered a call.
pub(crate) fn offers_tools(request: &Value) -> bool {
    tools(request).next().is_some() && request["tool_choice"] != "none"
}

pub(crate) fn named_tool(request: &Value) -> Option<&str> {
    request["tool_choice"]["function"]["name"].as_str()
}

/// Whether `tool_choice` leaves no room for a reply without a call.
pub(crate) fn demands_call(request: &Value) -> bool {
    request["tool_choice"] == "required" || named_tool(request).is_some()
}

/// The JSON Schema that a reply without a call must fit.
pub(crate) fn answer_schema(request: &Value) -> Option<Value> {
    let (format, outputs) = (&request["response_format"], &request["structured_outputs"]);
    match (format["type"].as_str(), &outputs["json"]) {
        (Some("json_schema"), _) => Some(format["json_schema"].get("schema").cloned().unwrap_or(json!(true))),
        (Some("json_object"), _) => Some(json!({"type": "object"})),
        (_, Value::String(schema)) => serde_json::from_str(schema).ok(),
        (_, Value::Null) => (outputs["json_object"] == true).then(|| json!({"type": "object"})),
        (_, schema) => Some(schema.clone()),
    }
}

pub(crate) fn max_tokens(request: &Value) -> Option<u64> {
    request["max_completion_tokens"].as_u64().or(request["max_tokens"].as_u64())
}

/// Several of vLLM's parsers write nothing for a call with no arguments.
pub(crate) fn parse_arguments(text: &str) -> serde_json::Result<Value> {
    if text.trim().is_empty() { Ok(json!({})) } else { serde_json::from_str(text) }
}

/// `request` without the named fields.
pub(crate) fn without(request: &Value, fields: &[&str]) -> Value {
    let kept = request.as_object().into_iter().flatten().filter(|(field, _)| !fields.contains(&field.as_str()));
    Value::Object(kept.map(|(field, value)| (field.clone(), value.clone())).collect())
}

/// The completion request that samples as the chat request does, from the same prompt, under `constraint` if any.
pub(crate) fn as_completion(chat: &Value, prompt: &[u32], max_tokens: u64, constraint: Option<&Value>) -> Value {
    const SHARED: [&str; 17] = [
        "model",
        "stream",
        "temperature",
        "seed",
        "top_p",
        "top_k",
        "min_p",
        "frequency_penalty",
        "presence_penalty",
        "repetition_penalty",
        "logit_bias",
        "bad_words",
        "allowed_token_ids",
        "stop",
        "stop_token_ids",
        "min_tokens",
        "ignore_eos",
    ];
    let mut body = json!({
        "prompt": prompt,
        "max_tokens": max_tokens,
        "skip_special_tokens": false,
        "spaces_between_special_tokens": false,
        "return_token_ids": true,
    });
    for field in SHARED.into_iter().filter(|field| !chat[field].is_null()) {
        body[field] = chat[field].clone();
    }
    if let Some(constraint) = constraint {
        body["structured_outputs"] = constraint.clone();
    }
    body
}

pub(crate) fn has_messages(request: &Value) -> bool {
    request["messages"].as_array().is_some_and(|messages| !messages.is_empty())
}

/// Whether a message holds an image or the like, which a prompt of token ids cannot carry.
pub(crate) fn has_media(request: &Value) -> bool {
    let messages = request["messages"].as_array().into_iter().flatten();
    let mut kinds = messages.filter_map(|message| message["content"].as_array()).flatten().map(|part| &part["type"]);
    kinds.any(|kind| {
        kind.as_str().is_some_and(|kind| ["image", "audio", "video"].iter().any(|media| kind.contains(media)))
    })
}
