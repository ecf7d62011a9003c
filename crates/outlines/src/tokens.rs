//! The vocabulary as vLLM gives it to Outlines, which differs from XGrammar's view in what is special, what stops, and
//! how some tokens are spelled.

use std::borrow::Cow;
use std::char::REPLACEMENT_CHARACTER;
use std::sync::Arc;

use maskscope_analysis::GuidanceBinding;
use maskscope_vocab::{TokenId, Vocabulary};

/// How many characters may stand on each side of a broken one, for its token to be taken for text.
const MARGIN: usize = 6;

pub(crate) struct Tokens {
    pub(crate) vocabulary: Arc<Vocabulary>,
    /// The only token that ends an output. vLLM gives Outlines neither the generation config's nor the request's.
    pub(crate) eos: TokenId,
    size: usize,
    text: Vec<u8>,
    /// Where each token starts in `text`, and where the last ends. One that is always masked has no bytes.
    starts: Vec<usize>,
}

impl Tokens {
    pub(crate) fn new(binding: &GuidanceBinding<'_>) -> Result<Self, String> {
        let (vocabulary, size) = (binding.vocabulary.clone(), binding.size);
        let eos = eos(binding).filter(|eos| (eos.0 as usize) < size).ok_or("it needs the tokenizer's EOS token")?;
        let doubles_spaces = keeps_first_space(&vocabulary);
        let (mut text, mut starts) = (Vec::new(), vec![0]);
        for token in (0..size.min(vocabulary.len()) as u32).map(TokenId) {
            if token != eos && !vocabulary.listed_special_tokens().contains(&token) {
                text.extend_from_slice(&spelling(vocabulary.bytes(token), doubles_spaces));
            }
            starts.push(text.len());
        }
        Ok(Self { vocabulary, eos, size, text, starts })
    }

    pub(crate) fn serves(&self, binding: &GuidanceBinding<'_>) -> bool {
        Arc::ptr_eq(&self.vocabulary, binding.vocabulary) && self.size == binding.size && eos(binding) == Some(self.eos)
    }

    pub(crate) fn bytes(&self, TokenId(id): TokenId) -> &[u8] {
        self.starts.get(id as usize..id as usize + 2).map_or(&[], |ends| &self.text[ends[0]..ends[1]])
    }

    /// The tokens that have bytes.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (TokenId, &[u8])> {
        let all = (0..).zip(self.starts.windows(2)).map(|(id, ends)| (TokenId(id), &self.text[ends[0]..ends[1]]));
        all.filter(|(_, bytes)| !bytes.is_empty())
    }
}

fn eos(binding: &GuidanceBinding<'_>) -> Option<TokenId> {
    binding.vocabulary.eos_token().or(binding.stop_tokens.first().copied())
}

/// Whether it is a SentencePiece vocabulary, which spells a letter both as itself and as a byte, that puts no space
/// before a text and so strips none.
fn keeps_first_space(vocabulary: &Vocabulary) -> bool {
    let spellings = (0..vocabulary.len() as u32).filter(|&id| vocabulary.bytes(TokenId(id)) == b"a").count();
    spellings > 1 && vocabulary.encode("a").ok() == vocabulary.encode_continuation("a").ok()
}

/// vLLM decodes each token by itself and repairs the result, which goes wrong in two ways.
fn spelling(bytes: &[u8], doubles_spaces: bool) -> Cow<'_, [u8]> {
    // It puts back the space that Llama's decoder strips, even where the decoder strips none, as Gemma's.
    if doubles_spaces && bytes.starts_with(b" ") {
        return [b" ", bytes].concat().into();
    }
    match String::from_utf8_lossy(bytes) {
        Cow::Owned(lossy) if passes_for_text(&lossy) => lossy.into_bytes().into(),
        _ => bytes.into(),
    }
}

/// Whether a token with broken UTF-8 is taken to really hold U+FFFD: a run of it, with a little on either side.
fn passes_for_text(lossy: &str) -> bool {
    let chars = Vec::from_iter(lossy.strip_suffix('\n').unwrap_or(lossy).chars());
    let is_run = |start: usize| {
        let run = chars.iter().skip(start).take_while(|&&char| char == REPLACEMENT_CHARACTER).count();
        run > 0 && chars.len() - start - run <= MARGIN
    };
    lossy.chars().count() > 1 && !chars.contains(&'\n') && (0..=MARGIN).any(is_run)
}
