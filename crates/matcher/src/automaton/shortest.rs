//! The shortest way to finish an output.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use maskscope_grammar::{Expr, ExprId, Grammar, Machine};
use rustc_hash::FxHashMap;

use super::shape::Shape;
use super::stack::{Frame, Stack};
use super::{Automaton, Decoder, StackId, State};
use crate::ByteSet;

/// A symbol's cost. Each piece adds 1 more, so that a cheapest derivation never goes round in a circle.
const SYMBOL: u64 = 1 << 24;
const IMPOSSIBLE: u64 = u64::MAX;
const MAX_SYMBOLS: u64 = 1 << 20;

/// One step of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    Byte(u8),
    /// Any token of this token set.
    Token(ExprId),
}

impl Automaton {
    /// A shortest continuation after which the output may stop. It is `None` at a dead end, and where more than a
    /// million symbols are needed.
    pub fn shortest_completion(&mut self, state: State) -> Option<Vec<Symbol>> {
        if self.is_accepting(state) {
            return Some(Vec::new());
        }
        let costs = self.costs.take().unwrap_or_else(|| Costs::new(&self.grammar, &self.shape));
        let symbols = self.cheapest_frames(&costs, state).map(|frames| costs.spell(&self.grammar, frames));
        self.costs = Some(costs);
        symbols
    }

    /// The positions to finish, outermost first.
    fn cheapest_frames(&self, costs: &Costs, state: State) -> Option<Vec<Todo>> {
        let mut queue: BinaryHeap<_> = self.threads(state).iter().map(|&thread| Reverse((0, thread, None))).collect();
        let mut came_from = FxHashMap::<StackId, Option<StackId>>::default();
        while let Some(Reverse((cost, id, from))) = queue.pop().filter(|next| next.0.0 / SYMBOL <= MAX_SYMBOLS) {
            if came_from.contains_key(&id) {
                continue;
            }
            came_from.insert(id, from);
            match self.stacks.get(id) {
                Stack::Done => {
                    let path = std::iter::successors(from, |id| came_from[id]);
                    let frames = path.filter_map(|id| self.stacks.top(id));
                    return Some(frames.map(|Frame { expr, at, .. }| Todo::Rest(expr, at)).collect());
                }
                Stack::Frame(Frame { expr, at, parent }) => {
                    let total = u64::saturating_add(cost, costs.rest(&self.grammar, expr, at));
                    queue.push(Reverse((total, parent, Some(id))));
                }
                Stack::Fork(fork) | Stack::Callers(fork) => {
                    queue.extend(self.stacks.branches(fork).iter().map(|&branch| Reverse((cost, branch, Some(id)))));
                }
            }
        }
        None
    }
}

#[derive(Clone, Copy)]
enum Todo {
    Byte(u8),
    Whole(ExprId),
    /// A piece from this position on.
    Rest(ExprId, u32),
}

/// The cost of each piece's cheapest match; 0 for those that can be empty.
pub(super) struct Costs(Vec<u64>);

impl Costs {
    fn new(grammar: &Grammar, shape: &Shape) -> Self {
        let mut costs = Self(grammar.ids().map(|id| if shape.of(id).nullable { 0 } else { IMPOSSIBLE }).collect());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &id in &shape.order {
                let cost = match grammar.expr(id) {
                    _ if costs.of(id) == 0 => continue,
                    Expr::Class(_) if costs.of(id) != IMPOSSIBLE => continue,
                    Expr::Choice(parts) => parts.iter().map(|&part| costs.of(part)).min().unwrap_or(IMPOSSIBLE),
                    Expr::Rule { body, .. } => costs.of(*body),
                    _ => costs.rest(grammar, id, 0),
                };
                if cost.saturating_add(1) < costs.of(id) {
                    costs.0[id.index()] = cost + 1;
                    changed = true;
                }
            }
        }
        costs
    }

    fn of(&self, id: ExprId) -> u64 {
        self.0[id.index()]
    }

    fn total(&self, steps: impl IntoIterator<Item = Todo>) -> u64 {
        let cost = |step| if let Todo::Whole(id) = step { self.of(id) } else { SYMBOL };
        steps.into_iter().map(cost).fold(0, u64::saturating_add)
    }

    fn rest(&self, grammar: &Grammar, id: ExprId, at: u32) -> u64 {
        match grammar.expr(id) {
            Expr::Token(_) => SYMBOL,
            Expr::Repeat { body, min, .. } => self.of(*body).saturating_mul(min.saturating_sub(at).into()),
            expr => self.steps(grammar, expr, at).map_or(IMPOSSIBLE, |steps| self.total(steps)),
        }
    }

    /// The cheapest way through the rest of a piece, one level down.
    fn steps(&self, grammar: &Grammar, expr: &Expr, at: u32) -> Option<Vec<Todo>> {
        Some(match expr {
            Expr::Literal(bytes) => bytes[at as usize..].iter().copied().map(Todo::Byte).collect(),
            Expr::Class(class) => finish_character(&Decoder::new(class, grammar.dialect()), at)?,
            Expr::Sequence(parts) => parts[at as usize..].iter().copied().map(Todo::Whole).collect(),
            Expr::Repeat { body, min, .. } if self.of(*body) != 0 => {
                vec![Todo::Whole(*body); min.saturating_sub(at) as usize]
            }
            Expr::Machine(machine) => self.cross_machine(machine, at)?,
            _ => Vec::new(),
        })
    }

    fn cross_machine(&self, machine: &Machine, from: u32) -> Option<Vec<Todo>> {
        let mut best = FxHashMap::<u32, (u64, Option<(u32, Todo)>)>::from_iter([(from, (0, None))]);
        let mut queue = BinaryHeap::from([Reverse((0, from))]);
        while let Some(Reverse((cost, index))) = queue.pop() {
            let state = &machine.states[index as usize];
            if state.accepting {
                let back = std::iter::successors(best[&index].1, |(previous, _)| best[previous].1);
                let mut steps: Vec<_> = back.map(|(_, step)| step).collect();
                steps.reverse();
                return Some(steps);
            }
            let reads =
                state.bytes.iter().filter_map(|(bytes, to)| Some((Todo::Byte(plainest(ByteSet::range(bytes))?), *to)));
            for (step, target) in reads.chain(state.calls.iter().map(|&(callee, to)| (Todo::Whole(callee), to))) {
                let total = self.total([step]).saturating_add(cost);
                if total < best.get(&target).map_or(IMPOSSIBLE, |known| known.0) {
                    best.insert(target, (total, Some((index, step))));
                    queue.push(Reverse((total, target)));
                }
            }
        }
        None
    }

    /// Spells out `todo`, last entry first.
    fn spell(&self, grammar: &Grammar, mut todo: Vec<Todo>) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        while let Some(next) = todo.pop() {
            match next {
                Todo::Byte(byte) => symbols.push(Symbol::Byte(byte)),
                Todo::Whole(id) if self.of(id) == 0 => {}
                Todo::Whole(id) => todo.extend(match grammar.expr(id) {
                    Expr::Choice(parts) => parts.iter().copied().min_by_key(|&part| self.of(part)).map(Todo::Whole),
                    Expr::Rule { body, .. } => Some(Todo::Whole(*body)),
                    _ => Some(Todo::Rest(id, 0)),
                }),
                Todo::Rest(id, at) => match grammar.expr(id) {
                    Expr::Token(_) => symbols.push(Symbol::Token(id)),
                    expr => todo.extend(self.steps(grammar, expr, at).into_iter().flatten().rev()),
                },
            }
        }
        symbols
    }
}

fn finish_character(decoder: &Decoder, at: u32) -> Option<Vec<Todo>> {
    let state = decoder.state(at);
    if let Some(byte) = plainest(state.last) {
        return Some(vec![Todo::Byte(byte)]);
    }
    let ways = state.more.iter().filter_map(|&(bytes, next)| {
        Some([vec![Todo::Byte(plainest(bytes)?)], finish_character(decoder, next)?].concat())
    });
    ways.min_by_key(Vec::len)
}

/// The member that reads best in an example.
fn plainest(bytes: ByteSet) -> Option<u8> {
    let liked = [b'a'..=b'z', b'0'..=b'9', b'A'..=b'Z', b' '..=b' ', b'#'..=b'~', 0xC3..=0xF4, 0xA0..=0xBF, 0..=0xFF];
    liked.iter().find_map(|range| (bytes & ByteSet::range(range)).iter().next())
}
