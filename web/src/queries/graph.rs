//! Queries about the automaton's picture.

use maskscope_analysis::{Graph, GraphPosition, GraphQuery};
use serde::{Deserialize, Serialize};
use serde_json::Value;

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

/// Finds the node of a tool or a property by its name. Gives its key, then those of the nodes around it.
#[derive(Serialize, Deserialize)]
pub struct Find(pub String);

impl Query for Find {
    type Reply = Vec<String>;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<Vec<String>, Failure> {
        const DEEPEST: usize = 6;
        let (Self(name), session) = (self, workspace.session()?);
        // Among many tools the picture stops growing, so the tool that has such a property is opened by name.
        let key = format!("{}:", Value::from(&*name));
        let mut tools = session.decision().tools.iter();
        let owner = tools.find(|tool| tool.parameters.as_ref().is_some_and(|schema| schema.to_string().contains(&key)));
        let open: Vec<_> = owner.map(|tool| tool.name.clone()).into_iter().chain([name.clone()]).collect();
        for depth in 0..=DEEPEST {
            let nodes = session.graph(&GraphQuery { open: open.clone(), depth, ..GraphQuery::default() })?.nodes;
            let labelled = nodes.iter().find(|node| node.label == name);
            if let Some(node) = labelled.or_else(|| nodes.iter().find(|node| depth == DEEPEST && node.detail == name)) {
                let path = std::iter::successors(Some(node), |node| nodes.get(node.parent?));
                return Ok(path.map(|node| node.key.clone()).collect());
            }
        }
        Err(Failure(format!("the automaton has no tool or property named `{name}`")))
    }
}
