//! Cutting text as the parsers do, and saying what that loses.

use std::ops::Range;

use crate::Rule;
use crate::python::{lstrip, rstrip, strip};
use crate::seam::{Call, Log, Message, Text};

/// Empty, as in Python, if the range ends before it starts.
pub(super) fn cut(text: &Text, range: Range<usize>) -> Text {
    text.slice(range.start.min(range.end)..range.end)
}

pub(super) fn stripped(text: &Text) -> Text {
    text.part(strip(text))
}

pub(super) fn strip_range(text: &str, range: Range<usize>) -> Range<usize> {
    let start = range.end - lstrip(&text[range.clone()]).len();
    start..start + rstrip(&text[start..range.end]).len()
}

pub(super) fn is_blank(text: &str) -> bool {
    lstrip(text).is_empty()
}

/// Where the text goes on after any whitespace at `at`.
pub(super) fn skip_space(text: &str, at: usize) -> usize {
    text.len() - lstrip(&text[at..]).len()
}

/// What lies in `range` before, between and after some parts of it.
pub(super) fn gaps(range: Range<usize>, parts: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut at = range.start;
    let before = |part: Range<usize>| std::mem::replace(&mut at, part.end).min(part.start)..part.start;
    parts.into_iter().chain(std::iter::once(range.end..range.end)).map(before).collect()
}

pub(super) fn joined(text: &Text, ranges: impl IntoIterator<Item = Range<usize>>) -> Text {
    let mut all = Text::default();
    ranges.into_iter().for_each(|range| all.push_slice(text, range));
    all
}

pub(super) fn without(text: &Text, markers: &[&str]) -> Text {
    markers.iter().fold(text.clone(), |text, marker| {
        joined(&text, gaps(0..text.len(), text.match_indices(marker).map(|(at, _)| at..at + marker.len())))
    })
}

/// The pieces that are not blank, stripped and on lines of their own.
pub(super) fn lines<const N: usize>(pieces: [Text; N]) -> Text {
    let mut all = Text::default();
    for piece in pieces.iter().filter(|piece| !is_blank(piece)) {
        all.push_made(if all.is_empty() { "" } else { "\n" });
        all.push(&stripped(piece));
    }
    all
}

/// Sends the content from `*sent` to `end`.
pub(super) fn content_to(text: &Text, sent: &mut usize, end: usize) -> Text {
    let from = std::mem::replace(sent, end.max(*sent));
    cut(text, from..end)
}

pub(super) fn call(index: usize, name: Text, arguments: Text) -> Call {
    Call { index: index as isize, name, arguments }
}

pub(super) fn opening(index: usize, name: Text) -> Call {
    call(index, name, Text::default())
}

pub(super) fn more(index: usize, arguments: Text) -> Call {
    call(index, Text::default(), arguments)
}

pub(super) fn message(content: Text, calls: impl IntoIterator<Item = Call>) -> Message {
    Message { calls: calls.into_iter().collect(), ..Message::content(content) }
}

pub(super) fn only(call: Call) -> Message {
    message(Text::default(), [call])
}

/// Strikes what `range` holds besides whitespace and markers.
pub(super) fn lose(rule: Rule, text: &Text, range: Range<usize>, markers: &[&str], log: &mut Log) {
    let lost = stripped(&without(&cut(text, range), markers));
    if !lost.is_empty() {
        log.strike(rule, lost.source(..));
    }
}

/// Strikes what is passed over between calls. An opener there is a lost call, and a closer the real end of one that
/// ended early.
pub(super) fn lose_between(
    text: &Text,
    gaps: Vec<Range<usize>>,
    [opener, closer]: [&str; 2],
    markers: &[&str],
    log: &mut Log,
) {
    for gap in gaps {
        let lost = &text[gap.clone()];
        let rule = match () {
            () if lost.contains(opener) => Rule::CallDropped,
            () if lost.contains(closer) => Rule::CloserInValue,
            () => Rule::TextDropped,
        };
        lose(rule, text, gap, markers, log);
    }
}
