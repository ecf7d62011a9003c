//! Muse Glimmer's messages in a growing text. Its two parsers disagree on what a header is.

use std::ops::Range;

use crate::Rule;
use crate::classic::cut::lose;
use crate::classic::search::Marks;
use crate::python::is_space;
use crate::seam::{Log, Text};

pub(super) const START: &str = "<|start|>";
pub(super) const BODY: &str = "<|message|>";
pub(super) const EOM: &str = "<|eom|>";
pub(super) const EOT: &str = "<|eot|>";
pub(super) const MARKERS: [&str; 4] = [START, BODY, EOM, EOT];
pub(super) const CALL_OPENERS: [&str; 2] = ["<atem:function_calls>", "<atem:invoke"];

/// From the text before `<|message|>`: where the header starts in it, and the recipient's length at its end.
pub(super) type ReadHeader = fn(&str) -> Option<(usize, usize)>;

/// The reasoning parser wants `to=`.
pub(super) fn addressed(before: &str) -> Option<(usize, usize)> {
    let word = before.rsplit(|it| is_space(it) || it == '<').next()?;
    let at = word.find("to=").filter(|at| at + 3 < word.len())?;
    Some((before.len() - word.len() + at, word.len() - at - 3))
}

pub(super) fn is_in_name(char: char) -> bool {
    char.is_ascii_alphanumeric() || "_.-".contains(char)
}

/// The tool parser takes any `<|message|>`, with as much of a header as stands before it.
pub(super) fn any(before: &str) -> Option<(usize, usize)> {
    let bare = before.trim_end_matches(is_in_name);
    let (rest, length) = bare
        .strip_suffix("to=")
        .filter(|_| bare != before)
        .map_or((before, 0), |rest| (rest, before.len() - bare.len()));
    let rest = rest.trim_end_matches(|it| is_space(it) && it != '\n');
    let turn = rest.strip_suffix("assistant").and_then(|it| it.trim_end_matches(is_space).strip_suffix(START));
    Some((turn.unwrap_or(rest).len(), length))
}

#[derive(Clone)]
pub(super) struct Piece {
    pub(super) start: usize,
    pub(super) recipient: Range<usize>,
    pub(super) body: Range<usize>,
    /// What ended it, if anything has.
    pub(super) end: Option<End>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Marker,
    Header,
}

pub(super) struct Messages {
    read_header: ReadHeader,
    marks: Marks,
    /// Where to look for the next header.
    at: usize,
    pub(super) all: Vec<Piece>,
}

impl Messages {
    pub(super) fn new(read_header: ReadHeader) -> Self {
        Self { read_header, marks: Marks::default(), at: 0, all: Vec::new() }
    }

    pub(super) fn read(&mut self, text: &str) -> &[Piece] {
        while let Some(marker) = self.marks.find(text, BODY, self.at) {
            let from = std::mem::replace(&mut self.at, marker + BODY.len());
            if let Some((start, length)) = (self.read_header)(&text[from..marker]) {
                self.end(text, from + start, Some(End::Header));
                self.all.push(Piece {
                    start: from + start,
                    recipient: marker - length..marker,
                    body: self.at..self.at,
                    end: None,
                });
            }
        }
        self.end(text, text.len(), None);
        &self.all
    }

    /// Strikes the text before the first header, which no parser passes on.
    pub(super) fn lose_preamble(&self, text: &Text, log: &mut Log) {
        let end = self.all.first().map_or(0, |first| first.start);
        lose(Rule::TextOutsideMessages, text, 0..end, &["<|start|>assistant", EOM], log);
    }

    /// Ends the open message at its marker, or else at `limit` for the reason given.
    fn end(&mut self, text: &str, limit: usize, otherwise: Option<End>) {
        let Some(last) = self.all.last_mut().filter(|last| last.end.is_none()) else { return };
        let marker = [EOM, EOT]
            .into_iter()
            .filter_map(|it| self.marks.find(text, it, last.body.start))
            .min()
            .filter(|&at| at <= limit);
        (last.body.end, last.end) = marker.map_or((limit, otherwise), |at| (at, Some(End::Marker)));
    }
}

pub(super) fn length(bodies: &[Range<usize>]) -> usize {
    bodies.iter().map(Range::len).sum()
}

/// The bodies joined, without their first `skip` bytes.
pub(super) fn beyond(text: &Text, bodies: &[Range<usize>], mut skip: usize) -> Text {
    let mut rest = Text::default();
    for body in bodies {
        let skipped = skip.min(body.len());
        rest.push_slice(text, text.ceil_char_boundary(body.start + skipped)..body.end);
        skip -= skipped;
    }
    rest
}
