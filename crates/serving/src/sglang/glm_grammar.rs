//! The EBNF that SGLang writes for GLM's whole turn: reasoning, text, then calls whose arguments are outlined.
//!
//! Names and spacing are SGLang's, since the grammar is compared as text.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::{Tool, model_json};

const TEXT: &str = "text_without_special_tokens";
/// The markers that reasoning cannot hold. Text cannot hold the last two either.
const MARKERS: [&str; 9] = [
    "</think>",
    "<tool_call>",
    "</tool_call>",
    "<arg_key>",
    "</arg_key>",
    "<arg_value>",
    "</arg_value>",
    "<think>",
    "<|assistant|>",
];
const UNIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
const JSON_RULES: &str = r#"basic_string ::= (([\"] basic_string_1 [\"]))
basic_string_1 ::= "" | [^"\\\x00-\x1F] basic_string_1 | "\\" escape basic_string_1
escape ::= ["\\//bfnrt] | "u" [A-Fa-f0-9]{4}
basic_integer ::= "-"? ("0" | [1-9] [0-9]*) ".0"?
basic_number ::= "-"? ("0" | [1-9] [0-9]*) ("." [0-9]+)? ([eE] [+-]? [0-9]+)?
basic_array ::= "[" ("" | ws basic_any (ws "," ws basic_any)*) ws "]"
basic_object ::= "{" ("" | ws basic_string ws ":" ws basic_any ( ws "," ws basic_string ws ":" ws basic_any)*) ws "}"
ws ::= [ \n\t]*
basic_any ::= basic_number | basic_string | basic_boolean | basic_null | basic_array | basic_object
basic_boolean ::= "true" | "false"
basic_null ::= "null""#;

pub(super) fn turn(tools: &[&Tool], reasons: bool, forced: bool, single: bool) -> String {
    let thinking = match reasons {
        true => {
            format!("thinking_block_content \"</think>\"\n{}", text_without("thinking_block_content", &MARKERS[..7]))
        }
        false => "\"\"".to_owned(),
    };
    let text = text_without(TEXT, &MARKERS);
    let count = match (forced, single) {
        (true, true) => "",
        (true, false) => "+",
        (false, true) => "?",
        (false, false) => "*",
    };
    let ids: Vec<_> = tools.iter().enumerate().map(|(index, tool)| digest(&format!("{}{index}", tool.name))).collect();
    let any_call = alternatives(ids.iter().map(|id| format!("call_{id}")));
    let call = |(tool, id): (&&Tool, &String)| {
        format!("call_{id} ::= {}  ( arguments_{id}  )?\narguments_{id} ::= {}\n", literal(&tool.name), arguments(tool))
    };
    let calls: String = tools.iter().zip(&ids).map(call).collect();
    format!(
        "root ::= assistant_turn\n\
         assistant_turn ::= thinking_block text_block tool_call_blocks\n\
         thinking_block ::= {thinking}\n\
         {text}\n\
         text_block ::= (  {TEXT} )?\n\
         tool_call_blocks ::= (  tool_call_unit ){count}\n\
         tool_call_unit ::= \"<tool_call>\" single_tool_call \"</tool_call>\"\n\
         single_tool_call ::= {any_call}\n\
         {calls}{JSON_RULES}"
    )
}

/// Whether the tool is held to its keys.
pub(super) fn is_outlined(tool: &Tool) -> bool {
    tool.parameters.as_ref().and_then(all_keys).is_some_and(|keys| !keys.is_empty())
}

fn arguments(tool: &Tool) -> String {
    let (Some(schema), true) = (&tool.parameters, is_outlined(tool)) else {
        return format!("( \"<arg_key>\" {TEXT} \"</arg_key>\"  \"<arg_value>\" {TEXT} \"</arg_value>\"  )*");
    };
    // A union's branches may disagree on a key's type.
    let is_union = UNIONS.iter().any(|keyword| schema.get(keyword).is_some());
    let pair = alternatives(all_keys(schema).unwrap_or_default().iter().map(|(key, property)| {
        let value = if is_union { TEXT.to_owned() } else { value(property) };
        format!("{}  \"<arg_value>\" ({value}) \"</arg_value>\"", literal(&format!("<arg_key>{key}</arg_key>")))
    }));
    format!("( ( {pair} ) (  ( {pair} ) )* )?")
}

/// The schema's properties, or those of its branches, unless it may take keys that they do not list.
fn all_keys(schema: &Value) -> Option<Map<String, Value>> {
    let opens = ["$ref", "$dynamicRef", "patternProperties", "dependentSchemas", "if", "then", "else"];
    let takes_more = |keyword: &&str| schema.get(keyword).is_some_and(|rule| *rule != false);
    if opens.iter().any(|keyword| schema.get(keyword).is_some())
        || ["additionalProperties", "unevaluatedProperties"].iter().any(takes_more)
    {
        return None;
    }
    let is_closed = *schema == false || schema["additionalProperties"] == false;
    let branches: Vec<_> = UNIONS.iter().filter_map(|keyword| schema[keyword].as_array()).flatten().collect();
    match (schema["properties"].as_object(), branches.is_empty()) {
        (Some(own), true) if !own.is_empty() => Some(own.clone()),
        (_, true) => is_closed.then(Map::new),
        (Some(_), false) => None,
        (None, false) => branches.into_iter().try_fold(Map::new(), |mut keys, branch| {
            keys.extend(all_keys(branch)?);
            Some(keys)
        }),
    }
}

fn value(property: &Value) -> String {
    let spelled = |member: &Value| literal(&member.as_str().map_or_else(|| model_json(member), str::to_owned));
    let rule = |name: &Value| match name.as_str() {
        Some("integer") => "basic_number".to_owned(),
        Some(name @ ("number" | "boolean" | "null" | "array" | "object")) => format!("basic_{name}"),
        _ => TEXT.to_owned(),
    };
    match (property["enum"].as_array().map(Vec::as_slice), &property["type"]) {
        (Some([]), _) => TEXT.to_owned(),
        (Some([only]), _) => spelled(only),
        (Some(members), _) => format!("({})", alternatives(members.iter().map(spelled))),
        (None, Value::Array(names)) => alternatives(names.iter().map(rule)),
        (None, name) => rule(name),
    }
}

/// Rules for any text that holds none of `markers`. Each state is the start of a marker that the text ends in.
fn text_without(name: &str, markers: &[&str]) -> String {
    let markers = Vec::from_iter(BTreeSet::from_iter(markers.iter().copied()));
    let mut states = vec![""];
    for start in markers.iter().flat_map(|marker| (1..=marker.len()).map(|length| &marker[..length])) {
        if !states.contains(&start) {
            states.push(start);
        }
    }
    let id = digest(&markers.join("\0"));
    let letters: BTreeSet<char> = markers.iter().flat_map(|marker| marker.chars()).collect();
    let mut rules = vec![format!("{name} ::= s_{id}_0")];
    for (index, state) in states.iter().enumerate().filter(|(_, state)| !markers.contains(state)) {
        let step = |&letter: &char| {
            let seen = format!("{state}{letter}");
            let next = (0..=seen.len()).find_map(|from| states.iter().position(|state| **state == seen[from..]))?;
            (!markers.contains(&states[next])).then_some((next, letter))
        };
        let steps = BTreeSet::from_iter(letters.iter().filter_map(step));
        let steps = alternatives(steps.into_iter().map(|(next, letter)| format!("\"{letter}\" s_{id}_{next}")));
        rules.push(format!("s_{id}_{index} ::= [^{}] s_{id}_0 | {steps} | \"\"", String::from_iter(&letters)));
    }
    rules.join("\n")
}

fn alternatives(all: impl Iterator<Item = String>) -> String {
    Vec::from_iter(all).join(" | ")
}

fn literal(text: &str) -> String {
    Value::from(text).to_string()
}

fn digest(text: &str) -> String {
    Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
