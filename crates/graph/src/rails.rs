//! Lays a [`Figure`] out as a railroad diagram.
//!
//! A grammar nests, so its drawing can too: each figure becomes a box with one way in on the left and one way out on
//! the right. That takes linear time, no two rails cross, and opening a node moves nothing that comes before it. An
//! edge is the run of rails from one node to one that may follow it.

use std::fmt::Write;

use crate::figure::{Figure, Inside, Outline};
use crate::states;
use crate::view::{CHARACTER, text_width};
use crate::{Edge, Graph, NodeKind, Rect};

pub(crate) const USUAL_WIDTH: u32 = 1100;

const NODE_HEIGHT: f32 = 40.0;
const TERMINAL: f32 = 14.0;
const HEADER: f32 = 30.0;
const PADDING: f32 = 10.0;
/// Room for the sign that a node can be opened.
const TOGGLE: f32 = 16.0;
const GAP: f32 = 22.0;
/// The room that a branch or a loop takes at each side.
const SIDE: f32 = 20.0;
const LANE: f32 = 12.0;
const BEND: f32 = 7.0;
const MARGIN: f32 = 10.0;
/// However narrow the drawing, a row is not broken before this width.
const NARROWEST: f32 = 320.0;

pub(crate) type Point = (f32, f32);
type Rail = Vec<Point>;

/// A figure, laid out from its own top left corner.
#[derive(Default)]
pub(crate) struct Block {
    pub(crate) width: f32,
    pub(crate) height: f32,
    /// The height of the way in, and of the way out.
    pub(crate) entry: f32,
    pub(crate) exit: f32,
    pub(crate) nodes: Vec<(usize, Rect)>,
    pub(crate) wires: Vec<Wire>,
    /// The nodes that can come first, each with the rail to it from the way in.
    pub(crate) first: Vec<(usize, Rail)>,
    /// The nodes that can come last, each with the rail from it to the way out.
    last: Vec<(usize, Rail)>,
    /// The rail past every node, if the figure can match nothing.
    through: Option<Rail>,
}

pub(crate) struct Wire {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) rail: Rail,
    pub(crate) label: Option<(String, Point)>,
}

/// `width` is where rows are broken.
pub(crate) fn lay_out(outline: &Outline, width: f32) -> Graph {
    let block = Layout(outline).figure(&outline.root, width - 2.0 * MARGIN).moved(MARGIN, MARGIN);
    let mut nodes: Vec<_> = outline.parts.iter().map(|part| part.node.clone()).collect();
    for (index, rect) in block.nodes {
        nodes[index].rect = rect;
    }
    let edges = block.wires.into_iter().map(|Wire { from, to, rail, label }| {
        let (label, label_at) = label.unwrap_or_default();
        Edge { from, to, label, label_at, path: rounded(&rail) }
    });
    Graph { width: block.width + 2.0 * MARGIN, height: block.height + 2.0 * MARGIN, nodes, edges: edges.collect() }
}

struct Layout<'a>(&'a Outline);

impl Layout<'_> {
    fn figure(&self, figure: &Figure, room: f32) -> Block {
        let each = |figures: &[Figure], room| figures.iter().map(|figure| self.figure(figure, room)).collect();
        match figure {
            Figure::Node(index) => self.node(*index, room),
            Figure::Sequence(figures) => {
                let is_terminal = |figure: &&Figure| matches!(figure, Figure::Node(index) if self.is_terminal(*index));
                let beside = figures.iter().filter(is_terminal).count() as f32 * (TERMINAL + GAP);
                sequence(each(figures, room - beside.max(2.0 * GAP + LANE)), room.max(NARROWEST))
            }
            Figure::Choice(figures) => choice(each(figures, room - 2.0 * SIDE)),
            Figure::Leavable(figure) => leavable(self.figure(figure, room - SIDE)),
            Figure::Loop { body, back } => {
                repeat(self.figure(body, room - 2.0 * SIDE), back.as_ref().map(|back| self.figure(back, f32::INFINITY)))
            }
        }
    }

    fn is_terminal(&self, index: usize) -> bool {
        matches!(self.0.parts[index].node.kind, NodeKind::Start | NodeKind::End)
    }

    fn node(&self, index: usize, room: f32) -> Block {
        let part = &self.0.parts[index];
        let node = &part.node;
        let toggle = if node.open.is_some() { TOGGLE } else { 0.0 };
        let inner = match &part.inside {
            _ if self.is_terminal(index) => return Block::node(index, TERMINAL, TERMINAL),
            Inside::Closed => {
                let width = (text_width(&node.label) + toggle).max(text_width(&node.detail));
                return Block::node(index, width + 2.0 * PADDING, NODE_HEIGHT);
            }
            Inside::Figure(figure) => self.figure(figure, room - 2.0 * GAP),
            Inside::States(tree) => states::lay_out(tree),
        };
        let title = text_width(&node.label) + text_width(&node.detail) + CHARACTER + toggle + 2.0 * PADDING;
        frame(index, inner, title)
    }
}

impl Block {
    fn node(index: usize, width: f32, height: f32) -> Self {
        let middle = height / 2.0;
        Self {
            width,
            height,
            entry: middle,
            exit: middle,
            nodes: vec![(index, Rect { x: 0.0, y: 0.0, width, height })],
            first: vec![(index, vec![(0.0, middle)])],
            last: vec![(index, vec![(width, middle)])],
            ..Self::default()
        }
    }

    fn points(&mut self) -> impl Iterator<Item = &mut Point> {
        let ends = self.first.iter_mut().chain(&mut self.last).flat_map(|(_, rail)| rail);
        let wires = self
            .wires
            .iter_mut()
            .flat_map(|wire| wire.rail.iter_mut().chain(wire.label.as_mut().map(|label| &mut label.1)));
        ends.chain(wires).chain(self.through.iter_mut().flatten())
    }

    fn moved(mut self, x: f32, y: f32) -> Self {
        self.points().for_each(|point| *point = (point.0 + x, point.1 + y));
        self.nodes.iter_mut().for_each(|(_, rect)| (rect.x, rect.y) = (rect.x + x, rect.y + y));
        (self.entry, self.exit) = (self.entry + y, self.exit + y);
        self
    }

    /// Turns the block to run from right to left.
    fn mirrored(mut self) -> Self {
        let width = self.width;
        self.points().for_each(|point| point.0 = width - point.0);
        self.nodes.iter_mut().for_each(|(_, rect)| rect.x = width - rect.x - rect.width);
        self
    }

    /// Lengthens the way in and the way out.
    fn between(mut self, before: &[Point], after: &[Point]) -> Self {
        for rail in self.first.iter_mut().map(|(_, rail)| rail).chain(&mut self.through) {
            rail.splice(..0, before.iter().copied());
        }
        for rail in self.last.iter_mut().map(|(_, rail)| rail).chain(&mut self.through) {
            rail.extend(after);
        }
        self
    }

    fn connect(&mut self, last: &[(usize, Rail)], first: &[(usize, Rail)]) {
        for ((from, out), (to, into)) in last.iter().flat_map(|out| first.iter().map(move |into| (out, into))) {
            self.wires.push(Wire { from: *from, to: *to, rail: [&out[..], into].concat(), label: None });
        }
    }

    /// Joins a block that is already in its place behind this one.
    fn then(mut self, next: Block) -> Self {
        let last = std::mem::take(&mut self.last);
        self.connect(&last, &next.first);
        if let Some(through) = &self.through {
            self.first.extend(next.first.into_iter().map(|(node, rail)| (node, [&through[..], &rail].concat())));
        }
        self.last = next.last;
        if let Some(through) = &next.through {
            self.last.extend(last.into_iter().map(|(node, rail)| (node, [&rail[..], through].concat())));
        }
        self.through = self.through.zip(next.through).map(|(ours, theirs)| [ours, theirs].concat());
        self.nodes.extend(next.nodes);
        self.wires.extend(next.wires);
        self.exit = next.exit;
        self
    }
}

fn sequence(blocks: Vec<Block>, room: f32) -> Block {
    let mut rows: Vec<Block> = Vec::new();
    for block in blocks {
        let row = match rows.pop() {
            // The start and the end are too small to be worth a row.
            Some(row)
                if row.width + GAP + block.width <= room - 2.0 * GAP - LANE
                    || row.width.min(block.width) <= TERMINAL =>
            {
                side_by_side(row, block)
            }
            full => {
                rows.extend(full);
                block
            }
        };
        rows.push(row);
    }
    if rows.len() < 2 {
        return rows.pop().unwrap_or_else(|| Block { through: Some(vec![(0.0, 0.0)]), ..Block::default() });
    }
    let (left, right) = (GAP / 2.0 - BEND, rows.iter().map(|row| row.width).fold(0.0, f32::max) + GAP);
    let mut rows = rows.into_iter();
    let top = rows.next().unwrap_or_default().moved(GAP, 0.0);
    let (entry, mut end) = (top.entry, top.width + GAP);
    let mut whole = top.between(&[(0.0, entry)], &[]);
    for row in rows {
        let (lane, height, turn) = (whole.height + LANE, whole.height + 2.0 * LANE + row.height, end + LANE);
        let row = row.moved(GAP, whole.height + 2.0 * LANE);
        let way_back = [(turn, whole.exit), (turn, lane), (left, lane), (left, row.entry)];
        end = row.width + GAP;
        whole = Block { height, ..whole.between(&[], &way_back).then(row) };
    }
    let (width, exit) = (right + LANE, whole.exit);
    Block { width, ..whole.between(&[], &[(width, exit)]) }
}

fn side_by_side(left: Block, right: Block) -> Block {
    let (drop_left, drop_right) = ((right.entry - left.exit).max(0.0), (left.exit - right.entry).max(0.0));
    let (width, height) = (left.width + GAP + right.width, (left.height + drop_left).max(right.height + drop_right));
    let right = right.moved(left.width + GAP, drop_right);
    Block { width, height, ..left.moved(0.0, drop_left).then(right) }
}

fn choice(blocks: Vec<Block>) -> Block {
    let width = blocks.iter().map(|block| block.width).fold(0.0, f32::max) + 2.0 * SIDE;
    let (entry, exit) = blocks.first().map_or((0.0, 0.0), |top| (top.entry, top.exit));
    let (fork, join) = (BEND, width - BEND);
    let mut whole = Block { width, height: -LANE, entry, exit, ..Block::default() };
    for block in blocks {
        let block = block.moved(SIDE, whole.height + LANE);
        whole.height += LANE + block.height;
        let before = [(0.0, entry), (fork, entry), (fork, block.entry)];
        let after = [(join, block.exit), (join, exit), (width, exit)];
        let block = block.between(&before, &after);
        whole.nodes.extend(block.nodes);
        whole.wires.extend(block.wires);
        whole.first.extend(block.first);
        whole.last.extend(block.last);
        whole.through = whole.through.or(block.through);
    }
    Block { height: whole.height.max(0.0), ..whole }
}

/// The way back runs beneath the body, through the separator if there is one.
fn repeat(body: Block, back: Option<Block>) -> Block {
    let back = back.unwrap_or_else(|| sequence(Vec::new(), 0.0));
    let width = body.width.max(back.width) + 2.0 * SIDE;
    let (height, back_x) = (body.height + LANE + back.height, (width - back.width) / 2.0);
    let back = back.mirrored().moved(back_x, body.height + LANE);
    let mut body = body.moved(SIDE, 0.0);
    let (entry, exit, left, right) = (body.entry, body.exit, BEND, width - BEND);
    let (down, up) = ([(right, exit), (right, back.entry)], [(left, back.exit), (left, entry)]);
    let back = back.between(&down, &up);
    let (first, last) = (body.first.clone(), body.last.clone());
    body.connect(&last, &back.first);
    body.connect(&back.last, &first);
    if let Some(through) = &back.through {
        let around: Vec<_> = last.into_iter().map(|(node, rail)| (node, [&rail[..], through].concat())).collect();
        body.connect(&around, &first);
    }
    body.nodes.extend(back.nodes);
    body.wires.extend(back.wires);
    Block { width, height, ..body.between(&[(0.0, entry)], &[(width, exit)]) }
}

/// The early way out leaves the first node at its top, and runs above everything else.
fn leavable(block: Block) -> Block {
    let (width, height) = (block.width + SIDE, block.height + LANE);
    let block = block.moved(0.0, LANE);
    let (exit, down) = (block.exit, width - SIDE / 2.0);
    let mut block = block.between(&[], &[(width, exit)]);
    let first = block.first.first().and_then(|(first, _)| block.nodes.iter().find(|(node, _)| node == first));
    if let Some(&(node, Rect { x, y, width: across, .. })) = first {
        let up = x + across / 2.0;
        block.last.push((node, vec![(up, y), (up, 0.0), (down, 0.0), (down, exit), (width, exit)]));
    }
    Block { width, height, ..block }
}

/// An open node. Edges outside end at its border, and those inside start there.
fn frame(index: usize, inner: Block, title_width: f32) -> Block {
    let (width, height) = (title_width.max(inner.width + 2.0 * GAP), HEADER + inner.height + LANE);
    let mut inner = inner.moved(GAP, HEADER);
    let (entry, exit) = (inner.entry, inner.exit);
    let (way_in, way_out) = (vec![(index, vec![(0.0, entry)])], vec![(index, vec![(width, exit)])]);
    let (first, last) = (std::mem::take(&mut inner.first), std::mem::take(&mut inner.last));
    inner.connect(&way_in, &first);
    inner.connect(&last, &way_out);
    if let Some(through) = inner.through.take() {
        inner.connect(&way_in, &[(index, [through, vec![(width, exit)]].concat())]);
    }
    inner.nodes.push((index, Rect { x: 0.0, y: 0.0, width, height }));
    Block { width, height, first: way_in, last: way_out, ..inner }
}

/// SVG path data for a rail, with its corners rounded.
fn rounded(rail: &[Point]) -> String {
    let mut corners: Vec<Point> = Vec::new();
    for &point in rail {
        while let [.., before, middle] = corners[..]
            && ((before.0 == middle.0 && middle.0 == point.0) || (before.1 == middle.1 && middle.1 == point.1))
        {
            corners.pop();
        }
        if corners.last() != Some(&point) {
            corners.push(point);
        }
    }
    let (Some(start), Some(end)) = (corners.first(), corners.last()) else { return String::new() };
    let toward = |from: Point, to: Point| {
        let step = |delta: f32| (delta / 2.0).clamp(-BEND, BEND);
        (from.0 + step(to.0 - from.0), from.1 + step(to.1 - from.1))
    };
    let mut path = format!("M{} {}", start.0, start.1);
    for window in corners.windows(3) {
        let (corner, into, out) = (window[1], toward(window[1], window[0]), toward(window[1], window[2]));
        let _ = write!(path, "L{} {}Q{} {} {} {}", into.0, into.1, corner.0, corner.1, out.0, out.1);
    }
    path + &format!("L{} {}", end.0, end.1)
}
