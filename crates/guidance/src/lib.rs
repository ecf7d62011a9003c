//! llguidance 1.7, set up as vLLM's `guidance` backend sets it up.
//!
//! The masks are the library's own. This crate only hands it the same grammar and the same view of the vocabulary
//! that vLLM does. It is large, so `maskscope-analysis` takes it through a trait and the page loads it on demand.
//!
//! ```
//! use maskscope_analysis::{Session, Tokenizer};
//! use maskscope_guidance::Llguidance;
//! use serde_json::json;
//!
//! let request = json!({"structured_outputs": {"json": {"type": "array", "items": {"type": "integer", "multipleOf": 5}}}});
//! let mut session = Session::with_guidance(&request, &json!({}), &Tokenizer::bytes(), Some(&Llguidance::default()))?;
//! assert_eq!(session.trace_text("[15, 27]")?.rejected_at_byte, Some(7));
//! # Ok::<(), maskscope_analysis::Error>(())
//! ```

mod ebnf;
mod grammar;
mod limits;
mod masks;
mod tokens;

use std::cell::RefCell;

use llguidance::api::{GrammarInit, ParserLimits};
use maskscope_analysis::{Guidance, GuidanceBinding, GuidanceMasks, GuidanceSource};

use crate::masks::Masks;
use crate::tokens::Prepared;

/// How many vocabularies stay prepared: a real one, and the bytes on which a second opinion searches.
const KEPT_VOCABULARIES: usize = 2;

/// The engine. Keep one: it remembers the vocabularies that it has prepared.
#[derive(Default)]
pub struct Llguidance {
    prepared: RefCell<Vec<Prepared>>,
}

impl Guidance for Llguidance {
    fn check(&self, source: GuidanceSource<'_>) -> Result<(), String> {
        let grammar = grammar::build(source, true)?;
        // Our own limits are not the server's, so they show only when masks are asked for.
        if limits::check(&grammar).is_err() {
            return Ok(());
        }
        GrammarInit::Serialized(grammar)
            .validate(None, ParserLimits::default())
            .into_error()
            .map_or(Ok(()), |error| Err(brief(error)))
    }

    fn compile(
        &self,
        source: GuidanceSource<'_>,
        binding: GuidanceBinding<'_>,
    ) -> Result<Box<dyn GuidanceMasks>, String> {
        let grammar = grammar::build(source, binding.additional_properties)?;
        limits::check(&grammar)?;
        let mut kept = self.prepared.borrow_mut();
        let prepared = match kept.iter().position(|prepared| prepared.serves(&binding)) {
            Some(index) => kept.remove(index),
            None => Prepared::new(&binding)?,
        };
        let parser = prepared.factory.create_parser(grammar).map_err(brief);
        kept.insert(0, prepared);
        kept.truncate(KEPT_VOCABULARIES);
        Ok(Box::new(Masks::new(parser?)))
    }
}

/// llguidance follows a message with an excerpt of its internal grammar or a dump of its state.
fn brief(error: impl ToString) -> String {
    const LONGEST: usize = 300;
    error.to_string().lines().next().unwrap_or_default().chars().take(LONGEST).collect()
}
