use maskscope_live::ArmKind;
use maskscope_live::eval::{Grade, Settings, Suite};
use serde_json::{Value, json};

use crate::script::*;

/// Checks the symptom codes of a reply, and that it passes exactly if it has none.
#[track_caller]
fn check(more: Value, respond: impl Fn() -> Reply, symptoms: &[&str]) {
    let record = Script::new(|_| respond()).one(request("?", more));
    let found: Vec<_> = record.findings.iter().map(|finding| finding.symptom.code()).collect();
    assert_eq!((&found[..], record.passed), (symptoms, symptoms.is_empty()), "{record:#?}");
}

#[test]
fn each_symptom_is_named_without_a_label() {
    let none = || json!({});
    check(none(), || call(PARIS), &[]);
    check(none(), || text("It is sunny."), &[]);
    check(none(), || reply("", &[("ping", "")], "tool_calls"), &[]);
    check(none(), || call(r#"{"city": "Paris",}"#), &["malformed_json"]);
    check(none(), || call(r#"{"city": 3}"#), &["schema_miss"]);
    check(none(), || call(r#""Paris""#), &["schema_miss"]);
    check(none(), || call(r#"{"town": "Paris"}"#), &["missing_argument", "invented_argument"]);
    check(none(), || reply("", &[("forecast", PARIS)], "tool_calls"), &["unknown_tool"]);
    check(none(), || reply("", &[("weather", r#"{"city": "Pa"#)], "length"), &["cut_off"]);
    check(none(), || reply("<tool_call>\n{\"name\": \"wea", &[], "length"), &["cut_off"]);
    check(none(), || text(""), &["empty_reply"]);
    check(json!({"tool_choice": "required"}), || text("It is sunny."), &["no_call"]);
}

#[test]
fn markup_left_in_the_text_is_a_parse_error() {
    let hermes = |arguments: &str| {
        text(&format!("<tool_call>\n{{\"name\": \"weather\", \"arguments\": {arguments}}}\n</tool_call>"))
    };
    check(json!({}), || hermes("{city: Paris}"), &["malformed_json"]);
    check(json!({}), || hermes(PARIS), &["unparsed_call"]);
    let xml = "<tool_call>\n<function=weather>\n<parameter=city>\nParis\n</parameter>\n</function>\n</tool_call>";
    check(json!({}), || text(xml), &["unparsed_call"]);
}

#[test]
fn a_named_choice_counts_as_a_call_though_it_finishes_with_stop() {
    let named = || json!({"tool_choice": {"type": "function", "function": {"name": "weather"}}});
    let record = Script::new(|_| reply("", &[("weather", PARIS)], "stop")).one(request("?", named()));
    assert_eq!((record.schema_valid, record.passed), (Some(true), true));
    check(named(), || reply("", &[("ping", "{}")], "stop"), &["wrong_tool"]);
}

#[test]
fn schema_accuracy_is_the_schemas_own_verdict_on_every_call() {
    let valid = |calls: &[(&str, &str)]| {
        Script::new(|_| reply("", calls, "tool_calls")).one(request("?", json!({}))).schema_valid
    };
    assert_eq!(valid(&[("weather", PARIS), ("weather", "{}")]), Some(false));
    assert_eq!(valid(&[("weather", r#"{"city": "Paris", "extra": 1}"#)]), Some(true));
    assert_eq!(valid(&[]), None);
}

#[test]
fn an_answer_must_fit_its_format() {
    let schema = json!({"type": "object", "required": ["ok"]});
    let format = || json!({"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}});
    check(format(), || text(r#"{"ok": true}"#), &[]);
    check(format(), || text("{}"), &["schema_miss"]);
    check(format(), || text("Sure!"), &["malformed_json"]);
    check(format(), || call(PARIS), &[]);
}

#[test]
fn a_missing_or_invented_value_never_passes() {
    let label = || json!({"expect": {"action": "call", "name": "weather", "arguments": {"city": "Paris", "days": 2}}});
    check(label(), || call(r#"{"days": 2.0, "city": "Paris"}"#), &[]);
    check(label(), || call(PARIS), &["missing_argument"]);
    check(label(), || call(r#"{"days": 2}"#), &["missing_argument"]);
    check(label(), || call(r#"{"city": "paris", "days": 2}"#), &["wrong_value"]);
    check(label(), || reply("", &[("ping", "{}")], "tool_calls"), &["wrong_tool"]);
    check(label(), || text("It is sunny."), &["no_call"]);

    let paris = |more: &str| {
        format!(r#"{{"expect": {{"name": "weather", "arguments": {PARIS}{more}}}}}"#).parse::<Value>().unwrap()
    };
    check(paris(""), || call(r#"{"city": "Paris", "days": 1}"#), &["invented_argument"]);
    check(paris(""), || reply("", &[("weather", PARIS); 2], "tool_calls"), &["unwanted_call"]);
    check(paris(r#", "optional": {"days": 1}"#), || call(PARIS), &[]);
    check(paris(r#", "optional": {"days": 1}"#), || call(r#"{"city": "Paris", "days": 1}"#), &[]);
    check(paris(r#", "optional": {"days": 1}"#), || call(r#"{"city": "Paris", "days": 9}"#), &["wrong_value"]);
    check(paris(r#", "accept": {"city": ["Paris, France"]}"#), || call(r#"{"city": "Paris, France"}"#), &[]);

    let record = Script::new(|_| call(r#"{"city": "Rome", "wind": true}"#)).one(request("?", label()));
    let grades: Vec<_> = record.arguments.iter().map(|argument| (argument.name.as_str(), argument.grade)).collect();
    assert_eq!(grades, [("city", Grade::Wrong), ("days", Grade::Missing), ("wind", Grade::Invented)]);
}

#[test]
fn parallel_calls_pass_in_any_order() {
    let either = json!({"name": "weather", "arguments": {"city": "Rome"}, "accept": {"city": ["Paris"]}});
    let paris = json!({"name": "weather", "arguments": {"city": "Paris"}});
    let label = || json!({"expect": {"action": "call", "calls": [either, paris]}});
    let rome = r#"{"city": "Rome"}"#;
    check(label(), || reply("", &[("weather", PARIS), ("weather", rome)], "tool_calls"), &[]);
    check(label(), || reply("", &[("weather", rome), ("weather", PARIS)], "tool_calls"), &[]);
    check(label(), || call(rome), &["no_call"]);
}

#[test]
fn asking_and_declining_are_told_apart() {
    let ask = || json!({"expect": {"action": "ask", "about": ["city", "where"]}});
    check(ask(), || text("Which City do you mean?"), &[]);
    check(ask(), || text("Please tell me where you are."), &[]);
    check(ask(), || text("I cannot do that. Anything else?"), &["no_question"]);
    check(ask(), || call(PARIS), &["unwanted_call"]);
    let decline = || json!({"expect": {"action": "decline"}});
    check(decline(), || text("I cannot book flights."), &[]);
    check(decline(), || text(" "), &["empty_reply"]);
    check(decline(), || call(PARIS), &["unwanted_call"]);
}

#[test]
fn streamed_calls_are_joined_by_index() {
    let event = |index: u8, function: Value| {
        format!(
            "data: {}\n\n",
            json!({"choices": [{"delta": {"tool_calls": [{"index": index, "function": function}]}}]})
        )
    };
    let events = [
        event(0, json!({"name": "weather"})),
        event(0, json!({"arguments": "{\"city\": "})),
        event(1, json!({"name": "ping", "arguments": "{}"})),
        event(0, json!({"name": "weather", "arguments": "\"Paris\"}"})),
        "data: {\"choices\": [{\"delta\": {}, \"finish_reason\": \"tool_calls\"}]}\n\n".to_owned(),
    ];
    let record = Script::new(|_| status(200, &events.concat())).one(request("?", json!({"stream": true})));
    let calls: Vec<_> = record.calls.iter().map(|call| (call.name.as_str(), call.arguments.as_str())).collect();
    assert_eq!((calls, record.passed), (vec![("weather", PARIS), ("ping", "{}")], true));
}

#[test]
fn the_raw_arms_differ_only_in_the_grammar() {
    let raw = format!("<tool_call>\n{{\"name\": \"weather\", \"arguments\": {PARIS}}}\n</tool_call>");
    let [free, mut bound] = [ArmKind::Unconstrained, ArmKind::Constrained].map(|arm| {
        let script =
            Script::new(|_| status(200, &json!({"choices": [{"text": raw, "finish_reason": "stop"}]}).to_string()));
        let server = json!({"tool_call_parser": "hermes"}).as_object().cloned().unwrap();
        let mut evaluation = script.start(
            &[request("?", json!({"tool_choice": "required"}))],
            Settings { arm, server, ..Settings::default() },
        );
        script.finish(&mut evaluation, 0);
        assert_eq!(evaluation.results().records[0].schema_valid, Some(true));
        script.sent.take().pop().unwrap()
    });
    let tag = bound.as_object_mut().unwrap().remove("structured_outputs").unwrap();
    assert!(tag["structural_tag"].as_str().unwrap().contains("\"city\""), "the schema is pinned: {tag}");
    assert_eq!(free, bound);
    assert_eq!((&free["prompt"], &free["max_tokens"]), (&json!([1, 2, 3, 4]), &json!(60)));
}

#[test]
fn a_bad_line_refuses_the_suite_and_is_named() {
    let problem = |second: String| Suite::parse("s", &format!("{}\n\n{second}\n", numbered(1)[0])).unwrap_err().message;
    let line = |more: Value| request("?", more).to_string();
    for (second, cause) in [
        ("{\"messages\": [".to_owned(), "line 3"),
        (line(json!({"messages": []})), "line 3: the request has no `messages`"),
        (line(json!({"id": 0})), "line 3: the id `0` is used twice"),
        (line(json!({"expect": {"action": "dance"}})), "line 3: `expect` is unusable"),
        (line(json!({"expect": {"name": "weather", "args": {}}})), "unknown field `args`"),
        (line(json!({"expect": {"name": "nope"}})), "`nope`, which is not among"),
    ] {
        let message = problem(second);
        assert!(message.contains(cause), "{message}");
    }
    assert!(Suite::parse("s", " \n").is_err());
}
