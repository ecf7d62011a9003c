//! A DFA over a grammar, built one transition at a time.
//!
//! A state is a set of threads, each a whole parser stack. States are interned, so wherever the grammar is regular
//! the automaton soon stops growing and a byte costs one table lookup.

mod budget;
mod class;
mod closure;
mod expected;
mod lookahead;
mod runs;
mod shape;
mod shortest;
mod stack;

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashTable;
use maskscope_grammar::{CharClass, Expr, ExprId, Grammar};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use self::class::Decoder;
use self::closure::{Closure, Workspace};
pub use self::expected::Expectation;
pub(crate) use self::lookahead::{Bound, Parts};
pub(crate) use self::runs::{ClassId, Run};
use self::shape::Shape;
pub use self::shortest::Symbol;
pub(crate) use self::stack::StackId;
use self::stack::{Frame, Stacks};
use crate::ByteSet;

/// States and stacks cannot be dropped while callers hold them, so they have a limit.
const MEMORY_LIMIT: usize = 192 << 20;
/// Closure steps. A few seconds' worth; real grammars take some thousands.
const WORK_LIMIT: u64 = 1 << 27;
/// Transitions can be found again, so they are forgotten when there are more than this.
const TRANSITIONS_KEPT: usize = 8 << 20;
const NO_ROW: u32 = u32::MAX;

/// A position in an [`Automaton`]. It means nothing to any other automaton.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State(u32);

impl State {
    /// Reads nothing and does not accept.
    pub(crate) const STUCK: Self = Self(0);
    const UNKNOWN: Self = Self(u32::MAX);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a text left the grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The index of the first refused byte.
    pub offset: usize,
    /// The state that refused it.
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("following this grammar takes too many states (the limit is {} MB); it is too ambiguous, or the output is too long", MEMORY_LIMIT >> 20)]
#[non_exhaustive]
pub struct TooComplex;

/// The bytes that a state reads.
#[derive(Clone, Copy)]
pub(crate) struct Reads {
    pub(crate) bytes: ByteSet,
    pub(crate) low: u8,
    pub(crate) high: u8,
}

struct StateData {
    reads: Reads,
    /// Where the transitions for `low..=high` start.
    row: u32,
    threads: Range<u32>,
    accepting: bool,
    reads_tokens: bool,
}

/// Follows a grammar byte by byte. It grows as it is used, which is why questions take `&mut self`.
pub struct Automaton {
    grammar: Arc<Grammar>,
    shape: Shape,
    stacks: Stacks,
    space: Workspace,
    states: Vec<StateData>,
    state_ids: HashTable<State>,
    threads: Vec<StackId>,
    transitions: Vec<State>,
    advanced: Vec<StackId>,
    decoders: Vec<Decoder>,
    class_ids: FxHashMap<CharClass, ClassId>,
    class_of_expr: Vec<Option<ClassId>>,
    run_links: FxHashMap<StackId, runs::Link>,
    /// Each rule that claims to know what follows it, with its claim.
    claims: FxHashMap<ExprId, ExprId>,
    /// Each rule that limits its tokens, with the limit.
    budgets: FxHashMap<ExprId, u32>,
    costs: Option<shortest::Costs>,
    start: State,
}

impl Automaton {
    pub fn new(grammar: Arc<Grammar>) -> Self {
        let mut automaton = Self {
            shape: Shape::new(&grammar),
            class_of_expr: vec![None; grammar.ids().len()],
            claims: grammar.lookaheads().iter().copied().collect(),
            budgets: grammar.token_budgets().iter().copied().collect(),
            grammar,
            stacks: Stacks::new(),
            space: Workspace::default(),
            states: Vec::with_capacity(256),
            state_ids: HashTable::with_capacity(200),
            threads: Vec::with_capacity(512),
            transitions: Vec::with_capacity(2048),
            advanced: Vec::new(),
            decoders: Vec::new(),
            class_ids: FxHashMap::default(),
            run_links: FxHashMap::default(),
            costs: None,
            start: State::STUCK,
        };
        automaton.intern(&[], false);
        let start = automaton.start_of(automaton.grammar.root());
        automaton.start = automaton.drop_rules_out_of_tokens(start);
        automaton
    }

    pub fn grammar(&self) -> &Arc<Grammar> {
        &self.grammar
    }

    pub fn start(&self) -> State {
        self.start
    }

    /// A state that matches one piece alone, and accepts where the piece may end. A piece that the root never
    /// reaches matches nothing.
    pub fn start_of(&mut self, piece: ExprId) -> State {
        if self.shape.of(piece).reached { self.close(|closure| closure.start(piece)) } else { State::STUCK }
    }

    /// The state after one byte, unless the byte is refused.
    #[inline]
    pub fn step(&mut self, state: State, byte: u8) -> Option<State> {
        self.reads(state).bytes.contains(byte).then(|| self.follow(state, byte))
    }

    pub fn run(&mut self, mut state: State, bytes: &[u8]) -> Result<State, Refusal> {
        for (offset, &byte) in bytes.iter().enumerate() {
            state = self.step(state, byte).ok_or(Refusal { offset, state })?;
        }
        Ok(state)
    }

    /// Whether the output may stop here.
    pub fn is_accepting(&self, state: State) -> bool {
        self.states[state.index()].accepting
    }

    pub fn next_bytes(&self, state: State) -> ByteSet {
        self.reads(state).bytes
    }

    /// Past its limits the automaton refuses what it has not seen before, so check this before trusting a refusal.
    pub fn check_limits(&self) -> Result<(), TooComplex> {
        let bytes = self.stacks.bytes() + self.states.len() * 80 + self.threads.len() * 4 + self.run_links.len() * 32;
        if bytes > MEMORY_LIMIT || self.space.work > WORK_LIMIT { Err(TooComplex) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn reads(&self, state: State) -> &Reads {
        &self.states[state.index()].reads
    }

    /// The state after a byte that `state` is known to read.
    #[inline]
    pub(crate) fn follow(&mut self, state: State, byte: u8) -> State {
        let data = &self.states[state.index()];
        if data.row != NO_ROW {
            let next = self.transitions[data.row as usize + usize::from(byte - data.reads.low)];
            if next != State::UNKNOWN {
                return next;
            }
        }
        self.add_transition(state, byte)
    }

    pub(crate) fn threads(&self, state: State) -> &[StackId] {
        let Range { start, end } = self.states[state.index()].threads;
        &self.threads[start as usize..end as usize]
    }

    /// The piece that a thread is reading, and its position in it.
    pub(crate) fn position(&self, thread: StackId) -> (ExprId, u32) {
        let frame = self.frame(thread);
        (frame.expr, frame.at)
    }

    /// The token sets that `state` reads.
    pub(crate) fn token_edges(&self, state: State) -> impl Iterator<Item = ExprId> {
        let threads = if self.states[state.index()].reads_tokens { self.threads(state) } else { &[] };
        let exprs = threads.iter().map(|&thread| self.frame(thread).expr);
        exprs.filter(|&expr| matches!(self.grammar.expr(expr), Expr::Token(_)))
    }

    /// The state after a token that the `matching` sets hold, joined with the state that its bytes led to.
    pub(crate) fn follow_token(&mut self, state: State, matching: &[ExprId], by_bytes: State) -> State {
        let frames = self.threads(state).iter().map(|&thread| self.frame(thread));
        let mut next: Vec<_> =
            frames.filter(|frame| matching.contains(&frame.expr)).map(|frame| frame.parent).collect();
        next.extend(self.threads(by_bytes));
        next.extend(self.is_accepting(by_bytes).then_some(StackId::DONE));
        let stack = self.stacks.unite(&next);
        self.resume(stack)
    }

    /// The state made of some of another state's threads.
    pub(crate) fn subset(&mut self, threads: &[StackId]) -> State {
        self.intern(threads, false)
    }

    fn frame(&self, thread: StackId) -> Frame {
        self.stacks.top(thread).expect("a thread is a frame")
    }

    #[inline(never)]
    fn add_transition(&mut self, state: State, byte: u8) -> State {
        let (stack, alike) = self.advance_threads(state, byte);
        let next = self.resume(stack);
        let (row, low) = (self.row(state), self.reads(state).low);
        for byte in alike.iter() {
            self.transitions[row + usize::from(byte - low)] = next;
        }
        next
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
                let parallel = edges.iter().filter(|edge| edge.1 == target);
                Some((parallel.fold(ByteSet::default(), |set, edge| set | ByteSet::range(&edge.0)), Some(target)))
            }
            _ => None,
        }
    }

    #[inline]
    fn first_bytes(&self, Frame { expr, at, .. }: Frame) -> ByteSet {
        match self.grammar.expr(expr) {
            Expr::Literal(bytes) => ByteSet::single(bytes[at as usize]),
            Expr::Class(_) => self.decoder_of(expr).state(at).first,
            Expr::Machine(machine) => {
                let edges = machine.states[at as usize].bytes.iter();
                edges.fold(ByteSet::default(), |set, edge| set | ByteSet::range(&edge.0))
            }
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

    fn resume(&mut self, stack: StackId) -> State {
        if let Some(known) = *self.stacks.state(stack) {
            return known;
        }
        if self.check_limits().is_err() {
            return State::STUCK;
        }
        let state = self.close(|closure| closure.resume(stack));
        *self.stacks.state(stack) = Some(state);
        state
    }

    fn close(&mut self, find_threads: impl FnOnce(Closure) -> bool) -> State {
        let (grammar, shape) = (&*self.grammar, &self.shape);
        let accepting = find_threads(Closure { grammar, shape, stacks: &mut self.stacks, space: &mut self.space });
        let threads = std::mem::take(&mut self.space.threads);
        let state = self.intern(&threads, accepting);
        self.space.threads = threads;
        state
    }

    fn intern(&mut self, threads: &[StackId], accepting: bool) -> State {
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
