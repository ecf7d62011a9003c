//! Being the model: forced text, the shortest finish and random outputs.
//!
//! Text is chosen byte by byte in the automaton, then spelled in tokens that the cursor checks one by one.

mod by_mask;
mod random;

use maskscope_matcher::Symbol;
use maskscope_vocab::TokenId;

use self::random::Sampler;
use crate::cursor::Point;
use crate::{Continuation, Error, Session};

/// The most bytes that one continuation adds.
const MAX_WRITTEN: usize = 200_000;

impl Session {
    /// The text that must follow `prefix`, up to the model's next choice.
    pub fn forced(&mut self, prefix: &[TokenId]) -> Result<Continuation, Error> {
        self.cursor.seek(prefix)?;
        let bytes = self.forced_bytes()?;
        self.spell(&bytes)?;
        self.continuation(prefix)
    }

    /// The shortest text after which the output may stop. It is not `complete` at a dead end.
    pub fn finish(&mut self, prefix: &[TokenId]) -> Result<Continuation, Error> {
        self.cursor.seek(prefix)?;
        self.end_reasoning()?;
        self.write_shortest()?;
        self.continuation(prefix)
    }

    /// A random way to finish. The same seed gives the same tokens.
    ///
    /// It picks among the grammar's pieces, not among tokens: a walk over tokens would never leave a string.
    pub fn sample(&mut self, prefix: &[TokenId], seed: u64) -> Result<Continuation, Error> {
        self.cursor.seek(prefix)?;
        self.end_reasoning()?;
        let mut random = fastrand::Rng::with_seed(seed);
        match self.cursor.point() {
            Point::At(_) => {
                let prepared = self.prepared.clone();
                let mut sampler = Sampler::new(random, &prepared);
                while let Some((automaton, state)) = self.cursor.state() {
                    let symbols = sampler.run(automaton, state);
                    if !self.write(&symbols)? || !matches!(symbols.last(), Some(Symbol::Token(_))) {
                        break;
                    }
                }
            }
            Point::Guided(_) => self.wander_by_mask(&mut random)?,
            _ => return Err(Error::NoMasks("No grammar applies, so any text at all may follow.".into())),
        }
        self.write_shortest()?;
        self.continuation(prefix)
    }

    /// The bytes that must follow the cursor.
    pub fn forced_bytes(&mut self) -> Result<Vec<u8>, Error> {
        if let Point::Guided(_) = self.cursor.point() {
            return self.forced_by_mask();
        }
        let mut bytes = self.cursor.state().map(|(automaton, state)| automaton.forced(state)).unwrap_or_default();
        // Alternatives may share the first bytes of a character, which would leave half of one.
        if let Err(error) = std::str::from_utf8(&bytes)
            && error.error_len().is_none()
        {
            bytes.truncate(error.valid_up_to());
        }
        Ok(bytes)
    }

    fn end_reasoning(&mut self) -> Result<(), Error> {
        if let (Point::Reasoning, Some(end)) = (self.cursor.point(), self.cursor.reasoning) {
            self.spell(end.closer.as_bytes())?;
        }
        Ok(())
    }

    fn write_shortest(&mut self) -> Result<(), Error> {
        if let Point::Guided(_) = self.cursor.point() {
            return self.close_by_mask();
        }
        let symbols = self.cursor.state().and_then(|(automaton, state)| automaton.shortest_completion(state));
        let symbols = symbols.unwrap_or_default();
        if symbols.len() > MAX_WRITTEN {
            let length = symbols.len();
            return Err(Error::Limit(format!(
                "the shortest finish has {length} bytes, and the limit is {MAX_WRITTEN}"
            )));
        }
        self.write(&symbols).map(drop)
    }

    /// Whether the vocabulary could spell all of it.
    fn write(&mut self, symbols: &[Symbol]) -> Result<bool, Error> {
        let mut bytes = Vec::new();
        for &symbol in symbols {
            match symbol {
                Symbol::Byte(byte) => bytes.push(byte),
                Symbol::Token(set) => {
                    let token = self.cursor.matcher().and_then(|matcher| matcher.token_for(set));
                    let Some(token) = token else { return Ok(false) };
                    if !self.spell(&std::mem::take(&mut bytes))? || !self.cursor.push(token)? {
                        return Ok(false);
                    }
                }
            }
        }
        self.spell(&bytes)
    }

    /// Appends allowed tokens that spell `bytes`, and says whether there were any for all of them.
    fn spell(&mut self, bytes: &[u8]) -> Result<bool, Error> {
        let vocabulary = self.vocabulary().clone();
        let mut rest = bytes;
        // The tokenizer's own split is the one a model would choose. But it may normalize the text, or turn a piece
        // of it into a special token that is masked, and from there on the longest allowed token serves.
        let natural = std::str::from_utf8(bytes).ok().and_then(|text| vocabulary.encode(text).ok());
        for token in natural.unwrap_or_default() {
            match rest.strip_prefix(vocabulary.bytes(token)) {
                Some(after) if self.push_text(token)? => rest = after,
                _ => break,
            }
        }
        'spelling: while !rest.is_empty() {
            for token in self.prepared.starts_of(rest).into_iter().rev() {
                if self.push_text(token)? {
                    rest = &rest[vocabulary.bytes(token).len()..];
                    continue 'spelling;
                }
            }
            return Ok(false);
        }
        Ok(true)
    }

    fn push_text(&mut self, token: TokenId) -> Result<bool, Error> {
        Ok(!self.cursor.is_stop(token) && self.cursor.push(token)?)
    }

    /// What the cursor has gained since `prefix`.
    fn continuation(&mut self, prefix: &[TokenId]) -> Result<Continuation, Error> {
        let tokens = self.cursor.tokens()[prefix.len()..].iter().map(|&id| self.token(id)).collect();
        let text = String::from_utf8_lossy(&self.cursor.text()[self.cursor.offset_at(prefix.len())..]).into_owned();
        Ok(Continuation { tokens, text, complete: self.cursor.may_stop()? })
    }
}
