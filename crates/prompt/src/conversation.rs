//! A request's messages and tools, in the shape in which vLLM and Transformers hand them to a template.

use serde_json::{Map, Value, json};

use crate::{Failure, FailureKind};

/// Claude Code opens its system prompt with this line, which changes with every request.
const BILLING_HEADER: &str = "x-anthropic-billing-header";

/// The fields of a content part that vLLM reads itself. Any other reaches a template that takes parts.
const PART_FIELDS: [&str; 8] =
    ["type", "text", "thinking", "refusal", "closed", "name", "uuid", "prompt_cache_breakpoint"];

/// What a template can take.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) takes_parts: bool,
    pub(crate) knows_developer: bool,
}

pub(crate) fn messages(messages: &[Value], shape: Shape) -> Result<Vec<Value>, Failure> {
    let each = |(index, given)| message(given, &format!("/messages/{index}"), shape.takes_parts);
    let mut messages = messages.iter().enumerate().map(each).collect::<Result<Vec<_>, _>>()?;
    if !shape.knows_developer && messages.iter().any(|message| message["role"] == "developer") {
        fold_into_system(&mut messages);
    }
    Ok(messages)
}

/// Fields come in the order of vLLM's classes, and an absent description or schema is null: templates print both.
pub(crate) fn tool(given: &Value) -> Value {
    let field = |name: &str| given["function"][name].clone();
    let mut function =
        json!({"name": field("name"), "description": field("description"), "parameters": field("parameters")});
    copy_present(&mut function, &given["function"], &["strict"]);
    copy_present(&mut function, given, &["defer_loading"]);
    copy_present(&mut function, &given["function"], &["defer_loading"]);
    let mut tool = json!({"type": "function", "function": function});
    copy_present(&mut tool, given, &["defer_loading"]);
    tool
}

/// The arguments that a template gets for a past call, or `None` where vLLM gives up on them and passes `{}`.
pub(crate) fn past_arguments(call: &Value) -> Option<Value> {
    match call["function"]["arguments"].as_str()? {
        "" => Some(json!({})),
        text => serde_json::from_str(text).ok().filter(Value::is_object),
    }
}

/// The field that holds a past message's reasoning.
pub(crate) fn reasoning_field(message: &Value) -> Option<&'static str> {
    let field = ["reasoning", "reasoning_content"].into_iter().find(|field| message[field].is_string());
    field.filter(|_| message["role"] == "assistant")
}

fn message(given: &Value, pointer: &str, takes_parts: bool) -> Result<Value, Failure> {
    let role = given["role"].as_str().ok_or_else(|| Failure::invalid(pointer, "a message needs a `role`"))?;
    let parts = parts(given, role, pointer)?;
    let is_all_text = parts.iter().all(|part| part["type"] == "text");
    let content = if takes_parts && !(role == "tool" && is_all_text) {
        Value::from(parts)
    } else {
        let texts = parts.iter().filter_map(|part| part["text"].as_str().or(part["name"].as_str()));
        texts.filter(|text| takes_parts || !text.is_empty()).collect::<Vec<_>>().join("\n").into()
    };

    let mut message = json!({});
    let reasoning = reasoning_field(given).map(|field| &given[field]);
    if let Some(reasoning) = reasoning {
        message["thinking"] = reasoning.clone();
    }
    message["role"] = role.into();
    message["content"] = content;
    if let Some(calls) = given["tool_calls"].as_array().filter(|calls| role == "assistant" && !calls.is_empty()) {
        let each = |(index, given)| call(given, &format!("{pointer}/tool_calls/{index}"));
        message["tool_calls"] = calls.iter().enumerate().map(each).collect::<Result<_, _>>()?;
    }
    if let Some(reasoning) = reasoning {
        message["reasoning"] = reasoning.clone();
        message["reasoning_content"] = reasoning.clone();
    }
    match role {
        "tool" => copy_present(&mut message, given, &["tool_call_id", "name", "task"]),
        "developer" => copy_present(&mut message, given, &["name", "task", "tools"]),
        _ => copy_present(&mut message, given, &["name", "task"]),
    }
    Ok(message)
}

fn parts(message: &Value, role: &str, pointer: &str) -> Result<Vec<Value>, Failure> {
    let pointer = format!("{pointer}/content");
    let refusal = message.get("refusal").filter(|text| role == "assistant" && text.is_string() && *text != "");
    let given = match (message.get("content"), refusal) {
        (Some(Value::Array(parts)), _) if !parts.is_empty() => parts.as_slice(),
        (Some(text @ Value::String(_)), _) if text != "" => std::slice::from_ref(text),
        (_, Some(text)) | (Some(text @ Value::String(_)), None) => std::slice::from_ref(text),
        (None | Some(Value::Array(_)), None) => &[],
        (Some(Value::Null), None) if matches!(role, "assistant" | "function") => &[],
        (Some(_), None) => {
            return Err(Failure::invalid(
                pointer,
                format!("a {role} message's `content` is a string or a list of parts"),
            ));
        }
    };
    let mut parts = Vec::new();
    for (index, given) in given.iter().enumerate() {
        let mut part = part(given, &format!("{pointer}/{index}"))?;
        if let Some(header) = part["text"].as_str().filter(|text| role == "system" && text.starts_with(BILLING_HEADER))
        {
            let Some((_, rest)) = header.split_once('\n').filter(|(_, rest)| !rest.is_empty()) else { continue };
            part["text"] = rest.into();
        }
        parts.push(part);
    }
    Ok(parts)
}

fn part(given: &Value, pointer: &str) -> Result<Value, Failure> {
    let field = match given["type"].as_str() {
        _ if given.is_string() => return Ok(json!({"type": "text", "text": given})),
        Some("text" | "input_text" | "output_text") => "text",
        Some(field @ ("thinking" | "refusal")) => field,
        Some("tool_reference") => return Ok(json!({"type": "tool_reference", "name": given["name"]})),
        _ => {
            let message = "Only text is modelled: what stands for an image, a sound or a file depends on the model.";
            return Err(Failure::new(FailureKind::NotModelled, message).at(pointer));
        }
    };
    let text = given[field].as_str().ok_or_else(|| Failure::invalid(pointer, format!("`{field}` must be a string")))?;
    Ok(with_other_fields(json!({"type": "text", "text": text}), given, &PART_FIELDS))
}

fn call(given: &Value, pointer: &str) -> Result<Value, Failure> {
    for field in ["/id", "/type", "/function/name", "/function/arguments"] {
        if !given.pointer(field).is_some_and(Value::is_string) {
            let name = field[1..].replace('/', ".");
            let pointer = if given.pointer(field).is_some() { format!("{pointer}{field}") } else { pointer.to_owned() };
            return Err(Failure::invalid(pointer, format!("a past call needs `{name}`, as a string")));
        }
    }
    if given["type"] != "function" {
        return Err(Failure::invalid(format!("{pointer}/type"), "a past call's `type` must be \"function\""));
    }
    let arguments = past_arguments(given).unwrap_or_else(|| json!({}));
    let function = json!({"arguments": arguments, "name": given["function"]["name"]});
    let function = with_other_fields(function, &given["function"], &[]);
    Ok(with_other_fields(json!({"id": given["id"], "function": function, "type": "function"}), given, &[]))
}

/// Developer messages become system messages, and several of those become one, which comes first.
fn fold_into_system(messages: &mut Vec<Value>) {
    for message in messages.iter_mut().filter(|message| message["role"] == "developer") {
        message["role"] = "system".into();
        message.as_object_mut().and_then(|fields| fields.shift_remove("tools"));
    }
    if messages.iter().skip(1).all(|message| message["role"] != "system") {
        return;
    }
    let text_of = |message: Value| match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        text => text.as_str().unwrap_or_default().to_owned(),
    };
    let system = messages.extract_if(.., |message| message["role"] == "system");
    let texts: Vec<_> = system.map(text_of).filter(|text| !text.is_empty()).collect();
    messages.insert(0, json!({"role": "system", "content": texts.join("\n\n")}));
}

fn copy_present(target: &mut Value, source: &Value, fields: &[&str]) {
    for field in fields.iter().filter(|field| !source[field].is_null()) {
        target[field] = source[field].clone();
    }
}

fn with_other_fields(mut known: Value, given: &Value, except: &[&str]) -> Value {
    for (name, value) in given.as_object().into_iter().flat_map(Map::iter) {
        if known.get(name).is_none() && !except.contains(&name.as_str()) {
            known[name] = value.clone();
        }
    }
    known
}
