//! Everything that is known at a refused byte.

use maskscope_matcher::{Automaton, State};
use maskscope_schema::Violation;
use maskscope_session::Validator;
use maskscope_session::cursor::Cursor;
use maskscope_session::source::Source;
use maskscope_session::text::{any_of, name_or_quote};
use maskscope_session::thread::Thread;
use serde_json::Value;

use crate::expected;

/// How much of what follows a refusal is read for its meaning.
const LOOKAHEAD: usize = 4096;

pub(crate) struct Scene<'a> {
    pub(crate) source: &'a Source,
    cursor: &'a mut Cursor,
    validator: Option<Validator>,
    /// The output, up to some way past the refusal.
    pub(crate) text: Vec<u8>,
    /// The refused byte's place in `text`.
    pub(crate) at: usize,
    pub(crate) state: State,
    /// What may come instead.
    pub(crate) threads: Vec<Thread<'a>>,
    pub(crate) may_stop: bool,
}

impl<'a> Scene<'a> {
    /// The cursor stands before the refused token, with which `ahead` starts.
    pub(crate) fn new(
        source: &'a Source,
        cursor: &'a mut Cursor,
        validator: Option<Validator>,
        ahead: &[u8],
        refused: usize,
    ) -> Option<Self> {
        let text = [cursor.text(), &ahead[..ahead.len().min(refused + LOOKAHEAD)]].concat();
        let at = cursor.text().len() + refused;
        let (automaton, before_token) = cursor.state()?;
        let state = automaton.run(before_token, &ahead[..refused]).ok()?;
        let (threads, may_stop) = (source.threads(automaton, state), automaton.is_accepting(state));
        Some(Self { source, cursor, validator, text, at, state, threads, may_stop })
    }

    /// What JSON Schema has against a value; `None` without a verdict.
    pub(crate) fn violations(&self, schema: &Value, value: &Value) -> Option<Vec<Violation>> {
        Some(self.validator?(schema).ok()?(value))
    }

    pub(crate) fn byte(&self) -> u8 {
        self.text[self.at]
    }

    pub(crate) fn before(&self) -> &[u8] {
        &self.text[..self.at]
    }

    /// From the refused byte on.
    pub(crate) fn ahead(&self) -> &[u8] {
        &self.text[self.at..]
    }

    /// Whether the grammar has read nothing yet.
    pub(crate) fn is_at_start(&self) -> bool {
        self.at == self.cursor.grammar_offset()
    }

    /// All that the grammar applies to.
    pub(crate) fn governed(&self) -> &[u8] {
        &self.text[self.cursor.grammar_offset()..]
    }

    pub(crate) fn is_gated(&self) -> bool {
        self.cursor.reasoning.is_some()
    }

    pub(crate) fn automaton(&mut self) -> Option<&mut Automaton> {
        Some(self.cursor.matcher()?.automaton())
    }

    /// The state before an earlier byte.
    pub(crate) fn state_at(&mut self, offset: usize) -> Option<State> {
        let token_start = self.cursor.text().len();
        if offset < token_start {
            return self.cursor.state_at_byte(offset);
        }
        let (automaton, state) = self.cursor.state()?;
        automaton.run(state, &self.text[token_start..offset]).ok()
    }

    pub(crate) fn threads_at(&mut self, offset: usize) -> Vec<Thread<'a>> {
        let source = self.source;
        self.state_at(offset)
            .zip(self.automaton())
            .map_or_else(Vec::new, |(state, automaton)| source.all_threads(automaton, state))
    }

    /// The threads that read the byte before `offset`.
    pub(crate) fn takers_before(&mut self, offset: usize) -> Vec<Thread<'a>> {
        let Some(last) = offset.checked_sub(1) else { return Vec::new() };
        let (source, byte) = (self.source, self.text[last]);
        let takers = |(state, automaton): (State, &mut Automaton)| source.takers(automaton, state, byte);
        self.state_at(last).zip(self.automaton()).map(takers).unwrap_or_default()
    }

    pub(crate) fn expected(&self) -> Vec<String> {
        expected::phrases(self.source, &self.threads, self.may_stop)
    }

    /// "`,` or `}`". Whitespace goes without saying, unless nothing else may come.
    pub(crate) fn instead(&self) -> String {
        let mut phrases = self.expected();
        if phrases.len() > 1 {
            phrases.retain(|phrase| phrase != expected::WHITESPACE);
        }
        any_of(&phrases)
    }

    /// What was written instead: a word, a marker or one character.
    pub(crate) fn found(&self) -> String {
        // A refusal in the middle of a character is about the whole of it.
        let start = (self.at.saturating_sub(3)..=self.at).rfind(|&at| self.text[at] & 0xC0 != 0x80).unwrap_or(self.at);
        let is_whole = first_character(&self.text[start..]).len() > self.at - start;
        let ahead = &self.text[if is_whole { start } else { self.at }..];
        let length = match ahead {
            [b'<', ..] => ahead.iter().take(48).position(|&byte| byte == b'>').map(|end| end + 1),
            _ => Some(ahead.iter().take_while(|&&byte| is_word(byte)).count()).filter(|&length| length > 0),
        };
        name_or_quote(length.map_or(first_character(ahead), |length| &ahead[..length]))
    }
}

pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The first character, or else the first byte.
pub(crate) fn first_character(bytes: &[u8]) -> &[u8] {
    let character = bytes.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    &bytes[..character.map_or(bytes.len().min(1), char::len_utf8)]
}
