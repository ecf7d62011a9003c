//! Step 3. Its stream does one thing for each chunk: text, a name, or all of a call's arguments.

use std::ops::Range;

use super::{Arguments, lose_unpaired, types};
use crate::Rule;
use crate::classic::cut::{
    call, content_to, gaps, joined, lose, lose_between, message, more, only, opening, skip_space, stripped,
};
use crate::classic::row::Stream;
use crate::classic::search::Piece::{self, Before, Is, Until};
use crate::classic::search::{Marks, Search, hits};
use crate::python;
use crate::seam::{Context, Log, Message, Outcome, Step, Text};

const SECTION: [&str; 2] = ["<｜tool_calls_begin｜>", "<｜tool_calls_end｜>"];
const CALL: [&str; 2] = ["<｜tool_call_begin｜>", "<｜tool_call_end｜>"];
const SEP: &str = "<｜tool_sep｜>";
pub(super) const MARKERS: [&str; 5] = [SECTION[0], SECTION[1], CALL[0], CALL[1], SEP];
const VALUE_END: &str = "</steptml:parameter>";
const INVOKE: &[Piece] = &[Is("<steptml:invoke name=\""), Before("\""), Is("\">")];
const PAIR: &[Piece] = &[Is("<steptml:parameter name=\""), Before("\""), Is("\">"), Until(VALUE_END)];

fn arguments(cx: &Context, text: &Text, name: &str, body: Range<usize>, log: &mut Log) -> Text {
    let (mut arguments, pairs): (_, Vec<_>) = (Arguments::of(cx, name), hits(text, body.clone(), PAIR).collect());
    pairs
        .iter()
        .for_each(|pair| arguments.add(&text.slice(pair.part(0)), &text.slice(pair.part(1)), types::step_3, log));
    lose_unpaired(text, body, &pairs, VALUE_END, &["</steptml:invoke>", VALUE_END], log);
    arguments.json()
}

pub(super) fn whole(cx: &Context, text: &Text, log: &mut Log) -> Option<Message> {
    let section = hits(text, 0..text.len(), &[Is(SECTION[0]), Until(SECTION[1])]).next()?;
    let read = |part: &str| {
        let (kind, body) = part.split_once(CALL[1])?.0.split_once(SEP)?;
        let body = Some(text.range_of(body)).filter(|_| python::strip(kind) == "function")?;
        let invoke = hits(text, body.clone(), INVOKE).next()?;
        let name = text.slice(invoke.part(0));
        let arguments = arguments(cx, text, &name, invoke.all.end..body.end, log);
        Some((
            text.range_of(part).start.saturating_sub(CALL[0].len())..body.end + CALL[1].len(),
            call(0, name, arguments),
        ))
    };
    let (blocks, calls): (Vec<_>, Vec<_>) = text[section.part(0)].split(CALL[0]).filter_map(read).unzip();
    (!calls.is_empty()).then(|| {
        lose_between(text, gaps(section.part(0), blocks), CALL, &MARKERS, log);
        message(stripped(&joined(text, gaps(0..text.len(), [section.all]))), calls)
    })
}

#[derive(Default)]
pub(super) struct Section {
    marks: Marks,
    at: usize,
    has_opened: bool,
    has_closed: bool,
    count: usize,
    /// The search for the open call's name, and whether that was sent.
    open: Option<(Search, bool)>,
}

impl Section {
    fn takes(&mut self, text: &str, marker: &str) -> bool {
        let is_next = text[self.at..].starts_with(marker);
        self.at += if is_next { marker.len() } else { 0 };
        is_next
    }

    fn next_piece(&mut self, cx: &Context, text: &Text, log: &mut Log) -> Option<Message> {
        self.has_opened = self.has_opened || self.takes(text, SECTION[0]);
        if !self.has_opened {
            let opener = self.marks.find(text, SECTION[0], self.at);
            let waits = opener.is_none() && SECTION[0].starts_with(python::strip(&text[self.at..]));
            return (!waits).then(|| Message::content(content_to(text, &mut self.at, opener.unwrap_or(text.len()))));
        }
        while !self.has_closed {
            self.at = skip_space(text, self.at);
            self.has_closed = self.takes(text, SECTION[1]);
            if self.has_closed || self.open.is_some() {
                break;
            }
            self.takes(text, CALL[0]).then_some(())?;
            (self.open, self.count) = (Some((Search::new(INVOKE, self.at), false)), self.count + 1);
        }
        if self.has_closed {
            return Some(Message::content(content_to(text, &mut self.at, text.len())));
        }
        let (search, is_named) = self.open.as_mut()?;
        let closer = self.marks.find(text, CALL[1], self.at);
        let invoke = search.peek(&text[..closer.unwrap_or(text.len())])?;
        let name = text.slice(invoke.part(0));
        if !std::mem::replace(is_named, true) {
            return Some(only(opening(self.count - 1, name)));
        }
        let arguments = arguments(cx, text, &name, invoke.all.end..closer?, log);
        if arguments.as_str() == "{}" {
            log.strike(Rule::EmptyArgumentsLost, name.source(..));
        }
        (self.at, self.open) = (closer? + CALL[1].len(), None);
        (arguments.as_str() != "{}").then(|| only(more(self.count - 1, arguments)))
    }
}

impl Stream for Section {
    fn step(&mut self, cx: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        Ok(self.next_piece(cx, step.text, log).unwrap_or_default())
    }

    /// It keeps its record under another key than the server reads, so the server always finds `{}` unsent.
    fn unsent(&mut self, _: &Text) -> Text {
        Text::made("{}")
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        let rest = python::lstrip(&text[self.at..]);
        if self.has_opened && self.open.is_none() && !MARKERS.iter().any(|marker| rest.starts_with(marker)) {
            lose(Rule::StreamStuck, text, self.at..text.len(), &[], log);
        }
        Message::default()
    }
}
