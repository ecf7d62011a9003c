//! Poolside. Its stream is a reader of its own, which waits for each marker in turn.

use rustc_hash::FxHashSet;

use super::arguments::{escaped, lead};
use super::{Arguments, CALL, KEY, PAIR, VALUE, lose_unpaired, types};
use crate::classic::cut::{
    call, content_to, cut, gaps, lose, lose_between, message, more, opening, skip_space, stripped,
};
use crate::classic::row::Stream;
use crate::classic::search::Piece::{Is, Until};
use crate::classic::search::{Marks, hits, overlap};
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};
use crate::{Rule, typing};

pub(super) const MARKERS: [&str; 6] = [CALL[0], CALL[1], KEY[0], KEY[1], VALUE[0], VALUE[1]];

pub(super) fn whole(cx: &Context, text: &Text, log: &mut Log) -> Option<Message> {
    let (mut blocks, mut calls) = (Vec::new(), Vec::new());
    for block in hits(text, 0..text.len(), &[Is(CALL[0]), Until(CALL[1])]) {
        // If an opener has no sound name after it, a later one inside the block may.
        let mut openers = text[block.all.clone()].match_indices(CALL[0]).map(|(at, _)| block.all.start + at);
        if let Some((start, call)) =
            openers.find_map(|at| Some((at, read_call(cx, text, at + CALL[0].len(), block.part(0).end, log)?)))
        {
            blocks.push(start..block.all.end);
            calls.push(call);
        }
    }
    let start = text.find(CALL[0]).filter(|_| !calls.is_empty())?;
    lose_between(text, gaps(start..text.len(), blocks), CALL, &MARKERS, log);
    Some(message(text.slice(..start), calls))
}

fn read_call(cx: &Context, text: &Text, start: usize, end: usize, log: &mut Log) -> Option<Call> {
    let first = skip_space(text, start);
    let name = stripped(&text.slice(first..first + text[first..].find(['\n', '<'])?));
    let body = skip_space(text, first + name.len());
    ((body == end || text[body..].starts_with(KEY[0])) && (!name.is_empty() || first > start)).then_some(())?;
    let (mut arguments, pairs): (_, Vec<_>) = (Arguments::of(cx, &name), hits(text, body..end, PAIR).collect());
    for pair in &pairs {
        arguments.add(&stripped(&text.slice(pair.part(0))), &text.slice(pair.part(1)), types::poolside, log);
    }
    lose_unpaired(text, body..end, &pairs, VALUE[1], &MARKERS, log);
    Some(call(0, name, arguments.json()))
}

#[derive(Default)]
pub(super) struct Cursor {
    marks: Marks,
    at: usize,
    awaits: Awaits,
    count: usize,
    name: String,
    keys: FxHashSet<String>,
}

#[derive(Clone, Default)]
enum Awaits {
    #[default]
    Call,
    Name,
    Key,
    Value(Text),
    StringEnd,
}

impl Cursor {
    /// Reads as far as the next marker, if that has come.
    fn advance(&mut self, cx: &Context, text: &Text, reply: &mut Message, log: &mut Log) -> Option<()> {
        let mut find = |marker| self.marks.find(text, marker, self.at);
        let mut piece = Text::default();
        (self.at, self.awaits) = match self.awaits.clone() {
            Awaits::Call => {
                let opener = find(CALL[0]);
                let end = opener.unwrap_or(text.len() - overlap(&text[self.at..], &CALL[..1]));
                reply.content.push(&content_to(text, &mut self.at, end));
                (opener? + CALL[0].len(), Awaits::Name)
            }
            Awaits::Name => {
                let end = ["\n", KEY[0], CALL[1]].into_iter().filter_map(find).min()?;
                let name = stripped(&text.slice(self.at..end));
                if name.is_empty() && text[end..].starts_with(CALL[1]) {
                    (end + CALL[1].len(), Awaits::Call)
                } else {
                    (self.name, self.keys, self.count) = (name.to_string(), FxHashSet::default(), self.count + 1);
                    reply.calls.push(opening(self.count - 1, name));
                    (end, Awaits::Key)
                }
            }
            Awaits::Key => {
                let marker = [KEY[0], CALL[1]].into_iter().filter_map(find).min()?;
                lose_unpaired(text, std::mem::replace(&mut self.at, marker)..marker, &[], VALUE[1], &MARKERS, log);
                if text[marker..].starts_with(CALL[1]) {
                    piece.push_made(if self.keys.is_empty() { "{}" } else { "}" });
                    (marker + CALL[1].len(), Awaits::Call)
                } else {
                    let end = self.marks.find(text, KEY[1], marker)?;
                    (end + KEY[1].len(), Awaits::Value(stripped(&text.slice(marker + KEY[0].len()..end))))
                }
            }
            Awaits::Value(key) => self.value(cx, text, &key, &mut piece, log)?,
            Awaits::StringEnd => {
                let closer = find(VALUE[1]);
                let end = closer.unwrap_or(text.len() - overlap(&text[self.at..], &VALUE[1..]));
                piece = escaped(&content_to(text, &mut self.at, end));
                if closer.is_none() {
                    reply.calls.extend((!piece.is_empty()).then(|| more(self.count - 1, piece)));
                    return None;
                }
                piece.push_made("\"");
                (end + VALUE[1].len(), Awaits::Key)
            }
        };
        reply.calls.extend((!piece.is_empty()).then(|| more(self.count - 1, piece)));
        Some(())
    }

    /// A repeated key keeps its first value here, and its last in a whole reply.
    fn value(
        &mut self,
        cx: &Context,
        text: &Text,
        key: &Text,
        piece: &mut Text,
        log: &mut Log,
    ) -> Option<(usize, Awaits)> {
        let start = self.marks.after(text, VALUE[0], self.at)?;
        let arguments = Arguments::of(cx, &self.name);
        let is_string =
            typing::allowed_for(key, arguments.parameters).is_some_and(|types| types.into_iter().eq(["string"]));
        let end = if is_string { None } else { Some(self.marks.find(text, VALUE[1], start)?) };
        let next = end.map_or(start, |end| end + VALUE[1].len());
        if key.is_empty() && !is_string || !self.keys.insert(key.to_string()) {
            lose(Rule::ArgumentDropped, text, self.at..next, &MARKERS, log);
            return Some((next, Awaits::Key));
        }
        piece.push_made(if self.keys.len() == 1 { "{" } else { ", " });
        piece.push(
            &end.map_or_else(|| lead(key), |end| arguments.member(key, &cut(text, start..end), types::poolside, log)),
        );
        piece.push_made(if is_string { "\"" } else { "" });
        Some((next, if is_string { Awaits::StringEnd } else { Awaits::Key }))
    }
}

impl Stream for Cursor {
    fn step(&mut self, cx: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        let mut reply = Message::default();
        while self.advance(cx, step.text, &mut reply, log).is_some() {}
        Ok(reply)
    }

    fn unsent(&mut self, _: &Text) -> Text {
        Text::made(match self.awaits {
            Awaits::Call => "",
            Awaits::StringEnd => "\"}",
            Awaits::Key | Awaits::Value(_) if !self.keys.is_empty() => "}",
            _ => "{}",
        })
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        let rule = if matches!(self.awaits, Awaits::Call) { Rule::HeldTextLost } else { Rule::ArgumentDropped };
        lose(rule, text, self.at..text.len(), &MARKERS, log);
        Message::default()
    }
}
