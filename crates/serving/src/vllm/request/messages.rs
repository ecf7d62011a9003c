//! Anthropic's `/v1/messages`. vLLM rewrites it to a chat request, past that request's own checks.

use serde_json::Value;

use super::{Choice, Origin, Request};
use crate::request::{self, field, flag, is_truthy};
use crate::vllm::Change;
use crate::{Answer, Cause, Constraint, Reason, Route, Tool, Version};

pub(super) fn read(body: &Value, release: Version) -> Result<Request, Reason> {
    let mut read = Request::default();
    for (pointer, entry) in request::tool_entries(body, "")? {
        read.push(tool(read.tools.len(), entry, &pointer, release)?, Origin::Function);
    }
    read.choice = choice(body, &read)?;
    if flag(&body["tool_choice"], "/tool_choice", "disable_parallel_tool_use")? == Some(true) {
        read.single_call = release.has(Change::MessagesSingleCall);
        if !read.single_call {
            let since = Change::MessagesSingleCall.since();
            let text =
                format!("Before {since}, vLLM drops `disable_parallel_tool_use`, so every call reaches the client.");
            read.notes.push(Reason::new(Cause::Ignored, text).at(Route::Messages.single_call_pointer()));
        }
    }
    read.answer = output_format(&body["output_config"]["format"])?;
    if changes_tools(body) {
        let text = "Blocks that add or remove tools are not modelled. Only the request's `tools` are assumed to count.";
        read.notes.push(Reason::new(Cause::Assumed, text).at("/messages"));
    }
    Ok(read)
}

fn tool(index: usize, entry: &Value, pointer: &str, release: Version) -> Result<Tool, Reason> {
    let mut tool = request::tool(index, entry, pointer, "input_schema")?;
    let is_anthropics = field(entry, "type").is_some_and(|kind| kind != "custom");
    let refused = is_anthropics && release.has(Change::AnthropicToolsRefused);
    let Some(Value::Object(schema)) = tool.parameters.as_mut().filter(|_| !refused) else {
        let text =
            format!("`{}` must be a custom tool with an `input_schema`; Anthropic's own are not served.", tool.name);
        return Err(Reason::invalid(pointer, text));
    };
    schema.entry("type").or_insert_with(|| "object".into());
    Ok(tool)
}

fn choice(body: &Value, read: &Request) -> Result<Choice, Reason> {
    let Some(given) = field(body, "tool_choice") else {
        return Ok(if field(body, "tools").is_some() { Choice::Auto } else { Choice::None });
    };
    match (given["type"].as_str(), given["name"].as_str().filter(|name| !name.is_empty())) {
        (Some("none"), _) => Ok(Choice::None),
        (Some("auto"), _) => Ok(Choice::Auto),
        (Some("any"), _) => Ok(Choice::Required),
        (Some("tool"), Some(name)) => {
            Ok(Choice::Named { name: name.to_owned(), index: read.find(name), pointer: "/tool_choice/name" })
        }
        _ => {
            let text = "`tool_choice` must be an object whose `type` is auto, any, none, or tool with a `name`.";
            Err(Reason::invalid("/tool_choice", text))
        }
    }
}

fn output_format(format: &Value) -> Result<Option<Answer>, Reason> {
    let schema = field(format, "schema");
    if format.get("type").is_some_and(|kind| kind != "json_schema") || schema.is_some_and(|it| !it.is_object()) {
        let text = r#"`output_config.format` must be {"type": "json_schema", "schema": {...}}."#;
        return Err(Reason::invalid("/output_config/format", text));
    }
    let constraint = |schema: &Value| Constraint::Json { schema: schema.clone(), compact: false };
    let schema = schema.filter(|schema| is_truthy(schema));
    Ok(schema.map(|schema| Answer::new("/output_config/format/schema", constraint(schema), true)))
}

fn changes_tools(body: &Value) -> bool {
    let contents =
        body["messages"].as_array().into_iter().flatten().filter_map(|message| message["content"].as_array());
    contents.flatten().any(|block| matches!(block["type"].as_str(), Some("tool_addition" | "tool_removal")))
}
