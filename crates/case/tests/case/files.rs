//! Case files and JSON Lines.

use maskscope_case::{Output, Permalink, Position, Upload, read_cases};
use serde_json::json;

use crate::{read, refusal, request};

const FROZEN: &str = include_str!("samples/case-v1.json");

#[test]
fn a_version_1_file_reads_as_it_always_did() {
    let case = read(FROZEN).into_case();
    assert_eq!(case.request["tools"][0]["function"]["name"], "web_search");
    assert_eq!(
        (&case.server["tool_call_parser"], &case.server["stop_token_ids"]),
        (&json!("kimi_k2"), &json!([163586]))
    );
    assert_eq!(case.tokenizer.as_deref(), Some("moonshotai/Kimi-K2-Instruct"));
    assert_eq!(case.outputs[..2], [Output::Text("Hello".into()), Output::TokenIds(vec![1, 2])]);
    assert!(matches!(&case.outputs[2], Output::Reply(reply) if reply.calls[0].name == "web_search"));
    assert_eq!(read(&case.to_json().to_string()).into_case(), case);
}

#[test]
fn the_editor_gets_the_request_as_it_was_written() {
    let text = read(FROZEN).request_text();
    assert!(text.starts_with("{\n  \"tools\": [\n    {\"type\": \"function\""), "{text}");
    assert_eq!(request(&text), request(FROZEN));
    for odd in [r#"{"request": {"tools": [{"name": "flat"}]}}"#, r#"{"request": {"temperature": 0}}"#] {
        assert_eq!(request(&read(odd).request_text()), request(odd));
    }
}

#[test]
fn faults_of_a_case_are_named() {
    for (text, cause) in [
        (r#"{"version": 2, "requests": [], "outputs": []}"#, "has version 2"),
        (r#"{"version": 2, "cases": []}"#, "has version 2"),
        (r#"{"version": "1", "request": {}}"#, "must be the number 1"),
        (r#"{"version": 1, "server": {}}"#, "needs a `request`"),
        (r#"{"request": []}"#, "`request` must be an object"),
        (r#"{"request": {}, "server": "hermes"}"#, "`server` must be an object"),
        (r#"{"request": {}, "outputs": [{"token_ids": [-1]}]}"#, "whole number"),
        (r#"{"request": {}, "outputs": [{"txt": ""}]}"#, "an output is"),
    ] {
        assert!(refusal(text).message.contains(cause), "{text}: {}", refusal(text));
    }
}

#[test]
fn each_line_has_its_own_result() {
    let link = Permalink::of(&read(r#"{"model": "linked"}"#)).url("http://page/").unwrap();
    let text = format!(
        "\u{feff}{{\"request\": {{}}\r\n\r\n{{\"request\": {{}}}}\r\n{{\"version\": 9, \"request\": {{}}}}\n{link}\n"
    );
    let cases = read_cases(&text).unwrap();
    assert_eq!(cases.len(), 4);
    assert_eq!(cases[0].as_ref().unwrap_err().position.line, 1);
    assert_eq!(cases[1].as_ref().unwrap().position(1), Position { line: 3, column: 2 });
    assert_eq!(cases[2].as_ref().unwrap_err().position, Position { line: 4, column: 13 });
    assert_eq!(cases[3].as_ref().unwrap().case().request["model"], "linked");
}

#[test]
fn several_cases_however_they_are_saved() {
    let case = r#"{"request": {"model": 1}}"#;
    for text in
        [format!("# two\n{case}\n// more\n{case}"), format!("\r{case}\r\r{case}\r"), format!("[\n{case},\n\n{case}]")]
    {
        let lines: Vec<_> = read_cases(&text).unwrap().into_iter().map(|case| case.unwrap().position(0).line).collect();
        assert_eq!(lines, [2, 4], "{text}");
    }
}

#[test]
fn lines_that_all_fail_are_still_lines() {
    let deep = format!("{{\"request\": {}{}}}\n", "[".repeat(5_000), "]".repeat(5_000));
    let cases = read_cases(&deep.repeat(2)).unwrap();
    assert_eq!(cases.iter().map(|case| case.as_ref().unwrap_err().position.line).collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn a_broken_document_is_not_taken_for_lines() {
    assert_eq!(read_cases("[\n{\"name\": \"a\"}\n{\"name\": \"b\"}\n]").unwrap_err().position.line, 2);
    assert_eq!(read_cases("{\"tools\": [{\"name\": \"a\"}\n  {\"name\": \"b\"}]}").unwrap_err().position.line, 1);
}

#[test]
fn an_upload_is_named_by_its_hash() {
    let upload = Upload { sha256: "ab12".into(), name: "my: tokenizer.json".into() };
    assert_eq!(upload.to_string(), "sha256:ab12:my: tokenizer.json");
    assert_eq!((Upload::parse(&upload.to_string()), Upload::parse("Qwen/Qwen3-8B")), (Some(upload), None));
}
