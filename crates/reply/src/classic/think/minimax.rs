//! MiniMax's two stand-alone reasoning parsers.

use std::ops::Range;

use super::{THINK, both, tokens_after};
use crate::Prompt;
use crate::classic::cut::joined;
use crate::classic::search::{Marks, overlap};
use crate::seam::{Context, Habits, Log, Message, Outcome, ReasoningParser, Step, Text, Token};

/// It leaves reasoning in the content, and puts `<think>` before it. A stream looks for calls only after `</think>`.
pub(in crate::classic) struct AppendThink(pub(in crate::classic) Prompt);

fn opened(text: &Text) -> Message {
    let mut content = Text::made(THINK[0]);
    content.push(text);
    Message::content(content)
}

impl ReasoningParser for AppendThink {
    fn habits(&self) -> Habits {
        Habits::default()
    }

    fn whole(&mut self, text: &Text, _: &mut Log) -> Outcome<Message> {
        Ok(opened(text))
    }

    fn ended_in_prompt(&self) -> bool {
        self.0 == Prompt::ClosesReasoning
    }

    fn step(&mut self, step: Step, _: &mut Log) -> Outcome<Message> {
        Ok(if step.from_token == 0 { opened(step.text) } else { Message::content(step.new_text()) })
    }

    fn has_ended(&mut self, step: Step) -> bool {
        step.new_tokens()
            .iter()
            .rfind(|token| THINK.iter().any(|it| token.is(it)))
            .is_some_and(|last| last.is(THINK[1]))
    }

    fn content_tokens<'a>(&self, tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
        tokens
    }
}

const TAG: [&str; 2] = ["<mm:think>", "</mm:think>"];

/// M3. Text before the opener is content, and so ends reasoning in a stream before it has begun.
pub(in crate::classic) struct MiniMax {
    starts_inside: bool,
    ended_in_prompt: bool,
    marks: Marks,
    sent: Range<usize>,
    has_ended: bool,
}

impl MiniMax {
    pub(in crate::classic) fn new(cx: &Context) -> Self {
        let starts_inside = cx.template_value("thinking_mode").is_some_and(|mode| mode == "enabled");
        let (marks, sent) = Default::default();
        Self { starts_inside, ended_in_prompt: cx.prompt == Prompt::ClosesReasoning, marks, sent, has_ended: false }
    }

    /// The reasoning, and the content before and after it.
    fn parts(&mut self, text: &str, holds_back: bool) -> (Range<usize>, [Range<usize>; 2]) {
        let first = if !self.starts_inside && text.starts_with(TAG[1]) { TAG[1].len() } else { 0 };
        let settled = |marker, from: usize| text.len() - if holds_back { overlap(&text[from..], &[marker]) } else { 0 };
        let (before, start) = match self.marks.find(text, TAG[0], first).filter(|_| holds_back || first == 0) {
            Some(opener) => (first..opener, opener + TAG[0].len()),
            None if self.starts_inside => (0..0, 0),
            None => return (0..0, [first..settled(TAG[0], first), 0..0]),
        };
        match self.marks.find(text, TAG[1], start) {
            Some(closer) => (start..closer, [before, closer + TAG[1].len()..text.len()]),
            None => (start..settled(TAG[1], start), [before, 0..0]),
        }
    }
}

impl ReasoningParser for MiniMax {
    fn habits(&self) -> Habits {
        Habits { markers: &TAG, needs: &TAG, ..Habits::default() }
    }

    fn whole(&mut self, text: &Text, _: &mut Log) -> Outcome<Message> {
        let (reasoning, content) = self.parts(text, false);
        Ok(both(text.slice(reasoning), joined(text, content)))
    }

    fn ended_in_prompt(&self) -> bool {
        self.ended_in_prompt
    }

    fn step(&mut self, Step { text, .. }: Step, _: &mut Log) -> Outcome<Message> {
        if !self.starts_inside && text.len() < TAG[1].len() && TAG[1].starts_with(text.as_str()) {
            self.has_ended = text.is_empty();
            return Ok(Message::default());
        }
        let (reasoning, content) = self.parts(text, true);
        let content = joined(text, content);
        self.has_ended =
            !content.is_empty() || self.marks.find(text, TAG[1], reasoning.start).is_some() || text.starts_with(TAG[1]);
        Ok(both(super::news(text, &mut self.sent, reasoning), content))
    }

    fn has_ended(&mut self, _: Step) -> bool {
        self.has_ended
    }

    fn content_tokens<'a>(&self, tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
        tokens_after(tokens, TAG[1]).unwrap_or(tokens)
    }
}
