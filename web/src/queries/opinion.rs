//! llguidance's second opinion.

use maskscope_analysis::{SecondOpinion, Subject};
use serde::{Deserialize, Serialize};

use super::{Failure, Pace, Query};
use crate::worker::Workspace;

/// The schemas that an opinion can be asked on.
#[derive(Serialize, Deserialize)]
pub struct Subjects;

impl Query for Subjects {
    type Reply = Vec<Subject>;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Self::Reply, Failure> {
        Ok(workspace.session()?.opinion_subjects())
    }
}

/// Both engines on one subject, and on one output.
#[derive(Serialize, Deserialize)]
pub struct Compare {
    pub subject: Subject,
    pub output: usize,
}

impl Query for Compare {
    type Reply = SecondOpinion;
    const IS_FULL: bool = true;

    const PACE: Pace = Pace::Idle;

    fn answer(self, workspace: &mut Workspace) -> Result<Self::Reply, Failure> {
        let guidance = workspace.guidance().ok_or_else(|| Failure::new("llguidance is not loaded"))?;
        let text = workspace.trace(self.output).map(|trace| trace.text.clone()).unwrap_or_default();
        let tokenizer = workspace.tokenizer().clone();
        Ok(workspace.session()?.second_opinion(&self.subject, &[&text], &tokenizer, guidance)?)
    }
}
