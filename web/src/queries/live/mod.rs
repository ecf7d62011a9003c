//! Work against a live vLLM.
//!
//! It runs in the worker, next to the engine that judges its tokens. A query must be answered at once, so [`Start`]
//! only sets the work going, and the page collects its [`Event`]s with [`Poll`].

pub(super) mod fetch;
mod report;
mod task;

use maskscope_live::compare::{Check, Options, Progress};
use maskscope_live::{ApiKey, ArmKind, Fault, ServerInfo};
use serde::{Deserialize, Serialize};

pub use self::report::{FailedRequest, Report, Row, Summarize};
use super::{Failure, Query};
use crate::worker::Workspace;

/// Starts some work, in place of any that is running.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub url: String,
    pub key: ApiKey,
    pub model: Option<String>,
    pub timeout_seconds: u32,
    pub page_origin: String,
    pub work: Work,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// Only read the server's version and models, and check the tokenizer.
    Connect,
    /// Compare the arms of the editor's request.
    Compare(Options),
    Evaluate {
        /// The starter suite if absent.
        suite: Option<NamedText>,
        arm: ArmKind,
        max_tokens: Option<u32>,
        concurrency: usize,
        /// The result file of a run to go on with.
        earlier: Option<String>,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct NamedText {
    pub name: String,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// With the model in use.
    Connected(ServerInfo, String),
    /// With the hub name of the tokenizer to use instead, if the present one differs.
    TokenizerChecked(Check, Option<String>),
    Streamed(Progress),
    /// With the [`Comparison`](maskscope_live::compare::Comparison) as the command prints it. It takes the place of
    /// any earlier one, which had fewer samples.
    Compared {
        json: String,
        step_ms: Option<f64>,
    },
    /// An evaluation begins with this result file.
    Began {
        file: String,
        done: usize,
        total: usize,
    },
    /// A line to append to it.
    Recorded(String),
    /// The last event.
    Ended(Option<Fault>),
}

/// Takes the events so far. With `cancel`, the work also winds up and reports what it has.
#[derive(Serialize, Deserialize)]
pub struct Poll {
    pub cancel: bool,
}

impl Query for Start {
    type Reply = ();
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<(), Failure> {
        task::start(self, workspace)
    }
}

impl Query for Poll {
    type Reply = Vec<Event>;
    const IS_FULL: bool = true;

    fn answer(self, _: &mut Workspace) -> Result<Vec<Event>, Failure> {
        task::poll(self.cancel).ok_or_else(|| Failure::new("the engine was restarted, which ended the run"))
    }
}
