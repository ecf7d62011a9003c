//! The lines that a fix changes.

use serde::{Deserialize, Serialize};
use similar::ChangeTag;
use similar::algorithms::{Capture, Replace, myers};

const CONTEXT_LINES: usize = 1;
/// A minified request is one long line, of which only the changed part is worth showing.
const MAX_LINE_BYTES: usize = 160;
const CONTEXT_BYTES: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffLine {
    /// `-`, `+`, a space for an unchanged line, or `…` for lines left out.
    pub sign: char,
    pub text: String,
}

/// The changed lines with a little context, and without the indentation that they all share.
pub fn diff(before: &str, after: &str) -> Vec<DiffLine> {
    let (before, after) = changed_parts(before, after);
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.lines()));
    // `TextDiff` would link all of the library's algorithms into the page's worker.
    let mut changes = Replace::new(Capture::new());
    let Ok(()) = myers::diff_deadline_raw(&mut changes, &old, 0..old.len(), &new, 0..new.len(), None);
    let mut lines = Vec::new();
    for (index, hunk) in changes.into_inner().into_grouped_ops(CONTEXT_LINES).iter().enumerate() {
        lines.extend((index > 0).then(|| DiffLine { sign: '…', text: String::new() }));
        lines.extend(hunk.iter().flat_map(|op| op.iter_changes(&old, &new)).map(|change| {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            DiffLine { sign, text: change.value().trim_end().to_owned() }
        }));
    }
    let indent = |line: &DiffLine| line.text.find(|character| !matches!(character, ' ' | '\t'));
    let shared = lines.iter().filter_map(indent).min().unwrap_or(0);
    for line in &mut lines {
        line.text = maskscope_session::text::shorten(line.text.get(shared..).unwrap_or_default(), 2 * MAX_LINE_BYTES);
    }
    lines
}

/// Both texts without what they share at either end, apart from some context.
fn changed_parts<'a>(before: &'a str, after: &'a str) -> (&'a str, &'a str) {
    let same_start = before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count();
    let tails = (before.as_bytes()[same_start..].iter().rev(), after.as_bytes()[same_start..].iter().rev());
    let same_end = tails.0.zip(tails.1).take_while(|(a, b)| a == b).count();
    let (head, tail) = (
        &before[..before.floor_char_boundary(same_start)],
        &before[before.ceil_char_boundary(before.len() - same_end)..],
    );
    let is_long = |line: Option<&str>| line.is_some_and(|line| line.len() > MAX_LINE_BYTES);
    let start =
        if is_long(head.rsplit('\n').next()) { head.floor_char_boundary(head.len() - CONTEXT_BYTES) } else { 0 };
    let cut = if is_long(tail.split('\n').next()) { tail.len() - tail.ceil_char_boundary(CONTEXT_BYTES) } else { 0 };
    (&before[start..before.len() - cut], &after[start..after.len() - cut])
}
