//! The parsers whose stream ends reasoning at the token `</think>`.

use super::{RESPONSE, THINK, after_opener, both, skip_newlines, split, tokens_after};
use crate::classic::cut::{cut, lose};
use crate::seam::{Context, Habits, Log, Message, Outcome, ReasoningParser, Step, Text, Token};
use crate::{Prompt, Rule};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::classic) enum Style {
    DeepSeek,
    /// It knows no opener.
    Step,
    /// It also unwraps `<response>`.
    Ernie,
}

pub(in crate::classic) struct ByToken {
    style: Style,
    ended_in_prompt: bool,
    has_opened: bool,
}

impl ByToken {
    pub(in crate::classic) fn new(style: Style, cx: &Context) -> Self {
        Self { style, ended_in_prompt: cx.prompt == Prompt::ClosesReasoning, has_opened: false }
    }

    /// The markers that are dropped when one is a whole chunk. In a larger chunk, all but the closer leak.
    fn markers(&self) -> &'static [&'static str] {
        match self.style {
            Style::DeepSeek => &THINK,
            Style::Step => &["</think>"],
            Style::Ernie => &[THINK[0], THINK[1], RESPONSE[0], RESPONSE[1]],
        }
    }

    fn last_chunk(&self, step: Step, log: &mut Log) -> Message {
        let new = step.new_text();
        let Some(end) = new.find(THINK[1]) else {
            log.strike(Rule::NotModelled, new.source(..));
            return Message::reasoning(new);
        };
        let opens_here = self.style == Style::DeepSeek && !self.has_opened && step.brings(THINK[0]);
        let start = if opens_here { new.len() - after_opener(&new, THINK[0], log).len() } else { 0 };
        let mut content = new.slice(end + THINK[1].len()..);
        if self.style == Style::Ernie {
            content = skip_newlines(&content);
            // It finds the closer before it cuts the opener off, and so cuts that much too late.
            let kept = content.rfind(RESPONSE[1]).map(|at| content[..at].chars().count());
            content = content.part(content.split_once(RESPONSE[0]).map_or(&content, |(_, after)| after));
            content = content
                .slice(..kept.and_then(|kept| content.char_indices().nth(kept)).map_or(content.len(), |(at, _)| at));
        }
        both(cut(&new, start..end), content)
    }
}

impl ReasoningParser for ByToken {
    fn habits(&self) -> Habits {
        Habits {
            markers: self.markers(),
            needs: if self.style == Style::Step { self.markers() } else { &THINK },
            ..Habits::default()
        }
    }

    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Message> {
        let mut reply =
            split(text, if self.style == Style::Step { text } else { after_opener(text, THINK[0], log) }, THINK[1]);
        let content = &reply.content;
        if let (Style::Ernie, Some(start), Some(end)) =
            (self.style, content.find(RESPONSE[0]), content.rfind(RESPONSE[1]))
            && start < end
        {
            lose(Rule::TextOutsideMessages, content, 0..start, &[], log);
            lose(Rule::TextOutsideMessages, content, end..content.len(), &RESPONSE, log);
            reply.content = content.slice(start + RESPONSE[0].len()..end);
        }
        Ok(reply)
    }

    fn ended_in_prompt(&self) -> bool {
        self.ended_in_prompt
    }

    fn step(&mut self, step: Step, log: &mut Log) -> Outcome<Message> {
        let reply = match step.new_tokens() {
            [token] if self.markers().iter().any(|marker| token.is(marker)) => Message::default(),
            _ if step.brings(THINK[1]) => self.last_chunk(step, log),
            _ => {
                let recent = step.text.floor_char_boundary(step.from.saturating_sub(THINK[1].len()));
                if let Some(at) = step.text[recent..].find(THINK[1]) {
                    log.strike(Rule::MarkerSpelled, step.text.source(recent + at..recent + at + THINK[1].len()));
                }
                Message::reasoning(step.new_text())
            }
        };
        self.has_opened |= step.brings(THINK[0]);
        Ok(reply)
    }

    fn has_ended(&mut self, step: Step) -> bool {
        step.brings(THINK[1])
    }

    fn content_tokens<'a>(&self, tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
        tokens_after(tokens, THINK[1]).unwrap_or_default()
    }
}
