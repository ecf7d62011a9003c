//! What is said where masks depend on the release, or are not modelled.

use maskscope_grammar::{Dialect, Grammar, Whitespace};
use serde_json::json;

use crate::{accepts, tag};

/// The pointers of the caveats that say the masks are not modelled.
fn unmodelled(grammar: Grammar) -> Vec<String> {
    grammar.caveats().into_iter().filter(|caveat| caveat.dialects.is_none()).map(|caveat| caveat.pointer).collect()
}

#[test]
fn a_short_tuple_depends_on_the_release_and_every_dialect_says_so() {
    let schema =
        json!({"properties": {"at": {"type": "array", "prefixItems": [{"type": "string"}, {"type": "null"}]}}});
    for &dialect in Dialect::ALL {
        let grammar = dialect.json_schema(&schema, Whitespace::Any).unwrap();
        assert_eq!(accepts(&grammar, r#"{"at": ["a"]}"#), dialect >= Dialect::V0_2_6);
        let [caveat] = &grammar.caveats()[..] else { panic!("{:?}", grammar.caveats()) };
        assert_eq!(caveat.pointer, "/properties/at/prefixItems");
        assert_eq!(caveat.dialects, Some(Dialect::V0_2_3..=Dialect::V0_2_4));
    }
}

#[test]
fn a_plain_schema_has_no_caveat_in_any_dialect() {
    let properties = json!({"id": {"type": "string", "pattern": "^[a-z]+$"}, "size": {"enum": [1, 2.5]}, "more": {}});
    for &dialect in Dialect::ALL {
        assert_eq!(dialect.json_schema(&json!({"properties": properties}), Whitespace::Any).unwrap().caveats(), []);
    }
}

#[test]
fn a_wide_class_is_flagged_only_after_a_group_or_a_repetition() {
    for (pattern, is_flagged) in
        [(r"a+\s*x", true), (r"(a|b)\S", true), (r"a\s*x", false), (r"a+ *x", false), (r"a+.", false)]
    {
        assert_eq!(unmodelled(Grammar::from_regex(pattern).unwrap()).len(), usize::from(is_flagged), "{pattern}");
    }
    let schema = json!({"properties": {"a": {"type": "string", "pattern": r"^a+\s*x$"}}});
    assert!(unmodelled(Grammar::from_json_schema(&schema, Whitespace::Any).unwrap()).is_empty());
    let xml = tag(json!({"type": "json_schema", "style": "qwen_xml", "json_schema": schema}));
    assert_eq!(unmodelled(Grammar::from_structural_tag(&xml).unwrap()), ["/format/json_schema/properties/a/pattern"]);
}

#[test]
fn a_recursive_root_and_a_lookahead_are_flagged() {
    let count = |text| unmodelled(Grammar::from_ebnf(text).unwrap()).len();
    assert_eq!(count("root ::= \"[\" root \"]\" | \"a\""), 1);
    assert_eq!(count("root ::= a \"c\"\na ::= \"a\" (= \"b\")"), 1);
    assert_eq!(count("root ::= list\nlist ::= \"[\" list \"]\" | \"a\""), 0);
}
