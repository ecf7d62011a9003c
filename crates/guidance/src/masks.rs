//! One grammar's masks, for any prefix of tokens.

use llguidance::toktrie::TokEnv;
use llguidance::{Matcher, TokenParser};
use maskscope_analysis::GuidanceMasks;
use maskscope_vocab::TokenId;

use crate::brief;

pub(crate) struct Masks {
    environment: TokEnv,
    start: Matcher,
    /// `start` after `consumed`.
    current: Matcher,
    consumed: Vec<TokenId>,
    /// How many of `consumed` are still those of the last `fill_next_mask`.
    vouched: usize,
}

impl Masks {
    pub(crate) fn new(parser: TokenParser) -> Self {
        let environment = parser.token_env.clone();
        let start = Matcher::new(Ok(parser));
        Self { environment, current: start.clone(), start, consumed: Vec::new(), vouched: 0 }
    }

    fn seek(&mut self, prefix: &[TokenId], kept: usize) -> Result<(), String> {
        let kept = kept.min(self.vouched).min(prefix.len());
        let rest = self.consumed[kept..].iter().zip(&prefix[kept..]);
        let mut shared = kept + rest.take_while(|(old, new)| old == new).count();
        // Not every grammar can roll back, and a matcher that has failed stays failed.
        let surplus = self.consumed.len() - shared;
        if self.current.is_error() || (surplus > 0 && self.current.rollback(surplus).is_err()) {
            (self.current, shared) = (self.start.clone(), 0);
        }
        if surplus > 0 {
            // llguidance keys its last mask by position, and would serve it for other tokens at the same one.
            self.current.invalidate_bias_cache();
        }
        self.consumed.truncate(shared);
        self.vouched = self.vouched.min(shared);
        for &token in &prefix[shared..] {
            if self.current.is_stopped() {
                break;
            }
            self.current.consume_token(token.0).map_err(brief)?;
            self.consumed.push(token);
        }
        Ok(())
    }
}

impl GuidanceMasks for Masks {
    fn fill_mask(&mut self, prefix: &[TokenId], words: &mut [u32]) -> Result<(), String> {
        let filled = self.fill_next_mask(prefix, 0, words);
        self.vouched = 0;
        filled
    }

    fn fill_next_mask(&mut self, prefix: &[TokenId], kept: usize, words: &mut [u32]) -> Result<(), String> {
        self.seek(prefix, kept)?;
        self.vouched = self.consumed.len();
        let mask = match self.current.compute_mask_or_eos().map_err(brief) {
            // At a dead end the server is handed the stop token.
            Err(message) if message.contains("NoExtension") => self.environment.tok_trie().eos_token_set(),
            other => other?,
        };
        words.fill(0);
        words.iter_mut().zip(mask.as_slice()).for_each(|(word, computed)| *word = *computed);
        Ok(())
    }

    /// A token whose every byte fits is masked for being the wrong split of forced text, so it counts from its start.
    fn refused_byte(&mut self, prefix: &[TokenId], token: TokenId) -> usize {
        let environment = self.environment.clone();
        let trie = environment.tok_trie();
        if self.seek(prefix, 0).is_err() || token.0 as usize >= trie.vocab_size() || trie.is_special_token(token.0) {
            return 0;
        }
        let bytes: Vec<u32> = trie.token(token.0).iter().map_while(|byte| trie.token_id(&[*byte])).collect();
        self.current.validate_tokens(&bytes).ok().filter(|fitting| *fitting < bytes.len()).unwrap_or(0)
    }
}
