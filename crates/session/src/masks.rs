//! The vocabulary at one step: its map, its groups, and a window onto its tokens.

use maskscope_matcher::Mask;
use maskscope_vocab::TokenId;

use crate::{
    Error, GroupCount, MaskChange, MaskView, Session, Show, Token, TokenGroup, TokenPage, TokenQuery, TokenRow, text,
};

impl Session {
    /// A token, ready to be shown. Any id will do.
    pub fn token(&self, id: TokenId) -> Token {
        let bytes = self.vocabulary().bytes(id);
        let display = if bytes.is_empty() { format!("⟨unused {}⟩", id.0) } else { text::visible(bytes) };
        let group = if self.cursor.is_stop(id) { TokenGroup::Stop } else { self.prepared.group(id) };
        Token { id, display, bytes: bytes.to_vec(), group }
    }

    /// Whether `token` is allowed after `prefix`.
    pub fn allows(&mut self, prefix: &[TokenId], token: TokenId) -> Result<bool, Error> {
        self.cursor.seek(prefix)?;
        Ok(self.cursor.after(token)?.is_some())
    }

    /// The length of a raw mask.
    pub fn mask_words(&self) -> usize {
        self.cursor.binding.vocab_size.div_ceil(32)
    }

    /// Overwrites `words` with the mask after `prefix`, in XGrammar's layout: token `i` is bit `i % 32` of word
    /// `i / 32`.
    ///
    /// # Panics
    ///
    /// If `words` is not [`Session::mask_words`] long.
    pub fn fill_mask(&mut self, prefix: &[TokenId], words: &mut [u32]) -> Result<(), Error> {
        assert_eq!(words.len(), self.mask_words(), "the buffer must be as long as a mask");
        self.cursor.seek(prefix)?;
        self.cursor.fill_mask(words)
    }

    /// The whole vocabulary after `prefix`.
    pub fn mask(&mut self, prefix: &[TokenId]) -> Result<MaskView, Error> {
        let (mask, before) = self.mask_and_previous(prefix)?;
        let mut groups = TokenGroup::ALL.map(|group| GroupCount { group, allowed: 0, total: 0 });
        for (id, group) in (0..).zip(self.groups()) {
            let count = &mut groups[group as usize];
            count.total += 1;
            count.allowed += u32::from(mask.contains(TokenId(id)));
        }
        let change = before.map(|before| MaskChange {
            newly_allowed: count_only_in(&mask, &before),
            newly_masked: count_only_in(&before, &mask),
        });
        let bits = mask.to_bytes();
        Ok(MaskView {
            size: mask.vocab_size(),
            allowed: mask.count() as u32,
            mask_crc32: crc32fast::hash(&bits),
            bits,
            groups: groups.into_iter().filter(|count| count.total > 0).collect(),
            change,
        })
    }

    /// A window onto the tokens after `prefix`.
    pub fn tokens(&mut self, prefix: &[TokenId], query: &TokenQuery) -> Result<TokenPage, Error> {
        let (mask, before) = self.mask_and_previous(prefix)?;
        let changed = |id| before.as_ref().is_some_and(|before| before.contains(id) != mask.contains(id));
        let shown = |id| match query.show {
            Show::Allowed => mask.contains(id),
            Show::Masked => !mask.contains(id),
            Show::All => true,
            Show::NewlyAllowed => mask.contains(id) && changed(id),
            Show::NewlyMasked => !mask.contains(id) && changed(id),
        };
        let search = Search::new(&query.search);
        let mut ranked: [Vec<TokenId>; Search::RANKS] = Default::default();
        for (id, group) in (0..).map(TokenId).zip(self.groups()) {
            if query.group.is_none_or(|wanted| wanted == group)
                && shown(id)
                && let Some(rank) = search.rank(id, self.vocabulary().bytes(id))
            {
                ranked[rank].push(id);
            }
        }
        let window = ranked.iter().flatten().skip(query.offset).take(query.limit);
        Ok(TokenPage {
            total: ranked.iter().map(Vec::len).sum(),
            offset: query.offset,
            rows: window
                .map(|&id| TokenRow { token: self.token(id), allowed: mask.contains(id), changed: changed(id) })
                .collect(),
        })
    }

    /// The group of every id in a mask.
    pub(crate) fn groups(&self) -> Vec<TokenGroup> {
        let mut groups = self.prepared.groups().to_vec();
        groups.resize(self.cursor.binding.vocab_size, TokenGroup::Padding);
        for stop in &self.cursor.binding.stop_tokens {
            groups[stop.0 as usize] = TokenGroup::Stop;
        }
        groups
    }

    fn mask_and_previous(&mut self, prefix: &[TokenId]) -> Result<(Mask, Option<Mask>), Error> {
        let mut mask_after = |tokens| self.cursor.seek(tokens).and_then(|()| self.cursor.mask());
        let before = prefix.split_last().map(|(_, earlier)| mask_after(earlier)).transpose()?;
        Ok((mask_after(prefix)?, before))
    }
}

fn count_only_in(mask: &Mask, other: &Mask) -> u32 {
    mask.words().iter().zip(other.words()).map(|(word, other)| (word & !other).count_ones()).sum()
}

/// What a user typed to find tokens.
struct Search {
    id: Option<TokenId>,
    /// Ways to read the search as bytes: as typed, and as the list shows tokens. There is none for `#ID`.
    readings: Vec<Vec<u8>>,
}

impl Search {
    const RANKS: usize = 4;

    fn new(typed: &str) -> Self {
        let id = |digits: &str| digits.trim().parse().ok().map(TokenId);
        if let Some(id) = typed.trim().strip_prefix('#').and_then(id) {
            return Self { id: Some(id), readings: Vec::new() };
        }
        let mut readings = vec![typed.as_bytes().to_vec(), unescape(typed)];
        readings.dedup();
        Self { id: id(typed), readings }
    }

    /// 0 for the very token, 1 for the id, 2 for a token that starts so, 3 for one that holds the text.
    fn rank(&self, id: TokenId, bytes: &[u8]) -> Option<usize> {
        let by_text = self.readings.iter().filter_map(|text| match text.len() {
            0 => Some(0),
            _ if bytes == text => Some(0),
            length => {
                let start = bytes.windows(length).position(|window| window.eq_ignore_ascii_case(text))?;
                Some(if start == 0 { 2 } else { 3 })
            }
        });
        by_text.chain((self.id == Some(id)).then_some(1)).min()
    }
}

/// Undoes [`text::visible`], and the `Ġ` and `▁` with which tokenizer files write a space.
fn unescape(typed: &str) -> Vec<u8> {
    let spellings =
        [("␣", " "), ("Ġ", " "), ("▁", " "), ("⏎", "\n"), ("\\n", "\n"), ("⇥", "\t"), ("\\t", "\t"), ("\\r", "\r")];
    let text = spellings.iter().fold(typed.to_owned(), |text, (shown, meant)| text.replace(shown, meant));
    let mut parts = text.split("\\x");
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([&[byte], rest.as_bytes()].concat()),
            None => bytes.extend([b"\\x", part.as_bytes()].concat()),
        }
    }
    bytes
}
