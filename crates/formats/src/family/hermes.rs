//! Hermes and LongCat: a JSON object with the name and the arguments, between two markers.

use super::Family;
use crate::calls::Calls;
use crate::syntax::{Arguments, Syntax};
use crate::tag::{Node, tag, text};
use crate::{Part, Tool, Unbuildable};

const MARKERS: &[&str] = &["<tool_call>", "</tool_call>"];
const ENVELOPE: Syntax = Syntax {
    opener: "<tool_call>",
    before_name: "<tool_call>\n{\"name\": \"",
    after_name: "\", \"arguments\": ",
    arguments: Arguments::Enveloped,
    call_end: "}\n</tool_call>",
    ..Syntax::PLAIN
};
const TIGHT_ENVELOPE: Syntax = Syntax { after_name: "\", \"arguments\":", call_end: "}</tool_call>", ..ENVELOPE };

pub static HERMES: Family =
    Family { name: "hermes", title: "Hermes", markers: MARKERS, syntax: ENVELOPE, build, outline: None };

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

/// No line breaks, and no space after either colon.
pub static TIGHT: Family = Family {
    name: "hermes_tight",
    title: "Hermes",
    markers: MARKERS,
    syntax: Syntax { before_name: "<tool_call>{\"name\":\"", ..TIGHT_ENVELOPE },
    build: |calls| Ok(calls.anywhere()),
    outline: None,
};

/// Line breaks, but no space after either colon.
pub static TIGHT_LINES: Family = Family {
    name: "hermes_tight_lines",
    title: "Qwen",
    markers: MARKERS,
    syntax: Syntax { before_name: "<tool_call>\n{\"name\":\"", call_end: ENVELOPE.call_end, ..TIGHT_ENVELOPE },
    build: |calls| Ok(calls.anywhere()),
    outline: None,
};

/// No line breaks, and a space after the first colon only.
pub static ONE_LINE: Family = Family {
    name: "hermes_one_line",
    title: "Hermes",
    markers: MARKERS,
    syntax: Syntax { before_name: "<tool_call>{\"name\": \"", ..TIGHT_ENVELOPE },
    build: |calls| Ok(calls.anywhere()),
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
