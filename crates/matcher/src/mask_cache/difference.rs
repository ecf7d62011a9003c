//! A mask from that of a state which most text soon leads to: the start of an undeclared key, or of `[a-z]\w*`.
//!
//! Both states go down the trie together, and only until they meet.

use maskscope_vocab::TokenId;

use super::search::Search;
use super::walk::ANY_LEAD;
use crate::index::Trie;
use crate::{State, mask};

/// States that are still apart after this many nodes are left to a sweep.
const MAX_NODES: usize = 4_000;
/// Within a character or an escape, a state reads at most this many bytes, for at most this long.
const NARROW_BYTES: usize = 64;
const NARROW_STEPS: usize = 6;

struct Difference {
    /// The tokens that the other state may read and ours does not.
    refused: Vec<TokenId>,
    nodes_left: usize,
}

impl Search<'_> {
    pub(super) fn try_difference(&mut self, state: State, other: State) -> Option<()> {
        let mut difference = Difference { refused: self.index.oversized.clone(), nodes_left: MAX_NODES };
        // If this gives up, what it has added is still right.
        self.compare(Trie::ROOT, state, other, &mut difference)?;
        let recipe = self.cache.recipe(self.index, self.automaton, other, false);
        if difference.refused.is_empty() {
            self.found.sets.extend_from_slice(&recipe.sets);
            self.found.tokens.extend_from_slice(&recipe.tokens);
        } else {
            let mut words = recipe.words(self.index);
            difference.refused.into_iter().for_each(|token| mask::clear(&mut words, token));
            self.add_own_set(words.into());
        }
        Some(())
    }

    fn compare(&mut self, node: usize, ours: State, other: State, difference: &mut Difference) -> Option<()> {
        let trie = &self.index.trie;
        let (our_bytes, other_bytes) = (self.automaton.next_bytes(ours), self.automaton.next_bytes(other));
        difference.nodes_left = difference.nodes_left.checked_sub(trie.children(node).len())?;
        for child in trie.children(node) {
            let byte = trie.label(child);
            match (our_bytes.contains(byte), other_bytes.contains(byte)) {
                (true, false) => self.enter(trie, child, ours, &ANY_LEAD),
                (false, true) => {
                    difference.refused.extend(trie.entries(trie.passing(child)).iter().map(|entry| entry.token));
                }
                (true, true) if !trie.children(child).is_empty() => {
                    let [ours, other] = [ours, other].map(|state| self.automaton.follow(state, byte));
                    if !self.are_alike(ours, other, NARROW_STEPS) {
                        self.compare(child, ours, other, difference)?;
                    }
                }
                _ => {}
            }
        }
        Some(())
    }

    /// Whether two states are the same, or read the same few bytes until they are.
    #[inline]
    fn are_alike(&mut self, one: State, other: State, steps: usize) -> bool {
        one == other || self.will_meet(one, other, steps)
    }

    fn will_meet(&mut self, one: State, other: State, steps: usize) -> bool {
        let bytes = self.automaton.next_bytes(one);
        if steps == 0 || bytes.len() > NARROW_BYTES || bytes != self.automaton.next_bytes(other) {
            return false;
        }
        if let Some(&known) = self.cache.workspace.alike.get(&(one, other)) {
            return known;
        }
        let mut last = None;
        let found = bytes.iter().all(|byte| {
            let next = [one, other].map(|state| self.automaton.follow(state, byte));
            last.replace(next) == Some(next) || self.are_alike(next[0], next[1], steps - 1)
        });
        self.cache.bytes += 32;
        self.cache.workspace.alike.insert((one, other), found);
        found
    }
}
