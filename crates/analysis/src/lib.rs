//! Turns a case into plain views: an overview, traces, explanations, masks and graphs.
//!
//! A [`Session`] is one request, one set of server settings and one [`Tokenizer`]. Questions about a step take the
//! tokens before it, so that callers keep no state.

mod error;
mod guidance;
mod session;
mod tokenizer;
mod view;

pub use error::Error;
pub use guidance::{Guidance, GuidanceBinding, GuidanceMasks, GuidanceSource};
pub use maskscope_vocab::TokenId;
pub use session::Session;
pub use tokenizer::Tokenizer;
pub use view::*;
