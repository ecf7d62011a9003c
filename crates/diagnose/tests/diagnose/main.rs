mod examining;
mod outputs;
mod prompts;
mod replies;
mod reports;
mod servers;

use maskscope_analysis::Tokenizer;
use maskscope_case::{Case, Observation};
use maskscope_diagnose::{Cause, Diagnosis, Incident};
use serde_json::{Value, json};

/// A request with one tool, `book`, whose `port` is required. `more` adds to its properties.
fn request(more: &Value, fields: &Value) -> Value {
    let mut properties = json!({"port": {"type": "string"}, "seats": {"type": "integer"}});
    properties.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    let parameters = json!({"type": "object", "properties": properties, "required": ["port"]});
    let mut request = json!({"tools": [{"type": "function", "function": {"name": "book", "parameters": parameters}}]});
    request.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap());
    request
}

fn plain() -> Value {
    request(&json!({}), &json!({}))
}

fn strict(mut request: Value) -> Value {
    request["tools"][0]["function"]["strict"] = true.into();
    request
}

fn parser(name: &str) -> Value {
    json!({"tool_call_parser": name})
}

fn hermes(arguments: &str) -> String {
    format!("<tool_call>\n{{\"name\": \"book\", \"arguments\": {arguments}}}\n</tool_call>")
}

/// A whole chat completion with one call to `book` for each of `arguments`.
fn reply(content: Option<&str>, arguments: &[&str], finish_reason: &str) -> String {
    let call = |arguments| json!({"id": "a", "type": "function", "function": {"name": "book", "arguments": arguments}});
    let message =
        json!({"role": "assistant", "content": content, "tool_calls": Value::from_iter(arguments.iter().map(call))});
    json!({"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})
        .to_string()
}

/// A stream of one call to `book`.
fn stream(arguments: &str, finish_reason: &str, tokens: u32) -> String {
    let delta = json!({"tool_calls": [{"index": 0, "function": {"name": "book", "arguments": arguments}}]});
    let events = [
        json!({"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta}]}),
        json!({"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}),
        json!({"object": "chat.completion.chunk", "choices": [], "usage": {"completion_tokens": tokens}}),
    ];
    events.map(|event| format!("data: {event}\n\n")).concat() + "data: [DONE]\n\n"
}

/// `pasted` is read as a user's paste is.
fn case(request: Value, server: Value, pasted: &[&str]) -> Case {
    let mut case = Case::new(request);
    case.server = server;
    case.set_observations(pasted.iter().flat_map(|text| Observation::parse(text).unwrap()).collect::<Vec<_>>());
    case
}

fn diagnose(case: &Case) -> Diagnosis {
    Incident::new(case, &Tokenizer::bytes()).diagnose().unwrap()
}

fn causes(request: Value, server: Value, pasted: &str) -> Vec<Cause> {
    diagnose(&case(request, server, &[pasted])).outputs.remove(0).causes
}

/// Each cause as `stage code`, with a `?` if it is uncertain, and with its checked fix.
fn outline(causes: &[Cause]) -> Vec<String> {
    let line = |cause: &Cause| {
        let fix = cause.remedy.as_ref().map(|remedy| format!(": {}", remedy.fix.title)).unwrap_or_default();
        assert_eq!(cause.certain, cause.settle.is_none(), "{cause:?}");
        format!("{} {}{}{fix}", cause.stage.name(), cause.code, if cause.certain { "" } else { "?" })
    };
    causes.iter().map(line).collect()
}

/// The case after its leading cause's fix.
fn fixed(case: &Case) -> Case {
    let (mut fixed, fix) = (case.clone(), diagnose(case).leading().unwrap().remedy.clone().unwrap().fix);
    fix.apply_to(&mut fixed.request, &mut fixed.server).unwrap();
    fixed
}
