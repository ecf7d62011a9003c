//! The vocabulary as llguidance sees it, which differs from XGrammar's view in what is special and what stops.

use std::sync::Arc;

use llguidance::ParserFactory;
use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use maskscope_analysis::GuidanceBinding;
use maskscope_vocab::{TokenId, Vocabulary};

use crate::brief;

/// The trie and the precomputed slices of one vocabulary at one width.
pub(crate) struct Prepared {
    pub(crate) factory: ParserFactory,
    vocabulary: Arc<Vocabulary>,
    size: usize,
}

impl Prepared {
    pub(crate) fn new(binding: &GuidanceBinding<'_>) -> Result<Self, String> {
        let (vocabulary, size) = (binding.vocabulary.clone(), binding.size);
        if size < vocabulary.len() {
            return Err(format!("llguidance needs a vocab_size of at least {}, the tokenizer's own", vocabulary.len()));
        }
        // vLLM gives llguidance neither the generation config's stop tokens nor the request's.
        let eos = vocabulary.eos_token().or(binding.stop_tokens.first().copied());
        let eos = eos.filter(|eos| (eos.0 as usize) < size).ok_or("llguidance needs the tokenizer's EOS token")?;
        let pieces: Vec<_> = (0..size as u32).map(|id| piece(&vocabulary, TokenId(id))).collect();
        let trie = TokTrie::from(&TokRxInfo::new(size as u32, eos.0), &pieces);
        let environment: TokEnv = Arc::new(Environment { trie, vocabulary: vocabulary.clone() });
        let mut factory = ParserFactory::new_simple(&environment).map_err(brief)?;
        factory.quiet();
        Ok(Self { factory, vocabulary, size })
    }

    pub(crate) fn serves(&self, binding: &GuidanceBinding<'_>) -> bool {
        Arc::ptr_eq(&self.vocabulary, binding.vocabulary) && self.size == binding.size
    }
}

/// A special token starts with a marker byte, so no text can match it. Every added token in angle brackets counts
/// as special, whatever the tokenizer says, and so does padding.
fn piece(vocabulary: &Vocabulary, token: TokenId) -> Vec<u8> {
    let marked = |name: &[u8]| [&[TokTrie::SPECIAL_TOKEN_MARKER], name].concat();
    if token.0 as usize >= vocabulary.len() {
        return marked(format!("<[{}]>", token.0).as_bytes());
    }
    let bytes = vocabulary.bytes(token);
    let is_bracketed = bytes.starts_with(b"<") && bytes.ends_with(b">");
    if vocabulary.is_special(token) || (is_bracketed && vocabulary.is_added(token)) {
        marked(bytes)
    } else {
        bytes.to_vec()
    }
}

struct Environment {
    trie: TokTrie,
    vocabulary: Arc<Vocabulary>,
}

impl TokenizerEnv for Environment {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    /// Where the grammar forces text, llguidance allows only the tokenizer's own way to split it.
    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| match self.vocabulary.encode_continuation(text) {
            Ok(tokens) => tokens.into_iter().map(|token| token.0).collect(),
            Err(_) => self.trie.greedy_tokenize(text.as_bytes()),
        })
    }
}
