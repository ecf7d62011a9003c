//! DeepSeek V3 and V3.1, which pass the arguments on unread. Their stream tells where it is by counting marker tokens.

use std::ops::Range;

use crate::Rule;
use crate::classic::cut::{call, gaps, lose, lose_between, message, more, only, opening, without};
use crate::classic::row::Stream;
use crate::classic::search::Piece::{self, Before, Is, Until};
use crate::classic::search::{Marks, Search};
use crate::python::rstrip;
use crate::seam::{Context, Log, Message, Outcome, Step, Text};

pub(super) const SECTION: [&str; 2] = ["<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"];
const BEGIN: &str = "<｜tool▁call▁begin｜>";
const END: &str = "<｜tool▁call▁end｜>";
const SEP: &str = "<｜tool▁sep｜>";
const FENCE: &str = "\n```json\n";
pub(super) const MARKERS: [&str; 5] = [SECTION[0], SECTION[1], BEGIN, END, SEP];

/// V3 is `fenced`: a type stands before the separator, and the arguments in a code block.
pub(super) fn whole(fenced: bool, text: &Text, log: &mut Log) -> Option<Message> {
    const FENCED: &[Piece] = &[Is(BEGIN), Before("\n"), Is(FENCE), Until("\n```<｜tool▁call▁end｜>")];
    const BARE: &[Piece] = &[Is(BEGIN), Until(SEP), Until(END)];
    let start = text.find(SECTION[0])?;
    let (mut calls, mut blocks) = (Vec::new(), Vec::new());
    let mut search = Search::new(if fenced { FENCED } else { BARE }, 0);
    while let Some(hit) = search.peek(text).cloned() {
        let head = &text[hit.part(0)];
        let name = match head.rsplit_once(SEP) {
            Some(("function", name)) => Some(name),
            Some(_) => return None,
            None => Some(head).filter(|_| !fenced && !head.contains('\n')),
        };
        search.from(if name.is_some() { hit.all.end } else { hit.all.start + BEGIN.len() });
        if let Some(name) = name {
            calls.push(call(0, text.part(name), text.slice(hit.part(1))));
            blocks.push(hit.all);
        }
    }
    let end = text.rfind(SECTION[1]).filter(|_| fenced).map_or(text.len(), |at| at + SECTION[1].len());
    lose_between(text, gaps(start..end, blocks), [BEGIN, END], &MARKERS, log);
    let mut content = text.slice(..start);
    content.push_slice(text, end..);
    Some(message(content, calls))
}

#[derive(Default)]
pub(super) struct Counted {
    is_fenced: bool,
    in_section: bool,
    begun: usize,
    ended: usize,
    /// The calls that the stream has noticed, which leaves out those that open and close in one chunk.
    noticed: usize,
    is_named: bool,
    /// Where the open call starts in the output, while none of its arguments has been sent.
    unsent_from: Option<usize>,
    /// Each call's arguments at its last step, if it had one after its name.
    remembered: Vec<Option<Range<usize>>>,
    marks: Marks,
    /// Where the text's last call starts, and the last separator on its first line.
    body: usize,
    separator: Option<usize>,
}

impl Counted {
    pub(super) fn new(is_fenced: bool) -> Self {
        Self { is_fenced, ..Self::default() }
    }

    fn in_section(&mut self, step: Step, [begun, ended]: [bool; 2], log: &mut Log) -> Option<Message> {
        let (text, new) = (step.text, without(&step.new_text(), &SECTION));
        let closes = new.contains(END);
        if self.begun == self.ended && !ended && !closes {
            return Some(Message::content(new));
        }
        while let Some(body) = self.marks.after(text, BEGIN, self.body) {
            (self.body, self.separator) = (body, None);
        }
        let new = new.split_once(END).map_or(new.clone(), |(before, _)| new.part(rstrip(before)));
        let closer = self.marks.find(text, END, self.body).unwrap_or(text.len());
        let mut end = closes.then(|| rstrip(&text[..closer]).len().max(self.body));
        if self.begun < self.ended {
            return Some(Message::content(without(&new, &[BEGIN])));
        } else if self.begun > self.ended {
            end = (!begun || step.new_tokens().len() > 1).then_some(text.len());
            if begun {
                (self.noticed, self.is_named) = (self.noticed + 1, false);
            }
        } else if self.remembered.get(self.noticed.checked_sub(1)?)?.as_ref().is_some_and(|it| !it.is_empty()) {
            let end = new.rfind("\"}").map_or(0, |at| at + 2);
            lose(Rule::ClosingChunkDropped, &new, end..new.len(), &["`"], log);
            return (end > 0).then(|| only(more(self.noticed - 1, new.slice(..end))));
        }
        let (name, arguments) = self.split(text, end?)?;
        let index = self.noticed.checked_sub(1)?;
        if !self.is_named {
            self.is_named = !name.is_empty();
            return self.is_named.then(|| only(opening(index, text.slice(name))));
        }
        if self.remembered.len() <= index {
            self.remembered.push(None);
        }
        let before = self.remembered.get_mut(index)?.replace(arguments.clone()).unwrap_or_default();
        let goes_on = before.start == arguments.start || text[arguments.clone()].starts_with(&text[before.clone()]);
        let new = arguments.start + before.len()..arguments.end;
        (goes_on && !new.is_empty()).then(|| only(more(index, text.slice(new))))
    }

    /// The name and the arguments of the last call, which is taken to end at `end`.
    fn split(&mut self, text: &str, end: usize) -> Option<(Range<usize>, Range<usize>)> {
        let line_end = self.marks.find(text, "\n", self.body).unwrap_or(end).min(end);
        while let Some(at) = self.marks.find(text, SEP, self.separator.map_or(self.body, |at| at + SEP.len()))
            && at < line_end
        {
            self.separator = Some(at);
        }
        let separator = self.separator.filter(|&at| at < line_end)?;
        let after = separator + SEP.len();
        if !self.is_fenced {
            return Some((self.body..separator, after..end));
        }
        let start = line_end + FENCE.len();
        let length = text[line_end..end].strip_prefix(FENCE).map(|rest| rest.trim_end_matches(['\n', '`']).len());
        (line_end < end).then(|| (after..line_end, length.map_or(0..0, |length| start..start + length)))
    }
}

impl Stream for Counted {
    fn step(&mut self, _: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        let (mut opener, mut closed, before) = (None, None, [self.begun, self.ended]);
        self.in_section |= step.brings(SECTION[0]);
        for token in step.new_tokens() {
            if token.is(BEGIN) {
                (self.begun, opener) = (self.begun + 1, Some(token.span.start));
            } else if token.is(END) {
                self.ended += 1;
                match opener.take() {
                    Some(start) => log.strike(Rule::CallInOneChunk, start..token.span.end),
                    None => closed = self.unsent_from.take().map(|start| start..token.span.start),
                }
            }
        }
        if !self.in_section {
            return Ok(Message::content(step.new_text()));
        }
        let reply = self.in_section(step, [self.begun > before[0], self.ended > before[1]], log).unwrap_or_default();
        let sends_arguments = reply.calls.iter().any(|call| !call.arguments.is_empty());
        closed.into_iter().filter(|_| !sends_arguments).for_each(|call| log.strike(Rule::ClosingChunkDropped, call));
        self.unsent_from = opener.or(self.unsent_from).filter(|_| !sends_arguments);
        Ok(reply)
    }

    fn unsent(&mut self, _: &Text) -> Text {
        Text::made(if self.remembered.last() == Some(&None) { "{}" } else { "" })
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        if let Some(at) = text.find(SECTION[0]).filter(|_| !self.in_section) {
            log.strike(Rule::MarkerSpelled, text.source(at..at + SECTION[0].len()));
        }
        Message::default()
    }
}
