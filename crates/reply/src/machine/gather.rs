//! Makes a message of each batch of events. A whole output is one batch, and a stream has one for each chunk.

use rustc_hash::FxHashMap;

use super::call::OpenCall;
use super::format::{Format, Quirk};
use super::walk::Event;
use crate::seam::{Call, Context, Crash, Log, Message, Outcome, Span, Text};
use crate::text::cover;
use crate::{Rule, python};

pub(super) struct Gatherer<'a> {
    format: &'static Format,
    cx: &'a Context,
    streams: bool,
    pub(super) calls: Vec<OpenCall<'a>>,
    /// The first name that each body came with.
    names_by_body: FxHashMap<String, String>,
    is_closed: bool,
    /// Content that waits for a batch without a piece of a call, or for more than whitespace.
    pub(super) waiting: Text,
    has_content: bool,
    pub(super) reasoning_has_ended: bool,
    /// A value that was still open when its call closed, and the marker that closed it.
    torn: Option<(Span, Span)>,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(format: &'static Format, cx: &'a Context, streams: bool) -> Self {
        let (calls, names_by_body, waiting, torn) = Default::default();
        Self {
            format,
            cx,
            streams,
            calls,
            names_by_body,
            is_closed: true,
            waiting,
            has_content: false,
            reasoning_has_ended: false,
            torn,
        }
    }

    /// Whether calls are taken out of the text only to be thrown away.
    pub(super) fn discards_calls(&self) -> bool {
        !self.cx.calls_tools() && !self.cx.tools.is_empty()
    }

    pub(super) fn gather(&mut self, events: Vec<Event>, is_last: bool, log: &mut Log) -> Outcome<Message> {
        let (mut message, mut after_call, mut meets_call) = (Message::default(), Text::default(), false);
        for event in events {
            self.watch_torn(&event, log);
            match event {
                Event::Content(text) if meets_call => after_call.push(&text),
                Event::Content(text) => message.content.push(&text),
                Event::Reasoning(text) => message.reasoning.push(&text),
                Event::ReasoningEnds => self.reasoning_has_ended = true,
                Event::Stray(span) => log.strike(Rule::SpecialTokenHidden, span),
                Event::Skipped(text) => self.skip(&text, log),
                Event::Name(text) | Event::Body(text) if self.discards_calls() => {
                    log.strike(Rule::CallsNotWanted, text.source(..))
                }
                _ if self.discards_calls() => {}
                event => {
                    meets_call = true;
                    if let Some(piece) = self.add_to_call(event, log)? {
                        let index = self.calls.len() as isize - 1;
                        match message.calls.last_mut().filter(|last| last.index == index) {
                            Some(last) => last.arguments.push(&piece.arguments),
                            None => message.calls.push(Call { index, ..piece }),
                        }
                    }
                }
            }
        }
        if message.calls.is_empty() {
            let before_call = std::mem::replace(&mut message.content, std::mem::take(&mut self.waiting));
            message.content.push(&before_call);
            message.content.push(&after_call);
        } else {
            self.waiting.push(&after_call);
        }
        self.has_content |= !python::strip(&message.content).is_empty();
        if !self.has_content && self.calls.is_empty() && !is_last {
            self.waiting = std::mem::take(&mut message.content);
        } else if !self.has_content && !self.calls.is_empty() && !self.format.has(Quirk::KeepsBlankContent) {
            message.content = Text::default();
        }
        if is_last {
            self.settle_torn(log);
        }
        Ok(message)
    }

    fn add_to_call(&mut self, event: Event, log: &mut Log) -> Outcome<Option<Call>> {
        if let Event::Opens(span) = event {
            self.calls.push(OpenCall::new(self.format, self.cx, span));
            self.is_closed = false;
            return Ok(None);
        }
        let call = self.calls.last_mut().ok_or_else(|| Crash("The arguments come before any call's name.".into()))?;
        match event {
            Event::Name(text) => {
                call.span = cover(call.span.clone(), text.source(..));
                call.add_name(&text);
                Ok(None)
            }
            Event::Body(text) => {
                call.span = cover(call.span.clone(), text.source(..));
                call.add_body(&text, self.streams, log)
            }
            Event::Closes(marker) => {
                if !std::mem::replace(&mut self.is_closed, true) {
                    call.twin = Some(
                        self.names_by_body
                            .entry(call.body.to_string())
                            .or_insert_with(|| call.name.to_string())
                            .clone(),
                    );
                    self.torn = call.unclosed().map(|value| (value, marker));
                }
                call.close(self.streams, log)
            }
            _ => Ok(None),
        }
    }

    fn skip(&mut self, text: &Text, log: &mut Log) {
        let span = text.source_of(python::strip(text));
        let is_call = self.calls.is_empty() && self.cx.tools.iter().any(|tool| text.contains(&tool.name));
        match self.calls.last_mut().filter(|call| !self.is_closed && call.name.is_empty()) {
            _ if span.is_empty() => {}
            Some(call) => call.span = cover(call.span.clone(), span),
            None if is_call => log.strike(Rule::CallDropped, span),
            None => log.strike(Rule::TextDropped, span),
        }
    }

    /// If the closer of a torn value comes after all, the marker that closed its call stood inside it.
    fn watch_torn(&mut self, event: &Event, log: &mut Log) {
        let Some((value, marker)) = &self.torn else { return };
        match event {
            Event::Opens(span) if span != marker => self.settle_torn(log),
            Event::Content(text) | Event::Skipped(text) | Event::Name(text) | Event::Body(text)
                if text.contains(self.format.syntax.closer()) =>
            {
                log.strike(
                    Rule::CloserInValue,
                    cover(value.clone(), marker.clone()).start..text.source(..).end.max(marker.end),
                );
                self.torn = None;
            }
            _ => {}
        }
    }

    fn settle_torn(&mut self, log: &mut Log) {
        if let Some((value, _)) = self.torn.take().filter(|_| self.format.syntax.drops_unclosed()) {
            log.strike(Rule::ArgumentDropped, value);
        }
    }
}
