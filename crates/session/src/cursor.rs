//! Follows an output token by token, whichever engine makes the masks.
//!
//! The cursor remembers its path, so a question about a nearby step replays almost nothing.

use std::sync::Arc;

use maskscope_matcher::{Automaton, Binding, Mask, Matcher, State};
use maskscope_vocab::{TokenId, Vocabulary};
use rustc_hash::FxHashMap;

use crate::{Error, GuidanceMasks, Step};

pub enum Engine {
    /// No grammar applies.
    Free,
    Own(Box<Matcher>),
    Guidance(Box<dyn GuidanceMasks>),
    /// The masks are unknown, for this reason.
    Absent(String),
}

/// Where an output stands between two tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Point {
    Free,
    /// A reasoning parser holds the grammar back.
    Reasoning,
    At(State),
    /// llguidance or Outlines has read the tokens from this index on.
    Guided(usize),
    /// After a stop token.
    Stopped,
}

/// What ends reasoning.
#[derive(Clone, Copy, Debug)]
pub struct ReasoningEnd {
    /// The grammar starts after this.
    pub closer: &'static str,
    /// The grammar starts with this. If it is one token that the grammar cannot start with, that token is masked.
    pub opener: Option<(&'static str, Option<TokenId>)>,
    /// A call opener that the grammar never sees, so that it starts after this too.
    pub dropped_opener: Option<&'static str>,
}

pub struct Cursor {
    pub engine: Engine,
    pub binding: Binding,
    pub reasoning: Option<ReasoningEnd>,
    vocabulary: Arc<Vocabulary>,
    tokens: Vec<TokenId>,
    /// The bytes of `tokens`.
    text: Vec<u8>,
    /// The point and the length of the text after each token.
    stops: Vec<(Point, usize)>,
    steps: FxHashMap<Point, Step>,
    /// Their mask here, which both a step and the token after it need.
    guided_mask: Option<Mask>,
}

impl Cursor {
    pub(crate) fn new(
        engine: Engine,
        binding: Binding,
        reasoning: Option<ReasoningEnd>,
        vocabulary: Arc<Vocabulary>,
    ) -> Self {
        let (tokens, text, stops) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            engine,
            binding,
            reasoning,
            vocabulary,
            tokens,
            text,
            stops,
            steps: FxHashMap::default(),
            guided_mask: None,
        }
    }

    pub fn tokens(&self) -> &[TokenId] {
        &self.tokens
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn point(&self) -> Point {
        self.point_at(self.tokens.len())
    }

    /// The point before token `step`, which must be on the path.
    pub fn point_at(&self, step: usize) -> Point {
        match step.checked_sub(1) {
            Some(last) => self.stops[last].0,
            None if self.reasoning.is_some() => Point::Reasoning,
            None => self.grammar_start(0),
        }
    }

    /// Where token `step` starts in the text.
    pub fn offset_at(&self, step: usize) -> usize {
        step.checked_sub(1).map_or(0, |last| self.stops[last].1)
    }

    /// Where in the text reasoning ends.
    pub fn grammar_offset(&self) -> usize {
        let reasoning = self.stops.partition_point(|&(point, _)| point == Point::Reasoning);
        self.stops.get(reasoning).filter(|_| self.reasoning.is_some()).map_or(0, |&(_, end)| end)
    }

    pub fn matcher(&mut self) -> Option<&mut Matcher> {
        match &mut self.engine {
            Engine::Own(matcher) => Some(matcher),
            _ => None,
        }
    }

    /// The automaton and its state here, if it is what makes this mask.
    pub fn state(&mut self) -> Option<(&mut Automaton, State)> {
        let Point::At(state) = self.point() else { return None };
        Some((self.matcher()?.automaton(), state))
    }

    /// The automaton's state before byte `offset` of the text so far.
    pub fn state_at_byte(&mut self, offset: usize) -> Option<State> {
        let step = self.stops.partition_point(|&(_, end)| end <= offset);
        let (Point::At(state), start) = (self.point_at(step), self.offset_at(step)) else { return None };
        let Engine::Own(matcher) = &mut self.engine else { return None };
        matcher.automaton().run(state, self.text.get(start..offset)?).ok()
    }

    /// Moves to the step after `prefix`.
    pub fn seek(&mut self, prefix: &[TokenId]) -> Result<(), Error> {
        let followed = self.follow(prefix)?;
        if followed < prefix.len() {
            return Err(Error::PastTheEnd { step: followed.saturating_sub((self.point() == Point::Stopped).into()) });
        }
        if self.point() == Point::Stopped {
            return Err(Error::PastTheEnd { step: followed - 1 });
        }
        Ok(())
    }

    /// Follows as many of `tokens` as are allowed, and says how many.
    pub fn follow(&mut self, tokens: &[TokenId]) -> Result<usize, Error> {
        if let Engine::Absent(reason) = &self.engine {
            return Err(Error::NoMasks(reason.clone()));
        }
        self.truncate(self.tokens.iter().zip(tokens).take_while(|(known, token)| known == token).count());
        for &token in &tokens[self.tokens.len()..] {
            if !self.push(token)? {
                break;
            }
        }
        Ok(self.tokens.len())
    }

    pub fn truncate(&mut self, length: usize) {
        if length < self.tokens.len() {
            self.text.truncate(self.offset_at(length));
            self.tokens.truncate(length);
            self.stops.truncate(length);
            self.guided_mask = None;
        }
    }

    /// Appends a token, unless it is masked.
    pub fn push(&mut self, token: TokenId) -> Result<bool, Error> {
        let Some(point) = self.after(token)? else { return Ok(false) };
        self.text.extend(self.vocabulary.bytes(token));
        self.tokens.push(token);
        self.stops.push((point, self.text.len()));
        self.guided_mask = None;
        Ok(true)
    }

    /// The point after a token, unless it is masked.
    pub fn after(&mut self, token: TokenId) -> Result<Option<Point>, Error> {
        let next = match self.point() {
            _ if token.0 as usize >= self.binding.vocab_size => None,
            Point::Stopped => None,
            Point::Free => Some(Point::Free),
            Point::Reasoning => self.after_reasoning(token)?,
            Point::At(state) => self.advance(state, token)?,
            guided @ Point::Guided(_) => self.mask()?.contains(token).then_some(guided),
        };
        Ok(next.map(|next| if self.is_stop(token) { Point::Stopped } else { next }))
    }

    pub fn is_stop(&self, token: TokenId) -> bool {
        self.binding.stop_tokens.contains(&token)
    }

    pub fn mask(&mut self) -> Result<Mask, Error> {
        let mut words = vec![0; self.binding.vocab_size.div_ceil(32)];
        self.fill_mask(&mut words)?;
        Ok(Mask::from_words(words, self.binding.vocab_size))
    }

    pub fn fill_mask(&mut self, words: &mut [u32]) -> Result<(), Error> {
        match (self.point(), &mut self.engine) {
            (Point::At(state), Engine::Own(matcher)) => {
                let (program, cache) = matcher.parts();
                program.fill_mask(cache, state, words)?;
            }
            (Point::Guided(start), Engine::Guidance(engine)) => match &self.guided_mask {
                Some(known) => words.copy_from_slice(known.words()),
                None => {
                    engine.fill_mask(&self.tokens[start..], words).map_err(Error::Guidance)?;
                    self.guided_mask = Some(Mask::from_words(words.to_vec(), self.binding.vocab_size));
                }
            },
            (Point::Free | Point::Reasoning, _) => self.fill_open_mask(words)?,
            _ => words.fill(0),
        }
        Ok(())
    }

    /// The summary of the mask here. Outputs return to the same states again and again, so it is kept.
    pub fn step(&mut self) -> Result<Step, Error> {
        let point = self.point();
        if let Some(&known) = self.steps.get(&point) {
            return Ok(known);
        }
        let mask = self.mask()?;
        let allowed = mask.count() as u32;
        let one_byte =
            self.state().is_some_and(|(bytes, state)| !bytes.is_accepting(state) && bytes.next_bytes(state).len() == 1);
        let step = Step { allowed, mask_crc32: crc32fast::hash(&mask.to_bytes()), forced: one_byte || allowed == 1 };
        if !matches!(point, Point::Guided(_)) {
            self.steps.insert(point, step);
        }
        Ok(step)
    }

    pub fn may_stop(&mut self) -> Result<bool, Error> {
        if let Point::Guided(_) = self.point() {
            let mask = self.mask()?;
            return Ok(self.binding.stop_tokens.iter().any(|&stop| mask.contains(stop)));
        }
        // Without stop tokens, the grammar's own end must do.
        let has_stops = !self.binding.stop_tokens.is_empty();
        Ok(match (self.point(), self.matcher().map(Matcher::parts)) {
            (Point::At(state), Some((program, cache))) if has_stops => program.may_stop(cache, state)?,
            (Point::At(state), Some((_, cache))) => cache.automaton().is_accepting(state),
            _ => true,
        })
    }

    /// The first refused byte of a token that is masked here; `None` if it is refused as a whole.
    pub fn refused_byte(&mut self, token: TokenId) -> Option<usize> {
        match (self.point(), &mut self.engine) {
            (Point::At(state), Engine::Own(matcher)) if matcher.is_text(token) => {
                matcher.automaton().run(state, self.vocabulary.bytes(token)).err().map(|refusal| refusal.offset)
            }
            (Point::Guided(start), Engine::Guidance(engine)) => {
                let is_text = !self.vocabulary.is_special(token) && !self.vocabulary.bytes(token).is_empty();
                is_text.then(|| engine.refused_byte(&self.tokens[start..], token))
            }
            _ => None,
        }
    }

    fn advance(&mut self, state: State, token: TokenId) -> Result<Option<Point>, Error> {
        let Some((program, cache)) = self.matcher().map(Matcher::parts) else { return Ok(None) };
        Ok(program.advance(cache, state, token)?.map(Point::At))
    }

    /// The point at which the grammar has read nothing, if token `step` is the first that it sees.
    fn grammar_start(&self, step: usize) -> Point {
        match &self.engine {
            Engine::Own(matcher) => Point::At(matcher.start()),
            Engine::Guidance(_) => Point::Guided(step),
            Engine::Free | Engine::Absent(_) => Point::Free,
        }
    }

    fn after_reasoning(&mut self, token: TokenId) -> Result<Option<Point>, Error> {
        let Some(end) = self.reasoning else { return Ok(Some(Point::Reasoning)) };
        let bytes = self.vocabulary.bytes(token);
        // The text from a marker on, if this token completes it.
        let from_marker = |marker: &str| {
            let tail = [&self.text[self.text.len().saturating_sub(marker.len() - 1)..], bytes].concat();
            crate::text::find(&tail, marker.as_bytes()).map(|start| tail[start..].to_vec())
        };
        let closes = [end.closer].into_iter().chain(end.dropped_opener).any(|marker| from_marker(marker).is_some());
        match end.opener {
            _ if closes => Ok(Some(self.grammar_start(self.tokens.len() + 1))),
            Some((_, Some(opener))) if opener == token => self.after_opener(token),
            // The model's own tokenizer has the opener as a token. With another, its text must do.
            Some((opener, None)) => {
                let Some((text, matcher)) = from_marker(opener).zip(self.matcher()) else {
                    return Ok(Some(Point::Reasoning));
                };
                let start = matcher.start();
                let state = matcher.automaton().try_run(start, &text)?;
                Ok(Some(state.map_or(Point::Reasoning, Point::At)))
            }
            _ => Ok(Some(Point::Reasoning)),
        }
    }

    fn after_opener(&mut self, opener: TokenId) -> Result<Option<Point>, Error> {
        match (self.grammar_start(self.tokens.len()), &mut self.engine) {
            (Point::At(start), _) => self.advance(start, opener),
            (start, Engine::Guidance(engine)) => {
                let mut words = vec![0; self.binding.vocab_size.div_ceil(32)];
                engine.fill_mask(&[], &mut words).map_err(Error::Guidance)?;
                Ok(Mask::from_words(words, self.binding.vocab_size).contains(opener).then_some(start))
            }
            (start, _) => Ok(Some(start)),
        }
    }

    /// Every token, less an opener that reasoning may not end with.
    fn fill_open_mask(&mut self, words: &mut [u32]) -> Result<(), Error> {
        let mut all = vec![u32::MAX; words.len()];
        if let Some((_, Some(opener))) = self.reasoning.and_then(|end| end.opener)
            && self.after_opener(opener)?.is_none()
            && let Some(word) = all.get_mut(opener.0 as usize / 32)
        {
            *word &= !(1 << (opener.0 % 32));
        }
        words.copy_from_slice(Mask::from_words(all, self.binding.vocab_size).words());
        Ok(())
    }
}
