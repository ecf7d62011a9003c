//! Granite 3, which announces reasoning and response in words. It never tells the server that reasoning has ended, so
//! a stream has no calls.

use super::both;
use crate::Rule;
use crate::classic::cut::{content_to, cut};
use crate::classic::search::Marks;
use crate::seam::{Habits, Log, Message, Outcome, ReasoningParser, Span, Step, Text, Token};

const OPENERS: [&str; 2] = ["Here's my thought process:", "Here is my thought process:"];
const CLOSERS: [&str; 2] = ["Here's my response:", "Here is my response:"];

#[derive(Default)]
pub(in crate::classic) struct Granite {
    marks: Marks,
    sent: usize,
}

fn begins(phrases: [&str; 2], text: &str) -> bool {
    phrases.iter().any(|phrase| phrase.starts_with(text))
}

/// Where `count` characters from the start of `text` end.
fn after_chars(text: &str, count: usize) -> usize {
    text.char_indices().nth(count).map_or(text.len(), |(at, _)| at)
}

impl Granite {
    fn find(&mut self, text: &str, phrases: [&'static str; 2], from: usize) -> Option<Span> {
        let found = phrases.into_iter().filter_map(|it| self.marks.find(text, it, from).map(|at| at..at + it.len()));
        found.min_by_key(|found| found.start)
    }

    /// A chunk inside `reasoning`. One that may be part of the closer waits, if `Here` came whole in one chunk.
    fn inside(step: Step, reasoning: Span) -> Text {
        let (text, new) = (step.text, step.new_text());
        if new.is_empty() || CLOSERS.iter().any(|closer| text.ends_with(closer)) {
            return Text::default();
        }
        let before = text.floor_char_boundary(reasoning.end.saturating_sub(new.len()).max(reasoning.start));
        let recent = text.floor_char_boundary(before.saturating_sub(CLOSERS[1].len()).max(reasoning.start));
        let held =
            text[recent..before].rfind("Here").map(|at| recent + at).filter(|&at| begins(CLOSERS, &text[at..before]));
        if held.is_some_and(|at| begins(CLOSERS, &text[at..reasoning.end])) {
            return Text::default();
        }
        let mut piece = held.map(|at| text.slice(at..before)).unwrap_or_default();
        piece.push_slice(&new, ..new.rfind("Here").filter(|&at| begins(CLOSERS, &new[at..])).unwrap_or(new.len()));
        piece
    }

    /// A chunk that has content. It counts its way back to the reasoning in it, and leaves the opener out of the count.
    fn across(step: Step, reasoning: Span, closer: Span) -> Message {
        let (text, content) = (step.text, step.text.slice(closer.end.max(step.from)..));
        if closer.start < step.from {
            return Message::content(content);
        }
        let count = |range: Span| text[range].chars().count();
        let skipped = (count(reasoning) + count(closer.start..text.len()) - 1).saturating_sub(count(0..step.from));
        both(cut(text, step.from + after_chars(&text[step.from..], skipped)..closer.start), content)
    }
}

impl ReasoningParser for Granite {
    fn habits(&self) -> Habits {
        Habits::default()
    }

    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Message> {
        let opener = self.find(text, OPENERS, 0);
        let Some((closer, opener)) = opener.and_then(|opener| Some((self.find(text, CLOSERS, opener.end)?, opener)))
        else {
            return Ok(Message::content(text.clone()));
        };
        crate::classic::cut::lose(Rule::TextBeforeReasoning, text, 0..opener.start, &[], log);
        Ok(both(text.slice(opener.end..closer.start), text.slice(closer.end..)))
    }

    fn ended_in_prompt(&self) -> bool {
        false
    }

    fn step(&mut self, step: Step, _: &mut Log) -> Outcome<Message> {
        let text = step.text;
        let start = OPENERS.iter().find(|opener| text.starts_with(*opener)).map(|opener| opener.len());
        let closer = start.and_then(|start| self.find(text, CLOSERS, start));
        // The character before the closer is taken for a part of it.
        let end = closer.as_ref().map_or(text.len(), |closer| text.floor_char_boundary(closer.start - 1));
        Ok(match (start.map(|start| start..end).filter(|reasoning| !reasoning.is_empty()), closer) {
            (None, _) if begins(OPENERS, text) => Message::default(),
            (None, _) => Message::content(content_to(text, &mut self.sent, text.len())),
            (Some(reasoning), closer) => {
                self.sent = text.len();
                match closer.filter(|closer| closer.end < text.len()) {
                    Some(closer) => Self::across(step, reasoning, closer),
                    None => Message::reasoning(Self::inside(step, reasoning)),
                }
            }
        })
    }

    fn has_ended(&mut self, _: Step) -> bool {
        false
    }

    fn content_tokens<'a>(&self, _: &'a [Token<'a>]) -> &'a [Token<'a>] {
        &[]
    }
}
