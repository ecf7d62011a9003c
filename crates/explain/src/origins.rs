//! Which piece of the grammar reads a token, and so why it is allowed.

use maskscope_grammar::Role;
use maskscope_matcher::State;
use maskscope_session::cursor::Point;
use maskscope_session::text::{capitalized, name_or_quote, quote};
use maskscope_session::thread::{FREE_TEXT, Thread, telling};
use maskscope_session::{Cause, Error, Origin, TokenGroup};
use maskscope_vocab::TokenId;
use rustc_hash::FxHashMap;

use crate::{Diagnosis, Explainer};

/// Reading a state takes time in proportion to its stack, and each level of a nested output is a new state. So that
/// the whole stays linear, a stack deeper than this is paid for, and each step earns this much.
const PIECES_PER_STEP: usize = 256;

/// What may be spent ahead of that. It covers any nesting that a JSON parser would read.
const PIECES_AHEAD: usize = 2_000_000;

#[derive(Default)]
struct Readers {
    known: FxHashMap<(State, u8), Option<Origin>>,
    spent: usize,
}

impl Explainer<'_> {
    /// For each token up to the first masked one, the piece of the grammar that reads it.
    pub fn origins(&mut self, tokens: &[TokenId]) -> Result<Vec<Option<Origin>>, Error> {
        let followed = self.session.cursor.follow(tokens)?;
        let (mut readers, mut triggers) = (Readers::default(), FxHashMap::default());
        let mut origins: Vec<Option<Origin>> = Vec::with_capacity(followed);
        for step in 0..followed {
            origins.push(self.reader_of(step, &mut readers));
            // Free text reads a trigger, but once it has fired, it was the start of a call all along.
            if let Point::At(state) = self.session.cursor.point_at(step + 1)
                && origins[step].as_ref().is_some_and(|origin| origin.label == FREE_TEXT)
                && let Some((trigger, origin)) = triggers.entry(state).or_insert_with(|| self.fired_trigger(state))
            {
                let start = self.session.cursor.offset_at(step + 1).saturating_sub(trigger.len());
                let within = (0..=step).rev().take_while(|&earlier| self.session.cursor.offset_at(earlier + 1) > start);
                within.for_each(|earlier| origins[earlier] = Some(origin.clone()));
            }
        }
        Ok(origins)
    }

    fn reader_of(&mut self, step: usize, readers: &mut Readers) -> Option<Origin> {
        let named = |label: &str| Some(Origin::new(None, label));
        match (self.session.cursor.point_at(step), self.session.cursor.point_at(step + 1)) {
            (_, Point::Stopped) => return named("stop token"),
            (Point::Reasoning, _) => return named("reasoning"),
            _ => {}
        }
        // In ` "city` it is the word that counts.
        let bytes = self.session.prepared.vocabulary.bytes(self.session.cursor.tokens()[step]);
        let telling = bytes.iter().rposition(u8::is_ascii_alphanumeric).unwrap_or(bytes.len().checked_sub(1)?);
        let state = self.session.cursor.state_at_byte(self.session.cursor.offset_at(step) + telling)?;
        let (source, automaton) = (self.session.source.as_ref()?, self.session.cursor.matcher()?.automaton());
        if let Some(known) = readers.known.get(&(state, bytes[telling])) {
            return known.clone();
        }
        if readers.spent > PIECES_AHEAD + step * PIECES_PER_STEP {
            return None;
        }
        let takers = source.takers(automaton, state, bytes[telling]);
        if takers.iter().any(|thread| thread.next.stack.len() > PIECES_PER_STEP) {
            readers.spent += automaton.expected(state).iter().map(|next| next.stack.len()).sum::<usize>();
        }
        readers.known.entry((state, bytes[telling])).or_insert(shared_origin(&takers)).clone()
    }

    /// The trigger that `state` is behind, and the part of the format that it begins.
    fn fired_trigger(&mut self, state: State) -> Option<(String, Origin)> {
        let (source, automaton) = (self.session.source.as_ref()?, self.session.cursor.matcher()?.automaton());
        let thread = source.threads(automaton, state).into_iter().next()?;
        let trigger = thread.innermost(&[Role::Trigger])?;
        let tag = thread.outwards().take_while(|&expr| expr != trigger).last()?;
        let begin = source.place(*source.grammar.children(tag).first()?)?;
        let label = if begin.pointer.is_some() { "trigger" } else { begin.part.label() };
        Some((source.text(trigger)?.to_owned(), Origin::new(begin.pointer, label)))
    }

    /// Where the pieces that may come next are from.
    pub(crate) fn origin_here(&mut self) -> Option<Origin> {
        let (source, (automaton, state)) = (self.session.source.as_ref()?, self.session.cursor.state()?);
        shared_origin(&source.threads(automaton, state))
    }

    pub(crate) fn why_allowed(&mut self, token: TokenId) -> Diagnosis {
        let allowed = |message: String| Diagnosis::new(Cause::Allowed, message);
        let bytes = self.session.bytes_of(&[token]);
        let state = match self.session.cursor.point() {
            Point::Free => return allowed("No grammar applies, so every token is allowed.".into()),
            Point::Reasoning => return allowed("The grammar is held back until reasoning ends.".into()),
            _ if self.session.cursor.is_stop(token) => {
                return allowed("The output is complete, so it may stop here.".into());
            }
            Point::At(state) => state,
            _ => return allowed(format!("{} allows it here.", self.guide())),
        };
        let origins = self.readers(state, &bytes).unwrap_or_default();
        if origins.iter().all(|origin| origin.label == FREE_TEXT)
            && let Ok(Some(Point::At(after))) = self.session.cursor.after(token)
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
        let hint = (self.session.prepared.group(token) == TokenGroup::Special && !labels.is_empty())
            .then(|| "It is a special token, but a structural tag matches those by their text.".to_owned());
        Diagnosis { origin: origins.into_iter().next_back(), ..allowed(message).hint(hint) }
    }

    /// The pieces that read `bytes` from `state`, in order.
    fn readers(&mut self, mut state: State, bytes: &[u8]) -> Option<Vec<Origin>> {
        let (source, automaton) = (self.session.source.as_ref()?, self.session.cursor.matcher()?.automaton());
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

/// The origin of the first thread, widened to cover those like it: two keys have their object in common.
pub(crate) fn shared_origin(threads: &[Thread]) -> Option<Origin> {
    let threads = telling(threads.to_vec());
    let mut origin = threads.first()?.origin();
    for other in threads[1..].iter().filter(|other| other.role() == threads[0].role()).map(Thread::origin) {
        if other.label != origin.label && other.label.starts_with("key") {
            origin.label = "key".into();
        }
        origin.pointer = origin.pointer.zip(other.pointer).and_then(|(mut shared, other)| {
            while !maskscope_schema::pointer::is_within(&other, &shared) {
                shared.truncate(maskscope_schema::pointer::parent(&shared).len());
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
