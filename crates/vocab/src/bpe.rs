//! Byte-pair encoding.
//!
//! The `tokenizers` crate copies each merge and finds three ids for it, which is most of the time and memory that
//! loading a large vocabulary would take. Here a merge is only a way to cut its result. The tests hold this model to
//! that crate's.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::TokenId;
use crate::lexicon::{Lexicon, Place};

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
    pub(crate) lexicon: Lexicon,
    /// For each entry, the highest rank of a merge that gives it.
    last_ranks: Vec<Option<u32>>,
    /// By rank.
    cuts: Vec<Cut>,
    options: Options,
}

struct Cut {
    left_bytes: u32,
    /// The next lower rank with the same result.
    earlier: Option<u32>,
}

/// An entry of the word being merged. Those that are left form a list.
struct Part {
    entry: Option<Place>,
    before: usize,
    after: usize,
    /// The rank and result of joining it with the next.
    merge: Option<(u32, Place)>,
}

impl Bpe {
    /// `merges` come in the order of their ranks.
    pub(crate) fn new<'a>(
        lexicon: Lexicon,
        merges: impl Iterator<Item = (&'a str, &'a str)>,
        options: Options,
    ) -> Result<Self, String> {
        let (mut last_ranks, mut cuts, mut joined) = (vec![None; lexicon.listing.len()], Vec::new(), String::new());
        for ((left, right), rank) in merges.zip(0..) {
            let result = join(left, right, &options, &mut joined).and_then(|joined| lexicon.find(joined));
            let result = result.ok_or_else(|| format!("the merge of {left:?} and {right:?} gives no token"))?;
            cuts.push(Cut { left_bytes: left.len() as u32, earlier: last_ranks[result].replace(rank) });
        }
        Ok(Self { lexicon, last_ranks, cuts, options })
    }

    pub(crate) fn encode(&self, word: &str) -> Result<Vec<TokenId>, String> {
        let entries = match self.lexicon.find(word).filter(|_| self.options.prefers_whole_words && !word.is_empty()) {
            Some(whole) => vec![whole],
            None => self.merge(self.characters(word)?),
        };
        Ok(entries.into_iter().map(|place| self.lexicon.listing.id(place)).collect())
    }

    fn characters(&self, word: &str) -> Result<Vec<Place>, String> {
        let Options { unknown, fuses_unknown, prefix, suffix, .. } = &self.options;
        // An unknown token is written only at the next entry, so bytes that fall back in between come before it.
        let (mut entries, mut owed, mut marked) = (Vec::with_capacity(word.len()), None, String::new());
        for (start, character) in word.char_indices() {
            let end = start + character.len_utf8();
            marked.clear();
            marked.extend([if start > 0 { prefix } else { "" }, &word[start..end]]);
            marked.push_str(if end == word.len() { suffix } else { "" });
            if let Some(entry) = self.lexicon.find(&marked) {
                entries.extend(owed.take().into_iter().chain([entry]));
            } else if let Some(bytes) = self.as_bytes(&marked) {
                entries.extend(bytes);
            } else if let Some(name) = unknown {
                let entry = self.lexicon.find(name).ok_or_else(|| format!("the vocabulary lacks its `{name}`"))?;
                entries.extend(owed.replace(entry).filter(|_| !fuses_unknown));
            }
        }
        entries.extend(owed);
        Ok(entries)
    }

    fn as_bytes(&self, text: &str) -> Option<Vec<Place>> {
        let entry = |byte| self.lexicon.find(&format!("<0x{byte:02X}>"));
        self.options.falls_back_to_bytes.then(|| text.bytes().map(entry).collect())?
    }

    /// Joins the neighbours of lowest rank, the leftmost first, until none can be joined.
    fn merge(&self, entries: Vec<Place>) -> Vec<Place> {
        let part = |(at, entry): (usize, _)| Part {
            entry: Some(entry),
            before: at.wrapping_sub(1),
            after: at + 1,
            merge: None,
        };
        let mut parts: Vec<_> = entries.into_iter().enumerate().map(part).collect();
        let mut joined = String::new();
        let mut weigh = |parts: &mut [Part], at: usize| {
            let right = parts.get(parts.get(at)?.after).and_then(|right| right.entry);
            parts[at].merge = self.merge_of(parts[at].entry?, right, &mut joined);
            parts[at].merge.map(|(rank, _)| Reverse((rank, at)))
        };
        let mut queue: BinaryHeap<_> = (0..parts.len()).filter_map(|at| weigh(&mut parts, at)).collect();
        while let Some(Reverse((rank, at))) = queue.pop() {
            let Some((_, result)) = parts[at].merge.filter(|merge| merge.0 == rank) else { continue };
            let right = parts[at].after;
            (parts[right].entry, parts[right].merge) = (None, None);
            let after = parts[right].after;
            (parts[at].entry, parts[at].after) = (Some(result), after);
            if let Some(next) = parts.get_mut(after) {
                next.before = at;
            }
            queue.extend([parts[at].before, at].into_iter().filter_map(|at| weigh(&mut parts, at)));
        }
        parts.into_iter().filter_map(|part| part.entry).collect()
    }

    /// The rank and result of joining two entries. If the file lists that merge twice, the later counts.
    fn merge_of(&self, left: Place, right: Option<Place>, joined: &mut String) -> Option<(u32, Place)> {
        let [left, right] = [left, right?].map(|place| self.lexicon.listing.text(place));
        let result = self.lexicon.find(join(left, right, &self.options, joined)?)?;
        let cut = |rank: &u32| &self.cuts[*rank as usize];
        let mut ranks = std::iter::successors(self.last_ranks[result], |rank| cut(rank).earlier);
        Some((ranks.find(|rank| cut(rank).left_bytes as usize == left.len())?, result))
    }
}

fn join<'a>(left: &str, right: &str, options: &Options, joined: &'a mut String) -> Option<&'a str> {
    joined.clear();
    joined.push_str(left);
    joined.push_str(if options.prefix.is_empty() { right } else { right.strip_prefix(&options.prefix)? });
    Some(joined)
}
