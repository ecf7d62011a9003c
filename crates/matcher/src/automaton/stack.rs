//! Interned parser stacks: what remains to be matched.
//!
//! Equal stacks have equal ids, which is what lets a lazy DFA close its loops. Stacks that agree at the top share
//! that part and fork beneath it, so an ambiguous grammar costs a polynomial, not an exponential, number of them.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use maskscope_grammar::ExprId;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::State;

/// How deep two stacks are folded together. Beneath this they stay apart, which costs speed but changes no answer.
const FOLD_DEPTH: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StackId(u32);

impl StackId {
    /// Nothing remains: the output may stop.
    pub(super) const DONE: Self = Self(0);
}

/// A position within a piece of the grammar, and what follows the piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub(super) expr: ExprId,
    /// Bytes of a literal, parts of a sequence or rounds of a repeat that are done; the state of a class or machine.
    pub(super) at: u32,
    pub(super) parent: StackId,
}

#[derive(Clone, Copy)]
pub(super) enum Stack {
    Done,
    Frame(Frame),
    /// Any of several stacks.
    Fork(ForkId),
    /// The callers of a left-recursive piece. The list grows while the piece is entered, and leads back to itself.
    Callers(ForkId),
}

impl Stack {
    #[inline]
    fn top(self) -> Option<Frame> {
        match self {
            Self::Frame(frame) => Some(frame),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct ForkId(u32);

struct Entry {
    stack: Stack,
    /// The state that matches this stack, once it is known.
    state: Option<State>,
    visit: u32,
    /// The first frame that was pushed on it. Most stacks get no other, which spares a lookup.
    first_above: Option<StackId>,
}

pub(super) struct Stacks {
    entries: Vec<Entry>,
    /// The frames that are not the first on their parent.
    frames: HashTable<StackId>,
    /// Each list that was ever united, with the result.
    unions: FxHashMap<Box<[StackId]>, StackId>,
    branches: Vec<Vec<StackId>>,
    listed: usize,
}

impl Stacks {
    pub(super) fn new() -> Self {
        let mut entries = Vec::with_capacity(2048);
        add(&mut entries, Stack::Done);
        let frames = HashTable::with_capacity(1700);
        Self { entries, frames, unions: FxHashMap::default(), branches: Vec::new(), listed: 0 }
    }

    /// Roughly the memory in use.
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.entries.len() * 64 + self.unions.len() * 64 + self.listed * 4
    }

    #[inline]
    pub(super) fn get(&self, id: StackId) -> Stack {
        self.entries[id.0 as usize].stack
    }

    #[inline]
    pub(super) fn top(&self, id: StackId) -> Option<Frame> {
        self.get(id).top()
    }

    pub(super) fn branches(&self, fork: ForkId) -> &[StackId] {
        &self.branches[fork.0 as usize]
    }

    #[inline]
    pub(super) fn state(&mut self, id: StackId) -> &mut Option<State> {
        &mut self.entries[id.0 as usize].state
    }

    /// Marks a stack with the number of a visit, and says whether the mark is new.
    pub(super) fn visit(&mut self, id: StackId, visit: u32) -> bool {
        std::mem::replace(&mut self.entries[id.0 as usize].visit, visit) != visit
    }

    #[inline]
    pub(super) fn push(&mut self, expr: ExprId, at: u32, parent: StackId) -> StackId {
        let frame = Frame { expr, at, parent };
        let fresh = StackId(self.entries.len() as u32);
        let first = *self.entries[parent.0 as usize].first_above.get_or_insert(fresh);
        if first == fresh {
            add(&mut self.entries, Stack::Frame(frame))
        } else if self.top(first) == Some(frame) {
            first
        } else {
            self.push_another(frame)
        }
    }

    fn push_another(&mut self, frame: Frame) -> StackId {
        let top = |id: &StackId| self.entries[id.0 as usize].stack.top();
        let rehash = |id: &StackId| top(id).map_or(0, |top| FxBuildHasher.hash_one(top));
        let slot = self.frames.entry(FxBuildHasher.hash_one(frame), |id| top(id) == Some(frame), rehash);
        *slot.or_insert_with(|| add(&mut self.entries, Stack::Frame(frame))).get()
    }

    pub(super) fn open_callers(&mut self, first: StackId) -> StackId {
        let fork = self.new_fork(vec![first]);
        add(&mut self.entries, Stack::Callers(fork))
    }

    pub(super) fn add_caller(&mut self, callers: StackId, caller: StackId) {
        if let Stack::Callers(fork) = self.get(callers) {
            self.branches[fork.0 as usize].push(caller);
            self.listed += 1;
        }
    }

    /// The stack that stands for any of `stacks`, which must not be empty.
    #[inline]
    pub(super) fn unite(&mut self, stacks: &[StackId]) -> StackId {
        match stacks {
            [only] => *only,
            _ => self.unite_within(stacks, FOLD_DEPTH),
        }
    }

    /// Joins the stacks that have the same top position, and sorts the rest by position.
    pub(super) fn fold(&mut self, stacks: &mut Vec<StackId>) {
        self.fold_within(stacks, FOLD_DEPTH);
    }

    fn unite_within(&mut self, stacks: &[StackId], depth: usize) -> StackId {
        if let Some(&known) = self.unions.get(stacks) {
            return known;
        }
        let mut flat = Vec::with_capacity(stacks.len());
        for &id in stacks {
            match self.get(id) {
                Stack::Fork(fork) => flat.extend_from_slice(self.branches(fork)),
                _ => flat.push(id),
            }
        }
        self.fold_within(&mut flat, depth);
        let united = match (&flat[..], self.unions.get(&flat[..])) {
            ([only], _) | (_, Some(only)) => *only,
            _ => {
                let fork = self.new_fork(flat.clone());
                let id = add(&mut self.entries, Stack::Fork(fork));
                self.unions.insert(flat.into(), id);
                id
            }
        };
        self.listed += stacks.len();
        self.unions.insert(stacks.into(), united);
        united
    }

    fn fold_within(&mut self, stacks: &mut Vec<StackId>, depth: usize) {
        if stacks.len() < 2 {
            return;
        }
        let position = |this: &Self, id| this.top(id).map(|frame| (frame.expr, frame.at));
        stacks.sort_unstable_by_key(|&id| (position(self, id), id));
        stacks.dedup();
        let (mut kept, mut next) = (0, 0);
        while let Some(&id) = stacks.get(next) {
            let here = position(self, id).filter(|_| depth > 0);
            let alike = stacks[next + 1..].iter().take_while(|&&other| here.is_some() && position(self, other) == here);
            let end = next + 1 + alike.count();
            stacks[kept] = match here {
                Some((expr, at)) if end - next > 1 => {
                    let frames = stacks[next..end].iter().filter_map(|&id| self.top(id));
                    let parents: Vec<_> = frames.map(|frame| frame.parent).collect();
                    let parent = self.unite_within(&parents, depth - 1);
                    self.push(expr, at, parent)
                }
                _ => id,
            };
            (kept, next) = (kept + 1, end);
        }
        stacks.truncate(kept);
    }

    fn new_fork(&mut self, branches: Vec<StackId>) -> ForkId {
        self.listed += 2 * branches.len();
        self.branches.push(branches);
        ForkId(self.branches.len() as u32 - 1)
    }
}

fn add(entries: &mut Vec<Entry>, stack: Stack) -> StackId {
    entries.push(Entry { stack, state: None, visit: 0, first_above: None });
    StackId(entries.len() as u32 - 1)
}
