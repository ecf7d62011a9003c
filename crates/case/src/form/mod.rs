//! Recognizes what a pasted value is, and turns it into a request.

mod dialect;
pub(crate) mod request;

use serde::{Deserialize, Serialize};

use crate::Route;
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
    /// A single tool in any dialect.
    Tool,
    Schema,
    ResponseFormat,
    StructuralTag,
    Curl,
    /// A deployment alone: a `vllm serve` line or the like, a manifest, or a start-up log. It fills the case's `server` and `tokenizer`, and leaves its request empty.
    ServeCommand,
    ResponsesRequest,
    MessagesRequest,
    GeminiTools,
    /// A program that calls OpenAI's or Anthropic's SDK.
    Python,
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
            Self::ResponsesRequest => "a Responses request",
            Self::MessagesRequest => "an Anthropic Messages request",
            Self::GeminiTools => "Gemini tools",
            Self::Python => "a Python SDK call",
        }
    }
}

/// Keys that mark an object as a request. Every key that starts with `guided_` does too.
const REQUEST_KEYS: &str = "messages tools tool_choice response_format structured_outputs extra_body model prompt \
    parallel_tool_calls input output_config";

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

/// A request, and what it was made from.
pub(crate) struct Normalized {
    pub(crate) form: Form,
    pub(crate) route: Route,
    pub(crate) request: Node,
    /// What was written and is not in the request.
    pub(crate) notes: Vec<String>,
}

/// A case among others in an array. A tool may have a `name` as a case does, but then it has no `request` body.
pub(crate) fn is_listed_case(item: &Node) -> bool {
    is_case(item) && (dialect::of(item).is_none() || item.get("request").is_some_and(Node::is_object))
}

/// The request that `root` stands for, on `route` or else on the route that it is written for.
pub(crate) fn normalize(mut root: Node, route: Option<Route>) -> Result<Normalized, Fault> {
    let span = root.span.clone();
    if root.get("result").is_some_and(|result| result.has("tools")) {
        root = root.take("result").unwrap_or(root);
    }
    if dialect::gemini_group(&root).is_some() {
        root = Node::implied(&span, Kind::Array(vec![root]));
    }
    let mut notes = Vec::new();
    if let Some(items) = root.items() {
        if items.iter().any(is_listed_case) {
            return Err(Fault::new(span, "this is a list of cases, and one is needed here"));
        }
        let needed = items.iter().any(dialect::needs_responses).then_some(Route::Responses);
        let route = route.or(needed).unwrap_or_default();
        let (form, tools) = dialect::list(root, route, &mut notes)?;
        return Ok(Normalized { form, route, request: tools.under("tools"), notes });
    }
    let (kind, declares_schema) = (root.text_of("type").unwrap_or_default(), declares_schema(&root));
    let wraps_schema = root.get("json_schema").is_some_and(|inner| inner.has("schema") || inner.has("name"));
    let is_request_key = |key: &str| listed(REQUEST_KEYS, key) || key.starts_with("guided_");
    let is_request = has_key(&root, is_request_key) || root.get("text").is_some_and(|text| text.has("format"));

    let (form, format) = if !declares_schema
        && (root.has("choices") || root.has("stop_reason") || root.text_of("object") == Some("response"))
    {
        return Err(Fault::new(span, "this is a response; give it as an output, and the request that caused it here"));
    } else if dialect::needs_responses(&root)
        || (dialect::of(&root).is_some() && !declares_schema && !root.has("tools"))
    {
        let tools = normalize(Node::implied(&span, Kind::Array(vec![root])), route)?;
        return Ok(Normalized { form: Form::Tool, ..tools });
    } else if kind == "structural_tag" {
        (Form::StructuralTag, root)
    } else if kind == "json_object" || (kind == "json_schema" && wraps_schema) {
        (Form::ResponseFormat, root)
    } else if root.has("schema") && !declares_schema {
        root.take("type");
        (Form::ResponseFormat, response_format("json_schema", "json_schema", root))
    } else if listed(TAG_FORMATS, kind) {
        (Form::StructuralTag, response_format("structural_tag", "format", root))
    } else if root.has("structures") && root.has("triggers") {
        root.put("type", Node::implied_text(&span, "structural_tag"));
        (Form::StructuralTag, root)
    } else if (!declares_schema && is_request) || (root.is_object() && root.members().is_empty()) {
        return request::normalize(root, route);
    } else if has_key(&root, |key| listed(SCHEMA_KEYS, key)) {
        let wrapper = Node::implied_object(&span, [("name", Node::implied_text(&span, "answer")), ("schema", root)]);
        (Form::Schema, response_format("json_schema", "json_schema", wrapper))
    } else {
        let message = "this is not a chat request, a list of tools, a tool, a JSON Schema or a structural tag";
        return Err(Fault::new(span, message));
    };
    let route = route.unwrap_or_default();
    Ok(Normalized { form, route, request: request::with_format(format, route)?, notes })
}

fn response_format(kind: &str, key: &str, content: Node) -> Node {
    let span = content.span.clone();
    Node::implied_object(&span, [("type", Node::implied_text(&span, kind)), (key, content)])
}
