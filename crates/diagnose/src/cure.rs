//! From a symptom and its circumstances to the layer where it is fixed.

use serde::{Deserialize, Serialize};

use crate::Symptom;

/// Where a symptom is fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Layer {
    Request,
    Template,
    Model,
    Grammar,
    Schema,
    Parser,
}

impl Layer {
    pub fn label(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Template => "chat template",
            Self::Model => "prompt or model",
            Self::Grammar => "grammar",
            Self::Schema => "schema",
            Self::Parser => "tool parser",
        }
    }
}

/// What else is known about the output that showed a symptom. The default is that nothing is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Circumstances {
    /// The prompt does not show the model its tools.
    pub tools_dropped: bool,
    /// It was written under a grammar in which no call can be written.
    pub suppressed: bool,
    /// The grammar enforces every schema, and still allows this output.
    pub passed_full_grammar: bool,
    /// The server's grammar rules this output out.
    pub prevented: bool,
    /// The request has tools, rather than only an output format.
    pub has_tools: bool,
    /// The text names a tool in JSON, without the markers that the parser looks for.
    pub bare_call: bool,
    pub ends_in_whitespace: bool,
}

/// Where a symptom is fixed, and how.
pub fn cure(symptom: Symptom, known: &Circumstances) -> (Layer, &'static str) {
    match symptom {
        Symptom::CutOff if known.ends_in_whitespace => (
            Layer::Grammar,
            "The model is looping on whitespace, which the grammar allows without end. A higher limit will not help: \
             describe the format in the prompt, or for plain JSON set the server's `disable_any_whitespace`.",
        ),
        Symptom::CutOff => (Layer::Request, "Raise `max_tokens`, or bound long strings and arrays in the schema."),
        Symptom::Repetition => (
            Layer::Model,
            "Bound the string or array that repeats, or sample with a `presence_penalty` and a temperature above 0.",
        ),
        Symptom::RepeatedCall => {
            (Layer::Request, "Send `parallel_tool_calls: false`, which ends the output after one call.")
        }
        Symptom::MarkupInValue => (
            Layer::Model,
            "Give the value a `pattern` that excludes `<`, on a `strict` tool, or discard such a call in the client.",
        ),
        Symptom::UnparsedCall => (Layer::Parser, "Check that `--tool-call-parser` is the one for this model's format."),
        Symptom::NoCall if known.suppressed => (
            Layer::Request,
            "Tool suppression: the output format's grammar masks every call. Mark a tool `strict`, raise \
             `--tool-strict-level`, or ask for the call and the formatted answer in two passes.",
        ),
        Symptom::NoCall | Symptom::UnknownTool if known.tools_dropped => {
            (Layer::Template, "The model never saw the tools. Start vLLM with a `--chat-template` that prints them.")
        }
        Symptom::NoCall if known.bare_call => (
            Layer::Parser,
            "The model wrote a call without this parser's markers. Check that the parser and the chat template use the \
             same format, or force the format with `tool_choice: \"required\"`.",
        ),
        Symptom::NoCall | Symptom::EmptyReply => (
            Layer::Model,
            "Say in the prompt when to use the tool, or leave no choice with `tool_choice: \"required\"`.",
        ),
        _ if known.passed_full_grammar => (
            Layer::Schema,
            "The grammar allows this too, so constraints will not cure it. Lint the request to find the keyword that is \
             missing or not enforced.",
        ),
        _ if known.prevented => (Layer::Grammar, "The server's grammar already prevents this, so keep it on."),
        _ if known.has_tools => (
            Layer::Grammar,
            "Nothing enforced this. Mark the tool `strict`, or start vLLM with `--tool-strict-level parameter`.",
        ),
        _ => (Layer::Grammar, "Nothing enforced this. Send the schema as `response_format` or `structured_outputs`."),
    }
}
