//! SGLang's own tag for Kimi K3. Each argument's element names its type, so a schema is taken apart by type.

mod by_type;

use maskscope_formats::escape_attribute;
use maskscope_formats::tag::{
    Count, Node, any_of, any_text, constant, json_schema, optional, or, regex, separated, sequence, star, tag, text,
    triggered,
};
use maskscope_schema::pointer;
use serde_json::{Value, json};

use super::rewrite;
use crate::{Part, Reason, Tool};

const REPLY_BEGIN: &str = "<|open|>response<|sep|>";
const SECTION_BEGIN: &str = "<|open|>tools<|sep|>";
const CALL_BEGIN: &str = "<|open|>call";
const CALL_END: &str = "<|close|>call<|sep|>";
const KEY_BEGIN: &str = "<|open|>argument key=\"";
const ARGUMENT_END: &str = "<|close|>argument<|sep|>";

/// For `tool_choice` none: a reply that starts with more than white space.
pub(super) fn reply_only() -> Node {
    sequence([reply(sequence([regex(r"[^ \t\r\n<]|<[^|<]"), prose()])), message_end()])
}

/// Calls to `tools`. Unless a grammar `is_asked_for`, arguments are only kept from being empty.
pub(super) fn calls(tools: &[&Tool], forced: bool, single: bool, is_asked_for: bool) -> Result<Node, Reason> {
    let mut calls = Vec::new();
    for tool in tools {
        let arguments = match (is_asked_for, tool.held_strict, &tool.parameters) {
            (false, ..) => some_arguments(tool).unwrap_or_else(|| any_text(&[])),
            (true, false, _) => star(any_key(&Value::Bool(true), &json!({}), true).expect("`true` admits every type")),
            (true, true, None) => constant(Node::plain("")),
            (true, true, Some(schema)) => every_argument(tool, schema)?,
        };
        let named = text(Part::CallBegin, "<|open|>call tool=\"").name(tool, &escape_attribute(&tool.name));
        let content = [
            regex("[1-9][0-9]*").is(Part::CallIndex),
            constant(text(Part::ArgumentMarker, "\"<|sep|>")),
            arguments.derived(Part::Arguments, tool.pointer()),
        ];
        calls.push(
            tag(named.then(Part::CallIndex, "\" index=\""), sequence(content), text(Part::CallEnd, CALL_END))
                .of_tool(tool),
        );
    }
    let list =
        if single { any_of(calls) } else { separated(calls, "", Count { at_least_one: true, at_most_one: false }) };
    let section = tag(text(Part::SectionBegin, SECTION_BEGIN), list, text(Part::SectionEnd, "<|close|>tools<|sep|>"));
    if forced {
        return Ok(sequence([optional(reply(prose())), section, message_end()]));
    }
    let reserved = ["<|open|>think<|sep|>", "<|close|>think<|sep|>", CALL_BEGIN];
    let count = Count { at_least_one: false, at_most_one: single };
    let in_text = triggered(Node::plain(vec![SECTION_BEGIN]), vec![section], count, &reserved).is(Part::FreeText);
    Ok(if single { sequence([in_text, message_end()]) } else { in_text })
}

fn prose() -> Node {
    any_text(&["<|open|>", "<|close|>"]).is(Part::FreeText)
}

/// The prompt may or may not have opened the reply.
fn reply(content: Node) -> Node {
    let end = text(Part::Channel, "<|close|>response<|sep|>");
    or([REPLY_BEGIN, ""].map(|begin| tag(text(Part::Channel, begin), content.clone(), end.clone())))
}

fn message_end() -> Node {
    optional(constant(text(Part::Channel, "<|close|>message<|sep|>")))
}

/// A strict tool's properties in order, then any others that it takes.
fn every_argument(tool: &Tool, root: &Value) -> Result<Node, Reason> {
    let fails = |why: &str| Reason::invalid(tool.parameters_pointer(), format!("The schema of `{}` {why}.", tool.name));
    if !by_type::types(root, root).contains(&"object") {
        return Err(fails("is not for an object"));
    }
    let mut missing: Vec<_> = root["required"].as_array().into_iter().flatten().collect();
    let mut elements = Vec::new();
    for (key, schema) in root["properties"].as_object().into_iter().flatten() {
        let at = tool.parameters_pointer() + &pointer::join("/properties", key);
        let element = |(kind, schema): (_, Value)| {
            let content = value(kind, schema, root, |schema| Node::copy(schema, Part::Arguments, at.clone()));
            tag(
                Node::plain(format!("{KEY_BEGIN}{}{}", escape_attribute(key), key_end(kind))),
                content,
                Node::plain(ARGUMENT_END),
            )
        };
        let variants: Vec<_> = by_type::split(schema, root).into_iter().map(element).collect();
        if !variants.is_empty() {
            let argument = any_of(variants).derived(Part::Arguments, at);
            let required = missing.iter().position(|name| *name == key).map(|index| missing.remove(index));
            elements.push(if required.is_some() { argument } else { optional(argument) });
        }
    }
    if !missing.is_empty() {
        return Err(fails("requires a key that has no possible value in `properties`"));
    }
    let others = root.get("additionalProperties").unwrap_or(&Value::Bool(true));
    if *others != false {
        elements
            .push(star(any_key(others, root, false).ok_or_else(|| fails("takes other keys, but no value for them"))?));
    }
    Ok(if elements.is_empty() { constant(Node::plain("")) } else { sequence(elements) })
}

/// An element with any key, and a value that fits `schema`.
fn any_key(schema: &Value, root: &Value, any_string: bool) -> Option<Node> {
    let variant = |(kind, schema)| {
        let content =
            if any_string && kind == "string" { any_text(&[]) } else { value(kind, schema, root, Node::plain) };
        sequence([regex(r#"[^"& \t\r\n\f\v=<>]+"#), constant(Node::plain(key_end(kind))), content])
    };
    let variants: Vec<_> = by_type::split(schema, root).into_iter().map(variant).collect();
    (!variants.is_empty()).then(|| tag(Node::plain(KEY_BEGIN), any_of(variants), Node::plain(ARGUMENT_END)))
}

fn value(kind: &str, schema: Value, root: &Value, anchored: impl Fn(Value) -> Node) -> Node {
    let schema = rewrite::copy_root_targets(&schema, root);
    let schema = if kind == "integer" { by_type::split_at_zero(schema) } else { schema };
    json_schema(anchored(schema), if kind == "string" { "qwen_xml" } else { "json" })
}

/// Each required argument in order, or else any one, with at least a token for its value, and then anything.
fn some_arguments(tool: &Tool) -> Option<Node> {
    let root = tool.parameters.as_ref()?;
    let element = |key: &str| {
        let [kind] = by_type::types(root["properties"].get(key)?, root)[..] else { return None };
        let tokens = [
            json!({"type": "exclude_token", "exclude_tokens": []}),
            json!({"type": "any_tokens", "exclude_tokens": [], "max_tokens": null}),
        ];
        let (begin, end) = (
            format!("{KEY_BEGIN}{}{}", escape_attribute(key), key_end(kind)),
            json!({"type": "token", "token": "<|close|>"}),
        );
        let value = tag(Node::plain(begin), sequence(tokens.map(Node::plain)), Node::plain(end));
        Some(sequence([value, constant(Node::plain("argument<|sep|>"))]))
    };
    let required = root["required"].as_array().into_iter().flatten();
    let mut elements = required.map(|key| element(key.as_str()?)).collect::<Option<Vec<_>>>()?;
    if elements.is_empty() {
        let any: Vec<_> = root["properties"].as_object()?.keys().filter_map(|key| element(key)).collect();
        elements.push((!any.is_empty()).then(|| any_of(any))?);
    }
    Some(sequence(elements.into_iter().chain([any_text(&[CALL_BEGIN, CALL_END])])))
}

fn key_end(kind: &str) -> String {
    format!("\" type=\"{}\"<|sep|>", if kind == "integer" { "number" } else { kind })
}
