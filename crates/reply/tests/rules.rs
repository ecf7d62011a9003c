//! Each odd result has its rule, at its place. The replies themselves are held to vLLM's in `recorded.rs`.

use std::sync::Arc;

use maskscope_reply::{Blame, Error, Fate, Generation, Handler, Harm, Mode, Parsed, Part, Rule};
use maskscope_serving::Target;
use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::{Value, json};

fn request() -> Value {
    let properties = json!({"text": {"type": "string"}, "count": {"type": "integer"}, "days": {"$ref": "#/$defs/days"},
        "code": {"type": ["string", "integer"]}, "options": {"type": "object"}, "name": {"type": "string"}});
    let parameters = json!({"type": "object", "properties": properties, "$defs": {"days": {"type": "integer"}}});
    json!({"tools": [{"type": "function", "function": {"name": "note", "parameters": parameters}}]})
}

fn handler(request: &Value, server: Value) -> Result<Handler, Error> {
    Handler::new(request, &Target::read(&server).unwrap(), Arc::new(Vocabulary::builtin(&[])))
}

fn bytes(text: impl AsRef<[u8]>) -> Generation {
    Generation::new(text.as_ref().iter().map(|&byte| TokenId(byte.into())).collect())
}

fn parse(parser: &str, text: &str) -> Parsed {
    handler(&request(), json!({"tool_call_parser": parser})).unwrap().parse(&bytes(text)).unwrap()
}

fn qwen(key: &str, value: &str) -> String {
    format!("<tool_call>\n<function=note>\n<parameter={key}>\n{value}\n</parameter>\n</function>\n</tool_call>")
}

/// The first rule that struck, and the text at its place.
fn first(parsed: &Parsed) -> (&str, &str) {
    let (strike, _) = parsed.strikes()[0];
    (strike.rule.code(), &parsed.text[strike.span.clone()])
}

#[test]
fn every_byte_of_a_sound_call_has_its_fate() {
    let server = json!({"tool_call_parser": "qwen3_coder", "reasoning_parser": "qwen3"});
    let text = format!("Hm.</think>On it.{}", qwen("text", "a\"b"));
    let parsed = handler(&request(), server).unwrap().parse(&bytes(text)).unwrap();
    assert!(parsed.sound && parsed.strikes().is_empty());
    for reply in [&parsed.whole, &parsed.streamed] {
        let kept = reply.fates.iter().filter(|stretch| stretch.fate != Fate::Markup);
        let kept: Vec<_> = kept.map(|stretch| (stretch.fate, &parsed.text[stretch.span.clone()])).collect();
        let arguments = [(Fate::Argument, "text"), (Fate::Argument, "a\"b")];
        assert_eq!(
            kept,
            [&[(Fate::Reasoning, "Hm."), (Fate::Content, "On it."), (Fate::Name, "note")], &arguments[..]].concat()
        );
        let escape = reply.links.iter().find(|link| &parsed.text[link.span.clone()] == "\"").unwrap();
        assert_eq!((escape.part, &reply.calls[0].arguments[escape.text.clone()]), (Part::Arguments(0), "\\\""));
    }
}

#[test]
fn each_fault_is_named_at_its_place() {
    let kimi = |arguments: &str| {
        let head = "<|tool_calls_section_begin|><|tool_call_begin|>functions.note:0<|tool_call_argument_begin|>";
        format!("{head}{arguments}<|tool_call_end|><|tool_calls_section_end|>")
    };
    let cases = [
        ("qwen3_coder", qwen("days", "7"), "type-lost", "7"),
        ("qwen3_coder", qwen("code", "007"), "value-retyped", "007"),
        ("qwen3_coder", qwen("text", "a</parameter>b"), "closer-in-value", "</parameter>b\n</parameter>"),
        (
            "qwen3_coder",
            qwen("text", "a</function>b"),
            "closer-in-value",
            "<parameter=text>\na</function>b\n</parameter>",
        ),
        ("qwen3_coder", qwen("count", "1") + " Done.", "text-dropped", "Done."),
        (
            "qwen3_coder",
            "<tool_call>{\"name\": \"note\"}</tool_call>".into(),
            "call-dropped",
            "<tool_call>{\"name\": \"note\"}",
        ),
        ("qwen3_coder", "<think>Hm.</think>Hi".into(), "reasoning-as-text", "<think>Hm.</think>"),
        ("glm47", "<tool_call>nope</tool_call>".into(), "unknown-tool-dropped", "<tool_call>nope"),
        ("gemma4", "<|tool_call>call:note{options:{fan:3}}<tool_call|>".into(), "type-lost", "{fan:3}"),
        ("kimi_k2", kimi("{\"days\": 7}"), "type-lost", "7"),
        ("kimi_k2", kimi("{\"count\": 1"), "arguments-not-json", "{\"count\": 1"),
        ("llama3_json", r#"{"parameters": {"name": "Ada"}, "name": "note"}"#.into(), "name-from-arguments", "Ada"),
    ];
    for (parser, text, code, place) in cases {
        let parsed = parse(parser, &text);
        assert_eq!((first(&parsed), parsed.sound), ((code, place), false), "{parser}: {text}");
    }
}

#[test]
fn a_stream_that_cannot_take_back_what_it_sent_is_the_parsers_fault() {
    let parsed = parse("granite", r#"<|tool_call|>[{"name": "note", "arguments": {"count": "2", "text": "a"}}]"#);
    assert_eq!(parsed.whole.calls[0].arguments, r#"{"count": 2, "text": "a"}"#);
    assert_eq!(parsed.streamed.calls[0].arguments, r#"{"count": "2", "text": "a"#);
    let harmful: Vec<_> = parsed.strikes().into_iter().filter(|(strike, _)| strike.harm == Harm::Call).collect();
    assert!(!harmful.is_empty());
    assert!(
        harmful.iter().all(|(strike, mode)| (strike.blame, *mode) == (Blame::Parser, Mode::Streamed)),
        "{harmful:?}"
    );
}

#[test]
fn a_cut_call_is_the_limits_fault() {
    let handler = handler(&request(), json!({"tool_call_parser": "qwen3_coder"})).unwrap();
    let parsed = handler.parse(&bytes("<tool_call>\n<function=note>\n<parameter=text>\nSee y").cut_off(true)).unwrap();
    assert_eq!((&*parsed.whole.calls[0].arguments, &*parsed.streamed.calls[0].arguments), ("{}", r#"{"text": "See y"#));
    assert_eq!(first(&parsed).0, "cut-off");
    assert!(parsed.whole.strikes.iter().all(|strike| strike.blame == Blame::Limit));
}

#[test]
fn the_prompt_can_close_reasoning() {
    let content = |server| {
        handler(&json!({}), server).unwrap().parse(&bytes("Hi")).map(|it| (it.whole.content, it.streamed.content))
    };
    assert_eq!(content(json!({"reasoning_parser": "qwen3"})), Ok((None, None)));
    let closed = json!({"reasoning_parser": "qwen3", "reasoning_in_prompt": "closed"});
    assert_eq!(content(closed), Ok((Some("Hi".into()), Some("Hi".into()))));
}

#[test]
fn bytes_that_are_not_utf8_are_replaced_or_dropped() {
    let parsed = handler(&json!({}), json!({})).unwrap().parse(&bytes(b"a\xFFb\xE2\x82").cut_off(true)).unwrap();
    assert_eq!((parsed.whole.content.as_deref(), &*parsed.text), (Some("a\u{FFFD}b"), "a?b??"));
    let last = parsed.whole.fates.last().unwrap();
    assert_eq!((last.span.clone(), last.fate), (3..5, Fate::Dropped));
}

#[test]
fn deep_nesting_gives_a_reply_or_an_error() {
    let deep = "[".repeat(20_000);
    assert!(parse("gemma4", &format!("<|tool_call>call:note{{options:{deep}}}<tool_call|>")).whole.error.is_some());
    assert_eq!(parse("qwen3_coder", &qwen("options", &deep)).whole.calls.len(), 1);
    assert!(parse("llama3_json", &format!("{{\"name\": \"note\", \"parameters\": {deep}")).whole.calls.is_empty());
}

#[test]
fn what_is_not_modelled_says_so_by_name() {
    let refusal = |server| handler(&request(), server).unwrap_err().to_string();
    assert_eq!(
        refusal(json!({"tool_call_parser": "cohere_command4"})),
        "the tool-call parser `cohere_command4` is not modelled"
    );
    assert_eq!(refusal(json!({"sglang": "1.0", "tool_call_parser": "qwen"})), "the parsers of SGLang are not modelled");
    let older = handler(&request(), json!({"vllm": "0.28", "tool_call_parser": "hermes"})).unwrap();
    assert!(older.parse(&bytes("Hi")).unwrap().assumed[0].starts_with("vLLM 0.35's parsers are assumed"));
}

#[test]
fn a_refused_request_gets_an_error_whatever_the_output() {
    let parsed = handler(&request(), json!({})).unwrap().parse(&bytes("Hi")).unwrap();
    assert!(parsed.streamed.error.as_ref().is_some_and(|error| error.contains("--tool-call-parser")));
    assert_eq!(first(&parsed).0, "request-refused");
}

#[test]
fn the_manual_lists_every_rule() {
    let mut page = "# Rules of the reply\n\nEach is a way in which what the client gets departs from what the model wrote. \
        [reply.md](reply.md) says how to see them.\n`harm` is what it costs: a `call`, some `text`, or `none`. `blame` is \
        where the fault usually lies.\n\n<!-- UPDATE_EXPECT=1 cargo test -p maskscope-reply manual -->\n\n\
        | code | harm | blame | what happens | cure |\n| --- | --- | --- | --- | --- |\n"
        .to_owned();
    for rule in Rule::ALL {
        let kinds = format!("{:?} | {:?}", rule.harm(), rule.blame()).to_lowercase();
        page += &format!("| `{}` | {kinds} | {} | {} |\n", rule.code(), rule.message(), rule.cure());
    }
    expect_test::expect_file!["../../../docs/reply-rules.md"].assert_eq(&page);
}
