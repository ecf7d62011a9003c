//! Apertus: a list of objects, each with the tool's name as its first key. It repairs JSON that is cut off, even whole.

use super::APERTUS_TAG;
use super::redumped::has_stray_closer;
use crate::Rule;
use crate::classic::cut::{call, content_to, cut, lines, lose, message, more, opening, without};
use crate::classic::row::Stream;
use crate::classic::search::{Marks, overlap};
use crate::classic::sent::Sent;
use crate::python::{Member, PartialJson};
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};

const PREFIX: &str = APERTUS_TAG[0];
const SUFFIX: &str = APERTUS_TAG[1];

fn name(text: &Text, member: &Member) -> Text {
    Text::rewritten(&member.key, text.source(member.key_source.clone()))
}

pub(super) fn whole(text: &Text, log: &mut Log) -> Option<Message> {
    let prefix = text.find(PREFIX)?;
    let start = prefix + PREFIX.len();
    let end = text[start..].find(SUFFIX).map_or(text.len(), |at| start + at);
    let mut json = PartialJson::new(start);
    json.read(&text[..end]).close(text, true).then_some(())?;
    if json.value_end().is_none() {
        let is_cut = PartialJson::new(start).read(text).value_end().is_some();
        log.strike(if is_cut { Rule::CloserInValue } else { Rule::CallCompleted }, text.source(start..end));
    }
    let read = |member: &Member| {
        call(0, name(text, member), Text::rewritten(&json.sketch(member).json, text.source(json.source(member))))
    };
    let calls = json.items().iter().filter_map(|members| members.first()).map(read);
    let trailing = text.slice(json.value_end().unwrap_or(end)..end);
    Some(message(lines([text.slice(..prefix), trailing, without(&text.slice(end..), &[SUFFIX])]), calls))
}

#[derive(Default)]
pub(super) struct Keyed {
    marks: Marks,
    /// How far the text has been let through. What may be the start of a marker waits.
    at: usize,
    /// Where the last list starts, and where the last suffix does.
    start: Option<usize>,
    suffix: Option<usize>,
    json: PartialJson,
    /// It goes on counting through a second list, which so writes over the calls of the first.
    count: usize,
    is_named: bool,
    sent: Sent,
}

impl Keyed {
    fn send(&mut self, text: &Text, is_final: bool, calls: &mut Vec<Call>) -> Option<()> {
        let index = self.count.checked_sub(1)?;
        let member = self.json.items()[index].first()?;
        if !std::mem::replace(&mut self.is_named, true) {
            calls.push(opening(index, name(text, member)));
        }
        let sketch = Some(self.json.sketch(member)).filter(|sketch| sketch.json != "null")?;
        let end =
            if is_final { sketch.json.len() } else { sketch.json.trim_end_matches(['}', '"', ']', ' ', ',']).len() };
        match self.sent.shared(&sketch).min(end) {
            shared if shared < self.sent.as_str().len() => self.sent.copy(&sketch, shared),
            shared if shared < end => {
                calls.push(more(index, self.sent.send(&sketch, end, text.source(self.json.source(member)))))
            }
            _ => {}
        }
        Some(())
    }

    /// `None` if this list is shorter than the one before, which fails the parser.
    fn calls(&mut self, text: &Text, is_final: bool) -> Option<Vec<Call>> {
        let mut calls = Vec::new();
        let junk = self.json.value_end().zip(self.suffix).and_then(|(end, suffix)| text.get(end..suffix));
        if junk.is_some_and(has_stray_closer) || !self.json.close(text, is_final) || self.json.items().is_empty() {
            return Some(calls);
        }
        while self.count < self.json.items().len() {
            self.send(text, true, &mut calls);
            (self.count, self.is_named, self.sent) = (self.count + 1, false, Sent::default());
        }
        (self.count == self.json.items().len()).then(|| {
            self.send(text, is_final, &mut calls);
            calls
        })
    }
}

impl Stream for Keyed {
    fn step(&mut self, _: &Context, Step { text, .. }: Step, log: &mut Log) -> Outcome<Message> {
        let end = text.len() - overlap(&text[self.at..], &APERTUS_TAG);
        let new = content_to(text, &mut self.at, end);
        while let Some(start) = self.marks.after(text, PREFIX, self.start.unwrap_or(0)) {
            if self.start.replace(start).is_some() {
                log.strike(Rule::CallsMerged, text.source(start - PREFIX.len()..start));
            }
            self.json = PartialJson::new(start);
            self.sent.doubt();
        }
        while let Some(at) = self.marks.find(text, SUFFIX, self.suffix.map_or(0, |at| at + SUFFIX.len())) {
            self.suffix = Some(at);
        }
        let Some(start) = self.start.filter(|_| !new.is_empty()) else { return Ok(Message::content(new)) };
        let suffix = self.suffix.filter(|&at| at >= start);
        if suffix.is_some() && !new.contains(SUFFIX) {
            return Ok(Message::content(without(&new, &APERTUS_TAG)));
        }
        let json_end = self.json.read(&text[..suffix.unwrap_or(text.len())]).value_end();
        let mut content =
            new.split_once(PREFIX).map_or(Text::default(), |(before, _)| without(&new.part(before), &[SUFFIX]));
        match (json_end.filter(|_| suffix.is_none()), new.rsplit_once(SUFFIX)) {
            (Some(end), _) => {
                let from = text.char_indices().nth_back(new.chars().count() - 1).map_or(0, |(at, _)| at);
                content.push(&without(&cut(text, end.max(from)..text.len()), &[SUFFIX]));
            }
            (None, Some((_, after))) => content.push(&new.part(after)),
            (None, None) => {}
        }
        // Here it fails to build a delta that has no call.
        let Some(calls) = self.calls(text, suffix.or(json_end).is_some()).filter(|calls| !calls.is_empty()) else {
            lose(Rule::TextDropped, &content, 0..content.len(), &[], log);
            return Ok(Message::default());
        };
        Ok(message(content, calls))
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        lose(Rule::HeldTextLost, text, self.at..text.len(), &[], log);
        if let Some(start) = self.start.filter(|_| self.json.is_broken()) {
            lose(Rule::StreamStuck, text, start..self.suffix.unwrap_or(text.len()), &[], log);
        }
        Message::default()
    }
}
