//! Follows a format's moves, and says what each piece of the output is.

use super::format::{Act, Format, List, Move, Quirk, State};
use super::lexer::Piece;
use super::messages::Messages;
use crate::scan::Nesting;
use crate::seam::{Span, Text};

#[derive(Debug)]
pub(super) enum Event {
    Content(Text),
    Reasoning(Text),
    /// Text among calls that belongs to none.
    Skipped(Text),
    Stray(Span),
    ReasoningEnds,
    Opens(Span),
    Name(Text),
    Body(Text),
    /// With the marker that closes the call, or nothing at the end of the output.
    Closes(Span),
}

/// What a machine is there to find. The markers of the other kind pass through it as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Reasoning,
    Calls,
    /// The calls, after a reasoning parser has had the text.
    CallsAfterReasoning,
}

pub(super) struct Walker {
    format: &'static Format,
    moves: Vec<Move>,
    role: Role,
    pub(super) state: State,
    pub(super) events: Vec<Event>,
    pub(super) header: Text,
    pub(super) messages: Messages,
    /// Whether a reasoning parser is passing a call through.
    passes_call: bool,
    has_calls: bool,
    json: Json,
}

/// A body of JSON so far.
#[derive(Default)]
struct Json {
    nesting: Nesting,
    /// Brackets that closed the outermost value. They wait for the next character.
    held: Text,
    place: Place,
}

/// Where in a list of calls.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Start,
    BeforeCall,
    InCall,
    AfterCall,
}

impl Walker {
    pub(super) fn new(format: &'static Format, moves: Vec<Move>, role: Role, state: State) -> Self {
        let (events, header, messages, json) = Default::default();
        Self { format, moves, role, state, events, header, messages, passes_call: false, has_calls: false, json }
    }

    pub(super) fn take(&mut self, pieces: Vec<Piece>) {
        let routes = self.format.has(Quirk::RoutesMessages);
        for piece in pieces {
            match piece {
                Piece::Text(text) => self.text(text),
                Piece::Marker(marker, text) if routes => self.end_message(Some(marker), text),
                Piece::Marker(marker, text) => self.marker(marker, text),
                Piece::Stray(text) => {
                    if routes {
                        self.end_message(None, Text::default());
                    }
                    self.events.extend((!text.is_empty()).then(|| Event::Stray(text.source(..))));
                }
            }
        }
    }

    pub(super) fn finish(&mut self) {
        if self.format.has(Quirk::RoutesMessages) {
            return self.finish_messages();
        }
        self.release_brackets();
        let is_in_call = if self.format.list.is_some() { self.json.place == Place::InCall } else { self.has_calls };
        match std::mem::replace(&mut self.state, State::Content) {
            State::Reasoning => self.events.push(Event::ReasoningEnds),
            State::Header => self.events.push(Event::Content(std::mem::take(&mut self.header))),
            state if state.is_among_calls() && is_in_call => self.events.push(Event::Closes(0..0)),
            _ => {}
        }
    }

    pub(super) fn marker(&mut self, marker: &'static str, text: Text) {
        let uses = || self.moves.iter().filter(|it| it.marker == marker);
        let leaves_calls = uses().any(|it| it.from.is_among_calls() && !it.to.is_among_calls());
        let Some(found) = uses().find(|it| it.from == self.state).copied() else {
            self.passes_call &= !leaves_calls;
            return self.text(text);
        };
        let is_for_calls = uses().any(|it| it.from.is_among_calls() || it.to.is_among_calls());
        let enters_calls = found.to.is_among_calls();
        match self.role {
            Role::Calls if self.is_only_for_reasoning(marker) => self.text(text),
            // A marker that ends both calls and other messages is obeyed outside a call.
            Role::Reasoning if is_for_calls && (enters_calls || !leaves_calls || self.passes_call) => {
                self.passes_call = enters_calls || self.passes_call && !leaves_calls;
                self.pass(found, text);
            }
            _ => self.follow(found, text),
        }
    }

    /// Whether `marker` is one of those for reasoning, and none of them has another use.
    fn is_only_for_reasoning(&self, marker: &str) -> bool {
        let is_of_reasoning = |marker: &str| {
            let touches =
                |it: &Move| (it.from == State::Reasoning || it.to == State::Reasoning) && !it.to.is_among_calls();
            self.moves.iter().any(|it| it.marker == marker && touches(it))
        };
        let is_plain = |state| matches!(state, State::Content | State::Reasoning);
        is_of_reasoning(marker)
            && self.moves.iter().all(|it| is_plain(it.from) && is_plain(it.to) || !is_of_reasoning(it.marker))
    }

    /// Leaves a marker of calls in the text, for the tool parser.
    fn pass(&mut self, found: Move, text: Text) {
        let ends_reasoning = found.acts.contains(&Act::EndReasoning);
        if ends_reasoning {
            self.events.push(Event::ReasoningEnds);
        }
        if ends_reasoning || self.state == State::Header {
            (self.state, self.header) = (State::Content, Text::default());
        }
        self.plain_text(text);
    }

    fn follow(&mut self, found: Move, text: Text) {
        self.release_brackets();
        let header = std::mem::take(&mut self.header);
        (self.state, self.json) = (found.to, Json::default());
        for act in found.acts {
            self.has_calls |= *act == Act::OpenCall;
            self.events.push(match act {
                Act::EndReasoning => Event::ReasoningEnds,
                Act::CloseCall => Event::Closes(text.source(..)),
                Act::OpenCall => Event::Opens(text.source(..)),
                Act::Keep => Event::Body(text.clone()),
                Act::Release => Event::Content(header.clone()),
            });
        }
    }

    fn text(&mut self, text: Text) {
        match (self.state, self.format.list) {
            _ if self.format.has(Quirk::RoutesMessages) => self.message_text(text),
            (State::Body, Some(list)) => self.list_text(list, &text),
            (State::Body, None) if self.format.syntax.is_json() => drop(self.json_text(&text, 0, false)),
            _ => self.plain_text(text),
        }
    }

    pub(super) fn plain_text(&mut self, text: Text) {
        match self.state {
            _ if text.is_empty() => {}
            State::Header => self.header.push(&text),
            State::Content => self.events.push(Event::Content(text)),
            State::Reasoning => self.events.push(Event::Reasoning(text)),
            State::Name => self.events.push(Event::Name(text)),
            State::Body => self.events.push(Event::Body(text)),
            State::Section | State::Between => self.events.push(Event::Skipped(text)),
        }
    }

    /// Adds `text[from..]` to the body. If told to stop at the end of an object and there is one, returns it.
    fn json_text(&mut self, text: &Text, from: usize, stops: bool) -> Option<usize> {
        let (mut sure, mut stop) = (from, None);
        for (at, character) in text[from..].char_indices() {
            let (end, nesting) = (from + at + character.len_utf8(), &mut self.json.nesting);
            nesting.step(character);
            nesting.depth = nesting.depth.max(0);
            if nesting.in_string || nesting.depth > 0 || !matches!(character, '}' | ']') {
                sure = end;
            } else if stops && character == '}' {
                (sure, stop) = (end, Some(end));
                break;
            }
        }
        if sure > from {
            self.json.held.push_slice(text, from..sure);
            self.release_brackets();
        }
        self.json.held.push_slice(text, sure..stop.unwrap_or(text.len()));
        stop
    }

    fn release_brackets(&mut self) {
        if !self.json.held.is_empty() {
            self.events.push(Event::Body(std::mem::take(&mut self.json.held)));
        }
    }

    /// Anything between the calls of a list that does not belong there ends the list, and is content.
    fn list_text(&mut self, list: List, text: &Text) {
        let mut at = 0;
        while let Some(character) = text[at..].chars().next() {
            self.json.place = match (list, self.json.place, character) {
                (_, Place::InCall, _) => {
                    let Some(end) = self.json_text(text, at, true) else { return };
                    self.events.push(Event::Closes(text.source(end - 1..end)));
                    (at, self.json.place) = (end, Place::AfterCall);
                    continue;
                }
                (_, place, ' ' | '\t' | '\r' | '\n') => place,
                (List::Array, Place::Start, '[') | (List::Semicolons, Place::AfterCall, ';') => Place::BeforeCall,
                (List::Array, Place::BeforeCall | Place::AfterCall, ',') => Place::BeforeCall,
                (_, Place::BeforeCall, '{')
                | (List::Array, Place::AfterCall, '{')
                | (List::Semicolons, Place::Start, '{') => {
                    self.events.push(Event::Opens(text.source(at..at + 1)));
                    self.json = Json { place: Place::InCall, ..Json::default() };
                    continue;
                }
                (_, place, _) => {
                    let is_end = list == List::Array && place != Place::Start && character == ']';
                    self.state = State::Content;
                    return self.plain_text(text.slice(at + usize::from(is_end)..));
                }
            };
            at += 1;
        }
    }
}
