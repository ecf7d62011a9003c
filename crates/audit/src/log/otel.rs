//! OpenTelemetry spans under the GenAI conventions, as OTLP's JSON or as one flat span.

use maskscope_serving::Route;
use serde_json::{Map, Value, json};

use super::{Entry, FAILED, Reason, Request, choice, decoded, items, replies};

const OUTPUT: &str = "gen_ai.output.messages";
const TOOLS: &str = "gen_ai.tool.definitions";
const MODEL: &str = "gen_ai.request.model";
const OPERATION: &str = "gen_ai.operation.name";

/// The operations that call a model. An agent's span repeats the messages of those beneath it.
const INFERENCE: [&str; 3] = ["chat", "generate_content", "text_completion"];

pub(super) fn is_trace(line: &Value) -> bool {
    line.get("resourceSpans").or(line.get("attributes")).is_some()
}

pub(super) fn read(line: &Value) -> Vec<Entry> {
    let exported =
        items(&line["resourceSpans"]).flat_map(|it| items(&it["scopeSpans"])).flat_map(|it| items(&it["spans"]));
    let mut entries = Vec::new();
    for span in exported.chain(line.get("attributes").map(|_| line)) {
        // The messages may be on an event of the span instead.
        let holders = items(&span["events"]).chain([span]);
        let attributes: Map<_, _> = holders.flat_map(|holder| attributes(&holder["attributes"])).collect();
        let is_inference = match attributes.get(OPERATION) {
            Some(operation) => INFERENCE.iter().any(|name| operation == name),
            None => attributes.contains_key(OUTPUT) || attributes.contains_key(MODEL),
        };
        if is_inference {
            entries.push(exchange(&attributes).unwrap_or_else(Entry::Unread));
        }
    }
    if entries.is_empty() {
        entries.push(Entry::Unread("it has no span of a call to a model".into()));
    }
    entries
}

fn exchange(attributes: &Map<String, Value>) -> Result<Entry, Reason> {
    let attribute = |name: &str| decoded(attributes.get(name).unwrap_or(&Value::Null));
    let output = attribute(OUTPUT);
    if output[0].is_null() {
        return Err(match (attributes.contains_key("error.type"), output.is_string()) {
            (true, _) => FAILED.into(),
            (_, true) => format!("its `{OUTPUT}` is not whole JSON; raise the limit on an attribute's length"),
            _ => format!("its span has no `{OUTPUT}`; turn on the capture of message content"),
        });
    }
    let reasons = attribute("gen_ai.response.finish_reasons");
    let choices = items(&output).enumerate().map(|(index, message)| {
        let reason = message["finish_reason"].as_str().or(reasons[index].as_str());
        message_choice(message, reason)
    });
    let response = json!({"choices": choices.collect::<Result<Vec<_>, _>>()?});
    let tools: Vec<_> = items(&attribute(TOOLS)).filter_map(|tool| function(&decoded(tool))).collect();
    let request = if tools.is_empty() { json!({}) } else { json!({"tools": tools}) };
    Ok(Entry::Exchange(Request::new(Route::Chat, &request), replies(&response)?))
}

fn message_choice(message: &Value, finish_reason: Option<&str>) -> Result<Value, Reason> {
    let parts = message["parts"].as_array().ok_or_else(|| format!("a message in its `{OUTPUT}` has no `parts`"))?;
    let of_type = |kind: &'static str| parts.iter().filter(move |part| part["type"] == kind);
    let content: String = of_type("text").filter_map(|part| part["content"].as_str()).collect();
    let call = |part: &Value| {
        let arguments = match &part["arguments"] {
            kept @ (Value::Null | Value::String(_) | Value::Object(_)) => kept.clone(),
            other => other.to_string().into(),
        };
        json!({"function": {"name": part["name"], "arguments": arguments}})
    };
    let finish_reason = finish_reason.map(|reason| match reason {
        "tool_call" => "tool_calls",
        "max_tokens" => "length",
        other => other,
    });
    Ok(choice(&content, of_type("tool_call").map(call).collect(), finish_reason))
}

/// A definition as the chat route's tool. The conventions' own shape is flat, and some libraries keep the provider's.
fn function(definition: &Value) -> Option<Value> {
    if definition["type"].as_str().is_some_and(|kind| kind != "function") {
        return None;
    }
    let own = definition.get("function").unwrap_or(definition);
    let parameters = decoded(own.get("input_schema").unwrap_or(&own["parameters"]));
    let mut function = json!({"name": own["name"], "parameters": parameters, "strict": own["strict"]});
    function.as_object_mut()?.retain(|_, value| !value.is_null());
    Some(json!({"type": "function", "function": function}))
}

/// The attributes that we read, from a plain object or from OTLP's list of keys and typed values.
fn attributes(attributes: &Value) -> Vec<(String, Value)> {
    let is_wanted =
        |key: &str| [OUTPUT, TOOLS, MODEL, OPERATION, "gen_ai.response.finish_reasons", "error.type"].contains(&key);
    let plain = attributes.as_object().into_iter().flatten().filter(|(key, _)| is_wanted(key));
    let typed = items(attributes).filter(|pair| pair["key"].as_str().is_some_and(is_wanted));
    plain.map(|(key, value)| (key.clone(), value.clone())).chain(typed.filter_map(key_value)).collect()
}

fn key_value(pair: &Value) -> Option<(String, Value)> {
    Some((pair["key"].as_str()?.to_owned(), any_value(&pair["value"])))
}

fn any_value(typed: &Value) -> Value {
    let Some((kind, value)) = typed.as_object().and_then(|typed| typed.iter().next()) else { return Value::Null };
    match kind.as_str() {
        "arrayValue" => items(&value["values"]).map(any_value).collect(),
        "kvlistValue" => Value::Object(items(&value["values"]).filter_map(key_value).collect()),
        // Protobuf's JSON writes a 64-bit integer as a string.
        "intValue" => decoded(value).into_owned(),
        _ => value.clone(),
    }
}
