//! A vocabulary, with what is prepared once for it.

use std::sync::{Arc, OnceLock};

use maskscope_matcher::TokenIndex;
use maskscope_vocab::{TokenId, Vocabulary};

use crate::TokenGroup;

/// A loaded tokenizer. Clones share all preparation, so keep one across sessions.
#[derive(Clone)]
pub struct Tokenizer(Option<Arc<Prepared>>);

impl Tokenizer {
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self(Some(Prepared::new(vocabulary)))
    }

    /// The `bytes` vocabulary. Each session adds its own family's markers.
    pub fn bytes() -> Self {
        Self(None)
    }

    /// `None` for [`Tokenizer::bytes`], whose tokens depend on the family.
    pub fn vocabulary(&self) -> Option<&Arc<Vocabulary>> {
        self.0.as_ref().map(|prepared| &prepared.vocabulary)
    }

    /// The index that its sessions share, for Maskscope's own crates.
    #[doc(hidden)]
    pub fn index(&self) -> Arc<TokenIndex> {
        self.prepared(&[]).index()
    }

    pub(crate) fn prepared(&self, markers: &[&str]) -> Arc<Prepared> {
        self.0.clone().unwrap_or_else(|| Prepared::new(Vocabulary::builtin(markers)))
    }
}

impl std::fmt::Debug for Tokenizer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Tokenizer").field(&self.vocabulary()).finish()
    }
}

/// A vocabulary, and the tables that are built for it on first use.
pub struct Prepared {
    pub vocabulary: Arc<Vocabulary>,
    index: OnceLock<Arc<TokenIndex>>,
    groups: OnceLock<Vec<TokenGroup>>,
    by_bytes: OnceLock<Vec<TokenId>>,
}

impl Prepared {
    fn new(vocabulary: Vocabulary) -> Arc<Self> {
        let vocabulary = Arc::new(vocabulary);
        Arc::new(Self { vocabulary, index: OnceLock::new(), groups: OnceLock::new(), by_bytes: OnceLock::new() })
    }

    pub fn index(&self) -> Arc<TokenIndex> {
        self.index.get_or_init(|| Arc::new(TokenIndex::new(self.vocabulary.clone()))).clone()
    }

    /// Each token's group. Stop tokens belong to a session, so none is marked here.
    pub fn groups(&self) -> &[TokenGroup] {
        self.groups.get_or_init(|| (0..self.vocabulary.len() as u32).map(|id| self.group(TokenId(id))).collect())
    }

    /// The tokens with which `text` can start, shortest first.
    pub fn starts_of(&self, text: &[u8]) -> Vec<TokenId> {
        let bytes = |token: &TokenId| self.vocabulary.bytes(*token);
        let mut rest = &self.by_bytes.get_or_init(|| {
            let mut tokens: Vec<_> = (0..self.vocabulary.len() as u32).map(TokenId).collect();
            tokens.sort_by_key(bytes);
            tokens
        })[..];
        let mut found = Vec::new();
        for head in (1..=text.len()).map(|length| &text[..length]) {
            rest = &rest[rest.partition_point(|token| bytes(token) < head)..];
            if !rest.first().is_some_and(|token| bytes(token).starts_with(head)) {
                break;
            }
            found.extend(rest.iter().take_while(|token| bytes(token) == head));
        }
        found
    }

    pub fn group(&self, token: TokenId) -> TokenGroup {
        match self.vocabulary.bytes(token) {
            [] => TokenGroup::Padding,
            _ if self.vocabulary.is_special(token) => TokenGroup::Special,
            bytes => group_of_text(bytes),
        }
    }
}

/// Spaces around a word do not count, since most vocabularies attach one to it.
fn group_of_text(bytes: &[u8]) -> TokenGroup {
    let Ok(text) = std::str::from_utf8(bytes) else { return TokenGroup::PartialUtf8 };
    let core = text.trim_ascii();
    let all = |test: fn(&u8) -> bool| core.as_bytes().iter().all(test);
    if core.is_empty() {
        TokenGroup::Whitespace
    } else if !core.is_ascii() {
        TokenGroup::NonAscii
    } else if all(u8::is_ascii_alphabetic) {
        TokenGroup::Letters
    } else if all(u8::is_ascii_digit) {
        TokenGroup::Digits
    } else if all(|byte| byte.is_ascii_punctuation() || byte.is_ascii_whitespace()) {
        TokenGroup::Punctuation
    } else if all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace()) {
        TokenGroup::Mixed
    } else {
        TokenGroup::Control
    }
}
