//! Remembers which tokens' bytes each state reads.
//!
//! A mask is kept as a recipe, a few of the index's prepared sets plus single tokens, which is far smaller than its bits.

mod difference;
mod search;
mod walk;

use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use self::search::{Search, Workspace};
use crate::mask::{self, Bits};
use crate::{Automaton, State, TokenIndex};

/// Masks can be found again, so all are dropped once they have grown past this.
const CACHE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct MaskCache {
    by_state: FxHashMap<State, Recipe>,
    /// Memory in the recipes, and in tables that only this cache may still hold.
    bytes: usize,
    workspace: Workspace,
}

/// The union of some sets and some tokens.
#[derive(Clone, Default)]
struct Recipe {
    sets: Vec<Bits>,
    tokens: Vec<TokenId>,
}

impl MaskCache {
    /// Overwrites `words` with the tokens whose bytes `state` reads.
    pub(crate) fn fill(&mut self, index: &TokenIndex, automaton: &mut Automaton, state: State, words: &mut [u32]) {
        if let Some(recipe) = self.by_state.get(&state) {
            return recipe.write(words);
        }
        if self.bytes > CACHE_BYTES {
            *self = Self::default();
        }
        self.recipe(index, automaton, state, true).write(words);
    }

    /// With `may_borrow`, the mask may be found from that of another state, which then may not.
    #[inline(never)]
    fn recipe(&mut self, index: &TokenIndex, automaton: &mut Automaton, state: State, may_borrow: bool) -> &Recipe {
        if !self.by_state.contains_key(&state) {
            let found = std::mem::take(&mut self.workspace.spare);
            let mut search = Search { index, automaton, cache: self, found };
            search.add_state(state, may_borrow);
            // A long list is larger and slower than one more set.
            if search.found.tokens.len() > index.all.len() {
                let words = std::mem::take(&mut search.found).words(index);
                search.add_own_set(words.into());
            }
            let mut found = search.found;
            self.bytes += 128 + size_of_val(&found.tokens[..]);
            self.by_state.insert(state, found.clone());
            found.sets.clear();
            found.tokens.clear();
            self.workspace.spare = found;
        }
        &self.by_state[&state]
    }
}

impl Recipe {
    fn words(&self, index: &TokenIndex) -> Vec<u32> {
        let mut words = vec![0; index.all.len()];
        self.write(&mut words);
        words
    }

    fn write(&self, words: &mut [u32]) {
        let mut sets = self.sets.iter();
        let first = sets.next().map_or(&[][..], |set| &set[..set.len().min(words.len())]);
        words[..first.len()].copy_from_slice(first);
        words[first.len()..].fill(0);
        sets.for_each(|set| mask::unite(words, set));
        self.tokens.iter().for_each(|&token| mask::set(words, token));
    }
}
