//! Streams that copy whatever follows `"arguments":`, and take one last brace for the end of the call.

use super::object::{ARGUMENTS, NAME};
use super::whole::earliest;
use super::{GIGACHAT_MARKERS, GIGACHAT_OPENERS};
use crate::Rule;
use crate::classic::cut::{content_to, is_blank, lose, lose_between, message, more, only, opening, skip_space};
use crate::classic::row::Stream;
use crate::classic::search::{Marks, Search, overlap};
use crate::python::{self, PartialJson, Stripped, Value};
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};

/// The call that is being copied.
struct Copying {
    name: Search,
    key: Search,
    is_named: bool,
    /// Where the arguments start, and how far they have been sent.
    arguments: Option<(usize, usize)>,
}

impl Copying {
    fn new(at: usize) -> Self {
        Self { name: Search::new(NAME, at), key: Search::new(ARGUMENTS, at), is_named: false, arguments: None }
    }

    /// `text` has no whitespace at its end.
    fn start(&mut self, text: &str) -> Option<usize> {
        if self.arguments.is_none() {
            let start = skip_space(text, self.key.peek(text)?.all.end.min(text.len()));
            self.arguments = (start < text.len()).then_some((start, start));
        }
        self.arguments.map(|(start, _)| start)
    }

    fn send(&mut self, text: &Text, end: usize) -> Option<Text> {
        let (_, sent) = self.arguments.as_mut()?;
        Some(content_to(text, sent, end)).filter(|piece| !piece.is_empty())
    }

    fn sent<'a>(&self, text: &'a str) -> &'a str {
        self.arguments.map_or("", |(start, end)| &text[start..end])
    }

    /// Strikes whatever was copied from beyond the arguments' own end.
    fn strike_excess(&self, text: &Text, log: &mut Log) {
        let sent = self.sent(text);
        if let Ok((_, length)) = python::loads_start(sent) {
            lose(Rule::ArgumentsRunOn, text, text.range_of(&sent[length..]), &[], log);
        }
    }
}

/// Any number of calls, each between two markers.
pub(super) struct Tagged {
    tag: [&'static str; 2],
    marks: Marks,
    stripped: Stripped,
    /// How far content was sent or, after a call, where that ended.
    at: usize,
    count: usize,
    open: Option<(usize, PartialJson)>,
    copy: Copying,
}

impl Tagged {
    pub(super) fn new(tag: [&'static str; 2]) -> Self {
        Self {
            tag,
            marks: Marks::default(),
            stripped: Stripped::default(),
            at: 0,
            count: 0,
            open: None,
            copy: Copying::new(0),
        }
    }

    /// Follows the open call, and says whether it has closed.
    fn follow(&mut self, text: &Text, calls: &mut Vec<Call>) -> Option<()> {
        let (start, json) = self.open.as_mut()?;
        let closer = self.marks.find(text, self.tag[1], *start);
        let end = closer.unwrap_or(text.len() - overlap(&text[*start..], &self.tag[1..]));
        let mut body = &text[..self.stripped.end(&text[..end])];
        if !self.copy.is_named {
            calls.push(opening(self.count - 1, text.slice(self.copy.name.peek(body)?.part(0))));
            self.copy.is_named = true;
        }
        if self.copy.start(body).is_some() {
            if closer.is_some() || json.read(body).is_whole() {
                body = body.strip_suffix('}').map_or(body, python::rstrip);
            }
            calls.extend(self.copy.send(text, body.len()).map(|piece| more(self.count - 1, piece)));
        }
        (self.at, self.open) = (closer? + self.tag[1].len(), None);
        Some(())
    }
}

impl Stream for Tagged {
    fn step(&mut self, _: &Context, Step { text, .. }: Step, log: &mut Log) -> Outcome<Message> {
        let mut reply = Message::default();
        if self.count == 0 {
            let end = self.marks.find(text, self.tag[0], self.at).unwrap_or(text.len() - overlap(text, &self.tag[..1]));
            reply.content = content_to(text, &mut self.at, end);
        }
        loop {
            if self.open.is_none() {
                let Some(opener) = self.marks.find(text, self.tag[0], self.at) else { return Ok(reply) };
                lose_between(text, Vec::from_iter(Some(self.at..opener)), self.tag, &self.tag, log);
                self.copy.strike_excess(text, log);
                let start = opener + self.tag[0].len();
                (self.open, self.copy) = (Some((start, PartialJson::new(start))), Copying::new(start));
                self.count += 1;
            }
            if self.follow(text, &mut reply.calls).is_none() {
                return Ok(reply);
            }
        }
    }

    fn unsent(&mut self, text: &Text) -> Text {
        Text::made(if self.copy.sent(text).is_empty() { "{}" } else { "" })
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        self.copy.strike_excess(text, log);
        match self.open {
            None if self.count == 0 => lose(Rule::HeldTextLost, text, self.at..text.len(), &[], log),
            None => lose_between(text, Vec::from_iter(Some(self.at..text.len())), self.tag, &self.tag, log),
            Some((start, _)) if !self.copy.is_named => lose(Rule::StreamStuck, text, start..text.len(), &[], log),
            Some(_) => {}
        }
        Message::default()
    }
}

/// One call, which runs to the end of the output.
pub(super) struct Single {
    marks: Marks,
    stripped: Stripped,
    content_has_ended: bool,
    copy: Option<Copying>,
    json: Option<PartialJson>,
}

impl Single {
    pub(super) fn new() -> Self {
        Self {
            marks: Marks::default(),
            stripped: Stripped::default(),
            content_has_ended: false,
            copy: None,
            json: None,
        }
    }

    fn follow(&mut self, text: &Text) -> Option<Call> {
        let copy = self.copy.as_mut()?;
        let body = &text[..self.stripped.end(text)];
        if !copy.is_named {
            let name = text.slice(copy.name.peek(body)?.part(0));
            copy.is_named = true;
            return Some(opening(0, name));
        }
        let start = copy.start(body)?;
        let end = self.json.get_or_insert_with(|| PartialJson::lax(start)).read(body).value_end();
        let mut body = body.strip_suffix("</s>").unwrap_or(body);
        if let Some(end) = end.filter(|&end| body.strip_suffix('}').and_then(|it| it.get(end..)).is_some_and(is_blank))
        {
            body = &body[..end];
        }
        Some(more(0, copy.send(text, body.len())?))
    }
}

impl Stream for Single {
    fn step(&mut self, _: &Context, step: Step, _: &mut Log) -> Outcome<Message> {
        if self.copy.is_none() {
            let new = step.new_text();
            let content = match earliest(&new, &GIGACHAT_MARKERS[..2]) {
                Some(marker) => {
                    self.content_has_ended = true;
                    new.slice(..marker.start)
                }
                None if self.content_has_ended => Text::default(),
                None => new,
            };
            self.copy =
                GIGACHAT_OPENERS.iter().filter_map(|it| self.marks.after(step.text, it, 0)).min().map(Copying::new);
            if !content.is_empty() {
                return Ok(message(content, []));
            }
        }
        Ok(self.follow(step.text).map(only).unwrap_or_default())
    }

    fn unsent(&mut self, text: &Text) -> Text {
        let sent = self.copy.as_ref().map_or("", |copy| copy.sent(text));
        let expected = match python::loads_lax(sent) {
            Ok(Value::Str(string)) => string,
            value => value.map_or("{}".to_owned(), |value| python::dumps(&value)),
        };
        Text::made(expected.strip_prefix(sent).unwrap_or_default())
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        self.copy.iter().for_each(|copy| copy.strike_excess(text, log));
        Message::default()
    }
}
