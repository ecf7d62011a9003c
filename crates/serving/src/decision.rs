//! The outcome of [`decide`](crate::decide).

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Anchors, Constraint, Family, ReasoningGate, StrictLevel};

/// What vLLM does with one request.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Decision {
    pub backend: Backend,
    /// Present whenever vLLM got as far as building one, even if it then refused it.
    pub constraint: Option<Constraint>,
    pub anchors: Anchors,
    /// One sentence on what is enforced and why.
    pub summary: String,
    /// Each step of the decision, in order.
    pub reasons: Vec<Reason>,
    /// Whether special tokens match the grammar by their text. If not, they are masked everywhere.
    pub specials_are_text: bool,
    /// Set when the grammar is held back until reasoning ends.
    pub reasoning: Option<ReasoningGate>,
    /// The request's own stop tokens that reach the matcher, to be added to the model's.
    pub request_stop_tokens: Vec<u32>,
    pub tool_choice: ToolChoice,
    /// The strict level in force, when the parser has a structural tag.
    pub level: Option<StrictLevel>,
    /// Whether `parallel_tool_calls` is false.
    pub single_call: bool,
    /// Every declared tool, in the request's order.
    pub tools: Vec<Tool>,
    /// The request's output format.
    pub answer: Option<Answer>,
    /// The format in which the model writes calls, where that is known.
    pub family: Option<&'static Family>,
    /// Whether calls are forced into vLLM's generic JSON shape instead of the model's own format.
    pub json_fallback: bool,
    /// For a request whose only constraint is an ignored `guided_*` field: the decision if that field were honoured.
    pub as_if_guided: Option<Box<Decision>>,
}

impl Decision {
    /// Whether the verdict rests on rules that were never checked against this release, route or parser.
    pub fn is_assumed(&self) -> bool {
        self.reason(Cause::Assumed).is_some()
    }

    /// Why vLLM refuses the request, if it does.
    pub fn refusal(&self) -> Option<&Reason> {
        self.reasons.last().filter(|_| self.backend == Backend::Error)
    }

    pub fn reason(&self, cause: Cause) -> Option<&Reason> {
        self.reasons.iter().find(|reason| reason.cause == cause)
    }
}

/// Which engine masks the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    /// No grammar applies.
    #[default]
    None,
    Xgrammar,
    Guidance,
    /// Outlines, whose masks and refusals are not modelled.
    Outlines,
    /// vLLM refuses the request.
    Error,
    /// The parser follows rules of its own, which are not modelled.
    NotModelled,
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Backend::None => "none",
            Backend::Xgrammar => "xgrammar",
            Backend::Guidance => "guidance",
            Backend::Outlines => "outlines",
            Backend::Error => "error",
            Backend::NotModelled => "not_modelled",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolChoice {
    #[default]
    None,
    Auto,
    Required,
    /// The index of the one tool to call.
    Named(usize),
}

/// A declared tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tool {
    pub name: String,
    /// Its index in the request's `tools`.
    pub index: usize,
    pub parameters: Option<Value>,
    /// What the request says.
    pub strict: Option<bool>,
    /// Whether vLLM treats it as strict, given the level and the version.
    pub held_strict: bool,
    pub enforcement: Enforcement,
}

impl Tool {
    /// A pointer to the tool's `function` object in the request.
    pub fn pointer(&self) -> String {
        format!("/tools/{}/function", self.index)
    }

    pub fn name_pointer(&self) -> String {
        self.pointer() + "/name"
    }

    pub fn parameters_pointer(&self) -> String {
        format!("/tools/{}/function/parameters", self.index)
    }
}

/// How much of a tool's call the grammar holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcement {
    /// The grammar, if there is one, says nothing of this tool.
    Absent,
    /// The wrapper and the name, with any arguments.
    Free,
    /// The name and an outline of the arguments that vLLM derives itself, such as their keys.
    Shallow,
    /// The name and the whole schema.
    Pinned,
}

/// The request's `response_format` or `structured_outputs`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// A pointer to the schema, regex, choices, grammar or tag in the request.
    pub pointer: String,
    pub constraint: Constraint,
    /// Whether the request spells it out at `pointer`, rather than inside a string or by implication.
    pub inline: bool,
    /// Whether it made it into the grammar.
    pub enforced: bool,
}

impl Answer {
    pub fn schema(&self) -> Option<&Value> {
        match &self.constraint {
            Constraint::Json { schema, .. } => Some(schema),
            _ => None,
        }
    }

    /// The request's top-level field that holds it.
    pub fn field(&self) -> &str {
        self.pointer.split('/').nth(1).unwrap_or_default()
    }
}

/// One step of a decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    pub cause: Cause,
    /// A whole sentence.
    pub text: String,
    /// The part of the request behind it.
    pub pointer: Option<String>,
    /// The server flag or environment variable behind it.
    pub flag: Option<String>,
}

impl Reason {
    pub(crate) fn new(cause: Cause, text: impl Into<String>) -> Self {
        Self { cause, text: text.into(), pointer: None, flag: None }
    }

    pub(crate) fn at(self, pointer: impl Into<String>) -> Self {
        Self { pointer: Some(pointer.into()), ..self }
    }

    pub(crate) fn flag(self, flag: &str) -> Self {
        Self { flag: Some(flag.to_owned()), ..self }
    }

    pub(crate) fn invalid(pointer: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(Cause::InvalidRequest, text).at(pointer)
    }
}

/// What a [`Reason`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    Version,
    ToolChoice,
    Parser,
    Level,
    Strict,
    SingleCall,
    OutputFormat,
    Backend,
    Whitespace,
    Reasoning,
    StopTokens,
    /// The output format cannot be joined with the tools, whatever they say, so it applies alone.
    FormatAlone,
    /// The output format is left out of the grammar.
    FormatDropped,
    /// A `guided_*` field.
    GuidedIgnored,
    /// A request field or a flag that does nothing where it stands.
    Ignored,
    NotModelled,
    InvalidRequest,
    /// The settings are ones that vLLM does not start with, or that rule this request out.
    InvalidServer,
    TooDeep,
    /// The backend does not compile the constraint.
    Uncompilable,
    /// No answer from the real server covers this release, route or parser.
    Assumed,
}

impl Cause {
    /// Whether the user probably expects something else to happen.
    pub fn is_warning(self) -> bool {
        matches!(self, Self::FormatDropped | Self::GuidedIgnored | Self::Ignored | Self::NotModelled | Self::Assumed)
    }
}
