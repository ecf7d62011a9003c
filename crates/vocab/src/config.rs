//! What a model's config files say about its tokens.

use serde_json::{Map, Value};
use tokenizers::AddedToken;

use crate::files::{File, config_file};
use crate::{LoadError, TokenId};

type Object = Map<String, Value>;

/// Where multimodal models keep their language model's config.
const TEXT_CONFIGS: &[&str] = &["/text_config", "/thinker_config/text_config", "/llm_config", "/language_config"];

/// Gemma 3's `config.json` leaves the size to this default of its Transformers class.
const GEMMA3_SIZE: usize = 262_208;

/// The config files, each empty if it was not supplied.
pub(crate) struct Config {
    /// `tokenizer_config.json`, with `special_tokens_map.json` laid over it where Transformers does so.
    pub(crate) tokenizer: Object,
    /// The `added_tokens_decoder`, by ascending id.
    pub(crate) added_tokens: Option<Vec<(u32, AddedToken)>>,
    /// The width of the model's logits.
    pub(crate) model_size: Option<usize>,
    model: Value,
    generation: Option<Object>,
}

impl Config {
    pub(crate) fn read(files: &[File<'_>]) -> Result<Self, LoadError> {
        let (mut tokenizer, mut added_tokens) = (Object::new(), None);
        if let Some(file) = config_file(files, "tokenizer_config.json") {
            tokenizer = file.parse(file.text()?)?;
            added_tokens = tokenizer.get("added_tokens_decoder").map(|tokens| by_id(file, tokens)).transpose()?;
        }
        if let Some(file) = config_file(files, "special_tokens_map.json").filter(|_| added_tokens.is_none()) {
            tokenizer.extend(file.parse::<Object>(file.text()?)?);
        }
        let (mut model, mut model_size) = (Value::Null, None);
        if let Some(file) = config_file(files, "config.json") {
            model = numeric_settings(file)?.into();
            model_size = declared_size(text_config(&model)).map(|size| file.check_size(size)).transpose()?;
        }
        let generation = config_file(files, "generation_config.json").map(numeric_settings).transpose()?;
        Ok(Self { tokenizer, added_tokens, model_size, model, generation })
    }

    /// The Transformers class that the files name, less its `Fast` suffix.
    pub(crate) fn tokenizer_class(&self) -> Option<&str> {
        let named = self.tokenizer.get("tokenizer_class").and_then(Value::as_str);
        Some(named.or(self.model["tokenizer_class"].as_str())?.trim_end_matches("Fast"))
    }

    pub(crate) fn model_type(&self) -> &str {
        self.model["model_type"].as_str().unwrap_or_default()
    }

    pub(crate) fn architecture(&self) -> &str {
        self.model["architectures"][0].as_str().unwrap_or_default()
    }

    /// The generation config's end ids. vLLM derives that config from the model's only when it has no file of its own.
    pub(crate) fn end_ids(&self) -> Vec<TokenId> {
        let ids = match &self.generation {
            Some(generation) => generation.get("eos_token_id"),
            None => [&self.model, text_config(&self.model)]
                .into_iter()
                .find_map(|config| config.get("eos_token_id").filter(|ids| !ids.is_null())),
        };
        let ids = ids.map_or(&[][..], |ids| ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice));
        ids.iter().filter_map(|id| u32::try_from(id.as_u64()?).ok()).map(TokenId).collect()
    }
}

/// Reads a token written as its text, which makes it special, or as an object with its flags.
pub(crate) fn token(value: &Value) -> Option<AddedToken> {
    if let Some(text) = value.as_str() {
        return Some(AddedToken::from(text, true));
    }
    let flag = |name: &str| value[name].as_bool();
    let special = flag("special").unwrap_or(false);
    Some(AddedToken {
        content: value["content"].as_str()?.to_owned(),
        single_word: flag("single_word").unwrap_or(false),
        lstrip: flag("lstrip").unwrap_or(false),
        rstrip: flag("rstrip").unwrap_or(false),
        normalized: flag("normalized").unwrap_or(!special),
        special,
    })
}

fn by_id(file: File<'_>, tokens: &Value) -> Result<Vec<(u32, AddedToken)>, LoadError> {
    let entries = tokens.as_object().into_iter().flatten().map(|(id, value)| {
        let entry = id.parse::<u32>().ok().zip(token(value));
        let (id, token) = entry.ok_or_else(|| file.invalid(format!("added token {id:?} needs an id and a content")))?;
        file.check_size(u64::from(id) + 1)?;
        Ok((id, token))
    });
    let mut tokens = entries.collect::<Result<Vec<_>, _>>()?;
    tokens.sort_by_key(|(id, _)| *id);
    Ok(tokens)
}

/// Python writes `Infinity` and `NaN` into these files (Mamba hybrids do). No setting that is read here holds either.
fn numeric_settings(file: File<'_>) -> Result<Object, LoadError> {
    file.parse(&file.text()?.replace("Infinity", "0").replace("NaN", "0"))
}

fn text_config(model: &Value) -> &Value {
    TEXT_CONFIGS.iter().find_map(|pointer| model.pointer(pointer).filter(|config| config.is_object())).unwrap_or(model)
}

fn declared_size(config: &Value) -> Option<u64> {
    let declared = ["unpadded_vocab_size", "vocab_size", "padded_vocab_size"]
        .into_iter()
        .find_map(|key| config[key].as_u64().filter(|&size| size > 0));
    declared.or((config["model_type"] == "gemma3_text").then_some(GEMMA3_SIZE as u64))
}
