//! Finds the tokens whose bytes a state reads, and remembers the answer in a compact form.
//!
//! A state's tokens are the union of its threads' tokens. Threads that read much of the vocabulary are answered from
//! the index's tables; the others walk the token trie together, and soon fall off it.

use std::ops::Range;
use std::sync::Arc;

use maskscope_grammar::{Expr, ExprId};
use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use crate::automaton::{ClassId, Run, StackId};
use crate::index::{LeadIn, RunTable, ScanTable};
use crate::mask::{self, Bits};
use crate::{Automaton, State, TokenIndex};

/// Recipes can be found again, so all are dropped once they have grown past this.
const RECIPE_BYTES: usize = 32 << 20;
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

/// A mask as the union of prepared sets and single tokens. Both are ranges of the pools in [`Recipes`].
#[derive(Clone)]
struct Recipe {
    sets: Range<u32>,
    tokens: Range<u32>,
}

pub(crate) struct Recipes {
    index: Arc<TokenIndex>,
    by_state: FxHashMap<State, Recipe>,
    sets: Vec<Bits>,
    tokens: Vec<TokenId>,
    /// Memory in sets that were made for one recipe, or that tables held here may have taken.
    own_bytes: usize,
    run_tables: FxHashMap<ClassId, Arc<RunTable>>,
    scan_tables: FxHashMap<ExprId, Arc<ScanTable>>,
    narrow_threads: Vec<StackId>,
}

impl Recipes {
    pub(crate) fn new(index: Arc<TokenIndex>) -> Self {
        let (by_state, sets, tokens, run_tables, scan_tables, narrow_threads) = Default::default();
        Self { index, by_state, sets, tokens, own_bytes: 0, run_tables, scan_tables, narrow_threads }
    }

    /// Overwrites `words` with the tokens whose bytes `state` reads.
    pub(crate) fn fill(&mut self, automaton: &mut Automaton, state: State, words: &mut [u32]) {
        let recipe = self.by_state.get(&state).cloned().unwrap_or_else(|| self.add(automaton, state));
        self.write(&recipe, words);
    }

    fn write(&self, recipe: &Recipe, words: &mut [u32]) {
        let mut sets = self.sets[recipe.sets.start as usize..recipe.sets.end as usize].iter();
        let first = sets.next().map_or(&[][..], |set| &set[..set.len().min(words.len())]);
        words[..first.len()].copy_from_slice(first);
        words[first.len()..].fill(0);
        sets.for_each(|set| mask::unite(words, set));
        for &token in &self.tokens[recipe.tokens.start as usize..recipe.tokens.end as usize] {
            mask::set(words, token);
        }
    }

    fn add(&mut self, automaton: &mut Automaton, state: State) -> Recipe {
        if self.own_bytes + self.tokens.len() * 4 + self.by_state.len() * 64 > RECIPE_BYTES {
            *self = Self::new(self.index.clone());
        }
        let (first_set, first_token) = (self.sets.len(), self.tokens.len());
        if !self.add_free_text(automaton, state) {
            self.add_threads(automaton, state);
        }
        for &token in &self.index.oversized {
            if automaton.run(state, self.index.vocabulary().bytes(token)).is_ok() {
                self.tokens.push(token);
            }
        }
        let recipe_so_far = |this: &Self| Recipe {
            sets: first_set as u32..this.sets.len() as u32,
            tokens: first_token as u32..this.tokens.len() as u32,
        };
        // A long list is larger and slower than one more set.
        if self.tokens.len() - first_token > self.index.all.len() {
            let mut words = vec![0; self.index.all.len()];
            self.write(&recipe_so_far(self), &mut words);
            self.own_bytes += size_of_val(&words[..]);
            self.tokens.truncate(first_token);
            self.sets.truncate(first_set);
            self.sets.push(words.into());
        }
        let recipe = recipe_so_far(self);
        self.by_state.insert(state, recipe.clone());
        recipe
    }

    /// Answers for the whole state if one of its threads is scanning free text.
    fn add_free_text(&mut self, automaton: &mut Automaton, state: State) -> bool {
        if automaton.next_bytes(state).len() < FREE_TEXT_BYTES {
            return false;
        }
        for position in 0..automaton.threads(state).len() {
            let (expr, at) = automaton.position(automaton.threads(state)[position]);
            let Expr::Machine(machine) = automaton.grammar().expr(expr) else { continue };
            if machine.states.len() > ScanTable::MAX_STATES {
                continue;
            }
            let table = self.scan_tables.entry(expr).or_insert_with(|| self.index.scan_table(machine));
            if let Some(scan) = table.scan(&self.index, at) {
                self.sets.push(scan.inside.clone());
                scan.others.walk(automaton, state, &mut |token| self.tokens.push(token));
                return true;
            }
        }
        false
    }

    fn add_threads(&mut self, automaton: &mut Automaton, state: State) {
        let count = automaton.threads(state).len();
        self.narrow_threads.clear();
        for position in 0..count {
            let thread = automaton.threads(state)[position];
            if self.add_run(automaton, thread).is_none() {
                self.narrow_threads.push(thread);
            }
        }
        let rest = if self.narrow_threads.len() == count { state } else { automaton.subset(&self.narrow_threads) };
        if self.add_lead_in(automaton, rest).is_none() {
            self.index.trie.walk(automaton, rest, &mut |token| self.tokens.push(token));
        }
    }

    /// Answers for a state that most text leads from into an endless run of most of the vocabulary.
    fn add_lead_in(&mut self, automaton: &mut Automaton, state: State) -> Option<()> {
        let bytes = Some(automaton.next_bytes(state)).filter(|bytes| bytes.len() >= WIDE_BYTES)?;
        let class = PROBES.into_iter().filter(|&byte| bytes.contains(byte)).find_map(|byte| {
            let next = automaton.follow(state, byte);
            automaton.endless_class(next)
        })?;
        let table = self.run_table(automaton, class);
        table.outside(&self.index)?.walk(automaton, state, &mut |token| self.tokens.push(token));
        let mut inside = Bits::from(&table.inside(&self.index, u8::MAX)[..]);
        LeadIn::new(&self.index, automaton, class, Arc::get_mut(&mut inside)?).clear_refused(state);
        self.own_bytes += size_of_val(&inside[..]);
        self.sets.push(inside);
        Some(())
    }

    fn run_table(&mut self, automaton: &Automaton, class: ClassId) -> Arc<RunTable> {
        let load = || {
            self.own_bytes += 16 * size_of_val(&self.index.all[..]);
            self.index.run_table(automaton.decoder(class))
        };
        self.run_tables.entry(class).or_insert_with(load).clone()
    }

    /// Answers for a thread if it is at the start of a run with few ways out.
    fn add_run(&mut self, automaton: &mut Automaton, thread: StackId) -> Option<()> {
        let class = automaton.run_class(thread)?;
        let (table, index) = (self.run_table(automaton, class), &*self.index);
        let Run { length, exits } = automaton.follow_run(thread, class, table.longest())?;
        let count_tails = |&(_, exit): &(_, State)| match automaton.next_bytes(exit) {
            bytes if bytes.len() > MAX_EXIT_BYTES => usize::MAX,
            bytes => bytes.iter().map(|byte| table.exit_count(index, byte)).sum(),
        };
        let tails = exits.iter().map(count_tails).fold(0, usize::saturating_add);
        // A run that no token can outlast may leave out fewer tokens than it has tails.
        let outside = (length == u8::MAX && tails > FEW_TAILS).then(|| table.outside(index)).flatten();
        if let Some(outside) = outside.filter(|outside| outside.len() < tails) {
            self.sets.push(table.inside(index, length).clone());
            let alone = automaton.subset(&[thread]);
            outside.walk(automaton, alone, &mut |token| self.tokens.push(token));
            return Some(());
        }
        if tails > MAX_EXIT_TAILS {
            return None;
        }
        self.sets.push(table.inside(index, length).clone());
        for (lengths, exit) in exits {
            for byte in automaton.next_bytes(exit).iter() {
                table.exits(index, byte).walk(automaton, exit, &mut |(token, length)| {
                    if lengths.contains(&length) {
                        self.tokens.push(token);
                    }
                });
            }
        }
        Some(())
    }
}
