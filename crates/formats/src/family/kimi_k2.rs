//! Kimi K2: a section of calls, each headed by an id of the form `functions.NAME:INDEX`.

use super::Family;
use crate::calls::{Calls, THINK};
use crate::syntax::Syntax;
use crate::tag::{Node, constant, regex, sequence, tag, text};
use crate::{Part, Tool, Unbuildable};

const CALL_BEGIN: &str = "<|tool_call_begin|>";
const ARGUMENT_BEGIN: &str = "<|tool_call_argument_begin|>";
const CALL_END: &str = "<|tool_call_end|>";
const SECTION_BEGIN: &str = "<|tool_calls_section_begin|>";
const SECTION_END: &str = "<|tool_calls_section_end|>";

pub static KIMI_K2: Family = Family {
    name: "kimi",
    title: "Kimi K2",
    markers: &[SECTION_BEGIN, CALL_BEGIN, ARGUMENT_BEGIN, CALL_END, SECTION_END],
    syntax: Syntax {
        section_begin: SECTION_BEGIN,
        opener: CALL_BEGIN,
        before_name: "<|tool_call_begin|>functions.",
        after_name: ":\0<|tool_call_argument_begin|>",
        call_end: CALL_END,
        section_end: SECTION_END,
        ..Syntax::PLAIN
    },
    build,
    outline: None,
};

fn build(calls: &Calls) -> Result<Node, Unbuildable> {
    let tags = calls.tools.iter().map(|tool| call(calls, tool)).collect();
    Ok(match calls.is_auto() {
        true if calls.tools.is_empty() => calls.sections_in_text(tags, &THINK),
        true => calls.sections_in_text(tags, &["<think>", "</think>", CALL_BEGIN]),
        false => calls.only_section(calls.list_or_named(tags)),
    })
}

fn call(calls: &Calls, tool: &Tool) -> Node {
    let begin = text(Part::CallBegin, calls.syntax.before_name).name(tool, &tool.name).then(Part::ToolName, ":");
    let content = [
        regex(r"\d+").is(Part::CallIndex),
        constant(text(Part::ArgumentMarker, ARGUMENT_BEGIN)),
        calls.arguments(tool),
    ];
    tag(begin, sequence(content), calls.end()).of_tool(tool)
}
