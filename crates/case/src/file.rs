//! A file of cases: one document, JSON Lines, or an array of cases.

use crate::error::{Fault, Position, ReadError};
use crate::{Document, Link, Reader, Span, form, syntax};

/// Reads a text that holds one case in any form or as a link, one such case on each line, or an array of cases.
///
/// The outer error means that the text as a whole is unusable. Otherwise each case has its own result, and an
/// error's span and position count from the start of `text`.
pub fn read_cases(text: &str) -> Result<Vec<Result<Document, ReadError>>, ReadError> {
    Reader::default().cases(text)
}

impl Reader {
    /// As [`read_cases`].
    pub fn cases(self, text: &str) -> Result<Vec<Result<Document, ReadError>>, ReadError> {
        read_all(self, text)
    }
}

fn read_all(reader: Reader, text: &str) -> Result<Vec<Result<Document, ReadError>>, ReadError> {
    let whole = match read_one(reader, text) {
        Ok(document) => return Ok(vec![Ok(document)]),
        Err(error) => error,
    };
    let text = &*syntax::with_line_feeds(text);
    let span = syntax::unwrap(text);
    let parts = array_items(text, &span).or_else(|| json_lines(text, &span)).ok_or(whole)?;
    let (mut counted, mut lines_before) = (0, 0);
    let read = |part: Span| {
        lines_before += text[counted..part.start].matches('\n').count();
        counted = part.start;
        read_part(reader, text, part, lines_before)
    };
    Ok(parts.into_iter().map(read).collect())
}

fn read_one(reader: Reader, text: &str) -> Result<Document, ReadError> {
    let span = syntax::unwrap(text);
    let link = &text[span.clone()];
    if !Link::is_link(link) {
        return reader.document(text);
    }
    let fault = |message| Fault::new(span.clone(), message).within(text);
    let mut link = Link::parse(link).map_err(|error| fault(error.to_string()))?;
    link.route = reader.route.unwrap_or(link.route);
    link.document().map_err(|error| fault(format!("the request in this link cannot be read at its {error}")))
}

fn array_items(text: &str, span: &Span) -> Option<Vec<Span>> {
    let root = text[span.clone()].starts_with('[').then(|| syntax::parse_part(text, span).ok())??;
    let items = root.items().filter(|items| items.iter().any(form::is_listed_case))?;
    Some(items.iter().map(|item| item.span.clone()).collect())
}

/// A broken document has whole values on lines of their own too, but those are indented or follow a lone bracket.
fn json_lines(text: &str, span: &Span) -> Option<Vec<Span>> {
    let is_record = |line: &&str| !line.trim().is_empty() && (!line.starts_with(['#', '/']) || Link::is_link(line));
    let lines: Vec<_> = text[span.clone()].lines().filter(is_record).collect();
    let [first, rest @ ..] = &lines[..] else { return None };
    let is_bracketed = |line: &str| line.starts_with(['{', '[']) && line.trim_end().ends_with(['}', ']']);
    let is_whole = |line: &str| is_bracketed(line) && syntax::parse(line, &|span| span).is_ok();
    let opens_document = first.trim_end().ends_with(['{', '[']) || (first.starts_with('[') && !is_whole(first));
    let has_records = is_whole(first) || rest.iter().any(|line| is_bracketed(line) || Link::parse(line).is_ok());
    (!rest.is_empty() && !opens_document && has_records)
        .then(|| lines.iter().map(|line| syntax::span_in(text, line)).collect())
}

fn read_part(reader: Reader, text: &str, part: Span, lines_before: usize) -> Result<Document, ReadError> {
    let own = &text[part.clone()];
    let mut document = read_one(reader, own).map_err(|error| ReadError {
        span: error.span.start + part.start..error.span.end + part.start,
        position: Position { line: error.position.line + lines_before, ..error.position },
        ..error
    })?;
    if document.text() == own {
        document.lines_before = lines_before;
    }
    Ok(document)
}
