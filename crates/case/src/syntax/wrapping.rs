//! Finds the payload in what was copied along with it.

use std::borrow::Cow;

use crate::Span;

/// A text whose lines end in CR alone, with LF in its place. Offsets stay the same.
pub(crate) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') && !text.contains('\n') { text.replace('\r', "\n").into() } else { text.into() }
}

/// Where `part`, a slice of `text`, lies in it.
pub(crate) fn span_in(text: &str, part: &str) -> Span {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The part of `text` within a byte order mark, a Markdown fence and an assignment such as `tools = …;`.
pub(crate) fn unwrap(text: &str) -> Span {
    let inner = &text[unfenced(text)];
    span_in(text, assigned(inner).unwrap_or(inner))
}

/// The part of `text` within a byte order mark and a Markdown fence.
pub(crate) fn unfenced(text: &str) -> Span {
    let inner = text.trim_start_matches('\u{feff}').trim();
    span_in(text, fenced(inner).unwrap_or(inner).trim())
}

/// Whether the text starts as JSON does, after any comments.
pub(crate) fn starts_value(text: &str) -> bool {
    let is_blank = |line: &str| line.is_empty() || line.starts_with('#') || line.starts_with("//");
    text.lines()
        .map(str::trim)
        .find(|line| !is_blank(line))
        .is_some_and(|line| line.starts_with(['{', '[']) || line.starts_with("/*"))
}

/// Whitespace of the same length and lines.
pub(crate) fn blanked(text: &str) -> String {
    text.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect()
}

/// If `text` has several fenced blocks, the text with everything outside them blanked. Offsets stay the same.
pub(crate) fn all_fenced(text: &str) -> Option<String> {
    fenced(text.trim_start_matches('\u{feff}').trim())?;
    let (mut joined, mut fences) = (String::with_capacity(text.len()), 0);
    for line in text.split_inclusive('\n') {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start_matches(['\u{feff}', ' ']).starts_with(fence));
        fences += usize::from(is_fence);
        if is_fence || fences % 2 == 0 {
            joined.push_str(&blanked(line));
        } else {
            joined.push_str(line);
        }
    }
    (fences > 2).then_some(joined)
}

/// The first fenced block. Prose may stand around it; a fence inside a JSON string or a command does not count.
fn fenced(text: &str) -> Option<&str> {
    if text.starts_with(['{', '[']) || text.starts_with("curl ") {
        return None;
    }
    let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len()..*end, line.trim()))
    });
    let (opening, marker) = lines.find(|(_, line)| line.starts_with("```") || line.starts_with("~~~"))?;
    let fence = &marker[..marker.len() - marker.trim_start_matches(['`', '~']).len()];
    let closing = lines.find(|(_, line)| line.ends_with(fence));
    let end = closing.and_then(|(line, _)| Some(line.start + text[line].trim_end().strip_suffix(fence)?.len()));
    match marker[fence.len()..].strip_suffix(fence) {
        Some(one_line) => Some(one_line.trim_start_matches("json")),
        None => Some(&text[opening.end..end.unwrap_or(text.len())]),
    }
}

/// The value of `name = […]` or `name = {…}`.
pub(crate) fn assigned(text: &str) -> Option<&str> {
    let (name, value) = text.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | ' '));
    let value = value.trim_start().trim_end_matches([';', ',']);
    (is_name && value.starts_with(['{', '['])).then_some(value)
}
