//! DeepSeek V3.2, V4 and V4.1: DSML elements, in which each parameter says whether it is a string.

use super::Family;
use crate::calls::{Calls, THINK};
use crate::syntax::{Arguments, Pairs, Syntax, Typing};
use crate::tag::{self, Count, Node};
use crate::{Part, Unbuildable};

const PARAMETER: Pairs = Pairs {
    style: "deepseek_xml",
    before_key: "<｜DSML｜parameter name=\"",
    after_key: "\" string=\"",
    typing: Typing::IsString,
    after_type: "\">",
    framing: "",
    end: "</｜DSML｜parameter>",
    between: "\n",
    after_last: "\n",
};

const INVOKE: Syntax = Syntax {
    prefix: "\n\n",
    opener: "<｜DSML｜invoke",
    before_name: "<｜DSML｜invoke name=\"",
    after_name: "\">\n",
    arguments: Arguments::Pairs(PARAMETER),
    call_end: "</｜DSML｜invoke>\n",
    ..Syntax::PLAIN
};

pub static V3_2: Family = Family {
    name: "deepseek_v3_2",
    title: "DeepSeek V3.2",
    markers: &["｜DSML｜"],
    syntax: Syntax {
        section_begin: "<｜DSML｜function_calls>\n", section_end: "</｜DSML｜function_calls>", ..INVOKE
    },
    build: |calls| Ok(if calls.is_auto() { calls.sections_in_text(calls.each_call(), &THINK) } else { forced(calls) }),
    outline: None,
};

pub static V4: Family = Family {
    name: "deepseek_v4",
    title: "DeepSeek V4",
    markers: &["｜DSML｜"],
    syntax: Syntax { section_begin: "<｜DSML｜tool_calls>\n", section_end: "</｜DSML｜tool_calls>", ..INVOKE },
    build: one_section,
    outline: None,
};

pub static V4_1: Family = Family {
    name: "deepseek_v4_1",
    title: "DeepSeek V4.1",
    markers: &["｜DSML｜"],
    syntax: Syntax {
        section_begin: "<｜DSML｜ calls>\n",
        opener: "<｜DSML｜ invoke",
        before_name: "<｜DSML｜ invoke name=\"",
        arguments: Arguments::Pairs(Pairs {
            style: "deepseek_v4_1_xml",
            before_key: "<｜DSML｜ parameter name=\"",
            end: "</｜DSML｜ parameter>",
            ..PARAMETER
        }),
        call_end: "</｜DSML｜ invoke>\n",
        section_end: "</｜DSML｜ calls>",
        ..INVOKE
    },
    build: one_section,
    outline: None,
};

/// From V4 on, the output ends with its first section.
fn one_section(calls: &Calls) -> Result<Node, Unbuildable> {
    if !calls.is_auto() {
        return Ok(forced(calls));
    }
    if calls.tools.is_empty() {
        let opener =
            (calls.syntax.section_begin == V4_1.syntax.section_begin).then(|| calls.syntax.section_begin.trim_end());
        return Ok(tag::any_text(&Vec::from_iter(THINK.into_iter().chain(opener))).is(Part::FreeText));
    }
    let triggers = Node::plain(vec![calls.syntax.section_begin.trim_end()]);
    let section = calls.section(calls.list(calls.each_call()));
    let count = Count { at_least_one: false, at_most_one: calls.single || !calls.departures.several_sections };
    Ok(tag::triggered(triggers, vec![section], count, &THINK).is(Part::FreeText))
}

fn forced(calls: &Calls) -> Node {
    calls.only_section(calls.list_or_named(calls.each_call()))
}
