//! The case that shows each code. The tests run every one, and the reference prints what lint says of it.

use maskscope_session::Tokenizer;
use maskscope_vocab::Vocabulary;
use serde_json::{Map, Value, json};

use super::Code;

/// The least that it takes to get a finding. Tools are strict, and the first text is the parser.
#[derive(Clone, Copy, Debug)]
pub(super) enum Example {
    /// The schema of a tool's one required property.
    Property(&'static str, &'static str),
    Parameters(&'static str, &'static str),
    /// A whole case.
    Case(&'static str),
    /// A whole case, for a tokenizer that has these tokens beside the bytes.
    WithTokens(&'static [&'static str], &'static str),
    /// A case that is too long to print, and what it is.
    Built(&'static str, fn() -> Value),
    /// For a departure that the compiler has gained and the catalogue has not, which fails the tests.
    Missing,
}

impl Code {
    /// A case that gets this finding, under [`Code::example_tokenizer`].
    pub fn example(&self) -> Option<Value> {
        let parse = |text| serde_json::from_str::<Value>(text).ok();
        match self.example {
            Example::Missing => None,
            Example::Case(case) | Example::WithTokens(_, case) => parse(case),
            Example::Built(_, build) => Some(build()),
            Example::Parameters(parser, parameters) => Some(strict_tool(parser, parse(parameters)?)),
            Example::Property(parser, schema) => {
                let properties = json!({"value": parse(schema)?});
                Some(strict_tool(parser, json!({"type": "object", "properties": properties, "required": ["value"]})))
            }
        }
    }

    pub fn example_tokenizer(&self) -> Tokenizer {
        match self.example {
            Example::WithTokens(tokens, _) => Tokenizer::new(Vocabulary::builtin(tokens)),
            _ => Tokenizer::bytes(),
        }
    }

    /// The example as Markdown: what it is, and the part of it that matters.
    pub(crate) fn excerpt(&self) -> Option<String> {
        let (caption, json) = match self.example {
            Example::Property(parser, schema) => (format!("A property of a strict tool, under `{parser}`"), schema),
            Example::Parameters(parser, schema) => (format!("A strict tool's parameters, under `{parser}`"), schema),
            Example::Case(case) => ("A case".to_owned(), case),
            Example::WithTokens(tokens, case) => (format!("A case, with a token for `{}`", tokens.join("`, `")), case),
            Example::Built(caption, _) => return Some(format!("{caption}:")),
            Example::Missing => return None,
        };
        Some(format!("{caption}:\n\n```json\n{json}\n```"))
    }
}

fn strict_tool(parser: &str, parameters: Value) -> Value {
    let tool = json!({"type": "function", "function": {"name": "run", "strict": true, "parameters": parameters}});
    json!({"request": {"tools": [tool]}, "server": {"tool_call_parser": parser}})
}

fn with_flags(count: usize) -> Value {
    let properties = Map::from_iter((0..count).map(|n| (format!("flag_{n}"), json!({"type": "boolean"}))));
    strict_tool("hermes", json!({"type": "object", "properties": properties}))
}

pub(super) fn many_optional_keys() -> Value {
    with_flags(150)
}

pub(super) fn many_properties() -> Value {
    with_flags(301)
}
