//! Masks for states that are not in a run yet, but that most text leads into one: the start of an undeclared key, or
//! of `[^/].*`.
//!
//! The answer starts as the run's prepared mask. The trie is walked only until the run begins, to take out what the
//! first characters refuse.

use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use super::TokenIndex;
use super::trie::Trie;
use crate::automaton::ClassId;
use crate::{Automaton, State, mask};

pub(crate) struct RunPrefix<'a> {
    trie: &'a Trie<TokenId>,
    automaton: &'a mut Automaton,
    class: ClassId,
    inside: &'a mut [u32],
    settled: FxHashMap<(State, u32), bool>,
}

impl<'a> RunPrefix<'a> {
    /// `inside` holds the tokens that stay within an endless run of `class`.
    pub(crate) fn new(
        index: &'a TokenIndex,
        automaton: &'a mut Automaton,
        class: ClassId,
        inside: &'a mut [u32],
    ) -> Self {
        Self { trie: &index.trie, automaton, class, inside, settled: FxHashMap::default() }
    }

    pub(crate) fn clear_refused(mut self, state: State) {
        self.visit(Trie::<TokenId>::ROOT, state, 0);
    }

    /// `at` is the state of the class's decoder.
    fn visit(&mut self, node: usize, state: State, at: u32) {
        let reads = self.automaton.reads(state).bytes;
        for child in self.trie.children(node) {
            let byte = self.trie.label(child);
            let Some((_, next_at)) = self.automaton.decoder(self.class).read(at, byte) else { continue };
            if !reads.contains(byte) {
                self.trie.values_from(child).iter().for_each(|&token| mask::clear(self.inside, token));
            } else if !self.trie.children(child).is_empty() {
                let next = self.automaton.follow(state, byte);
                if !self.reads_rest(next, next_at) {
                    self.visit(child, next, next_at);
                }
            }
        }
    }

    /// Whether `state` reads every way to finish the present character, and any number of characters after it.
    fn reads_rest(&mut self, state: State, at: u32) -> bool {
        if let Some(&known) = self.settled.get(&(state, at)) {
            return known;
        }
        let found = if at == 0 {
            self.automaton.endless_class(state) == Some(self.class)
        } else {
            self.automaton.decoder(self.class).state(at).first.iter().all(|byte| {
                let next_at = self.automaton.decoder(self.class).read(at, byte).map_or(0, |read| read.1);
                self.automaton.step(state, byte).is_some_and(|next| self.reads_rest(next, next_at))
            })
        };
        self.settled.insert((state, at), found);
        found
    }
}
