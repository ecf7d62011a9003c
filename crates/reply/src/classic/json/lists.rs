//! Finding a JSON list of calls in free text, as xLAM and Hunyuan A13B do.

use std::ops::Range;

use super::LIST_TAG;
use super::object::{Object, PLAIN, Shape, ends_early};
use crate::Rule;
use crate::classic::cut::{gaps, joined, lose, message, strip_range, stripped};
use crate::classic::search::Piece::{self, Is, Until};
use crate::classic::search::{Marks, Search, hits};
use crate::python::{self, PartialJson, Value};
use crate::seam::{Call, Log, Message, Text};

pub(super) const FENCE: &str = "```";
pub(super) const LINE_OPENER: &str = "[TOOL_CALLS]";

/// What may wrap xLAM's list, in the order in which it tries them.
const WRAPPERS: [&[Piece]; 3] =
    [&[Is(FENCE), Until(FENCE)], &[Is(LINE_OPENER), Until("\n")], &[Is("<tool_call>"), Until("</tool_call>")]];

/// Items without both keys are passed over, and an item with values of the wrong type spoils all.
fn calls(text: &Text, list: &str, log: &mut Log) -> Option<Vec<Call>> {
    const SHAPE: Shape =
        Shape { passes_string: true, accepts: |it| matches!(it, Value::Dict(_) | Value::Str(_)), ..PLAIN };
    matches!(python::loads(list), Ok(Value::List(_))).then_some(())?;
    let (mut calls, mut skipped) = (Vec::new(), Vec::new());
    for item in python::parts(list) {
        match Object::of_valid(text, item).filter(|it| it.get("name").and(it.get("arguments")).is_some()) {
            Some(object) => calls.push(object.call(SHAPE)?),
            None => skipped.push(item),
        }
    }
    (!calls.is_empty()).then(|| {
        skipped.into_iter().for_each(|item| log.strike(Rule::CallDropped, text.source_of(item)));
        calls
    })
}

pub(super) fn hunyuan(text: &Text, log: &mut Log) -> Option<Message> {
    let thoughts: Vec<_> = hits(text, 0..text.len(), &[Is("<think>"), Until("</think>")]).collect();
    for block in hits(text, 0..text.len(), &[Is(LIST_TAG[0]), Until(LIST_TAG[1])]) {
        let thought = thoughts[..thoughts.partition_point(|it| it.all.start < block.all.start)].last();
        let list = &text[strip_range(text, block.part(0))];
        if thought.is_none_or(|it| it.all.end <= block.all.end) && python::loads(list).is_ok() {
            let calls = calls(text, list, log)?;
            let rule =
                if text[block.all.end..].contains(LIST_TAG[0]) { Rule::OnlyFirstRead } else { Rule::TextDropped };
            lose(rule, text, block.all.end..text.len(), &[], log);
            return Some(message(text.slice(..block.all.start), calls));
        } else if ends_early(text, list) {
            log.strike(Rule::CloserInValue, text.source_of(list));
        }
    }
    None
}

pub(super) fn xlam(text: &Text, log: &mut Log) -> Option<Message> {
    let (place, list) = Places::default().find(text).unwrap_or((Place::AfterThought(0), 0..text.len()));
    let Some(calls) = calls(text, &text[list.clone()], log) else {
        if text.contains("\"name\"") && text.contains("\"arguments\"") {
            log.strike(Rule::CallAsText, text.source(list));
        }
        return None;
    };
    let content = match place {
        Place::AfterThought(end) => text.slice(..end),
        Place::Wrapped(1) => {
            let line = |(at, _)| at..text[at..].find('\n').map_or(text.len(), |length| at + length);
            joined(text, gaps(0..text.len(), text.match_indices(LINE_OPENER).map(line)))
        }
        Place::Wrapped(n) => joined(text, gaps(0..text.len(), hits(text, 0..text.len(), WRAPPERS[n]).map(|it| it.all))),
    };
    Some(message(stripped(&content), calls))
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// Where `</think>` ends.
    AfterThought(usize),
    Wrapped(usize),
}

/// Follows the places where xLAM looks for JSON, in a growing text.
#[derive(Default)]
pub(super) struct Places {
    marks: Marks,
    after_thought: Option<(PartialJson, Wrapped)>,
    anywhere: Option<Wrapped>,
}

impl Places {
    pub(super) fn find(&mut self, text: &str) -> Option<(Place, Range<usize>)> {
        if let Some(end) = self.marks.after(text, "</think>", 0) {
            let (json, wrapped) = self.after_thought.get_or_insert_with(|| (PartialJson::new(end), Wrapped::new(end)));
            let bare = json.read(text).value_end().filter(|_| json.is_whole()).map(|to| strip_range(text, end..to));
            if let Some(list) = bare.or_else(|| Some(wrapped.find(text)?.1)) {
                return Some((Place::AfterThought(end), list));
            }
        }
        self.anywhere.get_or_insert_with(|| Wrapped::new(0)).find(text).map(|(n, list)| (Place::Wrapped(n), list))
    }
}

struct Wrapped {
    searches: [Search; 3],
    found: [Option<Range<usize>>; 3],
    /// A last line, which counts without its line break.
    line: (usize, PartialJson),
}

impl Wrapped {
    fn new(from: usize) -> Self {
        Self { searches: WRAPPERS.map(|it| Search::new(it, from)), found: Default::default(), line: Default::default() }
    }

    fn find(&mut self, text: &str) -> Option<(usize, Range<usize>)> {
        for (n, (search, found)) in self.searches.iter_mut().zip(&mut self.found).enumerate() {
            while found.is_none()
                && let Some(hit) = search.next(text)
            {
                let inside = if n == 0 { unlabelled(text, hit.part(0)) } else { hit.part(0) };
                *found = python::loads(&text[inside.clone()]).is_ok().then_some(inside);
            }
            if found.is_some() {
                return found.clone().map(|list| (n, list));
            }
            if n == 1 && text[search.start()..].starts_with(LINE_OPENER) {
                let start = search.start() + LINE_OPENER.len();
                if self.line.0 != start {
                    self.line = (start, PartialJson::new(start));
                }
                if self.line.1.read(text).is_whole() {
                    return Some((n, start..text.len()));
                }
            }
        }
        None
    }
}

/// The inside of a code block, without `json` and the whitespace after it.
pub(super) fn unlabelled(text: &str, inside: Range<usize>) -> Range<usize> {
    let all = &text[inside.clone()];
    inside.end - python::lstrip(all.strip_prefix("json").unwrap_or(all)).len()..inside.end
}
