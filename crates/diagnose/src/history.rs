//! A history that vLLM or the template refuses, and the edits that make it acceptable.

use maskscope_analysis::lint::Fix;
use maskscope_case::Edit;
use maskscope_prompt::{Failure, FailureKind};
use serde_json::Value;

use crate::run::Run;
use crate::{Cause, Stage, remedy, request};

pub(crate) const RAISES: &str = "template-raises";

const ONE_CALL_EACH: &str = "Put each past call in a message of its own, followed by its result";

/// The cause for a request that never gets a prompt.
pub(crate) fn refusal(run: &Run<'_>, failure: &Failure) -> Cause {
    let pointer = failure.pointer.as_deref().unwrap_or_default();
    let fixes = [one_call_each(run), repaired_calls(run), system_first(run), without_variable(pointer)];
    let cause = match failure.kind {
        FailureKind::Raised => {
            let fix = "Change that part of the request, or start the server with a `--chat-template` that takes it.";
            Cause::new(Stage::Prompt, RAISES, &failure.message, fix)
                .because(["The server answers 400, before any grammar is built."])
        }
        _ => Cause::new(Stage::Request, request::REFUSED, &failure.message, "Correct that part of the request."),
    };
    cause.at(failure.pointer.as_ref()).cured_by(remedy::first(run, fixes.into_iter().flatten(), remedy::is_served))
}

/// Without the template at hand, what is known of the family's: Llama 3's takes one call in a message.
pub(crate) fn likely_refusal(run: &Run<'_>) -> Option<Cause> {
    let is_llama = run.parser_name() == Some("llama3_json") && run.target.flags.chat_template.is_none();
    let index = messages(run).iter().position(|message| calls(message).len() > 1).filter(|_| is_llama)?;
    let count = calls(&messages(run)[index]).len();
    let message = format!(
        "A past message holds {count} calls. The chat templates of Llama 3.1 to 3.3 raise an error for more than one, \
         so the request fails before any grammar."
    );
    let is_split = |run: &mut Run<'_>| {
        let is_split = messages(run).iter().all(|message| calls(message).len() < 2);
        is_split.then(|| "With it, no message holds two calls. The template itself was not run.".to_owned())
    };
    let cause = Cause::new(Stage::Prompt, RAISES, message, format!("{ONE_CALL_EACH}."));
    let cause = cause
        .at(Some(format!("/messages/{index}/tool_calls")))
        .unless("Give the model's tokenizer or its chat template.");
    Some(cause.cured_by(remedy::first(run, one_call_each(run), is_split)))
}

fn one_call_each(run: &Run<'_>) -> Option<Fix> {
    let mut rest: Vec<Value> = messages(run).iter().rev().cloned().collect();
    let mut split = Vec::new();
    while let Some(message) = rest.pop() {
        if calls(&message).len() < 2 {
            split.push(message);
            continue;
        }
        let first_result = rest.iter().rposition(|next| next["role"] != "tool").map_or(0, |at| at + 1);
        let mut results: Vec<_> = rest.drain(first_result..).rev().collect();
        for (index, call) in calls(&message).iter().enumerate() {
            let mut own =
                if index == 0 { message.clone() } else { serde_json::json!({"role": "assistant", "content": null}) };
            own["tool_calls"] = [call.clone()].into();
            split.push(own);
            split.extend(results.extract_if(.., |result| result["tool_call_id"] == call["id"]));
        }
        split.append(&mut results);
    }
    (split.len() != messages(run).len()).then(|| remedy::set(ONE_CALL_EACH, "/messages", split))
}

/// Gives each past call the fields that the API demands.
fn repaired_calls(run: &Run<'_>) -> Option<Fix> {
    let mut edits = Vec::new();
    for (index, message) in messages(run).iter().enumerate() {
        for (number, call) in calls(message).iter().enumerate() {
            let mut set = |field: &str, value: String| {
                edits.push(Edit::Set {
                    pointer: format!("/messages/{index}/tool_calls/{number}/{field}"),
                    value: value.into(),
                });
            };
            if call["type"].is_null() {
                set("type", "function".to_owned());
            }
            match &call["function"]["arguments"] {
                Value::String(_) => {}
                Value::Null => set("function/arguments", "{}".to_owned()),
                arguments => set("function/arguments", arguments.to_string()),
            }
        }
    }
    (!edits.is_empty())
        .then(|| Fix::edits("Give each past call its `type`, and its `arguments` as a JSON string", edits))
}

fn system_first(run: &Run<'_>) -> Option<Fix> {
    let is_system = |message: &&Value| message["role"] == "system";
    messages(run).iter().skip(1).find(is_system)?;
    let texts = messages(run).iter().filter(is_system).map(|message| message["content"].as_str());
    let system = serde_json::json!({"role": "system", "content": texts.collect::<Option<Vec<_>>>()?.join("\n\n")});
    let merged: Value =
        [&system].into_iter().chain(messages(run).iter().filter(|message| !is_system(message))).cloned().collect();
    Some(remedy::set("Join the system messages into one, and put it first", "/messages", merged).changing_meaning())
}

fn without_variable(pointer: &str) -> Option<Fix> {
    let name =
        pointer.strip_prefix("/chat_template_kwargs/").or((pointer == "/reasoning_effort").then(|| &pointer[1..]))?;
    Some(remedy::remove(format!("Remove `{name}`"), pointer))
}

pub(crate) fn messages<'a>(run: &'a Run<'_>) -> &'a [Value] {
    run.request["messages"].as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn calls(message: &Value) -> &[Value] {
    message["tool_calls"].as_array().map_or(&[], Vec::as_slice)
}
