//! The steps of a decision.

use serde::{Deserialize, Serialize};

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
    /// The settings are ones that the server does not start with, or that rule this request out.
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
