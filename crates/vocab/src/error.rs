//! Why a tokenizer could not be loaded or a text encoded.

use crate::{MAX_FILE_BYTES, MAX_TOKENS};

/// Why a set of files is no usable tokenizer. The message names the file and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    #[error("no file holds the tokens: add the model's tokenizer.json, tiktoken.model or tokenizer.model")]
    NoVocabulary,
    #[error("{file} is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge { file: String },
    #[error("{file} asks for {tokens} tokens; the limit is {MAX_TOKENS}")]
    TooManyTokens { file: String, tokens: u64 },
    #[error("{file} is cut off: download it again")]
    CutOff { file: String },
    #[error("{file} is a Git LFS pointer, not the file itself: run `git lfs pull`, or download it from the hub")]
    LfsPointer { file: String },
    #[error("{file} is a SentencePiece model, which Maskscope does not read: use the model's tokenizer.json")]
    SentencePiece { file: String },
    #[error("{file} is a tiktoken file, which names no special tokens: add the model's tokenizer_config.json")]
    NeedsConfig { file: String },
    /// The file is something else than its place calls for. `found` says what, and the remedy.
    #[error("{file} is {found}")]
    WrongFile { file: String, found: &'static str },
    #[error("{file} is not a valid tokenizer file: {reason}")]
    Invalid { file: String, reason: String },
}

/// Why a text has no tokens in this vocabulary.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the tokenizer cannot encode this text: {0}")]
pub struct EncodeError(pub(crate) String);
