use maskscope_session::Frame;
use serde::{Deserialize, Serialize};

/// Which nodes to draw open. Unknown keys are ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GraphQuery {
    /// Each is a [`Node::key`], or the name of a tool or property, which opens it wherever it is drawn.
    pub open: Vec<String>,
    /// Keys of nodes to keep closed, whatever else asks for them.
    pub closed: Vec<String>,
    /// Opens every node nested less deeply than this. 0 draws the phases alone.
    pub depth: usize,
    /// The width at which rows are broken.
    pub width: Option<u32>,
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
    /// A state in which the value may end.
    AcceptingState,
}

impl NodeKind {
    pub fn name(self) -> &'static str {
        match self {
            NodeKind::Start => "start",
            NodeKind::End => "end",
            NodeKind::FreeText => "free_text",
            NodeKind::Marker => "marker",
            NodeKind::Tool => "tool",
            NodeKind::Property => "property",
            NodeKind::Value => "value",
            NodeKind::State => "state",
            NodeKind::AcceptingState => "accepting_state",
        }
    }

    fn is_round(self) -> bool {
        matches!(self, NodeKind::Start | NodeKind::End | NodeKind::State | NodeKind::AcceptingState)
    }
}

/// Where a node's parts go, so that every front end draws the same picture. Text is placed by its baseline's start.
impl Node {
    pub fn corner_radius(&self) -> f32 {
        if self.kind.is_round() { self.rect.height / 2.0 } else { 6.0 }
    }

    pub fn label_at(&self) -> Option<(f32, f32)> {
        let Rect { x, y, width, .. } = self.rect;
        match self.kind {
            NodeKind::Start | NodeKind::End => None,
            kind if kind.is_round() => Some((x + (width - text_width(&self.label)) / 2.0, y + 16.0)),
            _ if self.open == Some(true) => Some((x + 10.0, y + 18.0)),
            _ => Some((x + 10.0, y + if self.detail.is_empty() { 24.0 } else { 17.0 })),
        }
    }

    pub fn detail_at(&self) -> Option<(f32, f32)> {
        let (x, y) = self.label_at().filter(|_| !self.detail.is_empty())?;
        Some(if self.open == Some(true) { (x + text_width(&self.label) + 7.0, y) } else { (x, y + 15.0) })
    }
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
    pub label_at: (f32, f32),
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

/// The advance of 12px monospace text.
pub(crate) const CHARACTER: f32 = 7.25;

pub(crate) fn text_width(text: &str) -> f32 {
    // East Asian characters and emoji take two cells.
    let cells = |character| if matches!(character, '\u{1100}'..='\u{11FF}' | '\u{2E80}'..) { 2.0 } else { 1.0 };
    (text.chars().map(cells).sum::<f32>() * CHARACTER).ceil()
}
