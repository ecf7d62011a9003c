//! The byte-level states of one piece of the grammar.
//!
//! They are drawn as the tree in which a breadth-first search finds them. Any other transition is a stub that names
//! its target, so even a string's tangle of escapes and UTF-8 has no crossing lines.

use maskscope_grammar::ExprId;
use maskscope_matcher::{Automaton, ByteSet, State};
use maskscope_session::text;

use crate::Rect;
use crate::rails::{Block, Wire};
use crate::view::text_width;

/// A counted string has a state for each length, and the first few show the pattern.
const MAX_STATES: usize = 40;
const MAX_LABEL_CHARACTERS: usize = 22;
const DIAMETER: f32 = 24.0;
const ROW: f32 = 30.0;
const FORK: f32 = 9.0;

pub(crate) struct StateTree {
    pub(crate) expr: ExprId,
    /// The node of state 0; the others follow it.
    pub(crate) first_node: usize,
    pub(crate) states: Vec<State>,
    transitions: Vec<Vec<Transition>>,
}

struct Transition {
    bytes: ByteSet,
    /// `None` past [`MAX_STATES`].
    target: Option<usize>,
    /// Whether the search found the target by this transition.
    is_branch: bool,
}

impl StateTree {
    pub(crate) fn explore(automaton: &mut Automaton, expr: ExprId, first_node: usize) -> Self {
        let (mut states, mut transitions) = (vec![automaton.start_of(expr)], Vec::new());
        while let Some(&state) = states.get(transitions.len()) {
            let mut targets: Vec<(State, Vec<u8>)> = Vec::new();
            // Text comes before control bytes, so that the likely way is drawn on top.
            for byte in (b'!'..=u8::MAX).chain(0..b'!') {
                let Some(next) = automaton.step(state, byte) else { continue };
                match targets.iter_mut().find(|(known, _)| *known == next) {
                    Some((_, bytes)) => bytes.push(byte),
                    None => targets.push((next, vec![byte])),
                }
            }
            let transition = |(next, bytes): (State, Vec<u8>)| {
                let known = states.iter().position(|&state| state == next);
                let is_branch = known.is_none() && states.len() < MAX_STATES;
                states.extend(is_branch.then_some(next));
                let target = if is_branch { Some(states.len() - 1) } else { known };
                Transition { bytes: bytes.into_iter().collect(), target, is_branch }
            };
            transitions.push(targets.into_iter().map(transition).collect());
        }
        Self { expr, first_node, states, transitions }
    }
}

pub(crate) fn lay_out(tree: &StateTree) -> Block {
    let mut block = Block::default();
    place(tree, 0, 0.0, &mut block);
    (block.entry, block.exit) = (ROW / 2.0, ROW / 2.0);
    block.first.push((tree.first_node, vec![(0.0, ROW / 2.0)]));
    block
}

/// Draws a state in the block's next free row, and its transitions from there down.
fn place(tree: &StateTree, state: usize, x: f32, block: &mut Block) {
    let (node, y, right) = (tree.first_node + state, block.height + ROW / 2.0, x + DIAMETER);
    block.nodes.push((node, Rect { x, y: y - DIAMETER / 2.0, width: DIAMETER, height: DIAMETER }));
    block.width = block.width.max(right);
    if tree.transitions[state].is_empty() {
        block.height += ROW;
    }
    for transition in &tree.transitions[state] {
        let bytes = text::shorten(&text::byte_class(transition.bytes), MAX_LABEL_CHARACTERS);
        let label = match transition.target {
            _ if transition.is_branch => bytes,
            Some(target) if target == state => format!("{bytes} ↺"),
            Some(target) => format!("{bytes} → {target}"),
            None => format!("{bytes} → …"),
        };
        let (row, end) = (block.height + ROW / 2.0, right + text_width(&label) + 3.0 * FORK);
        block.wires.push(Wire {
            from: node,
            to: transition.target.map_or(node, |target| tree.first_node + target),
            rail: vec![(right, y), (right + FORK, y), (right + FORK, row), (end, row)],
            label: Some((label, (right + 1.75 * FORK, row - 5.0))),
        });
        match transition.target.filter(|_| transition.is_branch) {
            Some(target) => place(tree, target, end, block),
            None => (block.width, block.height) = (block.width.max(end), block.height + ROW),
        }
    }
}
