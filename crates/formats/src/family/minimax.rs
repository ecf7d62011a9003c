//! MiniMax M2: a section of `<invoke>` elements.

use super::Family;
use crate::calls::THINK;
use crate::syntax::{Arguments, Pairs, Syntax};

pub static MINIMAX: Family = Family {
    name: "minimax",
    title: "MiniMax M2",
    markers: &["<minimax:tool_call>", "</minimax:tool_call>"],
    syntax: Syntax {
        prefix: "\n",
        section_begin: "<minimax:tool_call>\n",
        opener: "<invoke",
        before_name: "<invoke name=\"",
        after_name: "\">\n",
        arguments: Arguments::Pairs(Pairs {
            style: "minimax_xml",
            before_key: "<parameter name=\"",
            after_key: "\">",
            end: "</parameter>",
            between: "\n",
            after_last: "\n",
            ..Pairs::PLAIN
        }),
        call_end: "</invoke>\n",
        separator: "",
        section_end: "</minimax:tool_call>",
    },
    build: |calls| {
        Ok(match calls.is_auto() {
            true => calls.sections_in_text(calls.each_call(), &THINK),
            false => calls.only_section(calls.list(calls.each_call())),
        })
    },
    outline: None,
};
