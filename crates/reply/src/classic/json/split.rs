//! Mistral before version 11 of its tokenizer: one marker, and then a list of calls.
//!
//! Its stream splits each chunk at certain characters, even inside strings, and takes a piece for arguments if the JSON
//! is inside them once that piece has been read.

use super::object::{Object, PLAIN, Shape};
use crate::Rule;
use crate::classic::cut::{call, is_blank, lose, message, without};
use crate::classic::row::Stream;
use crate::python::{self, PartialJson, Value};
use crate::scan::Nesting;
use crate::seam::{Call, Choice, Context, Log, Message, Outcome, Step, Text};

pub(super) const MARKER: &str = "[TOOL_CALLS]";

fn is_forced(cx: &Context) -> bool {
    matches!(cx.choice, Choice::Required | Choice::Named(_))
}

pub(super) fn whole(cx: &Context, text: &Text, log: &mut Log) -> Option<Message> {
    let marked = text.split_once(MARKER).or(is_forced(cx).then_some(("", text)));
    let (content, rest) = marked.filter(|_| cx.calls_tools())?;
    let part = python::strip(rest.split(MARKER).find(|part| !is_blank(part)).unwrap_or_default());
    let widest_list = || part.get(part.find("[{")?..part.rfind("}]")? + 2).filter(|list| python::loads(list).is_ok());
    let json =
        python::loads_start(part).ok().map(|(_, length)| &part[..length]).or_else(widest_list).unwrap_or_default();
    let items = if json.starts_with('[') { python::parts(json) } else { vec![json] };
    let calls: Vec<_> = items.into_iter().filter_map(|item| read_call(&Object::of_valid(text, item)?)).collect();
    if calls.is_empty() {
        log.strike(Rule::CallAsText, text.source_of(part));
        lose(Rule::TextDropped, text, 0..content.len(), &[], log);
        return Some(Message::content(text.part(part)));
    }
    let end = text.range_of(json).end;
    lose(
        if text[end..].contains(MARKER) { Rule::OnlyFirstRead } else { Rule::TextDropped },
        text,
        end..text.len(),
        &[],
        log,
    );
    Some(message(text.part(content), calls))
}

fn read_call(object: &Object) -> Option<Call> {
    const SHAPE: Shape = Shape { passes_string: true, accepts: |value| *value != Value::Null, ..PLAIN };
    object.get("name").or(object.get("arguments"))?;
    Some(call(0, object.name().unwrap_or_default(), object.arguments(SHAPE).unwrap_or(Text::made("{}"))))
}

#[derive(Default)]
pub(super) struct Split {
    has_started: bool,
    json: Text,
    check: PartialJson,
    nesting: Nesting,
    awaits: Awaits,
    /// The key whose value is being read, and where the last string began.
    key: Option<String>,
    string: usize,
    count: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Awaits {
    #[default]
    FirstCall,
    Key,
    Name,
    Arguments,
    ArgumentsEnd,
    NextCall,
    Nothing,
}

impl Awaits {
    /// The characters that end a piece.
    fn stops(self) -> &'static [char] {
        match self {
            Self::FirstCall => &['{'],
            Self::Key => &[':', '{', '}'],
            Self::Name => &[',', ']', '}'],
            Self::Arguments => &['{', '}'],
            Self::ArgumentsEnd => &['}'],
            Self::NextCall => &['{', ']'],
            Self::Nothing => &[],
        }
    }
}

impl Split {
    /// `None` once the JSON is broken.
    fn read(&mut self, piece: &Text) -> Option<Call> {
        let (from, was_inside) = (self.json.len(), self.awaits == Awaits::ArgumentsEnd);
        self.json.push(piece);
        let check = self.check.read(&self.json);
        (!check.is_broken() && (check.value_end().is_none() || check.is_whole())).then_some(())?;
        let (depth, mut sent, mut has_closed) = (1 + isize::from(self.check.is_list()), Call::default(), false);
        for (at, next) in piece.char_indices().map(|(offset, next)| (from + offset, next)) {
            let before = self.nesting;
            self.nesting.step(next);
            let in_arguments = self.key.as_deref() == Some("arguments");
            match (next, before.depth - depth) {
                ('"', 0) if before.closes_string(next) => self.take_string(at + 1, &mut sent),
                _ if before.in_string => {}
                ('"', 0) => self.string = at,
                (',', 0) => self.key = None,
                ('{', -1) => (self.awaits, self.key, self.count) = (Awaits::Key, None, self.count + 1),
                ('{', 0) if in_arguments => self.awaits = Awaits::ArgumentsEnd,
                ('}', 1) if in_arguments => (self.awaits, has_closed) = (Awaits::Key, true),
                ('}' | ']', _) if before.depth == 1 => self.awaits = Awaits::Nothing,
                ('}', 0) => self.awaits = Awaits::NextCall,
                _ => {}
            }
        }
        if has_closed || self.awaits == Awaits::ArgumentsEnd {
            sent.arguments.push(&piece.part(if was_inside { piece } else { python::lstrip(piece) }));
        }
        Some(call(self.count.saturating_sub(1), sent.name, sent.arguments))
    }

    fn take_string(&mut self, end: usize, sent: &mut Call) {
        let Ok(Value::Str(string)) = python::loads(&self.json[self.string..end]) else { return };
        let text = Text::rewritten(&string, self.json.source(self.string + 1..end - 1));
        match (self.key.as_deref(), string.as_str()) {
            (None, "name") => self.awaits = Awaits::Name,
            (None, "arguments") => self.awaits = Awaits::Arguments,
            (Some("name"), _) => (sent.name, self.awaits) = (text, Awaits::Key),
            (Some("arguments"), _) => sent.arguments = text,
            _ => {}
        }
        self.key.get_or_insert(string);
    }
}

impl Stream for Split {
    fn step(&mut self, cx: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        let new = step.new_text();
        let has_token = step.brings(MARKER);
        self.has_started |= has_token || new.contains(MARKER) || is_forced(cx) && !new.is_empty();
        if !self.has_started {
            return Ok(Message::content(new));
        }
        let (content, json) = new.split_once(MARKER).unwrap_or(if has_token { (&new, "") } else { ("", &new) });
        let (mut reply, json) = (Message::content(new.part(content)), without(&new.part(json), &[MARKER]));
        let mut rest = json.as_str();
        while !rest.is_empty() {
            if self.awaits == Awaits::Nothing {
                reply.content = json.part(rest);
                break;
            }
            let (piece, after) = rest.split_at(rest.find(self.awaits.stops()).map_or(rest.len(), |at| at + 1));
            let Some(sent) = self.read(&json.part(piece)) else {
                // Its JSON reader notices some faults a few characters sooner or later than ours.
                [Rule::StreamStuck, Rule::NotModelled].into_iter().for_each(|rule| log.strike(rule, new.source(..)));
                return Ok(Message::default());
            };
            reply.calls.extend(Some(sent).filter(|sent| !sent.name.is_empty() || !sent.arguments.is_empty()));
            rest = after;
        }
        Ok(reply)
    }
}
