//! Which piece of the grammar reads a token, and so why it is allowed.

use maskscope_grammar::Role;
use maskscope_matcher::State;
use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use super::{Diagnosis, expected};
use crate::cursor::Point;
use crate::lead::Lead;
use crate::text::{capitalized, name_or_quote, quote};
use crate::{Cause, Error, Frame, Origin, Session, TokenGroup};

impl Session {
    /// For each token up to the first masked one, the piece of the grammar that reads it.
    pub fn origins(&mut self, tokens: &[TokenId]) -> Result<Vec<Option<Origin>>, Error> {
        let followed = self.cursor.follow(tokens)?;
        let (mut readers, mut triggers) = (FxHashMap::default(), FxHashMap::default());
        let mut origins: Vec<Option<Origin>> = Vec::with_capacity(followed);
        for step in 0..followed {
            origins.push(self.reader_of(step, &mut readers));
            // Free text reads a trigger, but once it has fired, it was the start of a call all along.
            if let Point::At(state) = self.cursor.point_at(step + 1)
                && origins[step].as_ref().is_some_and(|origin| origin.label == crate::lead::FREE_TEXT)
                && let Some((trigger, origin)) = triggers.entry(state).or_insert_with(|| self.fired_trigger(state))
            {
                let start = self.cursor.offset_at(step + 1).saturating_sub(trigger.len());
                let within = (0..=step).rev().take_while(|&earlier| self.cursor.offset_at(earlier + 1) > start);
                within.for_each(|earlier| origins[earlier] = Some(origin.clone()));
            }
        }
        Ok(origins)
    }

    fn reader_of(&mut self, step: usize, known: &mut FxHashMap<(State, u8), Option<Origin>>) -> Option<Origin> {
        let named = |label: &str| Some(Origin { pointer: None, label: label.into() });
        match (self.cursor.point_at(step), self.cursor.point_at(step + 1)) {
            (_, Point::Stopped) => return named("stop token"),
            (Point::Reasoning, _) => return named("reasoning"),
            _ => {}
        }
        // In ` "city` it is the word that counts.
        let bytes = self.prepared.vocabulary.bytes(self.cursor.tokens()[step]);
        let telling = bytes.iter().rposition(u8::is_ascii_alphanumeric).unwrap_or(bytes.len().checked_sub(1)?);
        let state = self.cursor.state_at_byte(self.cursor.offset_at(step) + telling)?;
        let (source, automaton) = (self.source.as_ref()?, self.cursor.matcher()?.automaton());
        let read = || shared_origin(&source.takers(automaton, state, bytes[telling]));
        known.entry((state, bytes[telling])).or_insert_with(read).clone()
    }

    /// The trigger that `state` is behind, and the part of the format that it begins.
    fn fired_trigger(&mut self, state: State) -> Option<(String, Origin)> {
        let (source, automaton) = (self.source.as_ref()?, self.cursor.matcher()?.automaton());
        let lead = source.leads(automaton, state).into_iter().next()?;
        let trigger = lead.innermost(&[Role::Trigger])?;
        let tag = lead.outwards().take_while(|&expr| expr != trigger).last()?;
        let begin = source.place(*source.grammar.children(tag).first()?)?;
        let label = if begin.pointer.is_some() { "trigger" } else { begin.part.label() };
        Some((source.text(trigger)?.to_owned(), Origin { pointer: begin.pointer, label: label.into() }))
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

    pub(super) fn why_allowed(&mut self, token: TokenId) -> Diagnosis {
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
        if origins.iter().all(|origin| origin.label == crate::lead::FREE_TEXT)
            && let Ok(Some(Point::At(after))) = self.cursor.after(token)
            && let Some((trigger, origin)) = self.fired_trigger(after).filter(|_| self.fired_trigger(state).is_none())
        {
            let message = format!("It completes the trigger {}, so free text ends and a call begins.", quote(trigger));
            return Diagnosis { origin: Some(origin), ..allowed(message) };
        }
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
}

/// The origin of the first lead, widened to cover those like it: two keys have their object in common.
pub(super) fn shared_origin(leads: &[Lead]) -> Option<Origin> {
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
