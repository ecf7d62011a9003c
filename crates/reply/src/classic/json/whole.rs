//! Where each parser looks for call objects in a whole output, and what it keeps as content.

use std::ops::Range;

use super::object::{Object, PLAIN, Shape, all_or_none, ends_early};
use super::{GIGACHAT_MARKERS, GIGACHAT_OPENERS, GRANITE_OPENER, INTERNLM_MARKERS, INTERNLM_OPENER, TAG};
use crate::Rule;
use crate::classic::cut::{call, gaps, joined, lose, lose_between, message};
use crate::classic::search::Piece::{self, Is, Space, Until};
use crate::classic::search::{first_hit, hits};
use crate::python::{self, Value};
use crate::seam::{Crash, Log, Message, Outcome, Text};

/// Each stretch from an opener to the next closer, or to the end, and its inside.
fn blocks<'a>(text: &'a str, [opener, closer]: [&str; 2]) -> (Vec<Range<usize>>, Vec<&'a str>) {
    let mut at = 0;
    let next = || {
        let start = at + text[at..].find(opener)?;
        let rest = &text[start + opener.len()..];
        let (body, after) = rest.split_once(closer).unwrap_or((rest, ""));
        at = text.len() - after.len();
        Some((start..at, body))
    };
    std::iter::from_fn(next).unzip()
}

pub(super) fn tagged(tag: [&str; 2], text: &Text, log: &mut Log) -> Option<Message> {
    let (blocks, bodies) = blocks(text, tag);
    let start = blocks.first()?.start;
    let calls = all_or_none(text, &bodies, |object| object.call(PLAIN), log)?;
    lose_between(text, gaps(start..text.len(), blocks), tag, &tag, log);
    Some(message(text.slice(..start), calls))
}

pub(super) const GRANITE_4_SHAPE: Shape =
    Shape { passes_string: true, accepts: |value| *value != Value::Null, ..PLAIN };

/// Its markers must alternate, and all text around the calls is content.
pub(super) fn granite_4(text: &Text, log: &mut Log) -> Option<Message> {
    let (blocks, bodies) = blocks(text, TAG);
    let calls = all_or_none(text, &bodies, |object| object.call(GRANITE_4_SHAPE), log)?;
    let alternate = TAG.iter().all(|marker| text.matches(marker).count() == calls.len());
    (alternate && !calls.is_empty()).then(|| message(joined(text, gaps(0..text.len(), blocks)), calls))
}

pub(super) fn ernie(text: &Text, log: &mut Log) -> Option<Message> {
    const BLOCK: &[Piece] = &[Is(TAG[0]), Space, Is("{"), Until("}"), Space, Is(TAG[1])];
    let start = text.find(TAG[0])?;
    let blocks: Vec<_> = hits(text, start..text.len(), BLOCK).collect();
    let bodies: Vec<_> = blocks.iter().map(|block| &text[block.part(0).start - 1..=block.part(0).end]).collect();
    let read = |object: Object| {
        let name = if object.get("name").is_some() { object.name()? } else { Text::default() };
        Some(call(0, name, object.arguments(Shape { may_omit: true, ..PLAIN })?))
    };
    let calls = all_or_none(text, &bodies, read, log)?;
    lose_between(text, gaps(start..text.len(), blocks.into_iter().map(|block| block.all)), TAG, &TAG, log);
    Some(message(text.part(text[..start].trim_end_matches('\n')), calls))
}

pub(super) fn granite_20b<'a>(text: &'a Text, log: &mut Log) -> Option<Message> {
    let (content, rest) = text.split_once(GRANITE_OPENER)?;
    let split = |part: &'a str| part.split_at(python::loads_start(part).map_or(part.len(), |read| read.1));
    let (bodies, tails): (Vec<_>, Vec<_>) = rest.split(GRANITE_OPENER).map(python::lstrip).map(split).unzip();
    let calls = all_or_none(text, &bodies, |object| object.call(PLAIN), log)?;
    tails.into_iter().for_each(|tail| lose(Rule::TextDropped, text, text.range_of(tail), &[], log));
    Some(message(text.part(content), calls))
}

/// The list ends at its first `]`, wherever that stands.
pub(super) fn phi_4(text: &Text, log: &mut Log) -> Option<Message> {
    let found = first_hit(text, 0, &[Is("functools["), Until("]")])?;
    let start = found.part(0).start - 1;
    let list = &text[start..found.all.end];
    let mut calls = Vec::new();
    if python::loads(list).is_ok() {
        let shape = Shape { keys: &["arguments", "parameters"], ..PLAIN };
        calls = all_or_none(text, &python::parts(list), |object| object.call(shape), log)?;
        lose(Rule::TextDropped, text, found.all.end..text.len(), &[], log);
    } else {
        let rule = if python::loads_start(&text[start..]).is_ok() { Rule::CloserInValue } else { Rule::CallDropped };
        log.strike(rule, text.source(start..));
    }
    lose(Rule::TextDropped, text, 0..found.all.start, &[], log);
    Some(message(Text::default(), calls))
}

pub(super) fn second_action() -> Crash {
    Crash("The parser fails on a second call in one output.".to_owned())
}

pub(super) fn internlm(text: &Text, log: &mut Log) -> Outcome<Option<Message>> {
    let Some((content, action)) = text.split_once(INTERNLM_OPENER) else { return Ok(None) };
    if action.contains(INTERNLM_OPENER) {
        return Err(second_action());
    }
    let (body, tail) = action.split_once(INTERNLM_MARKERS[2]).unwrap_or((action, ""));
    let body = &body[body.find('{').unwrap_or(body.len())..];
    let shape = Shape { keys: &["parameters", "arguments"], may_omit: true, ..PLAIN };
    let Some(call) = Object::read(text, body).and_then(|object| object.call(shape)) else {
        if ends_early(text, body) {
            log.strike(Rule::CloserInValue, text.source_of(body));
        }
        return Err(Crash("The parser fails on a call that is not a JSON object with a name.".to_owned()));
    };
    lose(Rule::TextDropped, text, text.range_of(tail), &INTERNLM_MARKERS, log);
    Ok(Some(message(text.part(content), [call])))
}

/// Where the first of some markers starts and ends.
pub(super) fn earliest(text: &str, markers: &[&str]) -> Option<Range<usize>> {
    markers.iter().filter_map(|marker| text.find(marker).map(|at| at..at + marker.len())).min_by_key(|it| it.start)
}

/// One call, which runs to the end of the output.
pub(super) fn gigachat(text: &Text, log: &mut Log) -> Option<Message> {
    let output = python::rstrip(text).strip_suffix("</s>").unwrap_or(text);
    let body = &output[earliest(output, &GIGACHAT_OPENERS)?.end..];
    let shape = Shape { accepts: |value| matches!(value, Value::Dict(_)), ..PLAIN };
    let Some(call) = python::loads_lax(body).ok().and_then(|_| Object::of_valid(text, body)?.call(shape)) else {
        log.strike(Rule::CallAsText, text.source_of(body));
        return None;
    };
    let content = earliest(output, &GIGACHAT_MARKERS[..2]).map_or(output, |marker| &output[..marker.start]);
    Some(message(text.part(content), [call]))
}
