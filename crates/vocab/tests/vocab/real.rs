//! Real tokenizers. `../reference.py` records the expected values.

use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::{Map, Value, json};

use crate::{ids, real_files};

fn crc_of_ids(tokens: &[TokenId]) -> u32 {
    crc32fast::hash(&tokens.iter().flat_map(|token| token.0.to_le_bytes()).collect::<Vec<_>>())
}

fn summary(vocabulary: &Vocabulary, texts: &[String]) -> Value {
    let mut pieces = crc32fast::Hasher::new();
    for bytes in (0..vocabulary.len() as u32).map(|id| vocabulary.bytes(TokenId(id))) {
        pieces.update(&(bytes.len() as u32).to_le_bytes());
        pieces.update(bytes);
    }
    json!({
        "len": vocabulary.len(),
        "pieces_crc32": pieces.finalize(),
        "special_count": vocabulary.special_tokens().len(),
        "special_crc32": crc_of_ids(vocabulary.special_tokens()),
        "stop": vocabulary.stop_tokens().first(),
        "encodings_crc32": texts.iter().map(|text| crc_of_ids(&vocabulary.encode(text).unwrap())).collect::<Vec<_>>(),
    })
}

fn expected(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("expected.json")).unwrap()[name].take()
}

fn texts() -> Vec<String> {
    serde_json::from_str(include_str!("texts.json")).unwrap()
}

fn check(name: &str) {
    let files = real_files(name, &["tokenizer.json", "tokenizer.model", "tokenizer_config.json"]);
    assert_eq!(summary(&Vocabulary::from_files(&files).unwrap(), &texts()), expected(name));
}

#[test]
fn smollm2() {
    check("smollm2");
}

#[test]
#[ignore = "needs MASKSCOPE_TOKENIZERS"]
fn qwen3() {
    check("qwen3");
}

#[test]
#[ignore = "needs MASKSCOPE_TOKENIZERS"]
fn gemma3() {
    check("gemma3");
}

#[test]
#[ignore = "needs MASKSCOPE_TOKENIZERS"]
fn gptoss() {
    check("gptoss");
}

#[test]
#[ignore = "needs MASKSCOPE_TOKENIZERS"]
fn deepseek() {
    check("deepseek");
}

#[test]
#[ignore = "needs MASKSCOPE_TOKENIZERS"]
fn llama3() {
    check("llama3");
}

#[test]
#[ignore = "needs MASKSCOPE_TOKENIZERS"]
fn kimis_pattern_splits_as_in_tiktoken() {
    let mut files = real_files("llama3", &["tokenizer.model"]);
    let config = json!({"auto_map": ["tokenization_kimi"], "added_tokens_decoder": {"128000": {"content": "[BOS]"}}});
    files.push(("tokenizer_config.json".into(), config.to_string().into()));
    let summary = summary(&Vocabulary::from_files(&files).unwrap(), &texts());
    assert_eq!(summary["encodings_crc32"], expected("llama3 split as kimi")["encodings_crc32"]);
}

#[test]
#[ignore = "needs MASKSCOPE_TOKENIZERS"]
fn a_lone_qwen3_file_guesses_the_servers_stop_tokens() {
    let vocabulary = Vocabulary::from_files(&real_files("qwen3", &["tokenizer.json"])).unwrap();
    assert_eq!(ids(vocabulary.stop_tokens()), [151_645, 151_643]);
}

#[test]
fn configs_flag_tokens_as_transformers_does() {
    let configs: Map<String, Value> = serde_json::from_str(include_str!("configs.json")).unwrap();
    for (name, config) in configs {
        let mut files = real_files("smollm2", &["tokenizer.json"]);
        files.extend(config.as_object().unwrap().iter().map(|(file, json)| (file.clone(), json.to_string().into())));
        assert_eq!(summary(&Vocabulary::from_files(&files).unwrap(), &[]), expected(&name), "{name}");
    }
}

#[test]
fn the_bytes_of_an_encoding_are_the_text() {
    let vocabulary = Vocabulary::from_files(&real_files("smollm2", &["tokenizer.json"])).unwrap();
    let parts = ["a", "The", " ", "\n", "é", "語", "🙂", "12", "\"", "<|im_end|>", "<|im_", "Ġ"];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let text: String = (0..rng.usize(..20)).map(|_| parts[rng.usize(..parts.len())]).collect();
        let tokens = vocabulary.encode(&text).unwrap();
        assert_eq!(
            tokens.iter().flat_map(|&token| vocabulary.bytes(token)).copied().collect::<Vec<_>>(),
            text.as_bytes()
        );
    }
}
