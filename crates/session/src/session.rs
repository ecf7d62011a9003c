//! One request, compiled for one server and one tokenizer.

use std::sync::Arc;

use maskscope_grammar::{ErrorKind, Expr, Grammar};
use maskscope_matcher::{Binding, Matcher, State};
use maskscope_schema::Violation;
use maskscope_serving::{self as serving, Constraint, Decision, Flags, Target};
use maskscope_vocab::{MAX_TOKENS, TokenId, Vocabulary};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::compile::{Compiler, guidance_source};
use crate::cursor::{Cursor, Engine, Point, ReasoningEnd};
use crate::source::Source;
use crate::thread::{Thread, telling};
use crate::tokenizer::Prepared;
use crate::verdict::{Check, Validator};
use crate::{Error, Frame, Guidance, GuidanceBinding, Overview, Tokenizer, overview, text};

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
    /// Compiles a request. Without `guidance`, there are no masks for one that the server gives to llguidance.
    pub fn new(
        request: &Value,
        target: &Target,
        tokenizer: &Tokenizer,
        guidance: Option<&dyn Guidance>,
    ) -> Result<Self, Error> {
        let mut compiler = Compiler::new(guidance);
        let decision = Arc::new(target.decide(request, &mut compiler));
        let request = Arc::new(request.clone());
        let traced = traced(&decision);
        let prepared = tokenizer.prepared(&markers(traced));
        let mut overview = overview::of(&decision);
        let binding = bind(traced, &target.flags, tokenizer, &prepared.vocabulary, &mut overview)?;
        let mut source = None;
        let engine = match (traced.backend, &traced.constraint) {
            (serving::Backend::None, _) => Engine::Free,
            (serving::Backend::Xgrammar, Some(constraint)) => match compiler.grammar(constraint) {
                Ok(grammar) => {
                    let mapped = source.insert(Source::new(grammar, decision.clone(), request.clone()));
                    own_engine(mapped, &prepared, &binding, &mut overview)
                }
                Err(error) => match lark_approximation(constraint, &error, &mut overview) {
                    Some(lark) => {
                        second_engine(guidance, &lark, &target.flags, &prepared.vocabulary, &binding, &mut overview)
                    }
                    None => no_grammar(&error, traced, &mut overview)?,
                },
            },
            (serving::Backend::Guidance, Some(constraint)) => {
                second_engine(guidance, constraint, &target.flags, &prepared.vocabulary, &binding, &mut overview)
            }
            _ => Engine::Absent(decision.summary.clone()),
        };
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

fn own_engine(source: &Source, prepared: &Prepared, binding: &Binding, overview: &mut Overview) -> Engine {
    let grammar = &source.grammar;
    if grammar.ids().any(|id| matches!(grammar.expr(id), Expr::Token(_))) {
        let notice = "After a token of several bytes that fits both a token format and the text beside it, XGrammar \
            can lose one of the two readings. These masks keep both.";
        overview.not_modelled.push(notice.to_owned());
    }
    match Matcher::new(grammar.clone(), prepared.index(), binding) {
        Ok(matcher) => Engine::Own(Box::new(matcher)),
        Err(error) => {
            let message =
                format!("The grammar names the token {}, which this vocabulary lacks.", text::quote(&error.text));
            overview.reject(&message, source.request_pointer(error.expr).unwrap_or_default());
            Engine::Absent(message)
        }
    }
}

/// For a constraint that XGrammar may well take, but that we do not compile.
fn no_grammar(error: &maskscope_grammar::Error, decision: &Decision, overview: &mut Overview) -> Result<Engine, Error> {
    let pointer = decision.anchors.resolve(&error.pointer, 0).and_then(|place| place.pointer);
    let place = pointer.map(|pointer| format!(" (at {})", text::shorten(&pointer, 120))).unwrap_or_default();
    if error.kind == ErrorKind::TooLarge {
        return Err(Error::Limit(format!("{}{place}", error.message)));
    }
    let notice = format!("These masks are not modelled: {}{place}.", error.message);
    overview.not_modelled.push(notice.clone());
    Ok(Engine::Absent(notice))
}

/// A Lark grammar that we do not compile, marked as Lark for llguidance, whose masks then stand in.
fn lark_approximation(
    constraint: &Constraint,
    error: &maskscope_grammar::Error,
    overview: &mut Overview,
) -> Option<Constraint> {
    let (Constraint::Lark(text), false) = (constraint, error.kind == ErrorKind::TooLarge) else { return None };
    let notice = "These masks are an approximation by llguidance. vLLM gives Lark to XGrammar, which may differ.";
    overview.not_modelled.push(notice.to_owned());
    Some(Constraint::Lark(format!("{text}\n%llguidance {{}}\n")))
}

fn second_engine(
    guidance: Option<&dyn Guidance>,
    constraint: &Constraint,
    flags: &Flags,
    vocabulary: &Arc<Vocabulary>,
    binding: &Binding,
    overview: &mut Overview,
) -> Engine {
    let Some(guidance) = guidance else {
        overview.needs_guidance = true;
        return Engine::Absent("vLLM gives this request to llguidance, which is not loaded.".into());
    };
    let (size, stop_tokens) = (binding.vocab_size, &binding.stop_tokens[..]);
    let additional_properties = flags.config().disable_additional_properties != Some(true);
    let binding = GuidanceBinding { vocabulary, size, stop_tokens, additional_properties };
    guidance.compile(guidance_source(constraint), binding).map(Engine::Guidance).unwrap_or_else(|error| {
        let notice = format!("llguidance gives no masks here: {error}.");
        overview.warn(&notice);
        Engine::Absent(notice)
    })
}

fn reasoning_end(decision: &Decision, prepared: &Prepared) -> Option<ReasoningEnd> {
    let gate = decision.reasoning?;
    let opener = gate.implied_end.map(|text| (text, prepared.vocabulary.find(text)));
    Some(ReasoningEnd { closer: gate.end, opener })
}
