//! Backends and masks against those of vLLM's own guidance backend, as `tests/differential/answer.py` records them.

use std::path::Path;

use maskscope_analysis::{TokenId, Tokenizer};
use maskscope_guidance::Llguidance;
use serde_json::{Value, from_value, json};

use crate::{session, tokenizer_in};

/// Compares every case, and says how many masks that took.
fn check(answers: &str, tokenizer: &Tokenizer) -> usize {
    let (engine, mut masks, mut misses) = (Llguidance::default(), 0, Vec::new());
    for line in answers.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let mut session = session(&case["request"], &case["server"], tokenizer, &engine);
        if session.overview().backend.name() != case["backend"] {
            misses.push(format!("{}: expected {}, but: {}", case["name"], case["backend"], session.overview().summary));
            continue;
        }
        for (index, output) in case["outputs"].as_array().unwrap().iter().enumerate() {
            let tokens: Vec<TokenId> = from_value(output["token_ids"].clone()).unwrap();
            let expected: Vec<u32> = from_value(output["mask_crc32"].clone()).unwrap();
            let found =
                session.trace(&tokens).map(|trace| trace.steps.iter().map(|step| step.mask_crc32).collect::<Vec<_>>());
            masks += expected.len();
            if found.as_ref().ok() != Some(&expected) {
                let step =
                    found.map(|found| found.iter().zip(&expected).take_while(|(ours, theirs)| ours == theirs).count());
                misses.push(format!("{}: output {index} differs from step {step:?}", case["name"]));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    masks
}

#[test]
fn masks_equal_the_recorded_ones() {
    let tokenizer = tokenizer_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../public/tokenizers/smollm2"));
    assert!(check(include_str!("../answers.jsonl"), &tokenizer) > 500);
}

#[test]
#[ignore = "set MASKSCOPE_GUIDANCE_ANSWERS to the output of tests/differential/answer.py, and MASKSCOPE_GUIDANCE_TOKENIZER to its folder"]
fn masks_equal_fresh_ones() {
    let answers = std::env::var("MASKSCOPE_GUIDANCE_ANSWERS").expect("MASKSCOPE_GUIDANCE_ANSWERS is not set");
    let tokenizer = tokenizer_in(Path::new(
        &std::env::var("MASKSCOPE_GUIDANCE_TOKENIZER").expect("MASKSCOPE_GUIDANCE_TOKENIZER is not set"),
    ));
    let answers = std::fs::read_to_string(answers).unwrap();
    println!("{} cases and {} masks agree", answers.lines().count(), check(&answers, &tokenizer));
}

#[test]
fn going_back_gives_the_same_masks_and_a_refusal_names_its_byte() {
    let request =
        json!({"structured_outputs": {"json": {"type": "array", "items": {"type": "integer", "multipleOf": 5}}}});
    let vocabulary = maskscope_vocab::Vocabulary::builtin(&["7]"]);
    let mut session = session(&request, &json!({}), &Tokenizer::new(vocabulary), &Llguidance::default());
    let first = session.trace_text("[15, 20]").unwrap();
    assert_eq!(session.trace_text("[15, 27]").unwrap().rejected_at_byte, Some(7));
    assert_eq!(session.trace_text("[15, 20]").unwrap(), first);
}

#[test]
fn a_mask_does_not_depend_on_the_question_before_it() {
    let request = json!({"structured_outputs": {"json": {"type": "array", "items": {"type": ["string", "null"]}}}});
    let server = json!({"structured_outputs_config": {"backend": "guidance"}});
    let engine = Llguidance::default();
    let open = || session(&request, &server, &Tokenizer::bytes(), &engine);
    let mut used = open();
    for text in ["[ ", "[\"\" ", "[\"\", ", "[null, \"\" ", "[\"\",  ", "[\"a\"  ", "[  ", "[\"\" "] {
        let prefix = used.encode(text).unwrap();
        assert_eq!(used.step(&prefix).unwrap().allowed, open().step(&prefix).unwrap().allowed, "{text}");
    }
}
