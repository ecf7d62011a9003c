//! Olmo 3, whose markers are spelled in several tokens. Its stream waits after any chunk that resembles part of one.

use super::{THINK, both};
use crate::classic::cut::{content_to, lose};
use crate::classic::search::Marks;
use crate::seam::{Context, Habits, Log, Message, Outcome, ReasoningParser, Step, Text, Token};
use crate::{Prompt, Rule};

#[derive(Default)]
pub(in crate::classic) struct Olmo {
    ended_in_prompt: bool,
    is_bytes: bool,
    marks: Marks,
    at: usize,
    in_content: bool,
    /// The text that waits, and is lost if reasoning or the stream ends.
    held: Text,
}

/// Whether the chunk lies inside `marker`, or overlaps either of its ends, without holding all of it.
fn resembles(chunk: &str, marker: &str) -> bool {
    let overlaps = |n| chunk.ends_with(&marker[..n]) || chunk.starts_with(&marker[n..]);
    !chunk.contains(marker) && (marker.contains(chunk) || (1..marker.len()).any(overlaps))
}

impl Olmo {
    pub(in crate::classic) fn new(cx: &Context) -> Self {
        Self { ended_in_prompt: cx.prompt == Prompt::ClosesReasoning, is_bytes: cx.is_bytes, ..Self::default() }
    }

    /// It stops at the first piece of text that it finds, and leaves the rest for the next chunk.
    fn next_piece(&mut self, text: &Text) -> Message {
        if let Some(opener) = self.marks.find(text, THINK[0], self.at) {
            let before = content_to(text, &mut self.at, opener);
            (self.at, self.in_content) = (opener + THINK[0].len(), false);
            if !before.is_empty() {
                return Message::content(before);
            }
        }
        if let Some(closer) = text[self.at..].rfind(THINK[1]).map(|at| self.at + at) {
            let before = content_to(text, &mut self.at, closer);
            (self.at, self.in_content) = (closer + THINK[1].len(), true);
            if !before.is_empty() {
                return Message::reasoning(before);
            }
        }
        let rest = content_to(text, &mut self.at, text.len());
        if self.in_content { Message::content(rest) } else { Message::reasoning(rest) }
    }
}

impl ReasoningParser for Olmo {
    fn habits(&self) -> Habits {
        Habits { markers: &THINK, ..Habits::default() }
    }

    fn whole(&mut self, text: &Text, _: &mut Log) -> Outcome<Message> {
        Ok(match text.strip_prefix(THINK[0]).unwrap_or(text).split_once(THINK[1]) {
            Some((reasoning, content)) => both(text.part(reasoning), text.part(content)),
            None => Message::content(text.clone()),
        })
    }

    fn ended_in_prompt(&self) -> bool {
        self.ended_in_prompt
    }

    fn step(&mut self, Step { text, from, .. }: Step, _: &mut Log) -> Outcome<Message> {
        let [like_opener, like_closer] = THINK.map(|marker| resembles(&text[from..], marker));
        let [has_opener, has_closer] = THINK.map(|marker| self.marks.find(text, marker, self.at).is_some());
        let reads = has_closer || !like_closer && (!like_opener || has_opener);
        let reply = if reads { self.next_piece(text) } else { Message::default() };
        if reads {
            self.held = text.slice(self.at..);
        } else {
            self.held.push_slice(text, from..);
        }
        Ok(reply)
    }

    /// Only one way of spelling the closer in tokens counts, so after `.</think>` no call is ever read.
    fn has_ended(&mut self, step: Step) -> bool {
        let is_closer = |tokens: &[Token]| {
            (tokens[0].is("</") || tokens[0].is(" </")) && tokens[1].is("think") && tokens[2].is(">")
        };
        step.tokens[step.from_token.saturating_sub(2)..].windows(3).any(is_closer)
            || self.is_bytes && step.brings(THINK[1])
    }

    fn content_tokens<'a>(&self, _: &'a [Token<'a>]) -> &'a [Token<'a>] {
        &[]
    }

    fn finish(&mut self, log: &mut Log) -> Message {
        lose(Rule::HeldTextLost, &self.held, 0..self.held.len(), &[], log);
        Message::default()
    }
}
