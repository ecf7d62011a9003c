//! Every question about one request. Each goes to the crate that answers it.

use std::sync::Arc;

use maskscope_case::{Observation, Output};
use maskscope_explain::Explainer;
use maskscope_graph::Painter;
use maskscope_lint::Lint;
use maskscope_matcher::{Matcher, State};
use maskscope_serving::{Decision, Target};
use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::Value;

use crate::{
    Continuation, Error, Explanation, Graph, GraphPosition, GraphQuery, Guidance, MaskView, Origin, Overview,
    SecondOpinion, StepView, Subject, Token, TokenPage, TokenQuery, Tokenizer, Trace,
};

/// One request, compiled for one server and one tokenizer.
///
/// Questions about a step take `prefix`, the tokens before it, all of which must be allowed. The automaton grows as
/// it is used, which is why they take `&mut self`.
pub struct Session {
    compiled: maskscope_session::Session,
    painter: Painter,
}

impl Session {
    /// `request` and `server` are a case's fields.
    pub fn new(request: &Value, server: &Value, tokenizer: &Tokenizer) -> Result<Self, Error> {
        Self::with_guidance(request, server, tokenizer, None)
    }

    /// As [`Session::new`], with llguidance at hand for the requests that vLLM gives to it.
    pub fn with_guidance(
        request: &Value,
        server: &Value,
        tokenizer: &Tokenizer,
        guidance: Option<&dyn Guidance>,
    ) -> Result<Self, Error> {
        Self::for_target(request, &Target::read(server)?, tokenizer, guidance)
    }

    /// As [`Session::with_guidance`], for settings that are already read. `request` is the body of the target's route.
    pub fn for_target(
        request: &Value,
        target: &Target,
        tokenizer: &Tokenizer,
        guidance: Option<&dyn Guidance>,
    ) -> Result<Self, Error> {
        let Self { compiled, painter } = Self::without_validator(request, target, tokenizer, guidance)?;
        Ok(Self { compiled: compiled.with_validator(), painter })
    }

    /// As [`Session::for_target`], but traces have no `schema_valid`, and explanations none of the hints that rest on
    /// it. A program that makes only such sessions, and neither lints nor asks for opinions, links no validator.
    pub fn without_validator(
        request: &Value,
        target: &Target,
        tokenizer: &Tokenizer,
        guidance: Option<&dyn Guidance>,
    ) -> Result<Self, Error> {
        let compiled = maskscope_session::Session::new(request, target, tokenizer, guidance)?;
        Ok(Self { compiled, painter: Painter::default() })
    }

    /// The server that the request goes to.
    pub fn target(&self) -> &Target {
        &self.compiled.target
    }

    /// The session's insides, for Maskscope's own crates. They may change in any release.
    #[doc(hidden)]
    pub fn compiled(&mut self) -> &mut maskscope_session::Session {
        &mut self.compiled
    }

    /// Traces an output in any of a case's forms.
    pub fn trace_output(&mut self, output: &Output) -> Result<Trace, Error> {
        self.compiled.trace_output(output).and_then(|trace| self.explained(trace))
    }

    /// As [`Session::trace_output`], but a cut output stays cut, and the schema judges what the client got.
    pub fn trace_observation(&mut self, observation: &Observation) -> Result<Trace, Error> {
        self.compiled.trace_observation(observation).and_then(|trace| self.explained(trace))
    }

    pub fn trace_text(&mut self, text: &str) -> Result<Trace, Error> {
        self.trace(&self.encode(text)?)
    }

    pub fn trace(&mut self, tokens: &[TokenId]) -> Result<Trace, Error> {
        self.compiled.trace(tokens).and_then(|trace| self.explained(trace))
    }

    fn explained(&mut self, mut trace: Trace) -> Result<Trace, Error> {
        trace.explanation = Explainer::new(&mut self.compiled).explain_trace(&trace)?;
        Ok(trace)
    }

    /// What vLLM enforces, and why.
    pub fn overview(&self) -> &Overview {
        self.compiled.overview()
    }

    /// The overview as `trace --json` has it: a schema that vLLM routes to Outlines names that backend, also beside an `error`.
    pub fn routed_overview(&self) -> Overview {
        let mut overview = self.overview().clone();
        if self.decision().refusal().is_some() {
            overview.backend = self.decision().routed_backend();
        }
        overview
    }

    /// The decision behind the overview, which can also read and write calls in the family's format.
    pub fn decision(&self) -> &Decision {
        self.compiled.decision()
    }

    pub fn vocabulary(&self) -> &Arc<Vocabulary> {
        self.compiled.vocabulary()
    }

    /// Encodes text, recognizing special tokens in it and adding none.
    pub fn encode(&self, text: &str) -> Result<Vec<TokenId>, Error> {
        self.compiled.encode(text)
    }

    /// The value of `structured_outputs` that vLLM builds for this request, such as `{"structural_tag": "..."}`.
    pub fn structured_outputs(&self) -> Option<Value> {
        self.compiled.structured_outputs()
    }

    /// The structural tag as vLLM builds it, even if it then refuses it.
    pub fn export_tag(&self) -> Option<Value> {
        self.compiled.export_tag()
    }

    /// The grammar as EBNF that XGrammar loads.
    pub fn export_ebnf(&self) -> Result<String, Error> {
        self.compiled.export_ebnf()
    }

    /// The matcher, where the masks are XGrammar's, for callers that time it.
    pub fn matcher(&mut self) -> Option<&mut Matcher> {
        self.compiled.matcher()
    }

    /// The [matcher](Session::matcher)'s state after `prefix`; `None` while it makes no mask.
    pub fn state(&mut self, prefix: &[TokenId]) -> Result<Option<State>, Error> {
        self.compiled.state(prefix)
    }

    /// A token, ready to be shown. Any id will do.
    pub fn token(&self, id: TokenId) -> Token {
        self.compiled.token(id)
    }

    /// Whether `token` is allowed after `prefix`.
    pub fn allows(&mut self, prefix: &[TokenId], token: TokenId) -> Result<bool, Error> {
        self.compiled.allows(prefix, token)
    }

    /// The length of a raw mask.
    pub fn mask_words(&self) -> usize {
        self.compiled.mask_words()
    }

    /// Overwrites `words` with the mask after `prefix`, in XGrammar's layout: token `i` is bit `i % 32` of word
    /// `i / 32`.
    ///
    /// # Panics
    ///
    /// If `words` is not [`Session::mask_words`] long.
    pub fn fill_mask(&mut self, prefix: &[TokenId], words: &mut [u32]) -> Result<(), Error> {
        self.compiled.fill_mask(prefix, words)
    }

    /// The whole vocabulary after `prefix`.
    pub fn mask(&mut self, prefix: &[TokenId]) -> Result<MaskView, Error> {
        self.compiled.mask(prefix)
    }

    /// A window onto the tokens after `prefix`.
    pub fn tokens(&mut self, prefix: &[TokenId], query: &TokenQuery) -> Result<TokenPage, Error> {
        self.compiled.tokens(prefix, query)
    }

    /// The text that must follow `prefix`, up to the model's next choice.
    pub fn forced(&mut self, prefix: &[TokenId]) -> Result<Continuation, Error> {
        self.compiled.forced(prefix)
    }

    /// The shortest text after which the output may stop. It is not `complete` at a dead end.
    pub fn finish(&mut self, prefix: &[TokenId]) -> Result<Continuation, Error> {
        self.compiled.finish(prefix)
    }

    /// A random way to finish. The same seed gives the same tokens.
    ///
    /// It picks among the grammar's pieces, not among tokens: a walk over tokens would never leave a string.
    pub fn sample(&mut self, prefix: &[TokenId], seed: u64) -> Result<Continuation, Error> {
        self.compiled.sample(prefix, seed)
    }

    /// Why `token` is allowed or masked after `prefix`.
    pub fn why(&mut self, prefix: &[TokenId], token: TokenId) -> Result<Explanation, Error> {
        Explainer::new(&mut self.compiled).why(prefix, token)
    }

    /// Where the grammar stands after `prefix`.
    pub fn step(&mut self, prefix: &[TokenId]) -> Result<StepView, Error> {
        Explainer::new(&mut self.compiled).step(prefix)
    }

    /// For each token up to the first masked one, the piece of the grammar that reads it.
    pub fn origins(&mut self, tokens: &[TokenId]) -> Result<Vec<Option<Origin>>, Error> {
        Explainer::new(&mut self.compiled).origins(tokens)
    }

    /// The automaton, laid out.
    pub fn graph(&mut self, query: &GraphQuery) -> Result<Graph, Error> {
        self.painter.graph(&mut self.compiled, query)
    }

    /// Where an output stands in [`Session::graph`] after `prefix`, and how it got there.
    pub fn graph_position(&mut self, query: &GraphQuery, prefix: &[TokenId]) -> Result<GraphPosition, Error> {
        self.painter.position(&mut self.compiled, query, prefix)
    }

    /// Lints the request. `outputs` are looked at only for triggers that nearly fired.
    pub fn lint(&mut self, outputs: &[Output]) -> Lint {
        maskscope_lint::lint(&mut self.compiled, outputs)
    }

    /// What a second opinion can be asked on: the output format, and each tool that has a schema.
    pub fn opinion_subjects(&self) -> Vec<Subject> {
        maskscope_opinion::subjects(&self.compiled)
    }

    /// Compares the engines on one subject, and on what `outputs` hold for it. `tokenizer` is this session's.
    pub fn second_opinion(
        &self,
        subject: &Subject,
        outputs: &[&str],
        tokenizer: &Tokenizer,
        guidance: &dyn Guidance,
    ) -> Result<SecondOpinion, Error> {
        maskscope_opinion::second_opinion(&self.compiled, subject, outputs, tokenizer, guidance)
    }
}
