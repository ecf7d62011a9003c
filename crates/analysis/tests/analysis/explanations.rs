//! Each refusal, with `▶` before the refused byte, its cause, its place in the request and its sentence.

use expect_test::{Expect, expect};
use maskscope_analysis::{Cause, Session, TokenId, Tokenizer};
use serde_json::json;

use crate::support::*;

fn check(mut session: Session, outputs: &[impl AsRef<str>], expected: Expect) {
    let mut report = String::new();
    for output in outputs.iter().map(AsRef::as_ref) {
        let trace = session.trace_text(output).unwrap();
        let why = trace.explanation.unwrap_or_else(|| panic!("{output} is accepted"));
        let at = output.floor_char_boundary(trace.rejected_at_byte.unwrap_or(output.len()));
        let (start, end) = (output.floor_char_boundary(at.saturating_sub(14)), output.floor_char_boundary(at + 8));
        let place = why.origin.and_then(|origin| origin.pointer).unwrap_or("-".into());
        let place = place.replace("/function/parameters", "/…");
        let excerpt = format!("{}▶{}", &output[start..at], &output[at..end]).replace('\n', "⏎");
        report += &format!("{excerpt}   {:?} at {place}\n  {}\n", why.cause, why.message);
        report.extend(why.hint.map(|hint| format!("  ({hint})\n")));
    }
    expected.assert_eq(&report);
}

fn check_arguments(tool: serde_json::Value, arguments: &[&str], expected: Expect) {
    let calls = arguments.iter().map(|json| hermes_call(tool["function"]["name"].as_str().unwrap(), json));
    check(session("hermes", json!({"tools": [tool], "tool_choice": "required"})), &calls.collect::<Vec<_>>(), expected);
}

#[test]
fn a_wrong_key_names_the_right_ones() {
    let tool = tool("get_weather", json!({"location": {"type": "string"}, "unit": {"type": "string"}}), &[]);
    let mut session = smollm2("hermes", json!({"tools": [tool]}));
    let trace = session.trace_text(&hermes_call("get_weather", r#"{"city_name": "Oslo"}"#)).unwrap();
    let why = trace.explanation.unwrap();
    assert_eq!(why.message, "`city_name` is not a property of `get_weather`; expected `location` or `unit`.");
    assert_eq!(why.origin.unwrap().pointer.unwrap(), "/tools/0/function/parameters/properties");
    assert_eq!(&trace.text[trace.refused_span.unwrap()], "city");
}

#[test]
fn keys() {
    let arguments = [
        "{}",
        r#"{"locations": "x"}"#,
        r#"{"unit": "kelvin"}"#,
        r#"{"unit": "kelvin", "location": "x"}"#,
        r#"{"location": "x", "days": 2, "unit": "kelvin"}"#,
        r#"{"location": "x", "location": "y"}"#,
        r#"{"location": "x", "days": 2, "zip": 1}"#,
        r#"{"location": "x",}"#,
        "{'location': 'x'}",
    ];
    check_arguments(weather(), &arguments, expect![""]);
}

#[test]
fn nested_keys() {
    let arguments = [
        r#"{"guest": {"name": "ab"}}"#,
        r#"{"rooms": [{"quiet": true}, {"floor": 1, "quiet": true}]}"#,
        r#"{"headers": {"Accept": "text/csv"}}"#,
    ];
    check_arguments(booking(), &arguments, expect![""]);
}

#[test]
fn types_and_enums() {
    let arguments = [
        r#""text""#,
        r#"{"guest": None}"#,
        r#"{"guest": {"name": 5}}"#,
        r#"{"rooms": [{"quiet": True}]}"#,
        r#"{"rooms": []}"#,
        r#"{"rooms": [{}, {}, {}]}"#,
        r#"{"view": "land"}"#,
        r#"{"view": "c\u00f4te"}"#,
    ];
    check_arguments(booking(), &arguments, expect![""]);
}

#[test]
fn strings() {
    let arguments = [
        r#"{"guest": {"name": "a"}}"#,
        r#"{"guest": {"name": "abcdefg"}}"#,
        r#"{"guest": {"name": "a\nb"}}"#,
        r#"{"when": "2020-13-01"}"#,
        r#"{"url": "https://example.com"}"#,
        r#"{"url": "ftp://"}"#,
    ];
    check_arguments(booking(), &arguments, expect![""]);
    check_arguments(weather(), &["{\"location\": \"a\nb\"}", r#"{"location": "a\qb"}"#], expect![""]);
    check_arguments(loose(weather()), &["{\"any\": \"a\nb\"}"], expect![""]);
}

#[test]
fn numbers() {
    let arguments = [
        r#"{"rate": 1.5}"#,
        r#"{"rate": -1}"#,
        r#"{"rate": 1e-5}"#,
        r#"{"rate": 0.1234567}"#,
        r#"{"guest": {"name": "ab", "age": 2.5}}"#,
        r#"{"guest": {"name": "ab", "age": 07}}"#,
    ];
    check_arguments(booking(), &arguments, expect![""]);
}

#[test]
fn tool_names_and_markers() {
    let outputs = [
        kimi_start("weather_get"),
        kimi_start("search"),
        kimi_start("book") + "first",
        "<|tool_calls_section_begin|><|tool_call_begin|>call_7".into(),
        "<think>".into(),
        "Use <|tool_call_begin|>".into(),
    ];
    check(session("kimi_k2", json!({"tools": [weather(), booking()]})), &outputs, expect![""]);
}

#[test]
fn tool_choice_and_output_format() {
    let call = hermes_call("book", "{}");
    let named =
        json!({"tools": [weather(), booking()], "tool_choice": {"type": "function", "function": {"name": "book"}}});
    check(session("hermes", named), &[hermes_call("get_weather", "{}"), format!("Sure. {call}")], expect![""]);
    let required = json!({"tools": [booking()], "tool_choice": "required"});
    check(session("hermes", required), &[format!("{call}\n{call}"), "<think>".into()], expect![""]);
    let with_format = |tool| json!({"tools": [tool], "response_format": {"type": "json_object"}});
    check(session("hermes", with_format(loose(booking()))), &[&call, "{} ", "{"], expect![""]);
    check(session("hermes", with_format(booking())), &["On it."], expect![""]);
}

#[test]
fn arguments_written_as_elements() {
    let call = |elements: &[(&str, &str)]| {
        let element = |(key, value): &(&str, &str)| format!("<parameter={key}>\n{value}\n</parameter>\n");
        format!(
            "<tool_call>\n<function=get_weather>\n{}</function>\n</tool_call>",
            elements.iter().map(element).collect::<String>()
        )
    };
    let outputs = [
        call(&[]),
        call(&[("city", "x")]),
        call(&[("location", "x"), ("unit", "hot")]),
        call(&[("location", "x"), ("days", "2"), ("unit", "kelvin")]),
        call(&[("location", "a </parameter> b")]),
    ];
    check(session("qwen3_coder", json!({"tools": [weather()]})), &outputs, expect![""]);
    let deepseek = "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"get_weather\">\n<｜DSML｜parameter name=\"location\" string=\"false\">";
    check(session("deepseek_v4", json!({"tools": [weather()]})), &[deepseek], expect![""]);
    let glm = |key, value| format!("<tool_call>get_weather<arg_key>{key}</arg_key><arg_value>{value}</arg_value>");
    let outputs = [glm("city", "x"), glm("unit", "hot"), glm("days", "two")];
    check(session("glm47", json!({"tools": [loose(weather())]})), &outputs, expect![""]);
}

#[test]
fn generic_json_regexes_and_choices() {
    let outputs =
        [r#"[{"name": "get_wether""#, r#"[{"name": "get_weather", "parameters": {"city": 1"#, "[get_weather()]"];
    check(session("pythonic", json!({"tools": [weather()], "tool_choice": "required"})), &outputs, expect![""]);
    check(session("", json!({"structured_outputs": {"regex": r"\d{3}-\d+"}})), &["12a"], expect![""]);
    check(session("", json!({"structured_outputs": {"choice": ["red", "green"]}})), &["gray"], expect![""]);
}

#[test]
fn whole_tokens() {
    let request = json!({"response_format": {"type": "json_object"}});
    let mut session = Session::new(&request, &json!({"vocab_size": 49_200}), &SMOLLM2).unwrap();
    let prefix = session.encode("{\"a\": \"").unwrap();
    let token = |text| session.vocabulary().find(text).unwrap();
    let (special, stop) = (token("<|im_start|>"), token("<|im_end|>"));
    for (token, cause) in [(special, Cause::SpecialToken), (stop, Cause::StopToken), (TokenId(49_199), Cause::Padding)]
    {
        let why = session.why(&prefix, token).unwrap();
        assert_eq!((why.allowed, why.cause, why.refused_byte), (false, cause, None));
    }
}

#[test]
fn allowed_tokens_say_what_reads_them() {
    let mut session = smollm2("hermes", json!({"tools": [weather()]}));
    let mut why = |before: &str, text: &str| {
        let (prefix, token) = (session.encode(before).unwrap(), session.vocabulary().find(text).unwrap());
        let why = session.why(&prefix, token).unwrap();
        assert!(why.allowed);
        why.message + "\n"
    };
    let start = "<tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"";
    let messages = [
        why("Hi", " there"),
        why("<tool_call", ">"),
        why(start, "loc"),
        why(&format!("{start}location\": \"x"), "\","),
    ];
    expect![""].assert_eq(&messages.concat());
}

#[test]
fn every_token_of_a_trigger_belongs_to_the_call() {
    let request = json!({"tools": [weather()]});
    let mut session = Session::new(&request, &json!({"tool_call_parser": "llama3_json"}), &Tokenizer::bytes()).unwrap();
    let tokens = session.encode("ok{\"name\": \"g").unwrap();
    let labels: Vec<_> = session.origins(&tokens).unwrap().into_iter().map(|origin| origin.unwrap().label).collect();
    assert_eq!(labels, [vec!["free text"; 2], vec!["begin tag"; 10], vec!["tool name"]].concat());
}
