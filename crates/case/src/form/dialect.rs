//! Tools as each API spells them, and the way from one spelling to another.

use super::{Form, has_key, listed};
use crate::Route;
use crate::error::{Fault, excerpt};
use crate::tree::{Kind, Node};

/// Where each dialect keeps a tool's schema.
const SCHEMA_KEYS: [(&str, Form); 4] = [
    ("inputSchema", Form::McpTools),
    ("input_schema", Form::AnthropicTools),
    ("parametersJsonSchema", Form::GeminiTools),
    ("parameters_json_schema", Form::GeminiTools),
];

/// What a dialect says of a tool beyond its name and arguments. None of it reaches a server's grammar or prompt.
const OWN_KEYS: &str = "type title annotations outputSchema _meta icons execution cache_control response \
    responseJsonSchema response_json_schema behavior";

/// Which API a tool is written for.
pub(super) fn of(tool: &Node) -> Option<Form> {
    if tool.get("function").is_some_and(Node::is_object) {
        Some(Form::ChatTools)
    } else if tool.text_of("name").is_none() {
        None
    } else if let Some((_, form)) = SCHEMA_KEYS.iter().find(|(key, _)| tool.has(key)) {
        Some(*form)
    } else {
        let is_function = tool.text_of("type").is_none_or(|kind| kind == "function");
        (is_function && !has_key(tool, |key| listed("schema messages enum const anyOf oneOf allOf $ref", key)))
            .then_some(Form::ResponsesTools)
    }
}

/// Whether only the Responses route has this kind of tool.
pub(super) fn needs_responses(tool: &Node) -> bool {
    tool.has("name") && matches!(tool.text_of("type"), Some("namespace" | "custom")) && !tool.has("input_schema")
}

/// The key under which Gemini groups its functions.
pub(super) fn gemini_group(node: &Node) -> Option<&'static str> {
    ["functionDeclarations", "function_declarations"]
        .into_iter()
        .find(|key| node.get(key).and_then(Node::items).is_some())
}

/// A list of tools in any dialects, as `route` has it. Also gives the dialect that it had.
pub(super) fn list(mut list: Node, route: Route, notes: &mut Vec<String>) -> Result<(Form, Node), Fault> {
    let Kind::Array(tools) = &mut list.kind else { return Err(Fault::new(list.span, "`tools` must be an array")) };
    let is_grouped = tools.iter().any(|tool| gemini_group(tool).is_some());
    let ungrouped = |mut tool: Node| match gemini_group(&tool).and_then(|key| tool.take(key)) {
        Some(Node { kind: Kind::Array(functions), .. }) => functions,
        _ => vec![tool],
    };
    *tools = std::mem::take(tools).into_iter().flat_map(ungrouped).collect();
    if let Some(stray) = tools.iter().find(|tool| of(tool).is_none() && (route == Route::Chat || !tool.has("type"))) {
        return Err(Fault::new(stray.span.clone(), "this is not a function tool, which has a `function` or a `name`"));
    }
    let form = tools.first().map_or(Form::ChatTools, |tool| of(tool).unwrap_or(Form::ResponsesTools));
    *tools = std::mem::take(tools).into_iter().map(|tool| convert(tool, route, notes)).collect();
    Ok((if is_grouped { Form::GeminiTools } else { form }, list))
}

/// The tool as `route` has it.
pub(super) fn convert(mut tool: Node, route: Route, notes: &mut Vec<String>) -> Node {
    let span = tool.span.clone();
    let mut function = match (of(&tool), route) {
        (None, _) | (Some(Form::ChatTools), Route::Chat) | (Some(Form::AnthropicTools), Route::Messages) => {
            return tool;
        }
        (Some(Form::ChatTools), _) => tool.take("function").unwrap_or(tool),
        _ => tool,
    };
    let schema = SCHEMA_KEYS.iter().find_map(|(key, _)| function.take(key));
    if let Kind::Object(members) = &mut function.kind {
        for (key, _) in members.extract_if(.., |(key, _)| !listed("name description strict parameters", key)) {
            let note = format!("A tool's `{}` is no part of an OpenAI tool, and was left out.", excerpt(&key));
            notes.extend((!listed(OWN_KEYS, &key) && notes.len() < 10 && !notes.contains(&note)).then_some(note));
        }
    }
    if route == Route::Messages {
        let schema = schema.or_else(|| function.take("parameters"));
        function.put("input_schema", schema.unwrap_or_else(|| Node::implied_object(&span, [])));
        return function;
    }
    schema.into_iter().for_each(|schema| function.put("parameters", schema));
    let kind = Node::implied_text(&span, "function");
    if route == Route::Responses {
        function.put("type", kind);
        return function;
    }
    Node::implied_object(&span, [("type", kind), ("function", function)])
}

/// Anthropic's or the Responses route's `tool_choice`, as the chat route has it.
pub(super) fn chat_tool_choice(mut choice: Node) -> Node {
    let (span, key) = (choice.span.clone(), choice.key.clone());
    let chat = match (choice.take("name"), choice.text_of("type")) {
        (Some(name), _) => Node::implied_object(
            &span,
            [("type", Node::implied_text(&span, "function")), ("function", name.under("name"))],
        ),
        (None, Some("any")) => Node::implied_text(&span, "required"),
        (None, Some(mode @ ("auto" | "none"))) => Node::implied_text(&span, mode),
        _ => return choice,
    };
    Node { key, ..chat }
}
