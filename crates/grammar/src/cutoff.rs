//! Rules that must end early: `lazy` ones wherever they first can, and those with `max_chars` once that many
//! characters have begun. A rule that cannot end there runs on until it can.
//!
//! Whether a rule can end depends on all its parses at once, so its body is made deterministic first.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::{Builder, PART};
use crate::ebnf::Source;
use crate::error::Fault;
use crate::expr::{Expr, ExprId, MachineState};
use crate::limits::{MAX_DEPTH, MAX_SIZE};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cutoff {
    pub(crate) lazy: bool,
    pub(crate) max_chars: Option<u64>,
}

/// An automaton over bytes that starts at state 0 and ends at state 1. An edge with no bytes reads nothing.
struct Nfa(Vec<Vec<(Option<RangeInclusive<u8>>, usize)>>);

impl Cutoff {
    pub(crate) fn write(self, builder: &mut Builder, body: ExprId) -> Result<ExprId, Fault> {
        let mut nfa = Nfa(vec![Vec::new(), Vec::new()]);
        nfa.connect(builder, body, (0, 1), 0)?;
        let mut states = nfa.determinize(builder, self.lazy)?;
        let mut spent = None;
        if let Some(max) = self.max_chars {
            builder.grow(usize::try_from(max).unwrap_or(usize::MAX).saturating_mul(2 * states.len()))?;
            spent = Some(spent_states(&states, max as u32));
            states = count_chars(&states, max as u32);
        }
        let machine = builder.machine(states, PART);
        builder.char_budgets.extend(spent.map(|spent| (machine, spent)));
        builder.sources.insert(machine, Source::Cutoff(self, body));
        Ok(machine)
    }
}

/// A copy of the automaton for each number of characters begun, up to `max`. One more copy finishes the last character
/// of text that is read as bytes. It never ends by itself: see [`Grammar::char_budgets`](crate::Grammar::char_budgets).
fn count_chars(states: &[MachineState], max: u32) -> Vec<MachineState> {
    let copies = (0..=max + 1).flat_map(|chars| states.iter().map(move |state| (chars, state)));
    let copies = copies.map(|(chars, state)| {
        let is_spent = chars > max || (state.accepting && chars == max);
        let edges = state.bytes.iter().filter_map(|(bytes, next)| {
            let begins_char = !(0x80..0xc0).contains(bytes.start());
            let copy = match is_spent {
                true => (!begins_char && states[*next as usize].accepting).then_some(max + 1)?,
                false => (chars + u32::from(begins_char)).min(max),
            };
            Some((bytes.clone(), copy * states.len() as u32 + next))
        });
        MachineState { accepting: state.accepting && chars <= max, bytes: edges.collect(), calls: Vec::new() }
    });
    copies.collect()
}

/// The states of [`count_chars`] that have begun `max` characters, and in which the rule could end.
fn spent_states(states: &[MachineState], max: u32) -> Vec<u32> {
    let last_copies = (max * states.len() as u32..).zip(states.iter().chain(states));
    last_copies.filter(|(_, state)| state.accepting).map(|(index, _)| index).collect()
}

impl Nfa {
    /// With `lazy`, nothing leads on from a state that may end.
    fn determinize(&self, builder: &mut Builder, lazy: bool) -> Result<Vec<MachineState>, Fault> {
        let mut found = vec![self.closure(vec![0])];
        let mut ids = FxHashMap::from_iter([(found[0].clone(), 0)]);
        let mut states = Vec::new();
        while let Some(positions) = found.get(states.len()).cloned() {
            let mut state = MachineState { accepting: positions.contains(&1), ..MachineState::default() };
            for bytes in if lazy && state.accepting { Vec::new() } else { self.alike(&positions) } {
                let next = self.step(&positions, *bytes.start());
                builder.grow(4 + positions.len() + next.len())?;
                if !next.is_empty() {
                    let id = ids.entry(next).or_insert_with_key(|next| {
                        found.push(next.clone());
                        found.len() as u32 - 1
                    });
                    state.bytes.push((bytes, *id));
                }
            }
            states.push(state);
        }
        Ok(states)
    }

    fn state(&mut self) -> usize {
        self.0.push(Vec::new());
        self.0.len() - 1
    }

    /// Adds a step from `from` to a new state.
    fn then(&mut self, from: usize, bytes: Option<RangeInclusive<u8>>) -> usize {
        let next = self.state();
        self.0[from].push((bytes, next));
        next
    }

    fn after(&mut self, builder: &Builder, id: ExprId, from: usize, depth: usize) -> Result<usize, Fault> {
        let next = self.state();
        self.connect(builder, id, (from, next), depth + 1).map(|()| next)
    }

    fn connect(
        &mut self,
        builder: &Builder,
        id: ExprId,
        (from, to): (usize, usize),
        depth: usize,
    ) -> Result<(), Fault> {
        if depth > MAX_DEPTH || matches!(builder.expr(id), Expr::Token(_)) {
            return Err(Fault::not_modelled("`lazy` or `max_chars` on a rule that recurses or reads whole tokens"));
        }
        if self.0.len() > MAX_SIZE / 8 {
            return Err(Fault::too_big());
        }
        let mut ends = Vec::new();
        match builder.expr(id) {
            Expr::Token(_) => {}
            Expr::Literal(bytes) => ends.push(bytes.iter().fold(from, |at, &byte| self.then(at, Some(byte..=byte)))),
            Expr::Class(class) => {
                for spelling in class.spellings() {
                    ends.push(spelling.into_iter().fold(from, |at, bytes| self.then(at, Some(bytes))));
                }
            }
            Expr::Sequence(parts) => {
                ends.push(parts.iter().try_fold(from, |at, &part| self.after(builder, part, at, depth))?)
            }
            Expr::Choice(parts) => {
                for &part in parts {
                    ends.push(self.after(builder, part, from, depth)?);
                }
            }
            Expr::Rule { body, .. } => ends.push(self.after(builder, *body, from, depth)?),
            &Expr::Repeat { body, min, max } => {
                let mut at = from;
                for done in 0..max.unwrap_or(min) {
                    ends.extend((done >= min).then_some(at));
                    at = self.after(builder, body, at, depth)?;
                }
                if max.is_none() {
                    at = self.then(at, None);
                    self.connect(builder, body, (at, at), depth + 1)?;
                }
                ends.push(at);
            }
            Expr::Machine(machine) => {
                let first = self.then(from, None);
                self.0.resize(first + machine.states.len(), Vec::new());
                let spent = builder.char_budgets.iter().find(|budget| budget.0 == id).map_or(&[][..], |it| &it.1);
                for (at, state) in (first..).zip(&machine.states) {
                    ends.extend(state.accepting.then_some(at));
                    if spent.binary_search(&((at - first) as u32)).is_ok() {
                        continue;
                    }
                    self.0[at]
                        .extend(state.bytes.iter().map(|(bytes, next)| (Some(bytes.clone()), first + *next as usize)));
                    for &(callee, next) in &state.calls {
                        self.connect(builder, callee, (at, first + next as usize), depth + 1)?;
                    }
                }
            }
        }
        ends.into_iter().for_each(|end| self.0[end].push((None, to)));
        Ok(())
    }

    fn closure(&self, mut open: Vec<usize>) -> Vec<usize> {
        let mut seen = FxHashSet::default();
        while let Some(at) = open.pop() {
            if seen.insert(at) {
                open.extend(self.0[at].iter().filter(|edge| edge.0.is_none()).map(|edge| edge.1));
            }
        }
        let mut sorted = Vec::from_iter(seen);
        sorted.sort_unstable();
        sorted
    }

    fn reads(&self, positions: &[usize]) -> impl Iterator<Item = (&RangeInclusive<u8>, usize)> {
        positions.iter().flat_map(|&at| &self.0[at]).filter_map(|(bytes, next)| Some((bytes.as_ref()?, *next)))
    }

    fn step(&self, positions: &[usize], byte: u8) -> Vec<usize> {
        self.closure(self.reads(positions).filter(|edge| edge.0.contains(&byte)).map(|edge| edge.1).collect())
    }

    /// Runs of bytes that every position treats alike, and that either all begin a character or all continue one.
    fn alike(&self, positions: &[usize]) -> Vec<RangeInclusive<u8>> {
        let edges =
            self.reads(positions).flat_map(|(bytes, _)| [u16::from(*bytes.start()), u16::from(*bytes.end()) + 1]);
        let mut cuts: Vec<_> = edges.chain([0x80, 0xc0]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        cuts.windows(2).map(|pair| pair[0] as u8..=(pair[1] - 1) as u8).collect()
    }
}
