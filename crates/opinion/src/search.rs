//! Looks for texts that only one engine accepts.
//!
//! Both engines read the same bytes, breadth first. Where their next bytes differ, the engine that goes on finishes
//! the text, and JSON Schema says who is right. llguidance shows no states, so a place is told apart by XGrammar's
//! expectations together with llguidance's mask.

use std::collections::VecDeque;
use std::ops::Range;

use maskscope_grammar::{Expr, ExprId, Grammar};
use maskscope_matcher::{Expectation, Mask, State};
use maskscope_schema::{Schema, Violation};
use maskscope_serving::Constraint;
use maskscope_session::cursor::Engine;
use maskscope_session::sort::sort_by_rank;
use maskscope_session::{Error, Session, text};
use maskscope_vocab::TokenId;
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::{Difference, Pair, Side, Subject};

const MAX_PLACES: usize = 3_000;
/// Later rounds of a repetition, and deeper levels of a recursion, count as the same place.
const MAX_ROUNDS: u32 = 3;
const MAX_RECURSION: usize = 2;
const MAX_FORKS_AT_A_PLACE: usize = 3;
const MAX_WITNESSES: usize = 120;
const MAX_DIFFERENCES: usize = 24;

/// A byte, or `None` for stopping, that one engine alone allows after `prefix`.
struct Fork {
    prefix: Vec<TokenId>,
    next: Option<u8>,
    side: Side,
}

pub(crate) fn differences(
    pair: &mut Pair,
    subject: &Subject,
    constraint: &Constraint,
) -> Result<Vec<Difference>, Error> {
    let schema = match constraint {
        Constraint::Json { schema, .. } => Schema::new(schema).ok(),
        _ => None,
    };
    let (mut found, mut places) = (Vec::<Difference>::new(), FxHashSet::default());
    for fork in forks(pair)?.into_iter().take(MAX_WITNESSES) {
        let Some(difference) = witness(pair, &fork, subject, schema.as_ref()) else { continue };
        let is_invalid = difference.schema_valid == Some(false);
        let repeats = |known: &Difference| {
            let same_keyword = is_invalid && known.schema_valid == Some(false) && known.pointer == difference.pointer;
            known.allowed_by == difference.allowed_by && (same_keyword || known.message == difference.message)
        };
        // Several bytes that differ at one place are one difference, unless some break the schema.
        let is_new_place = places.insert((fork.prefix, fork.side));
        if (is_new_place || is_invalid) && !found.iter().any(repeats) {
            found.push(difference);
        }
    }
    sort_by_rank(&mut found, |difference| difference.schema_valid != Some(false));
    found.truncate(MAX_DIFFERENCES);
    Ok(found)
}

/// The first fork of each kind at each piece of the grammar.
fn forks(pair: &mut Pair) -> Result<Vec<Fork>, Error> {
    let size = pair.llguidance.cursor.binding.vocab_size;
    let stop = pair.llguidance.cursor.binding.stop_tokens[0];
    let (Some((automaton, start)), Engine::Guidance(engine)) =
        (pair.xgrammar.cursor.state(), &mut pair.llguidance.cursor.engine)
    else {
        return Ok(Vec::new());
    };
    let mut queue: VecDeque<(Vec<TokenId>, State)> = VecDeque::from([(Vec::new(), start)]);
    let mut visited = FxHashSet::default();
    let (mut forks, mut kinds) = (Vec::new(), FxHashSet::default());
    for _ in 0..MAX_PLACES {
        let Some((prefix, state)) = queue.pop_front() else { break };
        let expected = automaton.expected(state);
        let Some(place) = place_of(automaton.grammar(), &expected) else { continue };
        let pieces: Vec<_> = expected.iter().map(|next| next.expr).collect();
        let mut words = vec![0; size.div_ceil(32)];
        engine.fill_mask(&prefix, &mut words).map_err(Error::Guidance)?;
        if !visited.insert((place, words.clone())) {
            continue;
        }
        let mask = Mask::from_words(words, size);
        let mut targets: Vec<(State, u8)> = Vec::new();
        let known = forks.len();
        for next in readable_first().map(Some).chain([None]) {
            let target = next.and_then(|byte| automaton.step(state, byte));
            let by_xgrammar = if next.is_some() { target.is_some() } else { automaton.is_accepting(state) };
            if by_xgrammar != mask.contains(next.map_or(stop, |byte| TokenId(byte.into()))) {
                let side = if by_xgrammar { Side::Xgrammar } else { Side::Llguidance };
                // Whitespace differs in the same way everywhere, and one example says so.
                let site =
                    if next.is_some_and(|byte| byte.is_ascii_whitespace()) { Vec::new() } else { pieces.clone() };
                let here = forks[known..].iter().filter(|fork: &&Fork| fork.side == side).count();
                if kinds.insert((side, describe(next), site)) && here < MAX_FORKS_AT_A_PLACE {
                    forks.push(Fork { prefix: prefix.clone(), next, side });
                }
            } else if let Some((target, byte)) =
                target.zip(next).filter(|(new, _)| targets.iter().all(|(old, _)| old != new))
            {
                targets.push((target, byte));
            }
        }
        let is_forced = targets.len() == 1;
        for (target, byte) in targets {
            let longer = ([&prefix[..], &[TokenId(byte.into())]].concat(), target);
            // Going straight on through a literal spares llguidance from rolling back.
            if is_forced { queue.push_front(longer) } else { queue.push_back(longer) }
        }
    }
    automaton.check_limits()?;
    Ok(forks)
}

/// What tells a state apart from others, or `None` if it lies too deep in a recursion to be new.
fn place_of(grammar: &Grammar, expected: &[Expectation]) -> Option<Vec<(ExprId, u32)>> {
    let mut place = Vec::new();
    for next in expected {
        place.push((next.expr, next.offset as u32));
        for (&expr, &progress) in next.stack.iter().zip(&next.progress) {
            if next.stack.iter().filter(|other| **other == expr).count() > MAX_RECURSION {
                return None;
            }
            let is_repeat = matches!(grammar.expr(expr), Expr::Repeat { .. });
            place.push((expr, if is_repeat { progress.min(MAX_ROUNDS) } else { progress }));
        }
    }
    Some(place)
}

/// Every byte, in the order in which they make good examples.
fn readable_first() -> impl Iterator<Item = u8> {
    let alphanumeric = (b'a'..=b'z').chain(b'1'..=b'9').chain([b'0']).chain(b'A'..=b'Z');
    alphanumeric.chain((b' '..=0xF4).chain(0..b' ').filter(|byte| !byte.is_ascii_alphanumeric()))
}

fn describe(next: Option<u8>) -> String {
    match next {
        None => "stopping".to_owned(),
        Some(b'\r') => "a carriage return".to_owned(),
        Some(b' ' | b'\n' | b'\t') => "whitespace".to_owned(),
        Some(b'0'..=b'9') => "a digit".to_owned(),
        Some(byte) if byte.is_ascii_alphabetic() => "a letter".to_owned(),
        Some(0x7F) => "the DEL character".to_owned(),
        Some(byte) if byte.is_ascii_control() => "a control character".to_owned(),
        Some(0x80..) => "a character beyond ASCII".to_owned(),
        Some(byte) if b"\"\\{}[],:-.".contains(&byte) => text::quote([byte]),
        Some(_) => "punctuation".to_owned(),
    }
}

/// The fork as a whole text, unless it leads to a dead end or to bytes that are no text.
fn witness(pair: &mut Pair, fork: &Fork, subject: &Subject, schema: Option<&Schema>) -> Option<Difference> {
    let session = if fork.side == Side::Xgrammar { &mut pair.xgrammar } else { &mut pair.llguidance };
    let mut tokens = fork.prefix.clone();
    tokens.extend(fork.next.map(|byte| TokenId(byte.into())));
    tokens.extend(session.finish(&tokens).ok().filter(|rest| rest.complete)?.token_ids());
    let text = String::from_utf8(session.bytes_of(&tokens)).ok()?;
    let at = fork.prefix.len();
    let span = text.floor_char_boundary(at)..text.ceil_char_boundary((at + 1).min(text.len()));

    let name = fork.side.name();
    let value = serde_json::from_str::<Value>(&text);
    let violation = schema.zip(value.as_ref().ok()).and_then(|(schema, value)| schema.check(value).into_iter().next());
    if violation.as_ref().is_some_and(Violation::is_limit) {
        return None;
    }
    let schema_valid = schema.map(|_| value.is_ok() && violation.is_none());
    let (message, place) = match (violation, &value) {
        (Some(violation), _) => (
            format!("Only {name} allows this, and `{}` forbids it: {}.", violation.keyword, violation.message),
            violation.schema_pointer,
        ),
        (None, Err(_)) if schema.is_some() => (format!("Only {name} allows this, and it is not JSON."), String::new()),
        (None, _) => {
            let what = schema.and_then(|_| json_part(&text, &span)).unwrap_or_else(|| describe(fork.next) + " here");
            let message = format!("Only {name} allows {what}.");
            (message, place_in_schema(&mut pair.xgrammar, &fork.prefix).unwrap_or_default())
        }
    };
    Some(Difference {
        allowed_by: fork.side,
        text,
        span,
        schema_valid,
        message,
        pointer: subject.pointer.clone() + &place,
    })
}

/// Names the escape or the key in which the disputed character of a JSON text stands.
fn json_part(text: &str, span: &Range<usize>) -> Option<String> {
    let (before, after) = text.split_at(span.start);
    let hex_digits = |tail: &str| tail.len() < 4 && tail.bytes().all(|byte| byte.is_ascii_hexdigit());
    if before.ends_with('\\') {
        return Some(format!("the escape `\\{}`", &text[span.clone()]));
    } else if before.rsplit_once("\\u").is_some_and(|(_, tail)| hex_digits(tail)) {
        return Some("this `\\u` escape".to_owned());
    }
    let is_in_string = before.replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1;
    let is_key = is_in_string && after.split_once('"').is_some_and(|(_, rest)| rest.starts_with(':'));
    is_key.then(|| "this key here".to_owned())
}

/// The pointer, within the schema, to what XGrammar expects after `prefix`.
fn place_in_schema(session: &mut Session, prefix: &[TokenId]) -> Option<String> {
    session.cursor.seek(prefix).ok()?;
    let (automaton, state) = session.cursor.state()?;
    let expr = automaton.expected(state).first()?.expr;
    let pointer = automaton.grammar().pointer(expr)?;
    Some(pointer.strip_prefix("/format/json_schema").unwrap_or(&pointer).to_owned())
}
