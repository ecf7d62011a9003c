//! A fix does no harm, and keeps the meaning when it says so.

use maskscope_analysis::lint::{self, Effect, Fix, FixError};
use maskscope_analysis::{Backend, Schema, Tokenizer};
use maskscope_case::{Document, Edit};
use serde_json::{Map, Value, json};

use crate::lint::{find, linted, tool_case, with_property};

fn fixed(case: &Value, fix: &Fix) -> Value {
    let (mut request, mut server) = (case["request"].clone(), case["server"].clone());
    fix.apply_to(&mut request, &mut server).unwrap();
    json!({"request": request, "server": server})
}

fn schema_of(case: &Value) -> &Value {
    &case["request"]["tools"][0]["function"]["parameters"]
}

#[test]
fn repeating_a_type_beside_a_union_adds_no_finding() {
    let shape = |key: &str| json!({"type": "object", "properties": {key: {"type": "number"}}, "required": [key]});
    let mut schema = with_property(json!({"anyOf": [{"$ref": "#/$defs/Shape"}, {"type": "string"}]}));
    schema["properties"]["other"] = json!({"$ref": "#/$defs/Shape"});
    schema["$defs"] = json!({"Shape": {"anyOf": [shape("radius"), shape("side")]}});
    let case = tool_case("qwen3_coder", schema);
    let before = linted(&case);
    let fixes = Vec::from_iter(before.findings.iter().filter(|it| it.code == "type-lost").flat_map(|it| &it.fixes));
    assert_eq!(fixes.len(), 2);
    let after = linted(&fixes.into_iter().fold(case.clone(), |case, fix| fixed(&case, fix)));
    assert_eq!(lint::compare(&before, &after).introduced, []);

    // A `type` that does rule something out is still a finding.
    let narrower = json!({"type": "integer", "anyOf": [{"type": "number"}, {"type": "null"}]});
    let lint = linted(&tool_case("hermes", with_property(narrower)));
    assert_eq!(find(&lint, "sibling-ignored").map(|finding| finding.effect), Some(Effect::Leak));
}

#[test]
fn a_key_that_is_declared_keeps_the_schema_that_held_it() {
    let schema =
        json!({"type": "object", "properties": {}, "required": ["n"], "unevaluatedProperties": {"type": "null"}});
    let case = tool_case("hermes", schema);
    let fix = find(&linted(&case), "required-undeclared").unwrap().fixes[0].clone();
    assert!(fix.is_safe());
    assert_eq!(schema_of(&fixed(&case, &fix))["properties"], json!({"n": {"type": "null"}}));
}

#[test]
fn no_fix_is_offered_or_applied_that_wakes_a_keyword_which_does_not_compile() {
    let word = json!({"pattern": r"^\bx$", "anyOf": [{"type": "string"}, {"type": "null"}]});
    let lint = linted(&tool_case("hermes", with_property(word)));
    assert_eq!(find(&lint, "sibling-ignored").unwrap().fixes, []);

    let mut loose = tool_case("hermes", with_property(json!({"type": "string", "pattern": r"^\bx$"})));
    loose["request"]["tools"][0]["function"]["strict"] = Value::Null;
    let before = linted(&loose);
    assert_eq!(find(&before, "no-grammar").unwrap().fixes, []);
    let strict = Fix::edits("", vec![Edit::Set { pointer: "/tools/0/function/strict".into(), value: true.into() }]);
    let applied =
        lint::apply(&Document::parse(&loose.to_string()).unwrap(), &[strict], &before, &Tokenizer::bytes(), None);
    assert!(matches!(applied, Err(FixError::Harm(_))), "{applied:?}");
}

struct Generator(fastrand::Rng);

impl Generator {
    fn pick(&mut self, choices: &[Value]) -> Value {
        choices[self.0.usize(..choices.len())].clone()
    }

    /// A few keywords that have a fix, and a few that a careless fix would disturb.
    fn schema(&mut self, depth: u32) -> Value {
        let leaves = [
            json!({"type": "string", "pattern": "^[ab]+$", "minLength": 2, "maxLength": 3}),
            json!({"type": "string", "pattern": "ab|c"}),
            json!({"type": "number", "multipleOf": 0.5, "minimum": 0, "maximum": 2}),
            json!({"type": "integer"}),
            json!({"type": "array", "prefixItems": [{"type": "integer"}]}),
            json!({"$ref": "#/$defs/Pair"}),
        ];
        if depth == 2 || self.0.u32(..4) == 0 {
            return self.pick(&leaves);
        }
        let (one, other) = (self.schema(depth + 1), self.schema(depth + 1));
        let pieces = [
            json!({"type": "object", "properties": {"a": one}}),
            json!({"type": "object", "required": ["b"]}),
            json!({"type": "object", "properties": {"a": one, "c": other}, "required": ["b", "c"]}),
            json!({"additionalProperties": other}),
            json!({"unevaluatedProperties": self.pick(&[json!(false), json!({"type": "integer"})])}),
            json!({"unevaluatedItems": false}),
            json!({"patternProperties": {"^b$": other}}),
            json!({"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}),
            json!({"oneOf": [one, other], "minLength": 2}),
            json!({"allOf": [one, {"minProperties": 1}]}),
            json!({"$ref": "#/$defs/Pair", "maxProperties": 1}),
        ];
        let chosen = (0..self.0.u32(1..4)).flat_map(|_| self.pick(&pieces).as_object().cloned().unwrap());
        Map::from_iter(chosen).into()
    }

    fn instance(&mut self, depth: u32) -> Value {
        match self.0.u32(..if depth < 3 { 5 } else { 2 }) {
            0 => self.pick(&[json!(0), json!(1), json!(1.5), json!(0.7), json!(3), Value::Null]),
            1 => self.pick(&["", "a", "ab", "abab", "xaby", "c\n<"].map(Value::from)),
            2 => (0..self.0.u32(..3)).map(|_| self.instance(depth + 2)).collect(),
            _ => {
                let keys = Vec::from_iter(["a", "b", "c", "d"].into_iter().filter(|_| self.0.bool()));
                keys.into_iter().map(|key| (key, self.instance(depth + 1))).collect()
            }
        }
    }
}

#[test]
fn seeded_fixes_are_served_and_keep_the_meaning_that_they_claim() {
    let mut generator = Generator(fastrand::Rng::with_seed(15));
    let instances = Vec::from_iter((0..300).map(|_| json!({"value": generator.instance(0)})));
    let verdicts = |case: &Value| {
        let schema = Schema::new(schema_of(case)).unwrap();
        Vec::from_iter(instances.iter().map(|instance| schema.check(instance).is_empty()))
    };
    let mut titles = std::collections::BTreeSet::new();
    for parser in ["hermes", "hermes", "qwen3_coder"].into_iter().cycle().take(90) {
        let mut schema = with_property(generator.schema(0));
        schema["$defs"] = json!({"Pair": {"type": "object", "properties": {"a": {"type": "integer"}, "b": {}}}});
        let case = tool_case(parser, schema);
        let before = verdicts(&case);
        for fix in linted(&case).findings.iter().flat_map(|finding| &finding.fixes) {
            let after = fixed(&case, fix);
            let decision = maskscope_analysis::decide(&after["request"], &after["server"], None).unwrap();
            assert_ne!(decision.backend, Backend::Error, "{} in {case}", fix.title);
            if !fix.changes_meaning {
                let differs = before.iter().zip(verdicts(&after)).position(|(old, new)| *old != new);
                assert_eq!(differs.map(|index| &instances[index]), None, "{} in {}", fix.title, schema_of(&case));
                titles.insert(fix.title.clone());
            }
        }
    }
    assert!(titles.len() >= 9, "{titles:#?}");
}
