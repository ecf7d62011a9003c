//! Backends and masks against those that `tests/differential/answer.py` recorded from vLLM for `cases.jsonl`.

use std::path::Path;

use maskscope_analysis::{Backend, Session, TokenId, Tokenizer};
use maskscope_guidance::Llguidance;
use maskscope_outlines::WithOutlines;
use serde_json::{Value, from_value, json};

type Engines = WithOutlines<Llguidance>;

fn on_outlines(schema: &Value) -> Session {
    let request = json!({"structured_outputs": {"json": schema}});
    let server = json!({"structured_outputs_config": {"backend": "outlines"}});
    Session::with_guidance(&request, &server, &Tokenizer::bytes(), Some(&Engines::default())).unwrap()
}

#[test]
fn masks_and_refusals_are_vllms() {
    let tokenizer = maskscope_loader::load("../../public/tokenizers/smollm2", Path::new(env!("CARGO_MANIFEST_DIR")));
    let (tokenizer, engines, mut masks) = (tokenizer.unwrap(), Engines::default(), 0);
    for case in include_str!("../answers.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let mut session =
            Session::with_guidance(&case["request"], &case["server"], &tokenizer, Some(&engines)).unwrap();
        assert_eq!(session.overview().backend.name(), case["backend"], "{}", case["name"]);
        for output in case["outputs"].as_array().unwrap() {
            let steps = session.trace(&from_value::<Vec<TokenId>>(output["token_ids"].clone()).unwrap()).unwrap().steps;
            masks += steps.len();
            assert_eq!(
                Value::from_iter(steps.iter().map(|step| step.mask_crc32)),
                output["mask_crc32"],
                "{}",
                case["name"]
            );
        }
    }
    assert!(masks > 100);
}

#[test]
fn a_refusal_names_its_byte_and_going_back_changes_nothing() {
    let mut session = on_outlines(&json!({"type": "array", "items": {"type": "integer"}}));
    let first = session.trace_text("[1, 20]").unwrap();
    assert_eq!(session.trace_text("[1, 2.5]").unwrap().rejected_at_byte, Some(5));
    assert_eq!(session.trace_text("[1]]").unwrap().rejected_at_byte, Some(3));
    assert_eq!(session.trace_text("[1, 20]").unwrap(), first);
}

#[test]
fn a_schema_whose_pattern_explodes_gets_no_masks_and_is_not_called_refused() {
    let nest = |inner: Value, _| json!({"type": "array", "items": inner});
    let schemas = [
        (0..40).fold(json!({"type": "null"}), nest),
        json!({"type": "object", "depth": 1_000_000}),
        json!({"type": "string", "maxLength": 100_000_000}),
    ];
    for schema in schemas {
        let session = on_outlines(&schema);
        let overview = session.overview();
        assert_eq!((overview.backend, overview.has_masks), (Backend::Outlines, false));
        assert!(overview.warnings.iter().any(|note| note.text.contains("Maskscope's limit")), "{overview:?}");
    }
}

#[test]
fn without_the_engines_the_session_asks_for_them() {
    let request = json!({"structured_outputs": {"regex": "a"}});
    let server = json!({"structured_outputs_config": {"backend": "outlines"}});
    assert!(Session::new(&request, &server, &Tokenizer::bytes()).unwrap().overview().needs_guidance);
}
