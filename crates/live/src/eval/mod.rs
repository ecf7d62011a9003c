//! Runs a [`Suite`], grades each reply, and sums the [`Results`] up.

mod expect;
mod gate;
mod metrics;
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
