//! Requests in Python programs, and responses as Python prints them.

use maskscope_case::{Call, Edit, Form, Observation, Route, Source};
use serde_json::json;

use crate::{read, refusal, request, weather_tools, written};

const PROGRAM: &str = r#""""It's a demo of client.responses.create(...)."""
from openai import OpenAI

SCHEMA: dict = {"type": "object"}  # don't touch

def main(question):
    client = OpenAI(api_key="none")
    tools = [dict(type="function", function={"name": 'wea' 'ther', "parameters": SCHEMA})]
    reply = client.chat.completions.create(
        messages=[{"role": "user", "content": f"Say {question}"}],
        tools=tools,
        timeout=LIMIT,
        extra_body={"seed": -1_0},
    )
"#;

#[test]
fn a_calls_arguments_are_the_request() {
    let document = read(PROGRAM);
    assert_eq!((document.form(), request(PROGRAM)), (Form::Python, json!({"tools": weather_tools(), "seed": -10})));
    assert_eq!(document.notes(), ["`messages` is computed when the program runs, and was left out."]);
    assert_eq!(written(PROGRAM, "/tools/0/function/parameters/type"), "\"object\"");
    assert_eq!(request(&format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n"))), request(PROGRAM));
}

#[test]
fn the_method_names_the_route() {
    for (call, route) in
        [("await c.responses.create", Route::Responses), ("r = c.beta.messages.stream", Route::Messages)]
    {
        let text = format!("kwargs = {{'model': 'm'}}\n{call}(**kwargs, instructions=r'\\d' \"\\d\\n\")");
        let case = read(&text).into_case();
        assert_eq!((case.route, case.request), (route, json!({"model": "m", "instructions": "\\d\\d\n"})));
    }
}

#[test]
fn tools_that_are_not_literals_are_never_guessed() {
    let doubling: String = (1..40).map(|n| format!("a{n} = [a{0}, a{0}]\n", n - 1)).collect();
    for (before, argument, cause) in [
        ("", "[{'parameters': Weather.model_json_schema()}]", "`Weather.model_json_schema()"),
        ("t = []\nt.append(1)\n", "t", "`t` is changed here"),
        ("t = [] + more\n", "t", "is computed"),
        ("", "[t for t in all]", "is computed"),
        (&format!("a0 = 1\n{doubling}"), "a39", "more than can be read"),
        ("", &"[".repeat(5_000), "brackets of this call"),
    ] {
        let error = refusal(&format!("import openai\n{before}client.chat.completions.create(tools={argument})"));
        assert!(error.message.contains(cause), "{argument}: {error}");
    }
}

#[test]
fn an_edit_stays_python() {
    let text = "c.chat.completions.create(model='m', tools=[{'function': {'name': 'a'}}])";
    let set = |pointer: &str, value| Edit::Set { pointer: pointer.into(), value };
    let edited = read(text).edit(&[set("/tools/0/function/strict", json!(true)), set("/tool_choice", json!("auto"))]);
    let expected =
        "c.chat.completions.create(model='m', tools=[{'function': {'name': 'a', 'strict': True}}], tool_choice='auto')";
    assert_eq!(edited.unwrap(), expected);
}

#[test]
fn a_printed_response_is_a_response() {
    let call =
        r#"ChatCompletionMessageToolCall(id='c', function=Function(arguments='{"who": "O\'Neil"}', name='greet'))"#;
    let message = format!("ChatCompletionMessage(content=None, role='assistant', tool_calls=[{call}])");
    let chunk = |function: &str| {
        format!(
            "ChatCompletionChunk(choices=[Choice(delta=ChoiceDelta(tool_calls=[Call(index=0, function=F({function}))]))])\n"
        )
    };
    for text in [
        format!("ChatCompletion(\n  choices=[Choice(index=0, message={message})],\n  tier=<Tier.AUTO: 'auto'>\n)"),
        message,
        format!("[{call}]"),
        chunk("name='greet'") + &chunk(r#"arguments='{"who": "O\'Neil"}'"#),
        r#"Message(content=[ToolUseBlock(input={'who': "O'Neil"}, name='greet', type='tool_use')], stop_reason='tool_use', type='message')"#.into(),
        r#"Response(object='response', output=[ResponseFunctionToolCall(arguments='{"who": "O\'Neil"}', name='greet', type='function_call')])"#.into(),
    ] {
        let seen = Observation::parse(&text).unwrap().remove(0);
        let calls = &seen.response().expect(&text).reply.calls;
        assert_eq!(calls, &[Call { name: "greet".into(), arguments: r#"{"who": "O'Neil"}"#.into() }], "{text}");
    }
    assert!(Observation::parse("ChatCompletion(id='c', choices=[Choice(").is_err());
}

#[test]
fn a_models_own_pythonic_call_stays_text() {
    for text in ["[greet(who='Ann')]", "[Greet(who='Ann')]", "Response(status=200)", "Sure (I think"] {
        assert_eq!(Observation::parse(text).unwrap()[0].source, Source::Model);
    }
}
