//! A grammar bound to a vocabulary: which tokens are text, which stop, and which a token edge names.

use std::sync::Arc;

use maskscope_grammar::{Expr, ExprId, Grammar, TokenName, TokenSet};
use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use crate::automaton::{Bound, Parts};
use crate::recipe::Recipes;
use crate::{Automaton, Mask, State, TokenIndex, mask};

/// How a request uses its vocabulary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The width of a mask, padding included.
    pub vocab_size: usize,
    /// Allowed only where they end a whole output.
    pub stop_tokens: Vec<TokenId>,
    /// Whether a special token may spell out its text. If not, it is always masked.
    pub specials_are_text: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the grammar names the token {text:?}, which is not a single token of this vocabulary")]
#[non_exhaustive]
pub struct BindError {
    /// The token set that names it.
    pub expr: ExprId,
    pub text: String,
}

/// Follows a grammar token by token, and gives the mask of any state.
pub struct Matcher {
    automaton: Automaton,
    index: Arc<TokenIndex>,
    recipes: Recipes,
    vocab_size: usize,
    stop_tokens: Vec<TokenId>,
    /// Special tokens that may not spell out their text, sorted.
    blanked: Vec<TokenId>,
    /// Whether any token set is negated, and so can take over in the middle of a token. `max_chars` anywhere in
    /// the grammar turns that off.
    swallows: bool,
    token_sets: FxHashMap<ExprId, BoundSet>,
}

struct BoundSet {
    negated: bool,
    /// Sorted.
    listed: Vec<TokenId>,
}

impl Matcher {
    pub fn new(grammar: Arc<Grammar>, index: Arc<TokenIndex>, binding: &Binding) -> Result<Self, BindError> {
        let mut token_sets = FxHashMap::default();
        for id in grammar.ids() {
            if let Expr::Token(set) = grammar.expr(id) {
                token_sets.insert(id, BoundSet::new(id, set, &index)?);
            }
        }
        let mut blanked =
            if binding.specials_are_text { Vec::new() } else { index.vocabulary().special_tokens().to_vec() };
        blanked.sort();
        Ok(Self {
            automaton: Automaton::new(grammar.clone()),
            recipes: Recipes::new(index.clone()),
            index,
            vocab_size: binding.vocab_size,
            stop_tokens: binding.stop_tokens.clone(),
            blanked,
            swallows: token_sets.values().any(|set| set.negated) && grammar.char_budgets().is_empty(),
            token_sets,
        })
    }

    pub fn automaton(&mut self) -> &mut Automaton {
        &mut self.automaton
    }

    pub fn start(&self) -> State {
        self.automaton.start()
    }

    /// The state after a token, unless it is masked. After a stop token, nothing is allowed.
    pub fn advance(&mut self, state: State, token: TokenId) -> Option<State> {
        if self.stop_tokens.contains(&token) {
            return self.stops(state, token).then_some(State::STUCK);
        }
        let counted = self.automaton.begin_token(state);
        self.read(counted, token).map(|next| self.automaton.end_token(next))
    }

    /// Whether the mask of `state` holds a stop token.
    pub fn may_stop(&mut self, state: State) -> bool {
        (0..self.stop_tokens.len()).any(|position| self.stops(state, self.stop_tokens[position]))
    }

    /// Overwrites `words`, which should hold `ceil(vocab_size / 32)` of them, with the mask of `state`.
    pub fn fill_mask(&mut self, state: State, words: &mut [u32]) {
        let Parts { free, bound } =
            self.automaton.split_by_claims(state).unwrap_or(Parts { free: state, bound: Vec::new() });
        self.recipes.fill(&mut self.automaton, free, words);
        bound.into_iter().for_each(|part| self.add_bound(part, words));
        for edge in self.automaton.token_edges(state) {
            self.token_sets[&edge].add_to(words, &self.index.all);
        }
        if self.swallows {
            let refused: Vec<_> = self.index.all.iter().zip(&*words).map(|(all, allowed)| all & !allowed).collect();
            mask::tokens(&refused)
                .filter(|&token| self.swallow(state, token).is_some())
                .for_each(|token| mask::set(words, token));
        }
        self.blanked.iter().for_each(|&token| mask::clear(words, token));
        for position in 0..self.stop_tokens.len() {
            let token = self.stop_tokens[position];
            if self.stops(state, token) { mask::set(words, token) } else { mask::clear(words, token) }
        }
        mask::clear_from(words, self.vocab_size);
    }

    pub fn mask(&mut self, state: State) -> Mask {
        let mut words = vec![0; self.vocab_size.div_ceil(32)];
        self.fill_mask(state, &mut words);
        Mask::from_words(words, self.vocab_size)
    }

    /// Whether a token is matched against the grammar at all. Stop, padding and blanked special tokens are not.
    pub fn is_text(&self, token: TokenId) -> bool {
        self.has_text(token) && !self.stop_tokens.contains(&token)
    }

    /// The first token that a token set of the grammar allows.
    pub fn token_for(&self, set: ExprId) -> Option<TokenId> {
        let set = self.token_sets.get(&set)?;
        (0..self.vocab_size as u32).map(TokenId).find(|&token| set.contains(token) && self.is_text(token))
    }

    fn has_text(&self, token: TokenId) -> bool {
        (token.0 as usize) < self.vocab_size
            && mask::contains(&self.index.all, token)
            && self.blanked.binary_search(&token).is_err()
    }

    /// XGrammar also allows a stop token where reading it, like any other token, would complete the grammar.
    fn stops(&mut self, state: State, token: TokenId) -> bool {
        if token.0 as usize >= self.vocab_size {
            return false;
        }
        self.automaton.is_accepting(state)
            || self.read(state, token).is_some_and(|end| self.automaton.is_accepting(end))
    }

    fn read(&mut self, state: State, token: TokenId) -> Option<State> {
        // No claim binds a stop token, and one whose text is blanked can still fit a token set.
        let is_stop = self.stop_tokens.contains(&token);
        let bytes = self.has_text(token).then(|| self.index.vocabulary().bytes(token));
        if bytes.is_none() && !is_stop {
            return None;
        }
        let by_bytes = bytes.and_then(|bytes| {
            self.automaton.run(state, bytes).ok().filter(|_| is_stop || self.automaton.claims_allow(state, bytes))
        });
        let edges = self.automaton.token_edges(state);
        let matching: Vec<_> = edges.filter(|edge| self.token_sets[edge].contains(token)).collect();
        if matching.is_empty() {
            return by_bytes.or_else(|| self.has_text(token).then(|| self.swallow(state, token))?);
        }
        Some(self.automaton.follow_token(state, &matching, by_bytes.unwrap_or(State::STUCK)))
    }

    /// In XGrammar, a token that is refused partway is still taken by the last negated token set that its bytes
    /// reached, as if the token had started there.
    fn swallow(&mut self, mut state: State, token: TokenId) -> Option<State> {
        let (_, leading) = self.index.vocabulary().bytes(token).split_last().filter(|_| self.swallows)?;
        let takes = |edge: &ExprId| self.token_sets[edge].negated && self.token_sets[edge].contains(token);
        let mut last = None;
        for &byte in leading {
            let Some(next) = self.automaton.step(state, byte) else { break };
            state = next;
            last = self.automaton.token_edges(state).any(|edge| takes(&edge)).then_some(state).or(last);
        }
        let matching: Vec<_> = self.automaton.token_edges(last?).filter(takes).collect();
        Some(self.automaton.follow_token(last?, &matching, State::STUCK))
    }

    fn add_bound(&mut self, part: Bound, words: &mut [u32]) {
        let [mut doubtful, within_claim] = [part.real, part.claimed].map(|state| {
            let mut tokens = vec![0; words.len()];
            self.recipes.fill(&mut self.automaton, state, &mut tokens);
            tokens
        });
        for ((word, doubt), within) in words.iter_mut().zip(&mut doubtful).zip(within_claim) {
            *word |= *doubt & within;
            *doubt &= !within;
        }
        for token in mask::tokens(&doubtful) {
            if self.automaton.meets_claim(part.claimed, self.index.vocabulary().bytes(token)) {
                mask::set(words, token);
            }
        }
    }
}

impl BoundSet {
    fn new(expr: ExprId, set: &TokenSet, index: &TokenIndex) -> Result<Self, BindError> {
        let bind = |name: &TokenName| match name {
            TokenName::Id(id) => Ok(TokenId(*id)),
            TokenName::Text(text) => {
                index.find(text.as_bytes()).ok_or_else(|| BindError { expr, text: text.to_string() })
            }
        };
        let mut listed = set.tokens.iter().map(bind).collect::<Result<Vec<_>, _>>()?;
        listed.sort();
        Ok(Self { negated: set.negated, listed })
    }

    fn contains(&self, token: TokenId) -> bool {
        self.listed.binary_search(&token).is_ok() != self.negated
    }

    fn add_to(&self, words: &mut [u32], all: &[u32]) {
        if self.negated {
            let mut others = all.to_vec();
            self.listed.iter().for_each(|&token| mask::clear(&mut others, token));
            mask::unite(words, &others);
        } else {
            self.listed.iter().filter(|&&token| mask::contains(all, token)).for_each(|&token| mask::set(words, token));
        }
    }
}
