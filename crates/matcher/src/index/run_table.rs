//! How a vocabulary meets a run of one character class.
//!
//! A token either stays inside the run, which a prepared mask answers, or leaves it at some byte. The tails of those
//! that leave are merged into one small trie for each such byte: `foo",` and `bar",` are both tried as `",`.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::split::Split;
use super::sweep::Swept;
use super::trie::{Entry, Trie, TrieId};
use super::{TokenIndex, characters};
use crate::automaton::Decoder;
use crate::mask::Bits;

pub(crate) struct RunTable {
    decoder: Decoder,
    endless: Swept,
    /// The tokens that stay inside, by the most characters that they may touch.
    inside: Vec<OnceLock<Bits>>,
    exits: Vec<Exit>,
    splits: Mutex<FxHashMap<(TrieId, usize), Arc<Split>>>,
}

#[derive(Default)]
struct Exit {
    count: OnceLock<usize>,
    tails: OnceLock<Box<Trie>>,
}

impl RunTable {
    /// `None` for a class that is too intricate.
    pub(super) fn new(index: &TokenIndex, decoder: &Decoder) -> Option<Self> {
        let endless = index.sweep(0, |at, byte| decoder.read(at, byte).map(|(_, next)| next))?;
        let is_outgrown = |short: &Bits| endless.read.iter().zip(&**short).any(|(read, short)| read & !short != 0);
        let longest = index.at_most.partition_point(is_outgrown).max(1);
        let exits: Vec<_> = std::iter::repeat_with(Exit::default).take(256).collect();
        index.charge(index.trie.node_count() + size_of_val(&endless.read[..]) + size_of_val(&exits[..]));
        let inside = vec![OnceLock::new(); longest + 1];
        Some(Self { decoder: decoder.clone(), endless, inside, exits, splits: Mutex::default() })
    }

    /// The most characters of the class that a token stays inside for, and at least 1.
    fn longest(&self) -> usize {
        self.inside.len() - 1
    }

    /// The tokens that stay inside a run of `length` characters.
    pub(crate) fn inside(&self, index: &TokenIndex, length: u8) -> &Bits {
        let length = usize::from(length);
        if length >= self.longest() {
            return &self.endless.read;
        }
        self.inside[length].get_or_init(|| {
            index.charge(size_of_val(&index.all[..]));
            self.endless.read.iter().zip(&*index.at_most[length]).map(|(read, short)| read & short).collect()
        })
    }

    /// How many tails [`Self::exits`] would hold.
    pub(crate) fn exit_count(&self, index: &TokenIndex, byte: u8) -> usize {
        let count = || self.exit_nodes(index, byte).map(|node| index.trie.passing(node).len()).sum();
        *self.exits[usize::from(byte)].count.get_or_init(count)
    }

    /// The tails that start with `byte` after one or more characters of the class.
    pub(crate) fn exits(&self, index: &TokenIndex, byte: u8) -> &Trie {
        self.exits[usize::from(byte)].tails.get_or_init(|| {
            let tails = Trie::new(self.exit_nodes(index, byte).flat_map(|node| {
                index.trie.entries(index.trie.passing(node)).iter().map(move |&Entry { token, .. }| {
                    let (run, tail) = index.vocabulary.bytes(token).split_at(index.trie.depth(node) - 1);
                    (tail, Entry { token, lead: characters(run) as u8 })
                })
            }));
            index.charge(tails.bytes_used());
            Box::new(tails)
        })
    }

    /// How the keys beneath a node meet a run that starts there.
    pub(crate) fn split(&self, index: &TokenIndex, trie: &Trie, node: usize) -> Arc<Split> {
        let mut splits = self.splits.lock().unwrap_or_else(PoisonError::into_inner);
        let build = || Arc::new(Split::new(index, &self.decoder, trie, node));
        splits.entry((trie.id(), node)).or_insert_with(build).clone()
    }

    fn exit_nodes<'a>(&'a self, index: &'a TokenIndex, byte: u8) -> impl Iterator<Item = usize> + 'a {
        let edges = index.inner_edges[usize::from(byte)].iter();
        edges.filter(|edge| self.endless.returns_at(edge.0 as usize)).map(|edge| edge.1 as usize)
    }
}
