//! Hunyuan's streams. They send a string while it is written, and any other value when it closes.

use rustc_hash::FxHashSet;

use super::{SECTION, SEP, TIGHT_PAIR, calls_3};
use crate::Rule;
use crate::classic::cut::{call, content_to, cut, lose, lose_between, message, skip_space, stripped};
use crate::classic::elements::arguments::{Arguments, escaped, lead, lose_unpaired};
use crate::classic::elements::types::Kinds;
use crate::classic::elements::{CALL, KEY, PAIR, VALUE};
use crate::classic::row::Stream;
use crate::classic::search::Piece::{self, Is, Until};
use crate::classic::search::{Marks, Search, overlap};
use crate::seam::{Call, Choice, Context, Log, Message, Outcome, Step, Text};

const LAST_CLOSERS: &str = "</tool_call></tool_calls>";
const OPEN_PAIR: &[Piece] = &[Is(KEY[0]), Until(KEY[1]), Until(VALUE[0])];

pub(in crate::classic::elements) fn boxed(is_v4: bool) -> Box<dyn Stream> {
    Box::new(Section { is_v4, ..Section::default() })
}

#[derive(Default)]
struct Section {
    is_v4: bool,
    in_text: Marks,
    has_opened: bool,
    /// Whether version 4's calls began without a section around them.
    is_bare: bool,
    has_call_token: bool,
    /// How far the text has been taken, as content or into `buffer`.
    taken: usize,
    buffer: Text,
    marks: Marks,
    at: usize,
    count: usize,
    open: Option<Open>,
}

impl Section {
    /// Moves the new text into the buffer, and gives what of it is content. A forced call's markers may be spelled.
    fn take(&mut self, cx: &Context, step: Step) -> Text {
        let text = step.text;
        let (section, first_call) = (self.in_text.find(text, SECTION[0], 0), self.in_text.find(text, CALL[0], 0));
        let bare = first_call.filter(|&call| self.is_v4 && section.is_none_or(|section| call < section));
        if self.is_v4 && matches!(cx.choice, Choice::Required | Choice::Named(_)) {
            let start = bare.or(section);
            let content =
                content_to(text, &mut self.taken, start.unwrap_or(text.len() - overlap(text, &[SECTION[0], CALL[0]])));
            (self.has_opened, self.is_bare) = (start.is_some(), bare.is_some());
            if self.has_opened {
                self.buffer.push(&content_to(text, &mut self.taken, text.len()));
            }
            return content;
        }
        let new = content_to(text, &mut self.taken, text.len());
        let had_call_token = self.has_call_token;
        self.has_call_token |= step.brings(CALL[0]);
        self.has_opened |= step.brings(SECTION[0]) || self.is_v4 && self.has_call_token;
        self.is_bare |= self.has_opened && !had_call_token && new.contains(CALL[0]) && bare.is_some();
        let (content_end, start) = match () {
            () if !self.has_opened => (new.len(), new.len()),
            () if self.is_bare => new.find(CALL[0]).filter(|_| !had_call_token).map_or((0, 0), |at| (at, at)),
            () => (new.find(SECTION[0]).unwrap_or(0), new.rfind(SECTION[0]).map_or(0, |at| at + SECTION[0].len())),
        };
        self.buffer.push_slice(&new, start..);
        new.slice(..content_end)
    }

    fn skip_to(&mut self, at: usize, log: &mut Log) {
        let skipped = std::mem::replace(&mut self.at, at)..at;
        lose_between(&self.buffer, Vec::from_iter(Some(skipped)), CALL, &super::MARKERS, log);
    }

    /// Opens the next call, once its name has ended.
    fn name(&mut self, keeps_text: bool, log: &mut Log) -> Option<Text> {
        let Some(opener) = self.marks.find(&self.buffer, CALL[0], self.at) else {
            let held = if self.is_v4 { overlap(&self.buffer[self.at..], &CALL[..1]) } else { 0 };
            self.skip_to(if keeps_text { self.at } else { self.buffer.len() - held }, log);
            return None;
        };
        let mut find = |marker, from| self.marks.find(&self.buffer, marker, from);
        let end = if self.is_v4 {
            [find(KEY[0], opener), find(CALL[1], opener)].into_iter().flatten().min()
        } else {
            find(SEP, self.at)
        };
        self.skip_to(opener, log);
        let name = stripped(&cut(&self.buffer, opener + CALL[0].len()..end?));
        self.at = end? + if self.is_v4 { 0 } else { SEP.len() };
        (self.open, self.count) = (Some(Open::new(self.is_v4, &name, self.at)), self.count + 1);
        Some(name)
    }

    /// Follows one call, and says whether it has closed.
    fn follow(&mut self, cx: &Context, keeps_text: bool, calls: &mut Vec<Call>, log: &mut Log) -> Option<()> {
        let name = if self.open.is_none() { Some(self.name(keeps_text, log)?) } else { None };
        let closer = self.marks.find(&self.buffer, CALL[1], self.at);
        let mut arguments = Text::default();
        if name.is_none() || closer.is_some() {
            arguments = self.open.as_mut()?.read(cx, &self.buffer, closer, log);
        }
        if name.is_some() || !arguments.is_empty() {
            calls.push(call(self.count - 1, name.unwrap_or_default(), arguments));
        }
        (self.at, self.open) = (closer? + CALL[1].len(), None);
        Some(())
    }

    /// Whether version 4 goes straight on to another call in this chunk.
    fn goes_on(&mut self) -> bool {
        while self.is_bare {
            self.at = skip_space(&self.buffer, self.at);
            let Some(marker) = SECTION.iter().find(|marker| self.buffer[self.at..].starts_with(*marker)) else { break };
            self.at += marker.len();
        }
        self.is_v4 && self.buffer[self.at..].starts_with(CALL[0])
    }

    /// Version 3 reads each further call that this chunk holds as it does in a whole reply.
    fn drain(&mut self, cx: &Context, calls: &mut Vec<Call>, log: &mut Log) {
        while let Some(opener) = self.marks.find(&self.buffer, CALL[0], self.at)
            && let Some(end) = self.marks.after(&self.buffer, CALL[1], opener)
        {
            self.skip_to(opener, log);
            for (_, read) in calls_3(cx, &content_to(&self.buffer, &mut self.at, end), log) {
                calls.push(call(self.count, read.name, read.arguments));
                self.count += 1;
            }
        }
    }
}

impl Stream for Section {
    fn step(&mut self, cx: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        let (taken, buffered) = (self.taken, self.buffer.len());
        let (content, mut calls) = (self.take(cx, step), Vec::new());
        if self.open.is_some() && self.buffer.len() - buffered < self.taken - taken {
            log.strike(Rule::CloserInValue, step.text.source(taken..));
        }
        if !self.has_opened {
            return Ok(Message::content(content));
        }
        // Once one section has ended, each chunk ends the call that it is in.
        if !self.is_bare
            && self.in_text.find(step.text, LAST_CLOSERS, 0).is_some()
            && self.marks.find(&self.buffer, CALL[1], self.at).is_none()
        {
            if self.marks.find(&self.buffer, CALL[0], self.at).is_some() || self.open.is_some() {
                log.strike(Rule::OnlyFirstRead, step.text.source(step.from..));
            }
            self.buffer.push_made(LAST_CLOSERS);
        }
        while self.follow(cx, !self.is_v4 && !content.is_empty(), &mut calls, log).is_some() {
            if !self.is_v4 {
                self.drain(cx, &mut calls, log);
            }
            if !self.goes_on() {
                break;
            }
        }
        Ok(message(content, calls))
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        match text.find(SECTION[0]) {
            Some(at) if !self.has_opened => log.strike(Rule::MarkerSpelled, text.source(at..at + SECTION[0].len())),
            _ => lose(Rule::HeldTextLost, text, self.taken..text.len(), &[], log),
        }
        Message::default()
    }
}

/// The arguments of the open call. The parser writes them anew for each chunk, and sends what is longer than before.
struct Open {
    is_v4: bool,
    name: String,
    pairs: Search,
    last_pair: Search,
    /// Where the last closed pair ends, and how far the open string has been written.
    closed: usize,
    written: Option<usize>,
    keys: FxHashSet<String>,
    /// In characters: the closed pairs, all that is written, and all that was sent.
    firm: usize,
    length: usize,
    sent: usize,
}

impl Open {
    fn new(is_v4: bool, name: &str, at: usize) -> Self {
        let (pairs, last_pair) = (Search::new(if is_v4 { TIGHT_PAIR } else { PAIR }, at), Search::new(OPEN_PAIR, at));
        let (name, keys) = (name.to_owned(), FxHashSet::default());
        Self { is_v4, name, pairs, last_pair, closed: at, written: None, keys, firm: 0, length: 0, sent: 0 }
    }

    fn write(&mut self, piece: &Text, out: &mut Text) {
        let known = piece.char_indices().nth(self.sent - self.length).map_or(piece.len(), |(at, _)| at);
        out.push_slice(piece, known..);
        self.length += piece.chars().count();
        self.sent = self.sent.max(self.length);
    }

    fn write_lead(&mut self, piece: &Text, out: &mut Text) {
        self.write(&Text::made(if self.keys.is_empty() { "" } else { ", " }), out);
        self.write(piece, out);
    }

    fn key(&self, key: Text) -> Text {
        if self.is_v4 { key } else { stripped(&key) }
    }

    fn read(&mut self, cx: &Context, text: &Text, closer: Option<usize>, log: &mut Log) -> Text {
        let (body, mut out) = (&text[..closer.unwrap_or(text.len())], Text::default());
        let (arguments, is_v4) = (Arguments::of(cx, &self.name), self.is_v4);
        if self.firm == 0 {
            self.write(&Text::made("{"), &mut out);
            self.firm = 1;
        }
        while let Some(pair) = self.pairs.next(body) {
            lose_unpaired(text, self.closed..pair.all.start, &[], VALUE[1], &super::MARKERS, log);
            let (key, raw) = (self.key(text.slice(pair.part(0))), text.slice(pair.part(1)));
            if self.written.is_some_and(|written| written > pair.part(1).end) {
                log.strike(Rule::MarkerSpelled, text.source(pair.part(1).end..pair.all.end));
            }
            (self.length, self.closed, self.written) = (self.firm, pair.all.end, None);
            if is_v4 || !self.keys.contains(key.as_str()) {
                self.write_lead(
                    &arguments.member(&key, &raw, |it, key, raw| Kinds::of(is_v4, it, key).read(raw), log),
                    &mut out,
                );
            }
            self.keys.insert(key.to_string());
            self.firm = self.length;
        }
        if let Some(closer) = closer {
            lose_unpaired(text, self.closed.min(closer)..closer, &[], VALUE[1], &super::MARKERS, log);
            self.length = self.firm;
            self.write(&Text::made("}"), &mut out);
        } else if let Some(pair) = self.last_pair.from(self.closed).peek(body).cloned() {
            let key = self.key(text.slice(pair.part(0)));
            if self.written.is_none() && Kinds::of(is_v4, arguments.parameters, &key).is_string() {
                self.write_lead(&lead(&key), &mut out);
                self.write(&Text::made("\""), &mut out);
                self.written = Some(pair.all.end);
            }
            if let Some(written) = &mut self.written {
                let held = if is_v4 { overlap(&body[*written..], &VALUE[1..]) } else { 0 };
                let new = content_to(text, written, body.len() - held);
                self.write(&escaped(&new), &mut out);
            }
        }
        out
    }
}
