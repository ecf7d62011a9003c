//! What LFM2 adds: text around the markers, and a guess at which quote ends a string.

use std::ops::Range;

use super::brackets::follows_string;
use super::stream::List;
use super::{Dialect, LFM_TAG, calls, parsed};
use crate::Rule;
use crate::classic::cut::{content_to, cut, lines, lose, message, skip_space, stripped};
use crate::classic::row::Stream;
use crate::classic::search::Marks;
use crate::python::lstrip;
use crate::seam::{Context, Log, Message, Outcome, Step, Text};

const START: &str = LFM_TAG[0];
const END: &str = LFM_TAG[1];

/// Each guess takes a reading of the whole text, so only this many are tried.
const MOST_GUESSES: usize = 64;

pub(super) fn whole(text: &Text, log: &mut Log) -> Option<Message> {
    let (before, rest) = text.split_once(START)?;
    let (body, after) = rest.split_once(END).unwrap_or((rest, ""));
    let body = Some(stripped(&text.part(body))).filter(|body| body.starts_with('[') && body.ends_with(']'))?;
    let code = requoted(&body, log).unwrap_or(body);
    let calls = calls(&code, &parsed(&code, true), log)?;
    // Whatever stands before a last closer is taken for an echo of the calls.
    let (echo, after) = after.rsplit_once(END).unwrap_or(("", after));
    lose(Rule::OnlyFirstRead, text, text.range_of(echo), &LFM_TAG, log);
    Some(message(lines([text.part(before), text.part(after)]), calls))
}

/// Escapes the quotes inside the first string that seems to end too soon, if just one choice of its end gives Python.
fn requoted(code: &Text, log: &mut Log) -> Option<Text> {
    (!parsed(code, true).is_python()).then_some(())?;
    let may_close = |at: &usize| lstrip(&code[at + 1..]).starts_with(follows_string);
    let mut at = 0;
    let quotes: Vec<_> = loop {
        let opener = at + code[at..].find(['"', '\''])?;
        let mut quotes = unescaped_quotes(code, opener).peekable();
        match quotes.next_if(may_close) {
            Some(closer) => at = closer + 1,
            None => break quotes.collect(),
        }
    };
    let ends: Vec<_> = (0..quotes.len()).filter(|&n| may_close(&quotes[n])).collect();
    if ends.len() > MOST_GUESSES {
        log.strike(Rule::NotModelled, code.source(..));
        return None;
    }
    let guess = |n: usize| {
        let (mut guess, mut from) = (Text::default(), 0);
        for &quote in &quotes[..n] {
            guess.push(&content_to(code, &mut from, quote));
            guess.push_made("\\");
        }
        guess.push_slice(code, from..);
        guess
    };
    let mut guesses = ends.into_iter().map(guess).filter(|guess| parsed(guess, true).is_python());
    guesses.next().filter(|_| guesses.next().is_none())
}

/// The later quotes of the same kind as the one at `opener`.
fn unescaped_quotes(code: &str, opener: usize) -> impl Iterator<Item = usize> {
    let (bytes, mut is_escaped) = (code.as_bytes(), false);
    (opener + 1..bytes.len()).filter(move |&at| {
        let counts = !is_escaped;
        is_escaped = counts && bytes[at] == b'\\';
        counts && bytes[at] == bytes[opener]
    })
}

pub(super) struct Around {
    marks: Marks,
    closers: Marks,
    in_body: Marks,
    list: List,
    has_closed: bool,
    /// Where the last closer ends, and the text after it that has been sent.
    tail: usize,
    sent_tail: Range<usize>,
}

impl Around {
    pub(super) fn new() -> Self {
        let (marks, closers, in_body, sent_tail) = Default::default();
        Self { marks, closers, in_body, list: List::new(Dialect::Lfm), has_closed: false, tail: 0, sent_tail }
    }

    /// Text after the first closer waits if it could be an echo of the calls.
    fn trailing(&mut self, text: &Text) -> Option<Text> {
        let first = self.marks.after(text, END, 0)?;
        self.tail = self.tail.max(first);
        while let Some(end) = self.closers.after(text, END, self.tail) {
            self.tail = end;
        }
        if self.tail == first && lstrip(&text[first..]).starts_with(['[', '<']) {
            return None;
        }
        let sent = std::mem::replace(&mut self.sent_tail, self.tail..text.len());
        let goes_on = sent.start == self.tail || text[self.tail..].starts_with(&text[sent.clone()]);
        goes_on.then(|| text.slice(self.tail + sent.len()..))
    }
}

impl Stream for Around {
    fn step(&mut self, _: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        let text = step.text;
        let Some(opener) = self.marks.find(text, START, 0) else { return Ok(Message::content(step.new_text())) };
        let mut content = cut(text, step.from..opener);
        content.push(&self.trailing(text).unwrap_or_default());
        // A stray closer before the calls ends them after their first piece.
        if self.has_closed || self.list.has_sent() && self.marks.after(text, END, 0).is_some_and(|end| end <= step.from)
        {
            return Ok(Message::content(content));
        }
        let start = skip_space(text, opener + START.len());
        let end = self.in_body.find(text, END, start);
        self.has_closed = end.is_some();
        let calls = match end.and_then(|end| requoted(&text.slice(start..end), log)) {
            Some(code) => {
                self.list.start_over();
                self.list.follow(&code, 0..code.len(), "")
            }
            None if start == text.len() => None,
            None => self.list.follow(text, start..end.unwrap_or(text.len()), END),
        };
        Ok(message(content, calls.unwrap_or_default()))
    }

    fn unsent(&mut self, _: &Text) -> Text {
        self.list.unsent()
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        self.list.strike(log);
        if let Some(first) = self.marks.after(text, END, 0).filter(|_| self.has_closed) {
            let end = if self.sent_tail.end == text.len() { self.tail } else { text.len() };
            lose(Rule::OnlyFirstRead, text, first..end, &LFM_TAG, log);
        }
        Message::default()
    }
}
