//! A program and one cache of it, as one value.

use std::sync::Arc;

use maskscope_grammar::{ExprId, Grammar};
use maskscope_vocab::TokenId;

use crate::{Automaton, BindError, Binding, Cache, Mask, Program, State, TokenIndex};

/// A [`Program`] with a [`Cache`] of its own.
///
/// Its methods are the program's, except that past the limits they mask what they have not seen, and leave it to
/// [`Automaton::check_limits`] to say so. Prefer to ask through [`Matcher::parts`].
pub struct Matcher {
    program: Arc<Program>,
    cache: Cache,
}

impl From<Arc<Program>> for Matcher {
    fn from(program: Arc<Program>) -> Self {
        Self { cache: program.cache(), program }
    }
}

impl Matcher {
    pub fn new(grammar: Arc<Grammar>, index: Arc<TokenIndex>, binding: &Binding) -> Result<Self, BindError> {
        Ok(Arc::new(Program::new(grammar, index, binding)?).into())
    }

    pub fn parts(&mut self) -> (&Arc<Program>, &mut Cache) {
        (&self.program, &mut self.cache)
    }

    pub fn automaton(&mut self) -> &mut Automaton {
        self.cache.automaton()
    }

    pub fn start(&self) -> State {
        self.cache.start()
    }

    pub fn advance(&mut self, state: State, token: TokenId) -> Option<State> {
        self.program.advance_unchecked(self.cache.automaton(), state, token)
    }

    pub fn may_stop(&mut self, state: State) -> bool {
        self.program.may_stop_unchecked(self.cache.automaton(), state)
    }

    pub fn fill_mask(&mut self, state: State, words: &mut [u32]) {
        self.program.fill_mask_unchecked(&mut self.cache, state, words);
    }

    pub fn mask(&mut self, state: State) -> Mask {
        self.program.mask_unchecked(&mut self.cache, state)
    }

    pub fn is_text(&self, token: TokenId) -> bool {
        self.program.is_text(token)
    }

    pub fn token_for(&self, set: ExprId) -> Option<TokenId> {
        self.program.token_for(set)
    }
}
