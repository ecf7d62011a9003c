//! The added tokens, and which of them are special, as Transformers settles them when it loads a model.
//!
//! Three sources have a say: the vocabulary's file, the config, and the defaults of the tokenizer class. vLLM hides
//! exactly the tokens that end up special from JSON, regex and EBNF grammars, so one flag changes masks.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tokenizers::AddedToken;

use crate::TokenId;
use crate::config::{self, Config};
use crate::model::Model;
use crate::spelling::Spelling;

/// A Transformers class that rebuilds the tokenizer with named tokens of its own.
struct Class {
    names: &'static [&'static str],
    /// Prefixes of the `model_type`s that get this class when the files name none.
    model_types: &'static [&'static str],
    defaults: &'static [(&'static str, &'static str)],
}

const END_OF_TEXT: &str = "<|endoftext|>";

#[rustfmt::skip]
const CLASSES: &[Class] = &[
    Class {
        names: &["GemmaTokenizer"],
        model_types: &["gemma2", "gemma3"],
        defaults: &[
            ("bos_token", "<bos>"), ("eos_token", "<eos>"), ("unk_token", "<unk>"), ("pad_token", "<pad>"),
            ("mask_token", "<mask>"),
        ],
    },
    Class {
        names: &["Qwen2Tokenizer", "Qwen3_5Tokenizer"],
        model_types: &["qwen2", "qwen3"],
        defaults: &[("eos_token", END_OF_TEXT), ("unk_token", END_OF_TEXT), ("pad_token", END_OF_TEXT)],
    },
    Class {
        names: &["GPT2Tokenizer", "CodeGenTokenizer"],
        model_types: &["gpt2", "starcoder2"],
        defaults: &[("bos_token", END_OF_TEXT), ("eos_token", END_OF_TEXT), ("unk_token", END_OF_TEXT)],
    },
    Class {
        names: &["GPTNeoXTokenizer"],
        model_types: &["gpt_neox", "mamba"],
        defaults: &[
            ("bos_token", END_OF_TEXT), ("eos_token", END_OF_TEXT), ("unk_token", END_OF_TEXT),
            ("pad_token", "<|padding|>"),
        ],
    },
    Class {
        names: &["LlamaTokenizer"],
        model_types: &[],
        defaults: &[("bos_token", "<s>"), ("eos_token", "</s>"), ("unk_token", "<unk>")],
    },
    Class {
        names: &["CohereTokenizer"],
        model_types: &["cohere"],
        defaults: &[
            ("bos_token", "<BOS_TOKEN>"), ("eos_token", "<|END_OF_TURN_TOKEN|>"), ("unk_token", "<UNK>"),
            ("sep_token", "<SEP>"), ("pad_token", "<PAD>"), ("cls_token", "<CLS>"), ("mask_token", "<MASK_TOKEN>"),
        ],
    },
];

/// The order in which named tokens that the vocabulary lacks get their ids.
const STANDARD_NAMES: &[&str] =
    &["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

/// Added tokens with their ids. One that the model's vocabulary has keeps its id; the rest are numbered after it.
pub(crate) struct AddedTokens {
    by_text: HashMap<String, (TokenId, AddedToken)>,
    next_id: u32,
    /// The token that the config or the class names as `eos_token`.
    pub(crate) end: Option<TokenId>,
    /// Each role, such as `bos_token`, with its token's text.
    pub(crate) roles: Vec<(String, String)>,
    /// The tokens with a role, and those that the config lists as special beside them.
    pub(crate) listed: Vec<TokenId>,
}

impl AddedTokens {
    /// Settles the tokens of a file that lists `in_file` beside `model`'s own.
    pub(crate) fn settle(model: &Model, in_file: &[AddedToken], config: &Config, spelling: Spelling) -> Self {
        let class = class(config, spelling);
        let named = named_tokens(config, class);
        let is_named: HashSet<&str> = named.iter().map(|(_, token)| token.content.as_str()).collect();
        let roles = named.iter().map(|(role, token)| ((*role).to_owned(), token.content.clone())).collect();
        let next_id = model.count() as u32;
        let mut added = Self { by_text: HashMap::new(), next_id, end: None, roles, listed: Vec::new() };

        if class.is_none() {
            in_file.iter().for_each(|token| added.insert(model, token.clone()));
        }
        let listed: Vec<&AddedToken> = match &config.added_tokens {
            Some(tokens) => tokens.iter().map(|(_, token)| token).collect(),
            None => in_file.iter().collect(),
        };
        for token in listed {
            added.insert(model, token.clone().special(token.special || is_named.contains(token.content.as_str())));
        }
        // A token that is already there keeps its flag, so an "additional special token" need not be special.
        for token in named.iter().map(|(_, token)| token.clone().special(true)).chain(unnamed_tokens(config)) {
            if !added.by_text.contains_key(&token.content) {
                added.insert(model, token.clone());
            }
            added.listed.extend(added.id(&token.content));
        }
        let end = named.iter().find(|(name, _)| *name == "eos_token");
        added.end = end.and_then(|(_, token)| added.id(&token.content));
        added
    }

    fn insert(&mut self, model: &Model, token: AddedToken) {
        if token.content.is_empty() {
            return;
        }
        let known = self.id(&token.content).or_else(|| model.id(&token.content));
        let id = known.unwrap_or_else(|| {
            self.next_id += 1;
            TokenId(self.next_id - 1)
        });
        self.by_text.insert(token.content.clone(), (id, token));
    }

    pub(crate) fn id(&self, text: &str) -> Option<TokenId> {
        self.by_text.get(text).map(|(id, _)| *id)
    }

    /// The tokens by ascending id.
    pub(crate) fn sorted(&self) -> Vec<(TokenId, &AddedToken)> {
        let mut tokens: Vec<_> = self.by_text.values().map(|(id, token)| (*id, token)).collect();
        tokens.sort_unstable_by_key(|(id, _)| *id);
        tokens
    }
}

fn class(config: &Config, spelling: Spelling) -> Option<&'static Class> {
    match config.tokenizer_class() {
        // Transformers distrusts this name on a byte-level vocabulary, such as DeepSeek's.
        Some("LlamaTokenizer") if spelling == Spelling::ByteLevel => None,
        Some(name) => CLASSES.iter().find(|class| class.names.contains(&name)),
        None => CLASSES.iter().find(|class| class.model_types.iter().any(|kind| config.model_type().starts_with(kind))),
    }
}

/// The tokens with a role, such as `eos_token` or `image_token`. A `null` in the config cancels the class's default.
fn named_tokens<'a>(config: &'a Config, class: Option<&Class>) -> Vec<(&'a str, AddedToken)> {
    let standard = STANDARD_NAMES.iter().filter_map(|&name| {
        let token = match config.tokenizer.get(name) {
            Some(value) => config::token(value)?,
            None => AddedToken::from(class?.defaults.iter().find(|(role, _)| *role == name)?.1, true),
        };
        Some((name, token))
    });
    let extra = config.tokenizer.get("extra_special_tokens").and_then(Value::as_object);
    let custom =
        config.tokenizer.iter().filter(|(key, _)| key.ends_with("_token") && !STANDARD_NAMES.contains(&&***key));
    let custom = custom.chain(extra.into_iter().flatten());
    standard.chain(custom.filter_map(|(name, value)| Some((name.as_str(), config::token(value)?)))).collect()
}

fn unnamed_tokens(config: &Config) -> impl Iterator<Item = AddedToken> {
    let list = |key| config.tokenizer.get(key).and_then(Value::as_array).filter(|list| !list.is_empty());
    list("extra_special_tokens").or(list("additional_special_tokens")).into_iter().flatten().filter_map(config::token)
}
