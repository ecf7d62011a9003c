//! What an output keeps of a response, and its way through files and links.

use maskscope_case::{Call, Link, Observation, Output, Permalink, Route, Source, read_cases};
use serde_json::{Value, json};

use crate::{read, refusal};

fn one(text: &str) -> Observation {
    let mut all = Observation::parse(text).unwrap();
    assert_eq!(all.len(), 1, "{text}");
    all.remove(0)
}

fn stream(events: &[Value]) -> String {
    events.iter().map(|event| format!(": ping\r\n\r\nevent: any\r\ndata: {event}\r\n\r\n")).collect()
}

fn tune(arguments: &str) -> Vec<Call> {
    vec![Call { name: "tune".into(), arguments: arguments.into() }]
}

fn cut_chat_stream() -> String {
    let piece = |ids: Value, function| json!({"choices": [{"delta": {"tool_calls": [{"function": function}]}, "token_ids": ids}]});
    stream(&[
        piece(json!([1, 2, 3]), json!({"name": "tune"})),
        piece(json!([4]), json!({"arguments": "{\"hz\""})),
        piece(json!([5]), json!({"arguments": ": 4"})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 5}}),
    ])
}

#[test]
fn a_chat_stream_keeps_its_reply_beside_its_tokens() {
    let seen = one(&cut_chat_stream());
    let response = seen.response().unwrap();
    assert_eq!((&seen.output, &seen.chunks), (&Output::TokenIds(vec![1, 2, 3, 4, 5]), &vec![3, 1]));
    assert_eq!(
        (&response.reply.calls, response.streamed, response.prompt_tokens),
        (&tune("{\"hz\": 4"), true, Some(9))
    );
    assert!(seen.is_cut_off(&json!({"max_tokens": 5})) && !seen.is_cut_off(&json!({"max_tokens": 6})));
}

#[test]
fn every_route_gives_the_same_reply_whole_and_streamed() {
    let call = |arguments| json!({"type": "function_call", "name": "tune", "arguments": arguments});
    let thought = json!({"type": "reasoning", "content": [{"type": "reasoning_text", "text": "hm"}]});
    let response = json!({"object": "response", "status": "completed", "output": [thought, call("{\"hz\": 440}")]});
    let event = |kind: &str, index, key: &str, value| json!({"type": format!("response.{kind}"), "output_index": index, key: value});
    let responses_stream = stream(&[
        event("reasoning_text.delta", 0, "delta", json!("hm")),
        event("output_item.added", 1, "item", call("")),
        event("function_call_arguments.delta", 1, "delta", json!("{\"hz\":")),
        event("function_call_arguments.delta", 1, "delta", json!(" 440}")),
        event("output_item.done", 1, "item", call("{\"hz\": 440}")),
        json!({"type": "response.completed", "response": response}),
    ]);
    let block = |input| json!({"type": "tool_use", "name": "tune", "input": input});
    let content = json!([{"type": "thinking", "thinking": "hm"}, block(json!({"hz": 440}))]);
    let message = json!({"type": "message", "stop_reason": "tool_use", "content": content});
    let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let messages_stream = stream(&[
        json!({"type": "message_start", "message": {"content": []}}),
        delta(0, json!({"type": "thinking_delta", "thinking": "hm"})),
        json!({"type": "content_block_start", "index": 1, "content_block": block(json!({}))}),
        delta(1, json!({"type": "input_json_delta", "partial_json": "{\"hz\": 440}"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ]);
    for (text, route, streamed) in [
        (response.to_string(), Route::Responses, false),
        (responses_stream, Route::Responses, true),
        (format!("HTTP/1.1 200 OK\r\nserver: uvicorn\r\n\r\n{message:#}"), Route::Messages, false),
        (messages_stream, Route::Messages, true),
    ] {
        let seen = one(&text);
        let got = seen.response().expect(&text);
        assert_eq!((got.route, got.streamed, got.reply.reasoning.as_str()), (route, streamed, "hm"), "{text}");
        assert_eq!((&got.reply.calls, seen.finish_reason.as_deref()), (&tune("{\"hz\": 440}"), Some("tool_calls")));
    }
}

#[test]
fn errors_and_logs_are_told_from_a_models_text() {
    for text in [
        r#"{"error": {"message": "No good", "type": "BadRequestError", "param": null, "code": 400}}"#,
        r#"{"object": "error", "message": "No good", "code": 400}"#,
        r#"{"type": "error", "error": {"type": "invalid_request_error", "message": "No good"}}"#,
        "Traceback (most recent call last):\nopenai.BadRequestError: Error code: 400 - {'error': {'message': 'No good'}}",
    ] {
        assert_eq!(one(text).error().expect(text).message, "No good");
    }
    for text in [
        "(EngineCore_DP0 pid=9) ERROR 01-05 10:00:00 [core.py:1] It broke",
        "llm-1  | WARNING 01-05 10:00:00 [core.py:1] It broke\n",
        "[2026-01-05 10:00:00 TP0] Prefill batch",
    ] {
        assert_eq!(one(text).log(), Some(text));
    }
    for text in [r#"{"error": "no such city"}"#, r#"{"line": "INFO 01-05 10:00:00 [a.py:1] up"}"#, "id: 5\ndata: none"]
    {
        assert_eq!(one(text).source, Source::Model, "{text}");
    }
}

#[test]
fn files_and_links_keep_the_route_and_every_observation() {
    let frozen = include_str!("samples/case-v1-routes.json");
    let mut document = read(frozen);
    let seen = document.case().observations();
    assert_eq!(document.case().route, Route::Responses);
    assert_eq!((&seen[0].chunks, seen[0].finish_reason.as_deref()), (&vec![3, 1], Some("length")));
    assert_eq!(seen[1], one(&cut_chat_stream()));
    assert_eq!((seen[2].error().unwrap().status, seen[3].log().is_some()), (Some(400), true));
    assert_eq!(document.case().to_json(), serde_json::from_str::<Value>(frozen).unwrap());

    let fragment = Link::of(&document).fragment().unwrap();
    assert_eq!(read_cases(&fragment).unwrap().remove(0).unwrap().case(), document.case());
    assert_eq!(Permalink::parse(&fragment).unwrap().outputs, document.case().outputs);

    document.case_mut().outputs[0] = Output::Text("other".into());
    assert_eq!(document.case().observations()[0].finish_reason, None);
}

#[test]
fn a_new_link_names_its_release() {
    assert_eq!(Link::of(&read("{}")).server, json!({"vllm": "0.35"}));
    assert_eq!(Link::of(&read(r#"{"request": {}, "server": {"sglang": "1.0"}}"#)).server, json!({"sglang": "1.0"}));
}

#[test]
fn bad_new_fields_are_named() {
    assert!(refusal(r#"{"request": {}, "route": "rest"}"#).message.contains("`route`"));
    assert!(refusal(r#"{"request": {}, "outputs": [{"text": "", "chunks": [0]}]}"#).message.contains("`chunks`"));
}

#[test]
fn one_paste_may_hold_the_request_and_what_came_back() {
    let response = json!({"id": "chatcmpl-1", "choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]});
    let error = "openai.BadRequestError: Error code: 400 - {'error': {'message': 'No good'}}";
    let log = "ERROR 01-05 10:00:00 [core.py:1] It broke\n";
    for came in [format!("{response:#}"), response.to_string(), cut_chat_stream(), error.into(), log.into()] {
        let came = came.trim_start_matches(": ping\r\n\r\n");
        for text in [
            format!("{{\"model\": \"m\"}}\n\n{came}"),
            format!("{came}\nvllm serve a/b\ncurl h -d '{{\"model\": \"m\"}}'"),
            format!("I sent\n```\n{{'model': 'm'}}\n```\nand got\n```\n{}\n```\n", came.trim_end()),
        ] {
            let case = read(&text).into_case();
            assert_eq!((&case.request, case.observations()), (&json!({"model": "m"}), vec![one(came)]), "{text}");
        }
    }
    let start = "INFO 01-05 10:00:00 [a.py:1] non-default args: {'tool_call_parser': 'hermes'}";
    let case = read(&format!("{start}\n{{\"model\": \"m\"}}")).into_case();
    assert_eq!((&case.server["tool_call_parser"], &case.request["model"]), (&json!("hermes"), &json!("m")));
    assert!(refusal(&format!("{start}\n{{\"model\": oops}}")).message.contains("oops"));
}

#[test]
fn a_line_of_a_log_keeps_its_response() {
    let line = r#"{"request": {"messages": []}, "response": {"choices": [{"message": {"content": "Hi"}}]}}"#;
    let seen = maskscope_case::Document::parse(line).unwrap().case().observations();
    assert_eq!(seen.iter().map(|seen| &*seen.response().unwrap().reply.content).collect::<Vec<_>>(), ["Hi"]);
}
