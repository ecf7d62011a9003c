//! Hunyuan V4: GLM's pairs inside a section. Only keys are enforced, whatever `strict` says.
//!
//! Some checkpoints add a suffix to every marker. That is not modelled.

use serde_json::Value;

use super::glm::ARG_PAIR;
use super::{Family, Outline, properties, property_pointer};
use crate::calls::Calls;
use crate::syntax::{Arguments, Syntax};
use crate::tag::{Node, any_of, any_text, constant, sequence, star};
use crate::{Part, Tool, Unbuildable};

pub static HUNYUAN: Family = Family {
    name: "hy_v4",
    title: "Hunyuan V4",
    markers: &[
        "<tool_calls>",
        "<tool_call>",
        "<arg_key>",
        "</arg_key>",
        "<arg_value>",
        "</arg_value>",
        "</tool_call>",
        "</tool_calls>",
    ],
    syntax: Syntax {
        section_begin: "<tool_calls>",
        opener: "<tool_call>",
        before_name: "<tool_call>",
        arguments: Arguments::Pairs(ARG_PAIR),
        call_end: "</tool_call>",
        section_end: "</tool_calls>",
        ..Syntax::PLAIN
    },
    build,
    outline: Some(Outline {
        applies: |tool, _| tool.parameters.is_some(),
        holds: "keys, with the required ones first; any text is a value",
    }),
};

fn build(calls: &Calls) -> Result<Node, Unbuildable> {
    let call = |tool: &&Tool| calls.call_with(tool, arguments(tool).derived(Part::Arguments, tool.pointer()));
    Ok(calls.only_section(calls.list(calls.tools.iter().map(call).collect())))
}

fn arguments(tool: &Tool) -> Node {
    let listed = tool.parameters.as_ref().and_then(|schema| schema["required"].as_array());
    let required: Vec<&str> = listed.into_iter().flatten().filter_map(Value::as_str).collect();
    let declared: Vec<&str> = properties(tool).into_iter().flatten().map(|(key, _)| key.as_str()).collect();
    let (first, optional): (Vec<&str>, Vec<&str>) = declared.iter().partition(|key| required.contains(key));

    let undeclared = required.iter().filter(|key| !declared.contains(key));
    let mut elements: Vec<_> = first.iter().map(|key| pair(key, property_pointer(tool, key))).collect();
    elements.extend(undeclared.map(|key| pair(key, tool.pointer_within("/required"))));
    if !optional.is_empty() {
        elements.push(star(any_of(optional.iter().map(|key| pair(key, property_pointer(tool, key))))));
    }
    if elements.is_empty() { any_text(&[]) } else { sequence(elements) }
}

fn pair(key: &str, pointer: String) -> Node {
    let literal = |piece: &str| constant(Node::plain(piece));
    let open = ["<arg_key>", key, "</arg_key>", "<arg_value>"].map(literal);
    sequence(open.into_iter().chain([any_text(&[]), literal(ARG_PAIR.end)])).derived(Part::Arguments, pointer)
}
