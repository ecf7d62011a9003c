//! The part of a tokenizer that has its learned entries, and cuts a word into them.

use tokenizers::Model as _;
use tokenizers::models::unigram::Unigram;

use crate::TokenId;
use crate::bpe::Bpe;

pub(crate) enum Model {
    Bpe(Bpe),
    Unigram(Unigram),
}

impl Model {
    pub(crate) fn id(&self, entry: &str) -> Option<TokenId> {
        match self {
            Self::Bpe(model) => model.lexicon.find(entry).map(|place| model.lexicon.listing.id(place)),
            Self::Unigram(model) => model.token_to_id(entry).map(TokenId),
        }
    }

    /// How many entries there are, which is fewer than their ids if some are unused.
    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Bpe(model) => model.lexicon.count(),
            Self::Unigram(model) => model.get_vocab_size(),
        }
    }

    /// The entries by id, as the file spells them. Empty where an id is unused.
    pub(crate) fn entries(&self) -> Vec<&str> {
        match self {
            Self::Bpe(model) => {
                let listing = &model.lexicon.listing;
                let mut entries = vec![""; listing.highest_id().map_or(0, |highest| highest.0 as usize + 1)];
                (0..listing.len()).for_each(|place| entries[listing.id(place).0 as usize] = listing.text(place));
                entries
            }
            Self::Unigram(model) => model.iter().map(|(entry, _)| entry.as_str()).collect(),
        }
    }

    pub(crate) fn encode(&self, word: &str) -> tokenizers::Result<Vec<TokenId>> {
        match self {
            Self::Bpe(model) => Ok(model.encode(word)?),
            Self::Unigram(model) => Ok(model.tokenize(word)?.iter().map(|token| TokenId(token.id)).collect()),
        }
    }
}
