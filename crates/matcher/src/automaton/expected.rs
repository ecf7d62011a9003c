//! Says what a state is waiting for, in terms of the grammar's own pieces.

use maskscope_grammar::{Expr, ExprId};
use rustc_hash::FxHashSet;

use super::stack::{Frame, Stack};
use super::{Automaton, StackId, State};
use crate::ByteSet;

/// An ambiguous grammar can reach one position through exponentially many stacks. Past this many, each remaining
/// position is listed once.
const MAX_ALTERNATIVES: usize = 4096;
const MAX_FORCED: usize = 1 << 16;

/// One thing that may come next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Expectation {
    /// A literal, a class, a token set or a machine.
    pub expr: ExprId,
    /// The bytes of a literal that are already read, or the state of a machine. In a class, it is 0 at the start of
    /// the character.
    pub offset: usize,
    /// The bytes that it reads next. A token set reads none.
    pub bytes: ByteSet,
    /// The pieces that enclose it, outermost first. A rule that ends by calling itself is listed once.
    pub stack: Vec<ExprId>,
    /// For each piece of `stack`, where it goes on afterwards: the next part of a sequence, the rounds that a repeat
    /// will have done (an unbounded one counts only to its minimum), or the state of a machine. Otherwise 0.
    pub progress: Vec<u32>,
}

impl Automaton {
    pub fn expected(&self, state: State) -> Vec<Expectation> {
        let mut found = Vec::new();
        let mut budget = 64 * MAX_ALTERNATIVES;
        for &thread in self.threads(state) {
            let top = self.frame(thread);
            let first = found.len();
            let (mut path, mut waiting) = (Vec::new(), vec![(top.parent, 0)]);
            // Callers of a left-recursive piece lead back to it; each list is followed once.
            let mut seen_callers = FxHashSet::default();
            while let Some((id, depth)) = waiting.pop() {
                budget = budget.saturating_sub(1);
                if found.len() > first && (found.len() >= MAX_ALTERNATIVES || budget == 0) {
                    break;
                }
                path.truncate(depth);
                match self.stacks.get(id) {
                    Stack::Done => found.push(self.expectation(top, &path)),
                    Stack::Frame(frame) => {
                        path.push(frame);
                        waiting.push((frame.parent, depth + 1));
                    }
                    Stack::Callers(_) if !seen_callers.insert(id) => {}
                    Stack::Fork(fork) | Stack::Callers(fork) => {
                        let branches: &[StackId] = self.stacks.branches(fork);
                        waiting.extend(branches.iter().rev().map(|&branch| (branch, depth)));
                    }
                }
            }
        }
        found
    }

    /// The bytes that must come next, up to the first point where there is a choice.
    pub fn forced(&mut self, mut state: State) -> Vec<u8> {
        let mut bytes = Vec::new();
        while bytes.len() < MAX_FORCED {
            let data = &self.states[state.index()];
            if data.accepting || data.reads_tokens || data.reads.bytes.len() != 1 {
                break;
            }
            let byte = data.reads.low;
            bytes.push(byte);
            state = self.follow(state, byte);
        }
        bytes
    }

    /// `path` runs from the innermost enclosing frame outwards.
    fn expectation(&self, top: Frame, path: &[Frame]) -> Expectation {
        let (mut stack, mut progress) = (Vec::new(), Vec::new());
        let mut entered = vec![self.grammar.root()];
        for frame in path.iter().rev().chain([&top]) {
            // Choices leave no frame, so those between two frames are looked up again.
            if let Some(choices) = entered.iter().find_map(|&outer| self.choices_between(outer, frame.expr)) {
                stack.extend(choices);
                progress.resize(stack.len(), 0);
            }
            stack.push(frame.expr);
            progress.push(frame.at);
            entered.clear();
            match self.grammar.expr(frame.expr) {
                Expr::Sequence(parts) => entered.push(parts[frame.at as usize - 1]),
                Expr::Repeat { body, .. } | Expr::Rule { body, .. } => entered.push(*body),
                Expr::Machine(machine) if *frame != top => {
                    let calls = machine.states.iter().flat_map(|state| &state.calls);
                    entered.extend(calls.filter(|call| call.1 == frame.at).map(|call| call.0));
                }
                _ => {}
            }
        }
        stack.pop();
        progress.pop();
        Expectation { expr: top.expr, offset: top.at as usize, bytes: self.first_bytes(top), stack, progress }
    }

    /// The nested choices that lead from `outer` down to `inner`, if any do.
    fn choices_between(&self, outer: ExprId, inner: ExprId) -> Option<Vec<ExprId>> {
        let (mut path, mut seen) = (Vec::new(), FxHashSet::default());
        if outer == inner {
            return Some(path);
        }
        let mut waiting = vec![(outer, 0)];
        while let Some((id, depth)) = waiting.pop() {
            if let Expr::Choice(parts) = self.grammar.expr(id)
                && seen.insert(id)
            {
                path.truncate(depth);
                path.push(id);
                if parts.contains(&inner) {
                    return Some(path);
                }
                waiting.extend(parts.iter().map(|&part| (part, depth + 1)));
            }
        }
        None
    }
}
