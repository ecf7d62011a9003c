//! One request, compiled for one target and one tokenizer: its masks, its traces, and text that it allows.
//!
//! ```
//! use maskscope_session::{Session, Tokenizer, Verdict};
//!
//! let request = serde_json::json!({"structured_outputs": {"choice": ["yes", "no"]}});
//! let mut session = Session::new(&request, &Default::default(), &Tokenizer::bytes(), None)?;
//! assert_eq!(session.trace_text("nope")?.verdict, Some(Verdict::Rejected));
//! assert_eq!(session.finish(&[])?.text, "no");
//! # Ok::<(), maskscope_session::Error>(())
//! ```
//!
//! The crates that explain, draw and lint work on the session's insides, so those are public here and may change.
//! Programs use `maskscope-analysis`, which is stable.

pub mod caveats;
mod compile;
pub mod cursor;
mod engine;
mod error;
mod guidance;
mod masks;
mod observed;
mod overview;
mod rebuild;
mod session;
pub mod sort;
pub mod source;
pub mod text;
pub mod thread;
mod tokenizer;
mod trace;
mod verdict;
pub mod view;
mod write;

pub use compile::{Compiler, decide};
pub use error::Error;
pub use guidance::{Guidance, GuidanceBinding, GuidanceMasks, GuidanceSource};
pub use rebuild::rebuild_calls;
pub use session::Session;
pub use tokenizer::{Prepared, Tokenizer};
pub use verdict::{Check, Validator};
pub use view::*;
