//! DeepSeek V3, R1 and V3.1: a section of calls with JSON arguments. V3 and R1 fence the JSON as Markdown.

use super::Family;
use crate::calls::{Calls, THINK};
use crate::syntax::Syntax;
use crate::tag::{Node, tag, text};
use crate::{Part, Unbuildable};

const SECTION_BEGIN: &str = "<｜tool▁calls▁begin｜>";
const CALL_BEGIN: &str = "<｜tool▁call▁begin｜>";
const SEP: &str = "<｜tool▁sep｜>";
const CALL_END: &str = "<｜tool▁call▁end｜>";
const SECTION_END: &str = "<｜tool▁calls▁end｜>";
const MARKERS: &[&str] = &[SECTION_BEGIN, CALL_BEGIN, SEP, CALL_END, SECTION_END];
const SECTION: Syntax =
    Syntax { section_begin: SECTION_BEGIN, opener: CALL_BEGIN, section_end: SECTION_END, ..Syntax::PLAIN };

pub static V3: Family = Family {
    name: "deepseek_r1",
    title: "DeepSeek V3 and R1",
    markers: MARKERS,
    syntax: Syntax {
        before_name: "<｜tool▁call▁begin｜>function<｜tool▁sep｜>",
        after_name: "\n```json\n",
        call_end: "\n```<｜tool▁call▁end｜>",
        separator: "\n",
        ..SECTION
    },
    build,
    outline: None,
};

pub static V3_1: Family = Family {
    name: "deepseek_v3_1",
    title: "DeepSeek V3.1",
    markers: MARKERS,
    syntax: Syntax { before_name: CALL_BEGIN, after_name: SEP, call_end: CALL_END, ..SECTION },
    build,
    outline: None,
};

/// Each call in a section of its own.
pub static V3_SECTION_EACH: Family = Family {
    name: "deepseek_r1_section_each",
    title: "DeepSeek V3 and R1",
    markers: MARKERS,
    syntax: Syntax {
        opener: SECTION_BEGIN,
        before_name: "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>",
        after_name: "\n```json\n",
        call_end: "\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        ..Syntax::PLAIN
    },
    build: |calls| Ok(calls.anywhere()),
    outline: None,
};

/// Calls alone. The section's markers are free text.
pub static V3_1_NO_SECTION: Family = Family {
    name: "deepseek_v3_1_no_section",
    title: "DeepSeek V3.1",
    markers: MARKERS,
    syntax: Syntax {
        opener: CALL_BEGIN,
        before_name: CALL_BEGIN,
        after_name: SEP,
        call_end: CALL_END,
        ..Syntax::PLAIN
    },
    build: |calls| Ok(calls.anywhere()),
    outline: None,
};

fn build(calls: &Calls) -> Result<Node, Unbuildable> {
    Ok(if calls.is_auto() {
        calls.sections_in_text(calls.each_call(), &THINK)
    } else if calls.is_named() {
        let tool = calls.tools[0];
        let begin = calls.begin(text(Part::SectionBegin, SECTION_BEGIN), tool);
        tag(begin, calls.arguments(tool), calls.end().then(Part::SectionEnd, SECTION_END)).of_tool(tool)
    } else {
        calls.section(calls.list(calls.each_call()))
    })
}
