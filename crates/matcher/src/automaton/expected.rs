//! Says what a state is waiting for, in terms of the grammar's own pieces.

use maskscope_grammar::{Expr, ExprId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stack::{Frame, Stack};
use super::{Automaton, State};
use crate::ByteSet;

/// An ambiguous grammar can reach one position through exponentially many stacks. Past this many, each remaining
/// position is listed once.
const MAX_ALTERNATIVES: usize = 4096;
const MAX_FORCED: usize = 1 << 16;

/// Choices leave no frame, so those beneath each position are looked up, once for a whole answer.
type Choices = FxHashMap<Option<(ExprId, u32)>, FxHashMap<ExprId, ExprId>>;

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
        let (mut found, mut choices) = (Vec::new(), Choices::default());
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
                    Stack::Done => found.push(self.expectation(top, &path, &mut choices)),
                    Stack::Frame(frame) => {
                        path.push(frame);
                        waiting.push((frame.parent, depth + 1));
                    }
                    Stack::Callers(_) if !seen_callers.insert(id) => {}
                    Stack::Fork(fork) | Stack::Callers(fork) => {
                        waiting.extend(self.stacks.branches(fork).iter().rev().map(|&branch| (branch, depth)));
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
    fn expectation(&self, top: Frame, path: &[Frame], choices: &mut Choices) -> Expectation {
        let (mut stack, mut progress) = (Vec::new(), Vec::new());
        let mut outer = None;
        for frame in path.iter().rev().chain([&top]) {
            let holders = choices.entry(outer).or_insert_with(|| self.choices_beneath(outer));
            let first = stack.len();
            stack.extend(std::iter::successors(holders.get(&frame.expr), |choice| holders.get(choice)));
            stack[first..].reverse();
            progress.resize(stack.len(), 0);
            stack.push(frame.expr);
            progress.push(frame.at);
            outer = Some((frame.expr, frame.at));
        }
        stack.pop();
        progress.pop();
        Expectation { expr: top.expr, offset: top.at as usize, bytes: self.first_bytes(top), stack, progress }
    }

    /// Maps each alternative that a position enters through choices alone to the choice that holds it.
    fn choices_beneath(&self, position: Option<(ExprId, u32)>) -> FxHashMap<ExprId, ExprId> {
        let mut waiting = match position.map(|(expr, at)| (self.grammar.expr(expr), at)) {
            None => vec![self.grammar.root()],
            Some((Expr::Sequence(parts), at)) => vec![parts[at as usize - 1]],
            Some((Expr::Repeat { body, .. } | Expr::Rule { body, .. }, _)) => vec![*body],
            Some((Expr::Machine(machine), at)) => {
                let calls = machine.states.iter().flat_map(|state| &state.calls);
                calls.filter(|call| call.1 == at).map(|call| call.0).collect()
            }
            _ => Vec::new(),
        };
        let mut holders = FxHashMap::default();
        while let Some(id) = waiting.pop() {
            if let Expr::Choice(parts) = self.grammar.expr(id) {
                waiting.extend(parts.iter().filter(|&&part| holders.insert(part, id).is_none()));
            }
        }
        holders
    }
}
