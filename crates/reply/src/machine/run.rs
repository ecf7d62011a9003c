//! One pass of a machine over an output, with the touches that single families add before and after.

use super::format::{Format, Quirk, State};
use super::gather::Gatherer;
use super::lexer::Lexer;
use super::walk::{Event, Role, Walker};
use crate::python;
use crate::seam::{Context, Log, Message, Outcome, Text, Token};

pub(super) const THOUGHT: &str = "thought\n";
const PLAMO_PREFIX: &str = "<|plamo:";

pub(super) struct Run<'a> {
    format: &'static Format,
    cx: &'a Context,
    role: Role,
    lexer: Lexer<'a>,
    walker: Walker,
    pub(super) gatherer: Gatherer<'a>,
    has_started: bool,
    /// Reasoning that may be the start of its label, until that is settled.
    label: Option<Text>,
    /// Whitespace that is sent only if more reasoning follows.
    space: Text,
    pub(super) has_answer: bool,
    /// All reasoning so far, where it may become the answer.
    pub(super) reasoning: Text,
}

impl<'a> Run<'a> {
    pub(super) fn new(format: &'static Format, cx: &'a Context, role: Role, state: State, streams: bool) -> Self {
        let moves = format.moves(format.expects_thought(cx));
        Self {
            format,
            cx,
            role,
            lexer: Lexer::new(format, &moves, cx),
            walker: Walker::new(format, moves, role, state),
            gatherer: Gatherer::new(format, cx, streams),
            has_started: false,
            label: format.has(Quirk::LabelsThought).then(Text::default),
            space: Text::default(),
            has_answer: !format.has(Quirk::SkipsNewlines),
            reasoning: Text::default(),
        }
    }

    /// The events of a whole text.
    pub(super) fn events(&mut self, text: &Text) -> Vec<Event> {
        self.feed(text.clone(), &[]);
        self.last_events()
    }

    pub(super) fn step(&mut self, text: Text, tokens: &[Token], log: &mut Log) -> Outcome<Message> {
        self.feed(text, tokens);
        let events = std::mem::take(&mut self.walker.events);
        let mut message = self.message(events, false, log)?;
        if self.format.has(Quirk::KeepsSpaceAfterReasoning) {
            return Ok(message);
        }
        if !message.reasoning.is_empty() {
            let end = python::rstrip(&message.reasoning).len();
            let new = std::mem::take(&mut message.reasoning);
            if end > 0 {
                message.reasoning = std::mem::take(&mut self.space);
                message.reasoning.push_slice(&new, ..end);
            }
            self.space.push_slice(&new, end..);
        } else if self.gatherer.reasoning_has_ended {
            self.space = Text::default();
        }
        Ok(message)
    }

    pub(super) fn finish(&mut self, log: &mut Log) -> Outcome<Message> {
        let events = self.last_events();
        self.message(events, true, log)
    }

    fn last_events(&mut self) -> Vec<Event> {
        self.walker.take(self.lexer.finish());
        self.walker.finish();
        std::mem::take(&mut self.walker.events)
    }

    fn feed(&mut self, text: Text, tokens: &[Token]) {
        let Some(marker) = self.missing_opener(&text) else { return self.walker.take(self.lexer.feed(text, tokens)) };
        let mut opened = Text::made(marker);
        opened.push(&text);
        let token = Token { bytes: marker.as_bytes(), span: 0..0, is_special: false };
        let tokens =
            if tokens.is_empty() || !self.cx.has_token(marker) { Vec::new() } else { [&[token], tokens].concat() };
        self.walker.take(self.lexer.feed(opened, &tokens));
    }

    /// The marker that the parser puts before a first chunk that seems to lack it.
    fn missing_opener(&mut self, text: &str) -> Option<&'static str> {
        let takes_bare_calls = self.format.has(Quirk::BareCalls);
        if takes_bare_calls && text.is_empty() || std::mem::replace(&mut self.has_started, true) {
            return None;
        }
        if takes_bare_calls {
            return self
                .format
                .tokens
                .first()
                .copied()
                .filter(|_| text.starts_with('{') && !self.gatherer.discards_calls());
        }
        let (opener, closer) = self.format.think.filter(|_| self.format.has(Quirk::LabelsThought))?;
        let is_thought = text.contains(closer) || text.starts_with(THOUGHT) || text == THOUGHT.trim_end();
        let has_tokens = self.cx.has_token(opener) && self.cx.has_token(closer);
        (is_thought && has_tokens && !text.contains(opener) && self.walker.state == State::Content).then_some(opener)
    }

    pub(super) fn message(&mut self, mut events: Vec<Event>, is_last: bool, log: &mut Log) -> Outcome<Message> {
        let trims = is_last && self.format.has(Quirk::TrimsCutMarker);
        if trims {
            events = self.without_cut_markers(events);
        }
        let mut message = self.gatherer.gather(events, is_last, log)?;
        if trims {
            message.reasoning = self.without_cut_marker(&message.reasoning);
            if self.role != Role::Reasoning {
                message.content = self.without_cut_marker(&message.content);
            }
            let is_blank = |arguments: &&mut Text| python::strip(arguments).is_empty();
            message
                .calls
                .iter_mut()
                .map(|call| &mut call.arguments)
                .filter(is_blank)
                .for_each(|it| *it = Text::made("{}"));
        }
        if !self.has_answer {
            message.content = message.content.part(message.content.trim_start_matches('\n'));
            self.has_answer = !message.content.is_empty();
        }
        if self.format.has(Quirk::PromotesReasoning) {
            self.reasoning.push(&message.reasoning);
        }
        Ok(self.without_label(message))
    }

    /// While reasoning may still be its label, the whole message is thrown away with it.
    fn without_label(&mut self, message: Message) -> Message {
        let Some(mut reasoning) = self.label.take_if(|_| !message.reasoning.is_empty()) else { return message };
        reasoning.push(&message.reasoning);
        if reasoning.starts_with(THOUGHT) {
            reasoning = reasoning.slice(THOUGHT.len()..);
        } else if THOUGHT.starts_with(reasoning.as_str()) {
            self.label = Some(reasoning);
            return Message::default();
        }
        Message { reasoning, ..message }
    }

    /// Joins the pieces of each name and body, and takes a cut marker off them.
    fn without_cut_markers(&self, events: Vec<Event>) -> Vec<Event> {
        let mut joined: Vec<Event> = Vec::new();
        for event in events.into_iter().filter(|event| !matches!(event, Event::Stray(_))) {
            match (joined.last_mut(), event) {
                (Some(Event::Name(text)), Event::Name(more)) | (Some(Event::Body(text)), Event::Body(more)) => {
                    text.push(&more)
                }
                (_, event) => joined.push(event),
            }
        }
        let mut earlier = self.gatherer.calls.last().map_or("", |call| call.body.as_str());
        for event in &mut joined {
            match event {
                Event::Opens(_) => earlier = "",
                Event::Name(text) => *text = self.without_cut_marker(text),
                Event::Body(text) => {
                    let is_complete = |&end: &usize| python::loads(&[earlier, &text[..end]].concat()).is_ok();
                    *text = text.slice(..text.rfind(PLAMO_PREFIX).filter(is_complete).unwrap_or(text.len()));
                }
                _ => {}
            }
        }
        joined
    }

    /// A marker counts as cut only between two of its tokens.
    pub(super) fn without_cut_marker(&self, text: &Text) -> Text {
        let tokens = |text: &str| self.cx.vocabulary.encode(text).unwrap_or_default();
        let is_cut = |&start: &usize| {
            let (rest, moves) = (&text[start..], self.format.moves(self.format.expects_thought(self.cx)));
            let mut longer = moves.iter().filter(|it| it.marker.len() > rest.len() && it.marker.starts_with(rest));
            longer.any(|it| self.cx.is_bytes || tokens(it.marker).starts_with(&tokens(rest)))
        };
        text.slice(..text.rfind(PLAMO_PREFIX).filter(is_cut).unwrap_or(text.len()))
    }
}
