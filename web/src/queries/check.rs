//! The verdicts on each output that come after its masks.

use maskscope_analysis::{SchemaError, Trace};
use serde::{Deserialize, Serialize};

use super::case::Open;
use super::{Failure, Pace, Query};
use crate::worker::Workspace;

/// Opens the case in the full worker, and judges its outputs.
#[derive(Serialize, Deserialize)]
pub struct Check(pub Open);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub schema_valid: Option<bool>,
    pub schema_errors: Vec<SchemaError>,
    /// Those of the mask worker's trace, and the validator's.
    pub notes: Vec<String>,
    /// Whether what the client gets is sound. `None` where the parser is not modelled.
    pub is_received_sound: Option<bool>,
}

impl Query for Check {
    /// `None` for an output that cannot be traced.
    type Reply = Vec<Option<Checked>>;
    const PACE: Pace = Pace::Setup;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Self::Reply, Failure> {
        let traces = self.0.answer(workspace)?.analysis?.traces;
        let observations = workspace.case()?.observations();
        let session = workspace.session()?;
        let checked = traces.into_iter().zip(observations).map(|(trace, observation)| {
            let Trace { schema_valid, schema_errors, notes, .. } = trace.ok()?;
            let is_received_sound = session.parse_output(&observation).ok().map(|received| received.sound);
            Some(Checked { schema_valid, schema_errors, notes, is_received_sound })
        });
        Ok(checked.collect())
    }
}
