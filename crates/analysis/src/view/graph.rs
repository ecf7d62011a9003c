use serde::{Deserialize, Serialize};

use super::Frame;

/// Which nodes to draw open. Keys are [`Node::key`]s; unknown ones are ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GraphQuery {
    pub open: Vec<String>,
    /// Opens every node nested less deeply than this. 0 draws the phases alone.
    pub depth: usize,
}

/// The automaton, laid out. Coordinates are CSS pixels for 12px monospace text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Graph {
    pub width: f32,
    pub height: f32,
    /// An open node comes before the nodes inside it.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// Names the node's place, and survives edits elsewhere in the request.
    pub key: String,
    pub kind: NodeKind,
    /// What the piece is, such as "call index".
    pub label: String,
    /// What it matches, such as `\d+`.
    pub detail: String,
    pub pointer: Option<String>,
    /// The open node around this one.
    pub parent: Option<usize>,
    /// `None` if there is nothing inside.
    pub open: Option<bool>,
    pub rect: Rect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NodeKind {
    Start,
    End,
    FreeText,
    Marker,
    Tool,
    Property,
    Value,
    /// One state of the byte-level automaton.
    State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    /// SVG path data.
    pub path: String,
}

/// Where an output runs through a [`Graph`]. Numbers index its nodes and edges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GraphPosition {
    /// The nodes that can take the next byte.
    pub current: Vec<usize>,
    pub visited: Vec<usize>,
    pub taken: Vec<usize>,
    pub stack: Vec<Frame>,
}
