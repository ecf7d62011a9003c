//! What XGrammar refuses is refused at its place, in words that name the cause.

use maskscope_grammar::{Error, ErrorKind, Grammar, Whitespace};
use serde_json::json;

use crate::tag;

#[track_caller]
fn check(result: Result<Grammar, Error>, pointer: &str, offset: Option<usize>, words: &str) {
    let error = result.expect_err(words);
    assert_eq!((error.kind, &*error.pointer, error.offset), (ErrorKind::Refused, pointer, offset), "{error}");
    assert!(error.message.contains(words), "{error}");
}

#[test]
fn schemas() {
    for (schema, pointer, offset, words) in [
        (json!({"properties": {"a": {"type": "float"}}}), "/properties/a/type", None, "`type` is `float`"),
        (json!({"properties": {"a": false}}), "/properties/a", None, "`false` allows no value"),
        (
            json!({"properties": {"a": {"type": "object", "required": true}}}),
            "/properties/a/required",
            None,
            "`required`",
        ),
        (json!({"items": [{}]}), "/items", None, "`prefixItems`"),
        (json!({"type": "array", "minItems": 1}), "/minItems", None, "without `items`"),
        (json!({"type": "string", "pattern": "a\\b"}), "/pattern", Some(1), "in `pattern`, word boundaries"),
        (json!({"type": "string", "minLength": 3, "maxLength": 2}), "/minLength", None, "`minLength` is 3"),
        (json!({"type": "string", "minLength": -1}), "/minLength", None, "not be negative"),
        (json!({"type": "object", "maxProperties": 1_u64 << 31}), "/maxProperties", None, "as negative"),
        (json!({"type": "integer", "exclusiveMinimum": true}), "/exclusiveMinimum", None, "whole number"),
        (json!({"type": "number", "exclusiveMinimum": 1, "maximum": 1}), "/exclusiveMinimum", None, "no value"),
        (json!({"enum": []}), "/enum", None, "at least one value"),
        (json!({"items": {"$ref": "#/$defs/Node"}}), "/items/$ref", None, "`#/$defs/Node`, which does not exist"),
        (json!({"$ref": "#/a", "a": {"$ref": "#/b"}, "b": {"$ref": "#/a"}}), "/$ref", None, "circular"),
    ] {
        check(Grammar::from_json_schema(&schema, Whitespace::Any), pointer, offset, words);
    }
}

#[test]
fn tags() {
    let call =
        |begin: &str, end: &str| json!({"type": "tag", "begin": begin, "content": {"type": "any_text"}, "end": end});
    let triggered =
        |triggers: &[&str]| json!({"type": "triggered_tags", "triggers": triggers, "tags": [call("<ab", ">")]});
    let fenced = json!({"type": "optional", "content": {"type": "any_text", "excludes": ["bc"]}});
    for (format, pointer, words) in [
        (json!({"type": "text"}), "/format/type", "`text`, which is not a format"),
        (json!({"type": "or", "elements": []}), "/format/elements", "at least one entry"),
        (json!({"type": "json_schema", "json_schema": true, "style": "xml"}), "/format/style", "not a style"),
        (call("<a>", ""), "/format/end", "cannot be empty"),
        (json!({"type": "tag", "begin": "<a>", "content": fenced, "end": ""}), "/format/end", "cannot be empty"),
        (triggered(&["<b"]), "/format/tags/0/begin", "none of the triggers"),
        (triggered(&["<", "<a"]), "/format/tags/0/begin", "more than one trigger"),
        (triggered(&["<a", "<b"]), "/format/triggers/1", "no tag's `begin`"),
    ] {
        check(Grammar::from_structural_tag(&tag(format)), pointer, None, words);
    }
}

#[test]
fn texts() {
    check(Grammar::from_regex("a(?=b)"), "", Some(1), "lookahead");
    check(Grammar::from_regex("é[a"), "", Some(2), "`[` is not closed");
    check(Grammar::from_ebnf("root ::= word"), "", Some(9), "`word` is not defined");
    check(Grammar::from_ebnf("root ::= [\\d]"), "", Some(10), "`\\d` is not supported");
    check(Grammar::from_ebnf("start ::= \"a\""), "", Some(0), "no rule named `root`");
    check(Grammar::from_lark("start: A\nA: \"a\" A?"), "", Some(9), "`A` is recursive");
    check(Grammar::from_lark("start: %json {\"type\": 1}"), "", Some(7), "in `%json`, `type`");
}
