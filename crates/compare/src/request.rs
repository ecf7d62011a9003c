//! Questions about a chat request.

use serde_json::{Value, json};

pub(crate) fn tool_names(request: &Value) -> impl Iterator<Item = &str> {
    request["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["function"]["name"].as_str())
}

/// Whether the model is offered a call.
pub(crate) fn offers_tools(request: &Value) -> bool {
    !request["tools"][0].is_null() && request["tool_choice"] != "none"
}

pub fn max_tokens(request: &Value) -> Option<u64> {
    request["max_completion_tokens"].as_u64().or(request["max_tokens"].as_u64())
}

/// `request` without the named fields.
pub fn without(request: &Value, fields: &[&str]) -> Value {
    let kept = request.as_object().into_iter().flatten().filter(|(field, _)| !fields.contains(&field.as_str()));
    Value::Object(kept.map(|(field, value)| (field.clone(), value.clone())).collect())
}

/// The fields of a request, on any route, that bear on its grammar. No message is among them.
pub fn grammar_fields(request: &Value) -> Value {
    const FIELDS: [&str; 14] = [
        "tools",
        "tool_choice",
        "parallel_tool_calls",
        "response_format",
        "structured_outputs",
        "text",
        "output_config",
        "regex",
        "ebnf",
        "chat_template_kwargs",
        "include_reasoning",
        "reasoning",
        "reasoning_effort",
        "thinking",
    ];
    let present = FIELDS.into_iter().filter(|field| !request[field].is_null());
    Value::Object(present.map(|field| (field.to_owned(), request[field].clone())).collect())
}

/// The completion request that samples as the chat request does, from the same prompt, under `constraint` if any.
pub(crate) fn as_completion(chat: &Value, prompt: &[u32], max_tokens: u64, constraint: Option<&Value>) -> Value {
    const SHARED: [&str; 19] = [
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
        "thinking_token_budget",
        "repetition_detection",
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
