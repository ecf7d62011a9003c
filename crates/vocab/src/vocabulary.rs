//! The loaded vocabulary.

use serde::{Deserialize, Serialize};

use crate::{EncodeError, LoadError};

/// The name under which cases ask for [`Vocabulary::builtin`].
pub const BUILTIN_NAME: &str = "bytes";

/// The most tokens that a vocabulary, padding included, may have.
pub const MAX_TOKENS: usize = 1 << 21;

/// A position in the tokenizer's vocabulary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TokenId(pub u32);

/// A tokenizer as a vLLM server's grammar engine sees it.
pub struct Vocabulary {
    pieces: Vec<Vec<u8>>,
    special: Vec<TokenId>,
    stops: Vec<TokenId>,
    tokenizer: Option<tokenizers::Tokenizer>,
}

impl Vocabulary {
    /// Loads a tokenizer from `(file name, contents)` pairs: one file of tokens, and any of the config files.
    pub fn from_files(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Result<Self, LoadError> {
        let invalid = |reason: String| LoadError::Invalid { file: "tokenizer.json".into(), reason };
        let main = files.iter().find(|(name, _)| !crate::hub::CONFIG_FILES.contains(&name.as_ref()));
        let main = main.ok_or_else(|| invalid("it is missing".into()))?;
        let tokenizer = tokenizers::Tokenizer::from_bytes(&main.1).map_err(|error| invalid(error.to_string()))?;
        let mut shifted = 256..;
        let alphabet: std::collections::HashMap<u32, u8> = (0..=255u8)
            .map(|byte| match byte {
                b'!'..=b'~' | 0xA1..=0xAC | 0xAE..=0xFF => (byte.into(), byte),
                _ => (shifted.next().unwrap_or_default(), byte),
            })
            .collect();
        let vocab = tokenizer.get_vocab(true);
        let mut pieces = vec![Vec::new(); vocab.values().max().map_or(0, |&id| id as usize + 1)];
        for (text, id) in vocab {
            let bytes: Option<Vec<u8>> = text.chars().map(|c| alphabet.get(&c.into()).copied()).collect();
            pieces[id as usize] = bytes.unwrap_or_else(|| text.into_bytes());
        }
        let added = tokenizer.get_added_tokens_decoder();
        let mut special: Vec<_> = added.iter().filter(|(_, token)| token.special).map(|(&id, _)| TokenId(id)).collect();
        special.sort();
        let config = files.iter().find(|(name, _)| name.as_ref() == "tokenizer_config.json");
        let config: Option<serde_json::Value> = config.and_then(|file| serde_json::from_slice(file.1.as_ref()).ok());
        let stop = config.and_then(|config| tokenizer.token_to_id(config["eos_token"].as_str()?));
        Ok(Self { pieces, special, stops: stop.map(TokenId).into_iter().collect(), tokenizer: Some(tokenizer) })
    }

    /// The `bytes` vocabulary: the 256 bytes, then `markers`, then a special stop token.
    pub fn builtin(markers: &[&str]) -> Self {
        let bytes = (0..=u8::MAX).map(|byte| vec![byte]);
        let named = markers.iter().chain(&["<|stop|>"]).map(|marker| marker.as_bytes().to_vec());
        let vocabulary = Self::from_pieces(bytes.chain(named).collect());
        let stop = TokenId(vocabulary.len() as u32 - 1);
        vocabulary.with_special_tokens(&[stop]).with_stop_tokens(&[stop])
    }

    /// A vocabulary of exactly these tokens, none special, which encodes by longest match.
    pub fn from_pieces(pieces: Vec<Vec<u8>>) -> Self {
        Self { pieces, special: Vec::new(), stops: Vec::new(), tokenizer: None }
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
        self.pieces.len()
    }

    /// Whether there is no token at all.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The width of the model's mask: the config's padded size, or else [`len`](Self::len).
    pub fn model_size(&self) -> usize {
        self.len()
    }

    /// The token's bytes, as in XGrammar's `decoded_vocab`. Empty for unused ids and padding.
    pub fn bytes(&self, token: TokenId) -> &[u8] {
        self.pieces.get(token.0 as usize).map_or(&[], Vec::as_slice)
    }

    /// The token whose bytes are exactly `text`, if there is one. Scans the whole vocabulary.
    pub fn find(&self, text: &str) -> Option<TokenId> {
        self.pieces.iter().rposition(|piece| piece == text.as_bytes()).map(|id| TokenId(id as u32))
    }

    /// Whether Transformers flags the token as special, so that vLLM hides it from every grammar but structural tags.
    pub fn is_special(&self, token: TokenId) -> bool {
        self.special.binary_search(&token).is_ok()
    }

    /// The special tokens, in ascending order.
    pub fn special_tokens(&self) -> &[TokenId] {
        &self.special
    }

    /// The tokens that end an output, the tokenizer's own first. Empty if the files name none.
    pub fn stop_tokens(&self) -> &[TokenId] {
        &self.stops
    }

    /// Encodes text, recognizing special tokens in it and adding none.
    pub fn encode(&self, text: &str) -> Result<Vec<TokenId>, EncodeError> {
        if let Some(tokenizer) = &self.tokenizer {
            let encoding = tokenizer.encode_fast(text, false).map_err(|error| EncodeError(error.to_string()))?;
            return Ok(encoding.get_ids().iter().copied().map(TokenId).collect());
        }
        let (mut rest, mut tokens) = (text.as_bytes(), Vec::new());
        while !rest.is_empty() {
            let matches = self.pieces.iter().zip(0..).filter(|(piece, _)| !piece.is_empty() && rest.starts_with(piece));
            let (piece, id) = matches.max_by_key(|(piece, _)| piece.len()).ok_or(EncodeError("no token".into()))?;
            tokens.push(TokenId(id));
            rest = &rest[piece.len()..];
        }
        Ok(tokens)
    }
}

impl std::fmt::Debug for Vocabulary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Vocabulary").field("len", &self.len()).finish_non_exhaustive()
    }
}
