//! How a vocabulary meets the opening of a recursive rule.

use super::TokenIndex;
use super::trie::{Entry, Trie};
use crate::mask::{self, Bits};
use crate::{Automaton, State};

/// An opening that reads more of the trie, or is left by more tails, is too slow to prepare.
const MAX_WORK: usize = 12_000;

pub(crate) struct OpeningTable {
    /// The tokens that it reads whole.
    pub(crate) inside: Bits,
    /// What is left of a token at each place where the rule may end.
    pub(crate) tails: Trie,
}

impl OpeningTable {
    pub(super) fn new(index: &TokenIndex, automaton: &mut Automaton, start: State) -> Option<Self> {
        let trie = &index.trie;
        let (mut inside, mut tails) = (vec![0; index.all.len()], Vec::new());
        let (mut waiting, mut work) = (vec![(Trie::ROOT, start)], 0);
        while let Some((node, state)) = waiting.pop() {
            let ending = trie.ending_at(node);
            trie.entries(ending.clone()).iter().for_each(|entry| mask::set(&mut inside, entry.token));
            if automaton.is_accepting(state) {
                let tail = |&entry: &Entry| (&index.vocabulary.bytes(entry.token)[trie.depth(node)..], entry);
                tails.extend(trie.entries(ending.end..trie.passing(node).end).iter().map(tail));
            }
            let read = |child| Some((child, automaton.step(state, trie.label(child))?));
            waiting.extend(trie.children(node).filter_map(read));
            work += 1;
            if work + tails.len() > MAX_WORK {
                return None;
            }
        }
        // Past its limits an automaton refuses what it should read, and other grammars would inherit that.
        automaton.check_limits().ok()?;
        Some(Self { inside: inside.into(), tails: Trie::new(tails) })
    }

    pub(crate) fn bytes_used(&self) -> usize {
        size_of_val(&self.inside[..]) + self.tails.bytes_used()
    }
}
