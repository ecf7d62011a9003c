//! Plain answers. They hold no reference to a session, so they can be printed as JSON or sent between threads.

mod explanation;
mod mask;
mod overview;
mod trace;

pub use explanation::{Cause, Explanation, Frame, Origin};
pub use mask::{GroupCount, MaskChange, MaskView, Show, Token, TokenGroup, TokenPage, TokenQuery, TokenRow};
pub use maskscope_serving::Backend;
pub use overview::{Enforcement, Marker, Note, Overview, Rejection, ToolStatus, VocabularyView};
pub use trace::{Continuation, Gate, SchemaError, Step, Trace, Verdict};
