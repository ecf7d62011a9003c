//! Sorts a state's threads by the lookahead assertions that bind them: see
//! [`maskscope_grammar::Grammar::lookaheads`].

use maskscope_grammar::{Expr, ExprId};
use rustc_hash::FxHashMap;

use super::stack::{Frame, Stack};
use super::{Automaton, StackId, State};

/// A state as parts whose tokens, taken together, are its mask.
pub(crate) struct Parts {
    pub(crate) free: State,
    pub(crate) asserted: Vec<Asserted>,
}

/// Threads that start directly in a rule with an assertion.
#[derive(Clone, Copy)]
pub(crate) struct Asserted {
    pub(crate) real: State,
    /// The same threads, followed by the lookahead instead of what really follows. It accepts where that is met.
    pub(crate) assumed: State,
}

/// The branches of one stack.
#[derive(Clone, Default)]
struct Branches {
    free: Vec<StackId>,
    /// Each as it is, and with its lookahead.
    bound: Vec<(StackId, StackId)>,
}

impl Automaton {
    /// `None` if no assertion binds the state.
    pub(crate) fn split_by_lookahead(&mut self, state: State) -> Option<Parts> {
        if self.shape.lookaheads.is_empty() {
            return None;
        }
        let all = self.branches_of_all(self.threads(state).to_vec(), &mut FxHashMap::default());
        let mut states = |(real, assumed)| Asserted { real: self.subset(&[real]), assumed: self.subset(&[assumed]) };
        let asserted: Vec<_> = all.bound.into_iter().map(&mut states).collect();
        (!asserted.is_empty()).then(|| Parts { free: self.subset(&all.free), asserted })
    }

    /// Whether a token that `state` reads is also allowed by the assertions that bind it.
    pub(crate) fn lookaheads_allow(&mut self, state: State, bytes: &[u8]) -> bool {
        self.split_by_lookahead(state).is_none_or(|Parts { free, asserted }| {
            self.run(free, bytes).is_ok()
                || asserted
                    .iter()
                    .any(|part| self.run(part.real, bytes).is_ok() && self.meets_lookahead(part.assumed, bytes))
        })
    }

    /// Whether `bytes` stay within a lookahead, or get past its end.
    pub(crate) fn meets_lookahead(&mut self, mut assumed: State, bytes: &[u8]) -> bool {
        for &byte in bytes {
            match self.step(assumed, byte) {
                Some(next) if self.is_accepting(next) => return true,
                Some(next) => assumed = next,
                None => return false,
            }
        }
        true
    }

    fn branches_of_all(&mut self, stacks: Vec<StackId>, known: &mut FxHashMap<StackId, Branches>) -> Branches {
        let mut all = Branches::default();
        for id in stacks {
            let Branches { free, bound } = self.branches(id, known);
            all.free.extend(free);
            all.bound.extend(bound);
        }
        all
    }

    /// Goes no deeper than the innermost rule, so the grammar's limit on nesting bounds the recursion.
    fn branches(&mut self, id: StackId, known: &mut FxHashMap<StackId, Branches>) -> Branches {
        if let Some(branches) = known.get(&id) {
            return branches.clone();
        }
        let unbound = || Branches { free: vec![id], bound: Vec::new() };
        let branches = match self.stacks.get(id) {
            Stack::Done => unbound(),
            Stack::Frame(Frame { expr, .. }) if matches!(self.grammar.expr(expr), Expr::Rule { .. }) => {
                let lookahead = self.shape.lookaheads.get(&expr).copied().and_then(|ahead| self.stack_of(ahead));
                lookahead.map_or_else(unbound, |lookahead| Branches { free: Vec::new(), bound: vec![(id, lookahead)] })
            }
            Stack::Frame(Frame { expr, at, parent }) => {
                let Branches { free, bound } = self.branches(parent, known);
                let free = (!free.is_empty()).then(|| self.stacks.unite(&free));
                let mut on = |parent| self.stacks.push(expr, at, parent);
                Branches {
                    free: free.into_iter().map(&mut on).collect(),
                    bound: bound.into_iter().map(|(real, assumed)| (on(real), on(assumed))).collect(),
                }
            }
            Stack::Fork(fork) | Stack::Callers(fork) => {
                self.branches_of_all(self.stacks.branches(fork).to_vec(), known)
            }
        };
        known.insert(id, branches.clone());
        branches
    }

    /// The stack that matches `piece` and nothing more, unless the piece asks for nothing.
    pub(super) fn stack_of(&mut self, piece: ExprId) -> Option<StackId> {
        let start = self.start_of(piece);
        let threads = self.threads(start).to_vec();
        (!self.is_accepting(start) && !threads.is_empty()).then(|| self.stacks.unite(&threads))
    }
}
