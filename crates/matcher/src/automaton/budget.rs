//! Ends the rules that are out of tokens or characters: see [`maskscope_grammar::Grammar::token_budgets`] and
//! [`maskscope_grammar::Grammar::char_budgets`].
//!
//! A rule's frame has no position of its own, so it holds the count of tokens.

use rustc_hash::FxHashMap;

use super::stack::{Frame, Stack};
use super::{Automaton, StackId, State};

/// A token is not counted by rules more than this many frames above it, nor across left recursion.
const COUNTED_DEPTH: usize = 400;

/// From a rule's count and budget to its new count, or `None` to drop whatever is inside it.
type Recount = fn(u32, u32) -> Option<u32>;

impl Automaton {
    /// The same state, with one more token counted in each rule that it is inside.
    pub(crate) fn begin_token(&mut self, state: State) -> State {
        self.recount(state, |count, budget| Some(budget.min(count.saturating_add(1))))
    }

    pub(crate) fn end_token(&mut self, state: State) -> State {
        let state = self.leave_spent_machines(state);
        self.drop_rules_out_of_tokens(state)
    }

    /// If that would leave no way on, they may go on.
    pub(super) fn drop_rules_out_of_tokens(&mut self, state: State) -> State {
        let within_budget = self.recount(state, |count, budget| (count < budget).then_some(count));
        if within_budget == State::STUCK { state } else { within_budget }
    }

    fn leave_spent_machines(&mut self, state: State) -> State {
        if self.grammar.char_budgets().is_empty() || !self.threads(state).iter().any(|&thread| self.is_spent(thread)) {
            return state;
        }
        let leave = |&thread: &StackId| if self.is_spent(thread) { self.frame(thread).parent } else { thread };
        let mut next: Vec<_> = self.threads(state).iter().map(leave).collect();
        next.extend(self.is_accepting(state).then_some(StackId::DONE));
        let stack = self.stacks.unite(&next);
        let left = self.resume(stack);
        // What follows may have a limit of 0, and so be spent from its start.
        let threads: Vec<_> = self.threads(left).iter().copied().filter(|&thread| !self.is_spent(thread)).collect();
        self.intern(&threads, self.is_accepting(left))
    }

    fn is_spent(&self, thread: StackId) -> bool {
        let Frame { expr, at, .. } = self.frame(thread);
        self.grammar.char_budgets().iter().any(|(id, spent)| *id == expr && spent.binary_search(&at).is_ok())
    }

    #[inline]
    fn recount(&mut self, state: State, recount: Recount) -> State {
        if self.shape.budgets.is_empty() {
            return state;
        }
        let mut threads =
            self.recount_all(self.threads(state).to_vec(), recount, COUNTED_DEPTH, &mut FxHashMap::default());
        self.stacks.fold(&mut threads);
        self.intern(&threads, self.is_accepting(state))
    }

    fn recount_all(
        &mut self,
        stacks: Vec<StackId>,
        recount: Recount,
        depth: usize,
        known: &mut FxHashMap<StackId, Option<StackId>>,
    ) -> Vec<StackId> {
        stacks.into_iter().filter_map(|id| self.recount_stack(id, recount, depth, known)).collect()
    }

    fn recount_stack(
        &mut self,
        id: StackId,
        recount: Recount,
        depth: usize,
        known: &mut FxHashMap<StackId, Option<StackId>>,
    ) -> Option<StackId> {
        if let Some(&result) = known.get(&id) {
            return result;
        }
        let result = match self.stacks.get(id) {
            Stack::Frame(Frame { expr, at, parent }) if depth > 0 => {
                let at = self.shape.budgets.get(&expr).map_or(Some(at), |&budget| recount(at, budget))?;
                self.recount_stack(parent, recount, depth - 1, known).map(|parent| self.stacks.push(expr, at, parent))
            }
            Stack::Fork(fork) if depth > 0 => {
                let kept = self.recount_all(self.stacks.branches(fork).to_vec(), recount, depth - 1, known);
                (!kept.is_empty()).then(|| self.stacks.unite(&kept))
            }
            _ => Some(id),
        };
        known.insert(id, result);
        result
    }
}
