//! What the chat handler asks of a parser. Each reply, whole or streamed, gets a new one.

use serde_json::Value;

use crate::Rule;
pub(crate) use crate::context::{Choice, Context};
pub(crate) use crate::text::{Span, Text};

/// An exception that the server does not catch, so that the client gets an error. It holds a sentence on the cause.
#[derive(Clone, Debug)]
pub(crate) struct Crash(pub(crate) String);

pub(crate) type Outcome<T> = Result<T, Crash>;

/// A whole reply, or one delta of a stream. Empty text is no text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Message {
    pub(crate) reasoning: Text,
    pub(crate) content: Text,
    pub(crate) calls: Vec<Call>,
}

/// A call, or in a delta a piece of one. Clients join the pieces that share an index; a whole reply ignores it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Call {
    pub(crate) index: isize,
    pub(crate) name: Text,
    pub(crate) arguments: Text,
}

impl Call {
    /// The bytes of the output from its name to its arguments.
    pub(crate) fn source(&self) -> Span {
        crate::text::cover(self.name.source(..), self.arguments.source(..))
    }
}

impl Message {
    pub(crate) fn content(content: Text) -> Self {
        Self { content, ..Self::default() }
    }

    pub(crate) fn reasoning(reasoning: Text) -> Self {
        Self { reasoning, ..Self::default() }
    }

    pub(crate) fn call(index: isize, name: Text, arguments: Text) -> Self {
        Self { calls: vec![Call { index, name, arguments }], ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.reasoning.is_empty() && self.content.is_empty() && self.calls.is_empty()
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.reasoning.push(&other.reasoning);
        self.content.push(&other.content);
        self.calls.extend(other.calls);
    }
}

/// A token of the output. It counts even where its text is hidden, as a special or stop token's is.
#[derive(Clone, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) span: Span,
    pub(crate) is_special: bool,
}

impl Token<'_> {
    pub(crate) fn is(&self, marker: &str) -> bool {
        self.bytes == marker.as_bytes()
    }
}

/// What a parser has been given of a stream so far, the newest chunk included. A tool parser's stream starts where
/// reasoning ended.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) text: &'a Text,
    /// Where the newest chunk starts in `text`.
    pub(crate) from: usize,
    pub(crate) tokens: &'a [Token<'a>],
    /// Where the newest chunk starts in `tokens`.
    pub(crate) from_token: usize,
}

impl<'a> Step<'a> {
    pub(crate) fn new_text(&self) -> Text {
        self.text.slice(self.from..)
    }

    pub(crate) fn new_tokens(&self) -> &'a [Token<'a>] {
        &self.tokens[self.from_token..]
    }

    /// Whether the newest chunk has `marker` as one token.
    pub(crate) fn brings(&self, marker: &str) -> bool {
        self.new_tokens().iter().any(|token| token.is(marker))
    }
}

/// The rules that struck while one reply was made. Bytes that reach no part of the reply count as markup, unless a
/// rule that loses text covers them.
#[derive(Debug, Default)]
pub(crate) struct Log {
    pub(crate) strikes: Vec<(Rule, Span)>,
}

impl Log {
    /// Repeats are harmless: strikes of one rule that touch are merged.
    pub(crate) fn strike(&mut self, rule: Rule, span: Span) {
        match self.strikes.last_mut() {
            Some((last, at)) if *last == rule && span.start <= at.end && at.start <= span.end => {
                *at = at.start.min(span.start)..at.end.max(span.end);
            }
            _ => self.strikes.push((rule, span)),
        }
    }
}

/// What the handler must know of a parser before it runs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Habits {
    /// The markers that are single tokens in the model's own vocabulary. The `bytes` vocabulary gains them.
    pub(crate) markers: &'static [&'static str],
    /// The markers without whose tokens the server does not start.
    pub(crate) needs: &'static [&'static str],
    /// Whether, for this request, it turns `skip_special_tokens` off.
    pub(crate) shows_special: bool,
    /// Whether it is one of vLLM's state machines, between which the handler passes text differently.
    pub(crate) is_machine: bool,
    /// Whether a tool parser also reads under `tool_choice: none`, where only its calls are then left out.
    pub(crate) always_reads: bool,
}

pub(crate) trait ToolParser {
    fn habits(&self) -> Habits;

    /// `None` means that no tool was called, and the text stays content. A message stands even if it has no call.
    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Option<Message>>;

    fn step(&mut self, step: Step, log: &mut Log) -> Outcome<Message>;

    /// Arguments that were held back. They are sent only if the stream's last delta has a call to add them to.
    fn unsent_arguments(&mut self) -> Text {
        Text::default()
    }

    /// What is sent after the last step.
    fn finish(&mut self, _log: &mut Log) -> Outcome<Message> {
        Ok(Message::default())
    }
}

pub(crate) trait ReasoningParser {
    fn habits(&self) -> Habits;

    /// Splits the output into reasoning and content.
    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Message>;

    /// Whether a stream starts past reasoning, so that this parser never sees it.
    fn ended_in_prompt(&self) -> bool;

    fn step(&mut self, step: Step, log: &mut Log) -> Outcome<Message>;

    /// Asked after each step. Once it holds, the step's content opens the tool parser's stream.
    fn has_ended(&mut self, step: Step) -> bool;

    /// Those of the last step's new tokens that go on to the tool parser.
    fn content_tokens<'a>(&self, tokens: &'a [Token<'a>]) -> &'a [Token<'a>];

    /// Content to add to the last delta of a stream whose reasoning never ended.
    fn fallback_content(&mut self, _text: &Text) -> Text {
        Text::default()
    }

    /// What it still holds when reasoning or the stream ends.
    fn finish(&mut self, _log: &mut Log) -> Message {
        Message::default()
    }

    /// Whether it keeps reading after reasoning ends when there is no tool parser, since reasoning may open again.
    fn reopens(&self) -> bool {
        false
    }
}

/// Everything between the detokenizer and the reply. The usual one is a reasoning parser and then a tool parser.
pub(crate) trait Pipeline {
    fn habits(&self) -> Vec<Habits>;

    fn whole(&mut self, text: &Text, tokens: &[Token], log: &mut Log) -> Outcome<Message>;

    fn step(&mut self, step: Step, is_last: bool, log: &mut Log) -> Outcome<Message>;
}

/// A declared tool.
#[derive(Clone, Debug)]
pub(crate) struct Tool {
    pub(crate) name: String,
    pub(crate) parameters: Value,
}
