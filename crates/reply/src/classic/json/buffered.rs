//! Streams that hold a call back until its closer, and then send it in one piece.

use super::TAG;
use super::object::{Object, ends_early};
use super::whole::{self, GRANITE_4_SHAPE};
use crate::Rule;
use crate::classic::cut::{call, content_to, cut, lose, message};
use crate::classic::row::Stream;
use crate::classic::search::{Marks, overlap};
use crate::classic::think::{RESPONSE, is_newline, skip_newlines};
use crate::python::{self, Value};
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};

#[derive(Default)]
pub(super) struct Granite {
    marks: Marks,
    at: usize,
    /// It stays set after a call that came in one chunk, which then costs the text before the next.
    in_call: bool,
    count: usize,
    /// Whether a faulty call has left its lists uneven, after which every step fails.
    is_stuck: bool,
    owes_null: bool,
}

impl Granite {
    fn calls(&mut self, text: &Text, bodies: &[&str]) -> Option<Vec<Call>> {
        bodies.iter().try_for_each(|body| python::loads(body).ok().map(drop))?;
        let mut calls = Vec::new();
        for body in bodies {
            self.is_stuck = !calls.is_empty();
            let object = Object::of_valid(text, body)?;
            self.is_stuck = true;
            self.owes_null = object.get("arguments")?.0 == Value::Null;
            let name = if object.get("name")?.0 == Value::Null { Text::default() } else { object.name()? };
            calls.push(call(self.count + calls.len(), name, object.arguments(GRANITE_4_SHAPE).unwrap_or_default()));
        }
        (self.is_stuck, self.count) = (false, self.count + calls.len());
        Some(calls)
    }
}

impl Stream for Granite {
    fn step(&mut self, _: &Context, Step { text, .. }: Step, log: &mut Log) -> Outcome<Message> {
        if self.is_stuck {
            log.strike(Rule::StreamStuck, content_to(text, &mut self.at, text.len()).source(..));
            return Ok(Message::default());
        }
        let (mut content, mut bodies, from) = (Text::default(), Vec::new(), self.at);
        loop {
            let Some(opener) = self.marks.find(text, TAG[0], self.at) else {
                let end = text.len() - overlap(&text[self.at..], &TAG[..1]);
                content.push(&content_to(text, &mut self.at, end));
                break;
            };
            let mut closer = self.marks.find(text, TAG[1], self.at);
            if !self.in_call {
                closer = closer.filter(|&closer| closer > self.at);
                content.push(&content_to(text, &mut self.at, opener));
                self.in_call = true;
            } else if closer.is_some() {
                lose(Rule::TextDropped, text, self.at..opener, &[], log);
                self.in_call = false;
            }
            let Some(closer) = closer else { break };
            bodies.extend(text.get(opener + TAG[0].len()..closer).filter(|body| !body.is_empty()));
            self.at = closer + TAG[1].len();
        }
        Ok(self.calls(text, &bodies).map_or_else(
            || {
                let is_cut = bodies.iter().any(|body| ends_early(text, body));
                lose(if is_cut { Rule::CloserInValue } else { Rule::CallDropped }, text, from..self.at, &TAG, log);
                Message::default()
            },
            |calls| message(content, calls),
        ))
    }

    fn unsent(&mut self, _: &Text) -> Text {
        Text::made(if self.owes_null { "null" } else { "" })
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        lose_held(text, self.at, log);
        Message::default()
    }
}

fn lose_held(text: &Text, at: usize, log: &mut Log) {
    let rule = if text[at..].contains(TAG[0]) { Rule::CallDropped } else { Rule::HeldTextLost };
    lose(rule, text, at..text.len(), &TAG, log);
}

/// It sends one call for each chunk, and no text after the first call that is not before another.
#[derive(Default)]
pub(super) struct Ernie {
    marks: Marks,
    at: usize,
    count: usize,
    is_stuck: bool,
    has_seen_text: bool,
}

impl Ernie {
    fn content(&self, cx: &Context, step: Step, mut content: Text) -> Text {
        if !self.has_seen_text {
            content = content.part(content.trim_matches('\n'));
        }
        // Where the reasoning parser has removed a marker already, this one cuts as if it stood at -1.
        if step.brings(RESPONSE[0]) {
            content = skip_newlines(&content);
            let missing = || content.char_indices().nth(RESPONSE[0].len() - 1).map_or(content.len(), |(at, _)| at);
            content = content.slice(content.find(RESPONSE[0]).map_or_else(missing, |at| at + RESPONSE[0].len())..);
            content = content.slice(..content.rfind(RESPONSE[1]).unwrap_or(content.len()));
        } else if step.brings(RESPONSE[1]) {
            let missing = content.char_indices().next_back().map_or(0, |(at, _)| at);
            content = content.slice(..content.rfind(RESPONSE[1]).unwrap_or(missing));
        }
        let last = step.tokens[..step.from_token].last();
        let follows_marker =
            last.is_some_and(|token| [RESPONSE[0], RESPONSE[1], "</think>"].iter().any(|it| token.is(it)));
        if follows_marker && step.new_tokens().first().is_some_and(|token| is_newline(cx, token)) {
            content = skip_newlines(&content);
        }
        content
    }
}

impl Stream for Ernie {
    fn step(&mut self, cx: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        let text = step.text;
        let reply = match (self.marks.find(text, TAG[0], self.at), self.marks.after(text, TAG[1], self.at)) {
            _ if self.is_stuck => Message::default(),
            (None, _) if self.count > 0 => {
                lose(Rule::TextDropped, text, std::mem::replace(&mut self.at, text.len())..text.len(), &[], log);
                Message::default()
            }
            (None, _) => {
                let content = content_to(text, &mut self.at, text.len());
                Message::content(self.content(cx, step, content))
            }
            (Some(opener), None) => {
                let content = content_to(text, &mut self.at, opener);
                Message::content(content.part(content.trim_end_matches('\n')))
            }
            (Some(_), Some(end)) => match whole::ernie(&cut(text, self.at..end), log) {
                Some(mut reply) if !reply.calls.is_empty() => {
                    reply.calls[0].index = self.count as isize;
                    (self.at, self.count) = (end, self.count + 1);
                    reply
                }
                _ => {
                    self.is_stuck = true;
                    Message::default()
                }
            },
        };
        self.has_seen_text |= !step.new_tokens().iter().all(|token| is_newline(cx, token));
        Ok(reply)
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        if self.is_stuck {
            lose(Rule::StreamStuck, text, self.at..text.len(), &[], log);
        } else if text[self.at..].contains(TAG[0]) && !text[self.at..].contains(TAG[1]) {
            lose_held(text, self.at, log);
        }
        Message::default()
    }
}
