//! Tokenizer files in, a [`Vocabulary`] out: the bytes of every token as XGrammar sees them, which tokens are special
//! or stop the output, how wide the model's mask is, and how text is encoded.
//!
//! The crate reads no files itself. Callers fetch what [`hub`] lists and pass the contents to
//! [`Vocabulary::from_files`].

mod added;
mod chat;
mod config;
mod encoder;
mod error;
mod files;
pub mod hub;
mod load;
mod spelling;
mod tiktoken;
mod tokenizer_json;
mod vocabulary;

pub use chat::Chat;
pub use error::{EncodeError, LoadError};
pub use files::{MAX_FILE_BYTES, content_hash};
pub use vocabulary::{BUILTIN_NAME, MAX_TOKENS, TokenId, Vocabulary};
