//! Reasoning parsers. Most end reasoning at one marker, and differ in whether a stream looks for its token or its text.

mod answer;
mod by_text;
mod by_token;
mod granite;
mod kimi;
mod minimax;
mod olmo;

use std::ops::Range;

pub(super) use answer::Answer;
pub(super) use by_text::ByText;
pub(super) use by_token::{ByToken, Style};
pub(super) use granite::Granite;
pub(super) use kimi::Kimi;
pub(super) use minimax::{AppendThink, MiniMax};
pub(super) use olmo::Olmo;

use super::cut::lose;
use crate::Rule;
use crate::seam::{Context, Habits, Log, Message, Outcome, ReasoningParser, Step, Text, Token};

pub(super) const THINK: [&str; 2] = ["<think>", "</think>"];
pub(super) const RESPONSE: [&str; 2] = ["<response>", "</response>"];

/// A parser whose request has turned thinking off.
pub(super) struct Off(pub(super) Habits);

impl ReasoningParser for Off {
    fn habits(&self) -> Habits {
        self.0
    }

    fn whole(&mut self, text: &Text, _: &mut Log) -> Outcome<Message> {
        Ok(Message::content(text.clone()))
    }

    fn ended_in_prompt(&self) -> bool {
        true
    }

    fn step(&mut self, step: Step, _: &mut Log) -> Outcome<Message> {
        Ok(Message::content(step.new_text()))
    }

    fn has_ended(&mut self, _: Step) -> bool {
        true
    }

    fn content_tokens<'a>(&self, tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
        tokens
    }
}

fn both(reasoning: Text, content: Text) -> Message {
    Message { reasoning, ..Message::content(content) }
}

/// Reasoning up to the first `closer`, or else all of `part`, which is borrowed from `text`.
fn split(text: &Text, part: &str, closer: &str) -> Message {
    let (reasoning, content) = part.split_once(closer).unwrap_or((part, ""));
    both(text.part(reasoning), text.part(content))
}

/// The text after the first `opener`, wherever that is. What stands before it is lost.
fn after_opener<'a>(text: &'a Text, opener: &str, log: &mut Log) -> &'a str {
    let (before, after) = text.split_once(opener).unwrap_or(("", text));
    lose(Rule::TextBeforeReasoning, text, 0..before.len(), &[], log);
    after
}

/// The tokens after the first that is `marker`.
fn tokens_after<'a>(tokens: &'a [Token<'a>], marker: &str) -> Option<&'a [Token<'a>]> {
    tokens.iter().position(|token| token.is(marker)).map(|at| &tokens[at + 1..])
}

/// ERNIE's parsers know a line break only as this byte token.
pub(super) fn is_newline(cx: &Context, token: &Token) -> bool {
    token.is("\n") && !cx.is_bytes && cx.has_token("<0x0A>")
}

pub(super) fn skip_newlines(text: &Text) -> Text {
    text.part(text.trim_start_matches('\n'))
}

/// What `now` adds to `sent`, or all of it if it does not start with that.
fn news(text: &Text, sent: &mut Range<usize>, now: Range<usize>) -> Text {
    let sent = std::mem::replace(sent, now.clone());
    let goes_on = sent.start == now.start && sent.end <= now.end || text[now.clone()].starts_with(&text[sent.clone()]);
    text.slice(now.start + if goes_on { sent.len() } else { 0 }..now.end)
}
