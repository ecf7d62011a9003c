//! Queries about the automaton's picture.

use maskscope_analysis::{Graph, GraphPosition, GraphQuery};
use serde::{Deserialize, Serialize};

use super::{At, Failure, Query};
use crate::worker::Workspace;

#[derive(Serialize, Deserialize)]
pub struct Draw(pub GraphQuery);

impl Query for Draw {
    type Reply = Graph;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Graph, Failure> {
        Ok(workspace.session()?.graph(&self.0)?)
    }
}

/// Where a step stands in the picture.
#[derive(Serialize, Deserialize)]
pub struct Position(pub GraphQuery, pub At);

impl Query for Position {
    type Reply = GraphPosition;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<GraphPosition, Failure> {
        let prefix = workspace.prefix(self.1)?;
        Ok(workspace.session()?.graph_position(&self.0, &prefix)?)
    }
}
