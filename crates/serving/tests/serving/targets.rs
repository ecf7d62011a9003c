//! Other releases, routes and servers: what is enforced, what is said, and where the pointers lead.

use maskscope_serving::{
    AssumeCompiles, Backend, Cause, Constraint, Decision, Enforcement, PromptReasoning, Route, ServerKind, Target,
};
use serde_json::{Value, json};

use crate::request;

fn decide(request: &Value, server: Value) -> Decision {
    Target::read(&server).unwrap().decide(request, &mut AssumeCompiles)
}

fn depth() -> Value {
    json!({"type": "object", "properties": {"metres": {"type": "integer"}}, "required": ["metres"]})
}

#[test]
fn a_target_is_read_back_from_what_it_writes() {
    let frozen = json!({"sglang": "0.5", "route": "responses", "tool_call_parser": "qwen", "xgrammar": "0.2.7",
        "default_chat_template_kwargs": {"enable_thinking": false}, "model_type": "gpt_oss", "reasoning_in_prompt": "open"});
    let target = Target::read(&frozen).unwrap();
    assert_eq!((target.title(), target.route), ("SGLang 0.5".to_owned(), Route::Responses));
    assert_eq!(target.to_value(), frozen);
    assert_eq!(Target::read(&json!({})).unwrap().title(), "vLLM 0.35");
    assert_eq!(Target::read(&json!({"sglang": 1.0})).unwrap().title(), "SGLang 1.0");
    let error = |server| Target::read(&server).unwrap_err().to_string();
    assert!(error(json!({"xgrammar": "new"})).starts_with("in `xgrammar`"));
    assert!(error(json!({"vllm": "0.35", "sglang": "1.0"})).starts_with("only one of"));
}

#[test]
fn a_namespaced_tool_is_pinned_under_its_long_name_from_0_32() {
    let inner = json!({"type": "function", "name": "dive", "strict": true, "parameters": depth()});
    let request = json!({"tools": [{"type": "namespace", "name": "sub", "description": "", "tools": [inner]}]});
    let on = |release| decide(&request, json!({"vllm": release, "route": "responses", "tool_call_parser": "hermes"}));
    let tool = &on("0.32").tools[0];
    assert_eq!((tool.name.as_str(), tool.enforcement), ("sub__dive", Enforcement::Pinned));
    assert_eq!(tool.parameters_pointer(), "/tools/0/tools/0/parameters");
    assert_eq!(
        on("0.31").summary,
        "No grammar applies: tool_choice is auto and no tool outside a namespace is strict."
    );
}

#[test]
fn the_responses_routes_text_format_is_a_grammar() {
    let request = json!({"text": {"format": {"type": "json_schema", "name": "a", "schema": depth()}}});
    let decision = decide(&request, json!({"route": "responses"}));
    assert_eq!(decision.constraint, Some(Constraint::Json { schema: depth(), compact: false }));
    assert_eq!(decision.anchors.resolve("/required", 0).unwrap().pointer.unwrap(), "/text/format/schema/required");
}

#[test]
fn disable_parallel_tool_use_is_dropped_then_kept_then_enforced() {
    let choice = json!({"type": "auto", "disable_parallel_tool_use": true});
    let request = json!({"tools": [{"name": "dive", "input_schema": depth()}], "tool_choice": choice});
    let effect = |release| {
        let decision = decide(&request, json!({"vllm": release, "route": "messages", "tool_call_parser": "hermes"}));
        (decision.reason(Cause::Ignored).is_some(), decision.single_call, decision.masks_second_call)
    };
    assert_eq!(["0.27", "0.28", "0.32"].map(effect), [(true, false, false), (false, true, false), (false, true, true)]);
}

#[test]
fn parsers_that_share_an_engine_force_nothing_on_0_28_alone() {
    let backend = |release, reasoning| {
        let server = json!({"vllm": release, "tool_call_parser": "glm47", "reasoning_parser": reasoning});
        decide(&request(depth(), Some(true), "required"), server).backend
    };
    assert_eq!(backend("0.28", "glm45"), Backend::None);
    assert_eq!([backend("0.27", "glm45"), backend("0.29", "glm45"), backend("0.28", "qwen3")], [Backend::Xgrammar; 3]);
}

#[test]
fn what_is_not_modelled_is_named_and_not_refused() {
    let summary = |server| {
        let decision = decide(&request(depth(), Some(true), "required"), server);
        assert_eq!((decision.backend, decision.built().is_err()), (Backend::NotModelled, true));
        decision.summary
    };
    assert!(
        summary(json!({"tool_call_parser": "mine", "tool_parser_plugin": "mine.py"})).contains("comes from a plugin")
    );
    assert!(summary(json!({"other": "Ollama"})).starts_with("Ollama is not modelled."));
    assert!(summary(json!({"sglang": "1.0", "route": "messages"})).contains("/v1/messages"));
    assert!(summary(json!({"vllm": "0.99", "tool_call_parser": "future"})).contains("later ones are not modelled"));
}

#[test]
fn gpt_oss_is_served_without_a_parser() {
    let decision = decide(&request(depth(), Some(true), "required"), json!({"model_type": "gpt_oss"}));
    assert_eq!(decision.summary, "No grammar applies: the server has no tool-call parser.");
}

#[test]
fn a_verdict_that_no_answer_covers_is_assumed() {
    let decide = |server| decide(&request(depth(), Some(true), "required"), server);
    let newest = ServerKind::Vllm.releases().pop().unwrap();
    let known = decide(json!({"vllm": newest, "tool_call_parser": "hermes"}));
    let newer = decide(json!({"vllm": "0.99", "tool_call_parser": "hermes"}));
    assert_eq!((known.is_assumed(), newer.is_assumed(), &newer.constraint), (false, true, &known.constraint));
    assert!(decide(json!({"tool_call_parser": "hermes", "xgrammar": "0.2.3"})).is_assumed());
    let renamed = decide(json!({"sglang": "1.0", "tool_call_parser": "qwen25"}));
    assert_eq!((renamed.is_assumed(), renamed.tools[0].enforcement), (true, Enforcement::Pinned));
}

#[test]
fn a_parser_that_a_release_lacks_is_refused_with_its_history() {
    let refusal = |release, parser| decide(&json!({}), json!({"vllm": release, "tool_call_parser": parser})).summary;
    assert!(refusal("0.26", "kimi_k3").ends_with("it came with 0.27."));
    assert!(refusal("0.35", "jamba").ends_with("it went in 0.35."));
}

#[test]
fn defaults_effort_and_the_prompt_decide_whether_the_grammar_waits() {
    let waits = |mut request: Value, mut server: Value, parser: &str| {
        request["structured_outputs"] = json!({"regex": "a"});
        server["reasoning_parser"] = parser.into();
        decide(&request, server).reasoning.is_some()
    };
    let off = || json!({"default_chat_template_kwargs": {"enable_thinking": false}});
    assert!(!waits(json!({}), off(), "qwen3"));
    assert!(waits(json!({"reasoning_effort": "low"}), off(), "qwen3"));
    assert!(waits(json!({}), off(), "deepseek_r1"));
    assert!(!waits(json!({}), json!({"reasoning_in_prompt": "closed"}), "deepseek_r1"));
    assert!(waits(json!({}), json!({"reasoning_in_prompt": "open"}), "gemma4"));
    assert!(!waits(json!({}), json!({"reasoning_in_prompt": "open"}), "deepseek_v3"));
    assert!(waits(json!({"include_reasoning": false}), json!({"route": "responses"}), "qwen3"));
    assert!(!waits(json!({"reasoning": {"effort": "none"}}), json!({"route": "responses"}), "qwen3"));

    let qwen3 = Target::read(&json!({"reasoning_parser": "qwen3"})).unwrap().reasoning_parser().unwrap();
    let states = ["<|im_start|><think></think>\n", "</think><|im_start|>", "<|im_start|><think>\n"]
        .map(|it| qwen3.reasoning_in(it));
    assert_eq!(states, [Some(PromptReasoning::Closed), None, Some(PromptReasoning::Open)]);
}

#[test]
fn granites_grammar_is_built_and_never_starts() {
    let decision = decide(&json!({"structured_outputs": {"regex": "a"}}), json!({"reasoning_parser": "granite"}));
    assert_eq!((decision.backend, decision.built().unwrap()), (Backend::None, json!({"regex": "a"})));
}

#[test]
fn sglang_has_no_second_backend() {
    let format = json!({"type": "json_schema", "json_schema": {"name": "a", "schema": {"items": {"multipleOf": 2}}}});
    let decision = decide(&json!({"response_format": format}), json!({"sglang": "1.0"}));
    assert_eq!(
        decision.refusal().unwrap().pointer.as_deref(),
        Some("/response_format/json_schema/schema/items/multipleOf")
    );
    assert!(decision.summary.starts_with("SGLang refuses") && decision.built().is_ok());
}

#[test]
fn every_pointer_leads_into_the_routes_own_body() {
    let cases = include_str!("../../../../tests/releases/answers/requests.jsonl").lines();
    let mut checked = 0;
    for (index, case) in cases.map(|line| serde_json::from_str::<Value>(line).unwrap()).enumerate() {
        let parser = ["hermes", "qwen3_coder", "pythonic", "glm47"][index % 4];
        let decision = decide(&case["request"], json!({"route": case["route"], "tool_call_parser": parser}));
        let document = decision.built().ok().and_then(|built| built.as_object()?.values().next().cloned());
        // The server adds `excludes` to the client's own tag.
        let parts =
            document.iter().flat_map(maskscope_formats::containers).filter(|(at, ..)| !at.ends_with("/excludes"));
        let anchored = parts.filter_map(|(at, ..)| decision.anchors.resolve(&at, 0)?.pointer);
        let reasons =
            decision.reasons.iter().filter(|_| decision.refusal().is_none()).filter_map(|it| it.pointer.clone());
        for pointer in anchored.chain(reasons).chain(decision.tools.iter().map(|tool| tool.pointer())) {
            assert!(case["request"].pointer(&pointer).is_some(), "{pointer} in {case}");
            checked += 1;
        }
    }
    assert!(checked > 1000);
}
