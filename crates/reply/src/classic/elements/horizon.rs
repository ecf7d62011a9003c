//! K2 Horizon. It reads one group of calls, and any fault in it leaves all of it as text.

use std::ops::Range;

use serde_json::Value as Schema;

use super::Arguments;
use crate::classic::cut::{call, content_to, gaps, is_blank, joined, message, stripped};
use crate::classic::json::Object;
use crate::classic::row::Stream;
use crate::classic::search::Piece::{self, Is, Space, Until};
use crate::classic::search::{Hit, Marks, first_hit, hits, overlap};
use crate::python::{self, Value};
use crate::seam::{Call, Choice, Context, Crash, Log, Message, Outcome, Step, Text};
use crate::{Rule, typing};

const GROUP: [&str; 2] = ["<ifm|tool_calls>", "</ifm|tool_calls>"];
const CALL: [&str; 2] = ["<ifm|tool_call>", "</ifm|tool_call>"];
const KEY: [&str; 2] = ["<ifm|arg_key>", "</ifm|arg_key>"];
const TYPE: [&str; 2] = ["<ifm|arg_type>", "</ifm|arg_type>"];
const VALUE: [&str; 2] = ["<ifm|arg_value>", "</ifm|arg_value>"];
pub(super) const MARKERS: [&str; 10] =
    [GROUP[0], GROUP[1], CALL[0], CALL[1], KEY[0], KEY[1], TYPE[0], TYPE[1], VALUE[0], VALUE[1]];
const PAIR: &[Piece] = &[Is(KEY[0]), Until(KEY[1]), Space, Is(VALUE[0]), Until(VALUE[1])];
const TYPED_PAIR: &[Piece] =
    &[Is(KEY[0]), Until(KEY[1]), Space, Is(TYPE[0]), Until(TYPE[1]), Space, Is(VALUE[0]), Until(VALUE[1])];

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Json,
    Xml,
    Typed,
}

fn format(cx: &Context) -> Outcome<Format> {
    match cx.request["chat_template_kwargs"].get("tool_call_format").map_or(Some("xml"), Schema::as_str) {
        Some("json") => Ok(Format::Json),
        Some("xml") => Ok(Format::Xml),
        Some("xml_typed") => Ok(Format::Typed),
        _ => Err(Crash("`tool_call_format` must be `json`, `xml` or `xml_typed`.".to_owned())),
    }
}

pub(super) fn whole(cx: &Context, text: &Text, log: &mut Log) -> Outcome<Option<Message>> {
    let (format, group) =
        (format(cx)?, first_hit(text, 0, &[Is(GROUP[0]), Until(GROUP[1])]).filter(|_| cx.calls_tools()));
    let (content, calls) =
        match group.and_then(|group| Some((read_group(cx, format, text, group.part(0), log)?, group.all))) {
            Some((calls, all)) => (joined(text, gaps(0..text.len(), [all])), calls),
            None => (text.clone(), Vec::new()),
        };
    Ok(Some(message(if is_blank(&content) { Text::default() } else { content }, calls)))
}

/// The matches of `pattern`, if there is nothing but whitespace around them.
fn filling(text: &Text, range: Range<usize>, pattern: &'static [Piece]) -> Option<Vec<Hit>> {
    let found: Vec<_> = hits(text, range.clone(), pattern).collect();
    gaps(range, found.iter().map(|hit| hit.all.clone())).into_iter().all(|gap| is_blank(&text[gap])).then_some(found)
}

fn read_group(cx: &Context, format: Format, text: &Text, inside: Range<usize>, log: &mut Log) -> Option<Vec<Call>> {
    let blocks = filling(text, inside, &[Is(CALL[0]), Until(CALL[1])]).filter(|blocks| !blocks.is_empty())?;
    let (mut calls, mut own) = (Vec::new(), Log::default());
    for (index, block) in blocks.iter().enumerate() {
        let read = match format {
            Format::Json => read_json(cx, text, block.part(0), &mut own),
            _ => read_elements(cx, format, text, block.part(0), &mut own),
        };
        let is_wanted =
            |name: &str| cx.tool(name).is_some() && !matches!(&cx.choice, Choice::Named(named) if named != name);
        let Some((name, arguments)) = read.filter(|read| is_wanted(&read.0)) else {
            log.strike(
                if blocks.len() > 1 { Rule::BadCallSpoilsAll } else { Rule::CallAsText },
                text.source(block.part(0)),
            );
            return None;
        };
        calls.push(call(index, name, arguments));
    }
    log.strikes.extend(own.strikes);
    Some(calls)
}

fn read_json(cx: &Context, text: &Text, body: Range<usize>, log: &mut Log) -> Option<(Text, Text)> {
    let object = Object::read(text, python::strip(&text[body]))?;
    let name = object.name()?;
    let Some((value, json)) = object.get("arguments") else { return Some((name, Text::made("{}"))) };
    let Value::Dict(mut members) = Some(value).filter(Value::is_finite)? else { return None };
    let parameters = Arguments::of(cx, &name).parameters;
    for (key, value) in members.iter_mut().filter(|(key, _)| parameters["properties"][key.as_str()].is_object()) {
        let schema = &parameters["properties"][key];
        let raw = if let Value::Str(string) = &value { string.clone() } else { python::dumps(value) };
        let typed = typing::coerce(&raw, &typing::declared(schema)).unwrap_or(Value::Str(raw));
        typing::fault(value, &typed, schema, parameters)
            .into_iter()
            .for_each(|rule| log.strike(rule, text.source_of(json)));
        *value = typed;
    }
    Some((name, Text::rewritten(&python::dumps(&Value::Dict(members)), text.source_of(json))))
}

fn read_elements(cx: &Context, format: Format, text: &Text, body: Range<usize>, log: &mut Log) -> Option<(Text, Text)> {
    let split = text[body.clone()].find(KEY[0]).map_or(body.end, |at| body.start + at);
    let name = stripped(&text.slice(body.start..split));
    let (mut arguments, is_typed) = (Arguments::of(cx, &name), format == Format::Typed);
    for pair in filling(text, split..body.end, if is_typed { TYPED_PAIR } else { PAIR })? {
        let key = Some(stripped(&text.slice(pair.part(0))))
            .filter(|key| !key.is_empty() && !key.contains(TYPE[0]) && !arguments.has(key))?;
        let stated = if is_typed { Some(&text[pair.part(1)]).filter(|stated| !is_blank(stated))? } else { "" };
        let stated = python::strip(stated.split('[').next()?).to_lowercase();
        arguments.add(
            &key,
            &text.slice(pair.part(1 + usize::from(is_typed))),
            |parameters, key, raw| typed(&parameters["properties"][key], &stated, raw),
            log,
        );
    }
    Some((name, arguments.json()))
}

/// The type that the model states picks one of the schema's, or stands in for a schema that is missing.
fn typed(schema: &Schema, stated: &str, raw: &str) -> Value {
    let mut types = typing::declared(schema);
    if if schema.is_object() { types.contains(stated) } else { !["", "any"].contains(&stated) } {
        types = [stated].into();
    }
    let raw = if types.contains("string") { raw } else { python::strip(raw) };
    typing::coerce(raw, &types).unwrap_or_else(|| Value::Str(raw.to_owned()))
}

#[derive(Default)]
pub(super) struct Group {
    marks: Marks,
    at: usize,
    is_done: bool,
    /// Content waits while all of it is whitespace.
    blank: Text,
    has_content: bool,
}

impl Group {
    fn content(&mut self, text: &Text, end: usize) -> Text {
        let new = content_to(text, &mut self.at, end);
        self.has_content |= !is_blank(&new);
        self.blank.push(&new);
        if self.has_content { std::mem::take(&mut self.blank) } else { Text::default() }
    }
}

impl Stream for Group {
    fn step(&mut self, cx: &Context, Step { text, .. }: Step, log: &mut Log) -> Outcome<Message> {
        let (format, mut reply) = (format(cx)?, Message::default());
        if !self.is_done && cx.calls_tools() {
            let opener = self.marks.find(text, GROUP[0], self.at);
            reply.content = self.content(text, opener.unwrap_or(text.len() - overlap(&text[self.at..], &GROUP[..1])));
            let Some(closer) = opener.and_then(|opener| self.marks.find(text, GROUP[1], opener)) else {
                return Ok(reply);
            };
            if let Some(calls) = read_group(cx, format, text, self.at + GROUP[0].len()..closer, log) {
                (reply.calls, self.at) = (calls, closer + GROUP[1].len());
            }
            self.is_done = true;
        }
        reply.content.push(&self.content(text, text.len()));
        Ok(reply)
    }

    fn finish(&mut self, _: &Context, text: &Text, _: &mut Log) -> Message {
        Message::content(self.content(text, text.len()))
    }
}
