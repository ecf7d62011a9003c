//! Files that are damaged, too large or something else.

use maskscope_vocab::{LoadError, MAX_FILE_BYTES, Vocabulary};
use serde_json::{Value, json};

use crate::{load, tiny};

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    Vocabulary::from_files(&[("t", bytes)]).unwrap_err().to_string()
}

#[test]
fn each_wrong_file_is_named() {
    let cases: &[(&[u8], &str)] = &[
        (b"", "t is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "t is a Git LFS pointer"),
        (b"\n\x0e\n\x05<unk>\x15\0\0\0\0\x18\x02", "t is a SentencePiece model"),
        (b"<!doctype html>", "t is a web page"),
        (b"\xFF\xFE{\0}\0", "t is UTF-16"),
        (b"\x1F\x8B\x08", "t is an archive"),
        (b"GGUF\x03\0\xFF\xFF", "t is a binary file"),
        (b"Entry not found", "t is neither a tokenizer.json nor a tiktoken file"),
        (br#"{"eos_token": "</s>"}"#, "t is JSON, but no tokenizer"),
        (br#"{"model": "qwen", "tools": []}"#, "t is JSON, but no tokenizer"),
        (br#"{"config": {}, "vocab": []}"#, "t is a Mistral tekken file"),
        (br#"{"model": {"type": "WordPiece", "vocab": {"a": 0}}}"#, "t is neither a BPE nor a Unigram"),
        (b"{\n\"model\": nope}", "t is not a valid tokenizer file: expected ident at line 2"),
    ];
    for (bytes, start) in cases {
        assert!(refusal(bytes).starts_with(start), "{}", refusal(bytes));
    }
    assert_eq!(load(&[("tokenizer_config.json", &json!({}))]).unwrap_err(), LoadError::NoVocabulary);
}

#[test]
fn a_file_cut_anywhere_is_called_cut_off() {
    let whole = tiny().to_string().into_bytes();
    for end in 1..whole.len() {
        assert_eq!(refusal(&whole[..end]), "t is cut off: download it again", "at {end}");
    }
}

#[test]
fn sizes_past_the_limits_are_refused() {
    assert_eq!(refusal(vec![0; MAX_FILE_BYTES + 1]), "t is larger than the limit of 128 MiB");
    let mut far_id = tiny();
    far_id["model"]["vocab"]["z"] = u32::MAX.into();
    assert_eq!(refusal(far_id.to_string()), "t asks for 4294967296 tokens; the limit is 2097152");
    let wide = load(&[("t", &tiny()), ("config.json", &json!({"vocab_size": 1u64 << 40}))]);
    assert!(matches!(wide, Err(LoadError::TooManyTokens { file, .. }) if file == "config.json"));
    assert!(refusal(format!("{{\"decoder\": {}", "[".repeat(5000))).contains("recursion limit"));
}

#[test]
fn damage_that_panics_the_library_is_an_error() {
    let damage = [
        ("/model/merges", json!([["ab", "ab"]])),
        ("/model", json!({"vocab": {"a": 0, "é": 1}, "merges": ["a é"], "continuing_subword_prefix": "#"})),
        ("/normalizer", json!({"type": "Sequence", "normalizers": [{"type": "Precompiled"}]})),
    ];
    for (pointer, value) in damage {
        let mut file = tiny();
        file["normalizer"] = Value::Null;
        *file.pointer_mut(pointer).unwrap() = value;
        assert!(matches!(load(&[("t", &file)]), Err(LoadError::Invalid { .. })), "{pointer}");
    }
}

#[test]
fn whatever_survives_random_damage_encodes_within_its_size() {
    let whole = tiny().to_string().into_bytes();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut loaded = 0;
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        for _ in 0..rng.usize(1..3) {
            bytes[rng.usize(..whole.len())] = *rng.choice(b"0129ab\" ,[]{}\\\xC4").unwrap();
        }
        let Ok(vocabulary) = Vocabulary::from_files(&[("t", bytes)]) else { continue };
        let tokens = vocabulary.encode("ab ba<|im_end|>").unwrap_or_default();
        assert!(tokens.iter().all(|token| (token.0 as usize) < vocabulary.len()));
        loaded += 1;
    }
    assert!(loaded > 100);
}
