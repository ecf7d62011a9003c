//! InternLM: a JSON object with the name and the parameters, as an action for a plugin.

use super::Family;
use crate::syntax::Syntax;

pub static INTERNLM: Family = Family {
    name: "internlm",
    title: "InternLM",
    markers: &["<|action_start|>", "<|plugin|>", "<|action_end|>"],
    syntax: Syntax {
        opener: "<|action_start|> <|plugin|>",
        before_name: "<|action_start|> <|plugin|>\n{\"name\": \"",
        after_name: "\", \"parameters\": ",
        call_end: "}<|action_end|>",
        ..Syntax::PLAIN
    },
    build: |calls| Ok(calls.anywhere()),
    outline: None,
};
