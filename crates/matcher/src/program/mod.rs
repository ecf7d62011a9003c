//! A grammar bound to a vocabulary: which tokens are text, which stop, and which a token set names.

mod advance;
mod fill;
mod token_set;

use std::sync::Arc;

use maskscope_grammar::{Expr, ExprId, Grammar};
use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

pub use self::token_set::BindError;
use self::token_set::BoundSet;
use crate::automaton::Shape;
use crate::mask_cache::MaskCache;
use crate::{Automaton, Mask, State, TokenIndex, TooComplex, mask};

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

/// Follows a grammar token by token, and gives the mask of any state. It never changes, so threads can share it, each
/// with a [`Cache`] of its own.
///
/// # Panics
///
/// Methods panic when they are given another program's cache.
pub struct Program {
    grammar: Arc<Grammar>,
    shape: Arc<Shape>,
    index: Arc<TokenIndex>,
    vocab_size: usize,
    stop_tokens: Vec<TokenId>,
    /// Special tokens that may not spell out their text, sorted.
    blanked: Vec<TokenId>,
    /// Whether any token set is negated, and so can take over in the middle of a token. `max_chars` anywhere in
    /// the grammar turns that off.
    swallows: bool,
    token_sets: FxHashMap<ExprId, BoundSet>,
}

/// The states, transitions and masks of a [`Program`] that one thread has met. A [`State`] means something only to the
/// cache that gave it. Once a cache is [`TooComplex`] it stays so; a new one starts afresh.
pub struct Cache {
    automaton: Automaton,
    masks: MaskCache,
}

impl Cache {
    /// The state before any token.
    pub fn start(&self) -> State {
        self.automaton.start()
    }

    /// For questions about bytes, and about the grammar's pieces.
    pub fn automaton(&mut self) -> &mut Automaton {
        &mut self.automaton
    }
}

impl Program {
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
            shape: Arc::new(Shape::new(&grammar)),
            swallows: token_sets.values().any(|set| set.negated) && grammar.char_budgets().is_empty(),
            grammar,
            index,
            vocab_size: binding.vocab_size,
            stop_tokens: binding.stop_tokens.clone(),
            blanked,
            token_sets,
        })
    }

    pub fn cache(&self) -> Cache {
        Cache {
            automaton: Automaton::with_shape(self.grammar.clone(), self.shape.clone()),
            masks: MaskCache::default(),
        }
    }

    /// The state after a token, unless it is masked. After a stop token, nothing is allowed.
    #[inline]
    pub fn advance(&self, cache: &mut Cache, state: State, token: TokenId) -> Result<Option<State>, TooComplex> {
        self.within_limits(cache, |cache| self.advance_unchecked(&mut cache.automaton, state, token))
    }

    /// Whether the mask of `state` holds a stop token.
    pub fn may_stop(&self, cache: &mut Cache, state: State) -> Result<bool, TooComplex> {
        self.within_limits(cache, |cache| self.may_stop_unchecked(&mut cache.automaton, state))
    }

    /// Overwrites `words`, which should hold `ceil(vocab_size / 32)` of them, with the mask of `state`.
    #[inline]
    pub fn fill_mask(&self, cache: &mut Cache, state: State, words: &mut [u32]) -> Result<(), TooComplex> {
        self.within_limits(cache, |cache| self.fill_mask_unchecked(cache, state, words))
    }

    pub fn mask(&self, cache: &mut Cache, state: State) -> Result<Mask, TooComplex> {
        self.within_limits(cache, |cache| self.mask_unchecked(cache, state))
    }

    /// Whether a token is matched against the grammar at all. Stop, padding and blanked special tokens are not.
    pub fn is_text(&self, token: TokenId) -> bool {
        self.text(token).is_some() && !self.stop_tokens.contains(&token)
    }

    /// The first token that a token set of the grammar allows.
    pub fn token_for(&self, set: ExprId) -> Option<TokenId> {
        let set = self.token_sets.get(&set)?;
        (0..self.vocab_size as u32).map(TokenId).find(|&token| set.contains(token) && self.is_text(token))
    }

    /// Past its limits an automaton gets stuck rather than fail, which keeps errors out of its inner loops. So an
    /// answer stands only if the limits still hold after it.
    #[inline]
    fn within_limits<T>(&self, cache: &mut Cache, ask: impl FnOnce(&mut Cache) -> T) -> Result<T, TooComplex> {
        assert!(cache.automaton.has_shape(&self.shape), "this cache belongs to another program");
        let answer = ask(cache);
        cache.automaton.check_limits().map(|()| answer)
    }

    /// The bytes that a token spells, unless it is padding or blanked.
    #[inline]
    fn text(&self, token: TokenId) -> Option<&[u8]> {
        let has_text = (token.0 as usize) < self.vocab_size
            && mask::contains(&self.index.all, token)
            && self.blanked.binary_search(&token).is_err();
        has_text.then(|| self.index.vocabulary().bytes(token))
    }
}
