//! What must be known about a whole grammar before it runs: which pieces can be empty, and which start with which.

use maskscope_grammar::{Expr, ExprId, Grammar, Machine};
use rustc_hash::FxHashMap;

pub(crate) struct Shape {
    pieces: Vec<Piece>,
    /// The pieces that the root or a lookahead reaches, each after its parts, cycles aside.
    pub(super) order: Vec<ExprId>,
    /// Each rule that asserts what follows it, with that piece.
    pub(super) lookaheads: FxHashMap<ExprId, ExprId>,
    /// Each rule that limits its tokens, with the limit.
    pub(super) budgets: FxHashMap<ExprId, u32>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Piece {
    pub(super) reached: bool,
    /// It matches the empty string.
    pub(super) nullable: bool,
    /// Several pieces hold it, so one position may enter it by several ways.
    pub(super) shared: bool,
    /// It can start with itself.
    pub(super) left_recursive: bool,
    /// Greater than the rank of every piece it can start with, left recursion aside.
    pub(super) rank: u32,
}

impl Shape {
    pub(crate) fn new(grammar: &Grammar) -> Self {
        let count = grammar.ids().len();
        let mut shape = Self {
            pieces: vec![Piece::default(); count],
            order: Vec::with_capacity(count),
            lookaheads: grammar.lookaheads().iter().copied().collect(),
            budgets: grammar.token_budgets().iter().copied().collect(),
        };
        let mut cyclic = false;
        let all_parts = |id, parts: &mut Vec<ExprId>| push_parts(grammar.expr(id), parts);
        let lookaheads = grammar.lookaheads().iter().map(|&(_, ahead)| ahead);
        depth_first(count, lookaheads.chain([grammar.root()]), all_parts, |id, visit| match visit {
            Visit::Left => {
                shape.pieces[id.index()].rank = shape.order.len() as u32;
                shape.pieces[id.index()].reached = true;
                shape.order.push(id);
            }
            Visit::Again { inside_itself } => {
                shape.pieces[id.index()].shared = true;
                cyclic |= inside_itself;
            }
        });
        while shape.mark_nullable(grammar) && cyclic {}
        if cyclic {
            shape.rank_by_starts(grammar);
        }
        shape
    }

    #[inline]
    pub(super) fn of(&self, id: ExprId) -> Piece {
        self.pieces[id.index()]
    }

    /// The machine's states that `from` reaches without reading, itself included.
    pub(super) fn free_moves(&self, machine: &Machine, from: u32, reached: &mut Vec<u32>) {
        reached.clear();
        reached.push(from);
        let mut seen = Vec::new();
        let mut done = 0;
        while let Some(&state) = reached.get(done) {
            done += 1;
            for &(callee, target) in &machine.states[state as usize].calls {
                if target != from && self.of(callee).nullable {
                    seen.resize(machine.states.len(), false);
                    if !std::mem::replace(&mut seen[target as usize], true) {
                        reached.push(target);
                    }
                }
            }
        }
    }

    /// One pass; says whether it learnt anything.
    fn mark_nullable(&mut self, grammar: &Grammar) -> bool {
        let (mut changed, mut reached) = (false, Vec::new());
        for index in 0..self.order.len() {
            let id = self.order[index];
            let nullable = |part: &ExprId| self.of(*part).nullable;
            let found = !nullable(&id)
                && match grammar.expr(id) {
                    Expr::Literal(bytes) => bytes.is_empty(),
                    Expr::Class(_) | Expr::Token(_) => false,
                    Expr::Sequence(parts) => parts.iter().all(nullable),
                    Expr::Choice(parts) => parts.iter().any(nullable),
                    Expr::Repeat { body, min, .. } => *min == 0 || nullable(body),
                    Expr::Rule { body, .. } => nullable(body),
                    Expr::Machine(machine) => {
                        self.free_moves(machine, 0, &mut reached);
                        reached.iter().any(|&state| machine.states[state as usize].accepting)
                    }
                };
            self.pieces[id.index()].nullable |= found;
            changed |= found;
        }
        changed
    }

    /// In a recursive grammar, only the edges to a piece's possible first parts can order the pieces.
    fn rank_by_starts(&mut self, grammar: &Grammar) {
        let (mut pieces, mut rank, mut reached) = (self.pieces.clone(), 0, Vec::new());
        let first_parts = |id, parts: &mut Vec<ExprId>| match grammar.expr(id) {
            Expr::Sequence(all) => {
                let skipped = all.iter().take_while(|part| self.of(**part).nullable).count();
                parts.extend(all.iter().take(skipped + 1));
            }
            Expr::Machine(machine) => {
                self.free_moves(machine, 0, &mut reached);
                let calls = reached.iter().flat_map(|&state| &machine.states[state as usize].calls);
                parts.extend(calls.map(|call| call.0));
            }
            other => push_parts(other, parts),
        };
        depth_first(pieces.len(), self.order.iter().copied(), first_parts, |id, visit| match visit {
            Visit::Left => {
                pieces[id.index()].rank = rank;
                rank += 1;
            }
            Visit::Again { inside_itself } => {
                pieces[id.index()].left_recursive |= inside_itself;
                pieces[id.index()].shared |= inside_itself;
            }
        });
        self.pieces = pieces;
    }
}

fn push_parts(expr: &Expr, parts: &mut Vec<ExprId>) {
    match expr {
        Expr::Literal(_) | Expr::Class(_) | Expr::Token(_) => {}
        Expr::Sequence(all) | Expr::Choice(all) => parts.extend_from_slice(all),
        Expr::Repeat { body, .. } | Expr::Rule { body, .. } => parts.push(*body),
        Expr::Machine(machine) => {
            parts.extend(machine.states.iter().flat_map(|state| &state.calls).map(|call| call.0));
        }
    }
}

enum Visit {
    /// All of the piece's parts have been seen.
    Left,
    Again {
        inside_itself: bool,
    },
}

/// Walks on the heap, since a grammar may be far deeper than the call stack.
fn depth_first(
    count: usize,
    roots: impl IntoIterator<Item = ExprId>,
    mut parts_of: impl FnMut(ExprId, &mut Vec<ExprId>),
    mut visit: impl FnMut(ExprId, Visit),
) {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Closed,
    }
    let mut marks = vec![Mark::New; count];
    let (mut waiting, mut path) = (Vec::new(), Vec::<(ExprId, usize)>::new());
    for root in roots {
        waiting.push(root);
        loop {
            while let Some((id, _)) = path.pop_if(|(_, height)| *height == waiting.len()) {
                marks[id.index()] = Mark::Closed;
                visit(id, Visit::Left);
            }
            let Some(id) = waiting.pop() else { break };
            match marks[id.index()] {
                Mark::New => {
                    marks[id.index()] = Mark::Open;
                    path.push((id, waiting.len()));
                    parts_of(id, &mut waiting);
                }
                mark => visit(id, Visit::Again { inside_itself: mark == Mark::Open }),
            }
        }
    }
}
