//! Whatever becomes of an output, each parser gives a reply whose parts fit together.
//! `MASKSCOPE_FUZZ_ROUNDS` and `MASKSCOPE_FUZZ_SEED` lengthen and vary the run.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use maskscope_reply::{Generation, Harm, Parsed, Part, Reply};
use maskscope_vocab::TokenId;

use crate::{cases, vocabulary};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn mutated_outputs_give_coherent_replies() {
    let (rounds, mut rng) =
        (setting("MASKSCOPE_FUZZ_ROUNDS", 3_000), Rng::with_seed(setting("MASKSCOPE_FUZZ_SEED", 1)));
    let vocabulary = vocabulary();
    let cases: Vec<_> = cases(&vocabulary).collect();
    for (round, (case, handler, generation)) in (0..rounds).zip(cases.iter().cycle()) {
        let mut tokens = generation.tokens.clone();
        (0..rng.usize(1..5)).for_each(|_| mutate(&mut tokens, vocabulary.len() as u32, &mut rng));
        let mutant = Generation::new(tokens).in_chunks(&[rng.usize(1..9), rng.usize(1..5)]).cut_off(rng.bool());
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&handler.parse(&mutant).unwrap())));
        assert!(outcome.is_ok(), "round {round}, from {} under {}: {mutant:?}", case["name"], case["server"]);
    }
}

#[test]
fn deep_nesting_gives_a_coherent_reply() {
    let (vocabulary, mut parsers) = (vocabulary(), BTreeSet::new());
    for (case, handler, _) in cases(&vocabulary) {
        let Some((before, after)) = case["outputs"][0]["text"].as_str().and_then(|text| text.rsplit_once("2048"))
        else {
            continue;
        };
        if parsers.insert(case["server"]["tool_call_parser"].to_string()) {
            let lists = [120, 150, 950, 20_000].map(|depth| ("[", "]", depth));
            let objects = [("{\"a\":", "}", 120), ("{\"a\":", "}", 890), ("{\"a\":", "}", 950), ("{a:", "}", 127)];
            for (opener, closer, depth) in lists.into_iter().chain(objects) {
                // Shown only on failure; after an overflow, the last line names the input.
                println!("{}: {opener} {depth} deep", case["server"]);
                let text = [before, &opener.repeat(depth), "1", &closer.repeat(depth), after].concat();
                check(&handler.parse(&Generation::new(vocabulary.encode(&text).unwrap()).in_chunks(&[99])).unwrap());
            }
        }
    }
    assert_eq!(parsers.len(), 57);
}

/// A token from anywhere is often part of a character, or another family's marker.
fn mutate(tokens: &mut Vec<TokenId>, vocabulary: u32, rng: &mut Rng) {
    let start = rng.usize(..=tokens.len());
    let (end, elsewhere) = (tokens.len().min(start + rng.usize(1..12)), rng.usize(..=tokens.len()));
    match rng.u8(..6) {
        0 => tokens.truncate(start),
        1 => drop(tokens.drain(start..end)),
        2 => tokens.insert(start, TokenId(rng.u32(..vocabulary))),
        3 => tokens.extend_from_within(start..),
        _ => drop(tokens.splice(elsewhere..elsewhere, tokens[start..end].to_vec())),
    }
}

fn check(parsed: &Parsed) {
    [&parsed.whole, &parsed.streamed].into_iter().for_each(|reply| check_spans(&parsed.text, reply));
    let Parsed { whole, streamed, deltas, text, .. } = parsed;
    if streamed.error.is_some() {
        return;
    }
    let reasoning: String = deltas.iter().filter_map(|delta| delta.reasoning.as_deref()).collect();
    let content: String = deltas.iter().filter_map(|delta| delta.content.as_deref()).collect();
    assert_eq!([&reasoning, &content], [&streamed.reasoning, &streamed.content].map(|it| it.as_deref().unwrap_or("")));
    let mut calls = BTreeMap::<_, (String, String)>::new();
    for piece in deltas.iter().flat_map(|delta| &delta.calls) {
        let call = calls.entry(piece.index).or_default();
        call.0 += &piece.name;
        call.1 += &piece.arguments;
    }
    assert!(
        calls.into_values().eq(streamed.calls.iter().map(|it| (it.name.clone(), it.arguments.clone()))),
        "{text:?}"
    );
    if whole.error.is_none() && whole.calls.len() != streamed.calls.len() {
        assert!(streamed.strikes.iter().any(|strike| strike.harm == Harm::Call), "no rule explains {text:?}");
    }
}

fn check_spans(text: &str, reply: &Reply) {
    let end = reply.fates.iter().try_fold(0, |at, it| (it.span.start == at && it.span.end > at).then_some(it.span.end));
    assert_eq!(end, Some(text.len()), "each byte has one fate in {text:?}");
    for strike in &reply.strikes {
        assert!(text.get(strike.span.clone()).is_some(), "{strike:?} in {text:?}");
    }
    for link in &reply.links {
        let part = match link.part {
            Part::Reasoning => reply.reasoning.as_ref().unwrap(),
            Part::Content => reply.content.as_ref().unwrap(),
            Part::Name(n) => &reply.calls[n].name,
            Part::Arguments(n) => &reply.calls[n].arguments,
            part => panic!("{part:?} is not checked"),
        };
        assert!(part.get(link.text.clone()).and(text.get(link.span.clone())).is_some(), "{link:?} in {text:?}");
    }
}
