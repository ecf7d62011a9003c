//! Turns a case into plain views: an overview, traces, explanations, masks, graphs and findings.
//!
//! A [`Session`] is one request, one set of server settings and one [`Tokenizer`]. Questions about a step take the
//! tokens before it, so that callers keep no state.
//!
//! ```
//! use maskscope_analysis::{Cause, Session, Tokenizer};
//! use serde_json::json;
//!
//! let request = json!({"structured_outputs": {"json": {"enum": ["celsius", "kelvin"]}}});
//! let mut session = Session::new(&request, &json!({"vllm": "0.35"}), &Tokenizer::bytes())?;
//! let trace = session.trace_text(r#""celcius""#)?;
//! assert_eq!((trace.rejected_at_byte, trace.schema_valid), (Some(4), Some(false)));
//! assert_eq!(trace.explanation.map(|why| why.cause), Some(Cause::Enum));
//! # Ok::<(), maskscope_analysis::Error>(())
//! ```

mod received;
mod session;

pub use maskscope_explain::StepView;
pub use maskscope_graph::{Edge, Graph, GraphPosition, GraphQuery, Node, NodeKind, Rect};
pub use maskscope_lint as lint;
pub use maskscope_opinion::{Comparison, Difference, Opinion, SecondOpinion, Side, StepPair, Subject, TokenSample};
pub use maskscope_reply as reply;
pub use maskscope_schema::{Schema, Violation, ViolationKind};
use maskscope_serving::Decision;
pub use maskscope_serving::Target;
pub use maskscope_session::view::*;
pub use maskscope_session::{Error, Guidance, GuidanceBinding, GuidanceMasks, GuidanceSource, Tokenizer};
pub use maskscope_vocab::TokenId;
pub use received::Received;
use serde_json::Value;
pub use session::Session;

/// What the server does with a request, for callers that need no masks and so have no tokenizer.
///
/// Without `guidance`, whatever it hands to llguidance is taken to compile.
pub fn decide(request: &Value, server: &Value, guidance: Option<&dyn Guidance>) -> Result<Decision, Error> {
    Ok(maskscope_session::decide(request, &Target::read(server)?, guidance))
}
