//! A flat trie of tokens, or of their tails.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use maskscope_vocab::TokenId;

/// Keys are at most this long, which bounds recursion and lets a length fit a byte.
pub(super) const MAX_KEY: usize = 255;

/// With fewer keys beneath it a node is as quickly walked as looked up, and with more its table is too slow to build.
const TABLED_KEYS: Range<usize> = 12..2_000;

/// A node's children are adjacent. So are all the nodes beneath it, and all the entries at or beneath it.
pub(crate) struct Trie {
    id: TrieId,
    nodes: Vec<Node>,
    /// The byte that leads to each node. Kept apart, so that choosing among children reads little memory.
    labels: Vec<u8>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TrieId(u64);

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) token: TokenId,
    /// For the tail of a token that starts in a run, the characters before it.
    pub(crate) lead: u8,
}

#[derive(Clone, Copy, Default)]
struct Node {
    first_child: u32,
    first_entry: u32,
    entry_count: u32,
    child_count: u16,
    depth: u8,
    is_tabled: bool,
}

impl Trie {
    pub(crate) const ROOT: usize = 0;

    pub(super) fn new<'a>(entries: impl IntoIterator<Item = (&'a [u8], Entry)>) -> Self {
        static BUILT: AtomicU64 = AtomicU64::new(0);
        // Most comparisons end within the first eight bytes, which are compared as one number.
        let head =
            |key: &[u8]| key.iter().zip((0..8).rev()).fold(0, |head, (&byte, at)| head | u64::from(byte) << (8 * at));
        let mut entries: Vec<_> = entries.into_iter().map(|(key, entry)| (head(key), key, entry)).collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| (a.1, a.2.token).cmp(&(b.1, b.2.token))));
        let (keys, entries): (Vec<_>, _) = entries.into_iter().map(|(_, key, entry)| (key, entry)).unzip();
        let id = TrieId(BUILT.fetch_add(1, Ordering::Relaxed));
        let mut trie = Self { id, nodes: vec![Node::default()], labels: vec![0], entries };
        trie.fill(Self::ROOT, &keys);
        trie.nodes.shrink_to_fit();
        trie
    }

    /// Whole tokens, with their bytes.
    pub(super) fn of_tokens<'a>(tokens: impl IntoIterator<Item = (&'a [u8], TokenId)>) -> Self {
        Self::new(tokens.into_iter().map(|(bytes, token)| (bytes, Entry { token, lead: 0 })))
    }

    /// Completes a node whose `first_entry` and `depth` are set, from the sorted keys at or beneath it.
    fn fill(&mut self, index: usize, keys: &[&[u8]]) {
        let Node { first_entry, depth, .. } = self.nodes[index];
        let at = usize::from(depth);
        let own = keys.iter().take_while(|key| key.len() == at).count();
        let (first_child, mut start) = (self.nodes.len(), first_entry + own as u32);
        for group in keys[own..].chunk_by(|a, b| a[at] == b[at]) {
            self.nodes.push(Node {
                first_entry: start,
                entry_count: group.len() as u32,
                depth: depth + 1,
                ..Node::default()
            });
            self.labels.push(group[0][at]);
            start += group.len() as u32;
        }
        self.nodes[index] = Node {
            first_child: first_child as u32,
            first_entry,
            entry_count: own as u32,
            child_count: (self.nodes.len() - first_child) as u16,
            depth,
            is_tabled: TABLED_KEYS.contains(&(keys.len() - own)),
        };
        for child in self.children(index) {
            let Node { first_entry: start, entry_count: beneath, .. } = self.nodes[child];
            self.fill(child, &keys[(start - first_entry) as usize..][..beneath as usize]);
        }
    }

    pub(super) fn id(&self) -> TrieId {
        self.id
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn bytes_used(&self) -> usize {
        self.nodes.len() * (size_of::<Node>() + 1) + size_of_val(&self.entries[..])
    }

    #[inline]
    pub(crate) fn children(&self, index: usize) -> Range<usize> {
        let node = &self.nodes[index];
        node.first_child as usize..node.first_child as usize + usize::from(node.child_count)
    }

    #[inline]
    pub(crate) fn child(&self, index: usize, byte: u8) -> Option<usize> {
        let children = self.children(index);
        self.labels[children.clone()].binary_search(&byte).ok().map(|position| children.start + position)
    }

    #[inline]
    pub(crate) fn is_worth_a_table(&self, index: usize) -> bool {
        self.nodes[index].is_tabled
    }

    #[inline]
    pub(crate) fn label(&self, index: usize) -> u8 {
        self.labels[index]
    }

    #[inline]
    pub(crate) fn labels(&self, nodes: Range<usize>) -> &[u8] {
        &self.labels[nodes]
    }

    pub(super) fn depth(&self, index: usize) -> usize {
        self.nodes[index].depth.into()
    }

    #[inline]
    pub(crate) fn entries(&self, range: Range<usize>) -> &[Entry] {
        &self.entries[range]
    }

    /// The entries whose key ends at a node.
    #[inline]
    pub(crate) fn ending_at(&self, index: usize) -> Range<usize> {
        let node = &self.nodes[index];
        node.first_entry as usize..(node.first_entry + node.entry_count) as usize
    }

    /// The entries whose key passes through a node, or ends there.
    pub(crate) fn passing(&self, index: usize) -> Range<usize> {
        let mut last = index;
        while let Some(child) = self.children(last).next_back() {
            last = child;
        }
        self.ending_at(index).start..self.ending_at(last).end
    }

    /// The entries with exactly this key, by ascending token.
    pub(super) fn get(&self, key: &[u8]) -> &[Entry] {
        let node = key.iter().try_fold(Self::ROOT, |node, &byte| self.child(node, byte));
        node.map_or(&[], |node| self.entries(self.ending_at(node)))
    }
}
