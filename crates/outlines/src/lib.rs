//! The masks and refusals of vLLM's `outlines` backend.
//!
//! The pattern is `outlines-core`'s own. vLLM indexes every state of its DFA before the first token; here the same DFA
//! is built only where it is visited. It is large, so `maskscope-analysis` takes it through the trait that llguidance
//! comes by, and the page loads it on demand.
//!
//! ```
//! use maskscope_analysis::{Session, Tokenizer};
//! use maskscope_guidance::Llguidance;
//! use maskscope_outlines::WithOutlines;
//! use serde_json::json;
//!
//! let request = json!({"structured_outputs": {"json": {"type": "array", "items": {"type": "integer"}}}});
//! let server = json!({"structured_outputs_config": {"backend": "outlines"}});
//! let engines = WithOutlines::<Llguidance>::default();
//! let mut session = Session::with_guidance(&request, &server, &Tokenizer::bytes(), Some(&engines))?;
//! // Outlines allows one space at most.
//! assert_eq!(session.trace_text("[1,  2]")?.rejected_at_byte, Some(4));
//! # Ok::<(), maskscope_analysis::Error>(())
//! ```

mod dfa;
mod masks;
mod pattern;
mod screen;
mod size;
mod tokens;

use std::cell::RefCell;
use std::rc::Rc;

use maskscope_analysis::{Guidance, GuidanceBinding, GuidanceMasks, GuidanceSource};

use crate::dfa::Dfa;
use crate::masks::Masks;
use crate::tokens::Tokens;

#[derive(Default)]
struct Outlines {
    tokens: RefCell<Option<Rc<Tokens>>>,
}

/// llguidance, with Outlines beside it, as the one value that a session takes. Keep one: it remembers the
/// vocabulary that it last prepared.
#[derive(Default)]
pub struct WithOutlines<G> {
    guidance: G,
    outlines: Outlines,
}

/// Why there are no masks.
enum Failure {
    /// vLLM fails the request.
    Refused(String),
    /// Past a limit of ours, which says nothing of the server.
    TooLarge(String),
}

impl Guidance for Outlines {
    fn check(&self, source: GuidanceSource<'_>) -> Result<(), String> {
        match pattern::of(source).and_then(|pattern| Dfa::check(&pattern)) {
            Err(Failure::Refused(reason)) => Err(reason),
            Ok(()) | Err(Failure::TooLarge(_)) => Ok(()),
        }
    }

    fn compile(
        &self,
        source: GuidanceSource<'_>,
        binding: GuidanceBinding<'_>,
    ) -> Result<Box<dyn GuidanceMasks>, String> {
        let dfa = pattern::of(source).and_then(|pattern| Dfa::new(&pattern))?;
        let tokens = match self.tokens.take().filter(|tokens| tokens.serves(&binding)) {
            Some(tokens) => tokens,
            None => Rc::new(Tokens::new(&binding)?),
        };
        self.tokens.replace(Some(tokens.clone()));
        Ok(Box::new(Masks::new(dfa, tokens)))
    }
}

impl<G: Guidance> Guidance for WithOutlines<G> {
    fn check(&self, source: GuidanceSource<'_>) -> Result<(), String> {
        self.guidance.check(source)
    }

    fn compile(
        &self,
        source: GuidanceSource<'_>,
        binding: GuidanceBinding<'_>,
    ) -> Result<Box<dyn GuidanceMasks>, String> {
        self.guidance.compile(source, binding)
    }

    fn outlines(&self) -> Option<&dyn Guidance> {
        Some(&self.outlines)
    }
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        let (Failure::Refused(reason) | Failure::TooLarge(reason)) = failure;
        reason
    }
}
