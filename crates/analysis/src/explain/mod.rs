//! Why a token is allowed or masked, in a sentence that names the cause.
//!
//! The automaton says which byte is refused and what it wanted instead. That alone reads "expected `l`, found `c`".
//! So a [`Scene`] also looks at the text on both sides and at the schema, and each rule in [`RULES`] asks whether it
//! recognizes the fault. The first that does writes the sentence.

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
use maskscope_vocab::TokenId;

use self::origins::shared_origin;
use self::scene::Scene;
use crate::cursor::Point;
use crate::text::{byte_class, quote};
use crate::{Cause, Error, Explanation, Origin, Session, StepView};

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
        Self { origin: Some(Origin { pointer, label: label.into() }), ..self }
    }
}

impl Session {
    /// Why `token` is allowed or masked after `prefix`.
    pub fn why(&mut self, prefix: &[TokenId], token: TokenId) -> Result<Explanation, Error> {
        self.cursor.seek(prefix)?;
        self.explain(token, &self.bytes_of(&[token]))
    }

    /// Where the grammar stands after `prefix`.
    pub fn step(&mut self, prefix: &[TokenId]) -> Result<StepView, Error> {
        self.cursor.seek(prefix)?;
        let (stack, origin) = self.surroundings();
        Ok(StepView {
            allowed: self.cursor.step()?.allowed,
            may_stop: self.cursor.may_stop()?,
            expected: self.expected_here()?,
            forced: String::from_utf8_lossy(&self.forced_bytes()?).into_owned(),
            stack,
            origin,
        })
    }

    /// Explains `token` at the cursor. `ahead` is its text and whatever follows it, which shows what was meant.
    pub(crate) fn explain(&mut self, token: TokenId, ahead: &[u8]) -> Result<Explanation, Error> {
        let allowed = self.cursor.after(token)?.is_some();
        let refused_byte = if allowed { None } else { self.cursor.refused_byte(token) };
        let (mut diagnosis, mut expected) = (None, None);
        if let (Some(offset), Some(source)) = (refused_byte, &self.source)
            && let Some(mut scene) = Scene::new(source, &mut self.cursor, ahead, offset)
        {
            let found = RULES.iter().find_map(|rule| rule(&mut scene)).unwrap_or_else(|| envelope::unexpected(&scene));
            let found = Diagnosis { hint: found.hint.or_else(|| envelope::generic_json(&scene)), ..found };
            diagnosis = Some(Diagnosis { origin: found.origin.or_else(|| shared_origin(&scene.leads)), ..found });
            expected = Some(scene.expected());
        }
        let Diagnosis { cause, message, hint, origin } = match (diagnosis, refused_byte) {
            (Some(diagnosis), _) => diagnosis,
            _ if allowed => self.why_allowed(token),
            (None, Some(offset)) => self.why_guidance_masks(token, offset)?,
            (None, None) => self.why_masked_whole(token),
        };
        let expected = expected.map_or_else(|| self.expected_here(), Ok)?;
        Ok(Explanation { token: self.token(token), allowed, cause, message, hint, refused_byte, expected, origin })
    }

    /// Why the output may not stop at the cursor.
    pub(crate) fn explain_stop(&mut self) -> Result<Option<Explanation>, Error> {
        let stop = self.cursor.binding.stop_tokens.first().copied();
        stop.map(|stop| self.explain(stop, &[])).transpose()
    }

    fn expected_here(&mut self) -> Result<Vec<String>, Error> {
        if let (Some(source), Some((automaton, state))) = (&self.source, self.cursor.state()) {
            return Ok(expected::phrases(source, &source.leads(automaton, state), automaton.is_accepting(state)));
        }
        if !matches!(self.cursor.point(), Point::Guided(_)) {
            return Ok(vec!["any token".into()]);
        }
        let mask = self.cursor.mask()?;
        let text = mask.iter().filter(|&token| !self.cursor.is_stop(token));
        let first: ByteSet = text.filter_map(|token| self.vocabulary().bytes(token).first().copied()).collect();
        let phrases = [
            (!first.is_empty()).then(|| quote(byte_class(first))),
            self.cursor.may_stop()?.then(|| expected::STOP.into()),
        ];
        Ok(phrases.into_iter().flatten().collect())
    }
}
