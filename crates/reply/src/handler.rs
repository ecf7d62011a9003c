//! The chat handler: it picks the parsers, feeds them whole and chunk by chunk, and keeps what the request allows.

use std::collections::BTreeMap;
use std::sync::Arc;

use maskscope_serving::{Route, ServerKind, Support, Target, Version};
use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::Value;

use crate::detokenize::{self, Detokenized};
use crate::relay::Relay;
use crate::review::{self, Draft};
use crate::seam::{Call, Choice, Context, Crash, Habits, Log, Message, Outcome, Pipeline, Step, Text, Token};
use crate::{CallDelta, Delta, FinishReason, Parsed, Prompt, Rule, classic, machine, python};

/// One request on one server, ready to parse any number of outputs.
#[derive(Clone, Debug)]
pub struct Handler {
    cx: Context,
    tool_parser: Option<String>,
    reasoning_parser: Option<String>,
    stop_tokens: Vec<TokenId>,
    assumed: Vec<String>,
}

/// What the model generated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Generation {
    /// They end at the first stop token.
    pub tokens: Vec<TokenId>,
    /// Tokens in each streamed chunk, the stop token included. The last number repeats, and none means 1.
    pub chunks: Vec<usize>,
    /// Whether the token limit ended it. If not, and it has no stop token, it gains one.
    pub is_cut_off: bool,
}

impl Generation {
    pub fn new(tokens: Vec<TokenId>) -> Self {
        Self { tokens, ..Self::default() }
    }

    #[must_use]
    pub fn in_chunks(self, chunks: &[usize]) -> Self {
        Self { chunks: chunks.to_vec(), ..self }
    }

    #[must_use]
    pub fn cut_off(self, is_cut_off: bool) -> Self {
        Self { is_cut_off, ..self }
    }
}

/// Why no reply can be predicted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the parsers of {0} are not modelled")]
    Server(String),
    #[error("the tool-call parser `{0}` is not modelled")]
    ToolParser(String),
    #[error("the reasoning parser `{0}` is not modelled")]
    ReasoningParser(String),
    #[error("the token {0} is outside this vocabulary; is it the model's tokenizer?")]
    UnknownToken(u32),
}

impl Handler {
    /// `request` is the body for the target's route.
    pub fn new(request: &Value, target: &Target, vocabulary: Arc<Vocabulary>) -> Result<Self, Error> {
        if target.server != ServerKind::Vllm {
            return Err(Error::Server(target.server.to_string()));
        }
        if target.route != Route::Chat {
            return Err(Error::Server(target.route.path().to_owned()));
        }
        let flags = &target.flags;
        let mut cx = Context::new(request, flags.default_chat_template_kwargs.clone().unwrap_or_default(), vocabulary);
        cx.forces_json = target.tool_parser().is_some_and(|parser| matches!(parser.support, Support::JsonFallback));
        cx.has_reasoning_parser = flags.reasoning_parser_name().is_some();
        let mut assumed = Vec::new();
        if target.release != Version::LATEST {
            assumed.push(format!(
                "vLLM {}'s parsers are assumed. Those of {} may differ.",
                Version::LATEST,
                target.release
            ));
        }
        if cx.is_bytes {
            assumed.push("Without the model's tokenizer, each marker is taken to be one ordinary token.".into());
        }
        let handler = Self {
            stop_tokens: stop_tokens(&cx, flags.stop_token_ids.as_deref()),
            tool_parser: flags.tool_call_parser.clone().filter(|_| flags.enable_auto_tool_choice != Some(false)),
            reasoning_parser: flags.reasoning_parser_name().map(str::to_owned),
            cx,
            assumed,
        };
        handler.pipeline()?;
        Ok(handler)
    }

    /// The same, after a prompt that ends in this way.
    #[must_use]
    pub fn after(mut self, prompt: Prompt) -> Self {
        self.cx.prompt = prompt;
        self
    }

    /// The texts to which the parsers give a meaning.
    pub fn markers(&self) -> Vec<&'static str> {
        self.pipeline().map(|pipeline| markers(&pipeline.habits())).unwrap_or_default()
    }

    /// Takes time in proportion to the output's length.
    pub fn parse(&self, generation: &Generation) -> Result<Parsed, Error> {
        let vocabulary = &self.cx.vocabulary;
        if let Some(token) = generation.tokens.iter().find(|token| token.0 as usize >= vocabulary.model_size()) {
            return Err(Error::UnknownToken(token.0));
        }
        let (token_ids, has_stop) = self.ended(generation);
        let mut bytes = Vec::new();
        let mut append = |token: &TokenId| {
            bytes.extend(vocabulary.bytes(*token));
            bytes.len()
        };
        let token_ends: Vec<_> = token_ids.iter().map(&mut append).collect();

        let (mut for_whole, mut for_stream) = (self.pipeline()?, self.pipeline()?);
        let habits = for_whole.habits();
        let markers = markers(&habits);
        let tokens = detokenize::tokens(&self.cx, &token_ids, &bytes, &markers);
        let shows_special = habits.iter().any(|habits| habits.shows_special);
        let input = detokenize::detokenize(&self.cx, &tokens, &generation.chunks, has_stop, shows_special);
        let is_cut_off = generation.is_cut_off && !has_stop && !input.met_stop_string;

        let mut deltas = Vec::new();
        let draft = |make: &mut dyn FnMut(&mut Log) -> Outcome<Message>| {
            let mut log = Log { strikes: input.log.strikes.clone() };
            let message = self.check_start(&habits, &mut log).and_then(|()| make(&mut log));
            let finish_reason = match message.as_ref().is_ok_and(|message| !message.calls.is_empty()) {
                _ if is_cut_off => FinishReason::Length,
                true if !matches!(self.cx.choice, Choice::Named(_)) => FinishReason::ToolCalls,
                _ => FinishReason::Stop,
            };
            Draft { message, finish_reason, log }
        };
        let whole = draft(&mut |log| {
            let mut message = for_whole.whole(&input.text, &tokens, log)?;
            message.calls.iter_mut().zip(0..).for_each(|(call, index)| call.index = index);
            self.allowed(message, log)
        });
        let streamed = draft(&mut |log| self.stream(&mut *for_stream, &input, &tokens, &token_ends, &mut deltas, log));

        let (whole, streamed) = review::replies(&self.cx, &bytes, &markers, whole, streamed);
        let sound = [&whole, &streamed].iter().flat_map(|reply| &reply.strikes).all(|it| it.harm == crate::Harm::None);
        let spell = |chunk: std::str::Utf8Chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len());
        let text = bytes.utf8_chunks().map(spell).collect();
        Ok(Parsed { whole, streamed, sound, deltas, text, token_ids, token_ends, assumed: self.assumed.clone() })
    }

    fn pipeline(&self) -> Result<Box<dyn Pipeline + '_>, Error> {
        let (cx, tools, reasoning) = (&self.cx, self.tool_parser.as_deref(), self.reasoning_parser.as_deref());
        if let Some(pipeline) = classic::pipeline(tools, reasoning, cx) {
            return Ok(pipeline);
        }
        let tool_parser = |name: &str| {
            let parser = machine::tool_parser(name, cx).or_else(|| classic::tool_parser(name, cx));
            parser.ok_or_else(|| Error::ToolParser(name.to_owned()))
        };
        let reasoning_parser = |name: &str| {
            let parser = machine::reasoning_parser(name, cx).or_else(|| classic::reasoning_parser(name, cx));
            parser.ok_or_else(|| Error::ReasoningParser(name.to_owned()))
        };
        let tools = tools.map(tool_parser).transpose()?;
        Ok(Box::new(Relay::new(cx, reasoning.map(reasoning_parser).transpose()?, tools)))
    }

    /// The tokens up to the end of the output, and whether the last is a stop token.
    fn ended(&self, generation: &Generation) -> (Vec<TokenId>, bool) {
        let tokens = &generation.tokens;
        match tokens.iter().position(|token| self.stop_tokens.contains(token)) {
            Some(stop) => (tokens[..=stop].to_vec(), true),
            None => {
                let gained = self.stop_tokens.first().filter(|_| !generation.is_cut_off);
                (tokens.iter().chain(gained).copied().collect(), gained.is_some())
            }
        }
    }

    /// The errors that come before any token is read.
    fn check_start(&self, habits: &[Habits], log: &mut Log) -> Outcome<()> {
        let missing = habits.iter().flat_map(|habits| habits.needs).find(|marker| !self.cx.has_token(marker));
        let cause = match missing {
            Some(marker) => format!("The parser needs the token `{marker}`, which this tokenizer lacks."),
            None if self.tool_parser.is_none() && self.cx.calls_tools() => {
                "A request with tools needs `--enable-auto-tool-choice` and `--tool-call-parser`.".to_owned()
            }
            None => return Ok(()),
        };
        log.strike(Rule::ParserUnusable, 0..0);
        Err(Crash(cause))
    }

    /// Fills `deltas`, and returns them joined.
    fn stream(
        &self,
        pipeline: &mut dyn Pipeline,
        input: &Detokenized,
        tokens: &[Token],
        token_ends: &[usize],
        deltas: &mut Vec<Delta>,
        log: &mut Log,
    ) -> Outcome<Message> {
        let (mut text, mut joined, mut calls) = (Text::default(), Message::default(), BTreeMap::new());
        for (chunk, number) in input.chunks.iter().zip(1..) {
            text.push_slice(&input.text, chunk.text.clone());
            let (tokens, from_token) = (&tokens[..chunk.tokens.end], chunk.tokens.start);
            let step = Step { text: &text, from: chunk.text.start, tokens, from_token };
            let message = pipeline.step(step, number == input.chunks.len(), log)?;
            let message = self.allowed(message, log)?;

            let start = deltas.last().map_or(0, |delta| delta.tokens.end);
            let end = token_ends.partition_point(|&end| end <= tokens.last().map_or(0, |token| token.span.end));
            deltas.push(delta(&message, start..end));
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

    /// What the request lets through of a message.
    fn allowed(&self, mut message: Message, log: &mut Log) -> Outcome<Message> {
        if self.cx.request["include_reasoning"] == false && !message.reasoning.is_empty() {
            log.strike(Rule::ReasoningHidden, std::mem::take(&mut message.reasoning).source(..));
        }
        message.calls.retain(|call| {
            let rule = match self.cx.calls_tools() {
                false => Rule::CallsNotWanted,
                true if call.index != 0 && self.cx.request["parallel_tool_calls"] == false => Rule::ExtraCallDropped,
                true => return true,
            };
            log.strike(rule, call.source());
            false
        });
        let of_calls = message.calls.iter().flat_map(|call| [&call.name, &call.arguments]);
        if of_calls.chain([&message.reasoning, &message.content]).any(|text| python::has_surrogate(text)) {
            return Err(Crash("The reply holds half of a UTF-16 pair, which the server cannot encode.".into()));
        }
        Ok(message)
    }
}

fn markers(habits: &[Habits]) -> Vec<&'static str> {
    let mut markers: Vec<_> = habits.iter().flat_map(|habits| habits.markers).copied().collect();
    markers.sort_unstable();
    markers.dedup();
    markers
}

/// The server's stop tokens, or else the tokenizer's, and then the request's.
fn stop_tokens(cx: &Context, of_server: Option<&[u32]>) -> Vec<TokenId> {
    let fits = |ids: &&[u32]| !ids.is_empty() && ids.iter().all(|&id| (id as usize) < cx.vocabulary.model_size());
    let of_server = of_server.filter(fits).map(|ids| ids.iter().copied().map(TokenId).collect());
    let mut tokens = of_server.unwrap_or_else(|| cx.vocabulary.stop_tokens().to_vec());
    let of_request = cx.request["stop_token_ids"].as_array().into_iter().flatten();
    tokens.extend(of_request.filter_map(|id| Some(TokenId(id.as_u64()?.try_into().ok()?))));
    tokens
}

fn delta(message: &Message, tokens: std::ops::Range<usize>) -> Delta {
    let call = |call: &Call| CallDelta {
        index: call.index,
        name: call.name.to_string(),
        arguments: call.arguments.to_string(),
    };
    Delta {
        tokens,
        reasoning: message.reasoning.to_option(),
        content: message.content.to_option(),
        calls: message.calls.iter().map(call).collect(),
    }
}
