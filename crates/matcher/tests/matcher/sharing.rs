//! One program, several caches.

use std::sync::Arc;

use maskscope_grammar::{Grammar, Whitespace};
use maskscope_matcher::{Mask, Program};
use maskscope_vocab::TokenId;
use serde_json::json;

use crate::{binding_for, index_of};

fn program(grammar: Grammar, pieces: &[&str]) -> Program {
    let index = index_of(pieces);
    Program::new(Arc::new(grammar), index.clone(), &binding_for(&index)).unwrap()
}

/// The masks along a seeded walk, from a new cache.
fn masks(program: &Program, seed: u64) -> Vec<Mask> {
    let (cache, mut rng) = (&mut program.cache(), fastrand::Rng::with_seed(seed));
    let (mut state, mut masks) = (cache.start(), Vec::new());
    for _ in 0..40 {
        let mask = program.mask(cache, state).unwrap();
        let Some(token) = rng.choice(Vec::from_iter(mask.iter())) else { break };
        state = program.advance(cache, state, token).unwrap().unwrap();
        masks.push(mask);
    }
    masks
}

#[test]
fn threads_that_share_a_program_get_the_masks_that_one_thread_gets() {
    let schema = json!({"type": "array", "items": {"type": "string", "maxLength": 3}, "minItems": 2});
    let pieces = ["[", "]", "\"", ",", "a", "ab", "\",", "\"]", " ", "a\",\""];
    let [shared, alone] =
        [(); 2].map(|()| program(Grammar::from_json_schema(&schema, Whitespace::Any).unwrap(), &pieces));
    std::thread::scope(|scope| {
        let shared = &shared;
        let threads = [0, 1, 2, 3].map(|seed| (seed, scope.spawn(move || masks(shared, seed))));
        for (seed, thread) in threads {
            let expected = masks(&alone, seed);
            assert!(expected.len() > 3);
            assert_eq!(thread.join().unwrap(), expected);
        }
    });
}

#[test]
fn past_the_limits_a_token_is_an_error_and_not_masked() {
    let program = program(Grammar::from_ebnf("root ::= [a]{0,1000000000}").unwrap(), &[&"a".repeat(250)]);
    let cache = &mut program.cache();
    let mut state = cache.start();
    while let Ok(next) = program.advance(cache, state, TokenId(0)) {
        state = next.expect("the grammar allows the token");
    }
    assert!(program.mask(cache, state).is_err());
    assert!(program.may_stop(cache, state).is_err());

    let fresh = &mut program.cache();
    assert!(program.mask(fresh, fresh.start()).unwrap().contains(TokenId(0)));
}

#[test]
#[should_panic = "another program"]
fn a_cache_serves_only_its_own_program() {
    let [one, other] = ["a", "b"].map(|text| program(Grammar::from_regex(text).unwrap(), &["a", "b"]));
    let cache = &mut one.cache();
    _ = other.mask(cache, cache.start());
}
