//! Why a document did not compile.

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
