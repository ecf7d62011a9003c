//! A request: which route it is written for, and what a client would send of it.

use super::{Form, Normalized, dialect, has_key, listed};
use crate::Route;
use crate::error::Fault;
use crate::tree::{Kind, Node};

const RESPONSES_KEYS: &str = "input instructions max_output_tokens previous_response_id";
const MESSAGES_KEYS: &str = "output_config stop_sequences";

/// The route whose body this is. Tools with no conversation beside them go to the chat route if it can take them.
pub(crate) fn route_of(root: &Node) -> Route {
    let tools = || root.get("tools").and_then(Node::items).unwrap_or_default().iter();
    let has_text_format = root.get("text").is_some_and(|text| text.has("format"));
    let Some(messages) = root.get("messages") else {
        let is_responses = has_key(root, |key| listed(RESPONSES_KEYS, key))
            || has_text_format
            || tools().any(dialect::needs_responses);
        return match (is_responses, root.has("output_config")) {
            (true, _) => Route::Responses,
            (false, true) => Route::Messages,
            (false, false) => Route::Chat,
        };
    };
    let is_chat =
        root.has("response_format") || root.has("structured_outputs") || tools().any(|tool| tool.has("function"));
    let mut blocks = messages.children().filter_map(|message| message.get("content")).flat_map(Node::children);
    let is_messages = has_key(root, |key| listed(MESSAGES_KEYS, key))
        || (root.has("system") && root.has("max_tokens"))
        || tools().any(|tool| tool.has("input_schema"))
        || blocks.any(|block| matches!(block.text_of("type"), Some("tool_use" | "tool_result")));
    if is_messages && !is_chat { Route::Messages } else { Route::Chat }
}

/// A whole request in its route's own dialect stays as it is, since its faults are the server's to refuse.
pub(crate) fn normalize(mut root: Node, route: Option<Route>) -> Result<Normalized, Fault> {
    // The clients merge `extra_body` into the body before they send it.
    if root.get("extra_body").is_some_and(Node::is_object)
        && let Some(Node { kind: Kind::Object(members), .. }) = root.take("extra_body")
    {
        members.into_iter().for_each(|(key, node)| root.put(&key, node));
    }
    let route = route.unwrap_or_else(|| route_of(&root));
    let first_tool = root.get("tools").and_then(Node::items).and_then(<[Node]>::first);
    let is_whole = root.has("messages") || root.has("input");
    let (mut form, is_foreign) = match (route, first_tool.and_then(dialect::of)) {
        (Route::Responses, _) => (Form::ResponsesRequest, !is_whole),
        (Route::Messages, _) => (Form::MessagesRequest, !is_whole),
        (_, None) => (Form::ChatRequest, first_tool.and_then(dialect::gemini_group).is_some()),
        (_, Some(Form::ResponsesTools)) => (Form::ChatRequest, !root.has("messages")),
        (_, Some(dialect)) => (Form::ChatRequest, dialect != Form::ChatTools),
    };
    let mut notes = Vec::new();
    if is_foreign && let Some(tools) = root.take("tools") {
        let (dialect, tools) = dialect::list(tools, route, &mut notes)?;
        root.put("tools", tools);
        if route == Route::Chat {
            form = dialect;
            translate_choice(&mut root);
        }
    }
    if form == Form::GeminiTools && has_key(&root, |key| key != "tools" && key != "model") {
        notes.push("Of a Gemini request only the tools are used.".to_owned());
    }
    Ok(Normalized { form, route, request: root, notes })
}

fn translate_choice(root: &mut Node) {
    let Some(choice) = root.take("tool_choice") else { return };
    if let Some(single) = choice.get("disable_parallel_tool_use") {
        let parallel = Kind::Scalar((single.to_value() != true).into());
        root.put("parallel_tool_calls", Node::implied(&single.span, parallel));
    }
    root.put("tool_choice", dialect::chat_tool_choice(choice));
}

/// A request that holds only a chat `response_format`, as `route` has it.
pub(super) fn with_format(mut format: Node, route: Route) -> Result<Node, Fault> {
    let span = format.span.clone();
    let (kind, inner) = (format.text_of("type").unwrap_or_default().to_owned(), format.get("json_schema").is_some());
    match (route, kind.as_str()) {
        (Route::Chat, _) => return Ok(format.under("response_format")),
        (Route::Responses, "json_object") | (_, "json_schema") => {}
        _ => return Err(Fault::new(span, format!("the {route} route has no such output format; use the chat route"))),
    }
    if let Some(schema) = format.take("json_schema").filter(|_| inner) {
        format = schema;
        format.put("type", Node::implied_text(&span, &kind));
    }
    Ok(format.under("format").under(if route == Route::Responses { "text" } else { "output_config" }))
}
