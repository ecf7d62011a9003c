//! The reader and the writer of calls.

use maskscope_serving::{AssumeCompiles, Decision, Parser, ServerKind, Target, Written};
use serde_json::{Value, json};

use crate::{decide, request};

fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "zip": {"$ref": "#/$defs/Zip"},
            "note": {"type": ["string", "null"]},
            "days": {"type": "integer"},
            "tags": {"type": "array"},
        },
        "$defs": {"Zip": {"type": "string"}},
    })
}

fn under(parser: &str, choice: &str) -> Decision {
    decide(&request(schema(), Some(true), choice), json!({"tool_call_parser": parser}))
}

/// Each parser of the newest vLLM and of SGLang, with a server that uses it.
fn every_parser() -> impl Iterator<Item = (Target, Parser)> {
    [ServerKind::Vllm, ServerKind::Sglang].into_iter().flat_map(|server| {
        let mut target = Target::default();
        (target.release, target.server) = (server.releases().pop().unwrap(), server);
        target.tool_parsers().into_iter().map(move |parser| {
            target.flags.tool_call_parser = Some(parser.name.to_owned());
            (target.clone(), parser)
        })
    })
}

fn arguments(parser: &str, output: &str) -> Vec<Written> {
    under(parser, "auto").read(output).calls.into_iter().map(|call| call.arguments).collect()
}

#[test]
fn reads_each_familys_own_example() {
    for (parser, output) in [
        ("hermes", "<tool_call>\n{\"name\": \"run\", \"arguments\": {\"days\": 3}}\n</tool_call>"),
        ("llama3_json", r#"{"name": "run", "parameters": {"days": 3}}"#),
        ("qwen3_coder", "<tool_call>\n<function=run>\n<parameter=days>\n3\n</parameter>\n</function>\n</tool_call>"),
        ("glm47", "<tool_call>run<arg_key>days</arg_key><arg_value>3</arg_value></tool_call>"),
    ] {
        // A parser may be newer than every release that has a row.
        let decision =
            decide(&request(schema(), Some(true), "auto"), json!({"vllm": "0.99", "tool_call_parser": parser}));
        let read: Vec<_> = decision.read(output).calls.into_iter().map(|call| call.arguments).collect();
        assert_eq!(read, [Written::Value(json!({"days": 3}))], "{parser}");
    }
}

#[test]
fn every_parser_reads_back_what_it_writes() {
    let tags = json!(["</parameter>", "</tool_call>", "<|call|>", "}"]);
    for value in
        [json!({}), json!({"zip": "12345", "note": "\n 7 \"é\"\n", "days": 3, "tags": tags}), json!({"note": null})]
    {
        for (server, parser) in every_parser() {
            for choice in ["auto", "required", "named"] {
                let decision = server.decide(&request(schema(), Some(true), choice), &mut AssumeCompiles);
                let output = decision.write_call("run", &value);
                let reading = decision.read(&output);
                let read: Vec<_> = reading.instances(&decision).iter().map(|it| (it.tool, it.value)).collect();
                assert_eq!(read, [(Some(0), Some(&value))], "{} {choice}: {output}", parser.name);
            }
        }
    }
}

#[test]
fn every_family_reads_two_calls_amid_text_and_survives_any_cut() {
    for parser in Parser::all().filter(|parser| parser.family().is_some()) {
        let decision = under(parser.name, "auto");
        let text = decision.write_arguments(&json!({"note": "é", "days": 3}));
        let output = format!("On it. {}", decision.write_calls(&[("run", &text), ("walk", &text)]));
        let reading = decision.read(&output);
        let names: Vec<_> = reading.calls.iter().map(|call| (call.name.as_deref(), call.tool)).collect();
        assert_eq!(names, [(Some("run"), Some(0)), (Some("walk"), None)], "{output}");
        assert_eq!(reading.prose, if parser.name == "openai" { "" } else { "On it." }, "{output}");
        for (cut, _) in output.char_indices() {
            for call in decision.read(&output[..cut]).calls {
                assert!(!matches!(call.arguments, Written::Malformed(_)), "{}", &output[..cut]);
                assert!(output[..cut].get(call.arguments_span).is_some());
            }
        }
    }
}

#[test]
fn broken_json_is_told_from_an_unfinished_call() {
    let head = "<tool_call>\n{\"name\": \"run\", \"arguments\": ";
    let read = |rest: &str| arguments("hermes", &format!("{head}{rest}"));
    assert!(matches!(read("{\"zip\": \"a\tb\"}}\n</tool_call>")[..], [Written::Malformed(_)]));
    assert_eq!(read("{\"zip\": \"a"), [Written::Unfinished]);
    assert_eq!(read("{}}\n</tool_"), [Written::Unfinished]);
    assert_eq!(read("42}</tool_call>"), [Written::Value(json!(42))]);
}

#[test]
fn whitespace_and_member_order_are_forgiven() {
    let expected = [Written::Value(json!({"days": 1}))];
    assert_eq!(arguments("hermes", r#"<tool_call> {"arguments":{"days":1},"name":"run"} </tool_call>"#), expected);
    assert_eq!(arguments("llama3_json", r#"{"name": "demo"} or { "name":"run","parameters":{"days":1}}"#), expected);
    assert_eq!(
        arguments("qwen3_coder", "<tool_call><function=run><parameter=days> 1 </parameter></function></tool_call>"),
        expected
    );
    assert_eq!(
        arguments("glm45", "<tool_call>run\n<arg_key>days</arg_key>\n<arg_value>1</arg_value>\n</tool_call>"),
        expected
    );
    assert_eq!(
        arguments("openai", " to=functions.run<|channel|>commentary json<|message|>{\"days\":1}<|call|>"),
        expected
    );
}

#[test]
fn a_declared_name_may_hold_the_character_that_ends_names() {
    let request = json!({"tools": [{"function": {"name": "crm"}}, {"function": {"name": "crm:sync"}}]});
    let decision = decide(&request, json!({"tool_call_parser": "kimi_k2"}));
    assert_eq!(decision.read(&decision.write_call("crm:sync", &json!({}))).calls[0].tool, Some(1));
}

#[test]
fn an_answer_is_read_after_reasoning_and_inside_harmonys_final_message() {
    let request = json!({"response_format": {"type": "json_object"}});
    let answer = |server, output: &str| decide(&request, server).read(output).answer.map(|(_, written)| written);
    let expected = Some(Written::Value(json!({"a": 1})));
    assert_eq!(answer(json!({"reasoning_parser": "qwen3"}), "hm</think>\n{\"a\": 1}"), expected);
    let harmony =
        "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final json<|message|>{\"a\": 1}<|return|>";
    assert_eq!(answer(json!({"tool_call_parser": "openai"}), harmony), expected);
}
