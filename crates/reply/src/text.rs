//! Text that remembers which bytes of the output it came from. Parsers only cut and join it, so the links from a
//! reply to the output fall out of parsing and cannot drift from it.

use std::ops::{Bound, Deref, Range, RangeBounds};

/// Bytes of the output: its tokens' bytes end to end, special and stop tokens included.
pub(crate) type Span = Range<usize>;

/// The least span that holds both. An empty one counts only if both are.
pub(crate) fn cover(a: Span, b: Span) -> Span {
    match (a.is_empty(), b.is_empty()) {
        (false, false) => a.start.min(b.start)..a.end.max(b.end),
        (true, true) if a.end < b.end => b,
        (true, false) => b,
        (_, true) => a,
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    string: String,
    /// In ascending order. What no run covers was made up by a parser.
    runs: Vec<Run>,
}

/// A stretch of text and its source. If the two are equally long, they match byte for byte.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) text: Range<usize>,
    pub(crate) source: Span,
}

impl Run {
    fn is_copy(&self) -> bool {
        self.text.len() == self.source.len()
    }

    /// The part of this run within `range` of the text.
    fn within(&self, range: &Range<usize>) -> Self {
        let text = self.text.start.max(range.start)..self.text.end.min(range.end);
        let shift = |at: usize| self.source.start + at - self.text.start;
        let source = if self.is_copy() { shift(text.start)..shift(text.end) } else { self.source.clone() };
        Self { text, source }
    }
}

impl Text {
    /// Text that the model did not write.
    pub(crate) fn made(string: impl Into<String>) -> Self {
        Self { string: string.into(), runs: Vec::new() }
    }

    /// Text that stands for `source` as a whole, such as JSON that was read and written again.
    pub(crate) fn rewritten(string: &str, source: Span) -> Self {
        let mut text = Self::default();
        text.push_rewritten(string, source);
        text
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.string
    }

    /// The string, unless it is empty.
    pub(crate) fn to_option(&self) -> Option<String> {
        Some(self.string.clone()).filter(|string| !string.is_empty())
    }

    pub(crate) fn runs(&self) -> &[Run] {
        &self.runs
    }

    pub(crate) fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let mut text = Self::default();
        text.push_slice(self, range);
        text
    }

    /// The same as `part`, which must be borrowed from this text: `text.part(text.trim())`.
    pub(crate) fn part(&self, part: &str) -> Self {
        self.slice(self.range_of(part))
    }

    /// Where `part`, which must be borrowed from this text, lies in it.
    pub(crate) fn range_of(&self, part: &str) -> Range<usize> {
        if part.is_empty() && !self.as_bytes().as_ptr_range().contains(&part.as_ptr()) {
            return self.len()..self.len();
        }
        let start = part.as_ptr().addr() - self.as_ptr().addr();
        start..start + part.len()
    }

    /// The bytes of the output from the first to the last that `range` came from.
    pub(crate) fn source(&self, range: impl RangeBounds<usize>) -> Span {
        let range = self.resolve(range);
        match self.runs_in(&range) {
            [] => {
                let before = &self.runs[..self.runs.partition_point(|run| run.text.start < range.start)];
                let at = before.last().map(|run| run.within(&(0..range.start)).source.end);
                let at = at.or(self.runs.first().map(|run| run.source.start)).unwrap_or(0);
                at..at
            }
            runs @ [first, ..] => {
                let (first, last) = (first.within(&range).source, runs[runs.len() - 1].within(&range).source);
                first.start.min(last.start)..first.end.max(last.end)
            }
        }
    }

    /// As [`source`](Self::source), for a `part` that is borrowed from this text.
    pub(crate) fn source_of(&self, part: &str) -> Span {
        self.source(self.range_of(part))
    }

    pub(crate) fn push(&mut self, other: &Self) {
        self.push_slice(other, ..);
    }

    pub(crate) fn push_slice(&mut self, other: &Self, range: impl RangeBounds<usize>) {
        let range = other.resolve(range);
        let start = self.len();
        self.string.push_str(&other.string[range.clone()]);
        for run in other.runs_in(&range) {
            let Run { text, source } = run.within(&range);
            self.push_run(Run { text: text.start - range.start + start..text.end - range.start + start, source });
        }
    }

    pub(crate) fn push_made(&mut self, string: &str) {
        self.string.push_str(string);
    }

    pub(crate) fn push_rewritten(&mut self, string: &str, source: Span) {
        let start = self.len();
        self.string.push_str(string);
        if !string.is_empty() && !source.is_empty() {
            self.push_run(Run { text: start..self.len(), source });
        }
    }

    fn push_run(&mut self, run: Run) {
        match self.runs.last_mut() {
            Some(last) if last.text.end == run.text.start && last.source == run.source => last.text.end = run.text.end,
            Some(last)
                if (last.text.end, last.source.end) == (run.text.start, run.source.start)
                    && last.is_copy()
                    && run.is_copy() =>
            {
                (last.text.end, last.source.end) = (run.text.end, run.source.end);
            }
            _ => self.runs.push(run),
        }
    }

    fn runs_in(&self, range: &Range<usize>) -> &[Run] {
        if range.is_empty() {
            return &[];
        }
        let from = &self.runs[self.runs.partition_point(|run| run.text.end <= range.start)..];
        &from[..from.partition_point(|run| run.text.start < range.end)]
    }

    fn resolve(&self, range: impl RangeBounds<usize>) -> Range<usize> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end + 1,
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        start..end
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.string
    }
}
