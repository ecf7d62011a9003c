//! Dots. A block holds `<invoke>` elements, or one call as JSON. It drops calls to tools that are not declared.

use std::ops::Range;

use super::{Arguments, lose_unpaired, types};
use crate::Rule;
use crate::classic::cut::{call, content_to, gaps, lose, lose_between, message, strip_range, stripped, without};
use crate::classic::json::{Object, PLAIN, Shape};
use crate::classic::row::Stream;
use crate::classic::search::Piece::{self, Before, Gap, Is, Space, Until};
use crate::classic::search::{Marks, hits, overlap};
use crate::python::{PartialJson, Value};
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};

pub(super) const TAG: [&str; 2] = ["<dots_function_call>", "</dots_function_call>"];
const VALUE_END: &str = "</parameter>";
const INVOKE: &[Piece] = &[Is("<invoke"), Gap, Is("name"), Space, Is("="), Before(">"), Is(">"), Until("</invoke>")];
const PAIR: &[Piece] = &[Is("<parameter"), Gap, Is("name"), Space, Is("="), Before(">"), Is(">"), Until(VALUE_END)];

fn unquoted(text: &Text, range: Range<usize>) -> Text {
    let name = &text[strip_range(text, range)];
    text.part(['"', '\''].iter().find_map(|&quote| name.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(name))
}

fn read_block(cx: &Context, text: &Text, inside: Range<usize>, log: &mut Log) -> Vec<Call> {
    let inside = strip_range(text, inside);
    let mut calls = Vec::new();
    if text[inside.clone()].starts_with("<invoke") {
        let invokes: Vec<_> = hits(text, inside.clone(), INVOKE).collect();
        for invoke in &invokes {
            let name = unquoted(text, invoke.part(0));
            let (mut arguments, pairs): (_, Vec<_>) =
                (Arguments::of(cx, &name), hits(text, invoke.part(1), PAIR).collect());
            pairs.iter().for_each(|pair| {
                arguments.add(&unquoted(text, pair.part(0)), &text.slice(pair.part(1)), types::dots, log)
            });
            lose_unpaired(text, invoke.part(1), &pairs, VALUE_END, &[VALUE_END], log);
            calls.push(call(0, name, arguments.json()));
        }
        lose_between(text, gaps(inside, invokes.into_iter().map(|it| it.all)), ["<invoke", "</invoke>"], &[], log);
    } else {
        calls.extend(Object::read(text, &text[inside]).and_then(read_json));
    }
    for unknown in calls.extract_if(.., |call| cx.tool(&call.name).is_none()) {
        log.strike(Rule::UnknownToolDropped, unknown.source());
    }
    calls
}

fn read_json(object: Object) -> Option<Call> {
    let shape = Shape {
        keys: &["arguments", "parameters"],
        may_omit: true,
        accepts: |it| matches!(it, Value::Dict(_)),
        ..PLAIN
    };
    match shape.keys.iter().find_map(|key| object.get(key)) {
        Some((value, _)) if !value.is_truthy() => Some(call(0, object.name()?, Text::made("{}"))),
        _ => object.call(shape),
    }
}

pub(super) fn whole(cx: &Context, text: &Text, log: &mut Log) -> Option<Message> {
    let (start, mut own) = (text.find(TAG[0])?, Log::default());
    let (mut blocks, mut calls) = (Vec::new(), Vec::new());
    for block in hits(text, start..text.len(), &[Is(TAG[0]), Until(TAG[1])]) {
        let (strikes, read) = (own.strikes.len(), read_block(cx, text, block.part(0), &mut own));
        blocks.extend((!read.is_empty() || own.strikes.len() > strikes).then_some(block.all));
        calls.extend(read);
    }
    (!calls.is_empty()).then(|| {
        log.strikes.extend(own.strikes);
        lose_between(text, gaps(start..text.len(), blocks), TAG, &TAG, log);
        message(stripped(&text.slice(..start)), calls)
    })
}

#[derive(Default)]
pub(super) struct Blocks {
    marks: Marks,
    at: usize,
    count: usize,
    /// The open block as JSON, which is sent as soon as it is whole.
    json: Option<PartialJson>,
    was_tried: bool,
    was_sent: bool,
}

impl Stream for Blocks {
    fn step(&mut self, cx: &Context, Step { text, .. }: Step, log: &mut Log) -> Outcome<Message> {
        let (mut content, mut calls) = (Text::default(), Vec::new());
        while self.at < text.len() {
            let Some(opener) = self.marks.find(text, TAG[0], self.at) else {
                let end = text.len() - overlap(&text[self.at..], &TAG[..1]);
                content.push(&content_to(text, &mut self.at, end));
                content = without(&content, &TAG[1..]);
                break;
            };
            content.push(&content_to(text, &mut self.at, opener));
            let start = opener + TAG[0].len();
            let Some(closer) = self.marks.find(text, TAG[1], start) else {
                if !self.was_tried && self.json.get_or_insert_with(|| PartialJson::new(start)).read(text).is_whole() {
                    let read = read_block(cx, text, start..text.len(), log);
                    (self.was_tried, self.was_sent) = (true, !read.is_empty());
                    calls.extend(read);
                }
                break;
            };
            let read = read_block(cx, text, start..closer, log);
            if read.is_empty() {
                content.push(&stripped(&text.slice(start..closer)));
                log.strike(Rule::CallAsText, text.source(start..closer));
            }
            calls.extend(read.into_iter().skip(self.was_sent.into()));
            (self.at, self.json, self.was_tried, self.was_sent) = (closer + TAG[1].len(), None, false, false);
        }
        let first = self.count;
        self.count += calls.len();
        Ok(message(content, calls.into_iter().zip(first..).map(|(read, index)| call(index, read.name, read.arguments))))
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        if !self.was_sent {
            let rule = if text[self.at..].starts_with(TAG[0]) { Rule::CallDropped } else { Rule::HeldTextLost };
            lose(rule, text, self.at..text.len(), &TAG, log);
        }
        Message::default()
    }
}
