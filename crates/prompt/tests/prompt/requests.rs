//! What vLLM does to a request before the template sees it.

use maskscope_prompt::{FailureKind, Template};
use maskscope_serving::Target;
use maskscope_vocab::Vocabulary;
use serde_json::{Value, json};

use crate::{CHAT, call, on_server, render, tool, user};

fn seen(template: &str, messages: Value) -> String {
    render(template, &json!({"messages": messages})).unwrap().text
}

#[test]
fn content_is_a_string_unless_the_template_loops_over_it() {
    let parts = json!([{"role": "user", "content": [{"type": "text", "text": "a"}, "b"]}]);
    assert_eq!(seen("{{ messages[0].content }}", parts.clone()), "a\nb");
    for template in [
        "{% for m in messages %}{% for p in m['content'] %}{{ p.text }}{% endfor %}{% endfor %}",
        "{% set rest = messages[0:] %}{% for m in rest %}{% for p in m.content | list %}{{ p.text }}{% endfor %}{% endfor %}",
        "{% macro f(x) %}{% for p in x %}{{ p.text }}{% endfor %}{% endmacro %}{% for m in messages %}{{ f(m.content) | trim }}{% endfor %}",
    ] {
        assert_eq!(seen(template, parts.clone()), "ab", "{template}");
    }
    let server = json!({"chat_template": "{{ messages[0].content }}", "chat_template_content_format": "openai"});
    assert_eq!(on_server(&server, &json!({"messages": [user("a")]})).unwrap().text, "[{'type': 'text', 'text': 'a'}]");
}

#[test]
fn messages_and_tools_are_normalised() {
    let past =
        json!([{"role": "assistant", "content": null, "reasoning_content": "r", "tool_calls": [call("f", "[1]")]}]);
    let expected = "{'thinking': 'r', 'role': 'assistant', 'content': '', 'tool_calls': [{'id': 'a', 'function': \
                    {'arguments': {}, 'name': 'f'}, 'type': 'function'}], 'reasoning': 'r', 'reasoning_content': 'r'}";
    assert_eq!(seen("{{ messages[0] }}", past), expected);

    let messages = json!([{"role": "system", "content": "a"}, user("b"), {"role": "developer", "content": "c"}]);
    assert_eq!(
        seen("{% for m in messages %}{{ m.role }}:{{ m.content }};{% endfor %}", messages),
        "system:a\n\nc;user:b;"
    );

    let request = json!({"messages": [user("a")], "tools": [{"function": {"strict": true, "name": "f", "x": 1}}]});
    let expected =
        "{'type': 'function', 'function': {'name': 'f', 'description': None, 'parameters': None, 'strict': True}}";
    assert_eq!(render("{{ tools[0] }}", &request).unwrap().text, expected);
}

#[test]
fn the_request_overrides_the_servers_variables() {
    let template = "{{ a }} {{ b }} {{ enable_thinking }} {{ tools }}";
    let server = json!({"chat_template": template, "default_chat_template_kwargs": {"a": 1, "b": 2}, "exclude_tools_when_tool_choice_none": true});
    let request = json!({
        "messages": [user("a")], "chat_template_kwargs": {"a": null, "b": 3}, "reasoning_effort": "none",
        "tools": [tool("f", &json!({}))], "tool_choice": "none",
    });
    assert_eq!(on_server(&server, &request).unwrap().text, "1 3 False None");
}

#[test]
fn a_final_message_can_be_continued() {
    let messages = json!([user("a"), {"role": "assistant", "content": "It is \u{1f} "}]);
    let mut request = json!({"messages": messages, "continue_final_message": true});
    assert_eq!(render(CHAT, &request).unwrap_err().kind, FailureKind::InvalidRequest);
    request["add_generation_prompt"] = false.into();
    assert!(render(CHAT, &request).unwrap().text.ends_with("<assistant>\nIt is"));
}

#[test]
fn an_error_points_at_what_raised_it() {
    let template = "{% if mode == 'x' %}{{ raise_exception('mode') }}{% endif %}\
        {% for t in tools or [] %}{{ 'Tool: ' + t.function.description }}{% endfor %}\
        {% for m in messages %}{% if m.tool_calls | length > 1 or m.role == 'critic' %}{{ raise_exception('no') }}{% endif %}{% endfor %}";
    let two_calls = json!({"role": "assistant", "tool_calls": [call("f", "{}"), call("f", "{}")]});
    let described = json!({"function": {"name": "f", "description": "d"}});
    let object = json!({"id": "a", "type": "function", "function": {"name": "f", "arguments": {}}});
    for (request, pointer) in [
        (json!({"messages": [user("a"), two_calls, user("b")]}), "/messages/1/tool_calls"),
        (json!({"messages": [user("a"), user("b"), {"role": "critic", "content": "c"}, user("d")]}), "/messages/2"),
        (json!({"messages": [user("a")], "tools": [described, tool("g", &json!({}))]}), "/tools/1"),
        (
            json!({"messages": [user("a")], "chat_template_kwargs": {"other": 1, "mode": "x"}}),
            "/chat_template_kwargs/mode",
        ),
        (
            json!({"messages": [{"role": "assistant", "tool_calls": [object]}]}),
            "/messages/0/tool_calls/0/function/arguments",
        ),
        (json!({"messages": [user("a")], "chat_template": "{{ 1 }}"}), "/chat_template"),
    ] {
        let failure = render(template, &request).unwrap_err();
        assert_eq!((failure.is_refusal(), failure.pointer.as_deref()), (true, Some(pointer)), "{failure}");
    }
}

#[test]
fn says_why_there_is_no_prompt() {
    let request = json!({"messages": [user("a")]});
    for (server, kind) in [
        (json!({"tool_call_parser": "openai", "chat_template": CHAT}), FailureKind::NotJinja),
        (json!({"tokenizer_mode": "mistral"}), FailureKind::NotJinja),
        (json!({"tool_call_parser": "deepseek_v32"}), FailureKind::NotJinja),
        (json!({"chat_template": "/models/tools.jinja"}), FailureKind::NoTemplate),
        (json!({}), FailureKind::NoTemplate),
    ] {
        assert_eq!(on_server(&server, &request).unwrap_err().kind, kind, "{server}");
    }
}

#[test]
fn the_tokenizers_files_give_the_template_and_the_costs() {
    let tokens = json!({"model": {"type": "BPE", "vocab": {"a": 0, "f": 1, "ff": 2}, "merges": ["f f"]}, "decoder": {"type": "ByteLevel"}});
    let named = json!([
        {"name": "default", "template": "{{ bos_token }}a"},
        {"name": "tool_use", "template": "{{ bos_token }}{% for t in tools %}{{ t.function.name }}{% endfor %}"},
    ]);
    let mut files = vec![
        ("tokenizer.json", tokens.to_string()),
        ("tokenizer_config.json", json!({"bos_token": "<s>", "chat_template": named}).to_string()),
    ];
    let prompt = |files: &[(&str, String)], request: Value| {
        let vocabulary = Vocabulary::from_files(files).unwrap();
        Template::new(&request, &Target::default(), Some(&vocabulary), 0).unwrap().prompt(&request).unwrap()
    };
    assert_eq!(prompt(&files, json!({"messages": [user("a")]})).text, "<s>a");
    let with_tool = prompt(&files, json!({"messages": [user("a")], "tools": [tool("ffa", &json!({}))]}));
    assert_eq!(
        (&*with_tool.text, with_tool.token_ids.unwrap().len(), with_tool.spans[0].tokens),
        ("<s>ffa", 3, Some(2))
    );

    files.push(("chat_template.jinja", "\u{feff}<s>f\r\n".to_owned()));
    assert_eq!(prompt(&files, json!({"messages": [user("a")]})).text, "<s>f");
}
