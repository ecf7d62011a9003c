//! A grammar's token sets, with their names looked up in a vocabulary.

use maskscope_grammar::{ExprId, TokenName, TokenSet};
use maskscope_vocab::TokenId;

use crate::{TokenIndex, mask};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the grammar names the token {text:?}, which is not a single token of this vocabulary")]
#[non_exhaustive]
pub struct BindError {
    /// The token set that names it.
    pub expr: ExprId,
    pub text: String,
}

pub(super) struct BoundSet {
    pub(super) negated: bool,
    /// Sorted.
    listed: Vec<TokenId>,
}

impl BoundSet {
    pub(super) fn new(expr: ExprId, set: &TokenSet, index: &TokenIndex) -> Result<Self, BindError> {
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

    pub(super) fn contains(&self, token: TokenId) -> bool {
        self.listed.binary_search(&token).is_ok() != self.negated
    }

    pub(super) fn add_to(&self, words: &mut [u32], all: &[u32]) {
        if self.negated {
            let mut others = all.to_vec();
            self.listed.iter().for_each(|&token| mask::clear(&mut others, token));
            mask::unite(words, &others);
        } else {
            self.listed.iter().filter(|&&token| mask::contains(all, token)).for_each(|&token| mask::set(words, token));
        }
    }
}
