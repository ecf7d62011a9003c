#![allow(unused_variables)]
use std::sync::Arc;

use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::Value;

use crate::*;

/// One request, compiled for one server and tokenizer.
pub struct Session {}

impl Session {
    /// `request` and `server` are a case's fields.
    pub fn new(request: &Value, server: &Value, tokenizer: &Tokenizer) -> Result<Self, Error> {
        todo!()
    }
    /// As [`Session::new`], with llguidance at hand for requests that vLLM gives to it.
    pub fn with_guidance(
        request: &Value,
        server: &Value,
        tokenizer: &Tokenizer,
        guidance: Option<&dyn Guidance>,
    ) -> Result<Self, Error> {
        todo!()
    }
    pub fn overview(&self) -> &Overview {
        todo!()
    }
    pub fn vocabulary(&self) -> &Arc<Vocabulary> {
        todo!()
    }
    pub fn encode(&self, text: &str) -> Result<Vec<TokenId>, Error> {
        todo!()
    }
    pub fn token(&self, id: TokenId) -> Token {
        todo!()
    }
    pub fn trace(&mut self, tokens: &[TokenId]) -> Result<Trace, Error> {
        todo!()
    }
    pub fn trace_text(&mut self, text: &str) -> Result<Trace, Error> {
        todo!()
    }
    /// For each token up to the first masked one, the piece of the grammar that takes its last byte.
    pub fn origins(&mut self, tokens: &[TokenId]) -> Result<Vec<Option<Origin>>, Error> {
        todo!()
    }
    pub fn step(&mut self, prefix: &[TokenId]) -> Result<StepView, Error> {
        todo!()
    }
    pub fn why(&mut self, prefix: &[TokenId], token: TokenId) -> Result<Explanation, Error> {
        todo!()
    }
    pub fn allows(&mut self, prefix: &[TokenId], token: TokenId) -> Result<bool, Error> {
        todo!()
    }
    pub fn mask(&mut self, prefix: &[TokenId]) -> Result<MaskView, Error> {
        todo!()
    }
    pub fn tokens(&mut self, prefix: &[TokenId], query: &TokenQuery) -> Result<TokenPage, Error> {
        todo!()
    }
    /// Overwrites `words` with the raw mask in XGrammar's layout: token `i` is bit `i % 32` of word `i / 32`.
    /// `words` must be [`Session::mask_words`] long.
    pub fn fill_mask(&mut self, prefix: &[TokenId], words: &mut [u32]) -> Result<(), Error> {
        todo!()
    }
    pub fn mask_words(&self) -> usize {
        todo!()
    }
    pub fn forced(&mut self, prefix: &[TokenId]) -> Result<Continuation, Error> {
        todo!()
    }
    pub fn finish(&mut self, prefix: &[TokenId]) -> Result<Continuation, Error> {
        todo!()
    }
    pub fn sample(&mut self, prefix: &[TokenId], seed: u64) -> Result<Continuation, Error> {
        todo!()
    }
    pub fn graph(&mut self, query: &GraphQuery) -> Result<Graph, Error> {
        todo!()
    }
    pub fn graph_position(&mut self, query: &GraphQuery, prefix: &[TokenId]) -> Result<GraphPosition, Error> {
        todo!()
    }
    /// The value of `structured_outputs` that vLLM builds for this request, such as `{"structural_tag": "..."}`.
    pub fn structured_outputs(&self) -> Option<Value> {
        todo!()
    }
    /// The structural tag, as vLLM builds it.
    pub fn export_tag(&self) -> Option<Value> {
        todo!()
    }
    /// The grammar as EBNF that XGrammar loads.
    pub fn trace_output(&mut self, output: &maskscope_case::Output) -> Result<Trace, Error> {
        todo!()
    }
    pub fn export_ebnf(&self) -> Result<String, Error> {
        todo!()
    }
}
