//! GLM 4.5 to 5 and Ling: the name straight after `<tool_call>`, then `<arg_key>` and `<arg_value>` pairs.
//!
//! While every tool is strict the tag is XGrammar's. Otherwise vLLM builds its own, which outlines the other tools.

use serde_json::{Map, Value, json};

use super::{Family, Outline, properties, property_pointer};
use crate::format::{Node, any_of, any_text, constant, json_schema, sequence, star};
use crate::json::ascii_json;
use crate::syntax::{Arguments, Pairs, Syntax};
use crate::tag::Calls;
use crate::{Part, Reason, Tool, Version};

const CALL_BEGIN: &str = "<tool_call>";
const RESERVED: [&str; 8] =
    ["<think>", "</think>", CALL_BEGIN, "</tool_call>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"];

pub(super) const ARG_PAIR: Pairs = Pairs {
    style: "glm_xml",
    before_key: "<arg_key>",
    after_key: "</arg_key><arg_value>",
    end: "</arg_value>",
    ..Pairs::PLAIN
};

pub(crate) static GLM: Family = Family {
    name: "glm_4_7",
    title: "GLM",
    markers: RESERVED.split_at(2).1,
    syntax: Syntax {
        opener: CALL_BEGIN,
        before_name: CALL_BEGIN,
        arguments: Arguments::Pairs(ARG_PAIR),
        call_end: "</tool_call>",
        ..Syntax::PLAIN
    },
    since: Version::v0(25),
    build,
    outline: Some(Outline {
        applies: |tool, version| version.has_latest_rules() && outlined(tool).is_some(),
        holds: "keys, enums and number or boolean types, in any order and any number of times",
    }),
};

fn build(calls: &Calls) -> Result<Node, Reason> {
    let excludes = Vec::from_iter(RESERVED.into_iter().filter(|marker| *marker != CALL_BEGIN));
    if !calls.version.has_latest_rules() || calls.tools.iter().all(|tool| tool.held_strict) {
        return Ok(calls.scattered(CALL_BEGIN, &excludes));
    }
    let tags = calls.tools.iter().map(|tool| call(calls, tool)).collect::<Result<_, _>>()?;
    Ok(if calls.is_auto() { calls.in_text(CALL_BEGIN, tags, &excludes) } else { calls.list(tags) })
}

/// The properties of a tool that is not strict and whose keys are all listed at the top of its schema.
fn outlined(tool: &Tool) -> Option<&Map<String, Value>> {
    let schema = tool.parameters.as_ref().filter(|_| !tool.held_strict)?;
    let composed = ["$ref", "allOf", "anyOf", "oneOf", "patternProperties"].iter().any(|key| schema.get(key).is_some());
    properties(tool).filter(|_| !composed && schema["additionalProperties"] != true)
}

fn call(calls: &Calls, tool: &Tool) -> Result<Node, Reason> {
    let Some(properties) = outlined(tool) else { return Ok(calls.call(tool)) };
    let pair = |(key, schema): (&String, &Value)| {
        let pointer = property_pointer(tool, key);
        let open = constant(Node::plain(format!("{}{key}{}", ARG_PAIR.before_key, ARG_PAIR.after_key)));
        let pair = sequence([open, value(schema, &pointer)?, constant(Node::plain(ARG_PAIR.end))]);
        Ok(pair.derived(Part::Arguments, pointer))
    };
    let pairs = properties.iter().map(pair).collect::<Result<Vec<_>, Reason>>()?;
    Ok(calls.call_with(tool, star(any_of(pairs)).derived(Part::Arguments, tool.parameters_pointer())))
}

fn value(schema: &Value, pointer: &str) -> Result<Node, Reason> {
    let failure = |what| Reason::invalid(pointer, format!("vLLM fails while outlining a GLM tool, since {what}."));
    if !schema.is_object() {
        return Err(failure("this property's schema is not an object"));
    }
    if let Some(listed) = schema.get("enum") {
        let spell = |value: &Value| value.as_str().map_or_else(|| ascii_json(value), str::to_owned);
        let values = listed.as_array().ok_or_else(|| failure("this property's `enum` is not an array"))?;
        let choices = any_of(values.iter().map(|value| constant(Node::plain(spell(value)))));
        return Ok(choices.derived(Part::Arguments, format!("{pointer}/enum")));
    }
    let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let scalar = |name: &Value| matches!(name.as_str(), Some("integer" | "number" | "boolean" | "null"));
    if types.is_empty() || !types.iter().all(scalar) {
        return Ok(any_text(&RESERVED));
    }
    let typed = types.iter().map(|name| json_schema(Node::plain(json!({"type": name})), "json"));
    Ok(any_of(typed).derived(Part::Arguments, format!("{pointer}/type")))
}
