//! Apertus: a JSON list between two markers, in which the tool's name is the key of its arguments.

use super::Family;
use crate::syntax::Syntax;

pub static APERTUS: Family = Family {
    name: "apertus",
    title: "Apertus",
    markers: &["<|tools_prefix|>", "<|tools_suffix|>"],
    syntax: Syntax {
        opener: "<|tools_prefix|>",
        before_name: "<|tools_prefix|>[{\"",
        after_name: "\": ",
        call_end: "}]<|tools_suffix|>",
        ..Syntax::PLAIN
    },
    build: |calls| Ok(calls.anywhere()),
    outline: None,
};
