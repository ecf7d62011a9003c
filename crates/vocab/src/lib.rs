//! Tokenizer files in, a [`Vocabulary`] out: the bytes of every token as XGrammar sees them, which tokens are special
//! or stop the output, how wide the model's mask is, and how text is encoded.
//!
//! The crate reads no files itself. Callers fetch what [`hub`] lists and pass the contents to
//! [`Vocabulary::from_files`].
//!
//! ```
//! use maskscope_vocab::{TokenId, Vocabulary};
//!
//! let tokenizer = r#"{
//!     "added_tokens": [{"id": 4, "content": "<|im_end|>", "special": true}],
//!     "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
//!     "decoder": {"type": "ByteLevel"},
//!     "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2, "Ġ": 3}, "merges": [["a", "b"]]}
//! }"#;
//! let vocabulary = Vocabulary::from_files(&[("tokenizer.json", tokenizer)])?;
//! assert_eq!(vocabulary.encode("ab a")?, [TokenId(2), TokenId(3), TokenId(0)]);
//! assert_eq!(vocabulary.bytes(TokenId(3)), b" ");
//! assert_eq!(vocabulary.stop_tokens(), [TokenId(4)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod added;
mod bpe;
mod chat;
mod config;
mod encoder;
mod error;
mod files;
pub mod hub;
mod lexicon;
mod load;
mod model;
mod spelling;
mod tiktoken;
mod tokenizer_json;
mod vocabulary;

pub use chat::Chat;
pub use error::{EncodeError, LoadError};
pub use files::{MAX_FILE_BYTES, content_hash};
pub use vocabulary::{BUILTIN_NAME, MAX_TOKENS, TokenId, Vocabulary};
