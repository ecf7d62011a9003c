//! The parsers whose stream ends reasoning at the text of a marker, and holds back what may be the start of one.

use super::{THINK, after_opener, both, split, tokens_after};
use crate::classic::cut::{content_to, lose, without};
use crate::classic::search::overlap;
use crate::seam::{Context, Crash, Habits, Log, Message, Outcome, ReasoningParser, Span, Step, Text, Token};
use crate::{Prompt, Rule};

const HORIZON_CALLS: &str = "<ifm|tool_calls>";

pub(in crate::classic) struct ByText {
    /// `None` if the request names an effort that has no markers.
    tag: Option<&'static [&'static str; 2]>,
    /// K2 Horizon drops an opener only at the start, and also ends reasoning at a call. Hunyuan 4 drops any.
    is_horizon: bool,
    ended_in_prompt: bool,
    at: usize,
    held: Text,
    has_ended: bool,
}

impl ByText {
    pub(in crate::classic) fn hunyuan(cx: &Context) -> Self {
        let ended_in_prompt = cx.prompt == Prompt::ClosesReasoning;
        Self { tag: Some(&THINK), is_horizon: false, ended_in_prompt, at: 0, held: Text::default(), has_ended: false }
    }

    pub(in crate::classic) fn horizon(cx: &Context) -> Self {
        let tag = match cx.template_value("reasoning_effort").map_or(Some("high"), |effort| effort.as_str()) {
            Some("high") => Some(&["<ifm|think>", "</ifm|think>"]),
            Some("medium") => Some(&["<ifm|think_fast>", "</ifm|think_fast>"]),
            Some("low") => Some(&["<ifm|think_faster>", "</ifm|think_faster>"]),
            _ => None,
        };
        Self { tag, is_horizon: true, ..Self::hunyuan(cx) }
    }

    fn tag(&self) -> Outcome<[&'static str; 2]> {
        self.tag.copied().ok_or_else(|| Crash("`reasoning_effort` must be `high`, `medium` or `low`.".to_owned()))
    }

    /// Where reasoning ends in `text`, and where content starts.
    fn end(&self, text: &str, closer: &str) -> Option<Span> {
        let at_call = || text.find(HORIZON_CALLS).filter(|_| self.is_horizon).map(|at| at..at);
        text.find(closer).map(|at| at..at + closer.len()).or_else(at_call)
    }
}

impl ReasoningParser for ByText {
    fn habits(&self) -> Habits {
        let markers = self.tag.map_or(&[][..], |tag| tag);
        Habits { markers, needs: markers, is_machine: !self.is_horizon, ..Habits::default() }
    }

    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Message> {
        let [opener, closer] = self.tag()?;
        if !self.is_horizon {
            return Ok(split(text, after_opener(text, opener, log), closer));
        }
        let rest = text.part(text.strip_prefix(opener).unwrap_or(text));
        let end = self.end(&rest, closer).unwrap_or(rest.len()..rest.len());
        Ok(both(rest.slice(..end.start), rest.slice(end.end..)))
    }

    fn ended_in_prompt(&self) -> bool {
        self.ended_in_prompt
    }

    fn step(&mut self, Step { text, .. }: Step, _: &mut Log) -> Outcome<Message> {
        let [opener, closer] = self.tag()?;
        if self.is_horizon && self.at == 0 && text.starts_with(opener) {
            self.at = opener.len();
        }
        let rest = &text[self.at..];
        let held = match self.is_horizon {
            true if self.at == 0 && opener.starts_with(rest) => rest.len(),
            true => overlap(rest, &[closer, HORIZON_CALLS]),
            false => overlap(rest, &[closer, opener]),
        };
        let (from, end) = (self.at, self.end(rest, closer));
        let reasoning = content_to(text, &mut self.at, end.as_ref().map_or(text.len() - held, |end| from + end.start));
        let after = text.slice(end.as_ref().map_or(self.at, |end| from + end.end)..);
        self.has_ended = end.is_some();
        let content;
        (content, self.held) = if self.has_ended { (after, Text::default()) } else { (Text::default(), after) };
        Ok(both(if self.is_horizon { reasoning } else { without(&reasoning, &[opener]) }, content))
    }

    fn has_ended(&mut self, _: Step) -> bool {
        self.has_ended
    }

    fn content_tokens<'a>(&self, tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
        self.tag.and_then(|tag| tokens_after(tokens, tag[1])).unwrap_or(if self.is_horizon { tokens } else { &[] })
    }

    fn finish(&mut self, log: &mut Log) -> Message {
        let held = std::mem::take(&mut self.held);
        if self.is_horizon {
            lose(Rule::HeldTextLost, &held, 0..held.len(), &[], log);
            return Message::default();
        }
        Message::reasoning(held)
    }
}
