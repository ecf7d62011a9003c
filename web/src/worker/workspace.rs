//! What the worker keeps between queries.

use maskscope_analysis::{Guidance, Session, Target, TokenId, Tokenizer, Trace};
use maskscope_case::{Case, Document, Observation, Route};
use serde_json::Value;

use super::Build;
use crate::queries::{At, Failure, TokenizerUse};

/// The tokenizer, the last request that could be read, its session and its traces.
pub struct Workspace {
    pub(super) build: Build,
    /// The files sent with the query being answered.
    pub(crate) files: Vec<(String, Vec<u8>)>,
    loaded: Option<Tokenizer>,
    tokenizer: Tokenizer,
    document: Option<Document>,
    /// The route that the document was read for, if the user chose one.
    pub(crate) route: Option<Route>,
    /// Whether the editor has moved on to a text that cannot be read, so that spans are out of date.
    pub(crate) stale: bool,
    compiled: Option<Compiled>,
}

struct Compiled {
    tokenizer_use: TokenizerUse,
    session: Result<Session, Failure>,
    traces: Vec<(Observation, Result<Trace, Failure>)>,
}

const NO_REQUEST: &str = "no request has been read yet";

impl Workspace {
    pub(super) fn new(build: Build) -> Self {
        let tokenizer = Tokenizer::bytes();
        Self {
            build,
            files: Vec::new(),
            loaded: None,
            tokenizer,
            document: None,
            route: None,
            stale: false,
            compiled: None,
        }
    }

    /// llguidance, in the full worker.
    pub fn guidance(&self) -> Option<&'static dyn Guidance> {
        self.build.guidance
    }

    /// The tokenizer that the session uses.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// The editor's text. Its case has the page's server settings and outputs.
    pub fn document(&self) -> Result<&Document, Failure> {
        self.document.as_ref().ok_or_else(|| Failure::new(NO_REQUEST))
    }

    /// The document, unless the editor's text has moved on from it. Use this for spans and edits.
    pub fn current_document(&self) -> Result<&Document, Failure> {
        if self.stale { Err(Failure::new("the request cannot be read")) } else { self.document() }
    }

    pub fn case(&self) -> Result<&Case, Failure> {
        self.document().map(Document::case)
    }

    pub fn observation(&self, output: usize) -> Result<Observation, Failure> {
        self.case()?.observations().into_iter().nth(output).ok_or_else(|| Failure::new("there is no such output"))
    }

    pub fn session(&mut self) -> Result<&mut Session, Failure> {
        let compiled = self.compiled.as_mut().ok_or_else(|| Failure::new(NO_REQUEST))?;
        compiled.session.as_mut().map_err(|failure| failure.clone())
    }

    pub fn trace(&self, output: usize) -> Result<&Trace, Failure> {
        let traced = self.compiled.as_ref().and_then(|compiled| compiled.traces.get(output));
        traced.ok_or_else(|| Failure::new("there is no such output"))?.1.as_ref().map_err(Failure::clone)
    }

    /// The tokens before a step. An edit may have shortened the output since the page asked, so the step is clamped.
    pub fn prefix(&self, at: At) -> Result<Vec<TokenId>, Failure> {
        let trace = self.trace(at.output)?;
        let last = trace.steps.len().saturating_sub(1);
        Ok(trace.token_ids.iter().take(at.step.min(last)).copied().collect())
    }

    pub(crate) fn set_loaded(&mut self, tokenizer: Tokenizer) {
        self.loaded = Some(tokenizer);
        self.compiled = None;
    }

    /// Takes a newly read document. A change of formatting alone keeps the session and its caches.
    pub(crate) fn set_document(&mut self, mut document: Document) {
        if let Some(old) = self.document.take().map(Document::into_case) {
            // Key order decides the grammar, and `Value`'s own equality ignores it.
            let spelled = |case: &Case| case.request.to_string();
            if spelled(&old) != spelled(document.case()) {
                self.compiled = None;
            }
            document.case_mut().server = old.server;
        }
        self.document = Some(document);
    }

    /// Compiles and traces whatever has changed.
    pub(crate) fn update(&mut self, mut server: Value, tokenizer_use: TokenizerUse, outputs: Vec<Observation>) {
        let Some(case) = self.document.as_mut().map(Document::case_mut) else { return };
        if case.route != Route::Chat {
            server["route"] = case.route.name().into();
        }
        let kept = self.compiled.take().filter(|old| old.tokenizer_use == tokenizer_use && case.server == server);
        case.server = server;
        case.set_observations(outputs);
        self.tokenizer = match (tokenizer_use, &self.loaded) {
            (TokenizerUse::Loaded, Some(loaded)) => loaded.clone(),
            _ => Tokenizer::bytes(),
        };
        let compiled = self.compiled.insert(kept.unwrap_or_else(|| {
            let Build { compile, guidance, .. } = self.build;
            let target = Target::read(&case.server).map_err(Into::into);
            let session = target.and_then(|target| compile(&case.request, &target, &self.tokenizer, guidance));
            Compiled { tokenizer_use, session: session.map_err(Failure::from), traces: Vec::new() }
        }));
        let Ok(session) = &mut compiled.session else { return };
        let mut old = std::mem::take(&mut compiled.traces);
        for output in case.observations().iter().filter(|_| tokenizer_use != TokenizerUse::Missing) {
            compiled.traces.push(match old.iter().position(|(known, _)| known == output) {
                Some(index) => old.swap_remove(index),
                None => (output.clone(), session.trace_observation(output).map_err(Failure::from)),
            });
        }
    }

    pub(crate) fn traces(&self) -> Vec<Result<Trace, Failure>> {
        self.compiled.iter().flat_map(|compiled| &compiled.traces).map(|(_, trace)| trace.clone()).collect()
    }
}
