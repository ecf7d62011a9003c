//! How a vocabulary meets free text.
//!
//! A machine that scans for a trigger reads nearly every token without leaving itself. Those tokens are a prepared
//! mask, and only the few others are tried against the grammar. Requests for one model family share the table.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use maskscope_grammar::Machine;

use super::TokenIndex;
use super::trie::Trie;
use crate::mask::{self, Bits};

const NO_EDGE: u32 = u32::MAX;

/// A machine less its calls, which is all that the table depends on.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct ByteEdges(Vec<Vec<(RangeInclusive<u8>, u32)>>);

impl ByteEdges {
    pub(super) fn of(machine: &Machine) -> Self {
        Self(machine.states.iter().map(|state| state.bytes.clone()).collect())
    }
}

pub(crate) struct ScanTable {
    next: Vec<[u32; 256]>,
    scans: Vec<OnceLock<Option<Scan>>>,
}

pub(crate) struct Scan {
    /// The tokens that the machine reads whole.
    pub(crate) inside: Bits,
    pub(crate) others: Trie,
}

impl ScanTable {
    /// Larger machines are not prepared: each state takes a kilobyte here.
    pub(crate) const MAX_STATES: usize = 4096;

    pub(super) fn new(index: &TokenIndex, edges: &ByteEdges) -> Self {
        let mut next = vec![[NO_EDGE; 256]; edges.0.len()];
        for (row, edges) in next.iter_mut().zip(&edges.0) {
            for (bytes, target) in edges {
                bytes.clone().for_each(|byte| row[usize::from(byte)] = *target);
            }
        }
        index.charge(size_of_val(&next[..]));
        Self { scans: std::iter::repeat_with(OnceLock::new).take(next.len()).collect(), next }
    }

    /// The scan from a state, unless the machine leaves out too much of the vocabulary for one to help.
    pub(crate) fn scan(&self, index: &TokenIndex, state: u32) -> Option<&Scan> {
        let build = || {
            let mut inside = index.all.to_vec();
            index.oversized.iter().for_each(|&token| mask::clear(&mut inside, token));
            self.clear_others(&index.trie, Trie::ROOT, state, &mut inside);
            let others = index.few_others(&inside)?;
            index.charge(size_of_val(&inside[..]));
            Some(Scan { inside: inside.into(), others })
        };
        self.scans[state as usize].get_or_init(build).as_ref()
    }

    fn clear_others(&self, trie: &Trie, node: usize, state: u32, inside: &mut [u32]) {
        let row = &self.next[state as usize];
        for child in trie.children(node) {
            match row[usize::from(trie.label(child))] {
                NO_EDGE => trie.entries(trie.passing(child)).iter().for_each(|entry| mask::clear(inside, entry.token)),
                _ if trie.children(child).is_empty() => {}
                next => self.clear_others(trie, child, next, inside),
            }
        }
    }
}
