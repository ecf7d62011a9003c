//! Each departure from JSON Schema: where it is recorded, and an output on each side of it.

use maskscope_grammar::{Departure, Fate, Grammar, Whitespace};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{accepts, tag};

#[derive(Deserialize)]
struct Example {
    rule: String,
    schema: Value,
    #[serde(default)]
    options: Map<String, Value>,
    pointer: String,
    accepts: String,
    refuses: String,
}

fn examples() -> impl Iterator<Item = Example> {
    include_str!("departures.jsonl").lines().map(|line| serde_json::from_str(line).unwrap())
}

#[test]
fn each_departure_is_recorded_where_it_changes_the_language() {
    for mut example in examples() {
        example.options.extend([("type".into(), json!("json_schema")), ("json_schema".into(), example.schema)]);
        let grammar = Grammar::from_structural_tag(&tag(example.options.into())).unwrap();
        let (rule, pointer) = (&example.rule, format!("/format/json_schema{}", example.pointer));
        let fates = grammar.fates();
        let mut here = fates.iter().filter(|fate| fate.pointer == pointer);
        assert!(here.clone().all(|fate| fate.fate != Fate::Enforced), "{rule}: {fates:?}");
        assert!(here.any(|fate| fate.departure.map(Departure::name) == Some(rule)), "{rule}: {fates:?}");
        assert!(accepts(&grammar, &example.accepts), "{rule} refuses {}", example.accepts);
        assert!(!accepts(&grammar, &example.refuses), "{rule} accepts {}", example.refuses);
    }
}

#[test]
fn every_departure_has_an_example() {
    for departure in Departure::ALL {
        assert!(examples().any(|example| example.rule == departure.name()), "{}", departure.name());
    }
}

#[test]
fn keywords_that_hold_are_enforced() {
    let circle = json!({"type": "object", "properties": {"kind": {"const": "circle"}}, "required": ["kind"], "additionalProperties": false});
    let mut square = circle.clone();
    square["properties"]["kind"]["const"] = json!("square");
    for schema in [
        json!({"type": "string", "enum": ["a", "b"], "description": "dropped, but harmlessly"}),
        json!({"type": "integer", "minimum": 1, "maximum": 9, "multipleOf": 3}),
        json!({"type": "string", "pattern": "^[a-z]+$|^\\d{2}$"}),
        json!({"type": "array", "items": {"type": "null"}, "uniqueItems": false, "maxItems": 2}),
        json!({"oneOf": [{"type": "string"}, {"type": "null"}]}),
        json!({"oneOf": [circle, square], "type": "object"}),
    ] {
        let fates = Grammar::from_json_schema(&schema, Whitespace::Any).unwrap().fates();
        assert!(!fates.is_empty() && fates.iter().all(|fate| fate.fate == Fate::Enforced), "{schema}: {fates:?}");
    }
}

#[test]
fn keywords_inside_an_ignored_subschema_are_not_listed() {
    let schema = json!({"allOf": [{"type": "string"}, {"type": "string", "maxLength": 2}]});
    let fates = Grammar::from_json_schema(&schema, Whitespace::Any).unwrap().fates();
    assert_eq!(Vec::from_iter(fates.iter().map(|fate| &*fate.pointer)), ["/allOf"]);
}
