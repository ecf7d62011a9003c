//! Runs a [`Suite`], grades each reply, and sums the [`Results`] up. Programs use it through `maskscope-live`.
//!
//! ```
//! use maskscope_eval::{Suite, Threshold};
//!
//! let line = r#"{"messages": [{"role": "user", "content": "Hello"}], "expect": {"action": "decline"}}"#;
//! Suite::parse("greetings", line)?;
//! assert!(Threshold::at_least("decline_recall=95%").is_ok());
//! # Ok::<(), maskscope_client::Fault>(())
//! ```

mod expect;
mod gate;
mod metrics;
pub mod prometheus;
mod reference;
mod results;
mod run;
mod suite;
mod summary;

pub use expect::{Action, Grade, GradedArgument};
pub use gate::{Change, Shift, Threshold, parse_share};
pub use metrics::{Group, Metric, Rate};
pub use reference::Reference;
pub use results::{Record, Results, Run, Settings};
pub use run::{Evaluation, Pace};
pub use suite::Suite;
pub use summary::{Criteria, Outcome, Summary};
