//! The pieces that enclose the next byte name its place in the document.

use std::sync::Arc;

use maskscope_grammar::{Grammar, Role};
use maskscope_matcher::Automaton;
use serde_json::json;

use crate::tag;

/// For each piece that may come after `text`, the role and pointer of the innermost piece around it that has a place.
fn expected(grammar: &Grammar, text: &str) -> Vec<(Role, String)> {
    let mut automaton = Automaton::new(Arc::new(grammar.clone()));
    let state = automaton.run(automaton.start(), text.as_bytes()).unwrap();
    let mut origins = Vec::from_iter(automaton.expected(state).iter().filter_map(|expectation| {
        let mut pieces = expectation.stack.iter().chain([&expectation.expr]).rev();
        pieces.find_map(|&id| Some((grammar.role(id), grammar.pointer(id)?)))
    }));
    origins.sort_by(|left, right| left.1.cmp(&right.1));
    origins.dedup();
    origins
}

#[test]
fn a_call_is_traced_from_its_trigger_to_its_end() {
    let schema = json!({
        "type": "object",
        "properties": {"a/b": {"$ref": "#/$defs/unit"}, "code": {"type": "string", "pattern": "^x+$"}},
        "required": ["a/b"],
        "$defs": {"unit": {"enum": ["c", "f"]}}
    });
    let call =
        json!({"begin": "<call=get>", "content": {"type": "json_schema", "json_schema": schema}, "end": "</call>"});
    let grammar =
        Grammar::from_structural_tag(&tag(json!({"type": "triggered_tags", "triggers": ["<call="], "tags": [call]})))
            .unwrap();
    let in_schema = |pointer: &str| format!("/format/tags/0/content/json_schema{pointer}");
    for (text, role, pointer) in [
        ("hello", Role::FreeText, "/format".to_owned()),
        ("<call=g", Role::Begin, "/format/tags/0/begin".to_owned()),
        ("<call=get>", Role::Object, in_schema("")),
        (r#"<call=get>{""#, Role::Key, in_schema("/properties/a~1b")),
        (r#"<call=get>{"a/b":"f"#, Role::Constant, in_schema("/$defs/unit/enum/1")),
        (r#"<call=get>{"a/b":"f","code":""#, Role::Pattern, in_schema("/properties/code/pattern")),
        (r#"<call=get>{"a/b":"f"}"#, Role::End, "/format/tags/0/end".to_owned()),
    ] {
        assert_eq!(expected(&grammar, text), [(role, pointer)], "after {text}");
    }
}

#[test]
fn a_choice_points_at_its_entries() {
    let grammar = Grammar::from_choice(&["red", "green"]).unwrap();
    assert_eq!(expected(&grammar, "g"), [(Role::Text, "/1".to_owned())]);
}

#[test]
fn rules_keep_their_spans() {
    let ebnf = "root ::= word+ # words\nword ::= [a-z]+ \" \"\n";
    let lark = "start: word+\nword: /[a-z]+/ \" \"\n";
    for (text, grammar, rules) in [
        (ebnf, Grammar::from_ebnf(ebnf), ["root ::= word+", "word ::= [a-z]+ \" \""]),
        (lark, Grammar::from_lark(lark), ["start: word+", "word: /[a-z]+/ \" \""]),
    ] {
        let grammar = grammar.unwrap();
        let spans = grammar.ids().filter(|&id| grammar.role(id) == Role::Rule).filter_map(|id| grammar.span(id));
        assert_eq!(Vec::from_iter(spans.map(|span| &text[span])), rules);
    }
}
