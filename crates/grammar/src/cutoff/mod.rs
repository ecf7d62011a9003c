//! Rules that must end early: `lazy` ones wherever they first can, and those with `max_chars` once that many
//! characters have begun. A rule that cannot end there runs on until it can.
//!
//! Whether a rule can end depends on all its parses at once, so its body becomes an NFA, and that a DFA.

mod dfa;
mod nfa;

use std::ops::Range;

use self::nfa::Nfa;
use crate::builder::{Builder, PART};
use crate::error::Fault;
use crate::expr::{Cutoff, ExprId, MachineSource, MachineState};

/// The bytes that continue a character in UTF-8.
const CONTINUATIONS: Range<u8> = 0x80..0xc0;

impl Cutoff {
    pub(crate) fn write(self, builder: &mut Builder, body: ExprId) -> Result<ExprId, Fault> {
        let dfa = dfa::determinize(&Nfa::new(builder, body)?, self.lazy, builder)?;
        let machine = match self.max_chars {
            None => builder.machine(dfa, PART),
            Some(max) => {
                builder.grow(usize::try_from(max).unwrap_or(usize::MAX).saturating_mul(2 * dfa.len()))?;
                let counter = CharCounter { dfa: &dfa, max: max as u32 };
                let machine = builder.machine(counter.states(), PART);
                builder.char_budgets.push((machine, counter.spent_states()));
                machine
            }
        };
        builder.sources.insert(machine, MachineSource::Cutoff(self, body));
        Ok(machine)
    }
}

/// A copy of a DFA for each number of characters begun, up to `max`. One more copy finishes the last character of text
/// that is read as bytes. It never ends by itself: see [`Grammar::char_budgets`](crate::Grammar::char_budgets).
struct CharCounter<'a> {
    dfa: &'a [MachineState],
    max: u32,
}

impl CharCounter<'_> {
    fn states(&self) -> Vec<MachineState> {
        (0..=self.max + 1).flat_map(|chars| self.dfa.iter().map(move |state| self.copy(state, chars))).collect()
    }

    /// The states that have begun `max` characters, and in which the rule could end.
    fn spent_states(&self) -> Vec<u32> {
        let accepting = || (0..).zip(self.dfa).filter(|(_, state)| state.accepting);
        (self.max..=self.max + 1).flat_map(|chars| accepting().map(move |(state, _)| self.id(state, chars))).collect()
    }

    fn id(&self, state: u32, chars: u32) -> u32 {
        chars * self.dfa.len() as u32 + state
    }

    fn copy(&self, state: &MachineState, chars: u32) -> MachineState {
        let is_spent = chars > self.max || (state.accepting && chars == self.max);
        let edges = state.bytes.iter().filter_map(|&(ref bytes, next)| {
            let continues = CONTINUATIONS.contains(bytes.start());
            let chars = if is_spent {
                (continues && self.dfa[next as usize].accepting).then_some(self.max + 1)?
            } else {
                (chars + u32::from(!continues)).min(self.max)
            };
            Some((bytes.clone(), self.id(next, chars)))
        });
        MachineState { accepting: state.accepting && chars <= self.max, bytes: edges.collect(), calls: Vec::new() }
    }
}
