//! What changes from one release to the next.

use maskscope_case::Output;
use maskscope_lint::{Matrix, Outcome, versions};
use maskscope_serving::Target;
use maskscope_session::Tokenizer;
use serde_json::{Value, json};

fn request(property: Value) -> Value {
    let parameters = json!({"type": "object", "properties": {"a": property}, "required": ["a"]});
    let tool = json!({"type": "function", "function": {"name": "f", "strict": true, "parameters": parameters}});
    json!({"tools": [tool], "tool_choice": "required"})
}

fn table(request: &Value, server: Value, outputs: &[&str]) -> Matrix {
    let outputs: Vec<_> = outputs.iter().map(|text| Output::Text((*text).to_owned())).collect();
    versions(request, &Target::read(&server).unwrap(), &outputs, &Tokenizer::bytes(), None)
}

/// Each change at the first level, after its release.
fn changes(matrix: &Matrix) -> Vec<String> {
    let of_row = |row: &maskscope_lint::MatrixRow| {
        Vec::from_iter(row.cells[0].changes.iter().map(|it| format!("{} {it}", row.version)))
    };
    matrix.rows.iter().flat_map(of_row).collect()
}

#[test]
fn a_second_call_passes_until_the_grammar_stops_it() {
    let mut request = request(json!({"type": "integer"}));
    request["parallel_tool_calls"] = json!(false);
    let call = r#"<tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>"#;
    let matrix = table(&request, json!({"tool_call_parser": "hermes"}), &[call, &call.repeat(2)]);
    let masked = format!("0.32 Output 2 is rejected at byte {}; it was accepted.", call.len());
    assert_eq!(changes(&matrix), ["0.32 A second call is masked; before, it was cut from the reply.", &masked]);
    let newest = &matrix.rows.last().unwrap().cells[0];
    assert_eq!((newest.label.as_str(), newest.outputs[0]), ("names and arguments, one call", Outcome::Accepted));
}

#[test]
fn a_bug_in_one_release_shows_as_it_comes_and_goes() {
    let server = json!({"tool_call_parser": "qwen3_coder", "reasoning_parser": "qwen3"});
    let changes = changes(&table(&request(json!({"type": "integer"})), server, &[]));
    let releases: Vec<_> = changes.iter().map(|change| &change[..4]).collect();
    assert_eq!(releases, ["0.26", "0.28", "0.29", "0.32"], "{changes:#?}");
    assert!(
        changes[0].contains(r#"`type` is `"triggered_tags"`"#) && changes[1].contains("No grammar applies"),
        "{changes:#?}"
    );
}

#[test]
fn a_call_that_ends_reasoning_reaches_the_grammar_from_0_32() {
    let server = json!({"tool_call_parser": "hermes", "reasoning_parser": "qwen3"});
    let output = r#"Hm.<tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>"#;
    let changes = changes(&table(&request(json!({"type": "integer"})), server, &[output]));
    assert_eq!(changes.last().unwrap(), "0.32 Output 1 is accepted; it was rejected at byte 14.");
}

#[test]
fn a_change_in_xgrammar_alone_is_named() {
    let tuple = json!({"type": "array", "prefixItems": [{"type": "integer"}, {"type": "integer"}], "items": false});
    let changes = changes(&table(&request(tuple), json!({"tool_call_parser": "hermes"}), &[]));
    assert!(!changes.is_empty() && changes.iter().all(|change| change.contains("prefixItems")), "{changes:#?}");
}

#[test]
fn sglang_has_its_own_row_and_another_server_sees_vllms() {
    let current = |server| {
        let matrix = table(&request(json!({})), server, &[]);
        let is_current = |row: &&maskscope_lint::MatrixRow| row.cells.iter().any(|cell| cell.is_current);
        (matrix.server.clone(), matrix.rows.iter().find(is_current).map(|row| row.version.clone()))
    };
    assert_eq!(
        current(json!({"sglang": "1.0", "tool_call_parser": "qwen"})),
        ("SGLang".to_owned(), Some("1.0".to_owned()))
    );
    assert_eq!(current(json!({"other": "Ollama", "tool_call_parser": "hermes"})), ("vLLM".to_owned(), None));
}
