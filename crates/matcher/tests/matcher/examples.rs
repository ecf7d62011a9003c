use std::sync::Arc;

use maskscope_grammar::{Expr, Grammar};
use maskscope_matcher::{Automaton, Binding, Mask, Matcher, Symbol, TokenIndex};
use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::json;

use crate::{binding_for, index_of, matcher_for};

fn automaton(ebnf: &str) -> Automaton {
    Automaton::new(Arc::new(Grammar::from_ebnf(ebnf).unwrap()))
}

fn accepts(automaton: &mut Automaton, text: &str) -> bool {
    let end = automaton.run(automaton.start(), text.as_bytes());
    automaton.check_limits().unwrap();
    end.is_ok_and(|state| automaton.is_accepting(state))
}

fn ids(mask: &Mask) -> Vec<u32> {
    mask.iter().map(|token| token.0).collect()
}

#[test]
fn a_token_may_span_pieces_or_split_a_character() {
    let index = index_of([&b"a\xC3"[..], b"\xA9", b"\xA9!", b"\xA8", b"a", "aé!".as_bytes(), "aé!!".as_bytes()]);
    let mut matcher = matcher_for(Grammar::from_ebnf("root ::= \"a\" [é] \"!\"").unwrap(), &index);
    assert_eq!(ids(&matcher.mask(matcher.start())), [0, 4, 5]);
    let halfway = matcher.advance(matcher.start(), TokenId(0)).unwrap();
    assert_eq!(ids(&matcher.mask(halfway)), [1, 2]);
    let end = matcher.advance(halfway, TokenId(2)).unwrap();
    assert_eq!(ids(&matcher.mask(end)), [7]);
    let stopped = matcher.advance(end, TokenId(7)).unwrap();
    assert_eq!(matcher.mask(stopped).count(), 0);
}

#[test]
fn stop_special_and_padding_tokens_are_not_text() {
    let pieces = ["a", "<s>", "<eos>", "", "b"].map(|piece| piece.as_bytes().to_vec());
    let vocabulary = Vocabulary::from_pieces(pieces.into()).with_special_tokens(&[TokenId(1), TokenId(2)]);
    let index = Arc::new(TokenIndex::new(Arc::new(vocabulary)));
    let first_mask = |vocab_size, specials_are_text| {
        let binding = Binding { vocab_size, stop_tokens: vec![TokenId(2)], specials_are_text };
        let grammar = Arc::new(Grammar::from_ebnf("root ::= [^z]+ \"z\"").unwrap());
        let mut matcher = Matcher::new(grammar, index.clone(), &binding).unwrap();
        matcher.mask(matcher.start()).to_bytes()
    };
    assert_eq!(first_mask(40, true), [0b10011, 0, 0, 0, 0]);
    assert_eq!(first_mask(5, false), [0b10001]);
    assert_eq!(first_mask(4, true), [0b00011]);
}

#[test]
fn a_token_too_long_for_the_trie_is_still_counted() {
    let index = index_of([255, 256, 300, 301].map(|length| "a".repeat(length)));
    let mut matcher = matcher_for(Grammar::from_ebnf("root ::= [a]{1,300}").unwrap(), &index);
    assert_eq!(ids(&matcher.mask(matcher.start())), [0, 1, 2]);
}

#[test]
fn a_token_named_by_text_must_exist() {
    let tag = serde_json::json!({"type": "structural_tag", "format": {"type": "token", "token": "<call>"}});
    let grammar = Arc::new(Grammar::from_structural_tag(&tag).unwrap());
    let (with, without) = (index_of(["<", "<call>"]), index_of(["<", "call>"]));
    let mut matcher = Matcher::new(grammar.clone(), with.clone(), &binding_for(&with)).unwrap();
    assert_eq!(ids(&matcher.mask(matcher.start())), [1]);
    assert_eq!(Matcher::new(grammar, without.clone(), &binding_for(&without)).err().unwrap().text, "<call>");
}

#[test]
fn right_recursion_returns_to_the_same_state() {
    let mut automaton = automaton("root ::= \"\\\"\" rest\nrest ::= \"\\\"\" | [a-z] rest");
    assert_eq!(automaton.run(automaton.start(), b"\"ab"), automaton.run(automaton.start(), b"\"abcdef"));
}

#[test]
fn ambiguity_does_not_grow_exponentially() {
    let mut nested = automaton("root ::= \"[\" root \"]\" | \"[\" root \")\" | \"x\"");
    assert!(accepts(&mut nested, &format!("{}x{}", "[".repeat(500), "])".repeat(250))));
    let rules: String = (0..60).map(|n| format!("r{n} ::= r{m} \"a\" | r{m} \"b\"\n", m = n + 1)).collect();
    assert!(accepts(&mut automaton(&format!("root ::= r0\n{rules}r60 ::= \"x\"")), &format!("x{}", "ab".repeat(30))));
    assert!(accepts(&mut automaton("root ::= root root | \"a\""), &"a".repeat(100)));
}

#[test]
fn deep_outputs_and_huge_bounds_need_no_call_stack() {
    let mut nested = automaton("root ::= \"[\" root \"]\" | \"\"");
    let deep = nested.run(nested.start(), &[b'['; 50_000]).unwrap();
    assert_eq!(nested.shortest_completion(deep).unwrap(), [Symbol::Byte(b']'); 50_000]);
    let mut counted = automaton("root ::= [a]{1000000000}");
    assert!(!accepts(&mut counted, "aaa"));
    assert_eq!(counted.shortest_completion(counted.start()), None);
}

#[test]
fn past_its_limits_the_automaton_says_so() {
    let mut automaton = automaton("root ::= [a]{0,1000000000}");
    assert!(automaton.run(automaton.start(), &vec![b'a'; 2_000_000]).is_err());
    assert!(automaton.check_limits().is_err());
    assert!(automaton.try_run(automaton.start(), b"b").is_err());
}

#[test]
fn a_refusal_tells_what_was_expected_and_where() {
    let mut automaton = automaton("root ::= \"unit=\" unit\nunit ::= \"celsius\" | \"kelvin\"");
    assert_eq!(automaton.forced(automaton.start()), b"unit=");
    let refusal = automaton.run(automaton.start(), b"unit=celcius").unwrap_err();
    assert_eq!(refusal.offset, 8);
    let [expected] = &automaton.expected(refusal.state)[..] else { panic!("one expectation") };
    let grammar = automaton.grammar();
    assert_eq!((grammar.expr(expected.expr), expected.offset), (&Expr::Literal(b"celsius"[..].into()), 3));
    let name = |&id| if let Expr::Rule { name, .. } = grammar.expr(id) { Some(&**name) } else { None };
    assert_eq!(expected.stack.iter().filter_map(name).collect::<Vec<_>>(), ["root", "unit"]);
}

#[test]
fn a_stop_token_is_allowed_where_its_own_text_completes_the_grammar() {
    let index = index_of(["a", "q"]);
    for (rest, stops) in [("[^b]+", true), ("\"<eos>\"", true), ("Token(2)", true), ("[^q]+ \"q\"", false)] {
        let mut matcher = matcher_for(Grammar::from_ebnf(&format!("root ::= \"a\" {rest}")).unwrap(), &index);
        let state = matcher.advance(matcher.start(), TokenId(0)).unwrap();
        assert_eq!((matcher.may_stop(state), matcher.mask(state).contains(TokenId(2))), (stops, stops), "{rest}");
    }
}

#[test]
fn a_negated_token_set_takes_over_in_the_middle_of_a_token() {
    let index = index_of(["a", "ab", "abc", "z", "b"]);
    let mut matcher = matcher_for(Grammar::from_ebnf("root ::= \"a\" ExcludeToken(1) \"z\"").unwrap(), &index);
    assert_eq!(ids(&matcher.mask(matcher.start())), [0, 2]);
    let [waiting, swallowed] = [0, 2].map(|id| matcher.advance(matcher.start(), TokenId(id)).unwrap());
    assert_eq!(ids(&matcher.mask(waiting)), [0, 2, 3, 4]);
    assert_eq!(ids(&matcher.mask(swallowed)), [3]);
}

#[test]
fn a_stop_token_may_run_out_of_a_recursive_root() {
    let index = index_of(["[", "a"]);
    let mut matcher = matcher_for(Grammar::from_ebnf("root ::= \"[\" root [^a] | \"a\"").unwrap(), &index);
    let state =
        [0, 0, 0, 0, 0, 1].into_iter().fold(matcher.start(), |at, id| matcher.advance(at, TokenId(id)).unwrap());
    assert!(matcher.may_stop(state));
}

#[test]
fn a_blanked_stop_token_still_fits_a_token_set() {
    let vocabulary = Vocabulary::from_pieces(vec![b"a".to_vec(), Vec::new()]).with_stop_tokens(&[TokenId(1)]);
    let index = Arc::new(TokenIndex::new(Arc::new(vocabulary)));
    for (rest, allowed) in [("", &[0, 1][..]), ("\"a\"", &[0])] {
        let mut matcher = matcher_for(Grammar::from_ebnf(&format!("root ::= ExcludeToken(7) {rest}")).unwrap(), &index);
        assert_eq!(ids(&matcher.mask(matcher.start())), allowed);
    }
}

#[test]
fn max_chars_in_any_used_rule_keeps_a_negated_set_out_of_the_middle_of_a_token() {
    let index = index_of(["x", "xa", "b", "a", "!"]);
    for (other, allowed) in [("", &[0, 1][..]), ("| \"b\" word", &[0, 2])] {
        let text = format!("root ::= \"x\" ExcludeToken(2) \"!\" {other}\nword[max_chars=2] ::= \"a\"");
        let mut matcher = matcher_for(Grammar::from_ebnf(&text).unwrap(), &index);
        assert_eq!(ids(&matcher.mask(matcher.start())), allowed);
    }
}

#[test]
fn the_last_character_of_free_text_may_be_finished_within_its_token() {
    let index = index_of([&b"a"[..], b"!", b"\xc3", b"\xa9", b"\xc3\xa9", b"\xc3\xa9!", b"\xc3!"]);
    let content = json!({"type": "any_text", "max_chars": 1});
    let format = json!({"type": "tag", "begin": "", "content": content, "end": "!"});
    let grammar = Grammar::from_structural_tag(&json!({"type": "structural_tag", "format": format})).unwrap();
    let mut matcher = matcher_for(grammar, &index);
    assert_eq!(ids(&matcher.mask(matcher.start())), [0, 1, 2, 3, 4, 6]);
    for token in [0, 2, 4] {
        let state = matcher.advance(matcher.start(), TokenId(token)).unwrap();
        assert_eq!(ids(&matcher.mask(state)), [1]);
    }
}

#[test]
fn a_false_lookahead_masks_tokens_that_cross_the_end_of_its_rule() {
    let index = index_of(["a", "a!", "a?", "!", "?", "<"]);
    // XGrammar splits `[a]+` off into a rule of its own, which the claim does not bind.
    for (word, first, later) in [("[a] [a]*", &[0, 1][..], &[0, 1, 3, 4][..]), ("[a]+", &[0, 1, 2], &[0, 1, 2, 3, 4])] {
        let grammar = Grammar::from_ebnf(&format!("root ::= \"<\" word [!?]\nword ::= {word} (=\"!\")")).unwrap();
        let mut matcher = matcher_for(grammar, &index);
        let start = matcher.advance(matcher.start(), TokenId(5)).unwrap();
        assert_eq!(ids(&matcher.mask(start)), first);
        assert_eq!(matcher.advance(start, TokenId(2)).is_some(), first.contains(&2));
        let state = matcher.advance(start, TokenId(0)).unwrap();
        assert_eq!(ids(&matcher.mask(state)), later);
    }
}

#[test]
fn a_rule_out_of_tokens_ends_as_soon_as_it_can() {
    let index = index_of(["a", "b", "aa", "!", "<a"]);
    let grammar = Grammar::from_ebnf("root ::= \"<\" word \"!\"\nword[max_tokens=2] ::= [ab]* \"a\"").unwrap();
    let mut matcher = matcher_for(grammar, &index);
    let mut mask_after = |tokens: &[u32]| {
        let state = tokens.iter().fold(matcher.start(), |state, &id| matcher.advance(state, TokenId(id)).unwrap());
        ids(&matcher.mask(state))
    };
    assert_eq!(mask_after(&[4]), [0, 1, 2, 3]);
    assert_eq!(mask_after(&[4, 2]), [0, 1, 2, 3]);
    assert_eq!(mask_after(&[4, 2, 0]), [3]);
    assert_eq!(mask_after(&[4, 1, 1]), [0, 1, 2]);
    assert_eq!(mask_after(&[4, 1, 1, 0]), [3]);
}
