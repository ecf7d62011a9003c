//! A position in an output, with matching that overlooks whitespace.

use serde_json::Value;

use crate::syntax::INDEX;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str, offset: usize) -> Self {
        Self { text, offset }
    }

    pub(super) fn at(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    pub(super) fn offset(self) -> usize {
        self.offset
    }

    pub(super) fn rest(self) -> &'a str {
        &self.text[self.offset..]
    }

    /// Moves to the end, and returns it.
    pub(super) fn finish(&mut self) -> usize {
        self.offset = self.text.len();
        self.offset
    }

    /// Passes `template` if it comes next, with any whitespace in place of its own.
    pub(super) fn eat(&mut self, template: &str) -> bool {
        let mut rest = self.rest();
        for expected in template.chars().filter(|c| !c.is_whitespace()) {
            rest = rest.trim_start();
            rest = match expected {
                INDEX => rest.trim_start_matches(|c: char| c.is_ascii_digit()),
                _ => match rest.strip_prefix(expected) {
                    Some(after) => after,
                    None => return false,
                },
            };
        }
        let trailing = &template[template.trim_end().len()..];
        self.offset = self.text.len() - rest.strip_prefix(trailing).unwrap_or(rest).len();
        true
    }

    /// Whether the text ends before it can complete or contradict `template`.
    pub(super) fn is_prefix_of(self, template: &str) -> bool {
        template.trim_start().starts_with(self.rest().trim())
    }

    /// Passes the next `template`, as [`Self::eat`] matches it, and returns where it began.
    pub(super) fn seek_loosely(&mut self, template: &str) -> Option<usize> {
        self.seek_before(template, "")
    }

    /// Like [`Self::seek_loosely`], but gives up at `barrier` unless that is empty.
    pub(super) fn seek_before(&mut self, template: &str, barrier: &str) -> Option<usize> {
        let first = template.trim_start().chars().next()?;
        for (at, next) in self.rest().char_indices() {
            let mut trial = self.at(self.offset + at);
            if next == first && trial.eat(template) {
                let start = self.offset + at;
                *self = trial;
                return Some(start);
            }
            if !barrier.is_empty() && trial.rest().starts_with(barrier) {
                break;
            }
        }
        None
    }

    /// Passes the next exact `marker`, and returns the text before it.
    pub(super) fn take_until(&mut self, marker: &str) -> Option<&'a str> {
        let (before, _) = self.rest().split_once(marker)?;
        self.offset += before.len() + marker.len();
        Some(before)
    }

    pub(super) fn text_from(self, start: usize, end: usize) -> &'a str {
        &self.text[start..end]
    }

    /// Passes one JSON value. On failure the cursor stays.
    pub(super) fn json(&mut self) -> serde_json::Result<Value> {
        let rest = self.rest().trim_start();
        // A stream would demand a delimiter after a number or a word, where a marker may follow at once.
        let bare = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.');
        let scalar = &rest[..rest.len() - rest.trim_start_matches(bare).len()];
        let source = if scalar.is_empty() { rest } else { scalar };
        let mut values = serde_json::Deserializer::from_str(source).into_iter();
        let value = values.next().unwrap_or_else(|| serde_json::from_str(""))?;
        self.offset = self.text.len() - rest.len() + values.byte_offset();
        Ok(value)
    }
}
