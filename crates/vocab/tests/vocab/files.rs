//! Config files, file names and the hub.

use maskscope_vocab::{TokenId, Vocabulary, content_hash, hub};
use serde_json::json;

use crate::{ids, load, tiny};

#[test]
fn a_lone_file_says_what_it_guessed() {
    let vocabulary = load(&[("pasted", &tiny())]).unwrap();
    assert_eq!(ids(&vocabulary.encode("ab a<|im_end|>").unwrap()), [2, 3, 0, 4]);
    assert_eq!((vocabulary.model_size(), ids(vocabulary.stop_tokens())), (5, vec![4]));
    assert!(vocabulary.caveats().iter().any(|caveat| caveat.contains("guessed")));
}

#[test]
fn stops_are_the_tokenizers_and_the_generation_configs() {
    let vocabulary = load(&[
        ("config.json", &json!({"vocab_size": 8, "eos_token_id": 0})),
        ("generation_config.json", &json!({"eos_token_id": [1, 4, -1, 99]})),
        ("tokenizer_config.json", &json!({"eos_token": {"content": "<|im_end|>"}})),
        ("tokenizer.json", &tiny()),
    ])
    .unwrap();
    assert_eq!((vocabulary.len(), vocabulary.model_size(), ids(vocabulary.stop_tokens())), (5, 8, vec![4, 1]));
    assert!(vocabulary.caveats().is_empty());
}

#[test]
fn the_model_config_stands_in_for_a_missing_generation_config() {
    let config = json!({"text_config": {"vocab_size": 16, "unpadded_vocab_size": 7, "eos_token_id": 1}});
    let vocabulary = load(&[("tokenizer.json", &tiny()), ("config.json", &config)]).unwrap();
    assert_eq!((vocabulary.model_size(), ids(vocabulary.stop_tokens())), (7, vec![1]));
}

#[test]
fn gemma3_has_a_default_size() {
    let config = json!({"text_config": {"model_type": "gemma3_text"}});
    assert_eq!(load(&[("tokenizer.json", &tiny()), ("config.json", &config)]).unwrap().model_size(), 262_208);
}

#[test]
fn files_are_read_as_people_save_them() {
    let vocabulary = Vocabulary::from_files(&[
        ("merges.txt", "#version: 0.2".to_owned()),
        ("Qwen_config (1).JSON", r#"{"vocab_size": 9, "time_step_limit": [0.0, Infinity]}"#.to_owned()),
        ("tokenizer_config copy.json", "\u{feff}{\r\n\"eos_token\": \"b\"}\r\n".to_owned()),
        ("models/tokenizer (2).json", format!("\u{feff}\n{:#}", tiny()).replace('\n', "\r\n")),
    ])
    .unwrap();
    assert_eq!((vocabulary.model_size(), ids(vocabulary.stop_tokens())), (9, vec![1]));
}

#[test]
fn a_token_that_only_the_config_adds_is_encoded_whole() {
    let config = json!({"added_tokens_decoder": {"5": {"content": "<think>"}}});
    let vocabulary = load(&[("tokenizer.json", &tiny()), ("tokenizer_config.json", &config)]).unwrap();
    assert_eq!(ids(&vocabulary.encode("a<think><|im_end|>").unwrap()), [0, 5, 4]);
    assert_eq!([3, 4, 5].map(|id| vocabulary.is_added(TokenId(id))), [false, true, true]);
    assert_eq!(vocabulary.eos_token(), Some(TokenId(4)));
}

#[test]
fn a_continuation_gets_no_prefix_space() {
    let stages = [
        ("normalizer", json!({"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": " "}]})),
        ("pre_tokenizer", json!({"type": "Metaspace", "replacement": "Ġ", "prepend_scheme": "always"})),
        ("pre_tokenizer", json!({"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true})),
    ];
    for (name, stage) in stages {
        let mut file = tiny();
        file[name] = stage;
        let vocabulary = load(&[("tokenizer.json", &file)]).unwrap();
        assert_eq!(ids(&vocabulary.encode("ab").unwrap()), [3, 2]);
        assert_eq!(ids(&vocabulary.encode_continuation("ab").unwrap()), [2]);
    }
}

#[test]
fn unigram_files_with_byte_fallback_load() {
    let vocab = json!([["<unk>", 0], ["▁a", -1], ["<0x62>", -9]]);
    let file = json!({
        "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        "decoder": {"type": "Sequence", "decoders": [{"type": "ByteFallback"}]},
        "model": {"type": "Unigram", "unk_id": 0, "byte_fallback": true, "vocab": vocab},
    });
    let vocabulary = load(&[("tokenizer.json", &file)]).unwrap();
    assert_eq!(ids(&vocabulary.encode(" ab").unwrap()), [1, 2]);
    assert_eq!([1, 2].map(|id| vocabulary.bytes(TokenId(id))), [&b" a"[..], b"b"]);
    assert!(vocabulary.stop_tokens().is_empty());
}

/// Permalinks carry this name, so it must never change.
#[test]
fn the_content_hash_ignores_names_and_order() {
    assert_eq!(content_hash(&[("a", "one"), ("b", "two")]), "sha256:0c7c01f86ff8722e");
    assert_eq!(content_hash(&[("x", "two"), ("y", "one")]), "sha256:0c7c01f86ff8722e");
}

#[test]
fn hub_names_cannot_leave_their_folder() {
    assert!(hub::PRESETS.iter().all(|preset| hub::is_name(preset.name)));
    for name in ["", "gpt2/", "a/b/c", "../b", "./b", "a/..", "a/b?x", "a/b c", "/a", "https://a/b"] {
        assert!(!hub::is_name(name), "{name}");
    }
    let name = hub::preset_for("kimi_k2").unwrap().name;
    assert_eq!(
        hub::file_url(hub::ENDPOINT, name, "tiktoken.model"),
        "https://huggingface.co/moonshotai/Kimi-K2-Instruct/resolve/main/tiktoken.model"
    );
}
