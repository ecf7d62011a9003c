//! Kimi K3's stream. It sends a string while it is written, and closes whatever a call or the tools leave open.

use super::{OPEN, RESPONSE, SEP, TOOLS, attribute, key, tags};
use crate::Rule;
use crate::classic::cut::{call, content_to, lose, more};
use crate::classic::elements::arguments::{Arguments, escaped, lead, lose_unpaired};
use crate::classic::elements::types;
use crate::classic::row::Stream;
use crate::classic::search::Piece::{self, Gap, Is, Space, Until};
use crate::classic::search::{Hit, Search, overlap};
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};

const CALL_OPENER: &[Piece] = &[Is(OPEN), Space, Is("call"), Gap, Until(SEP)];
const ARGUMENT_OPENER: &[Piece] = &[Is(OPEN), Space, Is("argument"), Gap, Until(SEP)];
static CALL: [[Piece; 5]; 2] = tags("call");
static ARGUMENT: [[Piece; 5]; 2] = tags("argument");

pub(in crate::classic::elements) struct Channels {
    response: [Search; 2],
    /// The first opener of tools after the response's opener, and how far content has been sent.
    tools_after_response: Search,
    sent: usize,
    tools: [Search; 2],
    calls: [Search; 2],
    arguments: [Search; 2],
    at: usize,
    count: usize,
    open: Option<Open>,
}

#[derive(Default)]
struct Open {
    /// A call without a name is read, but not sent.
    name: String,
    members: usize,
    /// The open argument's key, and whether it is a string.
    argument: Option<(Text, bool)>,
}

impl Open {
    fn comma(&mut self) -> Text {
        self.members += 1;
        Text::made(if self.members > 1 { ", " } else { "" })
    }

    fn closers(&self) -> &'static str {
        if matches!(self.argument, Some((_, true))) { "\"}" } else { "}" }
    }
}

impl Channels {
    pub(in crate::classic::elements) fn new() -> Self {
        let both = |opener, closer| [Search::new(opener, 0), Search::new(closer, 0)];
        Self {
            response: both(&RESPONSE[0], &RESPONSE[1]),
            tools_after_response: Search::new(&TOOLS[0], 0),
            sent: 0,
            tools: both(&TOOLS[0], &TOOLS[1]),
            calls: both(CALL_OPENER, &CALL[1]),
            arguments: both(ARGUMENT_OPENER, &ARGUMENT[1]),
            at: 0,
            count: 0,
            open: None,
        }
    }

    fn content(&mut self, text: &Text) -> Text {
        let start = self.response[0].peek(text).map_or(0, |hit| hit.all.end);
        let ends = [&mut self.response[1], &mut self.tools_after_response]
            .map(|it| Some(it.from(start).peek(text)?.all.start));
        let held = || overlap(text, &["<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|open|>tools<|sep|>"]);
        self.sent = self.sent.max(start);
        content_to(text, &mut self.sent, ends.into_iter().flatten().min().unwrap_or_else(|| text.len() - held()))
    }

    fn send(&self, piece: Text, calls: &mut Vec<Call>) {
        if self.open.as_ref().is_some_and(|open| !open.name.is_empty()) && !piece.is_empty() {
            calls.push(more(self.count - 1, piece));
        }
    }

    /// Reads as far as the next marker in `text[..end]`, if that has come.
    fn advance(&mut self, cx: &Context, text: &Text, end: usize, calls: &mut Vec<Call>, log: &mut Log) -> Option<()> {
        let body = &text[..end];
        let Some(open) = &mut self.open else {
            let opener = self.calls[0].from(self.at).peek(body)?;
            let name = attribute(text, opener.part(0), "tool").unwrap_or_default();
            (self.at, self.open) = (opener.all.end, Some(Open { name: name.to_string(), ..Open::default() }));
            if name.is_empty() {
                log.strike(Rule::CallDropped, text.source(opener.all.clone()));
            } else {
                calls.push(call(self.count, name, Text::made("{")));
                self.count += 1;
            }
            return Some(());
        };
        let own = &mut self.arguments[usize::from(open.argument.is_some())];
        let (marker, closer) = (own.from(self.at).peek(body).cloned(), self.calls[1].from(self.at).peek(body).cloned());
        if open.name.is_empty() {
            log.strike(Rule::CallDropped, text.source(self.at..closer.as_ref().map_or(end, |closer| closer.all.end)));
        }
        let stop = own.start().min(self.calls[1].start()).min(end).max(self.at);
        let closer = closer.filter(|closer| marker.as_ref().is_none_or(|marker| closer.all.start < marker.all.start));
        let mut piece = match open.argument {
            Some((_, true)) => escaped(&content_to(text, &mut self.at, stop)),
            _ => Text::default(),
        };
        let next = closer.as_ref().or(marker.as_ref()).map(|hit| hit.all.end);
        match (&closer, marker) {
            (Some(_), _) => piece.push_made(open.closers()),
            (None, Some(marker)) => piece.push(&Self::argument(cx, open, text, self.at, &marker, log)),
            (None, None) => {}
        }
        self.send(piece, calls);
        if let Some(closer) = closer {
            lose_unpaired(text, self.at..closer.all.start, &[], super::ARGUMENT_END, &[super::ARGUMENT_END], log);
            self.open = None;
        }
        self.at = next?;
        Some(())
    }

    /// What is sent for the marker that opens or closes an argument.
    fn argument(cx: &Context, open: &mut Open, text: &Text, from: usize, marker: &Hit, log: &mut Log) -> Text {
        match open.argument.take() {
            Some((_, true)) => Text::made("\""),
            Some((key, false)) => {
                let mut piece = open.comma();
                piece.push(&Arguments::of(cx, &open.name).member(
                    &key,
                    &text.slice(from..marker.all.start),
                    types::by_looks,
                    log,
                ));
                piece
            }
            None => {
                lose_unpaired(text, from..marker.all.start, &[], super::ARGUMENT_END, &[super::ARGUMENT_END], log);
                let (key, is_string) = open.argument.insert(key(text, marker.part(0))).clone();
                let mut piece = Text::default();
                if is_string {
                    [open.comma(), lead(&key), Text::made("\"")].iter().for_each(|it| piece.push(it));
                }
                piece
            }
        }
    }
}

impl Stream for Channels {
    fn step(&mut self, cx: &Context, Step { text, .. }: Step, log: &mut Log) -> Outcome<Message> {
        let mut reply = Message::content(self.content(text));
        let Some(start) = self.tools[0].peek(text).map(|hit| hit.all.end) else { return Ok(reply) };
        let has_closed = self.tools[1].from(start).peek(text).is_some();
        self.at = self.at.max(start);
        while self.advance(cx, text, self.tools[1].start(), &mut reply.calls, log).is_some() {}
        if let Some(open) = self.open.as_ref().filter(|_| has_closed) {
            self.send(Text::made(open.closers()), &mut reply.calls);
            self.open = None;
        }
        Ok(reply)
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        if self.open.is_some() {
            lose(Rule::ArgumentDropped, text, self.at..text.len(), &super::MARKERS, log);
        }
        Message::default()
    }
}
