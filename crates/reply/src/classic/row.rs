//! What a tool parser's row holds, and the parser that is made of one.

use super::cut::is_blank;
use crate::Rule;
use crate::python::{self, MAX_DEPTH};
use crate::scan::Nesting;
use crate::seam::{Context, Habits, Log, Message, Outcome, Step, Text, ToolParser};
use crate::write::{Body, Template};

pub(super) type Whole = fn(&Context, &Text, &mut Log) -> Outcome<Option<Message>>;

pub(super) struct Row {
    pub(super) markers: &'static [&'static str],
    pub(super) needs: &'static [&'static str],
    pub(super) special: Special,
    pub(super) is_machine: bool,
    pub(super) always_reads: bool,
    pub(super) whole: Whole,
    pub(super) stream: fn(&Context) -> Box<dyn Stream>,
    /// For a parser that `serving` has no family for.
    pub(super) example: Option<Template>,
}

/// When the parser asks to see special tokens.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Special {
    Never,
    ForCalls,
    Always,
}

impl Row {
    pub(super) const fn new(
        markers: &'static [&'static str],
        whole: Whole,
        stream: fn(&Context) -> Box<dyn Stream>,
    ) -> Self {
        Self {
            markers,
            needs: &[],
            special: Special::Never,
            is_machine: false,
            always_reads: false,
            whole,
            stream,
            example: None,
        }
    }

    pub(super) const fn special(self, special: Special) -> Self {
        Self { special, ..self }
    }

    pub(super) const fn example(self, call: &'static str, body: Body) -> Self {
        Self { example: Some(Template(call, body)), ..self }
    }

    pub(super) const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }
}

pub(super) trait Stream {
    fn step(&mut self, cx: &Context, step: Step, log: &mut Log) -> Outcome<Message>;

    /// What the parser believes that it still owes of the last call's arguments.
    fn unsent(&mut self, _text: &Text) -> Text {
        Text::default()
    }

    /// What is sent after the last chunk. This is also the time to strike what never was.
    fn finish(&mut self, _cx: &Context, _text: &Text, _log: &mut Log) -> Message {
        Message::default()
    }
}

/// The stream of a parser that sends nothing.
pub(super) struct Silent;

impl Stream for Silent {
    fn step(&mut self, _: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        log.strike(Rule::NeverStreams, step.text.source(step.from..));
        Ok(Message::default())
    }
}

pub(super) struct Parser<'a> {
    cx: &'a Context,
    row: &'static Row,
    stream: Box<dyn Stream>,
    text: Text,
    /// The index of the last call that was sent, and its arguments so far.
    last: (isize, Text),
    was_appended_to: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn new(row: &'static Row, cx: &'a Context) -> Self {
        let stream = (row.stream)(cx);
        Self { cx, row, stream, text: Text::default(), last: Default::default(), was_appended_to: false }
    }

    /// Several parsers send one piece for each chunk. What they would send for further chunks is what they are behind by.
    fn strike_lag(&mut self, log: &mut Log) {
        let step = Step { text: &self.text, from: self.text.len(), tokens: &[], from_token: 0 };
        let is_made_up_for = self.was_appended_to && python::loads(&self.last.1).is_ok_and(|it| it.is_truthy());
        for _ in 0..MOST_LAG {
            let late = self.stream.step(self.cx, step, &mut Log::default()).unwrap_or_default();
            let calls = late.calls.iter().filter(|call| call.index != self.last.0 || !is_made_up_for);
            for piece in
                calls.flat_map(|call| [&call.name, &call.arguments]).chain([&late.content]).filter(|it| !is_blank(it))
            {
                log.strike(Rule::StreamFallsBehind, piece.source(..));
            }
        }
    }
}

/// Enough pieces to show that a stream fell behind.
const MOST_LAG: usize = 16;

impl ToolParser for Parser<'_> {
    fn habits(&self) -> Habits {
        let Row { markers, needs, special, is_machine, always_reads, .. } = *self.row;
        let shows_special = special == Special::Always || special == Special::ForCalls && self.cx.calls_tools();
        Habits { markers, needs, shows_special, is_machine, always_reads }
    }

    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Option<Message>> {
        strike_depth(text, log);
        (self.row.whole)(self.cx, text, log)
    }

    fn step(&mut self, step: Step, log: &mut Log) -> Outcome<Message> {
        self.text.push_slice(step.text, step.from..);
        let message = self.stream.step(self.cx, step, log)?;
        for call in &message.calls {
            if call.index != self.last.0 {
                self.last = (call.index, Text::default());
            }
            self.last.1.push(&call.arguments);
        }
        Ok(message)
    }

    fn unsent_arguments(&mut self) -> Text {
        let unsent = self.stream.unsent(&self.text);
        self.was_appended_to = !unsent.is_empty();
        self.last.1.push(&unsent);
        unsent
    }

    fn finish(&mut self, log: &mut Log) -> Outcome<Message> {
        strike_depth(&self.text, log);
        if self.was_appended_to && python::loads(&self.last.1).is_err() {
            log.strike(Rule::ArgumentsAppended, self.last.1.source(..));
        }
        let message = self.stream.finish(self.cx, &self.text, log);
        self.strike_lag(log);
        Ok(message)
    }
}

/// Python runs out of stack about here. Just where, and whether the parser catches that, depends on its callers.
fn strike_depth(text: &Text, log: &mut Log) {
    let mut nesting = Nesting::default();
    let is_too_deep = |next| {
        nesting.step(next);
        nesting.depth > MAX_DEPTH as isize - 60
    };
    if let Some(at) = text.find(is_too_deep) {
        log.strike(Rule::NotModelled, text.source(at..));
    }
}
