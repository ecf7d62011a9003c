//! A random walk over the grammar's pieces, weighted so that its outputs are short and readable.

use std::collections::VecDeque;

use maskscope_grammar::{Expr, Grammar, Machine, Role};
use maskscope_matcher::{Automaton, ByteSet, Expectation, State, Symbol};
use maskscope_vocab::TokenId;

use crate::TokenGroup;
use crate::tokenizer::Prepared;

/// After this many choices, or this deep in a recursive grammar, the shortest finish takes over.
const MAX_CHOICES: u32 = 300;
const MAX_DEPTH: usize = 80;

/// Vocabularies list common words early.
const COMMON_TOKENS: u32 = 12_000;

const STOP_WEIGHT: u32 = 200;
const USUAL_WEIGHT: u32 = 100;
const RARE_WEIGHT: u32 = 3;

pub(super) struct Sampler<'a> {
    random: fastrand::Rng,
    prepared: &'a Prepared,
    choices: u32,
    /// Whether a trigger has fired. Until then, free text heads for one.
    called: bool,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(random: fastrand::Rng, prepared: &'a Prepared) -> Self {
        Self { random, prepared, choices: 0, called: false }
    }

    /// Walks until it chooses to stop or takes a whole token, after which only the matcher knows the state.
    pub(super) fn run(&mut self, automaton: &mut Automaton, mut state: State) -> Vec<Symbol> {
        let grammar = automaton.grammar().clone();
        let mut symbols = Vec::new();
        while self.choices < MAX_CHOICES {
            self.choices += 1;
            let expected = automaton.expected(state);
            let Some(next) = self.choose(&grammar, &expected, automaton.is_accepting(state)) else { break };
            let bytes = match grammar.expr(next.expr) {
                Expr::Literal(bytes) => bytes[next.offset..].to_vec(),
                Expr::Token(_) => return [symbols, vec![Symbol::Token(next.expr)]].concat(),
                Expr::Machine(machine) if grammar.role(next.expr) == Role::FreeText && self.wants_call() => {
                    self.way_to_call(machine, next.offset).unwrap_or_else(|| self.filler(automaton, state, next))
                }
                _ => self.filler(automaton, state, next),
            };
            let Ok(after) = automaton.run(state, &bytes) else { break };
            state = after;
            symbols.extend(bytes.into_iter().map(Symbol::Byte));
        }
        symbols
    }

    /// `None` to stop.
    fn choose<'e>(
        &mut self,
        grammar: &Grammar,
        expected: &'e [Expectation],
        may_stop: bool,
    ) -> Option<&'e Expectation> {
        if expected.iter().all(|next| next.stack.len() > MAX_DEPTH) {
            return None;
        }
        let weights: Vec<_> = expected.iter().map(|next| weight(grammar, next)).collect();
        let total: u32 = weights.iter().sum();
        let scans =
            |next: &Expectation| matches!(grammar.expr(next.expr), Expr::Machine(machine) if has_calls(machine));
        let too_early = self.choices == 1 || (!self.called && expected.iter().any(scans));
        let stop_weight = if too_early { RARE_WEIGHT } else { STOP_WEIGHT };
        if may_stop && self.random.u32(..total.min(USUAL_WEIGHT) + stop_weight) < stop_weight {
            return None;
        }
        let mut ticket = self.random.u32(..total);
        let won = |(_, weight): &(_, u32)| ticket.checked_sub(*weight).map(|rest| ticket = rest).is_none();
        expected.iter().zip(weights).find(won).map(|(next, _)| next)
    }

    fn wants_call(&mut self) -> bool {
        self.random.u32(..10) < if self.called { 3 } else { 6 }
    }

    /// The bytes that lead a scan from `from` to one of its triggers.
    fn way_to_call(&mut self, machine: &Machine, from: usize) -> Option<Vec<u8>> {
        let mut seen = vec![false; machine.states.len()];
        let (mut ways, mut queue) = (Vec::new(), VecDeque::from([(from, Vec::new())]));
        while let Some((index, way)) = queue.pop_front() {
            let state = &machine.states[index];
            for (bytes, target) in &state.bytes {
                if !std::mem::replace(&mut seen[*target as usize], true) {
                    queue.push_back((*target as usize, [&way[..], &[*bytes.start()]].concat()));
                }
            }
            if !state.calls.is_empty() && !way.is_empty() {
                ways.push(way);
            }
        }
        self.called = true;
        self.pick(&ways).cloned()
    }

    /// A word where the grammar takes one, and otherwise one character.
    fn filler(&mut self, automaton: &mut Automaton, state: State, next: &Expectation) -> Vec<u8> {
        if let Some(word) = self.word().filter(|word| word.iter().all(|&byte| next.bytes.contains(byte)))
            && automaton.run(state, word).is_ok()
        {
            return word.to_vec();
        }
        self.byte(next.bytes).into_iter().collect()
    }

    fn word(&mut self) -> Option<&'a [u8]> {
        let prepared = self.prepared;
        let ids = (prepared.vocabulary.len() as u32).clamp(1, COMMON_TOKENS);
        let tokens = (0..8).map(|_| TokenId(self.random.u32(..ids)));
        let mut words = tokens.filter(|&token| prepared.group(token) == TokenGroup::Letters);
        words.next().map(|token| prepared.vocabulary.bytes(token))
    }

    fn byte(&mut self, bytes: ByteSet) -> Option<u8> {
        let preferences: [fn(&u8) -> bool; 5] =
            [u8::is_ascii_alphanumeric, |byte| *byte == b' ', u8::is_ascii_graphic, |byte| *byte == b'\n', |_| true];
        let liked = preferences.iter().map(|liked| bytes.iter().filter(liked).collect::<Vec<_>>());
        let members = liked.into_iter().find(|members| !members.is_empty())?;
        self.pick(&members).copied()
    }

    /// Draws 32 bits, since `usize` would give other outputs in the browser.
    fn pick<'i, T>(&mut self, items: &'i [T]) -> Option<&'i T> {
        items.get(self.random.u32(..items.len().max(1) as u32) as usize)
    }
}

fn has_calls(machine: &Machine) -> bool {
    machine.states.iter().any(|state| !state.calls.is_empty())
}

fn weight(grammar: &Grammar, next: &Expectation) -> u32 {
    let is_blank = next.stack.iter().rev().take(2).chain([&next.expr]).any(|&id| grammar.role(id) == Role::Whitespace);
    let is_odd = next.bytes.len() <= 2 && next.bytes.iter().any(|byte| matches!(byte, b'\\' | b'E'));
    match grammar.expr(next.expr) {
        _ if is_blank || is_odd => RARE_WEIGHT,
        Expr::Class(_) | Expr::Machine(_) => 2 * USUAL_WEIGHT,
        _ => USUAL_WEIGHT,
    }
}
