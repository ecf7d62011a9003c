//! Why a token is allowed or masked, in a sentence that names the cause.
//!
//! The automaton says which byte is refused and what it wanted instead. That alone reads "expected `l`, found `c`".
//! So a [`Scene`] also looks at the text on both sides and at the schema, and each rule in [`RULES`] asks whether it
//! recognizes the fault. The first that does writes the sentence.

mod envelope;
mod expected;
mod keys;
mod scene;
mod values;

use maskscope_matcher::{ByteSet, State, Symbol};
use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use self::scene::Scene;
use crate::cursor::Point;
use crate::lead::Lead;
use crate::text::{all_of, any_of, byte_class, name_or_quote, quote};
use crate::{Cause, Error, Explanation, Frame, Origin, Session, StepView, TokenGroup};

/// From the most particular to the most general.
const RULES: [fn(&mut Scene) -> Option<Diagnosis>; 11] = [
    envelope::excluded,
    envelope::early_reasoning,
    envelope::suppressed,
    envelope::finished,
    envelope::tool_name,
    values::value,
    envelope::closed_early,
    keys::wrong_key,
    keys::missing_key,
    values::item_count,
    envelope::between_calls,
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

    /// For each token up to the first masked one, the piece of the grammar that reads it.
    pub fn origins(&mut self, tokens: &[TokenId]) -> Result<Vec<Option<Origin>>, Error> {
        let followed = self.cursor.follow(tokens)?;
        let mut known = FxHashMap::<(State, u8), Option<Origin>>::default();
        let source = self.source.clone();
        let origin = |step: usize| {
            let named = |label: &str| Some(Origin { pointer: None, label: label.into() });
            match (self.cursor.point_at(step), self.cursor.point_at(step + 1)) {
                (_, Point::Stopped) => return named("stop token"),
                (Point::Reasoning, _) => return named("reasoning"),
                _ => {}
            }
            // In ` "city` it is the word that counts.
            let bytes = self.prepared.vocabulary.bytes(tokens[step]);
            let telling = bytes.iter().rposition(u8::is_ascii_alphanumeric).unwrap_or(bytes.len().checked_sub(1)?);
            let state = self.cursor.state_at_byte(self.cursor.offset_at(step) + telling)?;
            let (source, automaton) = (source.as_ref()?, self.cursor.matcher()?.automaton());
            let read = || shared_origin(&source.takers(automaton, state, bytes[telling]));
            known.entry((state, bytes[telling])).or_insert_with(read).clone()
        };
        Ok((0..followed).map(origin).collect())
    }

    /// The nesting at the cursor, as far as all alternatives agree on it.
    pub(crate) fn surroundings(&mut self) -> (Vec<Frame>, Option<Origin>) {
        if self.cursor.point() == Point::Reasoning {
            return (vec![Frame { label: "reasoning".into(), pointer: None }], None);
        }
        let (Some(source), Some((automaton, state))) = (&self.source, self.cursor.state()) else {
            return (Vec::new(), None);
        };
        let leads = expected::telling(source.leads(automaton, state));
        let shared = |mut common: Vec<Frame>, frames: Vec<Frame>| {
            common.retain(|frame| frames.contains(frame));
            common
        };
        (leads.iter().map(Lead::frames).reduce(shared).unwrap_or_default(), shared_origin(&leads))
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
            diagnosis = Some(Diagnosis { origin: found.origin.or_else(|| shared_origin(&scene.leads)), ..found });
            expected = Some(scene.expected());
        }
        let Diagnosis { cause, message, hint, origin } = match (diagnosis, refused_byte) {
            (Some(diagnosis), _) => diagnosis,
            _ if allowed => self.why_allowed(token),
            (None, Some(offset)) => refused_by_guidance(&ahead[..offset], &ahead[offset..]),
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

    fn why_allowed(&mut self, token: TokenId) -> Diagnosis {
        let allowed = |message: String| Diagnosis::new(Cause::Allowed, message);
        let bytes = self.bytes_of(&[token]);
        let state = match self.cursor.point() {
            Point::Free => return allowed("No grammar applies, so every token is allowed.".into()),
            Point::Reasoning => return allowed("The grammar is held back until reasoning ends.".into()),
            _ if self.cursor.is_stop(token) => return allowed("The output is complete, so it may stop here.".into()),
            Point::At(state) => state,
            _ => return allowed("llguidance allows it here.".into()),
        };
        let origins = self.readers(state, &bytes).unwrap_or_default();
        let labels: Vec<_> = origins.iter().map(|origin| with_article(&origin.label)).collect();
        let message = match labels.is_empty() {
            true => "The grammar takes this very token here, whatever its text.".into(),
            false => format!("{} is read as {}.", capitalized(&name_or_quote(&bytes)), labels.join(", then ")),
        };
        let hint = (self.prepared.group(token) == TokenGroup::Special && !labels.is_empty())
            .then(|| "It is a special token, but a structural tag matches those by their text.".to_owned());
        Diagnosis { origin: origins.into_iter().next_back(), ..allowed(message).hint(hint) }
    }

    /// The pieces that read `bytes` from `state`, in order.
    fn readers(&mut self, mut state: State, bytes: &[u8]) -> Option<Vec<Origin>> {
        let (source, automaton) = (self.source.as_ref()?, self.cursor.matcher()?.automaton());
        let mut origins: Vec<Origin> = Vec::new();
        for &byte in bytes {
            let origin = shared_origin(&source.takers(automaton, state, byte))?;
            // A token's first bytes may fit several keys and its last only one.
            origins
                .pop_if(|last| last.label == origin.label || (last.label == "key" && origin.label.starts_with("key")));
            origins.push(origin);
            state = automaton.step(state, byte)?;
        }
        Some(origins)
    }

    /// For a token whose bytes play no part.
    fn why_masked_whole(&mut self, token: TokenId) -> Diagnosis {
        let (name, size) = (quote(self.vocabulary().bytes(token)), self.cursor.binding.vocab_size);
        if self.cursor.is_stop(token) {
            return self.why_not_finished(&name);
        }
        if token.0 as usize >= size {
            let message = format!("Token {} is outside the model's vocabulary of {size}.", token.0);
            return Diagnosis::new(Cause::Padding, message);
        }
        if self.prepared.group(token) == TokenGroup::Padding {
            let message =
                format!("Token {} has no text: it only pads the vocabulary, and no grammar allows it.", token.0);
            return Diagnosis::new(Cause::Padding, message);
        }
        if self.cursor.point() == Point::Reasoning {
            let message = format!("{name} would end reasoning and start the grammar, which cannot begin with it.");
            return Diagnosis::new(Cause::Reasoning, message);
        }
        if self.vocabulary().stop_tokens().contains(&token) {
            let stops = self.cursor.binding.stop_tokens.iter().map(|&stop| quote(self.vocabulary().bytes(stop)));
            let stops = all_of(&stops.collect::<Vec<_>>());
            let message =
                format!("{name} is the tokenizer's end token and never text, but this server stops only on {stops}.");
            return Diagnosis::new(Cause::StopToken, message).hint(format!("Add {} to `stop_token_ids`.", token.0));
        }
        let kind = self.traced().constraint.as_ref().map_or("grammar", |constraint| constraint.noun());
        let message = format!("{name} is a special token, and vLLM masks those everywhere under a {kind}.");
        Diagnosis::new(Cause::SpecialToken, message)
            .hint("Only structural tags and Lark match special tokens by their text.".to_owned())
    }

    fn why_not_finished(&mut self, stop: &str) -> Diagnosis {
        let start = format!("The output is not complete, so the stop token {stop} is masked");
        let Some((automaton, state)) = self.cursor.state() else {
            return Diagnosis::new(Cause::StopToken, start + ".");
        };
        let Some(symbols) = automaton.shortest_completion(state) else {
            return Diagnosis::new(Cause::StopToken, start + ", and no text can complete it.");
        };
        let byte = |symbol: &Symbol| if let Symbol::Byte(byte) = symbol { Some(*byte) } else { None };
        let message = match symbols.iter().map(byte).collect::<Option<Vec<_>>>() {
            Some(bytes) => format!("{start}; the shortest way to finish is {}.", quote(bytes)),
            None => format!("{start}; expected {}.", any_of(&self.expected_here().unwrap_or_default())),
        };
        let blanks = self.cursor.text().iter().rev().take_while(|byte| byte.is_ascii_whitespace()).count();
        let hint = "Whitespace is unbounded here, so a model that wants to stop can write it until `max_tokens`.";
        let diagnosis =
            Diagnosis::new(Cause::StopToken, message).hint((blanks >= LOOPING_BLANKS).then(|| hint.to_owned()));
        Diagnosis { origin: self.surroundings().1, ..diagnosis }
    }
}

/// So much trailing whitespace is no longer indentation.
const LOOPING_BLANKS: usize = 16;

fn refused_by_guidance(read: &[u8], ahead: &[u8]) -> Diagnosis {
    let after = if read.is_empty() { "here".to_owned() } else { format!("after {}", quote(read)) };
    let message = format!("llguidance does not allow {} {after}.", name_or_quote(scene::first_character(ahead)));
    Diagnosis::new(Cause::Syntax, message).hint("llguidance does not say which keyword is responsible.".to_owned())
}

/// The origin of the first lead, widened to cover those like it: two keys have their object in common.
fn shared_origin(leads: &[Lead]) -> Option<Origin> {
    let leads = expected::telling(leads.to_vec());
    let mut origin = leads.first()?.origin();
    for other in leads[1..].iter().filter(|other| other.role() == leads[0].role()).map(Lead::origin) {
        if other.label != origin.label && other.label.starts_with("key") {
            origin.label = "key".into();
        }
        origin.pointer = origin.pointer.zip(other.pointer).and_then(|(mut shared, other)| {
            while !crate::pointer::is_within(&other, &shared) {
                shared.truncate(crate::pointer::parent(&shared).len());
            }
            Some(shared).filter(|shared| !shared.is_empty())
        });
    }
    Some(origin)
}

fn with_article(label: &str) -> String {
    match label {
        "whitespace" | "free text" | "reasoning" => label.to_owned(),
        "key" => "part of a key".to_owned(),
        "undeclared key" => "part of an undeclared key".to_owned(),
        _ => format!("part of the {label}"),
    }
}

fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
