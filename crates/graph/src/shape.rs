//! What a piece of the grammar looks like, before anything in it is opened.

use std::ops::Range;

use maskscope_grammar::ExprId;
use maskscope_session::text;

use crate::NodeKind;

/// A longer list is folded into groups, which fold again, so that any graph fits a screen.
const MAX_LISTED: usize = 12;
const MAX_TEXT_CHARACTERS: usize = 34;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Leaf(Leaf),
    Sequence(Vec<Shape>),
    Choice(Vec<Shape>),
    /// `body` once or more, with `back` between two rounds.
    Loop {
        body: Box<Shape>,
        back: Option<Box<Shape>>,
    },
    /// A shape that may also be left straight after its first node, as free text may without any call.
    Leavable(Box<Shape>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Leaf {
    pub(crate) kind: NodeKind,
    pub(crate) label: String,
    pub(crate) detail: String,
    /// The tool's or the property's own name, by which it can be opened.
    pub(crate) name: Option<String>,
    pub(crate) pointer: Option<String>,
    /// The pieces of the grammar that the node stands for.
    pub(crate) pieces: Vec<Piece>,
    pub(crate) content: Content,
    pub(crate) starts_open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Piece {
    pub(crate) expr: ExprId,
    /// For a node that is only part of a literal.
    pub(crate) bytes: Option<Range<usize>>,
}

/// What opening a node shows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Content {
    Nothing,
    /// Other nodes, whose pieces together are this node's.
    Group(Box<Shape>),
    /// The structure of a JSON value, or its states if it has none.
    Value(ExprId),
    /// The parts of a rule or a format.
    Parts(ExprId),
    States(ExprId),
}

impl Leaf {
    pub(crate) fn new(kind: NodeKind, label: &str, detail: &str) -> Self {
        let fit = |text: &str| text::shorten(&text::one_line(text.as_bytes()), MAX_TEXT_CHARACTERS);
        let name = matches!(kind, NodeKind::Tool | NodeKind::Property).then(|| label.to_owned());
        let (label, detail) = (fit(label), fit(detail));
        Self {
            kind,
            label,
            detail,
            name,
            pointer: None,
            pieces: Vec::new(),
            content: Content::Nothing,
            starts_open: false,
        }
    }

    pub(crate) fn of(mut self, expr: ExprId, pointer: Option<String>) -> Self {
        self.pieces.push(Piece { expr, bytes: None });
        Self { pointer, ..self }
    }

    pub(crate) fn holding(self, content: Content) -> Self {
        Self { content, ..self }
    }

    pub(crate) fn around(self, shape: Shape) -> Self {
        let pieces = shape.leaves().into_iter().flat_map(|leaf| leaf.pieces.clone()).collect();
        Self { pieces, content: Content::Group(Box::new(shape)), ..self }
    }
}

impl Shape {
    pub(crate) const EMPTY: Shape = Shape::Sequence(Vec::new());

    pub(crate) fn sequence(shapes: impl IntoIterator<Item = Shape>) -> Shape {
        let mut flat: Vec<_> = shapes.into_iter().flat_map(Shape::into_sequence).collect();
        if flat.len() == 1 { flat.remove(0) } else { Shape::Sequence(flat) }
    }

    pub(crate) fn choice(shapes: impl IntoIterator<Item = Shape>) -> Shape {
        let branches =
            shapes.into_iter().flat_map(|shape| if let Shape::Choice(inner) = shape { inner } else { vec![shape] });
        let (empty, mut flat): (Vec<_>, Vec<_>) = branches.partition(|shape| *shape == Shape::EMPTY);
        flat.extend(empty.into_iter().next());
        if flat.len() == 1 { flat.remove(0) } else { Shape::Choice(flat) }
    }

    pub(crate) fn optional(self) -> Shape {
        Shape::choice([self, Shape::EMPTY])
    }

    pub(crate) fn repeated(self, back: Option<Shape>) -> Shape {
        match self {
            Shape::Sequence(parts) if parts.is_empty() => Shape::EMPTY,
            body => Shape::Loop { body: Box::new(body), back: back.filter(|back| *back != Shape::EMPTY).map(Box::new) },
        }
    }

    pub(crate) fn into_sequence(self) -> Vec<Shape> {
        if let Shape::Sequence(parts) = self { parts } else { vec![self] }
    }

    pub(crate) fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Shape::Leaf(leaf) => vec![leaf],
            Shape::Leavable(shape) => shape.leaves(),
            Shape::Sequence(parts) | Shape::Choice(parts) => parts.iter().flat_map(Shape::leaves).collect(),
            Shape::Loop { body, back } => [body].into_iter().chain(back).flat_map(|part| part.leaves()).collect(),
        }
    }

    /// Folds the branches of a long choice, or the parts of a long sequence, into groups.
    pub(crate) fn folded(parts: &[Shape], is_choice: bool) -> Option<Vec<Shape>> {
        let most = if is_choice { MAX_LISTED } else { 2 * MAX_LISTED };
        let size = 10_usize.pow((parts.len().checked_sub(most + 1)? + most).ilog10());
        let group = |chunk: &[Shape]| {
            let is_optional =
                |part: &Shape| matches!(part, Shape::Choice(branches) if branches.contains(&Shape::EMPTY));
            let may_be_empty = if is_choice { chunk.contains(&Shape::EMPTY) } else { chunk.iter().all(is_optional) };
            let shape = if is_choice { Shape::choice(chunk.to_vec()) } else { Shape::sequence(chunk.to_vec()) };
            let leaves = shape.leaves();
            let [first, .., last] = leaves[..] else { return shape };
            // The label would otherwise pass for an alphabetical range.
            let noun = match first.kind {
                NodeKind::Tool => "tools, in request order",
                NodeKind::Property => "properties, in schema order",
                _ if is_choice => "alternatives",
                _ => "parts",
            };
            let name = |leaf: &Leaf| {
                text::shorten(
                    if leaf.label == last.label && first.label == last.label { &leaf.detail } else { &leaf.label },
                    15,
                )
            };
            let leaf =
                Leaf::new(first.kind, &format!("{} … {}", name(first), name(last)), &format!("{} {noun}", chunk.len()));
            let leaf = Shape::Leaf(leaf.around(shape.clone()));
            if may_be_empty { leaf.optional() } else { leaf }
        };
        Some(parts.chunks(size).map(group).collect())
    }
}
