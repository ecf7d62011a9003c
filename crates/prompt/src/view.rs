//! What rendering gives.

use std::fmt;
use std::ops::Range;

use maskscope_vocab::TokenId;
use serde::{Deserialize, Serialize};

/// What the model sees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prompt {
    pub text: String,
    /// `None` without the model's tokenizer.
    pub token_ids: Option<Vec<TokenId>>,
    /// Where the request's parts went, in the prompt's order. The rest is the template's own text.
    pub spans: Vec<Span>,
    /// What the request holds and the prompt does not.
    pub losses: Vec<Loss>,
    /// Sentences on where the server's prompt may differ.
    pub notes: Vec<String>,
}

/// A part of the request, in the prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Span {
    pub kind: SpanKind,
    /// The tool's name, or the message's role.
    pub label: String,
    /// A JSON Pointer into the request.
    pub pointer: String,
    pub bytes: Range<usize>,
    /// Its cost: how many of the prompt's tokens start in it. `None` without the model's tokenizer.
    pub tokens: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SpanKind {
    Tool,
    /// A message's content.
    Message,
    /// A past message's reasoning.
    Reasoning,
    /// A past call.
    Call,
}

/// A part of the request that never reaches the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Loss {
    pub kind: LossKind,
    pub pointer: String,
    /// A whole sentence.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LossKind {
    Tool,
    /// Keywords of one tool's schema. The pointer is the first one's.
    Keywords,
    Message,
    Call,
    /// A past call's arguments, which vLLM replaces with `{}`.
    Arguments,
}

/// Why there is no prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    pub kind: FailureKind,
    /// A whole sentence.
    pub message: String,
    /// The part of the request behind it.
    pub pointer: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// vLLM answers 400 before it renders.
    InvalidRequest,
    /// The template raises an error, which vLLM answers with 400.
    Raised,
    /// vLLM builds this model's prompts with code, not with a Jinja template.
    NotJinja,
    /// No template was given, and the tokenizer's files have none.
    NoTemplate,
    /// The request has no messages, or it or the template uses something that is not modelled.
    NotModelled,
    /// The template or its output is past a limit.
    TooLarge,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), pointer: None }
    }

    pub(crate) fn invalid(pointer: impl Into<String>, message: impl fmt::Display) -> Self {
        Self::new(FailureKind::InvalidRequest, format!("vLLM refuses the request: {message}.")).at(pointer)
    }

    pub(crate) fn at(self, pointer: impl Into<String>) -> Self {
        Self { pointer: Some(pointer.into()), ..self }
    }

    /// Whether the server fails too. Otherwise the prompt is only unknown.
    pub fn is_refusal(&self) -> bool {
        matches!(self.kind, FailureKind::InvalidRequest | FailureKind::Raised)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
