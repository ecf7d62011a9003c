//! Seeded random grammars and vocabularies, against the reference matcher.

use std::sync::Arc;

use fastrand::Rng;
use maskscope_grammar::{Grammar, Whitespace};
use maskscope_matcher::{Matcher, State, Symbol, TokenIndex};
use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::json;

use crate::{index_of, matcher_for, reference};

/// Nothing refers to `root`: the reference does not model the assertion that a recursive root ends the output.
const RULES: [&str; 3] = ["top", "left", "right"];

fn random_piece(rng: &mut Rng, depth: u32) -> String {
    let atoms =
        ["\"a\"", "\"b\"", "\"ab\"", "\"é\"", "\"\"", "[ab]", "[^b]", "[aé]", "[ ]", "Token(1, 7)", "Token(0, 9)"];
    let mut part = || random_piece(&mut rng.fork(), depth.saturating_sub(1));
    if depth == 0 {
        return (*rng.choice(&[&atoms[..9], &atoms, &RULES].concat()).unwrap()).to_owned();
    }
    let (first, second) = (part(), part());
    match rng.u8(0..8) {
        0..=2 => format!("({first} {second})"),
        3..=4 => format!("({first} | {second})"),
        5..=6 => format!("({first}){}", rng.choice(["*", "+", "?", "{2}", "{0,3}", "{2,5}", "{2,}"]).unwrap()),
        _ => first,
    }
}

fn random_index(rng: &mut Rng, alphabet: &[u8], count: usize) -> Arc<TokenIndex> {
    let word = |_| (0..rng.usize(2..6)).map(|_| *rng.choice(alphabet).unwrap()).collect();
    index_of(alphabet.iter().map(|&byte| vec![byte]).chain((0..count).map(word)))
}

/// Takes random allowed tokens, and shows each state on the way with the output so far and its allowed tokens.
fn walk(
    matcher: &mut Matcher,
    rng: &mut Rng,
    steps: usize,
    mut check: impl FnMut(&mut Matcher, State, &[TokenId], &[TokenId]),
) {
    let (mut state, mut output) = (matcher.start(), Vec::new());
    for _ in 0..steps {
        let mask = matcher.mask(state);
        let every = (0..mask.vocab_size() as u32).map(TokenId);
        let advancing: Vec<_> = every.filter(|&token| matcher.advance(state, token).is_some()).collect();
        assert_eq!(mask.iter().collect::<Vec<_>>(), advancing, "the mask and advance differ after {output:?}");
        assert_eq!(matcher.mask(state), mask, "a remembered mask differs");
        let text: Vec<_> = advancing.into_iter().filter(|&token| matcher.is_text(token)).collect();
        check(matcher, state, &output, &text);
        let Some(&token) = rng.choice(&text) else { break };
        state = matcher.advance(state, token).unwrap();
        output.push(token);
    }
    matcher.automaton().check_limits().unwrap();
}

fn check_against_reference(grammar: Grammar, index: &Arc<TokenIndex>, rng: &mut Rng, label: &str) {
    let vocabulary = index.vocabulary();
    walk(&mut matcher_for(grammar.clone(), index), rng, 5, |matcher, state, output, allowed| {
        let text = (0..vocabulary.len() as u32 - 1).map(TokenId);
        let fits = |&token: &TokenId| reference::judge(&grammar, vocabulary, &[output, &[token]].concat()).is_prefix;
        assert_eq!(allowed, text.filter(fits).collect::<Vec<_>>(), "after {output:?} in\n{label}");
        let complete = reference::judge(&grammar, vocabulary, output).is_complete;
        assert_eq!(matcher.automaton().is_accepting(state), complete, "after {output:?} in\n{label}");
        check_explanations(matcher, state, label);
    });
}

fn check_explanations(matcher: &mut Matcher, state: State, label: &str) {
    let automaton = matcher.automaton();
    let expected = automaton.expected(state).into_iter().flat_map(|expectation| expectation.bytes.iter());
    assert_eq!(automaton.next_bytes(state), expected.collect(), "{label}");
    let byte = |symbol| if let Symbol::Byte(byte) = symbol { Some(byte) } else { None };
    let completion = automaton
        .shortest_completion(state)
        .and_then(|symbols| symbols.into_iter().map(byte).collect::<Option<Vec<_>>>());
    if let Some(bytes) = completion {
        let end = automaton.run(state, &bytes).unwrap();
        assert!(automaton.is_accepting(end), "{label}");
        let mut reached = vec![state];
        for _ in 0..bytes.len().min(4) {
            assert!(!reached.iter().any(|&state| automaton.is_accepting(state)), "a shorter way exists in\n{label}");
            let steps = reached.iter().flat_map(|&state| b"ab ".map(|byte| automaton.step(state, byte)));
            reached = steps.flatten().collect();
        }
    }
}

#[test]
fn ambiguous_and_recursive_grammars_agree_with_the_reference() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let rules = RULES.map(|rule| format!("{rule} ::= {} | {}\n", random_piece(rng, 2), random_piece(rng, 1)));
        let text = format!("root ::= top\n{}", rules.concat());
        let index = random_index(rng, "ab é".as_bytes(), 14);
        check_against_reference(Grammar::from_ebnf(&text).unwrap(), &index, rng, &text);
    }
}

#[test]
fn free_text_and_triggers_agree_with_the_reference() {
    let tag = |begin, content| json!({"type": "tag", "begin": begin, "content": content, "end": "ba"});
    let tags = [tag("aab", json!({"type": "any_text"})), tag("aa ", json!({"type": "regex", "pattern": "[a ]{1,3}"}))];
    for seed in 0..12 {
        let format = json!({
            "type": "triggered_tags", "triggers": ["aa"], "tags": tags, "excludes": ["b b"],
            "at_least_one": seed % 2 == 0, "stop_after_first": seed % 3 == 0,
        });
        let rng = &mut Rng::with_seed(seed);
        let grammar = Grammar::from_structural_tag(&json!({"type": "structural_tag", "format": format})).unwrap();
        check_against_reference(grammar, &random_index(rng, b"ab ", 20), rng, &format.to_string());
    }
}

/// The prepared tables only matter on a real vocabulary, where `walk` tries every token against each mask.
fn real_index() -> Arc<TokenIndex> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../public/tokenizers/smollm2");
    let files = ["tokenizer.json", "tokenizer_config.json"]
        .map(|name| (name, std::fs::read(format!("{folder}/{name}")).expect("scripts/test downloads this")));
    Arc::new(TokenIndex::new(Arc::new(Vocabulary::from_files(&files).unwrap())))
}

#[test]
fn masks_over_a_real_vocabulary_hold_exactly_the_tokens_that_advance() {
    let index = real_index();
    let schemas = [
        json!({"type": "string"}),
        json!({"type": "string", "minLength": 9, "maxLength": 21}),
        json!({"type": "array", "items": {"type": "string", "pattern": "^.{1,12}$"}, "minItems": 3}),
        json!({"type": "string", "pattern": "^[a-z][a-z0-9]*(\\.[a-z]{2,6})+$"}),
        json!({"type": "string", "format": "email"}),
        json!({"type": "object", "properties": {"a": {"type": "number"}}, "additionalProperties": true}),
        json!({"type": "object", "properties": {"the": {}, "then": {}, "qz": {}, "é": {}}, "additionalProperties": {}}),
        json!({"type": "array", "items": {"type": "string", "maxLength": 2}}),
        json!({"type": "array", "items": {"type": "string", "minLength": 1, "maxLength": 300}}),
        json!({"type": "string", "format": "uri"}),
    ];
    for (seed, schema) in (0..).zip(schemas) {
        let mut matcher = matcher_for(Grammar::from_json_schema(&schema, Whitespace::Any).unwrap(), &index);
        for round in 0..3 {
            walk(&mut matcher, &mut Rng::with_seed(seed * 10 + round), 8, |_, _, _, _| ());
        }
    }
}

#[test]
fn rules_that_share_a_vocabulary_share_no_masks_unless_they_are_alike() {
    let index = random_index(&mut Rng::with_seed(0), b"ab :()", 1500);
    let leaves = [
        "\"a\"",
        "\"ab\"",
        "[a]",
        "[^a]",
        "[ab]+",
        "[ab]{1,2}",
        "[ab]{2}",
        "\"a\" \"b\"?",
        "(\"a\" | \"b\")",
        "value \"a\"",
    ];
    let tails = ["", "\"a\"", "[b ]* \")\"", "colon value", "\" \"?"];
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (leaf, tail) = (rng.choice(leaves).unwrap(), rng.choice(tails).unwrap());
        let space = rng.choice(["", "[ ]*", "\" \"?", "[ a]{0,2}"]).unwrap();
        let colon = format!("(\":\" {space})");
        let text = format!(
            "root ::= {colon} value {}\nvalue ::= {leaf} | \"b\" | \"(\" value* \")\"",
            tail.replace("colon", &colon)
        );
        let mut matcher = matcher_for(Grammar::from_ebnf(&text).unwrap(), &index);
        let colon = (0..).map(TokenId).find(|&token| index.vocabulary().bytes(token) == b":").unwrap();
        let state = matcher.advance(matcher.start(), colon).unwrap();
        let mask = matcher.mask(state);
        let every = (0..mask.vocab_size() as u32).map(TokenId);
        let advancing: Vec<_> = every.filter(|&token| matcher.advance(state, token).is_some()).collect();
        assert_eq!(mask.iter().collect::<Vec<_>>(), advancing, "in\n{text}");
    }
}

#[test]
fn masks_of_random_runs_hold_exactly_the_tokens_that_advance() {
    let index = real_index();
    let atoms =
        ["[a-z]", r"\w", r"\S", r"\s", ".", "[^e]", "[^ \"]", "[a-fé]", r"[\w .-]", "t", "\"", r"\.", " ", "(th|in)"];
    let counts = ["", "", "*", "*", "+", "+", "?", "{3}", "{0,2}", "{2,6}", "{4,}", "{1,255}", "{260,300}"];
    for seed in 0..120 {
        let rng = &mut Rng::with_seed(seed);
        let mut run = |_| [*rng.choice(&atoms).unwrap(), rng.choice(counts).unwrap()].concat();
        let [a, b, c] = [0; 3].map(&mut run);
        let pattern = match seed % 4 {
            0 => format!("({a}{b}){{0,3}}{c}"),
            1 => format!("({a}|{b}){c}"),
            2 => format!(" ?\"{a}\"{b}"),
            _ => format!("{a}{b}{c}"),
        };
        walk(&mut matcher_for(Grammar::from_regex(&pattern).unwrap(), &index), rng, 2, |_, _, _, _| ());
    }
}

#[test]
fn a_mask_that_is_taken_from_a_later_one_leaves_out_overlong_tokens_that_only_that_reads() {
    let index = index_of(["q", "z", &"1".repeat(300), &"a".repeat(300)]);
    let mut matcher = matcher_for(Grammar::from_regex("[a-z][a-z1]*").unwrap(), &index);
    assert!(matcher.mask(matcher.start()).iter().eq([0, 1, 3].map(TokenId)));
}
