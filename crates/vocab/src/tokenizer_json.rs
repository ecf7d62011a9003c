//! Reads a Hugging Face `tokenizer.json`.
//!
//! The `tokenizers` crate's own reader buffers the model as generic JSON three times over and can panic on a damaged
//! one, so the large tables are read here and handed to its builders.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use tokenizers::models::bpe::{BPE, Merges, Vocab};
use tokenizers::models::unigram::Unigram;
use tokenizers::normalizers::Precompiled;
use tokenizers::{ModelWrapper, NormalizerWrapper, PreTokenizerWrapper};

use crate::LoadError;
use crate::config;
use crate::files::File;
use crate::load::Source;
use crate::spelling::Spelling;

#[derive(Deserialize)]
struct TokenizerJson<'a> {
    #[serde(borrow)]
    model: Option<&'a RawValue>,
    #[serde(default)]
    added_tokens: Vec<Value>,
    #[serde(default)]
    normalizer: Value,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    #[serde(default)]
    decoder: Value,
    /// Only Mistral's `tekken.json` has both of these.
    config: Option<IgnoredAny>,
    vocab: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct ModelJson<'a> {
    #[serde(rename = "type")]
    kind: Option<Cow<'a, str>>,
    #[serde(borrow)]
    vocab: &'a RawValue,
    merges: Option<Vec<Merge>>,
    unk_token: Option<String>,
    unk_id: Option<usize>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    fuse_unk: Option<bool>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
}

pub(crate) fn read(file: File<'_>, text: &str) -> Result<Source, LoadError> {
    let json: TokenizerJson = file.parse(text)?;
    let Some(model) = json.model.filter(|model| model.get().starts_with('{')) else {
        return Err(file.wrong(match json.config.and(json.vocab) {
            Some(_) => "a Mistral tekken file, which Maskscope does not read: use the model's tokenizer.json",
            None => "JSON, but no tokenizer: use the model's tokenizer.json, which has a \"model\" with a \"vocab\"",
        }));
    };
    let model: ModelJson = file.parse(model.get())?;
    let (entries, model) = match (model.kind.as_deref(), model.vocab.get().starts_with('[')) {
        (Some("BPE") | None, false) if model.merges.is_some() => bpe(file, model)?,
        (Some("Unigram") | None, true) => unigram(file, &model)?,
        _ => return Err(file.wrong("neither a BPE nor a Unigram tokenizer: use a generative model's tokenizer.json")),
    };
    let added = json.added_tokens.iter().map(config::token).collect::<Option<_>>();
    Ok(Source {
        spelling: Spelling::detect(&model, &entries, &json.decoder),
        added: added.ok_or_else(|| file.invalid("an added token has no content"))?,
        normalizer: normalizer(&json.normalizer).map_err(|error| file.invalid(error))?,
        pre_tokenizer: json.pre_tokenizer,
        entries,
        model,
    })
}

fn bpe(file: File<'_>, json: ModelJson<'_>) -> Result<(Vec<String>, ModelWrapper), LoadError> {
    let vocab: Vocab = file.parse(json.vocab.get())?;
    let highest = vocab.values().max().ok_or_else(|| file.invalid("its vocabulary is empty"))?;
    let mut entries = vec![String::new(); file.check_size(u64::from(*highest) + 1)?];
    for (entry, &id) in &vocab {
        entries[id as usize].clone_from(entry);
    }

    let merges: Merges = json.merges.into_iter().flatten().map(|Merge(left, right)| (left, right)).collect();
    let prefix = json.continuing_subword_prefix.as_ref().map_or(0, String::len);
    let longest = vocab.keys().map(String::len).max().unwrap_or(0);
    let overruns =
        |(left, right): &&(String, String)| right.get(prefix..).is_none_or(|right| left.len() + right.len() > longest);
    if let Some((left, right)) = merges.iter().find(overruns) {
        return Err(file.invalid(format!("the merge of {left:?} and {right:?} gives no token")));
    }

    let mut builder = BPE::builder()
        .vocab_and_merges(vocab, merges)
        .fuse_unk(json.fuse_unk.unwrap_or(false))
        .byte_fallback(json.byte_fallback.unwrap_or(false))
        .ignore_merges(json.ignore_merges.unwrap_or(false));
    if let Some(token) = json.unk_token {
        builder = builder.unk_token(token);
    }
    if let Some(prefix) = json.continuing_subword_prefix {
        builder = builder.continuing_subword_prefix(prefix);
    }
    if let Some(suffix) = json.end_of_word_suffix {
        builder = builder.end_of_word_suffix(suffix);
    }
    Ok((entries, builder.build().map_err(|error| file.invalid(error))?.into()))
}

fn unigram(file: File<'_>, json: &ModelJson<'_>) -> Result<(Vec<String>, ModelWrapper), LoadError> {
    /// The model keeps its entries in a trie that is dropped recursively.
    const MAX_ENTRY_BYTES: usize = 1024;

    let scored: Vec<(String, f64)> = file.parse(json.vocab.get())?;
    file.check_size(scored.len() as u64)?;
    if scored.is_empty() || scored.iter().any(|(entry, _)| entry.len() > MAX_ENTRY_BYTES) {
        return Err(file.invalid(format!("its vocabulary is empty, or has a token over {MAX_ENTRY_BYTES} bytes")));
    }
    let entries = scored.iter().map(|(entry, _)| entry.clone()).collect();
    let model = Unigram::from(scored, json.unk_id, json.byte_fallback.unwrap_or(false));
    Ok((entries, model.map_err(|error| file.invalid(error))?.into()))
}

fn normalizer(json: &Value) -> serde_json::Result<Option<NormalizerWrapper>> {
    // The wrapper panics on a damaged character map, where the map's own reader returns an error.
    let mut steps = vec![json];
    while let Some(step) = steps.pop() {
        if step["type"] == "Precompiled" {
            serde_json::from_str::<Precompiled>(&step.to_string())?;
        }
        steps.extend(step["normalizers"].as_array().into_iter().flatten());
    }
    serde_json::from_str(&json.to_string())
}

/// A merge, written as `["a", "b"]` or, in older files, `"a b"`.
struct Merge(String, String);

impl<'de> Deserialize<'de> for Merge {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MergeVisitor)
    }
}

struct MergeVisitor;

impl<'de> Visitor<'de> for MergeVisitor {
    type Value = Merge;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a merge of two tokens")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Merge, E> {
        let (left, right) = text.split_once(' ').ok_or_else(|| E::invalid_length(1, &self))?;
        Ok(Merge(left.to_owned(), right.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Merge, A::Error> {
        let merge = pair.next_element()?.zip(pair.next_element()?).map(|(left, right)| Merge(left, right));
        merge.ok_or_else(|| de::Error::invalid_length(1, &self))
    }
}
