//! Kimi K3: nested elements made of three markers. A reply comes first, then the calls.
//!
//! The tag turns each property into an element itself, so even a strict tool has no key order and no required keys.

use serde_json::{Map, Value};

use super::{Family, Outline, properties, property_pointer};
use crate::anchor::Anchor;
use crate::calls::Calls;
use crate::syntax::{Arguments, Pairs, Syntax, Typing, escape_attribute};
use crate::tag::{self, Count, Node, Text, any_of, any_text, constant, optional, regex, sequence, tag, text};
use crate::{Part, Tool, Unbuildable};

const OPEN: &str = "<|open|>";
const CLOSE: &str = "<|close|>";
const REPLY_END: &str = "<|close|>response<|sep|>";
const ARGUMENT_END: &str = "<|close|>argument<|sep|>";
/// The name under which a property's schema gets a copy of the whole parameters, for its `$ref`s.
const WHOLE: &str = "__k3_parameters";
const MAX_CHOICES: usize = 256;
const MAX_COUNTED_LENGTH: u64 = 4096;

pub static KIMI_K3: Family = Family {
    name: "kimi_k3",
    title: "Kimi K3",
    markers: &[OPEN, "<|sep|>", CLOSE],
    syntax: Syntax {
        prefix: REPLY_END,
        section_begin: "<|open|>tools<|sep|>",
        opener: "<|open|>call",
        before_name: "<|open|>call tool=\"",
        after_name: "\" index=\"\0\"<|sep|>",
        arguments: Arguments::Pairs(Pairs {
            before_key: "<|open|>argument key=\"",
            after_key: "\" type=\"",
            typing: Typing::TypeName,
            after_type: "\"<|sep|>",
            end: ARGUMENT_END,
            ..Pairs::PLAIN
        }),
        call_end: "<|close|>call<|sep|>",
        separator: "",
        section_end: "<|close|>tools<|sep|>",
    },
    build,
    outline: Some(Outline {
        applies: |tool, _| tool.held_strict && properties(tool).is_some(),
        holds: "keys and most values, in any order and any number of times; `required` is not enforced",
    }),
};

fn build(calls: &Calls) -> Result<Node, Unbuildable> {
    let marker = |piece| optional(constant(text(Part::Channel, piece)));
    let reserved: &[&str] = if calls.departures.markers_in_reply { &[] } else { &[OPEN, CLOSE, "<|end_of_msg|>"] };
    let prose = any_text(reserved).is(Part::FreeText);
    // A named choice narrows the tools, but unlike elsewhere it allows several calls.
    let count = Count { at_least_one: true, at_most_one: calls.single };
    let section = calls.section(tag::separated(calls.tools.iter().map(|t| call(calls, t)).collect(), "", count));
    let section = (!calls.tools.is_empty()).then(|| if calls.is_auto() { optional(section) } else { section });
    let reply = [marker("<|open|>response<|sep|>"), tag(Text::default(), prose, text(Part::Channel, REPLY_END))];
    Ok(sequence(reply.into_iter().chain(section).chain([marker("<|close|>message<|sep|>")])))
}

fn call(calls: &Calls, tool: &Tool) -> Node {
    let named = text(Part::CallBegin, calls.syntax.before_name).name(tool, &escape_attribute(&tool.name));
    let content = [
        regex("[0-9]+").is(Part::CallIndex),
        constant(text(Part::ArgumentMarker, "\"<|sep|>")),
        arguments(calls, tool),
    ];
    tag(named.then(Part::CallIndex, "\" index=\""), sequence(content), calls.end()).of_tool(tool)
}

fn arguments(calls: &Calls, tool: &Tool) -> Node {
    let (Some(parameters), Some(properties), true) = (&tool.parameters, properties(tool), tool.held_strict) else {
        return tag::star(any_argument()).derived(Part::Arguments, tool.pointer());
    };
    let mut moved = parameters.clone();
    let moved = (!calls.departures.dangling_refs && move_refs(&mut moved)).then_some(&moved);
    let elements = any_of(properties.iter().map(|(key, schema)| {
        let element = argument(tool, key, schema, moved).unwrap_or_else(any_argument);
        element.derived(Part::Arguments, property_pointer(tool, key))
    }));
    let needs_one = parameters["required"].as_array().is_some_and(|keys| !keys.is_empty());
    let repeat = if needs_one { tag::plus } else { tag::star };
    repeat(elements).derived(Part::Arguments, tool.parameters_pointer())
}

/// An element with any key and any value. One property without a plain `type` lets it in for the whole tool.
fn any_argument() -> Node {
    let content = sequence([regex(r"[^<]*<\|sep\|>"), any_text(&[CLOSE])]);
    tag(Node::plain("<|open|>argument "), content, Node::plain(ARGUMENT_END))
}

fn argument(tool: &Tool, key: &str, schema: &Value, moved: Option<&Value>) -> Option<Node> {
    let type_name = match schema["type"].as_str()? {
        "integer" => "number",
        name @ ("string" | "number" | "boolean" | "null" | "object" | "array") => name,
        _ => return None,
    };
    let content = match type_name {
        "string" => string(schema, &property_pointer(tool, key)),
        _ => tag::json_schema(standalone(tool, key, schema, moved), "json"),
    };
    let begin = format!("{OPEN}argument key=\"{}\" type=\"{type_name}\"<|sep|>", escape_attribute(key));
    Some(tag(Node::plain(begin), content, Node::plain(ARGUMENT_END)))
}

fn string(schema: &Value, pointer: &str) -> Node {
    let (keyword, listed) = match &schema["enum"] {
        Value::Null => ("const", std::slice::from_ref(&schema["const"])),
        other => ("enum", other.as_array().map_or(&[][..], Vec::as_slice)),
    };
    let spellable = |value: &Value| value.as_str().is_some_and(|value| !value.contains("<|"));
    if (1..=MAX_CHOICES).contains(&listed.len()) && listed.iter().all(spellable) {
        let choices = any_of(listed.iter().map(|value| constant(Node::plain(value.clone()))));
        return choices.derived(Part::Arguments, format!("{pointer}/{keyword}"));
    }
    let Some(max) = schema["maxLength"].as_u64().filter(|max| *max <= MAX_COUNTED_LENGTH) else {
        return any_text(&[CLOSE]);
    };
    let min = schema["minLength"].as_u64().filter(|min| *min <= max).unwrap_or(0);
    regex(&format!("(?:[^<]|<[^|]){{{min},{max}}}")).derived(Part::Arguments, format!("{pointer}/maxLength"))
}

/// A property's schema, with whatever its `$ref`s need from the rest of the parameters.
fn standalone(tool: &Tool, key: &str, schema: &Value, moved: Option<&Value>) -> Node {
    let mut borrowed = Vec::new();
    let mut own = schema.clone();
    if let Some(moved) = moved.filter(|moved| moved["properties"][key] != *schema) {
        own = moved["properties"][key].clone();
        let mut definitions = own["$defs"].as_object().cloned().unwrap_or_else(Map::new);
        definitions.insert(WHOLE.to_owned(), moved.clone());
        own["$defs"] = definitions.into();
        borrowed.push((format!("/$defs/{WHOLE}"), tool.parameters_pointer()));
    } else if let Some(parameters) = &tool.parameters {
        for table in ["$defs", "definitions"] {
            if parameters[table].is_object() && own.get(table).is_none() {
                own[table] = parameters[table].clone();
                borrowed.push((format!("/{table}"), format!("{}/{table}", tool.parameters_pointer())));
            }
        }
    }
    let copy = Node::copy(own, Part::Arguments, property_pointer(tool, key));
    borrowed.into_iter().fold(copy, |copy, (at, source)| copy.anchored(&at, Anchor::copy_of(Part::Arguments, source)))
}

/// Points every local `$ref` into [`WHOLE`]. Returns whether any needed it, by aiming outside the definitions.
fn move_refs(schema: &mut Value) -> bool {
    let mut needed = false;
    let mut pending = vec![schema];
    while let Some(value) = pending.pop() {
        let members = match value {
            Value::Array(items) => {
                pending.extend(items);
                continue;
            }
            Value::Object(members) => members,
            _ => continue,
        };
        for (keyword, member) in members {
            match (keyword.as_str(), member) {
                ("const" | "enum" | "default" | "examples", _) => {}
                ("$ref", Value::String(target)) if target == "#" || target.starts_with("#/") => {
                    needed |= !target.starts_with("#/$defs/") && !target.starts_with("#/definitions/");
                    target.insert_str(1, &format!("/$defs/{WHOLE}"));
                }
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                    Value::Object(named),
                ) => {
                    pending.extend(named.values_mut());
                }
                (_, other) => pending.push(other),
            }
        }
    }
    needed
}
