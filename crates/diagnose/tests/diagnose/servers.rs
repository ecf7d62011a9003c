//! Refusals, error bodies and logs.

use maskscope_analysis::Tokenizer;
use maskscope_diagnose::Incident;
use maskscope_vocab::Vocabulary;
use serde_json::{Value, json};

use crate::{case, causes, diagnose, fixed, outline, parser, plain, reply, request};

fn error(message: &str) -> String {
    json!({"error": {"message": message, "type": "BadRequestError", "param": null, "code": 400}}).to_string()
}

fn json_answer() -> Value {
    json!({"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}}}})
}

#[test]
fn error_bodies_name_their_stage() {
    for (message, expected) in [
        ("This model's maximum context length is 4096 tokens. However, you requested 5000.", "limit context-full"),
        ("Conversation roles must alternate user/assistant/user/assistant/...", "prompt template-raises"),
        ("Invalid grammar specification: 'triggers'", "request grammar-refused"),
        ("The engine is dead.", "request unknown-error?"),
    ] {
        assert_eq!(outline(&causes(plain(), parser("hermes"), &error(message))), [expected]);
    }
    let no_parser = error("\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set");
    assert_eq!(outline(&causes(plain(), json!({}), &no_parser)), ["request no-parser"]);
}

#[test]
fn a_hidden_grammar_error_gets_its_place_from_the_request() {
    let broken = crate::strict(request(&json!({"code": {"type": "string", "pattern": "("}}), &json!({})));
    let cause = causes(broken.clone(), parser("hermes"), &error("Invalid grammar specification: 'triggers'")).remove(0);
    assert_eq!(cause.pointer.as_deref(), Some("/tools/0/function/parameters/properties/code/pattern"));

    // A server that replied did not refuse.
    let answered = diagnose(&case(broken, parser("hermes"), &[&reply(Some("Hello"), &[], "stop")]));
    assert_eq!(answered.leading(), None);
    assert!(answered.notes.iter().any(|note| note.contains("not the settings")), "{answered:?}");
}

#[test]
fn an_output_format_suppresses_tools() {
    let case = case(request(&json!({}), &json_answer()), parser("hermes"), &[]);
    assert_eq!(outline(&diagnose(&case).causes), ["request tools-suppressed: Mark `book` strict"]);
    assert_eq!(diagnose(&fixed(&case)).causes, []);
}

#[test]
fn the_logs_token_ids_tell_a_step_across_the_end_of_reasoning() {
    let tokenizer = Tokenizer::new(Vocabulary::builtin(&["</think>"]));
    let line = |message: &str| format!("(EngineCore pid=7) ERROR 01-02 03:04:05 [scheduler.py:9] {message}\n");
    let of = |ids: &str, tokenizer| {
        let log =
            line(&format!("Unexpected: grammar rejected tokens [{ids}] for request chatcmpl-12. Terminating request."));
        let case = case(json_answer(), json!({"reasoning_parser": "qwen3"}), &[&log]);
        Incident::new(&case, tokenizer).diagnose().unwrap().outputs.remove(0).causes
    };
    let crossing = of("46, 256, 10", &tokenizer);
    assert_eq!(outline(&crossing), ["grammar step-crosses-reasoning"]);
    assert_eq!(crossing[0].evidence, ["The step's tokens spell `.`, `</think>` and `\n`."]);
    assert_eq!(outline(&of("123, 33", &tokenizer)), ["grammar draft-not-masked?"]);
    assert_eq!(outline(&of("33", &tokenizer)), ["grammar masked-token-sampled?"]);
    assert!(of("46, 256, 10", &Tokenizer::bytes())[0].settle.as_ref().unwrap().contains("tokenizer"));
}
