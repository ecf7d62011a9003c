//! Runs a small automaton over the whole vocabulary, in one pass along the trie's nodes.
//!
//! A walk skips what is refused, but guesses a branch wrong at nearly every node. The sweep takes a node's state from
//! its parent's with no branch, and so is several times as quick wherever most nodes are read.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::trie::Trie;
use crate::mask::{self, Bits};

/// States are numbered as they are met, so that one fits a byte.
const REFUSED: u8 = 0;
const START: u8 = 1;
const UNKNOWN: u8 = u8::MAX;

/// A trie's links, turned round.
pub(super) struct Parents {
    of_nodes: Vec<u32>,
    /// The node at which each of the trie's entries ends.
    of_entries: Vec<u32>,
    /// The nodes beneath each child of the root.
    beneath: Vec<Range<usize>>,
}

pub(crate) struct Swept {
    /// The tokens that are read whole.
    pub(crate) read: Bits,
    states: Vec<u8>,
}

impl Swept {
    /// Whether a node's path is read, and leads back to the first state.
    pub(super) fn returns_at(&self, node: usize) -> bool {
        self.states[node] == START
    }
}

impl Parents {
    pub(super) fn new(trie: &Trie) -> Self {
        let (mut of_nodes, mut of_entries) = (vec![0; trie.node_count()], vec![0; trie.len()]);
        for node in 0..trie.node_count() {
            of_nodes[trie.children(node)].fill(node as u32);
            of_entries[trie.ending_at(node)].fill(node as u32);
        }
        let starts: Vec<_> = trie.children(Trie::ROOT).map(|child| trie.children(child).start).collect();
        let ends = starts.iter().skip(1).copied().chain([trie.node_count()]);
        Self { of_nodes, of_entries, beneath: starts.iter().zip(ends).map(|(&start, end)| start..end).collect() }
    }

    /// Gives `width` words of tokens, or `None` if the automaton has too many states.
    pub(super) fn sweep<S: Copy + Eq + Hash>(
        &self,
        trie: &Trie,
        width: usize,
        start: S,
        step: impl FnMut(S, u8) -> Option<S>,
    ) -> Option<Swept> {
        let mut table = Table::new(start, step);
        let (mut states, mut read) = (vec![REFUSED; trie.node_count()], vec![0; width]);
        for (child, beneath) in trie.children(Trie::ROOT).zip(&self.beneath) {
            states[child] = table.next(START, trie.label(child))?;
            if states[child] == REFUSED {
                continue;
            }
            let links = self.of_nodes[beneath.clone()].iter().zip(trie.labels(beneath.clone()));
            for (node, (&parent, &byte)) in beneath.clone().zip(links) {
                states[node] = table.next(states[parent as usize], byte)?;
            }
            let entries = trie.passing(child);
            for (entry, &node) in trie.entries(entries.clone()).iter().zip(&self.of_entries[entries]) {
                mask::set_if(&mut read, entry.token, states[node as usize] != REFUSED);
            }
        }
        Some(Swept { read: read.into(), states })
    }
}

/// The transitions that have been asked for.
struct Table<S, F> {
    rows: Box<[[u8; 256]; 256]>,
    states: Vec<S>,
    numbers: FxHashMap<S, u8>,
    step: F,
}

impl<S: Copy + Eq + Hash, F: FnMut(S, u8) -> Option<S>> Table<S, F> {
    fn new(start: S, step: F) -> Self {
        let mut rows: Box<[[u8; 256]; 256]> = vec![[UNKNOWN; 256]; 256].try_into().expect("there are 256 rows");
        rows[usize::from(REFUSED)].fill(REFUSED);
        Self { rows, states: vec![start; 2], numbers: FxHashMap::from_iter([(start, START)]), step }
    }

    #[inline]
    fn next(&mut self, from: u8, byte: u8) -> Option<u8> {
        match self.rows[usize::from(from)][usize::from(byte)] {
            UNKNOWN => self.learn(from, byte),
            known => Some(known),
        }
    }

    #[cold]
    fn learn(&mut self, from: u8, byte: u8) -> Option<u8> {
        let number = (self.step)(self.states[usize::from(from)], byte).map_or(REFUSED, |next| {
            *self.numbers.entry(next).or_insert_with(|| {
                self.states.push(next);
                (self.states.len() - 1) as u8
            })
        });
        self.rows[usize::from(from)][usize::from(byte)] = number;
        (number != UNKNOWN).then_some(number)
    }
}
