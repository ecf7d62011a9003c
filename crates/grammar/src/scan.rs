//! Free text that is watched for triggers and excluded strings: an Aho-Corasick automaton, written out as a machine.
//!
//! It reads bytes, not characters, so it takes broken UTF-8. A trigger fires only when it is the longest string being
//! watched at that point, while an excluded string is refused wherever it ends.

use std::collections::VecDeque;

use crate::builder::{Builder, PART};
use crate::error::Failure;
use crate::expr::{ExprId, MachineSource, MachineState, TokenName};
use crate::origin::{Origin, Place, Role};

#[derive(Default)]
pub(crate) struct Scan<'a> {
    /// Each trigger, with what must follow it.
    pub(crate) triggers: Vec<(&'a [u8], ExprId)>,
    pub(crate) excludes: Vec<&'a [u8]>,
    /// Whether free text resumes after a trigger's expression.
    pub(crate) looping: bool,
}

#[derive(Default)]
struct Node {
    children: Vec<(u8, u32)>,
    fires: Vec<ExprId>,
    excluded: bool,
}

impl<'a> Scan<'a> {
    pub(crate) fn avoiding(excludes: impl IntoIterator<Item = &'a str>) -> Self {
        Self { excludes: excludes.into_iter().map(str::as_bytes).collect(), ..Self::default() }
    }

    pub(crate) fn write(&self, builder: &mut Builder, origin: Origin) -> Result<ExprId, Failure> {
        let watched = self.triggers.iter().map(|(trigger, _)| trigger).chain(&self.excludes);
        builder.spend(watched.map(|text| text.len() * 8).sum(), origin.place.unwrap_or(Place::ROOT))?;
        let mut nodes = vec![Node::default()];
        for &(trigger, body) in &self.triggers {
            insert(&mut nodes, trigger).fires.push(body);
        }
        for exclude in &self.excludes {
            insert(&mut nodes, exclude).excluded = true;
        }
        let moves = complete(&mut nodes);
        let resume = if self.looping { 0 } else { nodes.len() as u32 };
        let mut states: Vec<_> =
            nodes.iter().zip(&moves).map(|(node, moves)| state(node, moves, &nodes, resume)).collect();
        if !self.looping && !self.triggers.is_empty() {
            states.push(MachineState { accepting: true, ..MachineState::default() });
        }
        let machine = builder.machine(states, origin);
        builder.sources.insert(
            machine,
            MachineSource::Scan {
                triggers: self.triggers.iter().map(|&(trigger, body)| (trigger.into(), body)).collect(),
                excludes: self.excludes.iter().map(|&exclude| exclude.into()).collect(),
                looping: self.looping,
            },
        );
        Ok(machine)
    }
}

fn insert<'n>(nodes: &'n mut Vec<Node>, text: &[u8]) -> &'n mut Node {
    let mut at = 0;
    for &byte in text {
        let fresh = nodes.len() as u32;
        let child = follow(&nodes[at].children, byte).unwrap_or(fresh);
        if child == fresh {
            nodes[at].children.push((byte, fresh));
            nodes.push(Node::default());
        }
        at = child as usize;
    }
    &mut nodes[at]
}

fn follow(edges: &[(u8, u32)], byte: u8) -> Option<u32> {
    edges.iter().find(|edge| edge.0 == byte).map(|edge| edge.1)
}

/// Each node's moves that do not lead back to the root, in byte order. Marks the nodes that end in an excluded string.
fn complete(nodes: &mut [Node]) -> Vec<Vec<(u8, u32)>> {
    let mut moves: Vec<Vec<(u8, u32)>> = vec![Vec::new(); nodes.len()];
    let mut queue = VecDeque::from([(0, 0)]);
    while let Some((node, fallback)) = queue.pop_front() {
        nodes[node].excluded |= nodes[fallback].excluded;
        let children = &nodes[node].children;
        for &(byte, child) in children {
            queue.push_back((child as usize, follow(&moves[fallback], byte).unwrap_or(0) as usize));
        }
        let mut own = [&children[..], &moves[fallback]].concat();
        own.sort_by_key(|edge| edge.0);
        own.dedup_by_key(|edge| edge.0);
        moves[node] = own;
    }
    moves
}

fn state(node: &Node, moves: &[(u8, u32)], nodes: &[Node], resume: u32) -> MachineState {
    let open = |target: u32| !nodes[target as usize].excluded;
    if !node.fires.is_empty() {
        let longer = node.children.iter().filter(|edge| open(edge.1));
        let bytes = longer.map(|&(byte, child)| (byte..=byte, child)).collect();
        return MachineState {
            accepting: false,
            bytes,
            calls: node.fires.iter().map(|&body| (body, resume)).collect(),
        };
    }
    let mut bytes = Vec::with_capacity(moves.len() * 2 + 1);
    let mut unlisted = Some(0);
    for &(byte, target) in moves {
        bytes.extend(unlisted.filter(|&first| first < byte).map(|first| (first..=byte - 1, 0)));
        bytes.push((byte..=byte, target));
        unlisted = byte.checked_add(1);
    }
    bytes.extend(unlisted.map(|first| (first..=u8::MAX, 0)));
    bytes.retain(|edge| open(edge.1));
    MachineState { accepting: true, bytes, calls: Vec::new() }
}

/// Free tokens that are watched for trigger tokens.
pub(crate) struct TokenScan {
    pub(crate) triggers: Vec<(TokenName, ExprId)>,
    pub(crate) excludes: Vec<TokenName>,
    pub(crate) looping: bool,
}

impl TokenScan {
    pub(crate) fn write(self, builder: &mut Builder, origin: Origin) -> ExprId {
        let mut watched = self.excludes;
        let mut calls = Vec::new();
        for (trigger, body) in self.triggers {
            watched.push(trigger.clone());
            let token = builder.tokens(vec![trigger], false, Role::Token.anywhere());
            calls.push((builder.sequence([token, body], PART), u32::from(!self.looping)));
        }
        calls.push((builder.tokens(watched, true, PART), 0));
        let done = MachineState { accepting: true, ..MachineState::default() };
        builder.machine(vec![MachineState { calls, ..done.clone() }, done], origin)
    }
}
