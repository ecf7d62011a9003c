//! Hunyuan A13B, which wraps its answer too. Its stream compares one token at a time with fixed runs of token ids.

use maskscope_vocab::TokenId;

use super::both;
use crate::classic::cut::lose;
use crate::seam::{Context, Crash, Habits, Log, Message, Outcome, ReasoningParser, Step, Text, Token};
use crate::{Prompt, Rule};

/// For each place in turn, the two runs of tokens that end it. Each token may come from either.
const RUNS: [[&[&str]; 2]; 3] = [
    [&["<th", "ink", ">\n"], &["<th", "ink", ">\n\n"]],
    [&["\n", "</", "think", ">\n", "<", "answer", ">\n"], &["</", "think", ">\n", "<", "answer", ">\n"]],
    [&["\n", "</", "answer", ">"]; 2],
];
const INSIDE: usize = 1;

#[derive(Default)]
pub(in crate::classic) struct Answer {
    ended_in_prompt: bool,
    place: usize,
    /// The tokens that have matched so far, and their text.
    matched: usize,
    held: Text,
}

impl Answer {
    /// `None` for a vocabulary in which the parser's ids mean other tokens.
    pub(in crate::classic) fn new(cx: &Context) -> Option<Self> {
        let ended_in_prompt = cx.prompt == Prompt::ClosesReasoning;
        (cx.vocabulary.bytes(TokenId(14023)) == b"<th").then(|| Self { ended_in_prompt, ..Self::default() })
    }
}

impl ReasoningParser for Answer {
    fn habits(&self) -> Habits {
        Habits { markers: &["<think>", "</think>", "<answer>", "</answer>"], ..Habits::default() }
    }

    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Message> {
        const END: &str = "\n</answer>";
        let parts = text
            .split_once("<think>\n")
            .and_then(|(before, rest)| Some((before, rest.split_once("\n</think>\n<answer>\n")?)));
        let (reasoning, rest) = match parts {
            Some(("", (reasoning, rest))) if rest.contains(END) => (reasoning, rest),
            Some((before, parts)) if !text.contains(END) => {
                lose(Rule::TextBeforeReasoning, text, 0..before.len(), &[], log);
                parts
            }
            _ => ("", text.as_str()),
        };
        let (content, after) = rest.split_once(END).unwrap_or((rest, ""));
        lose(Rule::TextOutsideMessages, text, text.range_of(after), &[], log);
        Ok(both(text.part(reasoning), text.part(content)))
    }

    fn ended_in_prompt(&self) -> bool {
        self.ended_in_prompt
    }

    fn step(&mut self, step: Step, _: &mut Log) -> Outcome<Message> {
        let [token] = step.new_tokens() else {
            return Err(Crash("The reasoning parser fails on a chunk of several tokens.".to_owned()));
        };
        let [long, short] = RUNS[self.place];
        self.held.push(&step.new_text());
        let run = [short, long].into_iter().find(|run| run.get(self.matched).is_some_and(|next| token.is(next)));
        let Some(run) = run else {
            if std::mem::take(&mut self.matched) == short.len() {
                return Err(Crash("The reasoning parser fails where `<answer>` has no line of its own.".to_owned()));
            }
            let held = std::mem::take(&mut self.held);
            return Ok(if self.place == INSIDE { Message::reasoning(held) } else { Message::content(held) });
        };
        self.matched += 1;
        if self.matched == run.len() {
            (self.place, self.matched, self.held) = ((self.place + 1) % RUNS.len(), 0, Text::default());
        }
        Ok(Message::default())
    }

    fn has_ended(&mut self, step: Step) -> bool {
        let run = RUNS[INSIDE][1];
        step.tokens.len() >= run.len()
            && step.tokens.iter().rev().zip(run.iter().rev()).all(|(token, text)| token.is(text))
    }

    fn content_tokens<'a>(&self, _: &'a [Token<'a>]) -> &'a [Token<'a>] {
        &[]
    }

    fn finish(&mut self, log: &mut Log) -> Message {
        lose(Rule::HeldTextLost, &self.held, 0..self.held.len(), &[], log);
        Message::default()
    }
}
