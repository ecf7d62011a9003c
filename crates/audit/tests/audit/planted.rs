//! Seeded traffic in which each reply's class is known beforehand.

use maskscope_analysis::{Session, Tokenizer};
use maskscope_audit::{Audit, Class, Line, Report, Threshold};
use maskscope_serving::Target;
use serde_json::{Value, json};

/// One request's reply: a call's name and arguments, or else text.
#[derive(Clone, Copy)]
pub(crate) struct Plant {
    pub class: Class,
    pub cause: &'static str,
    pub call: Option<(&'static str, &'static str)>,
    pub content: &'static str,
    pub finish_reason: &'static str,
}

pub(crate) const fn call(class: Class, cause: &'static str, name: &'static str, arguments: &'static str) -> Plant {
    Plant { class, cause, call: Some((name, arguments)), content: "", finish_reason: "tool_calls" }
}

pub(crate) const fn text(
    class: Class,
    cause: &'static str,
    content: &'static str,
    finish_reason: &'static str,
) -> Plant {
    Plant { class, cause, call: None, content, finish_reason }
}

/// The classes hold for `hermes` at level `parameter`.
pub(crate) const PLANTS: [Plant; 13] = [
    call(Class::Sound, "", "fire_kiln", r#"{"cone": 6, "mode": "slow"}"#),
    call(Class::Sound, "", "mix_glaze", r#"{"oxides": ["tin", "zinc"]}"#),
    text(Class::Sound, "", "The kiln is cold.", "stop"),
    call(Class::ValidButBlocked, "key_order", "fire_kiln", r#"{"mode": "slow", "cone": 6}"#),
    call(Class::ValidButBlocked, "unknown_key", "fire_kiln", r#"{"cone": 6, "vent": true}"#),
    call(Class::Prevented, "schema_miss", "fire_kiln", r#"{"cone": 6, "mode": "rapid"}"#),
    call(Class::Prevented, "schema_miss", "fire_kiln", r#"{"cone": "six"}"#),
    call(Class::Prevented, "missing_argument", "fire_kiln", "{}"),
    call(Class::Prevented, "malformed_json", "fire_kiln", "{cone: 6}"),
    call(Class::Prevented, "unknown_tool", "light_kiln", "{}"),
    call(Class::NotPrevented, "schema_miss", "mix_glaze", r#"{"oxides": ["tin", "tin"]}"#),
    text(Class::NotPrevented, "cut_off", "<tool_call>\n{\"name\": \"fire_kiln\", \"arguments\": {\"co", "length"),
    text(Class::NotPrevented, "empty_reply", "", "stop"),
];

pub(crate) fn traffic(seed: u64) -> Vec<Plant> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..200).map(|_| PLANTS[random.usize(..PLANTS.len())]).collect()
}

pub(crate) fn functions() -> [Value; 2] {
    let kiln = json!({"cone": {"type": "integer"}, "mode": {"enum": ["slow", "fast"]}});
    let glaze = json!({"oxides": {"type": "array", "items": {"type": "string"}, "uniqueItems": true}});
    [
        json!({"name": "fire_kiln", "parameters": {"type": "object", "properties": kiln, "required": ["cone"]}}),
        json!({"name": "mix_glaze", "parameters": {"type": "object", "properties": glaze}}),
    ]
}

pub(crate) fn request() -> Value {
    let tools = functions().map(|function| json!({"type": "function", "function": function}));
    json!({"model": "m", "messages": [{"role": "user", "content": "A private question"}], "tools": tools})
}

impl Plant {
    pub(crate) fn response(&self) -> Value {
        let call =
            |(name, arguments)| json!([{"type": "function", "function": {"name": name, "arguments": arguments}}]);
        let message = json!({"role": "assistant", "content": self.content, "tool_calls": self.call.map(call)});
        json!({"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": self.finish_reason}]})
    }

    pub(crate) fn pair(&self) -> Value {
        json!({"request": request(), "response": self.response()})
    }
}

pub(crate) fn target(parser: &str, level: &str) -> Target {
    Target::read(&json!({"tool_call_parser": parser, "tool_strict_level": level})).unwrap()
}

/// Deals the lines out to this many auditors.
pub(crate) fn run(audit: &Audit, lines: &[impl ToString], shares: usize, thresholds: &[Threshold]) -> Report {
    let open = |request: &Value, target: &Target| Session::new(request, &target.to_value(), &Tokenizer::bytes());
    let mut auditors: Vec<_> = (0..shares).map(|_| audit.auditor(open)).collect();
    for (index, line) in lines.iter().enumerate() {
        auditors[index % shares].read(Line::new("log", index as u64 + 1), line.to_string().as_bytes());
    }
    audit.report(auditors.into_iter().map(|auditor| auditor.finish()), thresholds)
}

pub(crate) fn strictly(lines: &[impl ToString]) -> Report {
    run(&Audit::new(target("hermes", "parameter")), lines, 1, &[])
}
