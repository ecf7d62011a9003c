//! From a reply alone, as the client got it.

use maskscope_diagnose::{Mark, Station};
use serde_json::json;

use crate::{case, causes, diagnose, fixed, outline, parser, plain, reply, request, stream, strict};

const NONE: [&str; 0] = [];

#[test]
fn a_sound_reply_has_no_cause() {
    for name in ["hermes", "qwen3_coder", "gemma4", "pythonic", "openai"] {
        let sound = [
            reply(None, &[r#"{"port": "42", "seats": 2}"#], "tool_calls"),
            reply(Some("No <b>book</b> today."), &[], "stop"),
        ];
        for output in diagnose(&case(plain(), parser(name), &[&sound[0], &sound[1]])).outputs {
            assert_eq!((outline(&output.causes), output.stages.reply), (vec![], Mark::Sound), "{name}");
        }
    }
    // Where strings are bare and no type is declared, nothing says that this one is wrong.
    let untyped = request(&json!({"code": {}}), &json!({}));
    assert_eq!(
        outline(&causes(
            untyped,
            parser("qwen3_coder"),
            &reply(None, &[r#"{"port": "a", "code": "7"}"#], "tool_calls")
        )),
        NONE
    );
}

#[test]
fn a_stream_that_spent_its_tokens_was_cut_off_whatever_its_label() {
    let request = strict(request(&json!({}), &json!({"max_tokens": 20, "stream": true})));
    let causes = causes(
        request,
        json!({"tool_call_parser": "hermes", "vllm": "0.28"}),
        &stream(r#"{"port": "Ber"#, "tool_calls", 20),
    );
    assert_eq!(outline(&causes), ["limit cut-off: Raise `max_tokens` to 1024"]);
    assert!(causes[0].evidence.contains(&"The grammar accepts all that was written.".to_owned()), "{causes:?}");
}

#[test]
fn a_cut_call_is_not_blamed_on_the_grammar() {
    let server = json!({"tool_call_parser": "qwen3_coder", "tool_strict_level": "parameter"});
    assert_eq!(outline(&causes(plain(), server, &reply(None, &[r#"{"port": "Ber"#], "length"))), ["limit cut-off"]);
}

#[test]
fn a_brace_that_the_grammar_demands_was_lost_by_the_stream() {
    let (request, lost) =
        (request(&json!({}), &json!({"stream": true})), stream(r#"{"port": "Bergen""#, "tool_calls", 9));
    let diagnosis = diagnose(&case(strict(request.clone()), parser("hermes"), &[&lost]));
    let output = &diagnosis.outputs[0];
    assert_eq!(outline(&output.causes), ["parser last-brace-lost?: Send `stream: false`"]);
    assert!(output.causes[0].settle.as_ref().unwrap().contains("return_token_ids"));
    assert_eq!(
        Station::ALL.map(|station| output.stages.get(station)),
        [Mark::Sound, Mark::Unknown, Mark::Sound, Mark::AtFault]
    );

    // With no grammar, the model may have done it.
    let rivals = ["parser last-brace-lost?: Send `stream: false`", "model malformed-json?: Mark `book` strict"];
    assert_eq!(outline(&causes(request, parser("hermes"), &lost)), rivals);
}

#[test]
fn a_value_without_a_declared_type_arrives_as_a_string() {
    let request = request(&json!({"extras": {"type": "object"}}), &json!({}));
    let causes =
        causes(request, parser("gemma4"), &reply(None, &[r#"{"port": "7", "extras": {"bikes": "2"}}"#], "tool_calls"));
    assert_eq!(outline(&causes), ["parser type-lost?: Declare the `type` of `extras.bikes`"]);
    assert_eq!(causes[0].pointer.as_deref(), Some("/tools/0/function/parameters/properties/extras"));
}

#[test]
fn a_type_behind_a_reference_is_lost() {
    let mut request = request(&json!({"car": {"$ref": "#/$defs/Car"}}), &json!({}));
    request["tools"][0]["function"]["parameters"]["$defs"] = json!({"Car": {"type": "object"}});
    let got = reply(None, &[r#"{"port": "a", "car": "{\"length\": 4}"}"#], "tool_calls");
    assert_eq!(
        outline(&causes(request.clone(), parser("qwen3_coder"), &got)),
        ["parser type-lost: Declare the `type` of `car`"]
    );
    let after = diagnose(&fixed(&case(request.clone(), parser("qwen3_coder"), &[&got]))).outputs.remove(0);
    assert_eq!((after.causes[0].prevented, after.causes.len(), after.stages.reply), (true, 1, Mark::Sound));
    // A JSON parser changes no type, so there the model wrote the string.
    assert_eq!(outline(&causes(request, parser("hermes"), &got)), ["model schema-miss: Mark `book` strict"]);
}

#[test]
fn a_call_in_another_format_names_the_parser_that_reads_it() {
    for (given, content, better) in [
        ("llama4_pythonic", r#"{"name": "book", "parameters": {"port": "Bodø"}}"#, "llama4_json"),
        (
            "hermes",
            "<tool_call>\n<function=book>\n<parameter=port>\nBodø\n</parameter>\n</function>\n</tool_call>",
            "qwen3_coder",
        ),
        ("llama4_json", r#"[book(port="Bodø")]"#, "llama4_pythonic"),
    ] {
        let expected = format!("parser wrong-parser: Start the server with `--tool-call-parser {better}`");
        assert_eq!(outline(&causes(plain(), parser(given), &reply(Some(content), &[], "stop"))), [expected]);
    }
}

#[test]
fn a_call_without_its_opener_slips_past_the_trigger() {
    let content = "Sure.\n<function=book>\n<parameter=port>\nBodø\n</parameter>\n</function>\n</tool_call>";
    let causes = causes(strict(plain()), parser("qwen3_coder"), &reply(Some(content), &[], "stop"));
    assert_eq!((causes[0].stage.name(), &*causes[0].code, causes.len()), ("model", "opener-missing", 1));
}

#[test]
fn a_repeated_call_comes_before_the_limit_that_ended_it() {
    let request = request(&json!({}), &json!({"tool_choice": "required", "max_tokens": 90}));
    let (same, last) = (r#"{"port": "A"}"#, r#"{"port": "A\n</parameter"}"#);
    let expected = ["model repeated-call: Send `parallel_tool_calls: false`", "limit cut-off", "model markup-in-value"];
    assert_eq!(outline(&causes(request, parser("qwen3_coder"), &reply(None, &[same, same, last], "length"))), expected);
}

#[test]
fn a_reply_without_its_request_is_still_read() {
    let diagnosis = diagnose(&case(
        json!({}),
        json!({}),
        &[&reply(None, &[r#"{"port": "A"#], "length"), &reply(None, &["{}"], "stop")],
    ));
    let found: Vec<_> = diagnosis.outputs.iter().map(|output| outline(&output.causes)).collect();
    assert_eq!(found, [vec!["limit cut-off"], vec![]]);
    assert_eq!(diagnosis.stages.request, Mark::Unknown);
}

#[test]
fn a_stream_that_breaks_off_in_a_string_was_probably_cut() {
    let causes = causes(strict(plain()), parser("hermes"), &stream(r#"{"port": "Ber"#, "tool_calls", 20));
    assert_eq!(outline(&causes), ["limit cut-off?", "parser last-brace-lost?"]);
}

#[test]
fn a_call_that_comes_three_times_is_suspect() {
    let of = |times| {
        outline(&causes(plain(), parser("hermes"), &reply(None, &[r#"{"port": "A"}"#].repeat(times), "tool_calls")))
    };
    assert_eq!(of(2), NONE);
    assert_eq!(of(3), ["model repeated-call?: Send `parallel_tool_calls: false`"]);
}

#[test]
fn a_call_in_the_content_is_seen_without_a_request() {
    let got = reply(Some(r#"{"name": "book", "parameters": {"port": "A"}}"#), &[], "stop");
    assert_eq!(causes(json!({}), parser("hermes"), &got)[0].code, "wrong-parser");
}
