//! How the tokens beneath one node of a trie meet a run that starts there, as `"The` and `",` meet a string.

use maskscope_vocab::TokenId;

use super::trie::{Entry, Trie};
use super::{TokenIndex, characters};
use crate::automaton::Decoder;

pub(crate) struct Split {
    /// The tokens that stay within the run, by the characters that they touch, and those counts.
    inside: (Vec<TokenId>, Vec<u8>),
    /// The others, from their first character that is not of the class.
    pub(crate) tails: Trie,
}

impl Split {
    pub(super) fn new(index: &TokenIndex, decoder: &Decoder, trie: &Trie, node: usize) -> Self {
        let (mut inside, mut tails, mut waiting) = (Vec::new(), Vec::new(), Vec::from_iter(trie.children(node)));
        while let Some(next) = waiting.pop() {
            waiting.extend(trie.children(next));
            for &Entry { token, .. } in trie.entries(trie.ending_at(next)) {
                // Every key is the end of its token.
                let bytes = index.vocabulary.bytes(token);
                let rest = &bytes[bytes.len() - (trie.depth(next) - trie.depth(node))..];
                let read = |at, (offset, &byte)| decoder.read(at, byte).map(|(_, next)| next).ok_or((offset, at));
                match rest.iter().enumerate().try_fold(0, read) {
                    Ok(_) => inside.push((token, characters(rest) as u8)),
                    Err((end, 0)) => tails.push((&rest[end..], Entry { token, lead: characters(&rest[..end]) as u8 })),
                    Err(_) => {}
                }
            }
        }
        inside.sort_unstable_by_key(|&(token, touched)| (touched, token));
        let tails = Trie::new(tails);
        index.charge(size_of::<Self>() + size_of_val(&inside[..]) + tails.bytes_used());
        Self { inside: inside.into_iter().unzip(), tails }
    }

    /// The tokens that stay inside a run of `length` characters.
    pub(crate) fn inside(&self, length: u8) -> &[TokenId] {
        let (tokens, counts) = &self.inside;
        &tokens[..counts.partition_point(|&count| count <= length)]
    }
}
