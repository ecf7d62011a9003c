//! Parsers that dump the arguments anew for each chunk send whatever is longer than before, counted in characters.

use crate::python::Sketch;
use crate::seam::{Span, Text};

/// A copy of the start of an earlier sketch, which is compared with later ones only where they can differ.
#[derive(Default)]
pub(super) struct Sent {
    json: String,
    agreed: usize,
    /// Whether a later sketch has contradicted what the client has.
    has_diverged: bool,
    /// How far into the output the pieces have been linked.
    linked: usize,
}

impl Sent {
    pub(super) fn as_str(&self) -> &str {
        &self.json
    }

    pub(super) fn has_diverged(&self) -> bool {
        self.has_diverged
    }

    /// The length of the start that it shares with `sketch`.
    pub(super) fn shared(&mut self, sketch: &Sketch) -> usize {
        let from = self.agreed.min(sketch.firm);
        let same = self.json.as_bytes()[from..].iter().zip(&sketch.json.as_bytes()[from..]).take_while(|(a, b)| a == b);
        let shared = sketch.json.floor_char_boundary(from + same.count());
        self.agreed = shared.min(sketch.firm);
        shared
    }

    /// Becomes the first `end` bytes of `sketch`.
    pub(super) fn copy(&mut self, sketch: &Sketch, end: usize) {
        let shared = self.shared(sketch).min(end);
        self.json.truncate(shared);
        self.json.push_str(&sketch.json[shared..end]);
        self.agreed = end.min(sketch.firm);
    }

    /// What `sketch` has up to `end`, beyond as many characters as were sent. `source` is where all of it comes from.
    pub(super) fn send(&mut self, sketch: &Sketch, end: usize, source: Span) -> Text {
        let shared = self.shared(sketch).min(end);
        // Skipping more than there is comes to the same, and counting it all for each chunk would be quadratic.
        let skipped = self.json[shared..].chars().take(end - shared).count();
        let Some((offset, _)) = sketch.json[shared..end].char_indices().nth(skipped) else { return Text::default() };
        self.has_diverged |= skipped > 0;
        self.copy(sketch, end);
        let from = std::mem::replace(&mut self.linked, source.end).clamp(source.start, source.end);
        Text::rewritten(&sketch.json[shared + offset..end], from..source.end)
    }

    /// Makes the next comparison start over, for sketches from another reader.
    pub(super) fn doubt(&mut self) {
        self.agreed = 0;
    }

    /// What `expected` has beyond what was sent, if it starts with that.
    pub(super) fn rest_of(&self, expected: &str) -> Text {
        Text::made(expected.strip_prefix(self.as_str()).filter(|_| !self.has_diverged).unwrap_or_default())
    }
}
