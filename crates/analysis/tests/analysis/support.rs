use std::path::Path;
use std::sync::LazyLock;

use maskscope_analysis::{Session, Tokenizer};
use maskscope_vocab::Vocabulary;
use serde_json::{Value, json};

pub(crate) static SMOLLM2: LazyLock<Tokenizer> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../public/tokenizers/smollm2");
    let read = |name| (name, std::fs::read(folder.join(name)).expect("the test script downloads SmolLM2's tokenizer"));
    Tokenizer::new(Vocabulary::from_files(&["tokenizer.json", "tokenizer_config.json"].map(read)).unwrap())
});

pub(crate) fn tool(name: &str, properties: Value, required: &[&str]) -> Value {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    json!({"type": "function", "function": {"name": name, "strict": true, "parameters": parameters}})
}

pub(crate) fn weather() -> Value {
    let properties = json!({
        "location": {"type": "string"},
        "unit": {"enum": ["celsius", "kelvin"]},
        "days": {"type": "integer", "minimum": 1, "maximum": 9},
    });
    tool("get_weather", properties, &["location"])
}

pub(crate) fn booking() -> Value {
    let guest = json!({"name": {"type": "string", "minLength": 2, "maxLength": 5}, "age": {"type": "integer"}});
    let room = json!({"type": "object", "properties": {"quiet": {"type": "boolean"}, "floor": {"type": "number"}}});
    let properties = json!({
        "guest": {"type": "object", "properties": guest, "required": ["name", "age"]},
        "rooms": {"type": "array", "items": room, "minItems": 1, "maxItems": 2},
        "when": {"type": "string", "format": "date"},
        "url": {"type": "string", "pattern": "^https://"},
        "rate": {"type": "number", "minimum": 0, "maximum": 1},
        "view": {"anyOf": [{"enum": ["sea", "côte"]}, {"type": "null"}]},
        "headers": {"type": "object", "properties": {}},
    });
    tool("book", properties, &[])
}

pub(crate) fn tree() -> Value {
    let children = json!({"type": "array", "items": {"$ref": "#/$defs/Node"}});
    let mut tool = tool("put_tree", json!({"root": {"$ref": "#/$defs/Node"}}), &["root"]);
    tool["function"]["parameters"]["$defs"] =
        json!({"Node": {"type": "object", "properties": {"id": {"type": "integer"}, "children": children}}});
    tool
}

pub(crate) fn loose(mut tool: Value) -> Value {
    tool["function"]["strict"] = false.into();
    tool
}

/// A session over the `bytes` vocabulary.
pub(crate) fn session(parser: &str, request: Value) -> Session {
    let parser = Some(parser).filter(|name| !name.is_empty());
    Session::new(&request, &json!({"tool_call_parser": parser}), &Tokenizer::bytes()).unwrap()
}

pub(crate) fn smollm2(parser: &str, request: Value) -> Session {
    let parser = Some(parser).filter(|name| !name.is_empty());
    Session::new(&request, &json!({"tool_call_parser": parser}), &SMOLLM2).unwrap()
}

pub(crate) fn hermes_call(name: &str, arguments: &str) -> String {
    format!("<tool_call>\n{{\"name\": \"{name}\", \"arguments\": {arguments}}}\n</tool_call>")
}

pub(crate) fn kimi_start(name: &str) -> String {
    format!("<|tool_calls_section_begin|><|tool_call_begin|>functions.{name}:")
}
