//! The usual pipeline: a reasoning parser reads until reasoning ends, and hands the rest to a tool parser.

use crate::Rule;
use crate::forced::Forced;
use crate::python;
use crate::seam::{
    Choice, Context, Habits, Log, Message, Outcome, Pipeline, ReasoningParser, Step, Text, Token, ToolParser,
};

pub(crate) struct Relay<'a> {
    cx: &'a Context,
    reasoning: Option<Box<dyn ReasoningParser + 'a>>,
    tools: Option<Box<dyn ToolParser + 'a>>,
    /// Whether each parser is a state machine. Only then does the tool parser have a say on text without calls.
    all_machines: bool,
    /// Whether the tool parser gets the text at all.
    tools_read: bool,
    /// The tool parser's stream, from the moment that reasoning has ended.
    rest: Option<Rest>,
}

#[derive(Default)]
struct Rest {
    text: Text,
    /// Where it starts among the output's tokens.
    first_token: usize,
}

impl<'a> Relay<'a> {
    pub(crate) fn new(
        cx: &'a Context,
        reasoning: Option<Box<dyn ReasoningParser + 'a>>,
        tools: Option<Box<dyn ToolParser + 'a>>,
    ) -> Self {
        let all_machines =
            reasoning.iter().all(|it| it.habits().is_machine) && tools.iter().all(|it| it.habits().is_machine);
        let rest = reasoning.iter().all(|parser| parser.ended_in_prompt()).then(Rest::default);
        let tools = tools.map(|own| Forced::instead_of(own, cx));
        let tools_read = cx.calls_tools() || all_machines || tools.iter().any(|it| it.habits().always_reads);
        Self { cx, reasoning, tools, all_machines, tools_read, rest }
    }

    /// Whether the reasoning parser reads to the end, for want of a tool parser.
    fn reasoning_reads_all(&self) -> bool {
        self.tools.is_none() && self.reasoning.as_ref().is_some_and(|parser| parser.reopens())
    }

    fn read_calls(&mut self, content: Text, log: &mut Log) -> Outcome<Message> {
        let Some(tools) = self.tools.as_mut().filter(|_| self.tools_read) else {
            return Ok(Message::content(content));
        };
        let is_forced = matches!(self.cx.choice, Choice::Required | Choice::Named(_));
        let is_machine = tools.habits().is_machine;
        let strikes = log.strikes.len();
        Ok(match tools.whole(&content, log)? {
            Some(message) if !self.cx.calls_tools() => message,
            Some(message) if message.calls.is_empty() && tools.habits().always_reads => message,
            Some(mut message) if !message.calls.is_empty() || !is_machine => {
                if python::strip(&message.content).is_empty() {
                    message.content = Text::default();
                }
                message
            }
            _ if is_forced && python::strip(&content).is_empty() => Message::default(),
            Some(message) if self.all_machines => message,
            Some(_) => {
                log.strikes.truncate(strikes);
                Message::content(content)
            }
            None => Message::content(content),
        })
    }

    /// Gives a step to the reasoning parser. If reasoning ends in it, also returns the text that is handed on.
    fn read_reasoning(&mut self, step: Step, log: &mut Log) -> Outcome<(Message, Option<Text>)> {
        let reads_all = self.reasoning_reads_all();
        let Some(parser) = &mut self.reasoning else { return Ok((Message::default(), None)) };
        let mut message = parser.step(step, log)?;
        if !parser.has_ended(step) || reads_all {
            return Ok((message, None));
        }
        let first_token = step.tokens.len() - parser.content_tokens(step.new_tokens()).len();
        self.rest = Some(Rest { text: Text::default(), first_token });
        let mut handed = message.content.clone();
        handed.push(&parser.finish(log).content);
        if self.all_machines {
            message.content = handed.clone();
        }
        Ok((message, Some(handed)))
    }

    fn finish(&mut self, message: &mut Message, text: &Text, log: &mut Log) -> Outcome<()> {
        let is_reasoning = self.rest.is_none();
        if let Some(parser) = self.reasoning.as_mut().filter(|_| is_reasoning) {
            message.content.push(&parser.fallback_content(text));
        }
        if let (Some(tools), Some(call)) = (&mut self.tools, message.calls.last_mut()) {
            call.arguments.push(&tools.unsent_arguments());
        }
        let reads = is_reasoning || self.reasoning_reads_all();
        if let Some(parser) = self.reasoning.as_mut().filter(|_| reads) {
            message.append(parser.finish(log));
        }
        if let Some(tools) = &mut self.tools {
            message.append(tools.finish(log)?);
        }
        Ok(())
    }
}

impl Pipeline for Relay<'_> {
    fn habits(&self) -> Vec<Habits> {
        let mut tools = self.tools.as_ref().map(|parser| parser.habits());
        if let Some(habits) = tools.as_mut().filter(|_| self.reasoning.is_none() && !self.cx.calls_tools()) {
            // The server then asks no parser how it wants the text.
            habits.shows_special = false;
        }
        self.reasoning.iter().map(|parser| parser.habits()).chain(tools).collect()
    }

    fn whole(&mut self, text: &Text, _: &[Token], log: &mut Log) -> Outcome<Message> {
        let Message { reasoning, content, .. } = match &mut self.reasoning {
            Some(parser) => parser.whole(text, log)?,
            None => Message::content(text.clone()),
        };
        if content.is_empty()
            && !reasoning.is_empty()
            && text.source_of(python::rstrip(text)).end <= reasoning.source(..).end
        {
            log.strike(Rule::ReasoningNeverEnds, reasoning.source(..));
        }
        Ok(Message { reasoning, ..self.read_calls(content, log)? })
    }

    fn step(&mut self, step: Step, is_last: bool, log: &mut Log) -> Outcome<Message> {
        let (mut message, handed) = match self.rest.is_none() || self.reasoning_reads_all() {
            true => self.read_reasoning(step, log)?,
            false if self.tools.is_none() => (Message::content(step.new_text()), None),
            false => Default::default(),
        };
        if let (Some(tools), Some(rest)) = (&mut self.tools, &mut self.rest) {
            let (from, tokens) = (rest.text.len(), &step.tokens[rest.first_token..]);
            let from_token = if handed.is_some() { 0 } else { step.from_token - rest.first_token };
            match &handed {
                Some(text) => rest.text.push(text),
                None => rest.text.push_slice(step.text, step.from..),
            }
            let step = Step { text: &rest.text, from, tokens, from_token };
            let reasoning = message.reasoning;
            message = match self.tools_read {
                true => tools.step(step, log)?,
                false => Message::content(step.new_text()),
            };
            if message.reasoning.is_empty() {
                message.reasoning = reasoning;
            }
        }
        if is_last {
            self.finish(&mut message, step.text, log)?;
        }
        Ok(message)
    }
}
