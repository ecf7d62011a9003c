//! The limits of docs/limits.md: real use passes, and anything beyond gets an answer or a refusal that names a limit.

use serde_json::{Map, Value, json};

use crate::support::{Outcome, Sandbox, smollm2_folder, weather_call, weather_case};

/// A case whose one tool has the property `a`, with definitions beside it, and a call in which `a` is `value`.
fn case_of(property: Value, definitions: Value, value: &str) -> Value {
    let mut case = weather_case(&[&format!("{{\"a\": {value}}}")]);
    case["request"]["tools"][0]["function"]["parameters"] =
        json!({"type": "object", "properties": {"a": property}, "required": ["a"], "$defs": definitions});
    case
}

/// Definitions `d0` to `d{length}`, each made from a reference to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let links =
        (0..length).map(|index| (format!("d{index}"), link(json!({"$ref": format!("#/$defs/d{}", index + 1)}))));
    links.chain([(format!("d{length}"), json!({"type": "integer", "multipleOf": 2}))]).collect::<Map<_, _>>().into()
}

fn first_link() -> Value {
    json!({"$ref": "#/$defs/d0"})
}

fn output_case(kind: &str, constraint: Value, backend: &str) -> Value {
    let server = json!({"structured_outputs_config": {"backend": backend}});
    json!({"request": {"structured_outputs": {kind: constraint}}, "server": server, "outputs": [{"text": "2"}]})
}

fn trace(case: &Value, tokenizer: &str) -> Outcome {
    Sandbox::with_case(case).run(&["trace", "case.json", "--json", "--tokenizer", tokenizer])
}

fn verdicts(outcome: &Outcome) -> (Value, Value) {
    let output = &outcome.json_lines()[0]["outputs"][0];
    (output["verdict"].clone(), output["schema_valid"].clone())
}

/// `trace` says `expected`, and no other command crashes.
#[track_caller]
fn check(case: &Value, expected: &str) {
    let sandbox = Sandbox::with_case(case);
    let outcome = sandbox.run(&["trace", "case.json", "--json"]);
    assert!(outcome.stdout.contains(expected), "{:.2000}", outcome.stdout);
    for command in ["trace", "lint", "graph", "sample", "opinion"] {
        let outcome = sandbox.run(&[command, "case.json"]);
        assert!(outcome.status <= 2, "{command}: {}", outcome.stderr);
    }
}

#[test]
fn a_thousand_tools_in_two_megabytes() {
    let mut case = weather_case(&[r#"{"location": "Oslo"}"#]);
    let mut tools = vec![case["request"]["tools"][0].clone(); 1_000];
    for (index, tool) in tools.iter_mut().enumerate().skip(1) {
        tool["function"]["name"] = format!("get_weather_{index}").into();
        tool["function"]["description"] = "word ".repeat(420).into();
    }
    case["request"]["tools"] = tools.into();
    assert!(case.to_string().len() > 2 << 20);
    assert_eq!(verdicts(&trace(&case, "bytes")), (json!("accepted"), json!(true)));
}

#[test]
fn an_output_of_a_hundred_thousand_tokens() {
    let mut case = weather_case(&[]);
    case["outputs"] = json!([weather_call(&format!("{{\"location\": \"{}\"}}", "a".repeat(100_000)))]);
    let outcome = trace(&case, "bytes");
    assert_eq!(verdicts(&outcome), (json!("accepted"), json!(true)));
    assert!(outcome.json_lines()[0]["outputs"][0]["steps"].as_array().unwrap().len() > 100_000);
}

#[test]
fn a_tokenizer_file_of_forty_megabytes_and_one_that_is_cut_off() {
    let sandbox = Sandbox::with_case(&weather_case(&[r#"{"location": "Oslo"}"#]));
    let mut file = std::fs::read(smollm2_folder().join("tokenizer.json")).unwrap();
    sandbox.write("cut/tokenizer.json", &file[..file.len() / 2]);
    file.splice(1..1, vec![b'\n'; 40 << 20]);
    sandbox.write("padded/tokenizer.json", file);
    let run = |folder| sandbox.run(&["trace", "case.json", "--json", "--tokenizer", folder]);
    assert_eq!(verdicts(&run("padded")), (json!("accepted"), json!(true)));
    let cut = run("cut");
    assert!(cut.status == 2 && cut.stderr.contains("cut off"), "{}", cut.stderr);
    std::fs::remove_dir_all(&sandbox.0).unwrap();
}

#[test]
fn circular_references() {
    check(&case_of(first_link(), json!({"d0": {"$ref": "#/$defs/d1"}, "d1": first_link()}), "2"), "is circular");
    check(
        &case_of(first_link(), json!({"d0": {"anyOf": [first_link(), first_link()]}}), "2"),
        r#""verdict":"rejected""#,
    );
}

#[test]
fn a_chain_of_three_thousand_references() {
    let case = case_of(first_link(), chain(3_000, |next| next), "2");
    assert_eq!(verdicts(&trace(&case, "bytes")), (json!("accepted"), Value::Null));
    check(&case, "more than 300 subschemas at once");
    let schema = json!({"$ref": "#/$defs/d0", "$defs": chain(3_000, |next| next)});
    check(&output_case("json", schema, "auto"), "limit for llguidance");
}

#[test]
fn references_that_double_at_each_link() {
    let doubling = |length| case_of(first_link(), chain(length, |next| json!({"anyOf": [next, next]})), "3");
    check(&doubling(60), "more than 5000000 steps");
    assert_eq!(verdicts(&trace(&doubling(8), "bytes")).1, false);
}

#[test]
fn nesting_five_thousand_deep() {
    let sandbox = Sandbox::with_case(&json!({}));
    sandbox.write("deep.json", format!("{}{{}}{}", r#"{"items": "#.repeat(5_000), "}".repeat(5_000)));
    let outcome = sandbox.run(&["trace", "deep.json"]);
    assert!(outcome.status == 2 && outcome.stderr.contains("more than 200 deep"), "{}", outcome.stderr);

    let group = |atom: &str| format!("{}{atom}{}", "(".repeat(5_000), ")".repeat(5_000));
    check(&output_case("regex", group("2").into(), "auto"), "limit of 80");
    check(&output_case("grammar", format!("root ::= {}", group("\"2\"")).into(), "auto"), "limit of 80");
    check(&output_case("grammar", format!("root ::= {}", group("\"2\"")).into(), "guidance"), "too deeply nested");
    let deep_output = format!("{}{}", "[".repeat(5_000), "]".repeat(5_000));
    assert_eq!(verdicts(&trace(&case_of(json!({}), json!({}), &deep_output), "bytes")).0, "accepted");
}

#[test]
fn counts_of_a_billion() {
    let billion = 1_000_000_000;
    let accepted = r#""verdict":"accepted""#;
    check(&case_of(json!({"type": "string", "maxLength": billion}), json!({}), "\"a\""), accepted);
    check(&case_of(json!({"type": "array", "items": {}, "maxItems": billion}), json!({}), "[1]"), accepted);
    check(&case_of(json!({"type": "string", "minLength": billion}), json!({}), "\"a\""), r#""verdict":"rejected""#);
    check(&output_case("json", json!({"type": "array", "minItems": billion}), "guidance"), "limit for llguidance");
}

#[test]
fn a_grammar_with_too_many_readings() {
    let mut case = output_case("grammar", "root ::= root root | \"a\"".into(), "auto");
    case["outputs"] = json!(["a".repeat(2_000)]);
    let outcome = trace(&case, "bytes");
    assert!(outcome.status == 2 && outcome.stderr.contains("too many states"), "{}", outcome.stderr);
}
