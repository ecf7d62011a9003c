//! Qwen3 Coder and MiMo: `<function=...>` with one `<parameter=...>` for each argument. MiMo omits the line breaks.

use super::Family;
use crate::calls::THINK;
use crate::syntax::{Arguments, Pairs, Syntax};

const PARAMETER: Pairs =
    Pairs { style: "qwen_xml", before_key: "<parameter=", after_key: ">", end: "</parameter>", ..Pairs::PLAIN };

pub static QWEN3_CODER: Family = Family {
    name: "qwen_3_coder",
    title: "Qwen3 Coder",
    markers: &["<tool_call>", "</tool_call>"],
    syntax: Syntax {
        opener: "<tool_call>",
        before_name: "<tool_call>\n<function=",
        after_name: ">\n",
        arguments: Arguments::Pairs(Pairs { framing: "\n", between: "\n", ..PARAMETER }),
        call_end: "\n</function>\n</tool_call>",
        separator: "\n",
        ..Syntax::PLAIN
    },
    build: |calls| Ok(calls.scattered(calls.syntax.before_name, &THINK)),
    outline: None,
};

pub static MIMO: Family = Family {
    name: "mimo",
    title: "MiMo",
    markers: &["<tool_call>", "</tool_call>"],
    syntax: Syntax {
        opener: "<tool_call>",
        before_name: "<tool_call><function=",
        after_name: ">",
        arguments: Arguments::Pairs(PARAMETER),
        call_end: "</function></tool_call>",
        ..Syntax::PLAIN
    },
    build: |calls| Ok(calls.scattered("<tool_call>", &["<think>", "</think>", "</tool_call>", "<function="])),
    outline: None,
};
