//! How a vocabulary meets a run of one character class.
//!
//! A token either stays inside the run, which a prepared mask answers, or leaves it at some byte. The tails of those
//! that leave are merged into one small trie for each such byte: `foo",` and `bar",` are both tried as `",`.

use std::sync::OnceLock;

use maskscope_vocab::TokenId;

use super::TokenIndex;
use super::trie::Trie;
use crate::automaton::Decoder;
use crate::mask::{self, Bits};

pub(crate) struct RunTable {
    /// For each node of the vocabulary's trie whose path is whole characters of the class, how many. Otherwise 0.
    lengths: Vec<u8>,
    /// The tokens that stay inside, by the number of characters that they touch.
    by_length: Vec<Vec<TokenId>>,
    inside: Vec<OnceLock<Bits>>,
    exits: Vec<Exit>,
    outside: OnceLock<Option<Trie<TokenId>>>,
}

#[derive(Default)]
struct Exit {
    count: OnceLock<usize>,
    tails: OnceLock<Trie<(TokenId, u8)>>,
}

impl RunTable {
    pub(super) fn new(index: &TokenIndex, decoder: &Decoder) -> Self {
        let mut table = Self {
            lengths: vec![0; index.trie.node_count()],
            by_length: vec![Vec::new(); 2],
            inside: Vec::new(),
            exits: std::iter::repeat_with(Exit::default).take(256).collect(),
            outside: OnceLock::new(),
        };
        table.measure(&index.trie, decoder, Trie::<TokenId>::ROOT, 0, 0);
        table.inside.resize_with(table.by_length.len(), OnceLock::new);
        let listed: usize = table.by_length.iter().map(|tokens| size_of_val(&tokens[..])).sum();
        index.charge(table.lengths.len() + listed + size_of_val(&table.exits[..]));
        table
    }

    /// Visits the children of `node`, whose path is `whole` characters and has left the decoder in state `at`.
    fn measure(&mut self, trie: &Trie<TokenId>, decoder: &Decoder, node: usize, whole: u8, at: u32) {
        for child in trie.children(node) {
            let Some((_, next)) = decoder.read(at, trie.label(child)) else { continue };
            let touched = usize::from(whole) + 1;
            if touched == self.by_length.len() {
                self.by_length.push(Vec::new());
            }
            self.by_length[touched].extend(trie.values_at(child).iter().copied());
            if next == 0 {
                self.lengths[child] = whole + 1;
            }
            if !trie.children(child).is_empty() {
                self.measure(trie, decoder, child, whole + u8::from(next == 0), next);
            }
        }
    }

    /// The most characters of the class that any token starts with, and at least 1.
    pub(crate) fn longest(&self) -> u8 {
        (self.by_length.len() - 1) as u8
    }

    /// The tokens that stay inside a run of `length` characters.
    pub(crate) fn inside(&self, index: &TokenIndex, length: u8) -> &Bits {
        let length = usize::from(length.min(self.longest()));
        self.inside[length].get_or_init(|| {
            let built = (0..self.inside.len()).filter_map(|other| Some((other, self.inside[other].get()?)));
            let nearest = built.min_by_key(|(other, _)| other.abs_diff(length));
            let (from, mut words) = nearest.map_or((0, vec![0; index.all.len()]), |(at, bits)| (at, bits.to_vec()));
            for &token in self.by_length[from.min(length) + 1..=from.max(length)].iter().flatten() {
                mask::flip(&mut words, token);
            }
            index.charge(size_of_val(&words[..]));
            words.into()
        })
    }

    /// The tokens that leave an endless run, if they are few.
    pub(crate) fn outside(&self, index: &TokenIndex) -> Option<&Trie<TokenId>> {
        self.outside.get_or_init(|| index.few_others(self.inside(index, u8::MAX))).as_ref()
    }

    /// How many tails [`Self::exits`] would hold.
    pub(crate) fn exit_count(&self, index: &TokenIndex, byte: u8) -> usize {
        let count = || self.exit_edges(index, byte).map(|(_, child)| index.trie.values_from(child).len()).sum();
        *self.exits[usize::from(byte)].count.get_or_init(count)
    }

    /// The tails that start with `byte` after one or more characters of the class, each with its token and the
    /// number of those characters.
    pub(crate) fn exits(&self, index: &TokenIndex, byte: u8) -> &Trie<(TokenId, u8)> {
        self.exits[usize::from(byte)].tails.get_or_init(|| {
            let tails = Trie::new(self.exit_edges(index, byte).flat_map(|(parent, child)| {
                let (offset, length) = (index.trie.depth(parent), self.lengths[parent]);
                let tokens = index.trie.values_from(child).iter();
                tokens.map(move |&token| (&index.vocabulary.bytes(token)[offset..], (token, length)))
            }));
            index.charge(tails.bytes_used());
            tails
        })
    }

    fn exit_edges<'a>(&'a self, index: &'a TokenIndex, byte: u8) -> impl Iterator<Item = (usize, usize)> + 'a {
        let edges = index.inner_edges[usize::from(byte)].iter();
        edges.map(|&(parent, child)| (parent as usize, child as usize)).filter(|&(parent, _)| self.lengths[parent] > 0)
    }
}
