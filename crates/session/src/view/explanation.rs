use serde::{Deserialize, Serialize};

use super::Token;

/// Why one token is allowed or masked at one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    pub token: Token,
    pub allowed: bool,
    pub cause: Cause,
    /// A plain sentence. Text from the request or the output stands between backticks.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// The first refused byte, counted from the token's start.
    pub refused_byte: Option<usize>,
    /// What the grammar would take in that byte's place, each as a phrase.
    pub expected: Vec<String>,
    /// The keyword or the part of the format that is responsible.
    pub origin: Option<Origin>,
}

impl Explanation {
    /// One with no hint, refused byte, expectations or origin.
    #[doc(hidden)]
    pub fn new(token: Token, allowed: bool, cause: Cause, message: String) -> Self {
        Self { token, allowed, cause, message, hint: None, refused_byte: None, expected: Vec::new(), origin: None }
    }
}

/// The kind of reason behind an [`Explanation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    Allowed,
    ToolName,
    /// A call where the grammar has none.
    Suppressed,
    UnknownKey,
    KeyOrder,
    RepeatedKey,
    MissingKey,
    Enum,
    Type,
    Range,
    Length,
    Pattern,
    Format,
    Escape,
    ItemCount,
    Whitespace,
    /// JSON's own punctuation, or a piece of a user's regex or grammar.
    Syntax,
    /// The family's fixed text around a call.
    Marker,
    /// Text that free text may not hold.
    Excluded,
    Reasoning,
    /// The output is complete, and only a stop token may follow.
    Finished,
    StopToken,
    SpecialToken,
    Padding,
}

/// Where a piece of the grammar comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// A JSON Pointer into the request; `None` for the family's own format.
    pub pointer: Option<String>,
    /// A short name, such as "call index" or "`unit` of `get_weather`".
    pub label: String,
}

impl Origin {
    #[doc(hidden)]
    pub fn new(pointer: Option<String>, label: impl Into<String>) -> Self {
        Self { pointer, label: label.into() }
    }
}

/// One level of nesting around a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Frame {
    pub label: String,
    pub pointer: Option<String>,
}
