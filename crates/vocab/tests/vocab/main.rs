//! The vocabulary against recorded answers of Transformers and XGrammar, and against damaged files.

mod bpe;
mod builtin;
mod errors;
mod files;
mod real;
mod tiktoken;

use std::path::{Path, PathBuf};

use maskscope_vocab::{LoadError, TokenId, Vocabulary};
use serde_json::{Value, json};

type Files = Vec<(String, Vec<u8>)>;

fn folder(name: &str) -> PathBuf {
    match name {
        "smollm2" => Path::new(env!("CARGO_MANIFEST_DIR")).join("../../public/tokenizers/smollm2"),
        _ => Path::new(&std::env::var("MASKSCOPE_TOKENIZERS").expect("MASKSCOPE_TOKENIZERS is set")).join(name),
    }
}

/// The files of a real tokenizer that have one of these names.
fn real_files(name: &str, wanted: &[&str]) -> Files {
    let folder = folder(name);
    let read = |file: &&str| Some((file.to_string(), std::fs::read(folder.join(file)).ok()?));
    let files: Files = wanted.iter().filter_map(read).collect();
    assert!(!files.is_empty(), "no tokenizer in {}", folder.display());
    files
}

/// A whole `tokenizer.json` of five tokens.
fn tiny() -> Value {
    json!({
        "added_tokens": [{"id": 4, "content": "<|im_end|>", "special": true}],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
        "decoder": {"type": "ByteLevel"},
        "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2, "Ġ": 3}, "merges": [["a", "b"]]},
    })
}

fn load(files: &[(&str, &Value)]) -> Result<Vocabulary, LoadError> {
    Vocabulary::from_files(&files.iter().map(|(name, json)| (name, json.to_string())).collect::<Vec<_>>())
}

fn ids(tokens: &[TokenId]) -> Vec<u32> {
    tokens.iter().map(|token| token.0).collect()
}
