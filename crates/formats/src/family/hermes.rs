//! Hermes and LongCat: a JSON object with the name and the arguments, between two markers.

use super::Family;
use crate::calls::Calls;
use crate::syntax::{Arguments, Syntax};
use crate::tag::{Node, tag, text};
use crate::{Part, Tool, Unbuildable};

pub static HERMES: Family = Family {
    name: "hermes",
    title: "Hermes",
    markers: &["<tool_call>", "</tool_call>"],
    syntax: Syntax {
        opener: "<tool_call>",
        before_name: "<tool_call>\n{\"name\": \"",
        after_name: "\", \"arguments\": ",
        arguments: Arguments::Enveloped,
        call_end: "}\n</tool_call>",
        ..Syntax::PLAIN
    },
    build,
    outline: None,
};

pub static LONGCAT: Family = Family {
    name: "longcat",
    title: "LongCat",
    markers: &["<longcat_tool_call>", "</longcat_tool_call>"],
    syntax: Syntax {
        opener: "<longcat_tool_call>",
        before_name: "<longcat_tool_call>\n{\"name\": \"",
        after_name: "\", \"arguments\": ",
        arguments: Arguments::Enveloped,
        call_end: "}\n</longcat_tool_call>",
        ..Syntax::PLAIN
    },
    build,
    outline: None,
};

fn build(calls: &Calls) -> Result<Node, Unbuildable> {
    let tags = calls.tools.iter().flat_map(|tool| [calls.call(tool), on_one_line(calls, tool)]).collect();
    Ok(if calls.is_auto() { calls.in_text(calls.syntax.opener, tags, &[]) } else { calls.list(tags) })
}

/// The same call with both of its line breaks left out. Leaving out just one is refused.
fn on_one_line(calls: &Calls, tool: &Tool) -> Node {
    let Syntax { before_name, after_name, call_end, .. } = calls.syntax;
    let begin = text(Part::CallBegin, &before_name.replace('\n', "")).name(tool, &tool.name);
    let end = text(Part::CallEnd, &call_end.replace('\n', ""));
    tag(begin.then(Part::ArgumentMarker, after_name), calls.arguments(tool), end).of_tool(tool)
}
