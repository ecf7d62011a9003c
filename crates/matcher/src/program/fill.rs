//! Puts a mask together: the tokens whose bytes are read, those of token sets, and the stop tokens.

use super::{Cache, Program};
use crate::automaton::{Asserted, Parts};
use crate::{Mask, State, mask};

impl Program {
    pub(crate) fn mask_unchecked(&self, cache: &mut Cache, state: State) -> Mask {
        let mut words = vec![0; self.vocab_size.div_ceil(32)];
        self.fill_mask_unchecked(cache, state, &mut words);
        Mask::from_words(words, self.vocab_size)
    }

    pub(crate) fn fill_mask_unchecked(&self, cache: &mut Cache, state: State, words: &mut [u32]) {
        match cache.automaton.split_by_lookahead(state) {
            None => self.fill_by_bytes(cache, state, words),
            Some(Parts { free, asserted }) => {
                self.fill_by_bytes(cache, free, words);
                asserted.into_iter().for_each(|part| self.add_asserted(cache, part, words));
            }
        }
        let automaton = &mut cache.automaton;
        for set in automaton.token_edges(state) {
            self.token_sets[&set].add_to(words, &self.index.all);
        }
        if self.swallows {
            let refused: Vec<_> = self.index.all.iter().zip(&*words).map(|(all, allowed)| all & !allowed).collect();
            mask::tokens(&refused)
                .filter(|&token| self.swallow(automaton, state, token).is_some())
                .for_each(|token| mask::set(words, token));
        }
        self.blanked.iter().for_each(|&token| mask::clear(words, token));
        for &token in &self.stop_tokens {
            if self.stops(automaton, state, token) { mask::set(words, token) } else { mask::clear(words, token) }
        }
        mask::clear_from(words, self.vocab_size);
    }

    fn fill_by_bytes(&self, cache: &mut Cache, state: State, words: &mut [u32]) {
        cache.masks.fill(&self.index, &mut cache.automaton, state, words);
    }

    /// Adds the tokens that both the grammar and a lookahead assertion allow.
    fn add_asserted(&self, cache: &mut Cache, part: Asserted, words: &mut [u32]) {
        let [mut doubtful, within_lookahead] = [part.real, part.assumed].map(|state| {
            let mut tokens = vec![0; words.len()];
            self.fill_by_bytes(cache, state, &mut tokens);
            tokens
        });
        for ((word, doubt), within) in words.iter_mut().zip(&mut doubtful).zip(within_lookahead) {
            *word |= *doubt & within;
            *doubt &= !within;
        }
        for token in mask::tokens(&doubtful) {
            if cache.automaton.meets_lookahead(part.assumed, self.index.vocabulary().bytes(token)) {
                mask::set(words, token);
            }
        }
    }
}
