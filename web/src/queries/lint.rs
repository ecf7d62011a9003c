//! Findings, their fixes and the settings matrix.

use maskscope_analysis::Target;
use maskscope_analysis::lint::{self, DiffLine, Fix, Lint, Matrix};
use maskscope_case::{Edit, Observation, Output};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Failure, Pace, Query};
use crate::worker::Workspace;

#[derive(Serialize, Deserialize)]
pub struct Findings;

impl Query for Findings {
    type Reply = Lint;
    const IS_FULL: bool = true;
    const PACE: Pace = Pace::Idle;

    fn answer(self, workspace: &mut Workspace) -> Result<Lint, Failure> {
        let outputs = workspace.case()?.outputs.clone();
        Ok(workspace.session()?.lint(&outputs))
    }
}

/// The lines of the request that these edits would change.
#[derive(Serialize, Deserialize)]
pub struct Preview(pub Vec<Edit>);

impl Query for Preview {
    type Reply = Vec<DiffLine>;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Self::Reply, Failure> {
        let document = workspace.current_document()?;
        Ok(lint::diff(document.text(), &document.edit(&self.0)?))
    }
}

/// The case as a fix would leave it.
#[derive(Serialize, Deserialize)]
pub struct Apply(pub Fix);

#[derive(Serialize, Deserialize)]
pub struct Applied {
    pub text: String,
    pub server: Value,
}

impl Query for Apply {
    type Reply = Applied;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Applied, Failure> {
        let before = Findings.answer(workspace)?;
        let fixed =
            lint::apply(workspace.current_document()?, &[self.0], &before, workspace.tokenizer(), workspace.guidance());
        let document = fixed.map_err(|error| Failure(format!("not applied: {error}")))?.document;
        Ok(Applied { text: document.text().to_owned(), server: document.into_case().server })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Settings;

impl Query for Settings {
    type Reply = Matrix;
    const IS_FULL: bool = true;
    const PACE: Pace = Pace::Idle;

    fn answer(self, workspace: &mut Workspace) -> Result<Matrix, Failure> {
        let (case, tokenizer) = (workspace.case()?, workspace.tokenizer());
        let is_written = |seen: &Observation| seen.error().is_none() && seen.log().is_none();
        let outputs = case
            .observations()
            .into_iter()
            .map(|seen| if is_written(&seen) { seen.output } else { Output::Text(String::new()) });
        Ok(lint::versions(
            &case.request,
            &Target::read(&case.server)?,
            &outputs.collect::<Vec<_>>(),
            tokenizer,
            workspace.guidance(),
        ))
    }
}
