//! What the readers of unfinished text share. vLLM reads all of a stream again for each chunk; they read each byte once.

use std::borrow::Cow;

use super::{dumps, loads};

/// JSON as it would be dumped if the text ended here.
pub(crate) struct Sketch<'a> {
    pub(crate) json: Cow<'a, str>,
    /// How much of it no later text can change.
    pub(crate) firm: usize,
}

impl<'a> Sketch<'a> {
    pub(crate) fn loose(json: String) -> Self {
        Self { json: Cow::Owned(json), firm: 0 }
    }

    /// A repeated key changes an earlier value, so JSON that has one is dumped anew.
    pub(super) fn new(json: &'a str, firm: usize, repeats_key: bool) -> Self {
        match repeats_key.then(|| loads(json)) {
            Some(Ok(value)) => Self::loose(dumps(&value)),
            _ => Self { json: Cow::Borrowed(json), firm: firm.min(json.len()) },
        }
    }
}

/// Where a growing text ends without its trailing whitespace.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stripped {
    seen: usize,
    end: usize,
}

impl Stripped {
    pub(crate) fn end(&mut self, text: &str) -> usize {
        self.end_by(text, super::is_space)
    }

    pub(crate) fn end_by(&mut self, text: &str, is_space: impl Fn(char) -> bool) -> usize {
        if text.len() < self.seen {
            *self = Self::default();
        }
        let solid = text[self.seen..].trim_end_matches(is_space).len();
        if solid > 0 {
            self.end = self.seen + solid;
        }
        self.seen = text.len();
        self.end
    }
}
