//! The loaded vocabulary.

use serde::{Deserialize, Serialize};

use crate::encoder::{Encoder, Place};
use crate::files::File;
use crate::{Chat, EncodeError, LoadError};

/// The name under which cases ask for [`Vocabulary::builtin`].
pub const BUILTIN_NAME: &str = "bytes";

const BUILTIN_STOP: &str = "<|stop|>";

/// The most tokens that a vocabulary, padding included, may have.
pub const MAX_TOKENS: usize = 1 << 21;

/// A position in the tokenizer's vocabulary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TokenId(pub u32);

/// A tokenizer as a vLLM server's grammar engine sees it.
pub struct Vocabulary {
    pub(crate) pieces: Pieces,
    pub(crate) special: Vec<TokenId>,
    pub(crate) listed: Vec<TokenId>,
    pub(crate) added: Vec<TokenId>,
    pub(crate) eos: Option<TokenId>,
    pub(crate) stops: Vec<TokenId>,
    pub(crate) model_size: usize,
    pub(crate) caveats: Vec<&'static str>,
    pub(crate) encoder: Encoder,
    pub(crate) chat: Chat,
}

impl Vocabulary {
    /// Loads a tokenizer from `(file name, contents)` pairs: one file of tokens, and any of the config files.
    ///
    /// Config files are known by their names. The file of tokens may have any name.
    pub fn from_files(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Result<Self, LoadError> {
        let files = files.iter().map(|(name, bytes)| File { name: name.as_ref(), bytes: bytes.as_ref() });
        crate::load::load(&files.collect::<Vec<_>>())
    }

    /// The `bytes` vocabulary: the 256 bytes, then `markers`, then a stop token, which alone is special.
    pub fn builtin(markers: &[&str]) -> Self {
        let mut pieces: Vec<Vec<u8>> = (0..=u8::MAX).map(|byte| vec![byte]).collect();
        for marker in markers.iter().filter(|&&marker| marker.len() > 1 && marker != BUILTIN_STOP) {
            if !pieces.iter().any(|piece| piece == marker.as_bytes()) {
                pieces.push(marker.as_bytes().to_vec());
            }
        }
        let stop = [TokenId(pieces.len() as u32)];
        pieces.push(BUILTIN_STOP.into());
        let added = (256..=stop[0].0).map(TokenId).collect();
        Self {
            added,
            listed: stop.to_vec(),
            ..Self::from_pieces(pieces).with_special_tokens(&stop).with_stop_tokens(&stop)
        }
    }

    /// A vocabulary of exactly these tokens, none special, which encodes by longest match.
    pub fn from_pieces(tokens: Vec<Vec<u8>>) -> Self {
        let mut pieces = Pieces::default();
        for token in &tokens {
            pieces.push_with(|bytes| bytes.extend_from_slice(token));
        }
        let (model_size, encoder) = (tokens.len(), Encoder::longest_match(tokens));
        let (special, listed, added, stops, caveats, chat) = Default::default();
        Self { pieces, special, listed, added, eos: None, stops, model_size, caveats, encoder, chat }
    }

    /// Replaces the special tokens.
    #[must_use]
    pub fn with_special_tokens(mut self, tokens: &[TokenId]) -> Self {
        self.special = tokens.to_vec();
        self.special.sort();
        self
    }

    /// Replaces the stop tokens.
    #[must_use]
    pub fn with_stop_tokens(mut self, tokens: &[TokenId]) -> Self {
        self.stops = tokens.to_vec();
        self
    }

    /// The highest token id plus one.
    pub fn len(&self) -> usize {
        self.pieces.starts.len() - 1
    }

    /// Whether there is no token at all.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The width of the model's mask: the config's padded size, or else [`len`](Self::len).
    pub fn model_size(&self) -> usize {
        self.model_size
    }

    /// The token's bytes, as in XGrammar's `decoded_vocab`. Empty for unused ids and padding.
    #[inline]
    pub fn bytes(&self, token: TokenId) -> &[u8] {
        match self.pieces.starts.get(token.0 as usize..) {
            Some(&[start, end, ..]) => &self.pieces.bytes[start as usize..end as usize],
            _ => &[],
        }
    }

    /// The token whose bytes are exactly `text`, if there is one. Scans the whole vocabulary.
    pub fn find(&self, text: &str) -> Option<TokenId> {
        (0..self.len() as u32)
            .rev()
            .map(TokenId)
            .find(|&token| !text.is_empty() && self.bytes(token) == text.as_bytes())
    }

    /// Whether Transformers flags the token as special, so that vLLM hides it from every grammar but structural tags.
    pub fn is_special(&self, token: TokenId) -> bool {
        self.special.binary_search(&token).is_ok()
    }

    /// Whether the token is an added one, special or not, rather than one that the tokenizer learned.
    pub fn is_added(&self, token: TokenId) -> bool {
        self.added.binary_search(&token).is_ok() || self.is_special(token)
    }

    /// The tokenizer's own end token, or the first stop token if its files name none.
    pub fn eos_token(&self) -> Option<TokenId> {
        self.eos.or(self.stops.first().copied())
    }

    /// The special tokens, in ascending order.
    pub fn special_tokens(&self) -> &[TokenId] {
        &self.special
    }

    /// Transformers' `all_special_ids`: the tokens that the config names or lists, whatever their flag.
    pub fn listed_special_tokens(&self) -> &[TokenId] {
        &self.listed
    }

    /// The tokens that end an output, the tokenizer's own first. Guessed, or empty, if the files name none.
    pub fn stop_tokens(&self) -> &[TokenId] {
        &self.stops
    }

    /// Encodes text, recognizing special tokens in it and adding none.
    pub fn encode(&self, text: &str) -> Result<Vec<TokenId>, EncodeError> {
        self.encoder.encode(text, Place::Start)
    }

    /// Encodes text that follows other text, so without the space that some tokenizers put at the start.
    pub fn encode_continuation(&self, text: &str) -> Result<Vec<TokenId>, EncodeError> {
        self.encoder.encode(text, Place::Middle)
    }

    /// The chat templates among the files, if any.
    pub fn chat(&self) -> &Chat {
        &self.chat
    }

    /// Sentences for the user on what the files left open, where masks may differ from a server's.
    pub fn caveats(&self) -> &[&'static str] {
        &self.caveats
    }
}

impl std::fmt::Debug for Vocabulary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Vocabulary").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// The bytes of all tokens, end to end.
pub(crate) struct Pieces {
    bytes: Vec<u8>,
    /// Where each token starts, and then where the last one ends.
    starts: Vec<u32>,
}

impl Default for Pieces {
    fn default() -> Self {
        Self { bytes: Vec::new(), starts: vec![0] }
    }
}

impl Pieces {
    /// Adds the token whose bytes `write` appends.
    pub(crate) fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.starts.push(self.bytes.len() as u32);
    }
}
