//! A reply is judged as the client saw it: rebuilding its text neither erases a fault nor invents one.

use maskscope_analysis::{Session, Tokenizer, Trace, Verdict};
use maskscope_case::{Observation, Output};
use serde_json::{Value, json};

use crate::support::{hermes_call, session, tool};

const PARSERS: [&str; 11] = [
    "hermes",
    "qwen3_coder",
    "mimo",
    "glm47",
    "kimi_k2",
    "kimi_k3",
    "deepseek_v31",
    "deepseek_v32",
    "minimax_m2",
    "llama3_json",
    "openai",
];

fn request(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().map(String::as_str).collect();
    json!({"tools": [tool("tune", properties.clone(), &required)], "tool_choice": "required", "max_tokens": 40})
}

fn response(message: Value, finish_reason: &str, used: u64) -> Observation {
    let choice = json!({"message": message, "finish_reason": finish_reason});
    Observation::from_value(&json!({"choices": [choice], "usage": {"completion_tokens": used}})).unwrap().remove(0)
}

fn call(arguments: &str, finish_reason: &str, used: u64) -> Observation {
    response(json!({"tool_calls": [{"function": {"name": "tune", "arguments": arguments}}]}), finish_reason, used)
}

fn verdicts(trace: &Trace) -> (Option<Verdict>, Option<bool>) {
    (trace.verdict, trace.schema_valid)
}

fn says(trace: &Trace, words: &str) -> bool {
    trace.notes.iter().any(|note| note.contains(words))
}

#[test]
fn a_sound_call_cut_anywhere_is_incomplete_and_never_refused() {
    let request = request(json!({
        "mode": {"enum": ["dorian"]}, "hz": {"type": "integer", "minimum": 400}, "note": {"type": "string"},
        "pegs": {"type": "array", "items": {"type": "integer"}, "minItems": 2}, "loud": {"type": "boolean"},
    }));
    let arguments =
        r#"{"mode": "dorian", "hz": 440, "note": "é \"\u00e9\" \ud83d\ude00", "pegs": [1, 2], "loud": true}"#;
    for parser in PARSERS {
        let mut session = session(parser, request.clone());
        let whole = session.trace_observation(&call(arguments, "tool_calls", 9)).unwrap();
        assert_eq!(verdicts(&whole), (Some(Verdict::Accepted), Some(true)), "{parser}: {}", whole.text);
        assert_eq!((whole.called_tools.as_slice(), whole.cut_off), (&["tune".to_owned()][..], false));
        for (end, _) in arguments.char_indices() {
            let cut = session.trace_observation(&call(&arguments[..end], "length", 9)).unwrap();
            assert_eq!(verdicts(&cut), (Some(Verdict::Incomplete), None), "{parser}: {}", cut.text);
            assert!(whole.text.starts_with(&cut.text) && cut.cut_off, "{parser}: {}", cut.text);
        }
    }
}

#[test]
fn a_cut_reply_still_shows_a_fault_before_the_cut() {
    for parser in PARSERS {
        let mut session = session(parser, request(json!({"mode": {"type": "string", "enum": ["dorian"]}})));
        let trace = session.trace_observation(&call(r#"{"mode": "lyd"#, "length", 9)).unwrap();
        assert_eq!(trace.verdict, Some(Verdict::Rejected), "{parser}: {}", trace.text);
    }
}

#[test]
fn used_up_tokens_tell_a_cut_from_a_lost_brace() {
    let mut session = session("hermes", request(json!({"hz": {"type": "integer"}})));
    let cut = session.trace_observation(&call(r#"{"hz": 44"#, "tool_calls", 40)).unwrap();
    assert!(verdicts(&cut) == (Some(Verdict::Incomplete), None) && says(&cut, "Raise `max_tokens`"), "{cut:?}");
    let lost = session.trace_observation(&call(r#"{"hz": 44"#, "tool_calls", 12)).unwrap();
    assert!(
        verdicts(&lost) == (Some(Verdict::Incomplete), Some(false)) && says(&lost, "lost after sampling"),
        "{lost:?}"
    );
    assert!(!lost.cut_off);
}

#[test]
fn the_schema_judges_the_types_that_the_client_got() {
    for (schema, got) in [(json!({"type": "object"}), r#""{\"a\": 1}""#), (json!({"type": "integer"}), r#""440""#)] {
        for parser in ["qwen3_coder", "glm47", "minimax_m2"] {
            let mut session = session(parser, request(json!({"hz": schema})));
            let trace = session.trace_observation(&call(&format!("{{\"hz\": {got}}}"), "tool_calls", 9)).unwrap();
            assert!(verdicts(&trace) == (Some(Verdict::Accepted), Some(false)) && says(&trace, "parser"), "{trace:?}");
        }
    }
}

#[test]
fn token_ids_beside_a_reply_do_not_hide_what_the_client_got() {
    let mut session = session("hermes", request(json!({"hz": {"type": "integer"}})));
    let ids = session.encode(&hermes_call("tune", r#"{"hz": 440}"#)).unwrap();
    let message = json!({"tool_calls": [{"function": {"name": "tune", "arguments": "{\"hz\": 440"}}]});
    let seen = Observation::from_value(&json!({"choices": [{"message": message, "token_ids": ids}]})).unwrap();
    assert_eq!(verdicts(&session.trace_observation(&seen[0]).unwrap()), (Some(Verdict::Accepted), Some(false)));
}

#[test]
fn a_call_left_in_the_content_is_no_call() {
    let mut session = session("hermes", request(json!({})));
    let trace = session.trace_observation(&response(json!({"content": hermes_call("tune", "{}")}), "stop", 9)).unwrap();
    assert!(trace.schema_valid.is_none() && trace.called_tools.is_empty() && says(&trace, "the client got none"));
}

#[test]
fn a_call_without_arguments_is_rebuilt_as_the_template_writes_it() {
    let trace = session("qwen3_coder", request(json!({}))).trace_observation(&call("{}", "tool_calls", 9)).unwrap();
    assert_eq!(trace.text, "<tool_call>\n<function=tune>\n</function>\n</tool_call>");
    assert_eq!(verdicts(&trace), (Some(Verdict::Rejected), Some(true)));
}

#[test]
fn a_call_after_hidden_reasoning_still_meets_the_grammar() {
    let server = json!({"tool_call_parser": "hermes", "reasoning_parser": "deepseek_r1"});
    let mut session = Session::new(&request(json!({"hz": {"type": "integer"}})), &server, &Tokenizer::bytes()).unwrap();
    let trace = session.trace_observation(&call(r#"{"hz": "A"}"#, "tool_calls", 9)).unwrap();
    assert_eq!(trace.verdict, Some(Verdict::Rejected));
}

#[test]
fn content_that_is_reasoning_or_a_separator_is_not_put_before_the_grammar() {
    let function = json!({"function": {"name": "tune", "arguments": "{\"hz\": 4}"}});
    for (parser, reasoning_parser, content) in
        [("minimax_m2", Some("minimax_m2_append_think"), "<think>Up a tone."), ("qwen3_coder", None, "\n")]
    {
        let server = json!({"tool_call_parser": parser, "reasoning_parser": reasoning_parser});
        let mut session =
            Session::new(&request(json!({"hz": {"type": "integer"}})), &server, &Tokenizer::bytes()).unwrap();
        let seen = response(json!({"content": content, "tool_calls": [function, function]}), "tool_calls", 9);
        assert_eq!(session.trace_observation(&seen).unwrap().verdict, Some(Verdict::Accepted), "{parser}");
    }
}

#[test]
fn digits_are_a_string_where_no_number_is_declared() {
    let nullable = [json!({"type": ["string", "null"]}), json!({"anyOf": [{"type": "string"}, {"type": "null"}]})];
    for schema in nullable {
        let mut session = session("qwen3_coder", request(json!({"code": schema})));
        for value in ["0440", "440", "true", "[1]", "null"] {
            let text = format!(
                "<tool_call>\n<function=tune>\n<parameter=code>\n{value}\n</parameter>\n</function>\n</tool_call>"
            );
            assert_eq!(session.trace_text(&text).unwrap().schema_valid, Some(true), "{value}");
        }
    }
}

#[test]
fn what_saving_added_is_named_only_when_it_is_a_cause() {
    let mut session = session("hermes", request(json!({"hz": {"type": "integer"}})));
    let (sound, unsound) = (hermes_call("tune", r#"{"hz": 440}"#), hermes_call("tune", r#"{"hz": "A"}"#));
    for (text, named) in [
        (format!("\u{feff}{sound}"), &["byte order mark"][..]),
        (sound.replace('\n', "\r\n"), &["CRLF"]),
        (format!("\u{feff}{sound}\n").replace('\n', "\r\n"), &["byte order mark", "CRLF", "line break"]),
        (format!("{unsound}\r\n"), &[]),
    ] {
        let trace = session.trace_observation(&Output::Text(text.clone()).into()).unwrap();
        assert_eq!((trace.verdict, &trace.text, trace.notes.len()), (Some(Verdict::Rejected), &text, named.len()));
        assert!(named.iter().all(|words| says(&trace, words)), "{:?}", trace.notes);
    }
}

#[test]
fn a_log_or_an_error_is_not_traced_as_text() {
    for (text, cause) in [
        ("ERROR 02-03 04:05:06 [a.py:1] It broke", "the server's log"),
        (r#"{"object": "error", "message": "No good"}"#, "No good"),
    ] {
        let error = session("", json!({})).trace_observation(&Observation::parse(text).unwrap()[0]).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

/// The verdict on what the client got, whether the parser accounts for it, and the rules that struck.
fn received(session: &mut Session, observation: &Observation) -> (bool, Option<bool>, Vec<&'static str>) {
    let received = session.parse_output(observation).unwrap();
    let rules = received.parsed.strikes().iter().map(|(strike, _)| strike.rule.code()).collect();
    (received.sound, received.reproduced, rules)
}

#[test]
fn the_parser_stage_blames_no_model_for_a_lost_brace_and_names_a_cut() {
    let mut session = session("hermes", request(json!({"hz": {"type": "integer"}})));
    assert_eq!(received(&mut session, &call(r#"{"hz": 44}"#, "tool_calls", 12)), (true, Some(true), vec![]));
    assert_eq!(received(&mut session, &call(r#"{"hz": 44"#, "tool_calls", 12)), (false, Some(false), vec![]));
    for (finish_reason, used) in [("tool_calls", 40), ("length", 9)] {
        let (sound, _, rules) = received(&mut session, &call(r#"{"hz": 44"#, finish_reason, used));
        assert_eq!((sound, rules[0]), (false, "cut-off"));
    }
}

#[test]
fn the_parser_stage_keeps_a_fault_that_rebuilding_would_erase() {
    let retyped = call(r#"{"hz": "{\"a\": 1}"}"#, "tool_calls", 9);
    let mut hidden = request(json!({"hz": {"$ref": "#/$defs/Pitch"}}));
    hidden["tools"][0]["function"]["parameters"]["$defs"] = json!({"Pitch": {"type": "object"}});
    assert_eq!(received(&mut session("qwen3_coder", hidden), &retyped), (false, Some(true), vec!["type-lost"]));
    // This release's parser sees a declared type, so it did not make this reply.
    let declared = request(json!({"hz": {"type": "object"}}));
    assert_eq!(received(&mut session("qwen3_coder", declared), &retyped), (false, Some(false), vec![]));

    let left = response(json!({"content": hermes_call("tune", "{}")}), "stop", 9);
    assert_eq!(received(&mut session("hermes", request(json!({}))), &left), (false, Some(false), vec![]));
}

#[test]
fn the_parser_stage_invents_no_fault_in_a_sound_reply() {
    for parser in PARSERS {
        let mut session = session(parser, request(json!({"hz": {"type": "integer"}})));
        assert_eq!(
            received(&mut session, &call(r#"{"hz": 4}"#, "tool_calls", 9)),
            (true, Some(true), vec![]),
            "{parser}"
        );
    }
    for (properties, arguments) in
        [(json!({}), "{}"), (json!({"code": {"type": ["string", "null"]}}), r#"{"code": "440"}"#)]
    {
        let mut session = session("qwen3_coder", request(properties));
        assert_eq!(received(&mut session, &call(arguments, "tool_calls", 9)), (true, Some(true), vec![]));
    }
}
