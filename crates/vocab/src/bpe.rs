//! Byte-pair encoding over ids.
//!
//! The `tokenizers` crate takes its merges as owned strings and keeps each entry twice, which is most of the time and
//! memory that loading a large vocabulary would take. The tests hold this model to that crate's.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::TokenId;

/// Each entry, as the file spells it, with its id.
pub(crate) type Ids = FxHashMap<Box<str>, TokenId>;

#[derive(Default)]
pub(crate) struct Options {
    /// Stands for a character that has no entry. Without one, such a character is dropped.
    pub(crate) unknown: Option<String>,
    pub(crate) fuses_unknown: bool,
    /// Whether a character that has no entry is first tried as entries like `<0xC3>`.
    pub(crate) falls_back_to_bytes: bool,
    /// Whether a word that is an entry stays whole, whatever the merges would make of it.
    pub(crate) prefers_whole_words: bool,
    /// Marks every entry that does not start its word.
    pub(crate) prefix: String,
    /// Marks the entry that ends its word.
    pub(crate) suffix: String,
}

pub(crate) struct Bpe {
    pub(crate) ids: Ids,
    /// For a pair of neighbours, the merge's rank and its result.
    merges: FxHashMap<(TokenId, TokenId), (u32, TokenId)>,
    options: Options,
}

/// A token of the word being merged. Those that are left form a list.
struct Part {
    token: Option<TokenId>,
    before: usize,
    after: usize,
}

impl Bpe {
    /// `merges` come in the order of their ranks.
    pub(crate) fn new<'a>(
        ids: Ids,
        merges: impl ExactSizeIterator<Item = (&'a str, &'a str)>,
        options: Options,
    ) -> Result<Self, String> {
        let mut by_pair = FxHashMap::with_capacity_and_hasher(merges.len(), Default::default());
        let mut joined = String::new();
        for ((left, right), rank) in merges.zip(0..) {
            let find = |joined: &mut String| {
                joined.clear();
                joined.extend([left, right.get(options.prefix.len()..)?]);
                Some(((*ids.get(left)?, *ids.get(right)?), *ids.get(joined.as_str())?))
            };
            let (pair, result) = find(&mut joined)
                .ok_or_else(|| format!("the merge of {left:?} and {right:?} needs a token that is missing"))?;
            by_pair.insert(pair, (rank, result));
        }
        Ok(Self { ids, merges: by_pair, options })
    }

    pub(crate) fn encode(&self, word: &str) -> Result<Vec<TokenId>, String> {
        match self.ids.get(word).filter(|_| self.options.prefers_whole_words && !word.is_empty()) {
            Some(&whole) => Ok(vec![whole]),
            None => Ok(self.merge(self.characters(word)?)),
        }
    }

    fn characters(&self, word: &str) -> Result<Vec<TokenId>, String> {
        let Options { unknown, fuses_unknown, prefix, suffix, .. } = &self.options;
        // An unknown token is written only at the next entry, so bytes that fall back in between come before it.
        let (mut tokens, mut owed, mut entry) = (Vec::with_capacity(word.len()), None, String::new());
        for (start, character) in word.char_indices() {
            let end = start + character.len_utf8();
            entry.clear();
            entry.extend([if start > 0 { prefix } else { "" }, &word[start..end]]);
            entry.push_str(if end == word.len() { suffix } else { "" });
            if let Some(&token) = self.ids.get(entry.as_str()) {
                tokens.extend(owed.take().into_iter().chain([token]));
            } else if let Some(bytes) = self.as_bytes(&entry) {
                tokens.extend(bytes);
            } else if let Some(name) = unknown {
                let token = self.ids.get(name.as_str()).ok_or_else(|| format!("the vocabulary lacks its `{name}`"))?;
                tokens.extend(owed.replace(*token).filter(|_| !fuses_unknown));
            }
        }
        tokens.extend(owed);
        Ok(tokens)
    }

    fn as_bytes(&self, entry: &str) -> Option<Vec<TokenId>> {
        let token = |byte| self.ids.get(format!("<0x{byte:02X}>").as_str()).copied();
        self.options.falls_back_to_bytes.then(|| entry.bytes().map(token).collect())?
    }

    /// Joins the neighbours of lowest rank, the leftmost first, until none can be joined.
    fn merge(&self, tokens: Vec<TokenId>) -> Vec<TokenId> {
        let part = |(at, token): (usize, _)| Part { token: Some(token), before: at.wrapping_sub(1), after: at + 1 };
        let mut parts: Vec<_> = tokens.into_iter().enumerate().map(part).collect();
        let merge_at = |parts: &[Part], at: usize| {
            let left = parts.get(at)?;
            self.merges.get(&(left.token?, parts.get(left.after)?.token?)).copied()
        };
        let candidate = |parts: &[Part], at| merge_at(parts, at).map(|(rank, _)| Reverse((rank, at)));
        let mut queue: BinaryHeap<_> = (0..parts.len()).filter_map(|at| candidate(&parts, at)).collect();
        while let Some(Reverse((rank, at))) = queue.pop() {
            let Some((_, result)) = merge_at(&parts, at).filter(|merge| merge.0 == rank) else { continue };
            let right = parts[at].after;
            let after = parts[right].after;
            (parts[at].token, parts[at].after, parts[right].token) = (Some(result), after, None);
            if let Some(next) = parts.get_mut(after) {
                next.before = at;
            }
            queue.extend([parts[at].before, at].into_iter().filter_map(|at| candidate(&parts, at)));
        }
        parts.into_iter().filter_map(|part| part.token).collect()
    }
}
