//! The parsers that vLLM builds as state machines. One row of data makes both a reasoning parser and a tool parser.
//!
//! ```text
//! text, tokens ─ lexer ─▶ pieces ─ walk ─▶ events ─ gather ─▶ message
//!                                                     └ call ─ body: arguments; progress: what a stream sends of them
//! ```

mod body;
mod call;
mod format;
mod gather;
mod lexer;
mod messages;
mod progress;
mod rows;
mod run;
mod walk;

use format::{Act, Format, Quirk, State};
use maskscope_serving::{ReasoningKind, ToolParserKind};
use run::{Run, THOUGHT};
use walk::{Event, Role};

use crate::seam::{Context, Habits, Log, Message, Outcome, ReasoningParser, Step, Text, Token, ToolParser};
use crate::write::{ATEM_PAIRS, Body, Template};
use crate::{Prompt, Rule, python};

pub(crate) fn tool_parser<'a>(kind: ToolParserKind, cx: &'a Context) -> Option<Box<dyn ToolParser + 'a>> {
    let format = rows::for_tools(kind)?;
    if format.has(Quirk::NeedsToken) && cx.has_token(format.tokens[0]) && !cx.has_token(format.tokens[1]) {
        // Mistral's older tokenizers get another parser under the same name.
        return None;
    }
    let role = if cx.has_reasoning_parser { Role::CallsAfterReasoning } else { Role::Calls };
    Some(Box::new(Calls { format, cx, role, stream: Run::new(format, cx, role, State::Content, true) }))
}

pub(crate) fn reasoning_parser<'a>(kind: ReasoningKind, cx: &'a Context) -> Option<Box<dyn ReasoningParser + 'a>> {
    let format = rows::for_reasoning(kind)?;
    let thinks = format.expects_thought(cx);
    let is_closed = cx.prompt == Prompt::ClosesReasoning && format.turns.iter().any(|turn| cx.has_token(turn));
    let start = match format.starts_in_header {
        true => State::Header,
        false if thinks && !is_closed && !format.has(Quirk::AwaitsOpener) => State::Reasoning,
        false => State::Content,
    };
    let continues = format.has(Quirk::ContinuesThought) && cx.prompt == Prompt::OpensReasoning;
    let stream = Run::new(format, cx, Role::Reasoning, if continues { State::Reasoning } else { start }, true);
    Some(Box::new(Thoughts { format, cx, thinks, start, stream }))
}

pub(crate) fn template(kind: ToolParserKind) -> Option<Template> {
    let format = rows::for_tools(kind)?;
    let body = match format.syntax {
        body::Syntax::Gemma => Body::Gemma(body::GEMMA_QUOTE),
        body::Syntax::Tree => Body::Tree,
        body::Syntax::Elements(_) => Body::Pairs("<parameter=KEY>\nVALUE\n</parameter>\n"),
        body::Syntax::Attributes => ATEM_PAIRS,
        _ => Body::Json,
    };
    Some(Template(format.example?, body))
}

fn habits(format: &'static Format) -> Habits {
    let needs = if format.has(Quirk::NeedsToken) { &format.tokens[..1] } else { &[] };
    let shows_special = !format.has(Quirk::HidesSpecialTokens);
    Habits { markers: &format.telltales, needs, shows_special, is_machine: true, ..Habits::default() }
}

struct Calls<'a> {
    format: &'static Format,
    cx: &'a Context,
    role: Role,
    stream: Run<'a>,
}

impl ToolParser for Calls<'_> {
    fn habits(&self) -> Habits {
        let mut habits = habits(self.format);
        habits.shows_special &= self.cx.calls_tools() || !self.format.has(Quirk::ShowsSpecialTokensForCalls);
        habits
    }

    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Option<Message>> {
        if self.format.has(Quirk::BareCalls)
            && let Some(calls) = text.strip_prefix(self.format.tokens[0]).or(text.starts_with('{').then_some(text))
            && !body::envelope::is_only_calls(calls)
        {
            if self.cx.tools.iter().any(|tool| text.contains(&tool.name)) && self.cx.calls_tools() {
                log.strike(Rule::CallAsText, text.source(..));
            }
            return Ok(Some(Message::content(text.clone())));
        }
        let mut run = Run::new(self.format, self.cx, self.role, State::Content, false);
        let events = run.events(text);
        let Message { mut content, reasoning, .. } = run.message(events, true, log)?;
        let calls: Vec<_> =
            run.gatherer.calls.iter().filter_map(|call| call.whole(log).transpose()).collect::<Outcome<_>>()?;
        let tidy = |content: Text| match python::strip(&content) {
            stripped if !calls.is_empty() && !self.format.has(Quirk::KeepsSpaceAroundContent) => content.part(stripped),
            "" if !calls.is_empty() && !self.format.has(Quirk::KeepsBlankContent) => Text::default(),
            _ => content,
        };
        content = tidy(content);
        if self.format.has(Quirk::KeepsTextAfterCalls) {
            content.push(&std::mem::take(&mut run.gatherer.waiting));
        }
        report_dropped(&run.gatherer.waiting, log);
        report_dropped(&reasoning, log);
        Ok(Some(Message { content: tidy(content), calls, ..Message::default() }))
    }

    fn step(&mut self, step: Step, log: &mut Log) -> Outcome<Message> {
        self.stream.step(step.new_text(), step.new_tokens(), log)
    }

    fn finish(&mut self, log: &mut Log) -> Outcome<Message> {
        let message = self.stream.finish(log)?;
        report_dropped(&self.stream.gatherer.waiting, log);
        Ok(message)
    }
}

fn report_dropped(text: &Text, log: &mut Log) {
    if !python::strip(text).is_empty() {
        log.strike(Rule::TextDropped, text.source_of(python::strip(text)));
    }
}

struct Thoughts<'a> {
    format: &'static Format,
    cx: &'a Context,
    thinks: bool,
    start: State,
    stream: Run<'a>,
}

impl Thoughts<'_> {
    /// Whether the request wants an answer even if the model only thinks.
    fn promotes(&self) -> bool {
        let arguments = &self.cx.request["chat_template_kwargs"];
        self.format.has(Quirk::PromotesReasoning)
            && (arguments["enable_thinking"] == false || arguments["force_nonempty_content"] == true)
    }

    fn split(&self, text: &Text, log: &mut Log) -> Message {
        let mut run = Run::new(self.format, self.cx, Role::Reasoning, self.start, false);
        let mut message = Message::default();
        for event in run.events(text) {
            match event {
                Event::Reasoning(text) => message.reasoning.push(&text),
                Event::Content(text) => message.content.push(&text),
                Event::Stray(span) => log.strike(Rule::SpecialTokenHidden, span),
                _ => {}
            }
        }
        let mut reasoning = message.reasoning.as_str();
        if !self.format.has(Quirk::KeepsSpaceAfterReasoning) {
            reasoning = python::rstrip(reasoning);
        }
        if self.format.has(Quirk::LabelsThought) {
            reasoning =
                if reasoning == THOUGHT.trim_end() { "" } else { reasoning.strip_prefix(THOUGHT).unwrap_or(reasoning) };
        }
        let reasoning = message.reasoning.part(reasoning);
        let reasoning =
            if self.format.has(Quirk::TrimsCutMarker) { run.without_cut_marker(&reasoning) } else { reasoning };
        Message { reasoning, ..message }
    }
}

impl ReasoningParser for Thoughts<'_> {
    fn habits(&self) -> Habits {
        habits(self.format)
    }

    fn whole(&mut self, text: &Text, log: &mut Log) -> Outcome<Message> {
        let splits = self.thinks || self.format.has(Quirk::AlwaysSplits);
        let Message { mut reasoning, mut content, .. } =
            if splits { self.split(text, log) } else { Message::content(text.clone()) };
        let mut lacks_answer = python::strip(&content).is_empty();
        if self.format.has(Quirk::SkipsNewlines) {
            lacks_answer = content.is_empty();
            content = content.part(content.trim_start_matches('\n'));
        }
        if lacks_answer && self.promotes() {
            std::mem::swap(&mut reasoning, &mut content);
        }
        Ok(Message { reasoning, ..Message::content(content) })
    }

    fn ended_in_prompt(&self) -> bool {
        match self.cx.prompt {
            Prompt::Plain => !self.thinks,
            Prompt::OpensReasoning => !self.thinks && (self.format.think.is_none() || !self.reopens()),
            Prompt::ClosesReasoning => !self.format.has(Quirk::RoutesMessages),
        }
    }

    fn step(&mut self, step: Step, log: &mut Log) -> Outcome<Message> {
        self.stream.step(step.new_text(), step.new_tokens(), log)
    }

    fn has_ended(&mut self, _: Step) -> bool {
        self.stream.gatherer.reasoning_has_ended && self.stream.has_answer
    }

    fn content_tokens<'a>(&self, tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
        let format = self.format;
        let Some((_, closer)) = format.think.filter(|_| self.thinks) else {
            return if format.has(Quirk::RoutesMessages) { &[] } else { tokens };
        };
        let ends_reasoning = |token: &Token| {
            let mut moves =
                format.moves.iter().filter(|it| it.from == State::Reasoning && it.acts.contains(&Act::EndReasoning));
            moves.any(|it| token.is(it.marker) && format.tokens.contains(&it.marker))
        };
        let is_spelled = |end: &usize| {
            let mut rest = closer.as_bytes();
            tokens[..*end].iter().rev().any(|token| {
                rest.strip_suffix(token.bytes).inspect(|before| rest = before).is_none_or(<[u8]>::is_empty)
            }) && rest.is_empty()
        };
        let start = match format.has(Quirk::TrimsCutMarker) {
            true => (1..=tokens.len()).rfind(is_spelled).or(Some(0)),
            false => tokens.iter().rposition(|token| token.is(closer)).map(|at| at + 1),
        };
        let otherwise = || {
            let turn =
                tokens.iter().rposition(|token| format.turns.iter().any(|turn| token.is(turn))).map_or(0, |at| at + 1);
            let mut ends = (turn..tokens.len()).filter(|&at| ends_reasoning(&tokens[at]));
            match format.has(Quirk::HandsOnAfterCloser) {
                true => tokens.len(),
                false if format.has(Quirk::HandsOnFromLastSection) => ends.next_back().unwrap_or(tokens.len()),
                false => ends.next().unwrap_or(0),
            }
        };
        &tokens[start.unwrap_or_else(otherwise)..]
    }

    fn fallback_content(&mut self, _: &Text) -> Text {
        if self.promotes() { self.stream.reasoning.clone() } else { Text::default() }
    }

    fn finish(&mut self, log: &mut Log) -> Message {
        // Only calls can fail, and this machine passes them through.
        self.stream.finish(log).unwrap_or_default()
    }

    fn reopens(&self) -> bool {
        let opens = |it: &format::Move| {
            it.from == State::Content && it.to == State::Reasoning && !messages::is_route(it.marker)
        };
        self.format.moves(self.thinks).iter().any(opens)
    }
}
