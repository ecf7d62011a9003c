//! Faults of XGrammar that random cases seldom meet, each with the answer that XGrammar gave.

use maskscope_grammar::{Grammar, Whitespace};
use serde_json::json;

use crate::probe::Probe;
use crate::{accepts, tag};

/// Whether `token` is in the mask after `text`.
fn allows(grammar: Grammar, text: &str, token: &str) -> bool {
    let pieces = (0..=255).map(|byte| vec![byte]).chain([token.into(), "<stop>".into()]).collect();
    let masks = Probe::new(pieces).masks(grammar, &[text.bytes().map(u32::from).collect()]).unwrap();
    masks[0][text.len()][256 / 8] & 1 == 1
}

#[test]
fn a_token_cannot_run_out_of_a_whole_string_value() {
    let content = json!({"type": "json_schema", "json_schema": {"type": "string"}});
    let grammar =
        || Grammar::from_structural_tag(&tag(json!({"begin": "", "content": content, "end": "<x>"}))).unwrap();
    assert!(!allows(grammar(), "\"a", "\"<"));
    assert!(allows(grammar(), "", "\"a\"<"));
}

#[test]
fn a_token_cannot_run_out_of_a_recursive_root() {
    let lists = || Grammar::from_json_schema(&json!({"items": {"$ref": "#"}}), Whitespace::Any).unwrap();
    assert!(!allows(lists(), "[[", "]]"));
    assert!(accepts(&lists(), "[[]]"));
    let left_recursive = Grammar::from_ebnf(r#"root ::= "\n" | (root{0,2}){2,} [^a]"#).unwrap();
    assert!(allows(left_recursive, "", "\n\n"));
    let behind_a_loop = Grammar::from_ebnf("root ::= [a] | Regex(\"[^a]b?\")* root one\none ::= root one").unwrap();
    assert!(allows(behind_a_loop, "", "aa"));
}

#[test]
fn a_hex_escape_takes_every_digit_that_follows() {
    assert!(accepts(&Grammar::from_regex(r"\x41b").unwrap(), "\u{41b}"));
    assert!(accepts(&Grammar::from_regex(r"[\x20а-я]").unwrap(), "\u{200}"));
}

#[test]
fn an_unused_lazy_rule_is_not_checked() {
    assert!(accepts(&Grammar::from_ebnf("root ::= \"a\"\nunused[lazy] ::= \"ab\"+").unwrap(), "a"));
}
