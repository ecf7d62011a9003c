//! What is prepared once for a vocabulary, and shared by every grammar.

mod opening_table;
mod run_table;
mod scan_table;
mod split;
mod sweep;
mod trie;

use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use maskscope_grammar::Machine;
use maskscope_vocab::{TokenId, Vocabulary};
use rustc_hash::FxHashMap;

pub(crate) use self::opening_table::OpeningTable;
pub(crate) use self::run_table::RunTable;
use self::scan_table::ByteEdges;
pub(crate) use self::scan_table::ScanTable;
use self::sweep::{Parents, Swept};
use self::trie::MAX_KEY;
pub(crate) use self::trie::{Entry, Trie};
use crate::automaton::{Automaton, Decoder, Opening, Outline};
use crate::mask::{self, Bits};

/// Tables are rebuilt on demand, so all are dropped once they have grown past this.
const TABLE_BYTES: usize = 64 << 20;

/// A vocabulary arranged for masking. Build one for each vocabulary, and share it between programs and threads.
pub struct TokenIndex {
    vocabulary: Arc<Vocabulary>,
    pub(crate) trie: Trie,
    parents: Parents,
    /// Tokens too long for the trie, which are tried one by one.
    pub(crate) oversized: Vec<TokenId>,
    /// Every token that has bytes.
    pub(crate) all: Bits,
    /// For each count up to the greatest, the trie's tokens that touch no more characters.
    at_most: Vec<Bits>,
    /// For each byte, the trie's edges that it labels, as (parent, child); edges from the root are left out.
    inner_edges: Vec<Vec<(u32, u32)>>,
    tables: Mutex<Tables>,
    table_bytes: AtomicUsize,
}

#[derive(Default)]
struct Tables {
    runs: FxHashMap<Decoder, Option<Arc<RunTable>>>,
    scans: FxHashMap<ByteEdges, Arc<ScanTable>>,
    openings: FxHashMap<Outline, Option<Arc<OpeningTable>>>,
}

impl TokenIndex {
    pub fn new(vocabulary: Arc<Vocabulary>) -> Self {
        let ids = (0..vocabulary.len() as u32).map(TokenId).filter(|&id| !vocabulary.bytes(id).is_empty());
        let mut all = vec![0; vocabulary.len().div_ceil(32)];
        ids.clone().for_each(|id| mask::set(&mut all, id));
        let (fitting, oversized): (Vec<_>, _) = ids.partition(|&id| vocabulary.bytes(id).len() <= MAX_KEY);
        let at_most = by_characters(&vocabulary, &fitting);
        let trie = Trie::of_tokens(fitting.into_iter().map(|id| (vocabulary.bytes(id), id)));
        let mut inner_edges = vec![Vec::new(); 256];
        for parent in 1..trie.node_count() {
            for child in trie.children(parent) {
                inner_edges[usize::from(trie.label(child))].push((parent as u32, child as u32));
            }
        }
        let (tables, table_bytes) = Default::default();
        let parents = Parents::new(&trie);
        Self { vocabulary, trie, parents, oversized, all: all.into(), at_most, inner_edges, tables, table_bytes }
    }

    pub fn vocabulary(&self) -> &Arc<Vocabulary> {
        &self.vocabulary
    }

    /// The token with exactly these bytes. Of several, the one with the greatest id.
    pub(crate) fn find(&self, bytes: &[u8]) -> Option<TokenId> {
        let oversized = self.oversized.iter().filter(|&&id| self.vocabulary.bytes(id) == bytes);
        self.trie.get(bytes).iter().map(|entry| &entry.token).chain(oversized).next_back().copied()
    }

    /// The most characters that a token of the trie touches.
    pub(crate) fn longest(&self) -> u8 {
        (self.at_most.len() - 1) as u8
    }

    /// The trie's tokens that a small automaton reads, unless it has too many states.
    pub(crate) fn sweep<S: Copy + Eq + Hash>(&self, start: S, step: impl FnMut(S, u8) -> Option<S>) -> Option<Swept> {
        self.parents.sweep(&self.trie, self.all.len(), start, step)
    }

    pub(crate) fn run_table(&self, decoder: &Decoder) -> Option<Arc<RunTable>> {
        let mut tables = self.tables();
        if let Some(table) = tables.runs.get(decoder) {
            return table.clone();
        }
        self.charge(2 * decoder.bytes_used());
        tables.runs.entry(decoder.clone()).or_insert(RunTable::new(self, decoder).map(Arc::new)).clone()
    }

    pub(crate) fn scan_table(&self, machine: &Machine) -> Arc<ScanTable> {
        let edges = ByteEdges::of(machine);
        self.tables().scans.entry(edges).or_insert_with_key(|edges| Arc::new(ScanTable::new(self, edges))).clone()
    }

    /// The lock is not held while a table is built, since an ambiguous rule may take long.
    pub(crate) fn opening_table(&self, automaton: &mut Automaton, opening: Opening) -> Option<Arc<OpeningTable>> {
        let outline = automaton.outline(opening)?;
        if let Some(table) = self.tables().openings.get(&outline) {
            return table.clone();
        }
        let start = automaton.start_of_opening(opening)?;
        let table = OpeningTable::new(self, automaton, start).map(Arc::new);
        self.charge(64 + outline.bytes_used() + table.as_ref().map_or(0, |table| table.bytes_used()));
        self.tables().openings.insert(outline, table.clone());
        table
    }

    /// The trie's tokens that are not in `inside`, unless they are too many to try at each step.
    fn few_others(&self, inside: &[u32]) -> Option<Trie> {
        let others: Vec<_> = self.all.iter().zip(inside).map(|(all, inside)| all & !inside).collect();
        let others: Vec<_> = mask::tokens(&others).map(|token| (self.vocabulary.bytes(token), token)).collect();
        (others.len() <= 256 + self.vocabulary.len() / 16).then(|| {
            let trie = Trie::of_tokens(others.into_iter().filter(|(bytes, _)| bytes.len() <= MAX_KEY));
            self.charge(trie.bytes_used());
            trie
        })
    }

    /// Counts memory that a table has taken.
    fn charge(&self, bytes: usize) {
        self.table_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        if self.table_bytes.load(Ordering::Relaxed) > TABLE_BYTES {
            self.table_bytes.store(0, Ordering::Relaxed);
            *tables = Tables::default();
        }
        tables
    }
}

/// How many characters start in `bytes`.
fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&byte| byte & 0xC0 != 0x80).count()
}

fn by_characters(vocabulary: &Vocabulary, tokens: &[TokenId]) -> Vec<Bits> {
    let mut groups = vec![Vec::new(); 2];
    for &token in tokens {
        let count = characters(vocabulary.bytes(token));
        groups.resize(groups.len().max(count + 1), Vec::new());
        groups[count].push(token);
    }
    let mut so_far: Bits = vec![0; vocabulary.len().div_ceil(32)].into();
    let add = |group: Vec<TokenId>| {
        group.into_iter().for_each(|token| mask::set(Arc::make_mut(&mut so_far), token));
        so_far.clone()
    };
    groups.into_iter().map(add).collect()
}
