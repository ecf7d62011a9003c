//! Every form of a request means the same chat request, and points back at its own text.

use maskscope_case::Form;
use serde_json::json;

use crate::{read, refusal, request, weather_tools, written};

#[test]
fn each_dialect_of_tools_gives_the_same_request() {
    let chat = r#"{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}"#;
    let responses = r#"{"type": "function", "name": "weather", "parameters": {"type": "object"}}"#;
    let mcp = r#"{"name": "weather", "title": "Weather", "inputSchema": {"type": "object"}, "annotations": {}}"#;
    let anthropic = r#"{"name": "weather", "input_schema": {"type": "object"}, "cache_control": {}}"#;
    let function = r#"{"name": "weather", "parameters": {"type": "object"}}"#;
    let mut texts = vec![
        (format!(r#"{{"tools": [{chat}]}}"#), Form::ChatRequest),
        (format!("[{chat}]"), Form::ChatTools),
        (format!("[{responses}]"), Form::ResponsesTools),
        (format!(r#"{{"tools": [{responses}]}}"#), Form::ResponsesTools),
        (format!(r#"{{"jsonrpc": "2.0", "id": 1, "result": {{"tools": [{mcp}]}}}}"#), Form::McpTools),
        (format!(r#"{{"tools": [{mcp}]}}"#), Form::McpTools),
        (format!("[{mcp}]"), Form::McpTools),
        (format!("[{anthropic}]"), Form::AnthropicTools),
        (format!(r#"{{"request": {{"tools": [{chat}]}}}}"#), Form::Case),
    ];
    texts.extend([chat, responses, mcp, anthropic, function].map(|tool| (tool.to_owned(), Form::Tool)));
    for (text, form) in texts {
        let document = read(&text);
        assert_eq!((document.form(), &document.case().request), (form, &json!({"tools": weather_tools()})), "{text}");
        let pointer = "/tools/0/function/parameters/type";
        let place = document.locate(pointer);
        assert!(place.exact);
        assert_eq!(&text[place.whole()], r#""type": "object""#);
        assert_eq!(document.pointer_at(place.value.start).as_deref(), Some(pointer));
        assert_eq!(document.pointer_at(place.key.unwrap().start).as_deref(), Some(pointer));
    }
}

#[test]
fn says_what_it_recognized() {
    let text = r#"{"result": {"tools": [{"name": "a", "inputSchema": {}}, {"name": "b", "inputSchema": {}}]}}"#;
    assert_eq!(read(text).recognized(), "an MCP tools/list reply (2 tools)");
}

#[test]
fn a_schema_is_sent_as_the_response_format() {
    for schema in [json!({"type": "string"}), json!({"properties": {"tools": {}, "name": {}}}), json!({"$ref": "#"})] {
        let text = schema.to_string();
        assert_eq!(read(&text).form(), Form::Schema);
        assert_eq!(request(&text)["response_format"]["json_schema"], json!({"name": "answer", "schema": schema}));
        assert_eq!(written(&text, "/response_format/json_schema/schema"), text);
    }
}

#[test]
fn a_schema_may_carry_keys_that_other_forms_use() {
    for extra in ["name", "request", "model", "schema", "tools"] {
        let text = json!({"type": "object", extra: "x", "properties": {}}).to_string();
        assert_eq!(read(&text).form(), Form::Schema, "{text}");
    }
    assert_eq!(read(r#"{"name": "colour", "enum": ["red"]}"#).form(), Form::Schema);
}

#[test]
fn response_formats_in_both_apis() {
    let chat = json!({"type": "json_schema", "json_schema": {"name": "n", "schema": {"type": "string"}}});
    for text in [
        chat.to_string(),
        chat["json_schema"].to_string(),
        r#"{"type": "json_schema", "name": "n", "schema": {"type": "string"}}"#.into(),
    ] {
        assert_eq!((read(&text).form(), request(&text)), (Form::ResponseFormat, json!({"response_format": chat})));
    }
}

#[test]
fn structural_tags_whole_bare_and_legacy() {
    let format = json!({"type": "json_schema", "json_schema": {"type": "integer"}});
    let tag = json!({"type": "structural_tag", "format": format});
    for text in [tag.to_string(), format.to_string()] {
        assert_eq!((read(&text).form(), request(&text)), (Form::StructuralTag, json!({"response_format": tag})));
        assert_eq!(written(&text, "/response_format/format/json_schema/type"), r#""integer""#);
    }
    assert_eq!(request(r#"{"structures": [], "triggers": []}"#)["response_format"]["type"], "structural_tag");
}

#[test]
fn other_apis_tool_choices_are_translated() {
    let anthropic =
        |choice| request(&json!({"tools": [{"name": "a", "input_schema": {}}], "tool_choice": choice}).to_string());
    assert_eq!(anthropic(json!({"type": "any"}))["tool_choice"], "required");
    assert_eq!(anthropic(json!({"type": "auto", "disable_parallel_tool_use": true}))["parallel_tool_calls"], false);
    assert_eq!(
        anthropic(json!({"type": "tool", "name": "a"}))["tool_choice"],
        json!({"type": "function", "function": {"name": "a"}})
    );
}

#[test]
fn a_chat_request_keeps_its_faults() {
    let body = json!({"messages": [], "tools": [{"type": "function", "name": "flat"}], "tool_choice": 3});
    assert_eq!(request(&body.to_string()), body);
}

#[test]
fn extra_body_is_merged_as_the_client_does() {
    let text = "{'model': 'm', 'extra_body': {'structured_outputs': {'regex': 'a+'}}}";
    assert_eq!(request(text), json!({"model": "m", "structured_outputs": {"regex": "a+"}}));
    assert_eq!(written(text, "/structured_outputs/regex"), "'a+'");
}

#[test]
fn a_pointer_that_the_text_lacks_falls_back_to_what_is_around_it() {
    let text = r#"{"tools": [{"function": {"name": "a/b~", "parameters": {"properties": {"a/b~": true}}}}]}"#;
    assert_eq!(written(text, "/tools/0/function/parameters/properties/a~1b~0"), "true");
    let place = read(text).locate("/tools/0/function/parameters/properties/missing/type");
    assert_eq!((&text[place.value], place.exact), (r#"{"a/b~": true}"#, false));
    assert_eq!(
        read(text).pointer_at(text.find("true").unwrap()).unwrap(),
        "/tools/0/function/parameters/properties/a~1b~0"
    );
}

#[test]
fn other_json_is_refused_with_its_cause() {
    for (text, cause) in [
        (r#"{"colour": "red"}"#, "not a chat request"),
        ("42", "not a chat request"),
        (r#"{"model": "m", "choices": [], "object": "chat.completion"}"#, "this is a response"),
        (r#"[{"role": "user"}]"#, "not a function tool"),
        (" \n", "nothing to read"),
        ("https://example.com/#v1=abc", "this is a link"),
    ] {
        assert!(refusal(text).message.contains(cause), "{text}: {}", refusal(text));
    }
}
