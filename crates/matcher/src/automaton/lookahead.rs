//! Sorts a state's threads by the lookahead claims that bind them: see [`maskscope_grammar::Grammar::lookaheads`].

use maskscope_grammar::{Expr, ExprId};
use rustc_hash::FxHashMap;

use super::stack::{Frame, Stack};
use super::{Automaton, StackId, State};

/// A state as parts whose tokens, taken together, are its mask.
pub(crate) struct Parts {
    pub(crate) free: State,
    pub(crate) bound: Vec<Bound>,
}

/// Threads that start directly in a rule with a claim.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub(crate) real: State,
    /// The same threads, followed by the claim instead of what really follows. It accepts where the claim is met.
    pub(crate) claimed: State,
}

/// The branches of one stack.
#[derive(Clone, Default)]
struct Branches {
    free: Vec<StackId>,
    /// Each as it is, and with its claim.
    bound: Vec<(StackId, StackId)>,
}

impl Automaton {
    /// `None` if no claim binds the state.
    pub(crate) fn split_by_claims(&mut self, state: State) -> Option<Parts> {
        if self.claims.is_empty() {
            return None;
        }
        let all = self.branches_of_all(self.threads(state).to_vec(), &mut FxHashMap::default());
        let mut states = |(real, claimed)| Bound { real: self.subset(&[real]), claimed: self.subset(&[claimed]) };
        let bound: Vec<_> = all.bound.into_iter().map(&mut states).collect();
        (!bound.is_empty()).then(|| Parts { free: self.subset(&all.free), bound })
    }

    /// Whether a token that `state` reads is also allowed by the claims that bind it.
    pub(crate) fn claims_allow(&mut self, state: State, bytes: &[u8]) -> bool {
        self.split_by_claims(state).is_none_or(|Parts { free, bound }| {
            self.run(free, bytes).is_ok()
                || bound.iter().any(|part| self.run(part.real, bytes).is_ok() && self.meets_claim(part.claimed, bytes))
        })
    }

    /// Whether `bytes` stay within a claim, or get past its end.
    pub(crate) fn meets_claim(&mut self, mut claimed: State, bytes: &[u8]) -> bool {
        for &byte in bytes {
            match self.step(claimed, byte) {
                Some(next) if self.is_accepting(next) => return true,
                Some(next) => claimed = next,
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
                let claim = self.claims.get(&expr).copied().and_then(|ahead| self.stack_of(ahead));
                claim.map_or_else(unbound, |claim| Branches { free: Vec::new(), bound: vec![(id, claim)] })
            }
            Stack::Frame(Frame { expr, at, parent }) => {
                let Branches { free, bound } = self.branches(parent, known);
                let free = (!free.is_empty()).then(|| self.stacks.unite(&free));
                let mut on = |parent| self.stacks.push(expr, at, parent);
                Branches {
                    free: free.into_iter().map(&mut on).collect(),
                    bound: bound.into_iter().map(|(real, claimed)| (on(real), on(claimed))).collect(),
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
    fn stack_of(&mut self, piece: ExprId) -> Option<StackId> {
        let start = self.start_of(piece);
        let threads = self.threads(start).to_vec();
        (!self.is_accepting(start) && !threads.is_empty()).then(|| self.stacks.unite(&threads))
    }
}
