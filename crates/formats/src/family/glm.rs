//! GLM 4.5 to 5 and Ling: the name straight after `<tool_call>`, then `<arg_key>` and `<arg_value>` pairs.
//!
//! A tool that is not strict is held to an outline: any number of its pairs in any order, each with a value of the
//! kind that its property shows at a glance.

use serde_json::{Map, Value, json};

use super::{Family, Outline, properties, property_pointer};
use crate::calls::Calls;
use crate::json::ascii_json;
use crate::syntax::{Arguments, Pairs, Syntax};
use crate::tag::{Node, any_of, any_text, constant, json_schema, sequence, star};
use crate::{Departures, Part, Tool, Unbuildable};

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

pub static GLM: Family = Family {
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
    build,
    outline: Some(Outline {
        applies: |tool, departures| outlined(tool, departures).is_some(),
        holds: "keys, enums and number or boolean types, in any order and any number of times",
    }),
};

/// Keywords that can admit keys beyond those in `properties`.
const ADDS_KEYS: [&str; 5] = ["$ref", "allOf", "anyOf", "oneOf", "patternProperties"];

fn build(calls: &Calls) -> Result<Node, Unbuildable> {
    let excludes =
        Vec::from_iter(RESERVED.into_iter().filter(|marker| *marker != CALL_BEGIN || calls.tools.is_empty()));
    if calls.departures.no_outline || calls.tools.iter().all(|tool| tool.held_strict) {
        return Ok(calls.scattered(CALL_BEGIN, &excludes));
    }
    let call = |tool: &&Tool| match outlined(tool, &calls.departures) {
        Some(properties) => Ok(calls.call_with(tool, outline(tool, properties, &calls.departures)?)),
        None => Ok(calls.call(tool)),
    };
    let tags = calls.tools.iter().map(call).collect::<Result<_, _>>()?;
    // One tool that is not strict takes the text out from between forced calls.
    Ok(if calls.is_auto() { calls.in_text(CALL_BEGIN, tags, &excludes) } else { calls.list(tags) })
}

/// The properties of a tool that is not strict and that lists all of its keys.
fn outlined<'a>(tool: &'a Tool, departures: &Departures) -> Option<&'a Map<String, Value>> {
    let schema = tool.parameters.as_ref()?;
    let is_open = schema["additionalProperties"] == true || ADDS_KEYS.iter().any(|key| schema.get(key).is_some());
    properties(tool).filter(|_| !is_open && !tool.held_strict && !departures.no_outline)
}

fn outline(tool: &Tool, properties: &Map<String, Value>, departures: &Departures) -> Result<Node, Unbuildable> {
    let mut pairs = Vec::new();
    for (key, schema) in properties {
        let pointer = property_pointer(tool, key);
        let kinds =
            Kind::all_of(schema, departures).map_err(|problem| Unbuildable { pointer: pointer.clone(), problem })?;
        let value = any_of(kinds.into_iter().map(|kind| kind.format(&pointer)));
        let open = constant(Node::plain(format!("{}{key}{}", ARG_PAIR.before_key, ARG_PAIR.after_key)));
        pairs.push(sequence([open, value, constant(Node::plain(ARG_PAIR.end))]).derived(Part::Arguments, pointer));
    }
    Ok(star(any_of(pairs)).derived(Part::Arguments, tool.parameters_pointer()))
}

/// One kind of value that an outline takes for a key.
#[derive(PartialEq)]
enum Kind<'a> {
    /// A member of the `enum`.
    Listed(&'a Value),
    /// Any JSON of the type with this name.
    Typed(&'a Value),
    Text,
}

impl<'a> Kind<'a> {
    /// The members of the `enum` if there is one, else a kind for each type, with text last.
    fn all_of(schema: &'a Value, departures: &Departures) -> Result<Vec<Self>, &'static str> {
        let names = match (schema.as_object().map(|schema| schema.get("enum")), &schema["type"]) {
            (None, _) => return Err("this property's schema is not an object"),
            (Some(Some(Value::Array(members))), _) => return Ok(members.iter().map(Self::Listed).collect()),
            (Some(Some(_)), _) => return Err("this property's `enum` is not an array"),
            (Some(None), Value::Array(names)) => names,
            (Some(None), name) => std::slice::from_ref(name),
        };
        let of_type = |name: &'a Value| if name.is_null() || name == "string" { Self::Text } else { Self::Typed(name) };
        let mut kinds: Vec<_> = names.iter().map(of_type).collect();
        kinds.sort_by_key(|kind| *kind == Self::Text);
        // Where the model may write more than a scalar, it is left to write anything.
        let only_scalars = !kinds.is_empty() && kinds.iter().all(Self::is_scalar);
        Ok(if only_scalars || departures.outline_types_everything { kinds } else { vec![Self::Text] })
    }

    fn is_scalar(&self) -> bool {
        matches!(self, Self::Typed(name) if matches!(name.as_str(), Some("integer" | "number" | "boolean" | "null")))
    }

    fn format(self, property: &str) -> Node {
        let (format, keyword) = match self {
            Self::Listed(Value::String(text)) => (constant(Node::plain(text.as_str())), "enum"),
            Self::Listed(other) => (constant(Node::plain(ascii_json(other))), "enum"),
            Self::Typed(name) => (json_schema(Node::plain(json!({"type": name})), "json"), "type"),
            Self::Text => return any_text(&RESERVED),
        };
        format.derived(Part::Arguments, format!("{property}/{keyword}"))
    }
}
