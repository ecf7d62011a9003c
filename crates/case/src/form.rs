//! Recognizes what a pasted value is, and turns it into a chat request.

use serde::{Deserialize, Serialize};

use crate::error::Fault;
use crate::tree::{Kind, Node};

/// What a text was recognized as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form {
    Case,
    ChatRequest,
    ChatTools,
    ResponsesTools,
    McpTools,
    AnthropicTools,
    /// A single tool in any of the four dialects.
    Tool,
    Schema,
    ResponseFormat,
    StructuralTag,
    Curl,
    /// A `vllm serve` line alone. It fills the case's `server` and `tokenizer`, and leaves its request empty.
    ServeCommand,
}

impl Form {
    /// A noun phrase, such as "an MCP tools/list reply".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Case => "a Maskscope case",
            Self::ChatRequest => "a chat request",
            Self::ChatTools => "OpenAI tools",
            Self::ResponsesTools => "OpenAI tools in Responses form",
            Self::McpTools => "an MCP tools/list reply",
            Self::AnthropicTools => "Anthropic tools",
            Self::Tool => "one tool",
            Self::Schema => "a JSON Schema, sent as response_format",
            Self::ResponseFormat => "a response_format",
            Self::StructuralTag => "a structural tag",
            Self::Curl => "a curl command",
            Self::ServeCommand => "a vllm serve command",
        }
    }
}

/// Keys that mark an object as a request. Every key that starts with `guided_` does too.
const REQUEST_KEYS: &str = "messages tools tool_choice response_format structured_outputs extra_body model prompt \
    parallel_tool_calls";

const SCHEMA_KEYS: &str = "$schema $ref $defs $id definitions type properties items prefixItems enum const anyOf oneOf \
    allOf not if required additionalProperties patternProperties propertyNames pattern format minLength maxLength \
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems contains";

const SCHEMA_TYPES: &str = "object array string number integer boolean null";

/// The `type` of each format that can stand at the top of a structural tag.
const TAG_FORMATS: &str = "const_string json_schema qwen_xml_parameter any_text grammar regex sequence or tag optional \
    plus star repeat triggered_tags tags_with_separator token exclude_token any_tokens token_triggered_tags dispatch \
    token_dispatch";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

fn declares_schema(root: &Node) -> bool {
    root.text_of("type").is_some_and(|kind| listed(SCHEMA_TYPES, kind)) || root.has("$schema") || root.has("properties")
}

fn has_key(root: &Node, test: impl Fn(&str) -> bool) -> bool {
    root.members().iter().any(|(key, _)| test(key))
}

/// A later version of the case may have no `request`, and must still be refused as a case.
pub(crate) fn is_case(root: &Node) -> bool {
    let is_other_form = || has_key(root, |key| listed(REQUEST_KEYS, key) || listed(SCHEMA_KEYS, key) || key == "name");
    let is_versioned = root.has("version") && (root.has("server") || root.has("outputs") || !is_other_form());
    (root.has("request") || is_versioned) && !declares_schema(root)
}

/// The chat request that `root` stands for.
pub(crate) fn normalize(mut root: Node) -> Result<(Form, Node), Fault> {
    let span = root.span.clone();
    if root.items().is_some() {
        return tool_list(root).map(|(form, tools)| (form, tools.under("tools")));
    }
    if root.get("result").is_some_and(|result| result.has("tools")) {
        root = root.take("result").unwrap_or(root);
    }
    let kind = root.text_of("type").unwrap_or_default();
    let declares_schema = declares_schema(&root);
    let wraps_schema = root.get("json_schema").is_some_and(|inner| inner.has("schema") || inner.has("name"));

    if root.has("choices") && !declares_schema {
        Err(Fault::new(span, "this is a response; give it as an output, and the request that caused it here"))
    } else if dialect(&root).is_some() && !declares_schema && !root.has("tools") {
        let tools = Node::implied(&span, Kind::Array(vec![chat_tool(root)]));
        Ok((Form::Tool, tools.under("tools")))
    } else if kind == "structural_tag" {
        Ok((Form::StructuralTag, root.under("response_format")))
    } else if kind == "json_object" || (kind == "json_schema" && wraps_schema) {
        Ok((Form::ResponseFormat, root.under("response_format")))
    } else if root.has("schema") && !declares_schema {
        root.take("type");
        Ok((Form::ResponseFormat, response_format("json_schema", "json_schema", root)))
    } else if listed(TAG_FORMATS, kind) {
        Ok((Form::StructuralTag, response_format("structural_tag", "format", root)))
    } else if root.has("structures") && root.has("triggers") {
        root.put("type", Node::implied_text(&span, "structural_tag"));
        Ok((Form::StructuralTag, root.under("response_format")))
    } else if !declares_schema && has_key(&root, |key| listed(REQUEST_KEYS, key) || key.starts_with("guided_")) {
        request(root)
    } else if has_key(&root, |key| listed(SCHEMA_KEYS, key)) {
        let wrapper = Node::implied_object(&span, [("name", Node::implied_text(&span, "answer")), ("schema", root)]);
        Ok((Form::Schema, response_format("json_schema", "json_schema", wrapper)))
    } else if root.is_object() && root.members().is_empty() {
        Ok((Form::ChatRequest, root))
    } else {
        Err(Fault::new(span, "this is not a chat request, a list of tools, a tool, a JSON Schema or a structural tag"))
    }
}

fn response_format(kind: &str, key: &str, content: Node) -> Node {
    let span = content.span.clone();
    Node::implied_object(&span, [("type", Node::implied_text(&span, kind)), (key, content)]).under("response_format")
}

/// A request to any of the APIs. A chat request stays as it is, since its faults are the server's to refuse.
fn request(mut root: Node) -> Result<(Form, Node), Fault> {
    // OpenAI's client merges `extra_body` into the body before it sends it.
    if root.get("extra_body").is_some_and(Node::is_object)
        && let Some(Node { kind: Kind::Object(members), .. }) = root.take("extra_body")
    {
        members.into_iter().for_each(|(key, node)| root.put(&key, node));
    }
    let first_tool = root.get("tools").and_then(Node::items).and_then(<[Node]>::first);
    match first_tool.and_then(dialect) {
        None | Some(Form::ChatTools) => return Ok((Form::ChatRequest, root)),
        Some(Form::ResponsesTools) if root.has("messages") => return Ok((Form::ChatRequest, root)),
        Some(_) => {}
    }
    let Some(tools) = root.take("tools") else { return Ok((Form::ChatRequest, root)) };
    let (form, tools) = tool_list(tools)?;
    root.put("tools", tools);
    if let Some(choice) = root.take("tool_choice") {
        if let Some(single) = choice.get("disable_parallel_tool_use") {
            let parallel = Kind::Scalar((single.to_value() != true).into());
            root.put("parallel_tool_calls", Node::implied(&single.span, parallel));
        }
        root.put("tool_choice", chat_tool_choice(choice));
    }
    Ok((form, root))
}

fn chat_tool_choice(mut choice: Node) -> Node {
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

/// Which API a tool is written for.
fn dialect(tool: &Node) -> Option<Form> {
    if tool.get("function").is_some_and(Node::is_object) {
        Some(Form::ChatTools)
    } else if tool.text_of("name").is_none() {
        None
    } else if tool.has("inputSchema") {
        Some(Form::McpTools)
    } else if tool.has("input_schema") {
        Some(Form::AnthropicTools)
    } else {
        let is_function = tool.text_of("type").is_none_or(|kind| kind == "function");
        (is_function && !has_key(tool, |key| listed("schema messages enum const anyOf oneOf allOf $ref", key)))
            .then_some(Form::ResponsesTools)
    }
}

fn tool_list(mut list: Node) -> Result<(Form, Node), Fault> {
    let Kind::Array(tools) = &mut list.kind else { return Err(Fault::new(list.span, "`tools` must be an array")) };
    if let Some(stray) = tools.iter().find(|tool| dialect(tool).is_none()) {
        return Err(Fault::new(stray.span.clone(), "this is not a function tool, which has a `function` or a `name`"));
    }
    let form = tools.first().and_then(dialect).unwrap_or(Form::ChatTools);
    *tools = std::mem::take(tools).into_iter().map(chat_tool).collect();
    Ok((form, list))
}

/// The tool as the chat API has it. What only its own API knows, such as `annotations`, is left behind.
fn chat_tool(mut tool: Node) -> Node {
    if dialect(&tool) == Some(Form::ChatTools) {
        return tool;
    }
    if let Kind::Object(members) = &mut tool.kind {
        members.retain(|(key, _)| listed("name description strict parameters inputSchema input_schema", key));
    }
    if let Some(schema) = tool.take("inputSchema").or_else(|| tool.take("input_schema")) {
        tool.put("parameters", schema);
    }
    let span = tool.span.clone();
    Node::implied_object(&span, [("type", Node::implied_text(&span, "function")), ("function", tool)])
}
