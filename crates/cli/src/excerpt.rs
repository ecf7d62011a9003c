//! A message with the lines that it is about, and carets under the place.

use std::borrow::Cow;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use maskscope_case::Document;

use crate::terminal::escape;

const WIDTH: usize = 110;

/// A marked place in a text.
pub(crate) struct Excerpt<'a> {
    name: &'a str,
    text: &'a str,
    first_line: usize,
    span: Range<usize>,
    label: String,
}

impl<'a> Excerpt<'a> {
    pub(crate) fn new(name: &'a str, text: &'a str, span: Range<usize>) -> Self {
        let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end.min(text.len()));
        Self { name, text, first_line: 1, span, label: String::new() }
    }

    /// The part of a request at a JSON Pointer: all of it if it fits a line, else its key or first line.
    pub(crate) fn of_request(name: &'a str, document: &'a Document, pointer: &str) -> Self {
        let (place, text) = (document.locate(pointer), document.text());
        let whole = place.whole();
        let line = text[whole.clone()].lines().next().unwrap_or_default();
        let span = match place.key {
            Some(key) if line.len() < whole.len() || line.len() > WIDTH / 2 => key,
            _ => whole.start..whole.start + line.len().min(WIDTH / 2),
        };
        Self { first_line: document.position(0).line, ..Self::new(name, text, span) }
    }

    pub(crate) fn label(self, label: &str) -> Self {
        Self { label: escape(label), ..self }
    }
}

/// Renders a message with styles. Print it through `anstream`.
pub(crate) fn render(level: Level<'_>, message: &str, excerpts: &[Excerpt<'_>], help: Option<&str>) -> String {
    let mut group = Group::with_title(level.primary_title(escape(message)));
    for (index, excerpt) in excerpts.iter().enumerate() {
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let label = Some(excerpt.label.as_str()).filter(|label| !label.is_empty());
        let snippet = Snippet::source(without_c1_controls(excerpt.text)).path(escape(excerpt.name));
        group = group
            .element(snippet.line_start(excerpt.first_line).annotation(kind.span(excerpt.span.clone()).label(label)));
    }
    let group = group.elements(help.map(|help| Level::HELP.message(escape(help))));
    Renderer::styled().term_width(WIDTH).render(&[group])
}

/// The renderer replaces only ASCII's controls. The stand-in has the same length, so spans hold.
fn without_c1_controls(text: &str) -> Cow<'_, str> {
    let is_c1 = |character: char| ('\u{80}'..='\u{9F}').contains(&character);
    if text.contains(is_c1) { text.replace(is_c1, "¿").into() } else { text.into() }
}
