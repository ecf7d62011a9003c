//! Streams that match names and arguments with patterns, and send one piece for each chunk: a name, `{`, or the rest.

use std::ops::Range;

use super::LIST_TAG;
use super::lists::{FENCE, LINE_OPENER, Places, unlabelled};
use super::object::{NAME, Object, PLAIN, Shape};
use crate::Rule;
use crate::classic::cut::{more, only, opening, skip_space};
use crate::classic::row::Stream;
use crate::classic::search::Piece::{self, Before, Braces, Is, Space};
use crate::classic::search::{Marks, Search};
use crate::python::{self, PartialJson, Value};
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};

#[rustfmt::skip]
const CALL: &[Piece] = &[
    Is("\"name\""), Space, Is(":"), Space, Is("\""), Before("\""), Is("\""), Space, Is(","), Space,
    Is("\"arguments\""), Space, Is(":"), Space, Braces,
];

pub(super) struct Matched {
    /// xLAM's. Hunyuan wants the list at the start.
    places: Option<Places>,
    marks: Marks,
    in_fence: Marks,
    /// Where the text's first character is, once it has one.
    first: usize,
    region: Region,
    /// The last text that was a whole list.
    list: Option<Range<usize>>,
    named: usize,
    sent: Text,
    /// The last arguments that were compared with `sent`.
    compared: Option<(Range<usize>, bool)>,
}

/// The text that is searched, and what was found in it.
struct Region {
    range: Range<usize>,
    json: PartialJson,
    searches: [Search; 2],
    names: Vec<Range<usize>>,
    /// The nth is taken for the nth name's, although a call that does not match has none.
    arguments: Vec<Range<usize>>,
    has_empty: bool,
}

impl Region {
    fn new(start: usize) -> Self {
        let (json, searches) = (PartialJson::new(start), [NAME, CALL].map(|it| Search::new(it, start)));
        Self { range: start..start, json, searches, names: Vec::new(), arguments: Vec::new(), has_empty: false }
    }

    fn read(&mut self, text: &str, range: Range<usize>) {
        if range.start != self.range.start || range.end < self.range.end {
            *self = Self::new(range.start);
        }
        let text = &text[..range.end];
        self.range = range;
        self.json.read(text);
        self.names.extend(std::iter::from_fn(|| self.searches[0].next(text)).map(|hit| hit.part(0)));
        while let Some(hit) = self.searches[1].next(text) {
            self.has_empty |= is_empty(&text[hit.part(1)]);
            self.arguments.push(hit.part(1));
        }
    }
}

fn is_empty(object: &str) -> bool {
    python::lstrip(&object[1..]) == "}"
}

impl Matched {
    pub(super) fn hunyuan() -> Self {
        let (marks, in_fence, sent) = Default::default();
        Self {
            places: None,
            marks,
            in_fence,
            first: 0,
            region: Region::new(0),
            list: None,
            named: 0,
            sent,
            compared: None,
        }
    }

    pub(super) fn xlam() -> Self {
        Self { places: Some(Places::default()), ..Self::hunyuan() }
    }

    /// The text to search, and whether it may be a whole list. Without any, the chunk is content.
    fn locate(&mut self, text: &str) -> Option<(Range<usize>, bool)> {
        self.first = skip_space(text, self.first);
        let rest = &text[self.first..];
        let Some(places) = &mut self.places else {
            let rest = rest.strip_prefix(LIST_TAG[0]).map_or(rest, python::lstrip);
            return rest.starts_with('[').then_some((text.len() - rest.len()..text.len(), true));
        };
        if let Some((_, list)) = places.find(text) {
            return Some((list, true));
        }
        let mut has = |marker| self.marks.find(text, marker, 0).is_some();
        let is_wrapped = ["```json", "```\n[", LINE_OPENER, "<tool_call>"].into_iter().any(&mut has);
        let has_keys = is_wrapped && has("\"name\"") && has("\"arguments\"");
        let is_bare = rest.starts_with('[');
        (is_bare || has_keys || rest.starts_with("<tool_call>") || has("</think>[")).then_some(())?;
        let fenced = (has_keys && !is_bare).then(|| self.fenced(text)).flatten();
        Some(fenced.map_or((0..text.len(), true), |range| (range, false)))
    }

    fn fenced(&mut self, text: &str) -> Option<Range<usize>> {
        let start = self.marks.after(text, FENCE, 0)?;
        let inside = unlabelled(text, start..self.in_fence.find(text, FENCE, start).unwrap_or(text.len()));
        let mut has = |key| self.in_fence.after(text, key, start).is_some_and(|end| end <= inside.end);
        (text[inside.clone()].starts_with('[') && has("\"name\"") && has("\"arguments\"")).then_some(inside)
    }

    fn next_piece(&mut self, text: &Text, log: &mut Log) -> Option<Call> {
        let Region { names, arguments, has_empty, json, range, .. } = &self.region;
        if let Some(name) = names.get(self.named) {
            if self.named > 0 && !self.sent.ends_with('}') {
                log.strike(Rule::StreamFallsBehind, text.source(names[self.named - 1].end..name.start));
            }
            (self.named, self.sent, self.compared) = (self.named + 1, Text::default(), None);
            return Some(opening(self.named - 1, text.slice(name.clone())));
        }
        let index = self.named.checked_sub(1).filter(|&index| index < names.len())?;
        if *has_empty && self.sent.is_empty() {
            if !arguments.get(index).is_some_and(|own| is_empty(&text[own.clone()])) {
                log.strike(Rule::EmptyArgumentsSpread, text.source(names[index].clone()));
            }
            self.sent = Text::made("{}");
            return Some(more(index, self.sent.clone()));
        }
        let found = (arguments.get(index)?.clone(), self.places.is_some() && names.len() > 1 && json.is_whole());
        if self.compared.as_ref() == Some(&found) {
            return None;
        }
        // With several calls, xLAM dumps the arguments anew once the list is whole.
        let item = found.1.then(|| python::parts(&text[range.clone()]).get(index).copied()).flatten();
        let dumped =
            item.filter(|_| json.is_list()).and_then(|item| Object::of_valid(text, item)?.arguments(AS_STRING));
        let all = dumped.unwrap_or_else(|| text.slice(found.0.clone()));
        let end = if self.sent.is_empty() && all.starts_with('{') { 1 } else { all.len() };
        self.compared = Some(found).filter(|_| end == all.len());
        let piece = all
            .strip_prefix(self.sent.as_str())
            .filter(|rest| !rest.is_empty())
            .map(|_| all.slice(self.sent.len()..end))?;
        self.sent.push(&piece);
        Some(more(index, piece))
    }
}

const AS_STRING: Shape = Shape { may_omit: true, passes_string: true, ..PLAIN };

impl Stream for Matched {
    fn step(&mut self, _: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        let Some((range, may_be_list)) = self.locate(step.text) else { return Ok(Message::content(step.new_text())) };
        self.region.read(step.text, range.clone());
        if may_be_list && self.region.json.is_whole() && self.region.json.is_list() {
            self.list = Some(range);
        }
        Ok(self.next_piece(step.text, log).map(only).unwrap_or_default())
    }

    /// It keeps no record where the server looks for one, so all of the last call's arguments count as unsent.
    fn unsent(&mut self, text: &Text) -> Text {
        let last = self.list.clone().and_then(|list| python::parts(&text[list]).pop());
        last.and_then(|item| Object::of_valid(text, item)?.arguments(AS_STRING)).unwrap_or_default()
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        let Region { names, arguments, range, json, .. } = &self.region;
        let is_json = |range: &Range<usize>| matches!(python::loads(&text[range.clone()]), Ok(Value::Dict(_)));
        if names.is_empty() && !range.is_empty() {
            log.strike(Rule::HeldTextLost, text.source(range.clone()));
        } else if json.value_end().is_some() && (names.len() != arguments.len() || !arguments.iter().all(is_json)) {
            log.strike(Rule::ArgumentsUnmatched, text.source(range.clone()));
        }
        Message::default()
    }
}
