//! Runs the automaton down a trie, and so over all of its keys at once.

use std::ops::RangeInclusive;

use super::Recipe;
use super::search::Search;
use crate::State;
use crate::index::{Entry, Trie};

/// Which entries count, by the characters before their key.
pub(super) type Leads = RangeInclusive<u8>;

pub(super) const ANY_LEAD: Leads = 0..=u8::MAX;

impl Search<'_> {
    /// Adds the tokens beneath `node` whose keys go on in a way that `state` reads.
    pub(super) fn walk(&mut self, trie: &Trie, node: usize, state: State, leads: &Leads) {
        let reads = *self.automaton.reads(state);
        if reads.low == reads.high && self.try_literal(trie, node, state, leads).is_some() {
            return;
        }
        let children = trie.children(node);
        let labels = trie.labels(children.clone());
        let skipped = if labels.len() > 8 { labels.partition_point(|&label| label < reads.low) } else { 0 };
        for (child, &byte) in children.zip(labels).skip(skipped) {
            if byte > reads.high {
                break;
            }
            if reads.bytes.contains(byte) {
                self.enter(trie, child, state, leads);
            }
        }
    }

    /// Adds the tokens at and beneath a node whose byte `state` reads.
    #[inline]
    pub(super) fn enter(&mut self, trie: &Trie, node: usize, state: State, leads: &Leads) {
        self.found.add_entries(trie.entries(trie.ending_at(node)), leads);
        // A leaf needs no next state, which spares building most of them.
        if !trie.children(node).is_empty() {
            let next = self.automaton.follow(state, trie.label(node));
            self.go_on(trie, node, next, leads);
        }
    }

    #[inline]
    fn go_on(&mut self, trie: &Trie, node: usize, state: State, leads: &Leads) {
        if !(trie.is_worth_a_table(node) && *leads == ANY_LEAD && self.try_split(trie, node, state).is_some()) {
            self.walk(trie, node, state, leads);
        }
    }

    /// Goes down the rest of a literal, and builds no state for its bytes.
    fn try_literal(&mut self, trie: &Trie, mut node: usize, state: State, leads: &Leads) -> Option<()> {
        let (rest, after) = self.automaton.lone_literal(state)?;
        for &byte in rest {
            let Some(child) = trie.child(node, byte) else { return Some(()) };
            node = child;
            self.found.add_entries(trie.entries(trie.ending_at(node)), leads);
        }
        if !trie.children(node).is_empty() {
            let next = self.automaton.resume(after);
            self.go_on(trie, node, next, leads);
        }
        Some(())
    }

    /// Answers for all beneath a node at which a run starts. A split counts leads anew, so none may matter so far.
    #[inline(never)]
    fn try_split(&mut self, trie: &Trie, node: usize, state: State) -> Option<()> {
        let (class, length, (leads, exit)) = self.automaton.lone_run(state, self.index.longest())?;
        let split = self.run_table(class)?.split(self.index, trie, node);
        self.found.tokens.extend_from_slice(split.inside(length));
        self.walk(&split.tails, Trie::ROOT, exit, &leads);
        Some(())
    }
}

impl Recipe {
    #[inline]
    fn add_entries(&mut self, entries: &[Entry], leads: &Leads) {
        self.tokens.extend(entries.iter().filter(|entry| leads.contains(&entry.lead)).map(|entry| entry.token));
    }
}
