//! From a stack to its threads: the stacks topped by a position that reads the next byte or token.
//!
//! Entering a piece finds only its non-empty matches; whoever holds a nullable piece steps over it. So a piece never
//! ends in the closure that entered it, and neither empty loops nor left recursion need a fixed point.

use std::collections::BinaryHeap;

use maskscope_grammar::{Expr, ExprId, Grammar, Machine};

use super::shape::Shape;
use super::stack::{Frame, Stack, StackId, Stacks};

/// How far down a stack a right-recursive rule looks for its own earlier call.
const TAIL_SEARCH: usize = 256;

/// Buffers that are kept between closures.
#[derive(Default)]
pub(super) struct Workspace {
    pub(super) threads: Vec<StackId>,
    /// Steps taken by all closures so far.
    pub(super) work: u64,
    visit: u32,
    resumed: Vec<StackId>,
    entered: Vec<(ExprId, StackId)>,
    /// Shared pieces wait here, outermost first, so that each is entered once for all its callers.
    deferred: BinaryHeap<(u32, ExprId, StackId)>,
    left_recursive: Vec<(ExprId, StackId)>,
    callers: Vec<StackId>,
    machine_states: Vec<u32>,
}

pub(super) struct Closure<'a> {
    pub(super) grammar: &'a Grammar,
    pub(super) shape: &'a Shape,
    pub(super) stacks: &'a mut Stacks,
    pub(super) space: &'a mut Workspace,
}

impl Closure<'_> {
    /// Leaves the threads of `stack` in the workspace, and says whether the output may stop.
    pub(super) fn resume(mut self, stack: StackId) -> bool {
        self.space.visit += 1;
        self.space.threads.clear();
        self.space.resumed.push(stack);
        let mut accepting = false;
        while let Some(id) = self.space.resumed.pop() {
            self.space.work += 1;
            if !self.stacks.visit(id, self.space.visit) {
                continue;
            }
            match self.stacks.get(id) {
                Stack::Done => accepting = true,
                Stack::Fork(fork) | Stack::Callers(fork) => self.space.resumed.extend(self.stacks.branches(fork)),
                Stack::Frame(frame) => {
                    if self.proceed(frame, Some(id)) {
                        self.space.resumed.push(frame.parent);
                    }
                }
            }
        }
        self.descend();
        accepting
    }

    /// Leaves the threads of a piece's start in the workspace, and says whether the piece may be empty.
    pub(super) fn start(mut self, piece: ExprId) -> bool {
        self.space.threads.clear();
        self.enter(piece, StackId::DONE);
        self.descend();
        self.shape.of(piece).nullable
    }

    fn enter(&mut self, expr: ExprId, mut parent: StackId) {
        let piece = self.shape.of(expr);
        let kind = self.grammar.expr(expr);
        if !piece.shared || matches!(kind, Expr::Literal(_) | Expr::Class(_) | Expr::Token(_)) {
            return self.space.entered.push((expr, parent));
        }
        if matches!(kind, Expr::Rule { .. }) {
            parent = self.caller_of_tail_call(expr, parent).unwrap_or(parent);
        }
        self.space.deferred.push((piece.rank, expr, parent));
    }

    fn descend(&mut self) {
        while let Some((expr, parent)) = self.space.entered.pop().or_else(|| self.next_deferred()) {
            self.space.work += 1;
            match self.grammar.expr(expr) {
                Expr::Choice(parts) => parts.iter().for_each(|&part| self.enter(part, parent)),
                Expr::Rule { body, .. } => {
                    let stack = self.stacks.push(expr, 0, parent);
                    self.enter(*body, stack);
                }
                _ => _ = self.proceed(Frame { expr, at: 0, parent }, None),
            }
        }
        self.space.left_recursive.clear();
        self.stacks.fold(&mut self.space.threads);
    }

    fn next_deferred(&mut self) -> Option<(ExprId, StackId)> {
        let space = &mut *self.space;
        loop {
            let (_, expr, first) = space.deferred.pop()?;
            space.callers.clear();
            space.callers.push(first);
            while space.deferred.peek().is_some_and(|next| next.1 == expr) {
                space.callers.extend(space.deferred.pop().map(|next| next.2));
            }
            let parent = self.stacks.unite(&space.callers);
            if !self.shape.of(expr).left_recursive {
                return Some((expr, parent));
            }
            if let Some(&(_, callers)) = space.left_recursive.iter().find(|open| open.0 == expr) {
                self.stacks.add_caller(callers, parent);
            } else {
                let callers = self.stacks.open_callers(parent);
                space.left_recursive.push((expr, callers));
                return Some((expr, callers));
            }
        }
    }

    /// Starts whatever may come next within a piece, and says whether the piece may end instead.
    /// `id` is the frame's own stack, if it has one yet.
    fn proceed(&mut self, frame: Frame, id: Option<StackId>) -> bool {
        let Frame { expr, at, parent } = frame;
        match self.grammar.expr(expr) {
            Expr::Literal(bytes) if bytes.is_empty() => true,
            Expr::Literal(_) | Expr::Class(_) | Expr::Token(_) => {
                let thread = id.unwrap_or_else(|| self.stacks.push(expr, at, parent));
                self.space.threads.push(thread);
                false
            }
            Expr::Sequence(parts) => (at..).zip(&parts[at as usize..]).all(|(index, &part)| {
                let stack = self.stacks.push(expr, index + 1, parent);
                self.enter(part, stack);
                self.shape.of(part).nullable
            }),
            Expr::Repeat { body, min, max } => {
                let min = if self.shape.of(*body).nullable { 0 } else { *min };
                if max.is_none_or(|max| at < max) {
                    // Past the minimum, an unbounded repeat stops counting, so that its states recur.
                    let rounds = (at + 1).min(max.unwrap_or(min));
                    let stack = self.stacks.push(expr, rounds, parent);
                    self.enter(*body, stack);
                }
                at >= min
            }
            Expr::Machine(machine) => self.proceed_in_machine(machine, frame),
            Expr::Choice(_) | Expr::Rule { .. } => true,
        }
    }

    fn proceed_in_machine(&mut self, machine: &Machine, Frame { expr, at, parent }: Frame) -> bool {
        let mut reached = std::mem::take(&mut self.space.machine_states);
        self.shape.free_moves(machine, at, &mut reached);
        let mut may_end = false;
        for &index in &reached {
            let state = &machine.states[index as usize];
            may_end |= state.accepting;
            if !state.bytes.is_empty() {
                self.space.threads.push(self.stacks.push(expr, index, parent));
            }
            for &(callee, target) in &state.calls {
                if !matches!(self.grammar.expr(callee), Expr::Literal(bytes) if bytes.is_empty()) {
                    let stack = self.stacks.push(expr, target, parent);
                    self.enter(callee, stack);
                }
            }
        }
        self.space.machine_states = reached;
        may_end
    }

    /// If `rule` is called as the last thing within itself, the stack of that outer call. Reusing it keeps right
    /// recursion from growing the stack.
    fn caller_of_tail_call(&self, rule: ExprId, mut stack: StackId) -> Option<StackId> {
        for _ in 0..TAIL_SEARCH {
            let frame = self.stacks.top(stack)?;
            match self.grammar.expr(frame.expr) {
                _ if frame.expr == rule => return Some(frame.parent),
                Expr::Rule { .. } => {}
                Expr::Sequence(parts) if frame.at as usize == parts.len() => {}
                Expr::Repeat { max, .. } if *max == Some(frame.at) => {}
                _ => return None,
            }
            stack = frame.parent;
        }
        None
    }
}
