//! Builds a transition at its first use, and the state that it leads to.

use std::hash::BuildHasher;
use std::ops::{Range, RangeInclusive};

use maskscope_grammar::Expr;
use rustc_hash::FxBuildHasher;

use super::closure::Closure;
use super::stack::Frame;
use super::{Automaton, NO_ROW, Reads, StackId, State, StateData};
use crate::ByteSet;

/// Transitions can be found again, so they are forgotten when there are more than this.
const TRANSITIONS_KEPT: usize = 8 << 20;

impl Automaton {
    #[inline(never)]
    pub(super) fn add_transition(&mut self, state: State, byte: u8) -> State {
        let (stack, alike) = self.advance_threads(state, byte);
        let next = self.resume(stack);
        let (row, low) = (self.row(state), self.reads(state).low);
        for bytes in alike.runs() {
            self.transitions[row + bytes.start - usize::from(low)..][..bytes.len()].fill(next);
        }
        next
    }

    /// If all that a state can read is the rest of one literal: those bytes, and what remains after them.
    #[inline]
    pub(crate) fn lone_literal(&self, state: State) -> Option<(&[u8], StackId)> {
        let &[thread] = self.threads(state) else { return None };
        let Frame { expr, at, parent } = self.frame(thread);
        let Expr::Literal(bytes) = self.grammar.expr(expr) else { return None };
        Some((&bytes[at as usize..], parent))
    }

    /// Reads as much of `bytes` as a state's lone literal has, if that is several, and builds no state in between.
    /// Gives the state after them, and their count.
    #[inline]
    pub(super) fn skip_literal(&mut self, state: State, bytes: &[u8]) -> Option<(State, usize)> {
        let (rest, after) = self.lone_literal(state)?;
        let count = rest.iter().zip(bytes).take_while(|(ours, theirs)| ours == theirs).count();
        let stack = match count {
            0 | 1 => return None,
            _ if count == rest.len() => after,
            _ => {
                let Frame { expr, at, parent } = self.frame(self.threads(state)[0]);
                self.stacks.push(expr, at + count as u32, parent)
            }
        };
        Some((self.resume(stack), count))
    }

    /// What remains once a state has read `byte`, and the bytes that every thread treats as it does this one.
    #[inline]
    fn advance_threads(&mut self, state: State, byte: u8) -> (StackId, ByteSet) {
        let mut advanced = std::mem::take(&mut self.advanced);
        advanced.clear();
        let mut alike = self.reads(state).bytes;
        for index in self.states[state.index()].threads.clone() {
            let frame = self.frame(self.threads[index as usize]);
            match self.read(frame, byte) {
                Some((bytes, next)) => {
                    alike = alike & bytes;
                    advanced.push(next.map_or(frame.parent, |at| self.stacks.push(frame.expr, at, frame.parent)));
                }
                None => alike = alike & !self.first_bytes(frame),
            }
        }
        self.space.work += self.threads(state).len() as u64;
        let stack = self.stacks.unite(&advanced);
        self.advanced = advanced;
        (stack, alike)
    }

    /// If a thread reads `byte`: the bytes it reads alike, and its next position unless its piece has ended.
    #[inline]
    fn read(&self, Frame { expr, at, .. }: Frame, byte: u8) -> Option<(ByteSet, Option<u32>)> {
        match self.grammar.expr(expr) {
            Expr::Literal(bytes) => (bytes[at as usize] == byte)
                .then(|| (ByteSet::single(byte), Some(at + 1).filter(|&next| (next as usize) < bytes.len()))),
            Expr::Class(_) => {
                let (bytes, next) = self.decoder_of(expr).read(at, byte)?;
                Some((*bytes, Some(next).filter(|&next| next != 0)))
            }
            Expr::Machine(machine) => {
                let edges = &machine.states[at as usize].bytes;
                let target = edges.iter().find(|edge| edge.0.contains(&byte))?.1;
                Some((bytes_of(edges.iter().filter(|edge| edge.1 == target)), Some(target)))
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn first_bytes(&self, Frame { expr, at, .. }: Frame) -> ByteSet {
        match self.grammar.expr(expr) {
            Expr::Literal(bytes) => ByteSet::single(bytes[at as usize]),
            Expr::Class(_) => self.decoder_of(expr).state(at).first,
            Expr::Machine(machine) => bytes_of(machine.states[at as usize].bytes.iter()),
            _ => ByteSet::default(),
        }
    }

    fn row(&mut self, state: State) -> usize {
        if self.states[state.index()].row == NO_ROW {
            if self.transitions.len() > TRANSITIONS_KEPT - 256 {
                self.transitions.clear();
                self.states.iter_mut().for_each(|data| data.row = NO_ROW);
            }
            let (data, start) = (&mut self.states[state.index()], self.transitions.len());
            data.row = start as u32;
            self.transitions.resize(start + usize::from(data.reads.high - data.reads.low) + 1, State::UNKNOWN);
        }
        self.states[state.index()].row as usize
    }

    pub(crate) fn resume(&mut self, stack: StackId) -> State {
        if let Some(known) = *self.stacks.state(stack) {
            return known;
        }
        if self.check_limits().is_err() {
            return State::STUCK;
        }
        let state = self.close(|closure| closure.resume(stack));
        *self.stacks.state(stack) = Some(state);
        if let origin @ &mut StackId::DONE = &mut self.states[state.index()].origin {
            *origin = stack;
        }
        state
    }

    pub(super) fn close(&mut self, find_threads: impl FnOnce(Closure) -> bool) -> State {
        let (grammar, shape) = (&*self.grammar, &*self.shape);
        let accepting = find_threads(Closure { grammar, shape, stacks: &mut self.stacks, space: &mut self.space });
        let threads = std::mem::take(&mut self.space.threads);
        let state = self.intern(&threads, accepting);
        self.space.threads = threads;
        state
    }

    pub(super) fn intern(&mut self, threads: &[StackId], accepting: bool) -> State {
        let hash = FxBuildHasher.hash_one(threads);
        let same = |&known: &State| self.threads(known) == threads && self.is_accepting(known) == accepting;
        if let Some(&known) = self.state_ids.find(hash, same) {
            return known;
        }
        let (mut bytes, mut reads_tokens) = (ByteSet::default(), false);
        for &thread in threads {
            let frame = self.frame(thread);
            self.load_class(frame.expr);
            bytes = bytes | self.first_bytes(frame);
            reads_tokens |= matches!(self.grammar.expr(frame.expr), Expr::Token(_));
        }
        let (low, high) = bytes.bounds().unwrap_or_default();
        let (state, start) = (State(self.states.len() as u32), self.threads.len() as u32);
        self.threads.extend_from_slice(threads);
        let threads = start..self.threads.len() as u32;
        self.states.push(StateData {
            reads: Reads { bytes, low, high },
            row: NO_ROW,
            threads,
            origin: StackId::DONE,
            accepting,
            reads_tokens,
        });
        self.state_ids.insert_unique(hash, state, |known| {
            let Range { start, end } = self.states[known.index()].threads;
            FxBuildHasher.hash_one(&self.threads[start as usize..end as usize])
        });
        state
    }
}

#[inline(never)]
fn bytes_of<'a>(edges: impl Iterator<Item = &'a (RangeInclusive<u8>, u32)>) -> ByteSet {
    edges.fold(ByteSet::default(), |set, edge| set | ByteSet::range(&edge.0))
}
