//! Turns text into token ids.

use std::collections::HashMap;

use tokenizers::models::wordlevel::WordLevel;
use tokenizers::pre_tokenizers::metaspace::PrependScheme;
use tokenizers::{
    AddedToken, AddedVocabulary, NormalizerWrapper, OffsetReferential, OffsetType, PreTokenizer, PreTokenizerWrapper,
};
use tokenizers::{normalizers, pre_tokenizers};

use crate::model::Model;
use crate::{EncodeError, TokenId};

/// Where a text stands in the output.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Start,
    Middle,
}

pub(crate) enum Encoder {
    /// A real tokenizer's own rules.
    Pipeline(Box<Pipeline>),
    /// The longest token that fits, for vocabularies that are only a list of pieces.
    LongestMatch { ids: HashMap<Vec<u8>, TokenId>, longest: usize },
}

impl Encoder {
    pub(crate) fn longest_match(pieces: Vec<Vec<u8>>) -> Self {
        let longest = pieces.iter().map(Vec::len).max().unwrap_or(0);
        Self::LongestMatch { ids: pieces.into_iter().zip((0..).map(TokenId)).collect(), longest }
    }

    pub(crate) fn encode(&self, text: &str, place: Place) -> Result<Vec<TokenId>, EncodeError> {
        match self {
            Self::Pipeline(pipeline) => pipeline.encode(text, place).map_err(|error| EncodeError(error.to_string())),
            Self::LongestMatch { ids, longest } => {
                let (mut rest, mut tokens) = (text.as_bytes(), Vec::new());
                while !rest.is_empty() {
                    let found =
                        (1..=rest.len().min(*longest)).rev().find_map(|len| Some((*ids.get(&rest[..len])?, len)));
                    let offset = text.len() - rest.len();
                    let (token, len) = found.ok_or_else(|| EncodeError(format!("no token fits at byte {offset}")))?;
                    tokens.push(token);
                    rest = &rest[len..];
                }
                Ok(tokens)
            }
        }
    }
}

/// The stages of a Hugging Face tokenizer that decide ids. An output is never truncated, padded or wrapped in a
/// template, so the stages that do those things are left out.
pub(crate) struct Pipeline {
    added: AddedVocabulary,
    at_start: Splitter,
    in_middle: Splitter,
    model: Model,
}

struct Splitter {
    normalizer: Option<NormalizerWrapper>,
    pre_tokenizer: Option<PreTokenizerWrapper>,
}

impl Pipeline {
    pub(crate) fn new(
        model: Model,
        normalizer: Option<NormalizerWrapper>,
        pre_tokenizer: Option<PreTokenizerWrapper>,
        added_tokens: Vec<(TokenId, AddedToken)>,
    ) -> tokenizers::Result<Self> {
        let mut added = AddedVocabulary::new();
        // The library takes each added token's id from a model, so it gets one that has only those.
        let ids = added_tokens.iter().map(|(id, token)| (token.content.clone(), id.0)).collect();
        let ids = WordLevel::builder().vocab(ids).build()?;
        added.add_tokens(added_tokens.into_iter().map(|(_, token)| token), &ids, normalizer.as_ref())?;
        let in_middle = Splitter {
            normalizer: normalizer.clone().and_then(without_prepend),
            pre_tokenizer: pre_tokenizer.clone().map(without_prefix_space),
        };
        Ok(Self { added, at_start: Splitter { normalizer, pre_tokenizer }, in_middle, model })
    }

    fn encode(&self, text: &str, place: Place) -> tokenizers::Result<Vec<TokenId>> {
        let splitter = match place {
            Place::Start => &self.at_start,
            Place::Middle => &self.in_middle,
        };
        let mut words = self.added.extract_and_normalize(splitter.normalizer.as_ref(), text);
        if let Some(pre_tokenizer) = &splitter.pre_tokenizer {
            pre_tokenizer.pre_tokenize(&mut words)?;
        }
        let mut tokens = Vec::new();
        for (word, _, added) in words.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match added {
                Some(added) => tokens.extend(added.iter().map(|token| TokenId(token.id))),
                None => tokens.extend(self.model.encode(word)?),
            }
        }
        Ok(tokens)
    }
}

fn without_prepend(normalizer: NormalizerWrapper) -> Option<NormalizerWrapper> {
    match normalizer {
        NormalizerWrapper::Prepend(_) => None,
        NormalizerWrapper::Sequence(steps) => {
            Some(normalizers::Sequence::new(steps.into_iter().filter_map(without_prepend).collect()).into())
        }
        other => Some(other),
    }
}

fn without_prefix_space(pre_tokenizer: PreTokenizerWrapper) -> PreTokenizerWrapper {
    match pre_tokenizer {
        PreTokenizerWrapper::ByteLevel(step) => step.add_prefix_space(false).into(),
        PreTokenizerWrapper::Metaspace(mut step) => {
            step.set_prepend_scheme(PrependScheme::Never);
            step.into()
        }
        PreTokenizerWrapper::Sequence(steps) => {
            pre_tokenizers::sequence::Sequence::new(steps.into_iter().map(without_prefix_space).collect()).into()
        }
        other => other,
    }
}
