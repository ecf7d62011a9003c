//! A flat trie of byte strings, and the walk that runs an automaton over all of them at once.

use std::ops::Range;

use crate::{Automaton, State};

/// Keys are at most this long, which bounds recursion and lets a length fit a byte.
pub(super) const MAX_KEY: usize = 255;

/// A node's children are adjacent, and so are all the values at or beneath it.
pub(crate) struct Trie<T> {
    nodes: Vec<Node>,
    /// The byte that leads to each node. Kept apart, so that choosing among children reads little memory.
    labels: Vec<u8>,
    values: Vec<T>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    first_child: u32,
    first_value: u32,
    value_count: u32,
    child_count: u16,
    depth: u8,
}

impl<T: Copy> Trie<T> {
    pub(super) const ROOT: usize = 0;

    pub(super) fn new<'a>(entries: impl IntoIterator<Item = (&'a [u8], T)>) -> Self {
        // Most comparisons end within the first eight bytes, which are compared as one number.
        let head =
            |key: &[u8]| key.iter().zip((0..8).rev()).fold(0, |head, (&byte, at)| head | u64::from(byte) << (8 * at));
        let mut entries: Vec<_> = entries.into_iter().map(|(key, value)| (head(key), key, value)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.cmp(b.1)));
        let (keys, values): (Vec<_>, _) = entries.into_iter().map(|(_, key, value)| (key, value)).unzip();
        let mut trie = Self { nodes: vec![Node::default()], labels: vec![0], values };
        trie.fill(Self::ROOT, &keys);
        trie.nodes.shrink_to_fit();
        trie
    }

    /// Completes a node whose `first_value` and `depth` are set, from the sorted keys at or beneath it.
    fn fill(&mut self, index: usize, keys: &[&[u8]]) {
        let Node { first_value, depth, .. } = self.nodes[index];
        let at = usize::from(depth);
        let own = keys.iter().take_while(|key| key.len() == at).count();
        let (first_child, mut start) = (self.nodes.len(), first_value + own as u32);
        for group in keys[own..].chunk_by(|a, b| a[at] == b[at]) {
            self.nodes.push(Node {
                first_value: start,
                value_count: group.len() as u32,
                depth: depth + 1,
                ..Node::default()
            });
            self.labels.push(group[0][at]);
            start += group.len() as u32;
        }
        let child_count = (self.nodes.len() - first_child) as u16;
        self.nodes[index] =
            Node { first_child: first_child as u32, first_value, value_count: own as u32, child_count, depth };
        for child in self.children(index) {
            let Node { first_value: start, value_count: beneath, .. } = self.nodes[child];
            self.fill(child, &keys[(start - first_value) as usize..][..beneath as usize]);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    pub(super) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn bytes_used(&self) -> usize {
        self.nodes.len() * (size_of::<Node>() + 1) + size_of_val(&self.values[..])
    }

    #[inline]
    pub(super) fn children(&self, index: usize) -> Range<usize> {
        let node = &self.nodes[index];
        node.first_child as usize..node.first_child as usize + usize::from(node.child_count)
    }

    #[inline]
    pub(super) fn label(&self, index: usize) -> u8 {
        self.labels[index]
    }

    pub(super) fn depth(&self, index: usize) -> usize {
        self.nodes[index].depth.into()
    }

    /// The values whose key ends at a node.
    #[inline]
    pub(super) fn values_at(&self, index: usize) -> &[T] {
        let node = &self.nodes[index];
        &self.values[node.first_value as usize..][..node.value_count as usize]
    }

    /// The values whose key passes through a node, or ends there.
    pub(super) fn values_from(&self, index: usize) -> &[T] {
        let mut last = index;
        while let Some(child) = self.children(last).next_back() {
            last = child;
        }
        let end = self.nodes[last].first_value + self.nodes[last].value_count;
        &self.values[self.nodes[index].first_value as usize..end as usize]
    }

    pub(super) fn get(&self, key: &[u8]) -> &[T] {
        let child = |node, &byte| self.children(node).find(|&child| self.label(child) == byte);
        key.iter().try_fold(Self::ROOT, child).map_or(&[], |node| self.values_at(node))
    }

    /// Reports every value whose key the automaton reads from `state`.
    pub(crate) fn walk(&self, automaton: &mut Automaton, state: State, found: &mut impl FnMut(T)) {
        self.walk_from(Self::ROOT, automaton, state, found);
    }

    fn walk_from(&self, index: usize, automaton: &mut Automaton, state: State, found: &mut impl FnMut(T)) {
        let reads = *automaton.reads(state);
        let children = self.children(index);
        let labels = &self.labels[children.clone()];
        let skipped = if labels.len() > 8 { labels.partition_point(|&label| label < reads.low) } else { 0 };
        for (child, &byte) in children.zip(labels).skip(skipped) {
            if byte > reads.high {
                break;
            }
            if reads.bytes.contains(byte) {
                self.values_at(child).iter().copied().for_each(&mut *found);
                // A leaf needs no next state, which spares building most of them.
                if self.nodes[child].child_count > 0 {
                    let next = automaton.follow(state, byte);
                    self.walk_from(child, automaton, next, found);
                }
            }
        }
    }
}
