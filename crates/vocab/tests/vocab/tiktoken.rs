//! tiktoken files. `real::llama3` checks a whole one; these are made in Kimi's shape.

use base64::prelude::{BASE64_STANDARD, Engine};
use maskscope_vocab::{LoadError, TokenId, Vocabulary};
use serde_json::json;

use crate::ids;

/// The 256 bytes, then `words`.
fn ranks(words: &[&[u8]]) -> String {
    let tokens = (0..=u8::MAX).map(|byte| vec![byte]).chain(words.iter().map(|word| word.to_vec()));
    tokens.enumerate().map(|(rank, token)| format!("{} {rank}\r\n", BASE64_STANDARD.encode(token))).collect()
}

fn kimi(ranks: &str, first: usize) -> Result<Vocabulary, LoadError> {
    let config = json!({
        "auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", null]},
        "eos_token": "[EOS]",
        "added_tokens_decoder": {
            first.to_string(): {"content": "[EOS]", "special": true},
            (first + 2).to_string(): {"content": "<|tool_call_begin|>", "special": false},
        },
    });
    Vocabulary::from_files(&[("tiktoken.model", ranks), ("tokenizer_config.json", &config.to_string())])
}

#[test]
fn kimi_reserves_ids_and_flags_only_what_its_config_does() {
    let vocabulary = kimi(&ranks(&[b"ab"]), 257).unwrap();
    assert_eq!(vocabulary.len(), 257 + 256);
    assert_eq!(vocabulary.bytes(TokenId(258)), b"<|reserved_token_258|>");
    assert_eq!((ids(vocabulary.special_tokens()), ids(vocabulary.stop_tokens())), (vec![257], vec![257]));
    assert_eq!(ids(&vocabulary.encode("<|tool_call_begin|>abab[EOS]").unwrap()), [259, 256, 256, 257]);
}

#[test]
fn kimi_splits_at_han_and_at_case() {
    let vocabulary = kimi(&ranks(&[b"aB", "a語".as_bytes(), "語".as_bytes(), b"1234"]), 260).unwrap();
    assert_eq!(ids(&vocabulary.encode("aB,a語1234").unwrap()), [97, 66, 44, 97, 258, 49, 50, 51, 52]);
}

#[test]
fn a_cut_off_or_lone_file_is_refused() {
    let (whole, file) = (ranks(&[b"ab"]), "tiktoken.model".to_owned());
    assert_eq!(kimi(&whole[..whole.len() - 3], 257).unwrap_err(), LoadError::CutOff { file: file.clone() });
    assert_eq!(kimi(&whole, 163_584).unwrap_err(), LoadError::CutOff { file: file.clone() });
    assert_eq!(Vocabulary::from_files(&[(&file, &whole)]).unwrap_err(), LoadError::NeedsConfig { file });
    assert!(kimi(&ranks(&[b"a"]), 257).unwrap_err().to_string().contains("no token may appear twice"));
}
