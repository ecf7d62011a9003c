//! Why a document did not compile.

use crate::limits::{MAX_COUNT, MAX_DEPTH, MAX_SIZE};

/// A failed compilation, with the place of its cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    pub kind: ErrorKind,
    /// A JSON Pointer into the compiled document. A bare regex or grammar text is `""`.
    pub pointer: String,
    /// Where the cause is in a regex or a grammar text, its byte offset in the string at `pointer`.
    pub offset: Option<usize>,
    /// One clause that names the keyword, without the pointer.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// XGrammar refuses this too.
    Refused,
    /// The input is past one of the [`limits`](crate::limits). XGrammar may or may not take it.
    TooLarge,
    /// XGrammar takes this, but its masks are not modelled here.
    NotModelled,
}

/// An error on its way out. Boxing it keeps the frames of the recursive compilers small.
pub(crate) type Failure = Box<Error>;

/// An error that does not yet know its place in the document.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) kind: ErrorKind,
    pub(crate) offset: Option<usize>,
    pub(crate) message: String,
}

impl Fault {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, offset: None, message: message.into() }
    }

    /// A refusal at a byte of a text.
    pub(crate) fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Refused, offset: Some(offset), message: message.into() }
    }

    pub(crate) fn not_modelled(what: &str) -> Self {
        Self::new(ErrorKind::NotModelled, format!("XGrammar accepts {what}, but its masks are not modelled"))
    }

    pub(crate) fn too_deep() -> Self {
        Self::new(ErrorKind::TooLarge, format!("the nesting is deeper than the limit of {MAX_DEPTH} levels"))
    }

    pub(crate) fn too_big() -> Self {
        Self::new(ErrorKind::TooLarge, format!("the grammar is larger than the limit of {MAX_SIZE} pieces"))
    }

    pub(crate) fn too_many() -> Self {
        Self::new(ErrorKind::TooLarge, format!("a repetition count is larger than the limit of {MAX_COUNT}"))
    }
}
