//! Writing under llguidance, which shows only its masks.

use maskscope_vocab::TokenId;

use crate::{Error, Session, TokenGroup};

const MAX_FORCED_BYTES: usize = 512;
const WANDERED_TOKENS: usize = 48;
const MAX_CLOSING_TOKENS: usize = 4096;

/// The bytes most likely to end a JSON value, best first.
const CLOSERS: &[u8] = b"}]\",:0123456789";

impl Session {
    /// A byte is forced where every allowed token starts with it.
    pub(super) fn forced_by_mask(&mut self) -> Result<Vec<u8>, Error> {
        let (start, mut bytes) = (self.cursor.tokens().len(), Vec::new());
        while bytes.len() < MAX_FORCED_BYTES && !self.cursor.may_stop()? {
            let mask = self.cursor.mask()?;
            let text = |token| self.vocabulary().bytes(token);
            let Some(shortest) = mask.iter().min_by_key(|&token| text(token).len()) else { break };
            if text(shortest).is_empty() || !mask.iter().all(|token| text(token).starts_with(text(shortest))) {
                break;
            }
            bytes.extend(text(shortest));
            self.cursor.push(shortest)?;
        }
        self.cursor.truncate(start);
        Ok(bytes)
    }

    /// Mostly words and numbers, and now and then a token that ends a value.
    pub(super) fn wander_by_mask(&mut self, random: &mut fastrand::Rng) -> Result<(), Error> {
        for _ in 0..WANDERED_TOKENS {
            if self.cursor.may_stop()? && random.bool() {
                break;
            }
            let (mask, groups) = (self.cursor.mask()?, self.groups());
            let is_plain =
                |token: &TokenId| matches!(groups[token.0 as usize], TokenGroup::Letters | TokenGroup::Digits);
            let plain: Vec<_> = mask.iter().filter(is_plain).collect();
            let token = match plain.len() as u32 {
                0 => self.closer(random.u32(..3))?,
                _ if random.u32(..3) == 0 => self.closer(0)?,
                count => Some(plain[random.u32(..count) as usize]),
            };
            if token.map(|token| self.push_text(token)).transpose()? != Some(true) {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn close_by_mask(&mut self) -> Result<(), Error> {
        for _ in 0..MAX_CLOSING_TOKENS {
            if self.cursor.may_stop()? {
                break;
            }
            let Some(token) = self.closer(0)? else { break };
            self.cursor.push(token)?;
        }
        Ok(())
    }

    /// The allowed token that leads most directly to the end, or the one `passed_over` places behind it.
    fn closer(&mut self, passed_over: u32) -> Result<Option<TokenId>, Error> {
        let mask = self.cursor.mask()?;
        let is_allowed = |closer: &[u8]| self.prepared.starts_of(closer).into_iter().any(|token| mask.contains(token));
        // Only within a string may either bracket follow, and there neither ends anything.
        let closers = if is_allowed(b"}") && is_allowed(b"]") { b"\"a" } else { CLOSERS };
        let rank = |token: &TokenId| {
            let bytes = self.vocabulary().bytes(*token);
            let closer = closers.iter().position(|closer| bytes.first() == Some(closer));
            (bytes.trim_ascii().is_empty(), bytes.len(), closer.unwrap_or(closers.len()))
        };
        let mut best: Vec<_> = mask.iter().filter(|&token| !self.cursor.is_stop(token)).collect();
        let least = best.iter().map(rank).min();
        best.retain(|token| least.is_some_and(|(blank, length, _)| (rank(token).0, rank(token).1) == (blank, length)));
        best.sort_by_key(rank);
        Ok(best.get(passed_over as usize).or(best.first()).copied())
    }
}
