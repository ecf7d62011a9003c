//! Joins a file of tokens and its config files into a [`Vocabulary`].

use std::collections::{HashMap, HashSet};

use tokenizers::{AddedToken, NormalizerWrapper, PreTokenizerWrapper};

use crate::added::AddedTokens;
use crate::config::Config;
use crate::encoder::{Encoder, Pipeline};
use crate::files::{self, File};
use crate::model::Model;
use crate::spelling::Spelling;
use crate::vocabulary::Pieces;
use crate::{Chat, LoadError, TokenId, Vocabulary, tiktoken, tokenizer_json};

/// The end tokens of the common families, for files that name none.
const USUAL_STOPS: &[&str] = &[
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|eom|>",
    "<end_of_turn>",
    "<|return|>",
    "<|call|>",
    "<|observation|>",
    "<|END_OF_TURN_TOKEN|>",
    "<｜end▁of▁sentence｜>",
    "[e~[",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eos|>",
    "<eos>",
    "</s>",
];

/// What either kind of vocabulary file holds.
pub(crate) struct Source {
    pub(crate) spelling: Spelling,
    pub(crate) added: Vec<AddedToken>,
    pub(crate) model: Model,
    pub(crate) normalizer: Option<NormalizerWrapper>,
    pub(crate) pre_tokenizer: Option<PreTokenizerWrapper>,
}

pub(crate) fn load(files: &[File<'_>]) -> Result<Vocabulary, LoadError> {
    let file = files::vocabulary_file(files)?;
    let text = file.text()?;
    let config = Config::read(files)?;
    let source = if text.trim_start().starts_with('{') {
        tokenizer_json::read(file, text)?
    } else if tiktoken::is_tiktoken(text) {
        tiktoken::read(file, text, &config)?
    } else {
        return Err(file.wrong("neither a tokenizer.json nor a tiktoken file: use one of those from the model"));
    };

    let added = AddedTokens::settle(&source.model, &source.added, &config, source.spelling);
    let sorted = added.sorted();
    let entries = source.model.entries();
    let len = entries.len().max(sorted.last().map_or(0, |(id, _)| id.0 as usize + 1));
    let pieces = pieces(entries, source.spelling, &sorted, file.check_size(len as u64)?);
    let model_size = config.model_size.unwrap_or(len);

    let mut caveats = Vec::new();
    if config.model_size.is_none() {
        caveats.push("No config.json gives the model's padded size, so masks are as wide as the tokenizer.");
    }
    let mut stops = unique_below(added.end.into_iter().chain(config.end_ids()), model_size);
    if stops.is_empty() {
        stops = unique_below(USUAL_STOPS.iter().filter_map(|text| added.id(text)), model_size);
        caveats.push(match stops.is_empty() {
            true => "No file names a stop token: add tokenizer_config.json, or set stop_token_ids.",
            false => "No config file names the stop tokens, so they are guessed from their text.",
        });
    }

    let special = sorted.iter().filter(|(_, token)| token.special).map(|(id, _)| *id).collect();
    let recognized = recognized_tokens(&source, &sorted);
    let pipeline = Pipeline::new(source.model, source.normalizer, source.pre_tokenizer, recognized);
    let encoder = Encoder::Pipeline(Box::new(pipeline.map_err(|error| file.invalid(error))?));
    let chat = Chat::read(files, &config, added.roles.clone());
    let (eos, listed, added) = (added.end, added.listed.clone(), sorted.iter().map(|(id, _)| *id).collect());
    Ok(Vocabulary { pieces, special, listed, added, eos, stops, model_size, caveats, encoder, chat })
}

fn pieces<'a>(
    mut entries: Vec<&'a str>,
    spelling: Spelling,
    added: &[(TokenId, &'a AddedToken)],
    len: usize,
) -> Pieces {
    entries.resize(len, "");
    for (id, token) in added {
        entries[id.0 as usize] = &token.content;
    }
    let mut pieces = Pieces::default();
    for entry in entries {
        pieces.push_with(|bytes| spelling.decode(entry, bytes));
    }
    pieces
}

fn unique_below(tokens: impl Iterator<Item = TokenId>, size: usize) -> Vec<TokenId> {
    let mut seen = HashSet::new();
    tokens.filter(|&token| (token.0 as usize) < size && seen.insert(token)).collect()
}

/// The tokens that are cut out of a text whole: the file's, on its terms, and those that only a config adds.
fn recognized_tokens(source: &Source, added: &[(TokenId, &AddedToken)]) -> Vec<(TokenId, AddedToken)> {
    let in_file: HashMap<&str, &AddedToken> = source.added.iter().map(|token| (&*token.content, token)).collect();
    let recognized = added.iter().filter_map(|&(id, token)| {
        let is_new = source.model.id(&token.content).is_none();
        Some((id, in_file.get(&*token.content).copied().or(is_new.then_some(token))?.clone()))
    });
    recognized.collect()
}
