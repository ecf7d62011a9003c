//! The same value, however it was saved or printed.

use maskscope_case::Position;
use maskscope_case::limits::{MAX_NESTING, MAX_TEXT_BYTES};
use serde_json::{Value, json};

use crate::{read, refusal, request, written};

const CLEAN: &str = "{\n  \"model\": \"é\",\n  \"stream\": true,\n  \"stop\": [\"a\", null]\n}";

fn value_of(literal: &str) -> Value {
    request(&format!("{{\"model\": {literal}}}"))["model"].clone()
}

#[test]
fn wrappings_and_dialects_change_nothing() {
    for text in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace("  ", "\u{a0}\u{a0}"),
        format!("```json\n{CLEAN}\n```\n"),
        format!("\u{feff}Here's my request:\r\n\r\n~~~~\r\n{CLEAN}\r\n~~~~\r\nWhy?"),
        format!("```\n{CLEAN}```"),
        format!("```{}```", CLEAN.replace('\n', "")),
        format!("const body = {CLEAN};"),
        format!("// curl it's\n{}", CLEAN.replace("true,", "true, /* it's } */ # too\n")),
        format!("# for vllm serve, which isn't run\n{CLEAN}"),
        CLEAN.replace("null]", "null,],"),
        "{'model': 'é', 'stream': True, 'stop': ('a', None)}".to_owned(),
        "{model: 'é', stream: true, stop: ['a', null]}".to_owned(),
    ] {
        assert_eq!(request(&text), request(CLEAN), "{text}");
        assert_eq!(written(&text, "/model").trim_matches(['"', '\'']), "é");
    }
}

#[test]
fn strings_keep_what_looks_like_syntax() {
    for text in ["True # no (comment) // None", "```\n{}\n```", "it's \"x\" \\d \u{1}", "😀"] {
        assert_eq!(value_of(&json!(text).to_string()), text);
    }
    assert_eq!(value_of(r#"'it\'s \xa0 \U000e0001 \ud83d\ude00 "'"#), "it's \u{a0} \u{e0001} 😀 \"");
}

#[test]
fn numbers_are_read_as_python_reads_them() {
    for (literal, dumped) in [
        ("1", "1"),
        ("1.0", "1.0"),
        ("1e2", "100.0"),
        ("-0", "0"),
        ("-0.0", "-0.0"),
        ("0.1000000000000000055511", "0.1"),
        ("9007199254740993", "9007199254740993"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("18446744073709551615", "18446744073709551615"),
    ] {
        assert_eq!(value_of(literal).to_string(), dumped);
    }
    assert_eq!(value_of("100000000000000000000000"), 1e23);
}

#[test]
fn a_repeated_key_keeps_its_first_place_and_its_last_value() {
    let text = r#"{"model": 1, "stream": 2, "model": 3}"#;
    assert_eq!(request(text).to_string(), r#"{"model":3,"stream":2}"#);
    assert_eq!(written(text, "/model"), "3");
}

#[test]
fn errors_name_the_cause_at_its_line_and_column() {
    for (text, line, column, cause) in [
        ("{\"model\": \"é\"\n \"b\": 1}", 1, 14, "comma"),
        ("\u{feff}{\"model\": \"\\d+\"}", 1, 12, r"write `\\d`"),
        ("```json\n{\n  \"model\": “x”\n}\n```", 3, 12, "typographic"),
        ("{\"tools\": [...]}", 1, 12, "left out"),
        ("{\"tools\": my_tools}", 1, 11, "`my_tools` is not a JSON value"),
        ("{\"model\": NaN}", 1, 11, "not a finite number"),
        ("{\"model\": 1e999}", 1, 11, "not a finite number"),
        ("{\"model\": 1}}", 1, 13, "check the brackets"),
        ("{\"model\": [1, 2", 1, 11, "unterminated array"),
        ("{\"model\": \"a,\n \"n\": 1}", 1, 11, "never closed"),
    ] {
        let error = refusal(text);
        assert!(error.message.contains(cause), "{text}: {error}");
        assert_eq!(error.position, Position { line, column }, "{text}: {error}");
    }
}

#[test]
fn nesting_and_size_are_limited() {
    let nested = |depth: usize| format!("{}1{}", "{\"model\":".repeat(depth), "}".repeat(depth));
    assert!(read(&nested(MAX_NESTING)).case().request["model"].is_object());
    for depth in [MAX_NESTING + 1, 5_000, 1_000_000] {
        assert!(refusal(&nested(depth)).message.contains("more than 200 deep"));
    }
    assert!(refusal(&" ".repeat(MAX_TEXT_BYTES + 1)).message.contains("the limit is 16 MB"));
}
