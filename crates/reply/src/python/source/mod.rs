//! Python source that is a literal or a list of calls, read one character at a time and written as JSON.

mod brackets;
mod string;
mod word;

use std::ops::Range;

use rustc_hash::FxHashSet;

use self::string::{Quoted, Read};
use super::number::MAX_DIGITS;
use super::{Sketch, Value, dumps, escaped, loads};

/// `ast.literal_eval`, where JSON can hold the result. A tuple becomes a list.
pub(crate) fn literal_eval(text: &str) -> Option<Value> {
    let mut source = Source::default();
    ["(", text, "\n)"].into_iter().for_each(|piece| source.read(piece, 0));
    let is_json = source.is_sound() && !source.state.has_set && !text.trim().is_empty();
    loads(&source.json).ok().filter(|_| is_json)
}

#[derive(Default)]
pub(crate) struct Source {
    wants_calls: bool,
    /// Whether it takes line breaks in strings, leading zeros, and keywords as the names of arguments.
    is_lenient: bool,
    state: State,
    json: String,
    calls: Vec<Call>,
    keys: FxHashSet<(usize, String)>,
    /// During a trial, what to go back to: the state, and the lengths of `json` and `calls`.
    saved: Option<(State, usize, usize)>,
    at: usize,
    /// Where each argument without a name starts. Parsers pass over them.
    pub(crate) positional: Vec<usize>,
}

#[derive(Clone, Default)]
struct State {
    open: Vec<Open>,
    word: String,
    word_start: usize,
    word_has_ended: bool,
    string: Option<Quoted>,
    /// The string that has just closed. A next one would continue it.
    closed: Option<Quoted>,
    is_negative: Option<bool>,
    has_value: bool,
    in_comment: bool,
    is_indented: bool,
    /// Whether the first statement is over. Later ones need only be Python.
    is_past_first: bool,
    is_invalid: bool,
    /// Whether it is Python, but not of the kind that is wanted.
    is_unfit: bool,
    /// Whether it has Python that this reader does not know, in a place where that matters.
    is_unknown: bool,
    has_set: bool,
    repeats_key: bool,
}

#[derive(Clone)]
struct Open {
    kind: Kind,
    /// Where it starts in the JSON, and where its last item does.
    start: usize,
    item: usize,
    commas: usize,
    /// Whether its last item has a key, and whether any has.
    in_pair: bool,
    has_pairs: bool,
    is_mute: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    List,
    Round,
    Curly,
    Call,
}

pub(crate) struct Call {
    pub(crate) name_source: Range<usize>,
    /// Where the arguments start and end in the text, and in the JSON.
    start: (usize, usize),
    end: (usize, usize),
}

impl Call {
    pub(crate) fn source(&self) -> Range<usize> {
        self.start.0..self.end.0.max(self.start.0)
    }
}

impl Source {
    pub(crate) fn of_calls(is_lenient: bool) -> Self {
        Self { wants_calls: true, is_lenient, ..Self::default() }
    }

    /// Reads a piece that lies at `at` in the text.
    pub(crate) fn read(&mut self, piece: &str, at: usize) {
        if let Some((state, json, calls)) = self.saved.take() {
            self.state = state;
            self.json.truncate(json);
            self.calls.truncate(calls);
        }
        for (offset, next) in piece.char_indices() {
            self.at = at + offset;
            self.step(next);
        }
    }

    /// Reads an ending that the next [`read`](Self::read) takes back.
    pub(crate) fn try_ending(&mut self, ending: &str, at: usize) {
        self.read("", at);
        self.saved = Some((self.state.clone(), self.json.len(), self.calls.len()));
        self.at = at.saturating_sub(1);
        ending.chars().chain(['\n']).for_each(|next| self.step(next));
    }

    pub(crate) fn is_python(&self) -> bool {
        !self.state.is_invalid && self.state.open.is_empty() && self.state.string.is_none()
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.is_python() && !self.state.is_unfit
    }

    pub(crate) fn is_unknown(&self) -> bool {
        self.state.is_unknown
    }

    pub(crate) fn has_set(&self) -> bool {
        self.state.has_set
    }

    pub(crate) fn calls(&self) -> &[Call] {
        &self.calls
    }

    pub(crate) fn arguments(&self, call: &Call) -> Sketch<'_> {
        let (state, firm) = self.saved.as_ref().map_or((&self.state, self.json.len()), |saved| (&saved.0, saved.1));
        // A bracket is rewritten if it turns out to hold a set, or one value alone.
        let may_change = |open: &&Open| matches!(open.kind, Kind::Round | Kind::Curly) && !open.has_pairs;
        let firm = state.open.iter().find(may_change).map_or(firm, |open| open.start);
        Sketch::new(&self.json[call.start.1..call.end.1], firm.saturating_sub(call.start.1), state.repeats_key)
    }

    fn step(&mut self, next: char) {
        if !self.state.is_invalid && self.character(next).is_none() {
            self.state.is_invalid = true;
        }
    }

    fn character(&mut self, next: char) -> Option<()> {
        let state = &mut self.state;
        if state.string.is_some() {
            return self.in_string(next);
        }
        state.in_comment &= next != '\n';
        if state.in_comment {
            return Some(());
        }
        let ends_statement = state.open.is_empty() && matches!(next, '\n' | '\r' | ';');
        if !ends_statement && matches!(next, ' ' | '\t' | '\n' | '\r' | '\x0c' | '#') {
            state.is_indented |= state.open.is_empty() && !state.has_value && state.word.is_empty();
            (state.word_has_ended, state.in_comment) = (true, next == '#');
            state.closed.iter_mut().for_each(|string| string.is_fresh = false);
            return Some(());
        }
        if matches!(next, '"' | '\'') {
            return self.open_string(next);
        }
        if state.closed.take().is_some() {
            self.write("\"");
        }
        let state = &mut self.state;
        if word::continues(&state.word, next) && (state.word.is_empty() || !state.word_has_ended) {
            if state.word.is_empty() {
                (state.word_start, state.word_has_ended) = (self.at, false);
            }
            state.word.push(next);
            return (state.word.len() <= MAX_DIGITS).then_some(());
        }
        match (std::mem::take(&mut state.word), next) {
            (word, _) if word.is_empty() => {}
            (word, '=') => return self.keyword(&word),
            (word, '(') if word::is_path(&word) => return self.open_call(&word),
            (word, _) => self.atom(&word)?,
        }
        self.mark(next, ends_statement)
    }

    fn mark(&mut self, next: char, ends_statement: bool) -> Option<()> {
        let state = &mut self.state;
        match next {
            _ if ends_statement => {
                state.is_past_first |= state.has_value;
                (state.has_value, state.is_indented) = (false, false);
                state.is_negative.is_none().then_some(())
            }
            '[' if !state.has_value => self.open(Kind::List),
            '(' if !state.has_value => self.open(Kind::Round),
            '{' if !state.has_value => self.open(Kind::Curly),
            ']' | ')' | '}' => self.close(next),
            ',' => self.comma(),
            ':' if !state.open.is_empty() => self.colon(),
            '-' | '+' if !state.has_value => {
                state.is_negative = Some(state.is_negative.unwrap_or(false) ^ (next == '-'));
                Some(())
            }
            _ if word::continues("", next) && !state.has_value => self.character(next),
            _ => {
                let is_operator = "[(*/%@&|^~<>=+-:".contains(next);
                self.state.is_unknown |= is_operator && self.is_mute() && self.saved.is_none();
                None
            }
        }
    }

    fn is_mute(&self) -> bool {
        let is_positional = |open: &Open| open.is_mute || open.kind == Kind::Call && !open.in_pair;
        self.state.is_past_first || self.state.open.last().is_some_and(is_positional)
    }

    fn write(&mut self, json: &str) {
        if !self.is_mute() {
            self.json.push_str(json);
        }
    }

    /// Begins a value. `kind` is that of its bracket, if it has one.
    fn begin(&mut self, kind: Option<Kind>) -> Option<()> {
        let is_mute = self.is_mute();
        let state = &mut self.state;
        if state.has_value || std::mem::take(&mut state.is_indented) {
            return None;
        }
        let fits = match state.open.len() {
            0 if self.wants_calls => kind == Some(Kind::List),
            1 if self.wants_calls => kind == Some(Kind::Call),
            _ => kind != Some(Kind::Call),
        };
        state.is_unfit |= !is_mute & (!fits | state.is_negative.take().is_some());
        state.has_value = kind.is_none();
        match state.open.last_mut() {
            Some(open) if open.in_pair => {}
            Some(open) if open.kind == Kind::Call && open.has_pairs => return None,
            Some(open) if open.kind == Kind::Call && !open.is_mute && self.saved.is_none() => {
                self.positional.push(self.at);
            }
            Some(open) if !is_mute => {
                self.json.push_str(if open.commas > 0 { ", " } else { "" });
                open.item = self.json.len();
            }
            _ => {}
        }
        Some(())
    }

    fn atom(&mut self, word: &str) -> Option<()> {
        let value = match word {
            "None" => Some(Value::Null),
            "True" | "False" => Some(Value::Bool(word == "True")),
            "null" | "true" | "false" if self.wants_calls => loads(word).ok(),
            _ if word::is_path(word) || word == "..." => None,
            _ => {
                self.state.is_unknown |= word::is_keyword(word) && self.is_mute() && self.saved.is_none();
                Some(word::number(word, self.state.is_negative.take() == Some(true), self.is_lenient)?)
            }
        };
        self.begin(None)?;
        self.state.is_unfit |= value.is_none() && !self.is_mute();
        self.write(&dumps(&value.unwrap_or(Value::Null)));
        Some(())
    }

    fn open_string(&mut self, quote: char) -> Option<()> {
        let prefix = std::mem::take(&mut self.state.word);
        let string = Quoted::open(&prefix, quote).filter(|_| prefix.is_empty() || !self.state.word_has_ended)?;
        self.state.string = Some(match self.state.closed.take() {
            Some(mut empty) if empty.is_fresh && empty.quote == quote && !empty.is_triple => {
                empty.is_triple = true;
                empty
            }
            Some(_) => string,
            None => {
                self.begin(None)?;
                self.write("\"");
                string
            }
        });
        Some(())
    }

    fn in_string(&mut self, next: char) -> Option<()> {
        let mut value = String::new();
        match self.state.string.as_mut()?.read(next, self.is_lenient, &mut value) {
            Read::More => {}
            Read::Closed => self.state.closed = self.state.string.take(),
            Read::Invalid => return None,
            Read::Unknown => self.state.is_unknown = true,
        }
        self.write(&escaped(&value));
        Some(())
    }
}
