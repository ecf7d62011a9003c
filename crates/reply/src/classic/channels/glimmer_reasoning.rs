//! Muse Glimmer's reasoning parser. Reasoning is each message `to=self`, and it ends when a call's markup begins.

use std::ops::Range;

use super::messages::{self, CALL_OPENERS, EOM, EOT, MARKERS, Messages, beyond, length};
use crate::classic::cut::{gaps, joined};
use crate::classic::search::Piece::{self, Is, Until};
use crate::classic::search::{Marks, hits, overlap};
use crate::python::{is_space, rstrip};
use crate::seam::{Habits, Log, Message, Outcome, ReasoningParser, Step, Text, Token};

const TO_SELF: &str = "to=self<|message|>";
const TURN: &str = "<|start|>assistant";
const THOUGHT: &[Piece] = &[Is(TO_SELF), Until(EOM)];

pub(in crate::classic) struct GlimmerReasoning {
    messages: Messages,
    marks: Marks,
    /// Where the last opener of a call ends.
    opener: usize,
    /// The bodies of reasoning and of content, as far as they were sent.
    sent: [Vec<Range<usize>>; 2],
    has_ended: bool,
}

/// The messages `to=self` that no `<|eom|>` ends, each with its header.
fn open_thoughts(text: &str) -> Vec<Range<usize>> {
    let all = Messages::new(messages::addressed).read(text).to_vec();
    let ends = all.iter().skip(1).map(|next| next.start).chain([text.len()]);
    let thoughts =
        all.iter().zip(ends).filter(|(it, _)| &text[it.recipient.clone()] == "self").map(|(it, end)| it.start..end);
    thoughts.filter(|thought| !text[thought.clone()].contains(EOM)).collect()
}

fn without_thoughts(text: &Text) -> Text {
    let without = |text: &Text, thoughts: Vec<Range<usize>>| {
        let with_turn =
            |it: Range<usize>| rstrip(&text[..it.start]).strip_suffix(TURN).map_or(it.start, str::len)..it.end;
        joined(text, gaps(0..text.len(), thoughts.into_iter().map(with_turn)))
    };
    let rest = without(text, hits(text, 0..text.len(), THOUGHT).map(|hit| hit.all).collect());
    without(&rest, open_thoughts(&rest))
}

fn has_call(text: &str) -> bool {
    CALL_OPENERS.iter().any(|opener| text.contains(opener))
}

/// An open body without an end that may begin a header or a marker.
fn settled(mut body: &str) -> &str {
    /// No recipient is longer, and looking further back at each chunk would take quadratic time.
    const LONGEST: usize = 256;
    let floor = body.ceil_char_boundary(body.len().saturating_sub(LONGEST));
    loop {
        let rest = &body[..body.len() - overlap(&body[floor..], &MARKERS)];
        let last = rest[floor..].strip_suffix('\n').unwrap_or(&rest[floor..]).rsplit_once(is_space);
        let is_header = |word: &str| word == "t" || word == "to" || word.starts_with("to=") && !word.contains('<');
        let rest = last.filter(|(_, word)| is_header(word)).map_or(rest, |(before, _)| &rest[..floor + before.len()]);
        if rest.len() == body.len() {
            return body;
        }
        body = rest;
    }
}

impl GlimmerReasoning {
    pub(in crate::classic) fn new() -> Self {
        let (marks, sent) = Default::default();
        Self { messages: Messages::new(messages::addressed), marks, opener: 0, sent, has_ended: false }
    }

    /// The bodies of reasoning and of content. A message to the user that has a call's markup is neither.
    fn bodies(&mut self, text: &str) -> [Vec<Range<usize>>; 2] {
        let mut bodies = [Vec::new(), Vec::new()];
        for piece in self.messages.read(text) {
            let Range { start, end } = piece.body;
            let mut has_call =
                || CALL_OPENERS.iter().any(|it| self.marks.after(text, it, start).is_some_and(|at| at <= end));
            let n = match &text[piece.recipient.clone()] {
                "self" => 0,
                "user" if self.opener <= start || !has_call() => 1,
                _ => continue,
            };
            let end = if piece.end.is_none() { start + settled(&text[start..end]).len() } else { end };
            bodies[n].extend((start < end).then_some(start..end));
        }
        bodies
    }

    /// What is new in one channel. It sends nothing more once it has sent text that turned out to be a header.
    fn news(&mut self, text: &Text, n: usize, bodies: Vec<Range<usize>>) -> Text {
        let sent = &self.sent[n];
        let goes_on = sent.len() <= bodies.len()
            && sent.iter().zip(&bodies).all(|(sent, now)| sent.start == now.start && sent.end <= now.end);
        let new = if goes_on { beyond(text, &bodies, length(sent)) } else { Text::default() };
        if !new.is_empty() {
            self.sent[n] = bodies;
        }
        new
    }
}

/// This turn from its first message to a tool, if a call's markup has begun there.
fn handed_on(text: &Text) -> Option<Text> {
    let turn = without_thoughts(&text.slice(text.rfind(TURN).map_or(0, |at| at + TURN.len())..));
    let mut messages = Messages::new(messages::addressed);
    let first = messages.read(&turn).iter().find(|it| !["self", "user"].contains(&&turn[it.recipient.clone()]))?;
    Some(turn.slice(first.start..)).filter(|rest| has_call(rest))
}

impl ReasoningParser for GlimmerReasoning {
    fn habits(&self) -> Habits {
        Habits { markers: &MARKERS, shows_special: true, ..Habits::default() }
    }

    fn whole(&mut self, text: &Text, _: &mut Log) -> Outcome<Message> {
        let mut collapsed = Text::default();
        let seams = hits(text, 0..text.len(), &[Is(EOM), Until(TO_SELF)]).map(|hit| hit.all);
        for (n, gap) in gaps(0..text.len(), seams).into_iter().enumerate() {
            collapsed.push_made(if n > 0 { "\n" } else { "" });
            collapsed.push_slice(text, gap);
        }
        let mut reasoning = hits(&collapsed, 0..collapsed.len(), THOUGHT)
            .next()
            .map(|hit| collapsed.slice(hit.part(0)))
            .unwrap_or_default();
        if let Some(open) = open_thoughts(text).into_iter().next().filter(|open| open.len() > TO_SELF.len()) {
            reasoning.push_made(if reasoning.is_empty() { "" } else { "\n" });
            reasoning.push_slice(text, open.start + TO_SELF.len()..open.end);
        }
        let content = match (without_thoughts(text), text.split_once("to=user<|message|>")) {
            (rest, _) if has_call(&rest) => rest,
            (_, Some((_, answer))) => {
                let end = [EOM, EOT].iter().filter_map(|it| answer.find(it)).min();
                text.part(end.map_or(answer.strip_suffix('\n').unwrap_or(answer), |end| &answer[..end]))
            }
            _ if text.contains(TO_SELF) => Text::default(),
            _ => text.clone(),
        };
        Ok(Message { reasoning, ..Message::content(content) })
    }

    fn ended_in_prompt(&self) -> bool {
        false
    }

    fn step(&mut self, Step { text, from, .. }: Step, log: &mut Log) -> Outcome<Message> {
        let recent = text.floor_char_boundary(from.saturating_sub(CALL_OPENERS[0].len()));
        let opener = CALL_OPENERS.iter().filter_map(|it| Some(recent + text[recent..].rfind(it)? + it.len())).max();
        let handed = opener.filter(|&end| end > from).and_then(|end| {
            self.opener = end;
            handed_on(text)
        });
        let had_header = !self.messages.all.is_empty();
        let [reasoning, content] = self.bodies(text);
        if !had_header {
            self.messages.lose_preamble(text, log);
        }
        let (reasoning, content) = (self.news(text, 0, reasoning), self.news(text, 1, content));
        self.has_ended = handed.is_some();
        Ok(Message { reasoning, ..Message::content(handed.unwrap_or(content)) })
    }

    fn has_ended(&mut self, _: Step) -> bool {
        self.has_ended
    }

    fn content_tokens<'a>(&self, _: &'a [Token<'a>]) -> &'a [Token<'a>] {
        &[]
    }

    fn fallback_content(&mut self, text: &Text) -> Text {
        let [_, content] = self.bodies(text);
        beyond(text, &content, length(&self.sent[1]))
    }
}
