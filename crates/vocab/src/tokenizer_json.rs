//! Reads a Hugging Face `tokenizer.json`.
//!
//! The `tokenizers` crate's own reader buffers the model as generic JSON three times over and can panic on a damaged
//! one. Here the file, which may have tens of megabytes, is read in one pass, and its merges are not copied.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use tokenizers::models::unigram::Unigram;
use tokenizers::normalizers::Precompiled;
use tokenizers::{NormalizerWrapper, PreTokenizerWrapper};

use crate::LoadError;
use crate::bpe::{Bpe, Options};
use crate::config;
use crate::files::File;
use crate::lexicon::{Lexicon, Listing};
use crate::load::Source;
use crate::model::Model;
use crate::spelling::Spelling;

#[derive(Deserialize)]
struct TokenizerJson<'a> {
    #[serde(borrow)]
    model: ModelJson<'a>,
    #[serde(default)]
    added_tokens: Vec<Value>,
    #[serde(default)]
    normalizer: Value,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    #[serde(default)]
    decoder: Value,
}

#[derive(Deserialize)]
struct ModelJson<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    vocab: Entries,
    #[serde(borrow)]
    merges: Option<Vec<Merge<'a>>>,
    unk_token: Option<String>,
    unk_id: Option<usize>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    fuse_unk: Option<bool>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
}

pub(crate) fn read(file: File<'_>, text: &str) -> Result<Source, LoadError> {
    let json: TokenizerJson = file.parse(text).map_err(|error| other_json(file, text).unwrap_or(error))?;
    let model = model(file, json.model)?;
    let added = json.added_tokens.iter().map(config::token).collect::<Option<_>>();
    Ok(Source {
        spelling: Spelling::detect(&model, &json.decoder),
        added: added.ok_or_else(|| file.invalid("an added token has no content"))?,
        normalizer: normalizer(&json.normalizer).map_err(|error| file.invalid(error))?,
        pre_tokenizer: json.pre_tokenizer,
        model,
    })
}

/// Names what the file is, if it is sound JSON with no model.
fn other_json(file: File<'_>, text: &str) -> Option<LoadError> {
    #[derive(Deserialize)]
    struct Outline<'a> {
        #[serde(borrow)]
        model: Option<&'a RawValue>,
        /// Only Mistral's `tekken.json` has both of these.
        config: Option<IgnoredAny>,
        vocab: Option<IgnoredAny>,
    }

    let json: Outline = file.parse(text).ok()?;
    json.model.is_none_or(|model| !model.get().starts_with('{')).then(|| {
        file.wrong(match json.config.and(json.vocab) {
            Some(_) => "a Mistral tekken file, which Maskscope does not read: use the model's tokenizer.json",
            None => "JSON, but no tokenizer: use the model's tokenizer.json, which has a \"model\" with a \"vocab\"",
        })
    })
}

fn model(file: File<'_>, json: ModelJson<'_>) -> Result<Model, LoadError> {
    let byte_fallback = json.byte_fallback.unwrap_or(false);
    match (json.kind.as_deref(), json.vocab, json.merges) {
        (Some("BPE") | None, Entries::Numbered(listing), Some(merges)) => {
            let options = Options {
                unknown: json.unk_token,
                fuses_unknown: json.fuse_unk.unwrap_or(false),
                falls_back_to_bytes: byte_fallback,
                prefers_whole_words: json.ignore_merges.unwrap_or(false),
                prefix: json.continuing_subword_prefix.unwrap_or_default(),
                suffix: json.end_of_word_suffix.unwrap_or_default(),
            };
            bpe(file, listing, &merges, options)
        }
        (Some("Unigram") | None, Entries::Scored(scored), _) => unigram(file, scored, json.unk_id, byte_fallback),
        _ => Err(file.wrong("neither a BPE nor a Unigram tokenizer: use a generative model's tokenizer.json")),
    }
}

fn bpe(file: File<'_>, listing: Listing, merges: &[Merge<'_>], options: Options) -> Result<Model, LoadError> {
    let highest = listing.highest_id().ok_or_else(|| file.invalid("its vocabulary is empty"))?;
    file.check_size(u64::from(highest.0) + 1)?;
    let merges = merges.iter().map(|Merge(left, right)| (&**left, &**right));
    Bpe::new(Lexicon::new(listing), merges, options).map(Model::Bpe).map_err(|error| file.invalid(error))
}

fn unigram(
    file: File<'_>,
    scored: Vec<(String, f64)>,
    unknown: Option<usize>,
    byte_fallback: bool,
) -> Result<Model, LoadError> {
    /// The model keeps its entries in a trie that is dropped recursively.
    const MAX_ENTRY_BYTES: usize = 1024;

    file.check_size(scored.len() as u64)?;
    if scored.is_empty() || scored.iter().any(|(entry, _)| entry.len() > MAX_ENTRY_BYTES) {
        return Err(file.invalid(format!("its vocabulary is empty, or has a token over {MAX_ENTRY_BYTES} bytes")));
    }
    Unigram::from(scored, unknown, byte_fallback).map(Model::Unigram).map_err(|error| file.invalid(error))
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

/// A string, which is copied only if it has an escape.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A model's `vocab`.
enum Entries {
    Numbered(Listing),
    Scored(Vec<(String, f64)>),
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntriesVisitor)
    }
}

struct EntriesVisitor;

impl<'de> Visitor<'de> for EntriesVisitor {
    type Value = Entries;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("tokens with ids or with scores")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries, A::Error> {
        let mut listing = Listing::default();
        while let Some((Text(entry), id)) = map.next_entry()? {
            listing.push(&entry, id);
        }
        Ok(Entries::Numbered(listing))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Entries, A::Error> {
        Deserialize::deserialize(SeqAccessDeserializer::new(list)).map(Entries::Scored)
    }
}

/// A merge, written as `["a", "b"]` or, in older files, `"a b"`.
struct Merge<'a>(Cow<'a, str>, Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Merge<'a> {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MergeVisitor)
    }
}

struct MergeVisitor;

impl<'de> Visitor<'de> for MergeVisitor {
    type Value = Merge<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a merge of two tokens")
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Merge<'de>, E> {
        let (left, right) = text.split_once(' ').ok_or_else(|| E::invalid_length(1, &self))?;
        Ok(Merge(left.into(), right.into()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Merge<'de>, E> {
        let Merge(left, right) = self.visit_borrowed_str(text)?;
        Ok(Merge(left.into_owned().into(), right.into_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Merge<'de>, A::Error> {
        let merge = pair.next_element()?.zip(pair.next_element()?).map(|(Text(left), Text(right))| Merge(left, right));
        merge.ok_or_else(|| de::Error::invalid_length(1, &self))
    }
}
