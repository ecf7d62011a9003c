//! The stream closes what is open, dumps the arguments, and sends what is new, short of the closers that it added.

use std::ops::Range;

use super::brackets::Brackets;
use super::{Dialect, LLAMA_TAG, OLMO_TAG, is_line_break, push_lines, strike_oddities};
use crate::Rule;
use crate::classic::cut::{call, content_to, lose, message};
use crate::classic::row::Stream;
use crate::classic::search::overlap;
use crate::classic::sent::Sent;
use crate::python::{self, Source, Stripped};
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};

pub(super) fn boxed(dialect: Dialect) -> Box<dyn Stream> {
    Box::new(AtStart { sent: 0, list: List::new(dialect) })
}

/// The calls must open the output.
struct AtStart {
    sent: usize,
    list: List,
}

impl Stream for AtStart {
    fn step(&mut self, _: &Context, Step { text, .. }: Step, _: &mut Log) -> Outcome<Message> {
        let dialect = self.list.dialect;
        let [opener, closer] = match dialect {
            Dialect::Llama => LLAMA_TAG,
            Dialect::Olmo => OLMO_TAG,
            _ => ["[", ""],
        };
        let start = match text.as_bytes().first() {
            _ if dialect == Dialect::Olmo && opener.starts_with(text.as_str()) => return Ok(Message::default()),
            Some(b'[') if dialect != Dialect::Olmo => 0,
            _ if text.starts_with(opener) => opener.len(),
            _ => return Ok(Message::content(content_to(text, &mut self.sent, text.len()))),
        };
        let end = text[start..].strip_suffix(closer).map_or(text.len(), |body| start + body.len());
        Ok(message(Text::default(), self.list.follow(text, start..end, closer).unwrap_or_default()))
    }

    fn unsent(&mut self, _: &Text) -> Text {
        self.list.unsent()
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        match text.find(OLMO_TAG[0]) {
            Some(at @ 1..) if self.list.dialect == Dialect::Olmo => log.strike(Rule::CallNotAtStart, text.source(at..)),
            _ if self.sent > 0 => {}
            _ if self.list.reader.code.len() <= 1 => lose(Rule::HeldTextLost, text, 0..text.len(), &[], log),
            _ => self.list.strike(log),
        }
        Message::default()
    }
}

pub(super) struct List {
    dialect: Dialect,
    reader: Reader,
    /// The first call that may still grow.
    current: usize,
    sent: Vec<Sent>,
}

struct Reader {
    stripped: Stripped,
    brackets: Brackets,
    source: Source,
    /// What `source` has read, and how far into the text that and `brackets` have come.
    code: Text,
    read: usize,
    scanned: usize,
    /// Olmo's lines must also be Python as they stand.
    has_bad_line: bool,
}

impl Reader {
    fn new(dialect: Dialect) -> Self {
        let mut source = Source::of_calls(dialect == Dialect::Lfm);
        let code = Text::made(if dialect == Dialect::Olmo { "[" } else { "" });
        source.read(&code, 0);
        let (stripped, brackets) = Default::default();
        Self { stripped, brackets, source, code, read: 0, scanned: 0, has_bad_line: false }
    }

    /// Closes `body`, and gives the closers.
    fn close(&mut self, dialect: Dialect, text: &Text, body: Range<usize>, closer: &str) -> Option<String> {
        let held = if body.end < text.len() { 0 } else { overlap(&text[body.clone()], &[closer]) };
        let end = (body.end - held).max(self.scanned);
        let (from, mut before) =
            (self.scanned.max(body.start), text[..self.scanned.max(body.start)].chars().next_back());
        for (offset, next) in text[from..end].char_indices() {
            let starts_line = from + offset == body.start || before.is_some_and(is_line_break);
            self.has_bad_line |=
                dialect == Dialect::Olmo && self.brackets.is_bad_in_line(next, starts_line, &text[from + offset..]);
            self.brackets.read(next);
            before = Some(next);
        }
        self.scanned = end;
        // LFM escapes these in a string before it strips the text.
        let keeps_controls = dialect == Dialect::Lfm && self.brackets.in_string();
        let solid =
            self.stripped.end_by(&text[..end], |it| python::is_space(it) && !(keeps_controls && "\n\r\t".contains(it)));
        let solid = solid.max(body.start);
        let firm = text[body.start..solid].strip_suffix(',').map_or(solid, |_| solid - 1).max(self.read);
        let (piece, at) = (text.slice(self.read.max(body.start)..firm), self.code.len());
        if dialect == Dialect::Olmo {
            push_lines(&mut self.code, &piece)
        } else {
            self.code.push(&piece)
        }
        self.source.read(&self.code[at..], at);
        self.read = firm;

        let (pending, last) = if held > 0 { (&text[firm..body.end], body.end) } else { ("", solid) };
        let closers = self.brackets.closers(&text[body.start..last])?;
        let list_end = if dialect == Dialect::Olmo { "]" } else { "" };
        self.source.try_ending(&[pending, &closers, list_end].concat(), self.code.len());
        let is_doubtful =
            dialect == Dialect::Lfm && self.brackets.doubts_string() || self.source.has_set() && closers.contains('}');
        (self.source.is_sound() && !is_doubtful && !self.has_bad_line).then(|| closers + list_end)
    }
}

impl List {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self { dialect, reader: Reader::new(dialect), current: 0, sent: Vec::new() }
    }

    pub(super) fn has_sent(&self) -> bool {
        !self.sent.is_empty()
    }

    /// Forgets the text, but not what was sent of it.
    pub(super) fn start_over(&mut self) {
        self.reader = Reader::new(self.dialect);
        self.sent.iter_mut().for_each(Sent::doubt);
    }

    /// A failure loses the pieces of earlier calls in this chunk, although they count as sent.
    pub(super) fn follow(&mut self, text: &Text, body: Range<usize>, closer: &str) -> Option<Vec<Call>> {
        let closers = self.reader.close(self.dialect, text, body, closer)?;
        let Reader { source, code, .. } = &self.reader;
        let mut pieces = Vec::new();
        for (index, read) in source.calls().iter().enumerate().skip(self.current) {
            let is_open = index + 1 == source.calls().len() && closers.contains(")]");
            self.current = index + usize::from(!is_open);
            self.sent.resize_with(self.sent.len().max(index + 1), Sent::default);
            let withheld = if is_open { closers[..closers.len() - 2].replace('\'', "\"") + "}" } else { String::new() };
            let sketch = source.arguments(read);
            let end = sketch.json.strip_suffix(&withheld)?.len();
            let name = if self.sent[index].as_str().is_empty() {
                code.slice(read.name_source.clone())
            } else {
                Text::default()
            };
            let arguments = self.sent[index].send(&sketch, end, code.source(read.source()));
            pieces.extend((!arguments.is_empty()).then(|| call(index, name, arguments)));
        }
        Some(pieces)
    }

    /// The parser tells the server that its first call has no arguments.
    pub(super) fn unsent(&self) -> Text {
        self.sent.first().map(|sent| sent.rest_of("{}")).unwrap_or_default()
    }

    pub(super) fn strike(&self, log: &mut Log) {
        let Reader { source, code, .. } = &self.reader;
        strike_oddities(code, source, log);
        let done =
            self.current.checked_sub(1).and_then(|last| source.calls().get(last)).map_or(0, |it| it.source().end);
        if self.current < source.calls().len() || !source.is_sound() {
            let rule = if source.calls().is_empty() { Rule::HeldTextLost } else { Rule::StreamStuck };
            lose(rule, code, done.min(code.len())..code.len(), &["]", LLAMA_TAG[1], OLMO_TAG[1]], log);
        }
        if let Some(index) = self.sent.iter().position(Sent::has_diverged) {
            let call = source.calls().get(index);
            log.strike(Rule::DumpChanged, call.map_or(code.source(..), |call| code.source(call.source())));
        }
    }
}
