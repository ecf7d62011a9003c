//! Remembers which tokens' bytes each state reads.
//!
//! A mask is kept sparse, as a few of the index's prepared sets plus single tokens, which is far smaller than its bits.

mod search;

use std::ops::Range;

use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use self::search::{Search, Workspace};
use crate::mask::{self, Bits};
use crate::{Automaton, State, TokenIndex};

/// Masks can be found again, so all are dropped once they have grown past this.
const CACHE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct MaskCache {
    by_state: FxHashMap<State, SparseMask>,
    pool: Pool,
    workspace: Workspace,
}

/// The union of a range of the pool's sets and a range of its tokens.
#[derive(Clone)]
struct SparseMask {
    sets: Range<u32>,
    tokens: Range<u32>,
}

/// The parts of every mask, one mask after another.
#[derive(Default)]
struct Pool {
    sets: Vec<Bits>,
    tokens: Vec<TokenId>,
    /// Memory in sets that were made for one mask, or that tables held by this cache may have taken.
    set_bytes: usize,
}

impl MaskCache {
    /// Overwrites `words` with the tokens whose bytes `state` reads.
    pub(crate) fn fill(&mut self, index: &TokenIndex, automaton: &mut Automaton, state: State, words: &mut [u32]) {
        let mask = self.by_state.get(&state).cloned().unwrap_or_else(|| self.add(index, automaton, state));
        self.pool.write(&mask, words);
    }

    #[inline(never)]
    fn add(&mut self, index: &TokenIndex, automaton: &mut Automaton, state: State) -> SparseMask {
        if self.pool.set_bytes + self.pool.tokens.len() * 4 + self.by_state.len() * 64 > CACHE_BYTES {
            *self = Self::default();
        }
        let start = self.pool.end();
        Search { index, automaton, pool: &mut self.pool, workspace: &mut self.workspace }.add_state(state);
        // A long list is larger and slower than one more set.
        if self.pool.since(start).tokens.len() > index.all.len() {
            self.pool.make_dense(start, index.all.len());
        }
        let mask = self.pool.since(start);
        self.by_state.insert(state, mask.clone());
        mask
    }
}

impl Pool {
    fn end(&self) -> (usize, usize) {
        (self.sets.len(), self.tokens.len())
    }

    /// The mask of all that was added since `start`.
    fn since(&self, (sets, tokens): (usize, usize)) -> SparseMask {
        SparseMask { sets: sets as u32..self.sets.len() as u32, tokens: tokens as u32..self.tokens.len() as u32 }
    }

    /// Replaces all that was added since `start` with one set of `width` words.
    fn make_dense(&mut self, start: (usize, usize), width: usize) {
        let mut words = vec![0; width];
        self.write(&self.since(start), &mut words);
        self.sets.truncate(start.0);
        self.tokens.truncate(start.1);
        self.add_own_set(words.into());
    }

    fn add_own_set(&mut self, set: Bits) {
        self.set_bytes += size_of_val(&set[..]);
        self.sets.push(set);
    }

    fn write(&self, mask: &SparseMask, words: &mut [u32]) {
        let mut sets = self.sets[mask.sets.start as usize..mask.sets.end as usize].iter();
        let first = sets.next().map_or(&[][..], |set| &set[..set.len().min(words.len())]);
        words[..first.len()].copy_from_slice(first);
        words[first.len()..].fill(0);
        sets.for_each(|set| mask::unite(words, set));
        for &token in &self.tokens[mask.tokens.start as usize..mask.tokens.end as usize] {
            mask::set(words, token);
        }
    }
}
