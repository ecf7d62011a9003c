//! Turns a case into plain views: an overview, traces, explanations, masks and graphs.
//!
//! A [`Session`] is one request, one set of server settings and one [`Tokenizer`]. Questions about a step take the
//! tokens before it, so that callers keep no state.

mod compile;
mod cursor;
mod error;
mod explain;
mod graph;
mod guidance;
mod lead;
pub mod lint;
mod masks;
mod opinion;
mod overview;
mod session;
mod sort;
mod source;
mod text;
mod tokenizer;
mod trace;
mod view;
mod write;

pub use compile::decide;
pub use error::Error;
pub use guidance::{Guidance, GuidanceBinding, GuidanceMasks, GuidanceSource};
use maskscope_schema::pointer;
pub use maskscope_schema::{Schema, Violation};
pub use maskscope_vocab::TokenId;
pub use opinion::{Comparison, Difference, Opinion, SecondOpinion, Side, StepPair, Subject, TokenSample};
pub use session::Session;
pub use tokenizer::Tokenizer;
pub use view::*;
