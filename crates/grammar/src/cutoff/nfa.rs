//! Thompson's construction: a piece of a grammar that does not recurse, as an automaton over bytes.

use std::ops::RangeInclusive;

use crate::builder::Builder;
use crate::error::Fault;
use crate::expr::{Expr, ExprId, Machine};
use crate::limits::{MAX_DEPTH, MAX_SIZE};

pub(super) struct Nfa {
    pub(super) states: Vec<NfaState>,
    pub(super) end: usize,
}

#[derive(Clone, Default)]
pub(super) struct NfaState {
    pub(super) bytes: Vec<(RangeInclusive<u8>, usize)>,
    pub(super) epsilons: Vec<usize>,
}

impl Nfa {
    pub(super) const START: usize = 0;

    pub(super) fn new(builder: &Builder, piece: ExprId) -> Result<Self, Fault> {
        let mut construction = Construction { builder, states: vec![NfaState::default()], depth: 0 };
        let end = construction.piece(piece, Self::START)?;
        Ok(Self { states: construction.states, end })
    }
}

/// Each method adds the paths that start at `from`, and gives the state where they end. None leads back to `from`.
struct Construction<'a> {
    builder: &'a Builder,
    states: Vec<NfaState>,
    depth: usize,
}

impl Construction<'_> {
    fn piece(&mut self, id: ExprId, from: usize) -> Result<usize, Fault> {
        let irregular = || Fault::not_modelled("`lazy` or `max_chars` on a rule that recurses or reads whole tokens");
        if self.depth > MAX_DEPTH {
            return Err(irregular());
        }
        if self.states.len() > MAX_SIZE / 8 {
            return Err(Fault::too_big());
        }
        self.depth += 1;
        let ends = match self.builder.expr(id) {
            Expr::Token(_) => return Err(irregular()),
            Expr::Literal(bytes) => vec![self.path(bytes.iter().map(|&byte| byte..=byte), from)],
            Expr::Class(class) => {
                class.spellings_in(self.builder.dialect).into_iter().map(|spelling| self.path(spelling, from)).collect()
            }
            Expr::Sequence(parts) => vec![parts.iter().try_fold(from, |at, &part| self.piece(part, at))?],
            Expr::Choice(parts) => parts.iter().map(|&part| self.piece(part, from)).collect::<Result<_, _>>()?,
            Expr::Rule { body, .. } => vec![self.piece(*body, from)?],
            &Expr::Repeat { body, min, max } => self.repeat(body, min, max, from)?,
            Expr::Machine(machine) => self.machine(id, machine, from)?,
        };
        self.depth -= 1;
        Ok(self.join(&ends))
    }

    fn path(&mut self, bytes: impl IntoIterator<Item = RangeInclusive<u8>>, from: usize) -> usize {
        bytes.into_iter().fold(from, |at, bytes| {
            let next = self.join(&[]);
            self.states[at].bytes.push((bytes, next));
            next
        })
    }

    fn repeat(&mut self, body: ExprId, min: u32, max: Option<u32>, from: usize) -> Result<Vec<usize>, Fault> {
        let mut at = (0..min).try_fold(from, |at, _| self.piece(body, at))?;
        let Some(max) = max else {
            let head = self.join(&[at]);
            let tail = self.piece(body, head)?;
            self.states[tail].epsilons.push(head);
            return Ok(vec![head]);
        };
        let mut ends = vec![at];
        for _ in min..max {
            at = self.piece(body, at)?;
            ends.push(at);
        }
        Ok(ends)
    }

    fn machine(&mut self, id: ExprId, machine: &Machine, from: usize) -> Result<Vec<usize>, Fault> {
        let budget = self.builder.char_budgets.iter().find(|budget| budget.0 == id);
        let is_spent = |state: usize| budget.is_some_and(|(_, spent)| spent.binary_search(&(state as u32)).is_ok());
        let first = self.join(&[from]);
        self.states.resize(first + machine.states.len(), NfaState::default());
        let states = || machine.states.iter().enumerate();
        for (index, state) in states().filter(|&(index, _)| !is_spent(index)) {
            let edges = state.bytes.iter().map(|(bytes, next)| (bytes.clone(), first + *next as usize));
            self.states[first + index].bytes.extend(edges);
            for &(callee, next) in &state.calls {
                let end = self.piece(callee, first + index)?;
                self.states[end].epsilons.push(first + next as usize);
            }
        }
        Ok(states().filter(|(_, state)| state.accepting).map(|(index, _)| first + index).collect())
    }

    /// A new state, which each of `ends` leads to without reading.
    fn join(&mut self, ends: &[usize]) -> usize {
        let state = self.states.len();
        self.states.push(NfaState::default());
        ends.iter().for_each(|&end| self.states[end].epsilons.push(state));
        state
    }
}
