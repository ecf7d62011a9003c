//! Finds the tokens whose bytes a state reads.
//!
//! Walking the token trie is always right, and quick for a state that reads few bytes. Free text, runs of one class and
//! the openings of recursive rules are answered from the index's tables. Any other state that reads much of the
//! vocabulary takes its mask from one that it soon leads to, or else from a sweep. Each `try_` method adds nothing, and
//! gives `None`, where it does not fit.

use std::sync::Arc;

use maskscope_grammar::{Expr, ExprId};
use rustc_hash::FxHashMap;

use super::walk::ANY_LEAD;
use super::{MaskCache, Recipe};
use crate::automaton::{ClassId, Opening, Run, StackId};
use crate::index::{OpeningTable, RunTable, ScanTable, Trie};
use crate::mask::Bits;
use crate::{Automaton, State, TokenIndex};

/// A run that can be left by more bytes is no cheaper than a sweep.
const MAX_EXIT_BYTES: usize = 32;
/// Preparing this many of a run's tails costs as much as a sweep. More are prepared once so many sweeps were needed.
const TAILS_FOR_A_SWEEP: usize = 4_000;
const MAX_EXIT_TAILS: usize = 24_000;
/// A state that reads fewer bytes than this is not free text.
const FREE_TEXT_BYTES: usize = 200;
/// Words that are unlikely to mean anything special. A state that reads one reads much of the vocabulary.
const PROBES: [&[u8]; 3] = [b"qzqz", b"QZQZ", b" qzqz"];

/// What is kept between searches. Holding the index's tables here spares taking its lock.
#[derive(Default)]
pub(super) struct Workspace {
    /// An empty recipe with room to grow.
    pub(super) spare: Recipe,
    /// Whether two states read the same texts, as far as is known.
    pub(super) alike: FxHashMap<(State, State), bool>,
    run_tables: FxHashMap<ClassId, Option<Arc<RunTable>>>,
    scan_tables: FxHashMap<ExprId, Arc<ScanTable>>,
    opening_tables: FxHashMap<Opening, Option<Arc<OpeningTable>>>,
    other_threads: Vec<StackId>,
    /// How many sweeps this grammar has needed.
    sweeps: usize,
}

pub(super) struct Search<'a> {
    pub(super) index: &'a TokenIndex,
    pub(super) automaton: &'a mut Automaton,
    pub(super) cache: &'a mut MaskCache,
    pub(super) found: Recipe,
}

impl Search<'_> {
    pub(super) fn add_state(&mut self, state: State, may_borrow: bool) {
        if self.try_free_text(state).or_else(|| self.try_opening(state)).is_none() {
            let rest = self.add_runs(state);
            if self.try_wide(rest, may_borrow).is_none() {
                self.walk(&self.index.trie, Trie::ROOT, rest, &ANY_LEAD);
            }
        }
        for &token in &self.index.oversized {
            if self.automaton.run(state, self.index.vocabulary().bytes(token)).is_ok() {
                self.found.tokens.push(token);
            }
        }
    }

    pub(super) fn add_own_set(&mut self, set: Bits) {
        self.cache.bytes += size_of_val(&set[..]);
        self.found.sets.push(set);
    }

    /// Answers for the whole state if one of its threads is scanning free text.
    fn try_free_text(&mut self, state: State) -> Option<()> {
        if self.automaton.next_bytes(state).len() < FREE_TEXT_BYTES {
            return None;
        }
        (0..self.automaton.threads(state).len()).find_map(|position| {
            let (expr, at) = self.automaton.position(self.automaton.threads(state)[position]);
            let table = self.scan_table(expr)?;
            let scan = table.scan(self.index, at)?;
            self.found.sets.push(scan.inside.clone());
            self.walk(&scan.others, Trie::ROOT, state, &ANY_LEAD);
            Some(())
        })
    }

    /// Answers for the whole state if a recursive rule opens there.
    fn try_opening(&mut self, state: State) -> Option<()> {
        let opening = self.automaton.opening(state)?;
        let MaskCache { workspace, bytes, .. } = self.cache;
        let load = || self.index.opening_table(self.automaton, opening).inspect(|table| *bytes += table.bytes_used());
        let table = workspace.opening_tables.entry(opening).or_insert_with(load).clone()?;
        let after = self.automaton.after_opening(state)?;
        self.found.sets.push(table.inside.clone());
        self.walk(&table.tails, Trie::ROOT, after, &ANY_LEAD);
        Some(())
    }

    /// Answers for the threads that are in runs, and gives the state of the others.
    fn add_runs(&mut self, state: State) -> State {
        let count = self.automaton.threads(state).len();
        self.cache.workspace.other_threads.clear();
        for position in 0..count {
            let thread = self.automaton.threads(state)[position];
            if self.try_run(thread).is_none() {
                self.cache.workspace.other_threads.push(thread);
            }
        }
        let others = &self.cache.workspace.other_threads;
        if others.len() == count { state } else { self.automaton.subset(others) }
    }

    /// Answers for a thread if it is at the start of a run with few ways out.
    fn try_run(&mut self, thread: StackId) -> Option<()> {
        let class = self.automaton.run_class(thread)?;
        let Run { length, exits } = self.automaton.follow_run(thread, class, self.index.longest())?;
        let exits = exits.into_iter().map(|(leads, exit)| (leads, exit, self.automaton.next_bytes(exit)));
        let exits: Vec<_> = exits.collect();
        if exits.iter().any(|(.., bytes)| bytes.len() > MAX_EXIT_BYTES) {
            return None;
        }
        let table = self.run_table(class)?;
        let mut all_bytes = exits.iter().flat_map(|(.., bytes)| bytes.iter());
        let affordable = MAX_EXIT_TAILS.min(TAILS_FOR_A_SWEEP * (1 + self.cache.workspace.sweeps));
        all_bytes.try_fold(affordable, |left, byte| left.checked_sub(table.exit_count(self.index, byte)))?;
        for (leads, exit, bytes) in exits {
            let leads = if leads == (1..=u8::MAX) { ANY_LEAD } else { leads };
            for byte in bytes.iter().filter(|&byte| table.exit_count(self.index, byte) > 0) {
                self.walk(table.exits(self.index, byte), Trie::ROOT, exit, &leads);
            }
        }
        self.found.sets.push(table.inside(self.index, length).clone());
        Some(())
    }

    /// Answers for a state that reads ordinary words.
    fn try_wide(&mut self, state: State, may_borrow: bool) -> Option<()> {
        let (probe, later) = PROBES.iter().find_map(|probe| Some((probe, self.automaton.run(state, probe).ok()?)))?;
        let settles = may_borrow && later != state && self.automaton.run(later, probe) == Ok(later);
        settles.then(|| self.try_difference(state, later)).flatten().or_else(|| {
            let swept = self.index.sweep(state, |state, byte| self.automaton.step(state, byte))?;
            self.cache.workspace.sweeps += 1;
            self.add_own_set(swept.read);
            Some(())
        })
    }

    pub(super) fn run_table(&mut self, class: ClassId) -> Option<Arc<RunTable>> {
        let MaskCache { workspace, bytes, .. } = self.cache;
        let load = || {
            *bytes += 16 * size_of_val(&self.index.all[..]);
            self.index.run_table(self.automaton.decoder(class))
        };
        workspace.run_tables.entry(class).or_insert_with(load).clone()
    }

    fn scan_table(&mut self, expr: ExprId) -> Option<Arc<ScanTable>> {
        let Expr::Machine(machine) = self.automaton.grammar().expr(expr) else { return None };
        let load = || self.index.scan_table(machine);
        let fits = machine.states.len() <= ScanTable::MAX_STATES;
        fits.then(|| self.cache.workspace.scan_tables.entry(expr).or_insert_with(load).clone())
    }
}
