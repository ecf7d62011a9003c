//! A file of cases: one document, or JSON Lines.

use crate::error::{Fault, Position, ReadError};
use crate::{Document, Permalink, syntax};

/// Reads a text that holds one case in any form or as a link, or one such case on each line.
///
/// The outer error means that the text as a whole is unusable. In JSON Lines, each line that is not blank has its
/// own result, and an error's span and position count from the start of `text`.
pub fn read_cases(text: &str) -> Result<Vec<Result<Document, ReadError>>, ReadError> {
    let whole = match read_one(text) {
        Ok(document) => return Ok(vec![Ok(document)]),
        Err(error) => error,
    };
    let span = syntax::unwrap(text);
    let lines_before = text[..span.start].matches('\n').count();
    let lines: Vec<_> = (lines_before..).zip(text[span].lines()).filter(|(_, line)| !line.trim().is_empty()).collect();
    if !is_json_lines(&lines) {
        return Err(whole);
    }
    Ok(lines.into_iter().map(|(index, line)| read_line(text, index, line)).collect())
}

fn read_one(text: &str) -> Result<Document, ReadError> {
    let span = syntax::unwrap(text);
    let link = &text[span.clone()];
    if !Permalink::is_link(link) {
        return Document::parse(text);
    }
    let fault = |message| Fault::new(span.clone(), message).within(text);
    let link = Permalink::parse(link).map_err(|error| fault(error.to_string()))?;
    link.document().map_err(|error| fault(format!("the request in this link cannot be read at its {error}")))
}

/// A broken document has whole values on lines of their own too, but those are indented or follow a lone bracket.
fn is_json_lines(lines: &[(usize, &str)]) -> bool {
    let [(_, first), rest @ ..] = lines else { return false };
    let is_bracketed = |line: &str| line.starts_with(['{', '[']) && line.trim_end().ends_with(['}', ']']);
    let is_record = |line: &str| is_bracketed(line) || Permalink::parse(line).is_ok();
    let is_whole = |line: &str| is_bracketed(line) && syntax::parse(line, &|span| span).is_ok();
    let opens_document = first.trim_end().ends_with(['{', '[']) || (first.starts_with('[') && !is_whole(first));
    !rest.is_empty() && !opens_document && (is_whole(first) || rest.iter().any(|(_, line)| is_record(line)))
}

fn read_line(text: &str, index: usize, line: &str) -> Result<Document, ReadError> {
    let start = line.as_ptr().addr() - text.as_ptr().addr();
    let mut document = read_one(line).map_err(|error| ReadError {
        span: error.span.start + start..error.span.end + start,
        position: Position { line: index + 1, ..error.position },
        message: error.message,
    })?;
    if document.text() == line {
        document.lines_before = index;
    }
    Ok(document)
}
