//! The chat handler, from a request and tokens to both replies.

use std::sync::Arc;

use maskscope_serving::{AssumeCompiles, Decision, Route, Target, Version};
use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::Value;

use crate::deliver::Delivery;
use crate::parsers::Parsers;
use crate::seam::Context;
use crate::{Harm, Parsed, classic, detokenize, machine, review};

/// The most tokens in one output.
const MAX_TOKENS: usize = 2_000_000;

/// One request on one server, ready to parse any number of outputs.
#[derive(Clone, Debug)]
pub struct Handler {
    cx: Context,
    parsers: Parsers,
    markers: Vec<&'static str>,
    shows_special: bool,
    stop_tokens: Vec<TokenId>,
    /// Why the server answers every output with an error, if it does.
    refusal: Option<String>,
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
    #[error("the output has {0} tokens, and the limit is {MAX_TOKENS}")]
    TooLong(usize),
}

impl Handler {
    /// `request` is the body for the target's route.
    pub fn new(request: &Value, target: &Target, vocabulary: Arc<Vocabulary>) -> Result<Self, Error> {
        Self::decided(request, target, &target.decide(request, &mut AssumeCompiles), vocabulary)
    }

    /// As [`Handler::new`], for a caller that has the target's decision on this request.
    pub fn decided(
        request: &Value,
        target: &Target,
        decision: &Decision,
        vocabulary: Arc<Vocabulary>,
    ) -> Result<Self, Error> {
        let parsers = Parsers::of(target)?;
        let cx = Context::new(request, target, decision, vocabulary);
        let habits = parsers.pipeline(&cx)?.habits();
        let mut markers: Vec<_> = habits.iter().flat_map(|habits| habits.markers).copied().collect();
        markers.sort_unstable();
        markers.dedup();
        let missing = habits.iter().flat_map(|habits| habits.needs).find(|marker| !cx.has_token(marker));
        let missing =
            missing.map(|marker| format!("The parser needs the token `{marker}`, which this tokenizer lacks."));
        // Whether a grammar compiles is no question for the parsers.
        let refusal = decision.refusal().filter(|_| decision.built().is_err()).map(|reason| reason.text.clone());
        Ok(Self {
            shows_special: habits.iter().any(|habits| habits.shows_special),
            stop_tokens: stop_tokens(&cx, target.flags.stop_token_ids.as_deref()),
            refusal: missing.or(refusal),
            assumed: assumed(&cx, target),
            cx,
            parsers,
            markers,
        })
    }

    /// The texts to which the parsers give a meaning.
    pub fn markers(&self) -> Vec<&'static str> {
        self.markers.clone()
    }

    /// One call in the tool parser's own format, for the parsers that have no grammar.
    pub fn write_call(&self, name: &str, arguments: &Value) -> Option<String> {
        let kind = self.parsers.tools?.kind;
        machine::template(kind).or_else(|| classic::template(kind))?.call(name, arguments)
    }

    /// Takes time in proportion to the output's length.
    pub fn parse(&self, generation: &Generation) -> Result<Parsed, Error> {
        let (cx, vocabulary) = (&self.cx, &self.cx.vocabulary);
        if generation.tokens.len() > MAX_TOKENS {
            return Err(Error::TooLong(generation.tokens.len()));
        }
        if let Some(token) = generation.tokens.iter().find(|token| token.0 as usize >= cx.vocabulary_size) {
            return Err(Error::UnknownToken(token.0));
        }
        let (token_ids, has_stop) = self.ended(generation);
        let mut bytes = Vec::new();
        let append = |token: &TokenId| {
            bytes.extend(vocabulary.bytes(*token));
            bytes.len()
        };
        let token_ends: Vec<_> = token_ids.iter().map(append).collect();
        let tokens = detokenize::tokens(cx, &token_ids, &bytes, &self.markers);
        let input = detokenize::detokenize(cx, &tokens, &generation.chunks, has_stop, self.shows_special);
        let is_cut_off = generation.is_cut_off && !has_stop && !input.met_stop_string;

        let mut deltas = Vec::new();
        let [whole, streamed] = [false, true].map(|streams| {
            let mut delivery = Delivery::new(cx, &input, &tokens);
            let message = match &self.refusal {
                Some(cause) => delivery.refuse(cause),
                None if streams => delivery.stream(&mut *self.parsers.pipeline(cx)?, &token_ends, &mut deltas),
                None => delivery.whole(&mut *self.parsers.pipeline(cx)?),
            };
            Ok(delivery.finish(message, is_cut_off))
        });
        let (whole, streamed) = review::replies(cx, bytes.len(), &self.markers, whole?, streamed?);

        let sound = whole.strikes.iter().chain(&streamed.strikes).all(|strike| strike.harm == Harm::None);
        let spell = |chunk: std::str::Utf8Chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len());
        let text = bytes.utf8_chunks().map(spell).collect();
        Ok(Parsed { whole, streamed, sound, deltas, text, token_ids, token_ends, assumed: self.assumed.clone() })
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
}

/// The server's stop tokens, or else the tokenizer's, and then the request's.
fn stop_tokens(cx: &Context, of_server: Option<&[u32]>) -> Vec<TokenId> {
    let fits = |ids: &&[u32]| !ids.is_empty() && ids.iter().all(|&id| (id as usize) < cx.vocabulary_size);
    let of_server =
        of_server.filter(|ids| fits(ids) && !cx.is_bytes).map(|ids| ids.iter().copied().map(TokenId).collect());
    let mut tokens = of_server.unwrap_or_else(|| cx.vocabulary.stop_tokens().to_vec());
    let of_request = cx.request["stop_token_ids"].as_array().into_iter().flatten();
    tokens.extend(of_request.filter_map(|id| Some(TokenId(id.as_u64()?.try_into().ok()?))));
    tokens
}

fn assumed(cx: &Context, target: &Target) -> Vec<String> {
    let (modelled, release, route) = (Version::DEFAULT, target.release, target.route.path());
    let sentences = [
        (release != modelled, format!("vLLM {modelled}'s parsers are assumed. Those of {release} may differ.")),
        (
            target.route != Route::Chat,
            format!("This is the chat route's reply. That of {route} is assumed to hold the same."),
        ),
        (cx.is_bytes, "Without the model's tokenizer, each marker is taken to be one ordinary token.".to_owned()),
    ];
    sentences.into_iter().filter_map(|(holds, sentence)| holds.then_some(sentence)).collect()
}
