//! Mistral before its `[ARGS]` token: a marker, then a JSON list that holds the call.

use super::Family;
use crate::syntax::Syntax;

pub static MISTRAL: Family = Family {
    name: "mistral",
    title: "Mistral",
    markers: &["[TOOL_CALLS]"],
    syntax: Syntax {
        opener: "[TOOL_CALLS]",
        before_name: "[TOOL_CALLS] [{\"name\":\"",
        after_name: "\", \"arguments\":",
        call_end: "}]",
        ..Syntax::PLAIN
    },
    build: |calls| Ok(calls.anywhere()),
    outline: None,
};
