//! One request, compiled for one server and one tokenizer.

use std::sync::Arc;

use maskscope_grammar::Grammar;
use maskscope_matcher::{Binding, Matcher, State};
use maskscope_schema::Violation;
use maskscope_serving::{Constraint, Decision, Flags, Target};
use maskscope_vocab::{MAX_TOKENS, TokenId, Vocabulary};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::compile::Compiler;
use crate::cursor::{Cursor, Engine, Point, ReasoningEnd};
use crate::engine::Setting;
use crate::source::Source;
use crate::thread::{Thread, telling};
use crate::tokenizer::Prepared;
use crate::verdict::{Check, Validator};
use crate::{Error, Frame, Guidance, Overview, Tokenizer, overview};

/// One request, compiled for one server and one tokenizer.
///
/// Questions about a step take `prefix`, the tokens before it, all of which must be allowed. The automaton grows as
/// it is used, which is why they take `&mut self`.
pub struct Session {
    pub request: Arc<Value>,
    pub target: Target,
    pub decision: Arc<Decision>,
    /// The grammar, where the masks are XGrammar's.
    pub source: Option<Source>,
    pub prepared: Arc<Prepared>,
    pub cursor: Cursor,
    /// `None` until [`Session::with_validator`].
    pub validator: Option<Validator>,
    /// Compiled on first use: each tool's schema, and the answer's under `None`.
    pub(crate) schemas: FxHashMap<Option<usize>, Result<Check, Violation>>,
    overview: Overview,
}

impl Session {
    /// Compiles a request. Without `guidance`, there are no masks for one that the server gives to llguidance or
    /// Outlines.
    pub fn new(
        request: &Value,
        target: &Target,
        tokenizer: &Tokenizer,
        guidance: Option<&dyn Guidance>,
    ) -> Result<Self, Error> {
        let mut compiler = Compiler::new(guidance);
        let decision = Arc::new(compiler.decide(request, target));
        let request = Arc::new(request.clone());
        let traced = traced(&decision);
        let prepared = tokenizer.prepared(&markers(traced));
        let mut overview = overview::of(&decision);
        let binding = bind(traced, &target.flags, tokenizer, &prepared.vocabulary, &mut overview)?;
        let setting = Setting { target, prepared: &prepared, binding: &binding, guidance, overview: &mut overview };
        let (engine, source) = setting.engine(&decision, &request, &mut compiler)?;
        overview.has_masks = !matches!(engine, Engine::Absent(_));
        let reasoning = reasoning_end(traced, &prepared).filter(|_| !matches!(engine, Engine::Free));
        let cursor = Cursor::new(engine, binding, reasoning, prepared.vocabulary.clone());
        let schemas = FxHashMap::default();
        let mut session = Self {
            request,
            target: target.clone(),
            decision,
            source,
            prepared,
            cursor,
            validator: None,
            schemas,
            overview,
        };
        session.overview.vocabulary = session.vocabulary_view();
        session.overview.markers = session.marker_views();
        Ok(session)
    }

    /// What vLLM enforces, and why.
    pub fn overview(&self) -> &Overview {
        &self.overview
    }

    /// The decision behind the overview, which can also read and write calls in the family's format.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    pub fn vocabulary(&self) -> &Arc<Vocabulary> {
        &self.prepared.vocabulary
    }

    /// Encodes text, recognizing special tokens in it and adding none.
    pub fn encode(&self, text: &str) -> Result<Vec<TokenId>, Error> {
        self.vocabulary().encode(text).map_err(|error| Error::Output(error.to_string()))
    }

    /// The value of `structured_outputs` that vLLM builds for this request, such as `{"structural_tag": "..."}`.
    pub fn structured_outputs(&self) -> Option<Value> {
        self.traced().constraint.as_ref().map(Constraint::to_structured_outputs)
    }

    /// The structural tag as vLLM builds it, even if it then refuses it.
    pub fn export_tag(&self) -> Option<Value> {
        match &self.traced().constraint {
            Some(Constraint::StructuralTag(tag)) => Some(tag.clone()),
            _ => None,
        }
    }

    /// The grammar as EBNF that XGrammar loads.
    pub fn export_ebnf(&self) -> Result<String, Error> {
        let token_id = |text: &str| self.vocabulary().find(text).map(|token| token.0);
        self.grammar()?.to_ebnf(token_id).map_err(|error| Error::Limit(error.message))
    }

    /// The matcher, where the masks are XGrammar's, for callers that time it.
    pub fn matcher(&mut self) -> Option<&mut Matcher> {
        self.cursor.matcher()
    }

    /// The [matcher](Session::matcher)'s state after `prefix`; `None` while it makes no mask.
    pub fn state(&mut self, prefix: &[TokenId]) -> Result<Option<State>, Error> {
        self.cursor.seek(prefix)?;
        Ok(self.cursor.state().map(|(_, state)| state))
    }

    /// The call, the properties and the items around the cursor, as far as all threads agree on them.
    pub fn stack(&mut self) -> Vec<Frame> {
        if self.cursor.point() == Point::Reasoning {
            return vec![Frame { label: "reasoning".into(), pointer: None }];
        }
        let (Some(source), Some((automaton, state))) = (&self.source, self.cursor.state()) else { return Vec::new() };
        let shared = |mut common: Vec<Frame>, frames: Vec<Frame>| {
            common.retain(|frame| frames.contains(frame));
            common
        };
        telling(source.threads(automaton, state)).iter().map(Thread::frames).reduce(shared).unwrap_or_default()
    }

    /// The decision whose constraint makes the masks.
    pub fn traced(&self) -> &Decision {
        traced(&self.decision)
    }

    pub fn grammar(&self) -> Result<&Arc<Grammar>, Error> {
        let source = self.source.as_ref().ok_or_else(|| Error::NoGrammar(self.overview.summary.clone()))?;
        Ok(&source.grammar)
    }
}

/// vLLM ignores `guided_json` and its kin, yet their authors want to see what they meant.
pub(crate) fn traced(decision: &Decision) -> &Decision {
    decision.as_if_guided.as_deref().unwrap_or(decision)
}

/// The texts that `bytes` holds as single tokens.
fn markers(decision: &Decision) -> Vec<&'static str> {
    let mut markers = decision.family.map_or_else(Vec::new, |family| family.markers.to_vec());
    for marker in decision.reasoning.iter().flat_map(|gate| [Some(gate.end), gate.implied_end]).flatten() {
        if !markers.contains(&marker) {
            markers.push(marker);
        }
    }
    markers
}

fn bind(
    decision: &Decision,
    flags: &Flags,
    tokenizer: &Tokenizer,
    vocabulary: &Vocabulary,
    overview: &mut Overview,
) -> Result<Binding, Error> {
    let (mut size, mut stops) = (flags.vocab_size, flags.stop_token_ids.clone());
    if tokenizer.vocabulary().is_none() && stops.iter().flatten().any(|&id| id as usize >= vocabulary.len()) {
        (size, stops) = (None, None);
        overview.warn("`vocab_size` and `stop_token_ids` belong to another tokenizer, so `bytes` uses its own.");
    } else if size.is_none() || stops.is_none() {
        overview.not_modelled.extend(vocabulary.caveats().iter().map(ToString::to_string));
    }
    let vocab_size = size.unwrap_or(vocabulary.model_size());
    if !(1..=MAX_TOKENS).contains(&vocab_size) {
        return Err(Error::Settings(format!("`vocab_size` must be from 1 to {MAX_TOKENS}")));
    }
    let mut stop_tokens = stops.map_or(vocabulary.stop_tokens().to_vec(), |ids| ids.into_iter().map(TokenId).collect());
    if let Some(TokenId(id)) = stop_tokens.iter().find(|token| token.0 as usize >= vocab_size) {
        let message =
            format!("the stop token {id} is outside this vocabulary of {vocab_size}; is it the model's tokenizer?");
        return Err(Error::Settings(message));
    }
    for &id in &decision.request_stop_tokens {
        if id as usize >= vocab_size {
            overview.warn(&format!("The request's stop token {id} is outside this vocabulary of {vocab_size}."));
        } else if !stop_tokens.contains(&TokenId(id)) {
            stop_tokens.push(TokenId(id));
        }
    }
    Ok(Binding { vocab_size, stop_tokens, specials_are_text: decision.specials_are_text })
}

fn reasoning_end(decision: &Decision, prepared: &Prepared) -> Option<ReasoningEnd> {
    let gate = decision.reasoning?;
    let opener = gate.implied_end.filter(|_| !gate.drops_opener).map(|text| (text, prepared.vocabulary.find(text)));
    Some(ReasoningEnd { closer: gate.end, opener, dropped_opener: gate.implied_end.filter(|_| gate.drops_opener) })
}
