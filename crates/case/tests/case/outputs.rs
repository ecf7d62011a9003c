//! Outputs as text, token ids and saved responses.

use maskscope_case::{Call, Output, Reply};
use serde_json::{Value, json};

use crate::read;

fn stream(choices: &[Value]) -> String {
    let events = choices.iter().map(|choice| format!("data: {}\r\n\r\n", json!({"id": "x", "choices": [choice]})));
    events.collect::<String>() + "data: {\"choices\": [], \"usage\": {}}\n\ndata: [DONE]\n"
}

#[test]
fn a_models_own_text_is_never_reinterpreted() {
    for text in [
        "[1, 2]",
        " {\"choices\": [\"a\"]}\r\n",
        "```json\n{}\n```",
        "data: 5",
        "{\"error\": {\"message\": \"x\"}}",
        "\u{feff}",
        "",
    ] {
        assert_eq!(Output::parse(text).unwrap(), [Output::Text(text.into())]);
    }
}

#[test]
fn token_ids_in_any_list() {
    for text in ["[1, 20, 3]", "1 20\r\n3\n", "\u{feff}(1,20,3,)", "token_ids = [1, 20, 3]"] {
        assert_eq!(Output::parse_token_ids(text).unwrap(), Output::TokenIds(vec![1, 20, 3]));
    }
    assert_eq!(Output::parse("{'token_ids': [4]}").unwrap(), [Output::TokenIds(vec![4])]);
    assert_eq!(Output::parse_token_ids("1, -2").unwrap_err().span, 3..5);
}

#[test]
fn a_response_gives_its_token_ids_else_its_text() {
    let response = json!({"choices": [
        {"index": 0, "message": {"content": "hi"}, "token_ids": [7, 2]},
        {"index": 1, "message": {"content": "ho", "tool_calls": []}, "token_ids": null},
        {"index": 2, "text": " raw", "finish_reason": "stop"},
    ]});
    let expected = [Output::TokenIds(vec![7, 2]), Output::Text("ho".into()), Output::Text(" raw".into())];
    assert_eq!(Output::parse(&format!("{response:#}")).unwrap(), expected);
    assert_eq!(read(&json!({"request": {}, "outputs": [response]}).to_string()).case().outputs, expected);
}

#[test]
fn a_stream_is_joined() {
    let ids = stream(&[
        json!({"delta": {"content": ""}}),
        json!({"delta": {}, "token_ids": [5]}),
        json!({"delta": {}, "token_ids": [6]}),
    ]);
    assert_eq!(Output::parse(&ids).unwrap(), [Output::TokenIds(vec![5, 6])]);

    let piece = |function| json!({"delta": {"tool_calls": [{"index": 0, "function": function}]}});
    let parsed = stream(&[
        json!({"delta": {"reasoning": "hm"}}),
        piece(json!({"name": "f"})),
        piece(json!({"arguments": "{\"a\""})),
        piece(json!({"arguments": ": 1}"})),
    ]);
    let calls = vec![Call { name: "f".into(), arguments: "{\"a\": 1}".into() }];
    assert_eq!(
        Output::parse(&parsed).unwrap(),
        [Output::Reply(Reply { reasoning: "hm".into(), content: String::new(), calls })]
    );
}

#[test]
fn an_error_or_a_cut_off_response_is_no_output() {
    let error = json!({"error": {"message": "Invalid grammar", "type": "BadRequestError", "param": null, "code": 400}});
    for text in [error.to_string(), format!("data: {error}\n\ndata: [DONE]")] {
        assert!(Output::parse(&text).unwrap_err().message.contains("Invalid grammar"));
    }
    assert_eq!(Output::parse("data: {\"choices\": []}\n\ndata: {\"choi").unwrap_err().position.line, 3);
    assert!(Output::parse(r#"{"id": "chatcmpl-1", "object": "chat.completion", "choices": [{"mess"#).is_err());
}
