//! PLaMo 3: a marker around every part of a call, with JSON arguments.

use super::Family;
use crate::calls::Calls;
use crate::syntax::Syntax;
use crate::tag::{Node, tag, text};
use crate::{Part, Unbuildable};

const SECTION_BEGIN: &str = "<|plamo:begin_tool_requests:plamo|>";
const SECTION_END: &str = "<|plamo:end_tool_requests:plamo|>";
const TURN_END: &str = "<|plamo:tag|>";

pub static PLAMO: Family = Family {
    name: "plamo3",
    title: "PLaMo 3",
    markers: &["<|plamo:begin_", "<|plamo:end_", ":plamo|>", "<|plamo:constrain|>", "<|plamo:msg|>"],
    syntax: Syntax {
        section_begin: SECTION_BEGIN,
        opener: "<|plamo:begin_tool_request:plamo|>",
        before_name: "<|plamo:begin_tool_request:plamo|><|plamo:begin_tool_name:plamo|>",
        after_name: "<|plamo:end_tool_name:plamo|><|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>",
        call_end: "<|plamo:end_tool_arguments:plamo|><|plamo:end_tool_request:plamo|>",
        section_end: SECTION_END,
        ..Syntax::PLAIN
    },
    build,
    outline: None,
};

fn build(calls: &Calls) -> Result<Node, Unbuildable> {
    let ends = ["", TURN_END].map(|after| text(Part::SectionEnd, SECTION_END).then(Part::Channel, after).into());
    let section = tag(text(Part::SectionBegin, SECTION_BEGIN), calls.list(calls.each_call()), Node::array(ends));
    Ok(if calls.is_auto() { calls.in_text(SECTION_BEGIN, vec![section], &[]) } else { section })
}
