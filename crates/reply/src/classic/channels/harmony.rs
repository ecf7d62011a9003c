//! gpt-oss. It is read from tokens, not text, so a marker that is spelled out is no marker.

use super::header::{Header, Kind};
use crate::Rule;
use crate::classic::cut::{call, more, opening};
use crate::python;
use crate::seam::{Context, Habits, Log, Message, Outcome, Pipeline, Span, Step, Text, Token};

const START: &str = "<|start|>";
const BODY: &str = "<|message|>";
const ENDS: [&str; 3] = ["<|end|>", "<|return|>", "<|call|>"];
const MARKERS: [&str; 7] = [START, "<|channel|>", "<|constrain|>", BODY, ENDS[0], ENDS[1], ENDS[2]];

pub(in crate::classic) struct Harmony {
    reads_calls: bool,
    /// The stop token of the `bytes` vocabulary, which stands for any of the model's.
    plain_stop: Option<Vec<u8>>,
    place: Place,
    /// Whether no header has been read yet, so that the role is still the prompt's.
    is_first: bool,
    /// The text since the last message ended, which is content if the output ends in a header.
    unfinished: Text,
    /// The start of a character, and where it began.
    pending: (Vec<u8>, usize),
    count: usize,
}

enum Place {
    Between,
    Header(Text),
    Body(Header, Text),
}

/// What one token does.
enum Event {
    Opened,
    Wrote(Text),
    Closed(Header, Text),
}

impl Harmony {
    pub(in crate::classic) fn new(cx: &Context, reads_calls: bool) -> Self {
        let stop = cx.vocabulary.stop_tokens().first().filter(|_| cx.is_bytes);
        let plain_stop = stop.map(|&token| cx.vocabulary.bytes(token).to_vec());
        let (unfinished, pending) = Default::default();
        Self {
            reads_calls,
            plain_stop,
            place: Place::Header(Text::default()),
            is_first: true,
            unfinished,
            pending,
            count: 0,
        }
    }

    /// The characters that a token completes.
    fn decode(&mut self, bytes: &[u8], span: Span, is_last: bool) -> Text {
        let (pending, start) = &mut self.pending;
        *start = if pending.is_empty() { span.start } else { *start };
        pending.extend(bytes);
        let tail = pending.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_cut = !is_last && std::str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let whole: Vec<_> = pending.drain(..pending.len() - if is_cut { tail.len() } else { 0 }).collect();
        let from = std::mem::replace(start, *start + whole.len());
        Text::rewritten(&String::from_utf8_lossy(&whole), from..from + whole.len())
    }

    fn read(&mut self, token: &Token, log: &mut Log) -> Option<Event> {
        let is = |marker| token.is(marker);
        let is_end = ENDS.into_iter().any(is) || token.is_special && self.plain_stop.as_deref() == Some(token.bytes);
        match &self.place {
            Place::Body(..) if is_end => return self.close(log),
            Place::Between if !is(START) => {
                if !is_end && !token.is_special && !token.bytes.trim_ascii().is_empty() {
                    log.strike(Rule::TextOutsideMessages, token.span.clone());
                }
                return None;
            }
            Place::Header(text) if is(BODY) => {
                let Some(header) = Header::read(text, self.is_first) else {
                    log.strike(Rule::BadHeader, text.source(..).start.min(token.span.start)..token.span.end);
                    self.place = Place::Between;
                    return None;
                };
                (self.place, self.is_first) = (Place::Body(header, Text::default()), false);
                return Some(Event::Opened);
            }
            _ => {}
        }
        let new = self.decode(token.bytes, token.span.clone(), false);
        self.unfinished.push(&new);
        match &mut self.place {
            Place::Between => self.place = Place::Header(Text::default()),
            Place::Header(text) => text.push(&new),
            Place::Body(_, text) => {
                text.push(&new);
                return Some(Event::Wrote(new));
            }
        }
        None
    }

    fn close(&mut self, log: &mut Log) -> Option<Event> {
        let cut = self.decode(&[], 0..0, true);
        self.unfinished.push(&cut);
        let unfinished = std::mem::take(&mut self.unfinished);
        match std::mem::replace(&mut self.place, Place::Between) {
            Place::Between => None,
            Place::Header(_) => {
                log.strike(Rule::HeaderAsText, unfinished.source(..));
                self.place = Place::Body(Header { is_assistant: true, kind: Kind::Content }, unfinished.clone());
                Some(Event::Wrote(unfinished))
            }
            Place::Body(header, mut text) => {
                text.push(&cut);
                if matches!(header.kind, Kind::Ignored) || !self.reads_calls && matches!(header.kind, Kind::Call { .. })
                {
                    log.strike(Rule::MessageIgnored, text.source(..));
                }
                Some(Event::Closed(header, text))
            }
        }
    }

    fn stream(&mut self, event: Option<Event>, reply: &mut Message) {
        let Place::Body(header, _) = &self.place else { return };
        match (event, &header.kind) {
            (Some(Event::Opened), Kind::Call { name, .. }) if self.reads_calls => {
                reply.calls.push(opening(self.count, name.clone()));
                self.count += 1;
            }
            (Some(Event::Wrote(new)), Kind::Call { .. }) if self.reads_calls && !new.is_empty() => {
                match reply.calls.last_mut() {
                    Some(last) => last.arguments.push(&new),
                    None => reply.calls.push(more(self.count - 1, new)),
                }
            }
            (Some(Event::Wrote(new)), Kind::Reasoning) => reply.reasoning.push(&new),
            (Some(Event::Wrote(new)), Kind::Content) => reply.content.push(&new),
            _ => {}
        }
    }
}

impl Pipeline for Harmony {
    fn habits(&self) -> Vec<Habits> {
        vec![Habits { markers: &MARKERS, ..Habits::default() }]
    }

    /// Unlike the stream, it parts messages with a line break, and dumps the arguments anew in ASCII.
    fn whole(&mut self, _: &Text, tokens: &[Token], log: &mut Log) -> Outcome<Message> {
        let mut events: Vec<_> = tokens.iter().filter_map(|token| self.read(token, log)).collect();
        events.extend(std::iter::from_fn(|| self.close(log)));
        let mut reply = Message::default();
        for event in events {
            let Event::Closed(Header { is_assistant: true, kind }, text) = event else { continue };
            let part = match kind {
                Kind::Reasoning => &mut reply.reasoning,
                Kind::Content => &mut reply.content,
                Kind::Call { name, is_json } if self.reads_calls => {
                    let value = python::loads(&text).ok().filter(|_| is_json);
                    let dumped = value.map(|value| Text::rewritten(&python::dumps_ascii(&value), text.source(..)));
                    reply.calls.push(call(0, name, dumped.unwrap_or(text)));
                    continue;
                }
                _ => continue,
            };
            part.push_made(if part.is_empty() || text.is_empty() { "" } else { "\n" });
            part.push(&text);
        }
        Ok(reply)
    }

    fn step(&mut self, step: Step, is_last: bool, log: &mut Log) -> Outcome<Message> {
        let mut reply = Message::default();
        for token in step.new_tokens() {
            let event = self.read(token, log);
            self.stream(event, &mut reply);
        }
        if is_last {
            let event = self.close(log);
            self.stream(event, &mut reply);
        }
        Ok(reply)
    }
}
