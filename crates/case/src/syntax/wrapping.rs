//! Finds the payload in what was copied along with it.

use crate::Span;

/// The part of `text` within a byte order mark, a Markdown fence and an assignment such as `tools = …;`.
pub(crate) fn unwrap(text: &str) -> Span {
    let inner = text.trim_start_matches('\u{feff}').trim();
    let inner = fenced(inner).unwrap_or(inner).trim();
    let inner = assigned(inner).unwrap_or(inner);
    let start = inner.as_ptr().addr() - text.as_ptr().addr();
    start..start + inner.len()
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

fn assigned(text: &str) -> Option<&str> {
    let (name, value) = text.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | ' '));
    let value = value.trim_start().trim_end_matches([';', ',']);
    (is_name && value.starts_with(['{', '['])).then_some(value)
}
