//! FunctionGemma. It reads any value that looks like JSON as JSON, even between escapes.

mod values;

use std::ops::Range;

use self::values::Values;
use super::Arguments;
use crate::Rule;
use crate::classic::cut::{
    call, content_to, gaps, lose, lose_between, message, more, only, opening, stripped, without,
};
use crate::classic::row::Stream;
use crate::classic::search::{Marks, overlap};
use crate::classic::sent::Sent;
use crate::python::Sketch;
use crate::seam::{Context, Log, Message, Outcome, Span, Step, Text};

const TAG: [&str; 2] = ["<start_function_call>", "<end_function_call>"];
const ESCAPE: &str = "<escape>";
pub(super) const MARKERS: [&str; 3] = [TAG[0], TAG[1], ESCAPE];

struct Block {
    all: Range<usize>,
    name: Range<usize>,
    body: Range<usize>,
}

/// A name is one word. Only the last call may be left open.
fn blocks(text: &str) -> impl Iterator<Item = Block> {
    const OPENER: &str = "<start_function_call>call:";
    const CLOSER: &str = "}<end_function_call>";
    let mut at = 0;
    text.match_indices(OPENER).filter_map(move |(opener, _)| {
        let first = Some(opener + OPENER.len()).filter(|_| opener >= at)?;
        let name = first..first + text[first..].find(|it: char| !it.is_alphanumeric() && it != '_')?;
        let start = (!name.is_empty() && text[name.end..].starts_with('{')).then_some(name.end + 1)?;
        let end = text[start..].find(CLOSER).map_or(text.len(), |length| start + length);
        at = text.len().min(end + CLOSER.len());
        Some(Block { all: opener..at, name, body: start..end })
    })
}

fn json(cx: &Context, name: &str, text: &Text, values: &Values, log: &mut Log) -> Text {
    let mut arguments = Arguments::of(cx, name);
    for member in &values.members {
        let raw = without(&text.slice(member.source.clone()), &[ESCAPE]);
        arguments.add(&text.slice(member.key.clone()), &raw, |_, _, _| member.value.clone(), log);
    }
    arguments.json()
}

fn read_block(cx: &Context, text: &Text, block: &Block, log: &mut Log) -> Text {
    let mut values = Values::new(block.body.start);
    values.read(&text[..block.body.end], true);
    let end = values.members.last().map_or(block.body.start, |last| last.source.end);
    lose(Rule::ArgumentDropped, text, end..block.body.end, &[",", "}"], log);
    json(cx, &text[block.name.clone()], text, &values, log)
}

pub(super) fn whole(cx: &Context, text: &Text, log: &mut Log) -> Option<Message> {
    let blocks: Vec<_> = blocks(text).collect();
    let start = text.find(TAG[0]).filter(|_| !blocks.is_empty())?;
    lose_between(text, gaps(start..text.len(), blocks.iter().map(|block| block.all.clone())), TAG, &MARKERS, log);
    let calls = blocks.iter().map(|block| call(0, text.slice(block.name.clone()), read_block(cx, text, block, log)));
    Some(message(stripped(&text.slice(..start)), calls))
}

/// The stream tells where it is by counting markers, and sends each argument when it is complete.
#[derive(Default)]
pub(super) struct Counted {
    marks: Marks,
    /// How far the text has been let through. What may be the start of a marker waits.
    at: usize,
    /// The openers and the closers so far, and where the last of each ends.
    counts: [usize; 2],
    ends: [usize; 2],
    noticed: usize,
    name: Option<Text>,
    values: Option<Values>,
    /// The arguments as they were last written, and the number of members that gave them.
    json: (Text, usize),
    sent: Sent,
}

impl Counted {
    fn send(&mut self, json: Text, is_final: bool) -> Option<Message> {
        let sketch = Sketch::loose(json.to_string());
        let piece = self.sent.send(&sketch, json.len() - usize::from(!is_final), json.source(..));
        self.json.0 = json;
        (!piece.is_empty()).then(|| only(more(self.noticed - 1, piece)))
    }

    /// The parser reads text that has waited twice, in the chunk that lets it through.
    fn doubled(&self, step: Step, released: usize) -> Option<Text> {
        (released < step.from.min(self.at)).then(|| {
            let mut doubled = step.text.slice(..step.from);
            doubled.push_slice(step.text, released..self.at);
            doubled
        })
    }

    fn close(&mut self, cx: &Context, step: Step, released: usize, log: &mut Log) -> Option<Message> {
        let index = self.noticed.checked_sub(1)?;
        let read = |text: &Text, log: &mut Log| {
            let block = blocks(text).nth(index).filter(|block| block.body.end < block.all.end);
            block.map_or(Text::made("{}"), |block| read_block(cx, text, &block, log))
        };
        let doubled = self.doubled(step, released).map(|doubled| read(&doubled, &mut Log::default()));
        let json = spoilt(read(step.text, log), doubled, step.text.source(released.min(step.from)..step.from), log);
        (self.name.is_some() || json.as_str() != "{}").then(|| self.send(json, true))?
    }

    fn follow(&mut self, cx: &Context, step: Step, released: usize, log: &mut Log) -> Option<Message> {
        let (text, seen) = (step.text, &step.text[..self.at.max(step.from)]);
        let first = seen.len() - seen.get(self.ends[0]..)?.strip_prefix("call:")?.len();
        let brace = self.marks.find(seen, "{", first)?;
        let Some(name) = &self.name else {
            self.name = Some(text.slice(first..brace)).filter(|name| !name.is_empty());
            return Some(only(opening(self.noticed.checked_sub(1)?, self.name.clone()?)));
        };
        let values = self.values.get_or_insert_with(|| Values::new(brace + 1)).read(seen, false);
        let (name, count) = (name.clone(), values.members.len());
        (count > self.json.1).then_some(())?;
        let read_doubled =
            |it: Text| json(cx, &name, &it, Values::new(brace + 1).read(&it, false), &mut Log::default());
        let doubled = self.doubled(step, released).map(read_doubled);
        self.json.1 = if doubled.is_none() { count } else { self.json.1 };
        let json = spoilt(
            json(cx, &name, text, self.values.as_ref()?, log),
            doubled,
            text.source(released.min(step.from)..step.from),
            log,
        );
        (json.as_str() != "{}").then_some(())?;
        self.send(json, false)
    }
}

/// The arguments from the doubled text, if there is one, with a strike on `held` if they differ for it.
fn spoilt(json: Text, doubled: Option<Text>, held: Span, log: &mut Log) -> Text {
    doubled
        .filter(|doubled| doubled.as_str() != json.as_str())
        .inspect(|_| log.strike(Rule::HeldTextDoubled, held))
        .unwrap_or(json)
}

impl Stream for Counted {
    fn step(&mut self, cx: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        let (text, released, before) = (step.text, self.at, self.counts);
        let new = content_to(text, &mut self.at, text.len() - overlap(&text[released..], &TAG));
        for (n, marker) in TAG.into_iter().enumerate() {
            while let Some(end) = self.marks.after(text, marker, self.ends[n]) {
                (self.counts[n], self.ends[n]) = (self.counts[n] + 1, end);
            }
        }
        let ([opened, closed], opens, closes) = (self.counts, self.counts[0] > before[0], self.counts[1] > before[1]);
        if opens && closes && self.ends[0] < self.ends[1] {
            log.strike(Rule::CallInOneChunk, text.source(self.ends[0] - TAG[0].len()..self.ends[1]));
        }
        let reply = match () {
            () if opened > closed && opens => {
                let closing = closes.then(|| self.close(cx, step, released, log)).flatten();
                (self.name, self.values, self.json, self.sent) = (None, None, (Text::made("{}"), 0), Sent::default());
                self.noticed += 1;
                closing
            }
            () if opened > closed => self.follow(cx, step, released, log),
            () if opened > 0 && closes => self.close(cx, step, released, log),
            () => Some(Message::content(new)),
        };
        Ok(reply.unwrap_or_default())
    }

    fn unsent(&mut self, _: &Text) -> Text {
        self.sent.rest_of(&self.json.0)
    }

    fn finish(&mut self, _: &Context, text: &Text, log: &mut Log) -> Message {
        if self.counts[0] > self.counts[1] {
            let read = self.values.as_ref().and_then(|values| values.members.last()).map(|last| last.source.end);
            lose(Rule::ArgumentDropped, text, read.unwrap_or(0).max(self.ends[0])..text.len(), &[",", "}"], log);
        } else {
            lose(Rule::HeldTextLost, text, self.at..text.len(), &[], log);
        }
        Message::default()
    }
}
