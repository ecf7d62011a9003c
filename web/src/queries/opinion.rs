//! llguidance's second opinion.

use maskscope_analysis::{SecondOpinion, Subject};
use serde::{Deserialize, Serialize};

use super::{Failure, Pace, Query};
use crate::worker::Desk;

/// The schemas that an opinion can be asked on.
#[derive(Serialize, Deserialize)]
pub struct Subjects;

impl Query for Subjects {
    type Reply = Vec<Subject>;

    fn answer(self, desk: &mut Desk) -> Result<Self::Reply, Failure> {
        Ok(desk.session()?.opinion_subjects())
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

    const PACE: Pace = Pace::Idle;

    fn answer(self, desk: &mut Desk) -> Result<Self::Reply, Failure> {
        let guidance = desk.guidance().ok_or_else(|| Failure::new("llguidance is not loaded"))?;
        let text = desk.trace(self.output).map(|trace| trace.text.clone()).unwrap_or_default();
        let tokenizer = desk.tokenizer().clone();
        Ok(desk.session()?.second_opinion(&self.subject, &[&text], &tokenizer, guidance)?)
    }
}
