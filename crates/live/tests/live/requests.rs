//! What is sent for a suite's line: its route, its model, and the constrained arm's reasoning.

use maskscope_live::eval::{Criteria, Outcome, Settings, Summary};
use maskscope_live::{ArmKind, Symptom};
use serde_json::{Value, json};

use crate::script::*;

fn with_routes<'a>(respond: impl Fn(&str, &Value) -> Value + 'a) -> Script<'a> {
    Script::routes(move |route, body| {
        let answer = match route {
            "/version" => json!({"version": "0.35.0"}),
            "/v1/models" => json!({"data": [{"id": "tiny"}, {"id": "tuned"}]}),
            _ => respond(route, body),
        };
        status(200, &answer.to_string())
    })
}

#[test]
fn each_line_goes_to_its_own_route_and_is_graded_by_its_own_tools() {
    let script = with_routes(|route, _| match route {
        "/v1/responses" => {
            let call = json!({"type": "function_call", "name": "weather", "arguments": PARIS});
            json!({"object": "response", "status": "completed", "error": null, "output": [call]})
        }
        "/v1/messages" => {
            let call = json!({"type": "tool_use", "name": "weather", "input": {"city": 5}});
            json!({"type": "message", "content": [call], "stop_reason": "tool_use"})
        }
        other => panic!("{other} was called"),
    });
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let expect = json!({"action": "call", "name": "weather", "arguments": {"city": "Paris"}});
    let suite = [
        json!({"input": "Paris?", "tools": [{"type": "function", "name": "weather", "parameters": schema}], "expect": expect}),
        json!({"messages": [{"role": "user", "content": "Paris?"}], "tools": [{"name": "weather", "input_schema": schema}]}),
    ];
    let overrides = json!({"max_tokens": 9}).as_object().cloned().unwrap();
    let mut evaluation = script.start(&suite, Settings { overrides, ..Settings::default() });
    script.finish(&mut evaluation, 0);
    let records = &evaluation.results().records;
    assert!(records[0].passed, "{:?}", records[0]);
    assert_eq!(records[1].findings[0].symptom, Symptom::SchemaMiss);
    let sent = script.sent.take();
    assert_eq!([&sent[0]["max_output_tokens"], &sent[1]["max_tokens"]], [9, 9]);
}

#[test]
fn a_line_keeps_its_model_or_the_run_says_that_it_did_not() {
    let script = with_routes(|_, _| json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}));
    let results = script.run(&["tiny", "tuned", "huge"].map(|model| request(model, json!({"model": model}))));
    assert_eq!(script.sent.take().iter().map(|body| &body["model"]).collect::<Vec<_>>(), ["tiny", "tuned", "tiny"]);
    assert_eq!(results.records[1].model.as_deref(), Some("tuned"));
    assert!(results.run.title().contains("tiny (in place of `huge`)"));
}

#[test]
fn a_reply_that_ended_in_repetition_does_not_pass() {
    let record = Script::new(|_| reply("", &[("weather", PARIS)], "repetition")).one(request("Paris?", json!({})));
    assert_eq!((record.passed, record.findings[0].symptom), (false, Symptom::Repetition));
}

#[test]
fn a_wholly_refused_run_fails_against_itself() {
    let refused = crate::gate::run("rrr");
    let summary = Summary::new(&refused, &Criteria { baseline: Some(&refused), ..Criteria::default() });
    assert_eq!(summary.outcome, Outcome::Failed);
}

/// The completions route cannot switch these parsers on, so there the grammar would bind at the first token.
#[test]
fn the_constrained_arm_lets_reasoning_end_before_the_grammar_binds() {
    let call = format!("<tool_call>\n{{\"name\": \"weather\", \"arguments\": {PARIS}}}\n</tool_call>");
    for (parser, switch, reasoning, continued) in [
        ("deepseek_v3", "thinking", "Hm.</think>", json!([1, 7, 8])),
        ("gemma4", "enable_thinking", "Hm.<|tool_call>", json!([1, 7])),
    ] {
        let script = with_routes(|route, body| match (route, body.get("structured_outputs")) {
            ("/tokenize", _) => json!({"tokens": [if body["prompt"].is_string() { 8 } else { 1 }]}),
            (_, None) => json!({"choices": [{"text": reasoning, "token_ids": [7, 8], "finish_reason": "stop"}]}),
            (_, Some(_)) => json!({"choices": [{"text": call, "token_ids": [9], "finish_reason": "stop"}]}),
        });
        let server = json!({"tool_call_parser": "hermes", "reasoning_parser": parser}).as_object().cloned().unwrap();
        let line = request("Paris?", json!({"chat_template_kwargs": {switch: true}, "thinking_token_budget": 50}));
        let mut evaluation =
            script.start(&[line], Settings { arm: ArmKind::Constrained, server, ..Settings::default() });
        script.finish(&mut evaluation, 0);
        let sent = script.sent.take();
        let [first, second] = sent.iter().filter(|body| body["prompt"].is_array()).collect::<Vec<_>>()[..] else {
            panic!("{parser}: {sent:?}")
        };
        assert_eq!((&first["structured_outputs"], &first["thinking_token_budget"]), (&Value::Null, &json!(50)));
        assert_eq!(second["prompt"], continued);
        assert!(second["structured_outputs"].is_object());
        // Gemma's opener cannot start Hermes's grammar, so its parser never sees reasoning end.
        assert_eq!(evaluation.results().records[0].passed, parser == "deepseek_v3");
    }
}
