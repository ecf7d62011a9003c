//! Llama 3 and 4: a bare JSON object, so the trigger is ordinary text.

use super::Family;
use crate::calls::THINK;
use crate::syntax::{Arguments, Syntax};

pub static LLAMA: Family = Family {
    name: "llama",
    title: "Llama",
    markers: &[],
    syntax: Syntax {
        opener: "{\"name\"",
        before_name: "{\"name\": \"",
        after_name: "\", \"parameters\": ",
        arguments: Arguments::Enveloped,
        call_end: "}",
        ..Syntax::PLAIN
    },
    build: |calls| Ok(calls.scattered("{\"name\": ", &THINK)),
    outline: None,
};

/// The object after `<|python_tag|>`, with `arguments` for `parameters`.
pub static PYTHON_TAG: Family = Family {
    name: "llama_python_tag",
    title: "Llama",
    markers: &["<|python_tag|>"],
    syntax: Syntax {
        opener: "<|python_tag|>",
        before_name: "<|python_tag|>{\"name\":\"",
        after_name: "\", \"arguments\":",
        arguments: Arguments::Enveloped,
        call_end: "}",
        ..Syntax::PLAIN
    },
    build: |calls| Ok(calls.anywhere()),
    outline: None,
};
