//! What is wrong with a text, and where.

use serde::{Deserialize, Serialize};

use crate::Span;

/// A line and a column, both counted from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    /// Where byte `offset` of `text` lies.
    pub fn of(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        Self { line: before.matches('\n').count() + 1, column: line.chars().count() + 1 }
    }
}

/// Why a text cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("line {}, column {}: {message}", position.line, position.column)]
#[non_exhaustive]
pub struct ReadError {
    /// The cause, without the position.
    pub message: String,
    /// The bytes to underline, in the whole text that was given.
    pub span: Span,
    /// Where `span` starts.
    pub position: Position,
    /// The text is YAML, and a [`Reader`](crate::Reader) `with_yaml` would read on.
    #[serde(default)]
    pub needs_yaml: bool,
    /// The text is past one of the [limits](crate::limits).
    #[serde(default)]
    pub is_past_limit: bool,
}

/// A [`ReadError`] that is not yet tied to its text.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) message: String,
    pub(crate) span: Span,
    pub(crate) needs_yaml: bool,
    pub(crate) is_past_limit: bool,
}

impl Fault {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, needs_yaml: false, is_past_limit: false }
    }

    pub(crate) fn past_limit(span: Span, message: impl Into<String>) -> Self {
        Self { is_past_limit: true, ..Self::new(span, message) }
    }

    pub(crate) fn within(self, text: &str) -> ReadError {
        let start = text.floor_char_boundary(self.span.start);
        let end = text.ceil_char_boundary(self.span.end.clamp(start, text.len()));
        ReadError {
            message: self.message,
            span: start..end,
            position: Position::of(text, start),
            needs_yaml: self.needs_yaml,
            is_past_limit: self.is_past_limit,
        }
    }
}

/// The start of a user's text, fit to stand in a message.
pub(crate) fn excerpt(text: &str) -> String {
    let shown: String = text.chars().take(40).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(40).is_some() { shown + "…" } else { shown }
}
