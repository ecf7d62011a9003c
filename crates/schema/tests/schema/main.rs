use maskscope_schema::{References, Schema, ViolationKind, owner, pointer, subschemas};
use serde_json::{Value, json};

const DRAFT_4: &str = "http://json-schema.org/draft-04/schema#";

/// Each schema refers from `/properties/a` to a subschema with `"maximum": 1`, at the given place.
fn references() -> Vec<(Value, &'static str)> {
    let to = |reference: &str, rest: Value| {
        let mut schema = json!({"properties": {"a": {"$ref": reference}}});
        schema.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
        schema
    };
    let nested = json!({"$id": "https://a.example/x/", "$defs": {
        "n": {"maximum": 9},
        "inner": {"$id": "inner", "$ref": "#/$defs/n", "$defs": {"n": {"maximum": 1}}},
    }});
    let labelled = json!({"$schema": DRAFT_4, "id": "models/box", "definitions": {"n": {"maximum": 1}},
        "properties": {"size": {"$ref": "#/definitions/box/definitions/n"}}});
    let (size, n) = ("#/definitions/box/properties/size", "/definitions/box/definitions/n");
    vec![
        (to(size, json!({"definitions": {"box": labelled}})), n),
        (to(size, json!({"$schema": DRAFT_4, "definitions": {"box": labelled}})), n),
        (to("#/$defs/n", json!({"$defs": {"n": {"maximum": 1}}})), "/$defs/n"),
        (to("#/$defs/a~1b%20%3Cc%3E", json!({"$defs": {"a/b <c>": {"maximum": 1}}})), "/$defs/a~1b <c>"),
        (to("#/%24defs/%C3%A9", json!({"$defs": {"é": {"maximum": 1}}})), "/$defs/é"),
        (to("#small", json!({"$defs": {"n": {"$anchor": "small", "maximum": 1}}})), "/$defs/n"),
        (to("n.json", json!({"$defs": {"n": {"$id": "n.json", "maximum": 1}}})), "/$defs/n"),
        (to("urn:n#/not", json!({"$defs": {"n": {"$id": "urn:n", "not": {"maximum": 1}}}})), "/$defs/n/not"),
        (to("https://a.example/x/inner", nested), "/$defs/inner/$defs/n"),
        (to("#n", json!({"$schema": DRAFT_4, "definitions": {"n": {"id": "#n", "maximum": 1}}})), "/definitions/n"),
    ]
}

#[test]
fn references_lead_where_the_validator_goes() {
    for (schema, place) in references() {
        let references = References::new(&schema);
        let first = references.follow(&schema["properties"]["a"]);
        let last = std::iter::successors(first, |found| references.follow(found.schema)).last();
        assert_eq!(last.map(|found| found.pointer).as_deref(), Some(place), "{schema}");
        let violations = Schema::new(&schema).unwrap().check(&json!({"a": 2}));
        assert_eq!(violations[0].schema_pointer, format!("{place}/maximum"), "{schema}");
    }
}

#[test]
fn data_names_nothing_and_nothing_is_fetched() {
    let schema = json!({"const": {"$id": "n.json"}, "properties": {"$id": {"default": {"$anchor": "n"}}}});
    for reference in ["n.json", "#n", "https://a.example/n.json", "#/nowhere", "#%FF", "not a uri"] {
        assert_eq!(References::new(&schema).resolve(&schema, reference), None, "{reference}");
    }
}

#[test]
fn violations_are_typed() {
    let kind = |schema, value| Schema::new(&schema).unwrap().check(&value).remove(0).kind;
    assert_eq!(kind(json!({"required": ["a\"b"]}), json!({})), ViolationKind::MissingKey("a\"b".into()));
    assert_eq!(kind(json!({"oneOf": [{}, {}]}), json!(1)), ViolationKind::SeveralBranches);
    assert_eq!(kind(json!({"oneOf": [false]}), json!(1)), ViolationKind::NoBranch);
    let closed = json!({"properties": {"a": {}}, "additionalProperties": false});
    assert_eq!(kind(closed, json!({"b": 1})), ViolationKind::UnexpectedKeys(["b".into()].into()));
}

#[test]
fn every_subschema_owns_its_keywords() {
    let schema = json!({"properties": {"enum": {"items": {"anyOf": [{"enum": [{}]}]}}, "a/~": {}}});
    let found: Vec<_> = subschemas(&schema).map(|(at, _)| at).collect();
    let items = "/properties/enum/items";
    assert_eq!(found, ["", "/properties/enum", items, &format!("{items}/anyOf/0"), "/properties/a~1~0"]);
    for at in found {
        assert_eq!(owner(&format!("{at}/enum/0")), at);
        assert_eq!(pointer::from_steps(pointer::steps(&at)), at);
    }
}
