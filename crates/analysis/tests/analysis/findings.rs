//! Which findings come, where they point, and what changes between two targets.

use maskscope_analysis::lint::{self, Effect, Lint, Severity};
use serde_json::{Value, json};

use crate::lint::{find, linted, tool_case, with_property};

const SCHEMA: &str = "/tools/0/function/parameters";

fn short_code() -> Value {
    json!({"type": "string", "pattern": "^[a-z]+$", "maxLength": 3})
}

#[test]
fn a_reference_of_any_spelling_gets_its_witness_in_its_place() {
    let mut encoded = with_property(json!({"$ref": "#/$defs/Page%3Ccode%3E"}));
    encoded["$defs"] = json!({"Page<code>": short_code()});
    let lint = linted(&tool_case("hermes", encoded));
    let leak = find(&lint, "length-beside-pattern").unwrap();
    assert_eq!((leak.effect, &*leak.pointer), (Effect::Leak, &*format!("{SCHEMA}/$defs/Page<code>/maxLength")));

    for (reference, name) in [("count.json", json!({"$id": "count.json"})), ("#count", json!({"$anchor": "count"}))] {
        let mut named = with_property(json!({"$ref": reference}));
        named["$defs"] = json!({"Count": name});
        named["$defs"]["Count"]["type"] = json!("integer");
        let lint = linted(&tool_case("hermes", named));
        let leaks = Vec::from_iter(lint.findings.iter().filter(|finding| finding.effect == Effect::Leak));
        let [leak] = leaks[..] else { panic!("{leaks:#?}") };
        assert_eq!((&*leak.code, &*leak.place), ("external-ref", "/parameters/properties/value/$ref"));
        assert_eq!(leak.fixes[0].title, "Refer to it by its pointer");
    }
}

#[test]
fn a_bound_that_swallows_the_later_arguments_is_the_first_leak() {
    let properties = json!({
        "to": {"type": "string", "minLength": 2, "maxLength": 9},
        "letter": {"type": "string", "minLength": 1, "maxLength": 9000},
        "postage": {"enum": ["first", "second"]},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["to", "letter"]});
    for parser in ["qwen3_coder", "deepseek_v4"] {
        let lint = linted(&tool_case(parser, schema.clone()));
        let first = &lint.findings[0];
        assert_eq!(
            (first.effect, &*first.place),
            (Effect::Leak, "/parameters/properties/letter/maxLength"),
            "{parser}"
        );
        assert!(first.witness.as_ref().unwrap().contains("postage"), "{first:?}");
    }
}

#[test]
fn tools_with_no_grammar_to_search_get_what_holds_wherever_they_are_pinned() {
    let properties = json!({"code": short_code(), "site": {"type": "string", "pattern": "www"}});
    let mut case = tool_case("", json!({"type": "object", "properties": properties}));
    for server in [json!({}), json!({"other": "llama.cpp"}), json!({"tool_call_parser": "mistral"})] {
        case["server"] = server;
        let lint = linted(&case);
        for code in ["length-beside-pattern", "unanchored-pattern"] {
            let finding = find(&lint, code).unwrap_or_else(|| panic!("{code} under {}", case["server"]));
            assert_eq!((finding.effect, finding.severity, finding.fixes.len()), (Effect::Advice, Severity::Warning, 1));
        }
        assert!(find(&lint, "pattern-masks-escapes").is_none());
    }
    case["server"] = json!({});
    assert!(linted(&case).findings[0].help.contains("--tool-call-parser"));
}

fn searches(count: usize) -> Vec<Value> {
    let properties = json!({"page": {"type": "integer"}, "words": {"type": "string"}, "code": short_code()});
    let parameters = json!({"type": "object", "properties": properties, "required": ["words"]});
    let tool = |n| json!({"type": "function", "function": {"name": format!("search_{n}"), "parameters": parameters}});
    (0..count).map(tool).collect()
}

fn at_level(tools: &[Value], level: &str) -> Lint {
    linted(&json!({"request": {"tools": tools}, "server": {"tool_call_parser": "hermes", "tool_strict_level": level}}))
}

#[test]
fn an_optional_key_before_a_required_one_is_a_warning_that_folds() {
    let lint = at_level(&searches(3), "parameter");
    let group = lint.groups().find(|group| group[0].code == "optional-before-required").unwrap();
    assert_eq!((group[0].severity, &*group[0].place), (Severity::Warning, "/parameters/properties/page"));
    assert_eq!(lint::extent(group), "3 tools");
}

#[test]
fn the_order_of_tools_changes_no_finding() {
    let keys = |tools: &[Value]| {
        let findings = at_level(tools, "parameter").findings.into_iter();
        std::collections::BTreeSet::from_iter(findings.map(|it| (it.tool, it.code, it.place, it.witness)))
    };
    let mut tools = searches(4);
    let before = keys(&tools);
    tools.reverse();
    assert_eq!(keys(&tools), before);
}

#[test]
fn a_leak_is_no_new_harm_where_no_grammar_applied_before() {
    let (free, pinned) = (at_level(&searches(1), "auto"), at_level(&searches(1), "parameter"));
    let warnings = |findings: &[lint::Finding]| {
        Vec::from_iter(findings.iter().filter(|it| it.severity == Severity::Warning).map(|it| it.code.clone()))
    };
    let (stricter, looser) = (lint::compare(&free, &pinned), lint::compare(&pinned, &free));
    assert_eq!(warnings(&stricter.introduced), ["optional-before-required"]);
    assert_eq!(warnings(&stricter.removed), ["no-grammar"]);
    assert_eq!(warnings(&stricter.unchanged), ["length-beside-pattern"]);
    assert_eq!((&looser.introduced, &looser.removed), (&stricter.removed, &stricter.introduced));
    assert!(lint::compare(&pinned, &pinned).introduced.is_empty());
}
