use maskscope_serving::{Backend, Cause, Constraint, Enforcement, Parser, Part, Server, Version};
use serde_json::{Value, json};

use crate::{Refusing, decide, decide_with, request};

fn city() -> Value {
    json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]})
}

fn with_format(mut request: Value, schema: Value) -> Value {
    request["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "a", "schema": schema}});
    request
}

#[test]
fn knows_every_parser_once() {
    let names: std::collections::HashSet<_> = Parser::all().map(|parser| parser.name).collect();
    assert_eq!((names.len(), Parser::all().count()), (61, 61));
}

#[test]
fn summaries_say_what_is_enforced_and_why() {
    let summary = |strict, choice, server| decide(&request(city(), strict, choice), server).summary;
    let hermes = || json!({"tool_call_parser": "hermes"});
    assert_eq!(summary(None, "auto", hermes()), "No grammar applies: tool_choice is auto and no tool is strict.");
    assert_eq!(summary(Some(true), "auto", hermes()), "Tool names and arguments are enforced: run is strict.");
    assert_eq!(
        summary(None, "required", hermes()),
        "Tool names are enforced, but arguments are free: run is not strict."
    );
    assert_eq!(
        summary(Some(true), "required", json!({"tool_call_parser": "gemma4"})),
        "No grammar applies: the gemma4 parser never constrains calls."
    );
    assert_eq!(
        summary(None, "auto", json!({"tool_call_parser": "kimi-k2"})),
        "vLLM refuses this request. vLLM has no tool-call parser `kimi-k2`. Did you mean `kimi_k2`?"
    );
}

#[test]
fn a_missing_strict_is_pinned_up_to_0_30() {
    let held = Version::MODELLED.map(|version| {
        let server = json!({"tool_call_parser": "hermes", "vllm": version});
        decide(&request(city(), None, "required"), server).tools[0].enforcement == Enforcement::Pinned
    });
    assert_eq!(held, [true, true, true, false, false]);
}

#[test]
fn a_format_beside_auto_tools_is_dropped_up_to_0_30() {
    let request = with_format(request(city(), Some(true), "auto"), city());
    let kept = Version::MODELLED.map(|version| {
        decide(&request, json!({"tool_call_parser": "hermes", "vllm": version})).answer.unwrap().enforced
    });
    assert_eq!(kept, [false, false, false, true, true]);
}

#[test]
fn single_calls_and_glms_default_level_turn_a_grammar_on_from_0_35() {
    let plain = request(city(), None, "auto");
    let mut single = plain.clone();
    single["parallel_tool_calls"] = json!(false);
    for (request, parser) in [(&single, "hermes"), (&plain, "glm47")] {
        let backend = |version| decide(request, json!({"tool_call_parser": parser, "vllm": version})).backend;
        assert_eq!([backend("0.31"), backend("0.35")], [Backend::None, Backend::Xgrammar]);
    }
}

#[test]
fn versions_are_read_as_people_and_servers_write_them() {
    let read =
        |version: Value| serde_json::from_value::<Server>(json!({"vllm": version})).map(|it| it.version().to_string());
    assert_eq!(read(json!("v0.31.1rc1.dev4+gabc")).unwrap(), "0.31");
    assert_eq!(read(json!(0.30)).unwrap(), "0.30");
    assert_eq!(read(Value::Null).unwrap(), "0.35");
    assert!(read(json!("0.11")).unwrap_err().to_string().contains("older than 0.24"));
    assert!(read(json!("latest")).is_err());
}

#[test]
fn anchors_split_a_begin_string_and_follow_a_schema_into_the_request() {
    let decision = decide(&request(city(), Some(true), "named"), json!({"tool_call_parser": "kimi_k2"}));
    let place = |rest: &str, offset| decision.anchors.resolve(&format!("/format/elements/1/{rest}"), offset).unwrap();
    assert_eq!(place("begin", 0).part, Part::CallBegin);
    let name = place("begin", "<|tool_call_begin|>functions.".len());
    assert_eq!(
        (name.part, name.tool, name.pointer.as_deref()),
        (Part::ToolName, Some(0), Some("/tools/0/function/name"))
    );
    assert_eq!(place("content/elements/0/pattern", 0).part, Part::CallIndex);
    let keyword = place("content/elements/2/json_schema/properties/city/type", 0);
    assert_eq!(keyword.pointer.unwrap(), "/tools/0/function/parameters/properties/city/type");
}

#[test]
fn a_tag_that_does_not_compile_is_blamed_on_its_tool() {
    let compilers = Refusing { xgrammar: Some("/format/content/json_schema/properties/city"), guidance: None };
    let decision = decide_with(&request(city(), Some(true), "named"), json!({"tool_call_parser": "mimo"}), compilers);
    let refusal = decision.refusal().unwrap();
    assert!(refusal.text.starts_with("XGrammar refuses the schema of `run`: no good."), "{}", refusal.text);
    assert_eq!(refusal.pointer.as_deref(), Some("/tools/0/function/parameters/properties/city"));
}

#[test]
fn a_plain_schema_gets_one_second_chance() {
    let backend = |schema, guidance, server| {
        decide_with(&with_format(json!({}), schema), server, Refusing { xgrammar: Some(""), guidance }).backend
    };
    assert_eq!(backend(city(), None, json!({})), Backend::Guidance);
    assert_eq!(backend(city(), Some(""), json!({})), Backend::Error);
    assert_eq!(backend(json!({"patternProperties": {}}), Some(""), json!({})), Backend::Outlines);
    assert_eq!(backend(city(), None, json!({"structured_outputs_config": {"backend": "xgrammar"}})), Backend::Error);
}

#[test]
fn compact_json_needs_a_named_backend_and_skips_tags() {
    let server = |backend| json!({"tool_call_parser": "hermes", "structured_outputs_config": {"backend": backend, "disable_any_whitespace": true}});
    let plain = with_format(json!({}), city());
    assert_eq!(decide(&plain, server("auto")).backend, Backend::Error);
    assert_eq!(decide(&plain, server("xgrammar")).constraint, Some(Constraint::Json { schema: city(), compact: true }));
    assert!(decide(&request(city(), None, "required"), server("xgrammar")).reason(Cause::Ignored).is_some());
}

#[test]
fn guided_fields_are_ignored_but_can_be_traced() {
    let decision = decide(&json!({"guided_choice": ["a"]}), json!({}));
    assert_eq!(decision.summary, "No grammar applies: vLLM has ignored guided_choice since 0.12.");
    assert_eq!(decision.as_if_guided.unwrap().constraint, Some(Constraint::Choice(vec!["a".to_owned()])));
}

#[test]
fn the_grammar_starts_where_reasoning_ends() {
    let gate = |extra: Value| {
        let mut request = request(city(), Some(true), "auto");
        request.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        decide(&request, json!({"tool_call_parser": "hermes", "reasoning_parser": "qwen3"})).reasoning
    };
    let start = |output: &str| gate(json!({})).unwrap().grammar_start(output.as_bytes());
    assert_eq!([start("hm</think>x"), start("hm<tool_call></think>"), start("hm")], [Some(10), Some(2), None]);
    assert_eq!(gate(json!({"include_reasoning": false})), None);
    assert_eq!(gate(json!({"chat_template_kwargs": {"enable_thinking": false}})), None);
}

#[test]
fn refusals_point_at_their_cause() {
    let pointer =
        |request: Value| decide(&request, json!({"tool_call_parser": "hermes"})).refusal().unwrap().pointer.clone();
    let tools = json!([{"function": {"name": "f"}}]);
    for (request, expected) in [
        (json!({"tool_choice": "required"}), "/tool_choice"),
        (json!({"tools": tools, "tool_choice": {"type": "allowed_tools"}}), "/tool_choice"),
        (json!({"tools": tools, "tool_choice": {"function": {"name": "g"}}}), "/tool_choice/function/name"),
        (json!({"tools": [{"name": "f"}]}), "/tools/0"),
        (json!({"tools": [{"function": {"name": "f", "strict": "maybe"}}]}), "/tools/0/function/strict"),
        (json!({"structured_outputs": {"choice": []}}), "/structured_outputs/choice"),
        (json!({"stop_token_ids": "7"}), "/stop_token_ids"),
    ] {
        assert_eq!(pointer(request).as_deref(), Some(expected));
    }
    assert_eq!(
        decide(&json!({"tools": tools}), json!({})).refusal().unwrap().flag.as_deref(),
        Some("--tool-call-parser")
    );
}
