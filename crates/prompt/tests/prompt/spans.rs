use maskscope_prompt::{LossKind, Prompt};
use serde_json::{Value, json};

use crate::{CHAT, call, render, tool, user};

fn spans(prompt: &Prompt) -> Vec<(&str, &str)> {
    prompt.spans.iter().map(|span| (&*span.pointer, &prompt.text[span.bytes.clone()])).collect()
}

#[test]
fn each_part_of_the_request_is_found() {
    let past = json!({"role": "assistant", "reasoning": "Hm.", "tool_calls": [call("f", r#"{"n":1}"#), call("g", "")]});
    let tools = json!([{"function": {"name": "f"}}, {"function": {"name": "g"}}]);
    // The first message also occurs in the template's own text.
    let prompt = render(CHAT, &json!({"messages": [user(" tools "), past], "tools": tools})).unwrap();
    let expected = [
        ("/tools/0", r#"{"name": "f", "description": null, "parameters": null}"#),
        ("/tools/1", r#"{"name": "g", "description": null, "parameters": null}"#),
        ("/messages/0", "tools"),
        ("/messages/1/reasoning", "Hm."),
        ("/messages/1/tool_calls/0", r#"<call>f {"n": 1}</call>"#),
        ("/messages/1/tool_calls/1", "<call>g {}</call>"),
    ];
    assert_eq!(spans(&prompt), expected);
    assert!(prompt.text[..prompt.spans[2].bytes.start].ends_with("<user>\n"));
    assert_eq!(prompt.losses, []);
}

#[test]
fn what_the_template_leaves_out_is_named() {
    let losses = |template: &str, request: &Value| -> Vec<_> {
        render(template, request).unwrap().losses.into_iter().map(|loss| (loss.kind, loss.pointer)).collect()
    };
    let unit = json!({"unit": {"type": "string", "description": "Of length", "enum": ["km"]}});
    let past = json!({"role": "assistant", "tool_calls": [call("f", "{\"unit\": ")]});
    let request =
        json!({"messages": [{"role": "system", "content": "s"}, user("a"), past], "tools": [tool("f", &unit)]});
    let expected = [
        (LossKind::Tool, "/tools"),
        (LossKind::Message, "/messages/0"),
        (LossKind::Call, "/messages/2/tool_calls/0"),
        (LossKind::Arguments, "/messages/2/tool_calls/0/function/arguments"),
    ];
    let users_only = "{% for m in messages if m.role == 'user' %}{{ m.content }}{% endfor %}";
    assert_eq!(losses(users_only, &request), expected.map(|(kind, pointer)| (kind, pointer.to_owned())));

    let outline = "{% for t in tools %}{% for k, p in t.function.parameters.properties | items %}{{ k }}: {{ p.description }}\n\
                   {% endfor %}{% endfor %}{{ messages[0].content }}";
    let request = json!({"messages": [user("a")], "tools": [tool("f", &unit)]});
    assert_eq!(
        losses(outline, &request),
        [(LossKind::Keywords, "/tools/0/function/parameters/properties/unit/enum".to_owned())]
    );
}

#[test]
fn spans_are_in_order_and_hold_their_messages() {
    let mut rng = fastrand::Rng::with_seed(14);
    let pieces = ["a", "é", " ", "\n", "<end>", "<user>", "\u{FDD0}", "🙂", "{\"name\": "];
    for _ in 0..200 {
        let mut text = || (0..rng.usize(0..5)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
        let past = json!({"role": "assistant", "content": text(), "tool_calls": [call(&text(), "{}")]});
        let request = json!({"messages": [user(&text()), past, user(&text())], "tools": [tool(&text(), &json!({}))]});
        let prompt = render(CHAT, &request).unwrap();
        assert!(prompt.spans.is_sorted_by(|a, b| a.bytes.end <= b.bytes.start), "{request}");
        for (pointer, text) in spans(&prompt) {
            let content = request.pointer(pointer).unwrap()["content"].as_str();
            assert!(content.is_none_or(|content| content.trim() == text), "{pointer} of {request}");
        }
    }
}
