//! Reads one token: by its bytes, as a member of a token set, or as the end of the output.

use maskscope_grammar::ExprId;
use maskscope_vocab::TokenId;

use super::Program;
use crate::{Automaton, State};

impl Program {
    pub(crate) fn advance_unchecked(&self, automaton: &mut Automaton, state: State, token: TokenId) -> Option<State> {
        if self.stop_tokens.contains(&token) {
            return self.stops(automaton, state, token).then_some(State::STUCK);
        }
        let (bytes, state) = (self.text(token)?, automaton.begin_token(state));
        let by_bytes = automaton.run(state, bytes).ok().filter(|_| automaton.lookaheads_allow(state, bytes));
        self.join_token_sets(automaton, state, token, by_bytes).map(|next| automaton.end_token(next))
    }

    pub(crate) fn may_stop_unchecked(&self, automaton: &mut Automaton, state: State) -> bool {
        self.stop_tokens.iter().any(|&token| self.stops(automaton, state, token))
    }

    /// From 0.2.9, XGrammar also allows a stop token where reading it would complete the grammar. No lookahead assertion binds it
    /// then, and one whose text is blanked can still fit a token set.
    pub(super) fn stops(&self, automaton: &mut Automaton, state: State, token: TokenId) -> bool {
        if token.0 as usize >= self.vocab_size {
            return false;
        }
        if automaton.is_accepting(state) || !self.grammar.reads_stop_tokens() {
            return automaton.is_accepting(state);
        }
        let by_bytes = self.text(token).and_then(|bytes| automaton.run(state, bytes).ok());
        self.join_token_sets(automaton, state, token, by_bytes).is_some_and(|end| automaton.is_accepting(end))
    }

    /// Joins the state that a token's bytes led to with those after the token sets that hold it.
    #[inline]
    fn join_token_sets(
        &self,
        automaton: &mut Automaton,
        state: State,
        token: TokenId,
        by_bytes: Option<State>,
    ) -> Option<State> {
        if self.token_sets.is_empty() {
            return by_bytes;
        }
        let matching = Vec::from_iter(automaton.token_edges(state).filter(|set| self.token_sets[set].contains(token)));
        if matching.is_empty() {
            return by_bytes.or_else(|| self.swallow(automaton, state, token));
        }
        Some(automaton.follow_token(state, &matching, by_bytes.unwrap_or(State::STUCK)))
    }

    /// In XGrammar, a token that is refused partway is still taken by the last negated token set that its bytes
    /// reached, as if the token had started there.
    pub(super) fn swallow(&self, automaton: &mut Automaton, mut state: State, token: TokenId) -> Option<State> {
        let (_, leading) = self.text(token).filter(|_| self.swallows)?.split_last()?;
        let takes = |set: &ExprId| self.token_sets[set].negated && self.token_sets[set].contains(token);
        let mut last = None;
        for &byte in leading {
            let Some(next) = automaton.step(state, byte) else { break };
            state = next;
            last = automaton.token_edges(state).any(|set| takes(&set)).then_some(state).or(last);
        }
        let matching: Vec<_> = automaton.token_edges(last?).filter(takes).collect();
        Some(automaton.follow_token(last?, &matching, State::STUCK))
    }
}
