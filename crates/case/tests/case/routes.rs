//! A request goes to the route that it is written for, and a stored one to the route that it always did.

use maskscope_case::{Link, Permalink, Reader, Route, read_cases};
use serde_json::{Value, json};

use crate::{read, request, weather_tools};

fn messages_body() -> Value {
    json!({"max_tokens": 9, "messages": [], "tools": [{"name": "a", "input_schema": {}}], "tool_choice": {"type": "any"}})
}

#[test]
fn a_request_keeps_its_own_body() {
    for (body, route) in [
        (
            json!({"input": "Hi", "tools": [{"type": "function", "name": "a"}, {"type": "web_search"}]}),
            Route::Responses,
        ),
        (json!({"text": {"format": {"type": "json_object"}}}), Route::Responses),
        (json!({"tools": [{"type": "namespace", "name": "n", "tools": []}]}), Route::Responses),
        (messages_body(), Route::Messages),
        (json!({"messages": [], "output_config": {"format": {"type": "json_schema", "schema": {}}}}), Route::Messages),
        (json!({"messages": [], "max_tokens": 9, "tools": weather_tools()}), Route::Chat),
    ] {
        let document = read(&body.to_string());
        assert_eq!((document.case().route, &document.case().request), (route, &body));
        let linked = read_cases(&Link::of(&document).fragment().unwrap()).unwrap().remove(0).unwrap().into_case();
        assert_eq!((linked.route, linked.request), (route, body));
    }
}

#[test]
fn an_address_names_the_route() {
    assert_eq!(read("curl 'http://h/v1/messages?beta=true' -d '{\"messages\": []}'").case().route, Route::Messages);
    assert_eq!(read("curl http://h/v1/chat/completions -d '{\"input\": \"\"}'").case().route, Route::Chat);
}

#[test]
fn stored_cases_and_links_keep_the_chat_route() {
    let old = Permalink { text: messages_body().to_string(), ..Permalink::default() };
    let case = read_cases(&old.fragment().unwrap()).unwrap().remove(0).unwrap().into_case();
    assert_eq!((case.route, &case.request["tool_choice"]), (Route::Chat, &json!("required")));

    let stored = read(&json!({"request": messages_body()}).to_string());
    assert_eq!((stored.case().route, &stored.case().request), (Route::Chat, &messages_body()));
    assert!(stored.notes()[0].contains(r#""route": "messages""#));
    assert_eq!(read(&stored.request_text()).case(), stored.case());
}

#[test]
fn bare_tools_and_schemas_take_the_dialect_of_a_chosen_route() {
    let on = |route, text: &str| Reader::default().on(route).document(text).unwrap().into_case().request;
    let (tools, schema) = (weather_tools().to_string(), json!({"type": "object"}));
    assert_eq!(
        on(Route::Responses, &tools)["tools"],
        json!([{"type": "function", "name": "weather", "parameters": schema}])
    );
    assert_eq!(on(Route::Messages, &tools)["tools"], json!([{"name": "weather", "input_schema": schema}]));
    let format = json!({"format": {"type": "json_schema", "name": "answer", "schema": schema}});
    assert_eq!(on(Route::Responses, &schema.to_string()), json!({"text": format}));
    assert_eq!(on(Route::Messages, &schema.to_string()), json!({"output_config": format}));
}

#[test]
fn geminis_tools_keep_their_schemas() {
    let tool = json!({"name": "weather", "parametersJsonSchema": {"type": "object"}});
    let group = json!({"functionDeclarations": [tool]});
    for value in [tool.clone(), json!([tool]), group.clone(), json!([group]), json!({"tools": [group]})] {
        assert_eq!(request(&value.to_string()), json!({"tools": weather_tools()}), "{value}");
    }
    assert!(read(r#"[{"name": "a", "args_schema": {}}]"#).notes()[0].contains("`args_schema`"));
}

#[test]
fn named_cases_in_an_array_are_not_tools() {
    let text = json!([{"name": "one", "request": {}}, {"version": 1, "name": "two", "request": {}}]).to_string();
    let names: Vec<_> = read_cases(&text).unwrap().into_iter().map(|case| case.unwrap().into_case().name).collect();
    assert_eq!(names, [Some("one".into()), Some("two".into())]);
}
