//! Findings, their fixes and the settings matrix.

use maskscope_analysis::lint::{self, DiffLine, Lint, Matrix};
use maskscope_case::Edit;
use serde::{Deserialize, Serialize};

use super::{Failure, Pace, Query};
use crate::worker::Desk;

#[derive(Serialize, Deserialize)]
pub struct Findings;

impl Query for Findings {
    type Reply = Lint;
    const PACE: Pace = Pace::Idle;

    fn answer(self, desk: &mut Desk) -> Result<Lint, Failure> {
        let outputs = desk.case()?.outputs.clone();
        Ok(desk.session()?.lint(&outputs))
    }
}

/// The lines of the request that these edits would change.
#[derive(Serialize, Deserialize)]
pub struct Preview(pub Vec<Edit>);

impl Query for Preview {
    type Reply = Vec<DiffLine>;

    fn answer(self, desk: &mut Desk) -> Result<Self::Reply, Failure> {
        let document = desk.current_document()?;
        Ok(lint::diff(document.text(), &document.edit(&self.0)?))
    }
}

/// The request's text before and after these edits.
#[derive(Serialize, Deserialize)]
pub struct Rewrite(pub Vec<Edit>);

impl Query for Rewrite {
    type Reply = (String, String);

    fn answer(self, desk: &mut Desk) -> Result<Self::Reply, Failure> {
        let document = desk.current_document()?;
        Ok((document.text().to_owned(), document.edit(&self.0)?))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Settings;

impl Query for Settings {
    type Reply = Matrix;
    const PACE: Pace = Pace::Idle;

    fn answer(self, desk: &mut Desk) -> Result<Matrix, Failure> {
        let case = desk.case()?;
        Ok(lint::matrix(&case.request, &case.server, desk.guidance())?)
    }
}
