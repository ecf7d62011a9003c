//! Predicts what a client gets for a model's tokens: the reply that vLLM's parsers make, whole and streamed, the fate
//! of every byte, and the named [`Rule`] behind each odd result.
//!
//! ```
//! use std::sync::Arc;
//!
//! use maskscope_reply::{Generation, Handler};
//! use maskscope_serving::Target;
//! use maskscope_vocab::Vocabulary;
//! use serde_json::json;
//!
//! let vocabulary = Arc::new(Vocabulary::builtin(&[]));
//! let handler = Handler::new(&json!({"stop": "."}), &Target::default(), vocabulary.clone())?;
//! let parsed = handler.parse(&Generation::new(vocabulary.encode("Hello. Bye")?))?;
//!
//! assert_eq!(parsed.whole.content.as_deref(), Some("Hello"));
//! assert_eq!(parsed.whole.strikes[0].rule.code(), "stop-string");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod classic;
mod context;
mod deliver;
mod detokenize;
mod forced;
mod handler;
mod machine;
mod parsers;
mod python;
mod relay;
mod review;
mod rule;
mod scan;
mod seam;
mod text;
mod typing;
mod view;
mod write;

use context::Prompt;
pub use handler::{Error, Generation, Handler};
pub use rule::{Blame, Harm, Rule};
pub use view::{Call, CallDelta, Delta, Fate, FinishReason, Link, Mode, Parsed, Part, Reply, Stretch, Strike};
