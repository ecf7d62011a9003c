//! Feeds the parsers, whole or chunk by chunk, and keeps what the request allows of their messages.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::detokenize::Detokenized;
use crate::review::Draft;
use crate::seam::{Call, Choice, Context, Crash, Log, Message, Outcome, Pipeline, Step, Text, Token};
use crate::{CallDelta, Delta, FinishReason, Rule, python};

/// One reply in the making.
pub(crate) struct Delivery<'a> {
    cx: &'a Context,
    input: &'a Detokenized,
    tokens: &'a [Token<'a>],
    log: Log,
    /// Whether the parsers made a call, even one that was then left out.
    has_called: bool,
}

impl<'a> Delivery<'a> {
    pub(crate) fn new(cx: &'a Context, input: &'a Detokenized, tokens: &'a [Token<'a>]) -> Self {
        Self { cx, input, tokens, log: Log { strikes: input.log.strikes.clone() }, has_called: false }
    }

    pub(crate) fn whole(&mut self, pipeline: &mut dyn Pipeline) -> Outcome<Message> {
        let mut message = pipeline.whole(&self.input.text, self.tokens, &mut self.log)?;
        message.calls.iter_mut().zip(0..).for_each(|(call, index)| call.index = index);
        self.allowed(message)
    }

    /// Fills `deltas`, and returns them joined. `token_ends` is for the output's own tokens.
    pub(crate) fn stream(
        &mut self,
        pipeline: &mut dyn Pipeline,
        token_ends: &[usize],
        deltas: &mut Vec<Delta>,
    ) -> Outcome<Message> {
        let (mut text, mut joined, mut calls) = (Text::default(), Message::default(), BTreeMap::new());
        for (chunk, number) in self.input.chunks.iter().zip(1..) {
            text.push_slice(&self.input.text, chunk.text.clone());
            let (tokens, from_token) = (&self.tokens[..chunk.tokens.end], chunk.tokens.start);
            let step = Step { text: &text, from: chunk.text.start, tokens, from_token };
            let message = pipeline.step(step, number == self.input.chunks.len(), &mut self.log)?;
            let message = self.allowed(message)?;

            let (start, reached) =
                (deltas.last().map_or(0, |delta| delta.tokens.end), tokens.last().map_or(0, |it| it.span.end));
            deltas.push(delta(
                &message,
                start..start + token_ends[start..].iter().take_while(|&&end| end <= reached).count(),
            ));
            joined.reasoning.push(&message.reasoning);
            joined.content.push(&message.content);
            for piece in &message.calls {
                let call: &mut Call = calls.entry(piece.index).or_default();
                call.name.push(&piece.name);
                call.arguments.push(&piece.arguments);
            }
        }
        Ok(Message { calls: calls.into_values().collect(), ..joined })
    }

    /// The server answers with an error before it reads any token.
    pub(crate) fn refuse(&mut self, cause: &str) -> Outcome<Message> {
        self.log = Log { strikes: vec![(Rule::RequestRefused, 0..0)] };
        Err(Crash(cause.to_owned()))
    }

    pub(crate) fn finish(self, message: Outcome<Message>, is_cut_off: bool) -> Draft {
        let finish_reason = match self.cx.choice {
            _ if is_cut_off => FinishReason::Length,
            Choice::Auto | Choice::Required if self.has_called => FinishReason::ToolCalls,
            _ => FinishReason::Stop,
        };
        Draft { message, finish_reason, log: self.log }
    }

    fn allowed(&mut self, mut message: Message) -> Outcome<Message> {
        if self.cx.request["include_reasoning"] == false && !message.reasoning.is_empty() {
            self.log.strike(Rule::ReasoningHidden, std::mem::take(&mut message.reasoning).source(..));
        }
        self.has_called |= !message.calls.is_empty();
        message.calls.retain(|call| {
            let rule = match self.cx.calls_tools() {
                false => Rule::CallsNotWanted,
                true if call.index != 0 && self.cx.keeps_one_call => Rule::ExtraCallDropped,
                true => return true,
            };
            self.log.strike(rule, call.source());
            false
        });
        let of_calls = message.calls.iter().flat_map(|call| [&call.name, &call.arguments]);
        if of_calls.chain([&message.reasoning, &message.content]).any(|text| python::has_surrogate(text)) {
            return Err(Crash("The reply holds half of a UTF-16 pair, which the server cannot encode.".into()));
        }
        Ok(message)
    }
}

fn delta(message: &Message, tokens: Range<usize>) -> Delta {
    let call = |call: &Call| CallDelta {
        index: call.index,
        name: call.name.to_string(),
        arguments: call.arguments.to_string(),
    };
    let (reasoning, content) = (message.reasoning.to_option(), message.content.to_option());
    Delta { tokens, reasoning, content, calls: message.calls.iter().map(call).collect() }
}
