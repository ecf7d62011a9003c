//! Queries about the automaton's picture.

use maskscope_analysis::{Graph, GraphPosition, GraphQuery};
use serde::{Deserialize, Serialize};

use super::{At, Failure, Query};
use crate::worker::Desk;

#[derive(Serialize, Deserialize)]
pub struct Draw(pub GraphQuery);

impl Query for Draw {
    type Reply = Graph;

    fn answer(self, desk: &mut Desk) -> Result<Graph, Failure> {
        Ok(desk.session()?.graph(&self.0)?)
    }
}

/// Where a step stands in the picture.
#[derive(Serialize, Deserialize)]
pub struct Position(pub GraphQuery, pub At);

impl Query for Position {
    type Reply = GraphPosition;

    fn answer(self, desk: &mut Desk) -> Result<GraphPosition, Failure> {
        let prefix = desk.prefix(self.1)?;
        Ok(desk.session()?.graph_position(&self.0, &prefix)?)
    }
}
