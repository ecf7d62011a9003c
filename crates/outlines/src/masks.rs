//! Follows tokens through the DFA, and finds each state's mask.

use std::rc::Rc;

use maskscope_analysis::GuidanceMasks;
use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use crate::Failure;
use crate::dfa::{Dfa, State};
use crate::tokens::Tokens;

/// Masks can be found again, so all are dropped once there are this many.
const KEPT_MASKS: usize = 512;

pub(crate) struct Masks {
    dfa: Dfa,
    tokens: Rc<Tokens>,
    /// The last prefix, with the state after each of its tokens.
    path: Vec<(TokenId, State)>,
    known: FxHashMap<State, Vec<u32>>,
}

impl GuidanceMasks for Masks {
    fn fill_mask(&mut self, prefix: &[TokenId], words: &mut [u32]) -> Result<(), String> {
        words.fill(0);
        let Some(state) = self.follow(prefix)? else { return Ok(()) };
        if let Some(known) = self.known.get(&state) {
            words.copy_from_slice(known);
            return Ok(());
        }
        self.find_mask(state, words)?;
        if self.known.len() == KEPT_MASKS {
            self.known.clear();
        }
        self.known.insert(state, words.to_vec());
        Ok(())
    }

    fn refused_byte(&mut self, prefix: &[TokenId], token: TokenId) -> usize {
        let tokens = self.tokens.clone();
        let (mut state, bytes) = (self.follow(prefix).ok().flatten(), tokens.vocabulary.bytes(token));
        let mut is_refused = |&byte: &u8| {
            state = state.and_then(|state| self.dfa.run(state, &[byte]).ok()?);
            state.is_none_or(|state| !self.dfa.is_alive(state).unwrap_or(false))
        };
        // A token can be masked although its bytes could go on: see `find_mask`.
        bytes.iter().position(&mut is_refused).unwrap_or(bytes.len().saturating_sub(1))
    }
}

impl Masks {
    pub(crate) fn new(dfa: Dfa, tokens: Rc<Tokens>) -> Self {
        Self { dfa, tokens, path: Vec::new(), known: FxHashMap::default() }
    }

    /// The state after `prefix`, unless the output has ended.
    fn follow(&mut self, prefix: &[TokenId]) -> Result<Option<State>, Failure> {
        self.path.truncate(self.path.iter().zip(prefix).take_while(|(step, token)| step.0 == **token).count());
        let mut state = self.path.last().map_or(self.dfa.start, |step| step.1);
        for &token in &prefix[self.path.len()..] {
            let bytes = self.tokens.bytes(token);
            let Some(next) = self.dfa.run(state, bytes)?.filter(|_| !bytes.is_empty()) else { return Ok(None) };
            self.path.push((token, next));
            state = next;
        }
        Ok(Some(state))
    }

    fn find_mask(&mut self, state: State, words: &mut [u32]) -> Result<(), Failure> {
        let mut allow = |TokenId(id)| words[id as usize / 32] |= 1 << (id % 32);
        for (token, bytes) in self.tokens.iter() {
            // Outlines masks a token that ends one byte past a whole match, unless it makes a whole match itself. So
            // where a number is the whole output, `.` cannot follow `1`.
            if let Some(next) = self.dfa.run(state, bytes)?
                && (!next.is_match() || self.dfa.is_final(next)?)
            {
                allow(token);
            }
        }
        if self.dfa.is_final(state)? {
            allow(self.tokens.eos);
        }
        Ok(())
    }
}
