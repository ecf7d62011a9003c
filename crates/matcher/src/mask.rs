//! Sets of tokens, in XGrammar's layout: token `i` is bit `i % 32` of word `i / 32`.

use std::sync::Arc;

use maskscope_vocab::TokenId;

/// A prepared set of tokens, shared between masks.
pub(crate) type Bits = Arc<[u32]>;

/// The tokens allowed at one step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mask {
    words: Vec<u32>,
    vocab_size: usize,
}

impl Mask {
    /// Takes words in XGrammar's layout. Missing bits are zero, and bits past `vocab_size` are dropped.
    pub fn from_words(mut words: Vec<u32>, vocab_size: usize) -> Self {
        words.resize(vocab_size.div_ceil(32), 0);
        clear_from(&mut words, vocab_size);
        Self { words, vocab_size }
    }

    pub fn vocab_size(&self) -> usize {
        self.vocab_size
    }

    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn contains(&self, token: TokenId) -> bool {
        contains(&self.words, token)
    }

    /// The allowed tokens, by ascending id.
    pub fn iter(&self) -> impl Iterator<Item = TokenId> + '_ {
        tokens(&self.words)
    }

    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// `ceil(vocab_size / 8)` bytes, in which token `i` is bit `i % 8` of byte `i / 8`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened();
        bytes.truncate(self.vocab_size.div_ceil(8));
        bytes
    }
}

#[inline]
fn place(token: TokenId) -> (usize, u32) {
    (token.0 as usize / 32, 1 << (token.0 % 32))
}

pub(crate) fn tokens(words: &[u32]) -> impl Iterator<Item = TokenId> + '_ {
    (0..).zip(words).flat_map(|(index, &word)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| TokenId(index * 32 + rest.trailing_zeros()))
    })
}

pub(crate) fn contains(words: &[u32], token: TokenId) -> bool {
    let (index, bit) = place(token);
    words.get(index).is_some_and(|word| word & bit != 0)
}

/// A token past the end of `words` is ignored, here and below.
#[inline]
pub(crate) fn set(words: &mut [u32], token: TokenId) {
    let (index, bit) = place(token);
    if let Some(word) = words.get_mut(index) {
        *word |= bit;
    }
}

#[inline]
pub(crate) fn clear(words: &mut [u32], token: TokenId) {
    let (index, bit) = place(token);
    if let Some(word) = words.get_mut(index) {
        *word &= !bit;
    }
}

/// As [`set`], with no branch on `condition`.
#[inline]
pub(crate) fn set_if(words: &mut [u32], token: TokenId, condition: bool) {
    if let Some(word) = words.get_mut(place(token).0) {
        *word |= u32::from(condition) << (token.0 % 32);
    }
}

pub(crate) fn unite(words: &mut [u32], other: &[u32]) {
    words.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

/// Clears every token from `first` on.
pub(crate) fn clear_from(words: &mut [u32], first: usize) {
    if let Some((partial, rest)) = words.get_mut(first / 32..).and_then(<[u32]>::split_first_mut) {
        *partial &= !(u32::MAX << (first % 32));
        rest.fill(0);
    }
}
