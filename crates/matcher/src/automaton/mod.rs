//! A DFA over a grammar, built one transition at a time.
//!
//! A state is a set of threads, each a whole parser stack. States are interned, so wherever the grammar is regular
//! the automaton soon stops growing and a byte costs one table lookup.

mod budget;
mod class;
mod closure;
mod expected;
mod lookahead;
mod opening;
mod runs;
mod shape;
mod shortest;
mod stack;
mod transition;

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashTable;
use maskscope_grammar::{CharClass, Expr, ExprId, Grammar};
use rustc_hash::FxHashMap;

pub(crate) use self::class::Decoder;
use self::closure::Workspace;
pub use self::expected::Expectation;
pub(crate) use self::lookahead::{Asserted, Parts};
pub(crate) use self::opening::{Opening, Outline};
pub(crate) use self::runs::{ClassId, Run};
pub(crate) use self::shape::Shape;
pub use self::shortest::Symbol;
pub(crate) use self::stack::StackId;
use self::stack::{Frame, Stacks};
use crate::ByteSet;

/// States and stacks cannot be dropped while callers hold them, so they have a limit.
const MEMORY_LIMIT: usize = 192 << 20;
/// Closure steps. A few seconds' worth; real grammars take some thousands.
const WORK_LIMIT: u64 = 1 << 27;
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
    /// The first stack that was found to have just these threads, or else [`StackId::DONE`].
    origin: StackId,
    accepting: bool,
    reads_tokens: bool,
}

/// Follows a grammar byte by byte. It grows as it is used, which is why questions take `&mut self`.
pub struct Automaton {
    grammar: Arc<Grammar>,
    shape: Arc<Shape>,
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
    costs: Option<shortest::Costs>,
    start: State,
}

impl Automaton {
    pub fn new(grammar: Arc<Grammar>) -> Self {
        let shape = Arc::new(Shape::new(&grammar));
        Self::with_shape(grammar, shape)
    }

    pub(crate) fn with_shape(grammar: Arc<Grammar>, shape: Arc<Shape>) -> Self {
        let mut automaton = Self {
            shape,
            class_of_expr: vec![None; grammar.ids().len()],
            grammar,
            stacks: Stacks::new(),
            space: Workspace::default(),
            states: Vec::with_capacity(1024),
            state_ids: HashTable::with_capacity(1700),
            threads: Vec::with_capacity(4096),
            transitions: Vec::with_capacity(16384),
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

    /// The state after `bytes`, or where they leave the grammar.
    pub fn try_run(&mut self, state: State, bytes: &[u8]) -> Result<Result<State, Refusal>, TooComplex> {
        let end = self.run(state, bytes);
        self.check_limits().map(|()| end)
    }

    /// The state after one byte, unless the byte is refused. A search that takes many steps checks
    /// [the limits](Self::check_limits) once, at its end.
    #[inline]
    pub fn step(&mut self, state: State, byte: u8) -> Option<State> {
        self.reads(state).bytes.contains(byte).then(|| self.follow(state, byte))
    }

    /// As [`Automaton::try_run`], less the check of [the limits](Self::check_limits).
    pub fn run(&mut self, mut state: State, bytes: &[u8]) -> Result<State, Refusal> {
        let mut offset = 0;
        while let rest @ &[byte, ..] = &bytes[offset..] {
            let read = self.skip_literal(state, rest).or_else(|| Some((self.step(state, byte)?, 1)));
            let (next, count) = read.ok_or(Refusal { offset, state })?;
            (state, offset) = (next, offset + count);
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
    #[inline]
    pub fn check_limits(&self) -> Result<(), TooComplex> {
        let bytes = self.stacks.bytes() + self.states.len() * 80 + self.threads.len() * 4 + self.run_links.len() * 32;
        if bytes > MEMORY_LIMIT || self.space.work > WORK_LIMIT { Err(TooComplex) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn has_shape(&self, shape: &Arc<Shape>) -> bool {
        Arc::ptr_eq(&self.shape, shape)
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
}
