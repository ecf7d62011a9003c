//! Muse Glimmer's tool parser. It reads calls only in messages to a tool, and types values by their looks alone.

use std::ops::Range;

use super::messages::{self, CALL_OPENERS, End, MARKERS, Messages, START, beyond, is_in_name, length};
use crate::Rule;
use crate::classic::cut::{call, gaps, joined, lose, message};
use crate::classic::elements::{Arguments, lose_unpaired, types};
use crate::classic::row::{Row, Special, Stream};
use crate::classic::search::Piece::{Is, Until};
use crate::classic::search::{Marks, hits, overlap};
use crate::python::is_space;
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};
use crate::write::ATEM_PAIRS;

const INVOKE: [&str; 2] = ["<atem:invoke", "</atem:invoke>"];
const VALUE_END: &str = "</atem:parameter>";
const PARAMETER: &str = "<atem:parameter";

pub(in crate::classic) const ROW: Row =
    Row::new(&MARKERS, |cx, text, log| Ok(whole(cx, text, log)), |_| Box::new(Channels::new()))
        .special(Special::Always)
        .example(
            " to=NAME<|message|><atem:function_calls>\n<atem:invoke name=\"NAME\">\nBODY</atem:invoke>\n\
             </atem:function_calls>",
            ATEM_PAIRS,
        );

fn whole(cx: &Context, text: &Text, log: &mut Log) -> Option<Message> {
    let mut channels = Channels::new();
    let [content, reasoning] = channels.read(text).map(|(bodies, _)| joined(text, bodies));
    let calls = Some(channels.calls(cx, text, log)).filter(|calls| !calls.is_empty())?;
    channels.messages.lose_preamble(text, log);
    lose(Rule::MessageIgnored, &reasoning, 0..reasoning.len(), &[], log);
    Some(message(if channels.messages.all.is_empty() { text.clone() } else { content }, calls))
}

/// The value of `name="..."` in the tag that goes on at `at`. It runs to the next quote, even past the tag's end.
fn named(text: &str, at: usize) -> Option<Range<usize>> {
    let tag = &text[at..at + text[at..].find(['<', '>']).unwrap_or(text.len() - at)];
    let starts_word = |offset: &usize| tag[..*offset].ends_with(|it: char| !it.is_alphanumeric() && it != '_');
    let start = at + tag.match_indices("name=\"").map(|(offset, _)| offset).find(starts_word)? + "name=\"".len();
    Some(start..start + text[start..].find('"')?).filter(|name| !name.is_empty())
}

fn arguments(cx: &Context, text: &Text, name: &str, body: Range<usize>, log: &mut Log) -> Text {
    let (mut arguments, mut end, all) = (Arguments::of(cx, name), body.start, &text[..body.end]);
    for start in all[body.clone()].match_indices(PARAMETER).map(|(at, _)| body.start + at) {
        let Some(key) = named(all, start + PARAMETER.len()).filter(|_| start >= end) else { continue };
        let rest = all[key.end..].trim_start_matches(|it| it != '<' && it != '>').strip_prefix('>');
        let Some((raw, after)) = rest.and_then(|rest| rest.split_once(VALUE_END)) else { continue };
        lose_unpaired(text, end..start, &[], VALUE_END, &[VALUE_END, ">"], log);
        arguments.add(&text.slice(key), &text.part(raw), types::by_looks, log);
        end = all.len() - after.len();
    }
    lose_unpaired(text, end..body.end, &[], VALUE_END, &[VALUE_END, ">"], log);
    arguments.json()
}

/// `tool.anything` is taken for `tool`.
fn declared_name(cx: &Context, name: Text) -> Text {
    let Some((head, tail)) =
        name.split_once('.').filter(|(head, _)| cx.tool(&name).is_none() && cx.tool(head).is_some())
    else {
        return name;
    };
    let is_namespace = cx.tools.iter().any(|tool| tool.name.starts_with(&name[..=head.len()]));
    if head == tail || !is_namespace { name.part(head) } else { name }
}

struct Channels {
    messages: Messages,
    marks: Marks,
    /// Each message's body, which a `<|start|>` cuts short, and whether it is still open.
    bodies: Vec<(Range<usize>, bool)>,
    sent: [usize; 2],
    closers: usize,
    count: usize,
}

impl Channels {
    fn new() -> Self {
        Self {
            messages: Messages::new(messages::any),
            marks: Marks::default(),
            bodies: Vec::new(),
            sent: [0; 2],
            closers: 0,
            count: 0,
        }
    }

    /// The bodies of content and of reasoning, each with whether the last is open.
    fn read(&mut self, text: &str) -> [(Vec<Range<usize>>, bool); 2] {
        self.bodies.pop();
        for piece in &self.messages.read(text)[self.bodies.len()..] {
            let cut = self.marks.find(text, START, piece.body.start).filter(|&at| at < piece.body.end);
            self.bodies.push((
                piece.body.start..cut.unwrap_or(piece.body.end),
                cut.is_some() || piece.end != Some(End::Marker),
            ));
        }
        [&["", "user"][..], &["self"]].map(|recipients| {
            let own = self
                .messages
                .all
                .iter()
                .zip(&self.bodies)
                .filter(|(it, _)| recipients.contains(&&text[it.recipient.clone()]));
            own.fold((Vec::new(), false), |(mut bodies, _), (_, (body, is_open))| {
                bodies.push(body.clone());
                (bodies, *is_open)
            })
        })
    }

    fn calls(&self, cx: &Context, text: &Text, log: &mut Log) -> Vec<Call> {
        let mut scope = if self.bodies.is_empty() { text.clone() } else { Text::default() };
        for (piece, (body, _)) in self.messages.all.iter().zip(&self.bodies) {
            if !["", "self", "user"].contains(&&text[piece.recipient.clone()]) {
                scope.push_slice(text, body.clone());
                scope.push_made("\n");
            }
        }
        let (mut blocks, mut calls) = (Vec::new(), Vec::new());
        for block in hits(&scope, 0..scope.len(), &[Is(INVOKE[0]), Until(INVOKE[1])]) {
            let inside = block.part(0);
            let body = scope[inside.clone()].find(['<', '>']).map_or(inside.end, |at| inside.start + at);
            let Some(name) = named(&scope[..inside.end], inside.start) else { continue };
            let name = declared_name(cx, scope.slice(name));
            let arguments = arguments(cx, &scope, &name, body..inside.end, log);
            blocks.push(block.all);
            calls.push(call(calls.len(), name, arguments));
        }
        for gap in
            gaps(0..scope.len(), blocks).into_iter().filter(|gap| gap.end + 1 < scope.len() && !self.bodies.is_empty())
        {
            lose(Rule::TextDropped, &scope, gap, &[CALL_OPENERS[0], "</atem:function_calls>"], log);
        }
        calls
    }
}

/// How much of an open body's end waits, since it may begin a header or a marker.
fn held(body: &str) -> usize {
    /// No recipient is longer, and looking further back at each chunk would take quadratic time.
    const LONGEST: usize = 256;
    let end = &body[body.ceil_char_boundary(body.len().saturating_sub(LONGEST))..];
    let before = end.strip_suffix('\n').unwrap_or(end).trim_end_matches(is_in_name).strip_suffix("to=");
    let rest = before.map(|before| (before.trim_end_matches(|it| is_space(it) && it != '\n'), before));
    match rest.filter(|(rest, before)| rest != before) {
        Some((rest, _)) => end.len() - rest.len(),
        None => MARKERS
            .iter()
            .find(|it| end.ends_with(*it) && it.len() < messages::BODY.len())
            .map_or(overlap(end, &MARKERS), |it| it.len()),
    }
}

impl Stream for Channels {
    fn step(&mut self, cx: &Context, Step { text, .. }: Step, log: &mut Log) -> Outcome<Message> {
        let channels = self.read(text).map(|(mut bodies, is_open)| {
            bodies.last_mut().filter(|_| is_open).into_iter().for_each(|last| last.end -= held(&text[last.clone()]));
            bodies
        });
        let [content, reasoning] = [0, 1].map(|n| beyond(text, &channels[n], self.sent[n]));
        let mut reply = Message { reasoning, content, calls: Vec::new() };
        let before = self.closers;
        while let Some(end) = self.marks.after(text, INVOKE[1], self.closers) {
            self.closers = end;
        }
        if self.closers > before {
            reply.calls.extend(self.calls(cx, text, log).into_iter().skip(self.count));
            self.count += reply.calls.len();
        }
        if !reply.is_empty() {
            self.sent = channels.map(|bodies| length(&bodies));
        }
        Ok(reply)
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        self.messages.lose_preamble(text, log);
        if self.bodies.is_empty() && self.count == 0 {
            lose(Rule::TextOutsideMessages, text, 0..text.len(), &[], log);
        }
        Message::default()
    }
}
