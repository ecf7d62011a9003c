//! Why a token is allowed or masked, in a sentence that names the cause.
//!
//! The automaton says which byte is refused and what it wanted instead. That alone reads "expected `l`, found `c`".
//! So a `Scene` also looks at the text on both sides and at the schema, and each rule in `RULES` asks whether it
//! recognizes the fault. The first that does writes the sentence.
//!
//! ```
//! use maskscope_explain::Explainer;
//! use maskscope_session::{Cause, Session, Tokenizer};
//!
//! let request = serde_json::json!({"structured_outputs": {"json": {"enum": ["celsius"]}}});
//! let mut session = Session::new(&request, &Default::default(), &Tokenizer::bytes(), None)?;
//! let trace = session.trace_text(r#""celcius""#)?;
//! let explanation = Explainer::new(&mut session).explain_trace(&trace)?;
//! assert_eq!(explanation.map(|it| it.cause), Some(Cause::Enum));
//! # Ok::<(), maskscope_session::Error>(())
//! ```

mod envelope;
mod expected;
mod keys;
mod numbers;
mod origins;
mod scene;
mod slot;
mod strings;
mod values;
mod whole;

use maskscope_matcher::ByteSet;
use maskscope_session::cursor::Point;
use maskscope_session::text::{byte_class, quote};
use maskscope_session::{Cause, Error, Explanation, Frame, Origin, Session, Trace, Verdict};
use maskscope_vocab::TokenId;
use serde::{Deserialize, Serialize};

use self::origins::shared_origin;
use self::scene::Scene;

/// From the most particular to the most general.
const RULES: [fn(&mut Scene) -> Option<Diagnosis>; 12] = [
    envelope::excluded,
    envelope::early_reasoning,
    envelope::suppressed,
    envelope::finished,
    envelope::tool_name,
    envelope::between_calls,
    envelope::choice,
    values::value,
    envelope::closed_early,
    keys::wrong_key,
    keys::missing_key,
    values::item_count,
];

struct Diagnosis {
    cause: Cause,
    message: String,
    hint: Option<String>,
    origin: Option<Origin>,
}

impl Diagnosis {
    fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), hint: None, origin: None }
    }

    fn hint(self, hint: impl Into<Option<String>>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    fn at(self, pointer: Option<String>, label: impl Into<String>) -> Self {
        Self { origin: Some(Origin::new(pointer, label)), ..self }
    }
}

/// Where the grammar stands at one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepView {
    pub allowed: u32,
    pub may_stop: bool,
    /// What may come next, each as a phrase.
    pub expected: Vec<String>,
    /// The text that must come next, which may be none.
    pub forced: String,
    /// The call, the properties and the items around this step, outermost first.
    pub stack: Vec<Frame>,
    pub origin: Option<Origin>,
}

/// Answers "why" about one session.
pub struct Explainer<'a> {
    session: &'a mut Session,
}

impl<'a> Explainer<'a> {
    pub fn new(session: &'a mut Session) -> Self {
        Self { session }
    }

    /// Why the trace's last token is masked, or why its output may not stop.
    pub fn explain_trace(&mut self, trace: &Trace) -> Result<Option<Explanation>, Error> {
        if !matches!(trace.verdict, Some(Verdict::Rejected | Verdict::Incomplete)) {
            return Ok(None);
        }
        let (read, rest) = trace.token_ids.split_at(trace.refused_step().unwrap_or(trace.token_ids.len()));
        self.session.cursor.follow(read)?;
        let token = rest.first().or(self.session.cursor.binding.stop_tokens.first()).copied();
        token.map(|token| self.explain(token, &self.session.bytes_of(rest))).transpose()
    }

    /// Why `token` is allowed or masked after `prefix`.
    pub fn why(&mut self, prefix: &[TokenId], token: TokenId) -> Result<Explanation, Error> {
        self.session.cursor.seek(prefix)?;
        self.explain(token, &self.session.bytes_of(&[token]))
    }

    /// Where the grammar stands after `prefix`.
    pub fn step(&mut self, prefix: &[TokenId]) -> Result<StepView, Error> {
        self.session.cursor.seek(prefix)?;
        let (stack, origin) = (self.session.stack(), self.origin_here());
        Ok(StepView {
            allowed: self.session.cursor.step()?.allowed,
            may_stop: self.session.cursor.may_stop()?,
            expected: self.expected_here()?,
            forced: String::from_utf8_lossy(&self.session.forced_bytes()?).into_owned(),
            stack,
            origin,
        })
    }

    /// Explains `token` at the cursor. `ahead` is its text and whatever follows it, which shows what was meant.
    fn explain(&mut self, token: TokenId, ahead: &[u8]) -> Result<Explanation, Error> {
        let allowed = self.session.cursor.after(token)?.is_some();
        let refused_byte = if allowed { None } else { self.session.cursor.refused_byte(token) };
        let (mut diagnosis, mut expected) = (None, None);
        if let (Some(offset), Some(source)) = (refused_byte, &self.session.source)
            && let Some(mut scene) = Scene::new(source, &mut self.session.cursor, self.session.validator, ahead, offset)
        {
            let found = RULES.iter().find_map(|rule| rule(&mut scene)).unwrap_or_else(|| envelope::unexpected(&scene));
            let found = Diagnosis { hint: found.hint.or_else(|| envelope::generic_json(&scene)), ..found };
            diagnosis = Some(Diagnosis { origin: found.origin.or_else(|| shared_origin(&scene.threads)), ..found });
            expected = Some(scene.expected());
        }
        let Diagnosis { cause, message, hint, origin } = match (diagnosis, refused_byte) {
            (Some(diagnosis), _) => diagnosis,
            _ if allowed => self.why_allowed(token),
            (None, Some(offset)) => self.why_guidance_masks(token, offset)?,
            (None, None) => self.why_masked_whole(token),
        };
        let expected = expected.map_or_else(|| self.expected_here(), Ok)?;
        let mut explanation = Explanation::new(self.session.token(token), allowed, cause, message);
        (explanation.hint, explanation.origin) = (hint, origin);
        (explanation.refused_byte, explanation.expected) = (refused_byte, expected);
        Ok(explanation)
    }

    fn expected_here(&mut self) -> Result<Vec<String>, Error> {
        if let (Some(source), Some((automaton, state))) = (&self.session.source, self.session.cursor.state()) {
            return Ok(expected::phrases(source, &source.threads(automaton, state), automaton.is_accepting(state)));
        }
        if !matches!(self.session.cursor.point(), Point::Guided(_)) {
            return Ok(vec!["any token".into()]);
        }
        let mask = self.session.cursor.mask()?;
        let text = mask.iter().filter(|&token| !self.session.cursor.is_stop(token));
        let first: ByteSet = text.filter_map(|token| self.session.vocabulary().bytes(token).first().copied()).collect();
        let phrases = [
            (!first.is_empty()).then(|| quote(byte_class(first))),
            self.session.cursor.may_stop()?.then(|| expected::STOP.into()),
        ];
        Ok(phrases.into_iter().flatten().collect())
    }
}
