//! Why a tokenizer could not be loaded or a text encoded.

/// Why a set of files is no usable tokenizer. The message names the file and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    #[error("{file} is not a valid tokenizer file: {reason}")]
    Invalid { file: String, reason: String },
}

/// Why a text has no tokens in this vocabulary.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the tokenizer cannot encode this text: {0}")]
pub struct EncodeError(pub(crate) String);
