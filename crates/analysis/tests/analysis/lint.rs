//! Lint's findings, replayed through the public trace.

use expect_test::expect_file;
use maskscope_analysis::lint::{self, Code, Effect, Fate, Finding, Lint, Severity, Strength};
use maskscope_analysis::{Session, Tokenizer, Verdict};
use maskscope_case::Output;
use serde_json::{Value, json};

pub(crate) fn tool_case(parser: &str, parameters: Value) -> Value {
    let tool = json!({"type": "function", "function": {"name": "run", "strict": true, "parameters": parameters}});
    json!({"request": {"tools": [tool]}, "server": {"tool_call_parser": parser}})
}

pub(crate) fn with_property(schema: Value) -> Value {
    json!({"type": "object", "properties": {"value": schema}, "required": ["value"], "additionalProperties": false})
}

/// Lints a case, and fails unless every leak, block and parser fault shows as it claims.
pub(crate) fn linted(case: &Value) -> Lint {
    linted_with(case, &Tokenizer::bytes())
}

fn linted_with(case: &Value, tokenizer: &Tokenizer) -> Lint {
    let mut session = Session::new(&case["request"], &case["server"], tokenizer).unwrap();
    let outputs: Vec<Output> = serde_json::from_value(case["outputs"].clone()).unwrap_or_default();
    let lint = session.lint(&outputs);
    for finding in &lint.findings {
        if !finding.witness_calls.is_empty() {
            crate::mangled::replay(&mut session, finding);
        }
        let claim = match finding.effect {
            Effect::Leak => (Some(Verdict::Accepted), Some(false)),
            Effect::Block => (Some(Verdict::Rejected), Some(true)),
            _ => continue,
        };
        let trace = session.trace_text(finding.witness.as_ref().unwrap()).unwrap();
        assert_eq!((trace.verdict, trace.schema_valid), claim, "{finding:?} in {case}");
    }
    lint
}

pub(crate) fn find<'a>(lint: &'a Lint, code: &str) -> Option<&'a Finding> {
    lint.findings.iter().find(|finding| finding.code == code)
}

#[test]
fn the_reference_page_is_up_to_date() {
    expect_file!["../../../../docs/lint-codes.md"].assert_eq(&lint::reference());
}

#[test]
fn every_example_gets_its_finding_and_every_fix_cures_it() {
    let mut faults = Vec::new();
    for entry in Code::all() {
        let (code, case) = (entry.name, entry.example().expect(entry.name));
        let lint = linted_with(&case, &entry.example_tokenizer());
        let Some(finding) = find(&lint, code) else {
            faults.push(format!("{code}: not found"));
            continue;
        };
        for fix in &finding.fixes {
            let (mut request, mut server) = (case["request"].clone(), case["server"].clone());
            fix.apply_to(&mut request, &mut server).unwrap();
            let after = linted(&json!({"request": request, "server": server}));
            let stays = after.findings.iter().any(|it| it.code == code && it.pointer == finding.pointer);
            if stays || after.count(Severity::Error) > 0 {
                faults.push(format!("{code}: not cured by {}", fix.title));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_plain_strict_tool_gets_only_notes_in_every_family_that_pins_it() {
    let properties = json!({"city": {"type": "string"}, "unit": {"type": "string", "enum": ["c", "f"]}});
    let weather = json!({"type": "object", "properties": properties, "required": ["city"]});
    for parser in ["hermes", "kimi_k2", "qwen3_coder", "deepseek_v4", "glm47", "openai", "llama3_json", "minimax_m2"] {
        let lint = linted(&tool_case(parser, weather.clone()));
        let loud: Vec<_> = lint.findings.iter().filter(|finding| finding.severity != Severity::Note).collect();
        assert!(loud.is_empty(), "{parser}: {loud:#?}");
        assert!(find(&lint, "key-order").is_some(), "{parser}");
    }
}

#[test]
fn a_witness_is_sound_everywhere_but_at_its_place() {
    let code = json!({"type": "string", "pattern": "^[A-Z]+$", "maxLength": 4});
    let item =
        json!({"type": "object", "properties": {"city": {"type": "string"}, "code": code}, "required": ["city"]});
    let mut parameters = with_property(json!({"type": "array", "items": {"$ref": "#/$defs/Item"}}));
    parameters["$defs"] = json!({"Item": item});
    let lint = linted(&tool_case("llama3_json", parameters));
    let finding = find(&lint, "length-beside-pattern").unwrap();
    assert_eq!(finding.pointer, "/tools/0/function/parameters/$defs/Item/properties/code/maxLength");
    let expected = r#"{"name": "run", "parameters": {"value": [{"city": "Paris", "code": "EXAMPLE"}]}}"#;
    assert_eq!(finding.witness.as_deref(), Some(expected));
    let fate = lint.fates.iter().find(|mark| mark.pointer == finding.pointer).unwrap();
    assert_eq!(fate.fate, Fate::Ignored);
}

#[test]
fn dependencies_can_leak_only_in_a_draft_that_has_them() {
    let effect = |draft: &str| {
        let properties = json!({"a": {}, "b": {}});
        let schema = json!({"$schema": draft, "properties": properties, "dependencies": {"a": ["b"]}});
        find(&linted(&tool_case("hermes", schema)), "unsupported-keyword").map(|finding| finding.effect)
    };
    assert_eq!(effect("http://json-schema.org/draft-07/schema#"), Some(Effect::Leak));
    assert_eq!(effect("https://json-schema.org/draft/2020-12/schema"), Some(Effect::Unproven));
}

#[test]
fn no_witness_rests_on_whether_a_pattern_ends_before_a_last_line_feed() {
    for pattern in ["^file:.+$", "^.*$"] {
        // The object is open, or a swallowed key would be the witness.
        let schema = json!({"type": "object", "properties": {"value": {"type": "string", "pattern": pattern}}});
        let lint = linted(&tool_case("deepseek_v4", schema));
        let leaks = Vec::from_iter(lint.findings.iter().filter(|finding| finding.effect == Effect::Leak));
        let [leak] = leaks[..] else { panic!("{leaks:?}") };
        assert_eq!(leak.code, "pattern-takes-marker");
        assert!(leak.witness.as_ref().unwrap().contains("example\nmore</"), "{leak:?}");
    }
}

#[test]
fn a_witness_waits_for_the_end_of_reasoning() {
    let mut case = tool_case("hermes", with_property(json!({"type": "string", "minLength": 1})));
    case["server"]["reasoning_parser"] = json!("qwen3");
    let lint = linted(&case);
    assert!(find(&lint, "length-masks-escapes").unwrap().witness.as_ref().unwrap().starts_with("</think><tool_call>"));
}

#[test]
fn a_tool_is_suppressed_only_if_the_automaton_has_no_way_to_call_it() {
    let is_suppressed = |parser: &str, format: Value| {
        let request = json!({"tools": [{"function": {"name": "run"}}], "structured_outputs": format});
        find(&linted(&json!({"request": request, "server": {"tool_call_parser": parser}})), "tool-suppressed").is_some()
    };
    for parser in ["hermes", "kimi_k2", "openai"] {
        assert!(is_suppressed(parser, json!({"json": with_property(json!({"type": "string"}))})), "{parser}");
    }
    assert!(!is_suppressed("hermes", json!({"regex": "Answer: [\\s\\S]*"})));
    // A Llama call is itself a JSON object.
    assert!(!is_suppressed("llama3_json", json!({"json_object": true})));
}

#[test]
fn witnesses_hold_for_seeded_schemas() {
    fn schema(random: &mut fastrand::Rng, depth: u32) -> Value {
        let leaves = [
            json!({"type": "string", "maxLength": 6}),
            json!({"type": "string", "pattern": "[a-c]{2}"}),
            json!({"type": ["integer", "null"], "minimum": 2, "not": {"const": 5}}),
            json!({"type": "number", "maximum": 1.5, "multipleOf": 0.25}),
            json!({"enum": ["é", 1, {"a": 1}]}),
            json!({"minLength": 2}),
        ];
        let mut inner = || schema(random, depth + 1);
        let nested = (depth < 2).then(|| (inner(), inner()));
        match (random.u32(..6), nested) {
            (0, Some((a, _))) => json!({"type": "array", "items": a, "uniqueItems": true}),
            (1, Some((a, b))) => json!({"type": "object", "properties": {"a/b": a, "c": b}, "required": ["c"]}),
            (2, Some((a, b))) => json!({"oneOf": [a, b]}),
            _ => leaves[random.u32(..6) as usize].clone(),
        }
    }
    let mut random = fastrand::Rng::with_seed(4);
    let parsers = ["hermes", "qwen3_coder", "deepseek_v4", "openai", "kimi_k3", "glm47"];
    let cases = parsers.iter().cycle().take(36).map(|parser| tool_case(parser, with_property(schema(&mut random, 0))));
    let leaks: usize =
        cases.map(|case| linted(&case).findings.iter().filter(|it| it.effect == Effect::Leak).count()).sum();
    assert!(leaks >= 20, "{leaks}");
}

#[test]
fn a_thousand_tools_each_get_their_finding() {
    let tool =
        |n| json!({"function": {"name": format!("tool_{n}"), "parameters": with_property(json!({"type": "integer"}))}});
    let request = json!({"tools": Value::from_iter((0..1000).map(tool)), "tool_choice": "required"});
    let mut session = Session::new(&request, &json!({"tool_call_parser": "kimi_k2"}), &Tokenizer::bytes()).unwrap();
    let lint = session.lint(&[]);
    assert_eq!(lint.groups().next().map(|group| (group[0].code.as_str(), group.len())), Some(("free-arguments", 1000)));
}

#[test]
fn the_matrix_shows_what_an_upgrade_loosens() {
    let mut case = tool_case("hermes", with_property(json!({"type": "integer"})));
    case["request"]["tools"][0]["function"]["strict"] = Value::Null;
    case["request"]["tool_choice"] = json!("required");
    let matrix = lint::matrix(&case["request"], &case["server"], None).unwrap();
    let cells = || matrix.rows.iter().flat_map(|row| row.cells.iter().map(move |cell| (row.version.as_str(), cell)));
    let defaults: Vec<_> = cells().filter(|(_, cell)| cell.is_default).map(|(_, cell)| cell.strength).collect();
    assert_eq!(defaults[..7], [&[Strength::Full; 6][..], &[Strength::Partial]].concat());
    assert!(defaults[7..].iter().all(|strength| *strength == Strength::Partial));
    let current: Vec<_> =
        cells().filter(|(_, cell)| cell.is_current).map(|(version, cell)| (version, &*cell.label)).collect();
    assert_eq!(current, [("0.35", "names only")]);
}
