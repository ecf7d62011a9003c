//! The seam through which a front end supplies llguidance and Outlines, which are too large to link everywhere.

use std::sync::Arc;

use maskscope_vocab::{TokenId, Vocabulary};

/// vLLM's second backend, which may bring the third along.
pub trait Guidance {
    /// Whether llguidance takes the grammar, which decides between its masks and a 400.
    fn check(&self, source: GuidanceSource<'_>) -> Result<(), String>;

    /// Compiles a grammar. The error is llguidance's own message.
    fn compile(
        &self,
        source: GuidanceSource<'_>,
        binding: GuidanceBinding<'_>,
    ) -> Result<Box<dyn GuidanceMasks>, String>;

    /// Outlines, if it is at hand. It answers the same two questions.
    fn outlines(&self) -> Option<&dyn Guidance> {
        None
    }
}

/// A constraint in one of the forms that vLLM gives to llguidance.
#[derive(Clone, Copy, Debug)]
pub enum GuidanceSource<'a> {
    JsonSchema {
        schema: &'a serde_json::Value,
        any_whitespace: bool,
    },
    Regex(&'a str),
    Choice(&'a [String]),
    /// Lark or EBNF.
    Grammar(&'a str),
    StructuralTag(&'a serde_json::Value),
}

#[derive(Clone, Copy, Debug)]
pub struct GuidanceBinding<'a> {
    pub vocabulary: &'a Arc<Vocabulary>,
    /// The width of a mask, padding included.
    pub size: usize,
    pub stop_tokens: &'a [TokenId],
    /// False under the server's `disable_additional_properties`.
    pub additional_properties: bool,
}

/// One compiled grammar.
pub trait GuidanceMasks {
    /// Overwrites `words` with the mask after `prefix`, all of whose tokens are allowed. Token `i` is bit `i % 32` of
    /// word `i / 32`. Successive prefixes usually extend each other, so keep the progress made.
    fn fill_mask(&mut self, prefix: &[TokenId], words: &mut [u32]) -> Result<(), String>;

    /// As [`GuidanceMasks::fill_mask`], where the first `kept` tokens are as in the last call of this method. An
    /// engine that trusts this need not compare them again, which over a long output takes quadratic time.
    fn fill_next_mask(&mut self, prefix: &[TokenId], kept: usize, words: &mut [u32]) -> Result<(), String> {
        let _ = kept;
        self.fill_mask(prefix, words)
    }

    /// The offset of the first refused byte in a token that is masked after `prefix`.
    fn refused_byte(&mut self, prefix: &[TokenId], token: TokenId) -> usize;
}
