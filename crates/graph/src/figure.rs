//! Expands the open nodes of a [`Shape`], and numbers every node.

use maskscope_grammar::ExprId;
use maskscope_matcher::Automaton;
use maskscope_session::source::Source;
use rustc_hash::FxHashMap;

use crate::shape::{Content, Leaf, Piece, Shape};
use crate::states::StateTree;
use crate::{GraphQuery, Node, NodeKind, Rect};
use crate::{phases, values};

/// Once a graph has this many nodes, or this many open ones inside each other, no more are opened.
const MAX_NODES: usize = 3000;
const MAX_LEVELS: usize = 24;

pub(crate) enum Figure {
    Node(usize),
    Sequence(Vec<Figure>),
    Choice(Vec<Figure>),
    Loop { body: Box<Figure>, back: Option<Box<Figure>> },
    Leavable(Box<Figure>),
}

pub(crate) struct Outline {
    pub(crate) root: Figure,
    /// Indexed as the graph's nodes. The first is the start.
    pub(crate) parts: Vec<Part>,
    pub(crate) reasoning: Option<usize>,
    pub(crate) end: usize,
}

pub(crate) struct Part {
    pub(crate) node: Node,
    pub(crate) pieces: Vec<Piece>,
    pub(crate) inside: Inside,
    /// Whether the nodes inside stand for this node's very pieces, not for pieces below them.
    pub(crate) is_group: bool,
}

pub(crate) enum Inside {
    Closed,
    Figure(Figure),
    States(StateTree),
}

impl Outline {
    pub(crate) fn new(source: &Source, automaton: &mut Automaton, query: &GraphQuery) -> Self {
        let mut whole = phases::of(source, source.grammar.root());
        if let Shape::Leaf(only) = &mut whole {
            only.starts_open = true;
        }
        let gate = source
            .decision()
            .reasoning
            .map(|gate| Leaf::new(NodeKind::FreeText, "reasoning", &format!("until {}", gate.end)));
        let reasoning = gate.is_some().then_some(1);
        let terminal = |kind, label| Shape::Leaf(Leaf::new(kind, label, ""));
        let before = [terminal(NodeKind::Start, "start")].into_iter().chain(gate.map(Shape::Leaf));
        let shapes: Vec<_> = before.chain([whole, terminal(NodeKind::End, "end")]).collect();
        let mut builder =
            Builder { source, automaton, query, parts: Vec::new(), keys: FxHashMap::default(), open: Vec::new() };
        let root = Figure::Sequence(shapes.into_iter().flat_map(|shape| builder.row(shape)).collect());
        Self { root, reasoning, end: builder.parts.len() - 1, parts: builder.parts }
    }
}

struct Builder<'a> {
    source: &'a Source,
    automaton: &'a mut Automaton,
    query: &'a GraphQuery,
    parts: Vec<Part>,
    /// How often each key has been given out.
    keys: FxHashMap<String, usize>,
    /// The open nodes around the next one, each with the piece that it expands.
    open: Vec<(usize, Option<ExprId>)>,
}

impl Builder<'_> {
    fn row(&mut self, shape: Shape) -> Vec<Figure> {
        match self.figure(shape) {
            Figure::Sequence(figures) => figures,
            figure => vec![figure],
        }
    }

    fn figure(&mut self, shape: Shape) -> Figure {
        let mut each = |parts: Vec<Shape>, is_choice| {
            Shape::folded(&parts, is_choice).unwrap_or(parts).into_iter().map(|part| self.figure(part)).collect()
        };
        match shape {
            Shape::Sequence(parts) => Figure::Sequence(each(parts, false)),
            Shape::Choice(parts) => Figure::Choice(each(parts, true)),
            Shape::Loop { body, back } => {
                Figure::Loop { body: Box::new(self.figure(*body)), back: back.map(|back| Box::new(self.figure(*back))) }
            }
            Shape::Leavable(shape) => Figure::Leavable(Box::new(self.figure(*shape))),
            Shape::Leaf(leaf) => Figure::Node(self.node(leaf)),
        }
    }

    fn node(&mut self, leaf: Leaf) -> usize {
        let expands = match leaf.content {
            Content::Value(expr) => Some(values::core(self.source, expr)),
            Content::Parts(expr) | Content::States(expr) => Some(expr),
            Content::Nothing | Content::Group(_) => None,
        };
        let is_recursive = expands.is_some() && self.open.iter().any(|&(_, outer)| outer == expands);
        let detail = if is_recursive { format!("↺ {}", leaf.detail) } else { leaf.detail.clone() };
        let index = self.add(leaf.kind, &leaf.label, detail, leaf.pointer.clone());
        let is_open =
            leaf.content != Content::Nothing && self.is_open(&leaf, &self.parts[index].node.key, is_recursive);
        let part = &mut self.parts[index];
        part.node.open = (leaf.content != Content::Nothing).then_some(is_open);
        part.is_group = matches!(leaf.content, Content::Group(_));
        part.pieces = leaf.pieces;
        if is_open {
            self.open.push((index, expands));
            self.parts[index].inside = self.inside(leaf.content);
            self.open.pop();
        }
        index
    }

    fn is_open(&self, leaf: &Leaf, key: &str, is_recursive: bool) -> bool {
        let GraphQuery { open, closed, depth, .. } = self.query;
        let is_named = |leaf: &Leaf| leaf.name.as_ref().is_some_and(|name| open.contains(name));
        let level = self.open.iter().filter(|&&(outer, _)| !self.parts[outer].is_group).count();
        let by_name = match &leaf.content {
            Content::Group(shape) => shape.leaves().into_iter().any(is_named),
            _ => is_named(leaf),
        };
        let by_depth = level < *depth && leaf.kind != NodeKind::Marker;
        let is_wanted =
            open.iter().any(|wanted| wanted == key) || (!is_recursive && (leaf.starts_open || by_name || by_depth));
        is_wanted
            && !closed.iter().any(|closed| closed == key)
            && self.parts.len() < MAX_NODES
            && self.open.len() < MAX_LEVELS
    }

    fn inside(&mut self, content: Content) -> Inside {
        let shape = match content {
            Content::Nothing => return Inside::Closed,
            Content::Group(shape) => *shape,
            Content::Parts(expr) => phases::inside(self.source, expr),
            Content::States(expr) => return self.states(expr),
            Content::Value(expr) => match values::inside(self.source, values::core(self.source, expr)) {
                Some(shape) => shape,
                None => return self.states(expr),
            },
        };
        Inside::Figure(self.figure(shape))
    }

    fn states(&mut self, expr: ExprId) -> Inside {
        let tree = StateTree::explore(self.automaton, expr, self.parts.len());
        for (number, &state) in tree.states.iter().enumerate() {
            let kind = if self.automaton.is_accepting(state) { NodeKind::AcceptingState } else { NodeKind::State };
            self.add(kind, &number.to_string(), String::new(), self.source.request_pointer(expr));
        }
        Inside::States(tree)
    }

    fn add(&mut self, kind: NodeKind, label: &str, detail: String, pointer: Option<String>) -> usize {
        let parent = self.open.last().map(|&(parent, _)| parent);
        let mut key = format!("{}/{label}", parent.map_or("", |parent| &self.parts[parent].node.key));
        let uses = self.keys.entry(key.clone()).or_default();
        *uses += 1;
        if *uses > 1 {
            key += &format!("#{uses}");
        }
        let node =
            Node { key, kind, label: label.to_owned(), detail, pointer, parent, open: None, rect: Rect::default() };
        self.parts.push(Part { node, pieces: Vec::new(), inside: Inside::Closed, is_group: false });
        self.parts.len() - 1
    }
}
