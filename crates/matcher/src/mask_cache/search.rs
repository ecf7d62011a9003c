//! Finds the tokens whose bytes a state reads.
//!
//! Walking the token trie is always right, and quick for a state that reads few bytes. For those that read much of the
//! vocabulary there are three shortcuts through the index's tables: free text, a run of one class, and a prefix that
//! leads into such a run. Each `try_` method adds nothing, and gives `None`, where its shortcut does not fit.

use std::sync::Arc;

use maskscope_grammar::{Expr, ExprId};
use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use super::Pool;
use crate::automaton::{ClassId, Run, StackId};
use crate::index::{RunPrefix, RunTable, ScanTable, Trie};
use crate::mask::Bits;
use crate::{Automaton, State, TokenIndex};

/// A run that can be left by more bytes, or through more tails, is no cheaper than a walk of the whole trie.
const MAX_EXIT_BYTES: usize = 32;
const MAX_EXIT_TAILS: usize = 24_000;
/// With no more tails than this, no cheaper way is looked for.
const FEW_TAILS: usize = 4_000;
/// A state that reads fewer bytes than this is not free text.
const FREE_TEXT_BYTES: usize = 200;
/// A state that reads fewer bytes than this falls off the trie soon enough.
const WIDE_BYTES: usize = 48;
/// Bytes that are unlikely to mean anything special, and so show where ordinary text leads.
const PROBES: [u8; 3] = *b"qZ~";

/// What is kept between searches. Holding the index's tables here spares taking its lock.
#[derive(Default)]
pub(super) struct Workspace {
    run_tables: FxHashMap<ClassId, Arc<RunTable>>,
    scan_tables: FxHashMap<ExprId, Arc<ScanTable>>,
    other_threads: Vec<StackId>,
}

pub(super) struct Search<'a> {
    pub(super) index: &'a TokenIndex,
    pub(super) automaton: &'a mut Automaton,
    pub(super) pool: &'a mut Pool,
    pub(super) workspace: &'a mut Workspace,
}

impl Search<'_> {
    pub(super) fn add_state(&mut self, state: State) {
        if self.try_free_text(state).is_none() {
            let rest = self.add_runs(state);
            if self.try_run_prefix(rest).is_none() {
                self.walk(&self.index.trie, rest);
            }
        }
        for &token in &self.index.oversized {
            if self.automaton.run(state, self.index.vocabulary().bytes(token)).is_ok() {
                self.pool.tokens.push(token);
            }
        }
    }

    fn walk(&mut self, trie: &Trie<TokenId>, state: State) {
        let tokens = &mut self.pool.tokens;
        trie.walk(self.automaton, state, &mut |token| tokens.push(token));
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
            self.pool.sets.push(scan.inside.clone());
            self.walk(&scan.others, state);
            Some(())
        })
    }

    /// Answers for the threads that are in runs, and gives the state of the others.
    fn add_runs(&mut self, state: State) -> State {
        let count = self.automaton.threads(state).len();
        self.workspace.other_threads.clear();
        for position in 0..count {
            let thread = self.automaton.threads(state)[position];
            if self.try_run(thread).is_none() {
                self.workspace.other_threads.push(thread);
            }
        }
        let others = &self.workspace.other_threads;
        if others.len() == count { state } else { self.automaton.subset(others) }
    }

    /// Answers for a thread if it is at the start of a run with few ways out.
    fn try_run(&mut self, thread: StackId) -> Option<()> {
        let class = self.automaton.run_class(thread)?;
        let table = self.run_table(class);
        let run = self.automaton.follow_run(thread, class, table.longest())?;
        let (length, tails) = (run.length, self.count_tails(&table, &run));
        // A run that no token can outlast may leave out fewer tokens than it has tails.
        let outside = (length == u8::MAX && tails > FEW_TAILS).then(|| table.outside(self.index)).flatten();
        match outside.filter(|outside| outside.len() < tails) {
            Some(outside) => {
                let alone = self.automaton.subset(&[thread]);
                self.walk(outside, alone);
            }
            None if tails <= MAX_EXIT_TAILS => self.walk_tails(&table, run),
            None => return None,
        }
        self.pool.sets.push(table.inside(self.index, length).clone());
        Some(())
    }

    fn count_tails(&self, table: &RunTable, run: &Run) -> usize {
        let count = |&(_, exit): &(_, State)| match self.automaton.next_bytes(exit) {
            bytes if bytes.len() > MAX_EXIT_BYTES => usize::MAX,
            bytes => bytes.iter().map(|byte| table.exit_count(self.index, byte)).sum(),
        };
        run.exits.iter().map(count).fold(0, usize::saturating_add)
    }

    /// Adds the tokens that start in a run and leave it.
    fn walk_tails(&mut self, table: &RunTable, run: Run) {
        let tokens = &mut self.pool.tokens;
        for (lengths, exit) in run.exits {
            for byte in self.automaton.next_bytes(exit).iter() {
                table.exits(self.index, byte).walk(self.automaton, exit, &mut |(token, length)| {
                    if lengths.contains(&length) {
                        tokens.push(token);
                    }
                });
            }
        }
    }

    /// Answers for a state that most text leads from into an endless run of most of the vocabulary.
    fn try_run_prefix(&mut self, state: State) -> Option<()> {
        let bytes = Some(self.automaton.next_bytes(state)).filter(|bytes| bytes.len() >= WIDE_BYTES)?;
        let class = PROBES.into_iter().filter(|&byte| bytes.contains(byte)).find_map(|byte| {
            let next = self.automaton.follow(state, byte);
            self.automaton.endless_class(next)
        })?;
        let table = self.run_table(class);
        let outside = table.outside(self.index)?;
        let mut inside = Bits::from(&table.inside(self.index, u8::MAX)[..]);
        let words = Arc::get_mut(&mut inside)?;
        self.walk(outside, state);
        RunPrefix::new(self.index, self.automaton, class, words).clear_refused(state);
        self.pool.add_own_set(inside);
        Some(())
    }

    fn run_table(&mut self, class: ClassId) -> Arc<RunTable> {
        let load = || {
            self.pool.set_bytes += 16 * size_of_val(&self.index.all[..]);
            self.index.run_table(self.automaton.decoder(class))
        };
        self.workspace.run_tables.entry(class).or_insert_with(load).clone()
    }

    fn scan_table(&mut self, expr: ExprId) -> Option<Arc<ScanTable>> {
        let Expr::Machine(machine) = self.automaton.grammar().expr(expr) else { return None };
        let load = || self.index.scan_table(machine);
        let fits = machine.states.len() <= ScanTable::MAX_STATES;
        fits.then(|| self.workspace.scan_tables.entry(expr).or_insert_with(load).clone())
    }
}
