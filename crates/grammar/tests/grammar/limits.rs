//! Hostile sizes compile or are refused, on a stack as small as a browser's.

use maskscope_grammar::limits::MAX_DEPTH;
use maskscope_grammar::{Error, ErrorKind, Grammar, Whitespace};
use serde_json::{Map, Value, json};

use crate::{accepts, tag};

/// Compiles and exports on a 1 MB stack.
fn bounded(compile: impl FnOnce() -> Result<Grammar, Error> + Send) -> Result<Grammar, Error> {
    let work = || compile().inspect(|grammar| drop((grammar.to_ebnf(|_| None).unwrap(), grammar.fates())));
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(1 << 20).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

fn schema(schema: &Value) -> Result<Grammar, Error> {
    bounded(|| Grammar::from_json_schema(schema, Whitespace::Any))
}

fn member(key: &str, value: Value) -> Value {
    Value::from_iter([(key, value)])
}

fn nested(depth: usize, innermost: Value, wrap: fn(Value) -> Value) -> Value {
    (0..depth).fold(innermost, |inner, _| wrap(inner))
}

const WRAPPERS: [fn(Value) -> Value; 4] = [
    |inner| member("properties", member("a", inner)),
    |inner| member("additionalProperties", inner),
    |inner| member("items", inner),
    |inner| member("anyOf", Value::Array(vec![inner])),
];

#[track_caller]
fn assert_too_large(result: Result<Grammar, Error>) {
    assert_eq!(result.err().map(|error| error.kind), Some(ErrorKind::TooLarge));
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for wrap in WRAPPERS.into_iter().chain([(|inner| member("const", inner)) as fn(Value) -> Value]) {
        let deep = nested(5000, json!({}), wrap);
        assert_too_large(schema(&deep));
        // Dropping a value recurses too.
        std::mem::forget(deep);
    }
    let deep = tag(nested(5000, json!({"value": "a"}), |inner| member("content", inner)));
    assert_too_large(bounded(|| Grammar::from_structural_tag(&deep)));
    std::mem::forget(deep);

    let groups = format!("{}\"a\"{}", "(".repeat(5000), ")".repeat(5000));
    assert_too_large(bounded(|| Grammar::from_regex(&groups)));
    assert_too_large(bounded(|| Grammar::from_ebnf(&format!("root ::= {groups}"))));
    assert_too_large(bounded(|| Grammar::from_lark(&format!("start: {groups}"))));
    assert_too_large(bounded(|| Grammar::from_lark(&"start: %lark {".repeat(5000))));
    assert_too_large(bounded(|| Grammar::from_ebnf(&format!("root ::= Regex(\"a{}\")", "+".repeat(5000)))));
}

#[test]
fn the_deepest_nesting_fits_the_stack() {
    let pattern = format!("{}a+b{}", "(".repeat(MAX_DEPTH / 2 - 1), ")?".repeat(MAX_DEPTH / 2 - 1));
    for wrap in WRAPPERS {
        // A target is entered as deep as it can be before it has to wait, and is itself as deep as it can be.
        let mut root = nested(22, json!({"$ref": "#/deep"}), wrap);
        root["deep"] = nested(MAX_DEPTH - 1, json!({"type": "string", "pattern": pattern}), wrap);
        schema(&root).unwrap();
    }
}

#[test]
fn a_chain_of_references_may_be_of_any_length() {
    for link in [(|next| next) as fn(Value) -> Value, WRAPPERS[0]] {
        let links = (0..3000).map(|index| (index.to_string(), link(json!({"$ref": format!("#/$defs/{}", index + 1)}))));
        let definitions: Map<_, _> = links.chain([("3000".into(), json!({"const": {}}))]).collect();
        assert!(accepts(&schema(&json!({"$ref": "#/$defs/0", "$defs": definitions})).unwrap(), "{}"));
    }
}

#[test]
fn counts_cost_nothing() {
    let small = |grammar: Result<Grammar, Error>| assert!(grammar.unwrap().ids().len() < 100);
    small(schema(&json!({"type": "string", "maxLength": 1_000_000_000})));
    small(schema(&json!({"type": "array", "items": {"type": "null"}, "minItems": 1_000_000_000})));
    small(schema(&json!({"additionalProperties": {"type": "null"}, "maxProperties": 1_000_000_000})));
    small(schema(&json!({"type": "string", "pattern": "((a{999999999}){999999999}){999999999}"})));
    assert_too_large(bounded(|| Grammar::from_regex("a{99999999999}")));
}

#[test]
fn automata_past_the_limit_are_refused() {
    let properties: Map<_, _> = (0..3000).map(|index| (index.to_string(), json!(true))).collect();
    assert_too_large(schema(&json!({"properties": properties, "maxProperties": 2000})));
    let text = json!({"type": "any_text", "excludes": ["ab"], "max_chars": 1_000_000_000});
    assert_too_large(bounded(|| Grammar::from_structural_tag(&tag(text))));
    assert_too_large(bounded(|| Grammar::from_ebnf(r#"root ::= Regex("((((a+){99}){99}){99}b)?")"#)));
}

#[test]
fn size_is_linear_in_tools_and_properties() {
    let size = |tools: usize, properties: usize| {
        let properties: Map<_, _> =
            (0..properties).map(|index| (format!("p{index}"), json!({"type": "string"}))).collect();
        let content =
            json!({"type": "json_schema", "json_schema": {"properties": properties}, "style": "deepseek_xml"});
        let tags = Vec::from_iter(
            (0..tools).map(|index| json!({"begin": format!("<{index}>"), "content": content, "end": "</>"})),
        );
        let tag = tag(json!({"type": "triggered_tags", "triggers": ["<"], "tags": tags}));
        Grammar::from_structural_tag(&tag).unwrap().ids().len()
    };
    assert!(size(1000, 20) <= 10 * size(100, 20));
    assert!(size(10, 1000) <= 10 * size(10, 100));
}
