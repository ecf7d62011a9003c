//! One call as a machine gathers it: its name, its body, and the arguments that come of them.

use serde_json::Value as Schema;

use super::body::envelope::{self, NameFinder};
use super::body::{Elements, Reading, Syntax};
use super::format::{Format, Quirk};
use super::progress::Progress;
use crate::scan::Nesting;
use crate::seam::{Call, Context, Log, Outcome, Span, Text};
use crate::{Rule, python};

pub(super) struct OpenCall<'a> {
    format: &'static Format,
    cx: &'a Context,
    pub(super) span: Span,
    pub(super) name: Text,
    pub(super) body: Text,
    /// The name of an earlier call with the same body. Some parsers find a call by its body, and so get that one.
    pub(super) twin: Option<String>,
    is_announced: bool,
    name_finder: NameFinder,
    progress: Progress,
}

impl<'a> OpenCall<'a> {
    pub(super) fn new(format: &'static Format, cx: &'a Context, span: Span) -> Self {
        let (name, body, name_finder, progress) = Default::default();
        Self { format, cx, span, name, body, twin: None, is_announced: false, name_finder, progress }
    }

    pub(super) fn add_name(&mut self, text: &Text) {
        let is_declared = |name: &str| self.cx.tool(name).is_some();
        let has_family = |head: &str| {
            self.cx.tools.iter().any(|it| it.name.strip_prefix(head).is_some_and(|it| it.starts_with('.')))
        };
        let head = text.split_once('.').filter(|&(head, tail)| {
            self.format.has(Quirk::DottedNames)
                && !is_declared(text)
                && is_declared(head)
                && (head == tail || !has_family(head))
        });
        self.name.push(&head.map_or_else(|| text.clone(), |(head, _)| text.part(head)));
    }

    /// Adds to the body, and returns what a stream sends for that. Without `streams` that is at most the name.
    pub(super) fn add_body(&mut self, piece: &Text, streams: bool, log: &mut Log) -> Outcome<Option<Call>> {
        let (old, syntax, was_announced) = (self.body.len(), self.format.syntax, self.is_announced);
        self.body.push(piece);
        let mut arguments = Text::default();
        if syntax.is_json() {
            for (at, character) in piece.char_indices() {
                let (at, end) = (old + at, old + at + character.len_utf8());
                let is_first = !self.is_announced;
                if is_first && (at == 0 || character == '"') {
                    self.announce(end, log);
                }
                match syntax {
                    _ if !self.is_announced => {}
                    Syntax::Envelope { keys, streams: true } if streams => {
                        let (parameters, overruns) =
                            (self.parameters(&self.name), self.format.has(Quirk::RunsPastStrings));
                        if !is_first {
                            arguments
                                .push(&self.progress.follow_envelope(&self.body, end, keys[0], parameters, overruns));
                        }
                    }
                    Syntax::Envelope { .. } => break,
                    _ => {
                        arguments = self.body.slice(at..);
                        break;
                    }
                }
            }
        } else if !was_announced {
            self.announce(self.body.len(), log);
        } else if streams {
            arguments = self.follow_markup(old, log)?;
        }
        Ok(self.delta(was_announced, arguments))
    }

    fn follow_markup(&mut self, old: usize, log: &mut Log) -> Outcome<Text> {
        if let Some(text) = self.progress.follow(self.format.syntax, &self.body, old) {
            return Ok(text);
        }
        if !self.progress.may_convert(&self.body) {
            log.strike(Rule::NotModelled, self.body.source(..));
            return Ok(Text::default());
        }
        let (reading, parameters) = (self.read(&self.name, true)?, self.parameters(&self.name));
        Ok(self.progress.catch_up(&reading, &self.body, parameters))
    }

    /// Ends the call, and returns what a stream sends for that.
    pub(super) fn close(&mut self, streams: bool, log: &mut Log) -> Outcome<Option<Call>> {
        let was_announced = self.is_announced;
        if self.format.has(Quirk::StripsNames) {
            self.name = self.name.part(python::strip(&self.name));
        }
        let json = match self.format.syntax {
            _ if !streams => None,
            Syntax::Json | Syntax::FirstJson => None,
            Syntax::Envelope { keys, .. } => {
                envelope::arguments(&self.body, keys).map(|json| typed(json, self.parameters(&self.name), Some(log)))
            }
            _ => Some(self.markup_arguments(&self.name, log)?),
        };
        let arguments = json.and_then(|json| self.progress.send(&json, json.len())).unwrap_or_default();
        if !was_announced {
            let name = self.numbered_name(&self.name).or_else(|| self.written_name(self.body.len(), log));
            self.accept(name);
        }
        if streams && !self.is_announced {
            self.report_dropped(log);
        }
        Ok(self.delta(was_announced, arguments))
    }

    /// The call as a whole reply has it.
    pub(super) fn whole(&self, log: &mut Log) -> Outcome<Option<Call>> {
        let (mut name, body) = (self.name.part(python::strip(&self.name)), self.body.part(python::strip(&self.body)));
        let keys = if let Syntax::Envelope { keys, .. } = self.format.syntax { keys } else { &[] };
        let json = match self.format.syntax {
            _ if body.is_empty() => Some(Text::made("{}")),
            Syntax::FirstJson => {
                Some(python::loads_start(&body).map_or_else(|_| body.clone(), |(_, end)| body.slice(..end)))
            }
            _ if name.is_empty() => {
                let parsed = envelope::parse(&body, keys)?;
                name = parsed.0;
                Some(parsed.1)
            }
            Syntax::Json => Some(body),
            Syntax::Envelope { .. } => match envelope::arguments(&self.body, keys) {
                None => Some(envelope::parse(&body, keys).map_or(body, |(_, arguments)| arguments)),
                found => found,
            },
            _ => None,
        };
        if !self.is_acceptable(&name) || self.name.is_empty() && self.body.is_empty() {
            self.report_dropped(log);
            return Ok(None);
        }
        let arguments = match json {
            Some(json) => typed(json, self.parameters(&name), Some(log)),
            None => self.markup_arguments(&name, log)?,
        };
        Ok(Some(Call { index: 0, name, arguments }))
    }

    /// The bytes of the output from a value's start on, if the body ends inside it.
    pub(super) fn unclosed(&self) -> Option<Span> {
        if !self.format.syntax.is_json() {
            return Some(self.body.source(self.format.syntax.read(&self.body, &Schema::Null, false).ok()?.unclosed?));
        }
        let mut nesting = Nesting::default();
        self.body.chars().for_each(|character| nesting.step(character));
        nesting.in_string.then(|| self.body.source(self.body.len()..))
    }

    fn markup_arguments(&self, name: &str, log: &mut Log) -> Outcome<Text> {
        let reading = self.read(name, false)?;
        reading.report(&self.body, self.parameters(name), log);
        Ok(reading.to_json(&self.body))
    }

    fn read(&self, name: &str, is_partial: bool) -> Outcome<Reading> {
        let (syntax, found) = (self.format.syntax, self.twin.as_deref().unwrap_or(&self.name));
        let schema_name = if syntax == Syntax::Tree { python::strip(found) } else { name };
        let mut reading = syntax.read(&self.body, self.parameters(schema_name), is_partial)?;
        if let Syntax::Elements(Elements::Dsml { .. }) = syntax {
            reading.unwrap(self.parameters(found));
        }
        reading.retype(self.parameters(name));
        Ok(reading)
    }

    /// Tries to name the call, with the body up to `end`.
    fn announce(&mut self, end: usize, log: &mut Log) {
        let mut name = self.written_name(end, log);
        if self.format.has(Quirk::NumberedNames) {
            name = name.and_then(|name| self.numbered_name(&name));
            if name.is_none() {
                self.name = Text::default();
            }
        } else if self.format.has(Quirk::StripsNames) {
            name = name.map(|name| name.part(python::strip(&name)));
        }
        self.accept(name);
    }

    /// The name where the format puts it, or else the first that the body has up to `end`.
    fn written_name(&mut self, end: usize, log: &mut Log) -> Option<Text> {
        if !self.name.is_empty() || self.format.has(Quirk::AllowsNoName) {
            return Some(self.name.clone());
        }
        let was_known = self.name_finder.is_done();
        let name = self.name_finder.scan(&self.body[..end])?;
        if !was_known {
            let mut nesting = Nesting::default();
            self.body[..name.start].chars().for_each(|character| nesting.step(character));
            if nesting.depth > 1 || !matches!(self.format.syntax, Syntax::Envelope { .. }) {
                log.strike(Rule::NameFromArguments, self.body.source(name.clone()));
            }
        }
        Some(self.body.slice(name))
    }

    /// The name in `functions.NAME:NUMBER`.
    fn numbered_name(&self, header: &Text) -> Option<Text> {
        let line = python::strip(header).split('\n').next().filter(|_| self.format.has(Quirk::NumberedNames))?;
        line.match_indices(':')
            .find(|&(at, _)| at > 0 && line[at + 1..].starts_with(|it: char| it.is_ascii_digit()))?;
        let name = line.split(':').next()?;
        Some(header.part(name.strip_prefix("functions.").unwrap_or(name))).filter(|name| !name.is_empty())
    }

    fn accept(&mut self, name: Option<Text>) {
        if let Some(name) = name.filter(|name| self.is_acceptable(name)) {
            (self.name, self.is_announced) = (name, true);
        }
    }

    fn is_acceptable(&self, name: &str) -> bool {
        let is_known = !self.format.has(Quirk::ChecksNames) || self.cx.tools.is_empty() || self.cx.tool(name).is_some();
        is_known && (!name.is_empty() || self.format.has(Quirk::AllowsNoName))
    }

    fn report_dropped(&self, log: &mut Log) {
        let is_named = !python::strip(&self.name).is_empty();
        log.strike(if is_named { Rule::UnknownToolDropped } else { Rule::CallDropped }, self.span.clone());
    }

    fn delta(&self, was_announced: bool, arguments: Text) -> Option<Call> {
        let name = if was_announced { Text::default() } else { self.name.clone() };
        (self.is_announced && (!was_announced || !arguments.is_empty())).then_some(Call { index: 0, name, arguments })
    }

    fn parameters(&self, name: &str) -> &'a Schema {
        self.cx.tool(name).map_or(&Schema::Null, |tool| &tool.parameters)
    }
}

/// `json` with each value in the type that its schema declares. It is written anew only if one changes.
pub(super) fn typed(json: Text, parameters: &Schema, log: Option<&mut Log>) -> Text {
    let Some(mut reading) = Reading::of_json(&json) else { return json };
    if !reading.retype(parameters) {
        return json;
    }
    log.into_iter().for_each(|log| reading.report(&json, parameters, log));
    reading.to_json(&json)
}
