//! Finds each part of the request in the prompt.
//!
//! A template is a program, so nothing here reads it. Messages are rendered again with invisible marks in them, and a
//! tool is rendered once and twice, which shows what text is its own.

use std::collections::HashMap;
use std::ops::Range;

use maskscope_vocab::{TokenId, Vocabulary};
use serde_json::{Value, json};

use crate::conversation::reasoning_field;
use crate::template::{list, question};
use crate::{Span, SpanKind, Template};

/// A mark is a span's number between these two noncharacters.
const MARK: [char; 2] = ['\u{FDD0}', '\u{FDD1}'];

/// The spans in the prompt's order, and the parts that the template is known not to print.
pub(crate) fn locate(template: &Template<'_>, request: &Value, text: &str) -> (Vec<Span>, Vec<Span>) {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    let mut from = 0;
    for (index, tool) in template.tools(request).iter().enumerate() {
        let span = span(SpanKind::Tool, &tool["function"]["name"], format!("/tools/{index}"));
        let Some(own) = tool_text(template, tool) else { continue };
        let at = text[from..].find(&own).map(|at| from + at).or_else(|| text.find(&own));
        match at.filter(|_| !own.is_empty()) {
            Some(at) => {
                from = at + own.len();
                found.push(Span { bytes: at..from, ..span });
            }
            None if own.is_empty() || !text.contains(&span.label) => missing.push(span),
            None => {}
        }
    }
    locate_messages(template, request, text, &mut found, &mut missing);
    found.sort_by_key(|span| span.bytes.start);
    let mut end = 0;
    found.retain_mut(|span| {
        span.bytes.start = span.bytes.start.max(end);
        end = end.max(span.bytes.end);
        !span.bytes.is_empty()
    });
    (found, missing)
}

/// The text that a second copy of the tool repeats. Empty if the template prints no tools.
pub(crate) fn tool_text(template: &Template<'_>, tool: &Value) -> Option<String> {
    let once = template.probe(&[question()], std::slice::from_ref(tool), true)?;
    let twice = template.probe(&[question()], &[tool.clone(), tool.clone()], true)?;
    let period = twice.len().saturating_sub(once.len());
    let repeated = once.get(once.len() - common_suffix(&once, &twice)..common_prefix(&once, &twice));
    let mut own = repeated.filter(|_| period > 0).unwrap_or_default();
    // The text around the tools may start or end as a tool does, and is then taken in by accident.
    if own.len() > period {
        let excess = own.len() - period;
        own = own.split_once('\n').filter(|(first, _)| first.len() <= excess).map_or(own, |(_, rest)| rest);
        own = own.rsplit_once('\n').filter(|(_, last)| last.len() < excess).map_or(own, |(rest, _)| rest);
        own = own.trim_end_matches(['<', '|']);
    }
    Some(own.trim().to_owned())
}

fn locate_messages(
    template: &Template<'_>,
    request: &Value,
    text: &str,
    found: &mut Vec<Span>,
    missing: &mut Vec<Span>,
) {
    let mut messages = list(&request["messages"]).to_vec();
    let mut parts = Vec::new();
    for (index, message) in messages.iter_mut().enumerate() {
        mark_message(message, &format!("/messages/{index}"), &mut parts);
    }
    let Ok(marked) = template.render(&messages, template.tools(request)) else { return };
    let (unmarked, marks) = take_marks(&marked);
    // Marks can change what a template does. Offsets still hold before and after the text that changed.
    let (head, tail) = (common_prefix(&unmarked, text), common_suffix(&unmarked, text));
    let in_text = |at: usize| match unmarked.len() - at {
        _ if at <= head => Some(at),
        rest => (rest <= tail).then(|| text.len() - rest),
    };
    for (number, mut span) in parts.into_iter().enumerate() {
        let Some(marks) = marks.get(&number) else {
            missing.extend((unmarked == text).then_some(span));
            continue;
        };
        let (first, last) = (in_text(marks[0]), in_text(marks[marks.len() - 1]));
        let call = request.pointer(&span.pointer).filter(|_| span.kind == SpanKind::Call);
        span.bytes = match (first, last, call) {
            (Some(name), _, Some(call)) => around_name(template, call, text, name),
            (Some(first), Some(last), None) => first..last,
            _ => continue,
        };
        found.push(span);
    }
}

fn mark_message(message: &mut Value, pointer: &str, parts: &mut Vec<Span>) {
    let role = message["role"].clone();
    if let Some(field) = reasoning_field(message)
        && mark(&mut message[field], parts.len())
    {
        parts.push(span(SpanKind::Reasoning, &role, format!("{pointer}/{field}")));
    }
    let texts: Vec<&mut Value> = match message.get_mut("content") {
        Some(Value::Array(parts)) => parts
            .iter_mut()
            .filter_map(|part| if part.is_string() { Some(part) } else { part.get_mut("text") })
            .collect(),
        text => text.into_iter().collect(),
    };
    if texts.into_iter().fold(false, |any, text| any | mark(text, parts.len())) {
        parts.push(span(SpanKind::Message, &role, pointer.to_owned()));
    }
    let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut).filter(|_| role == "assistant");
    for (index, call) in calls.into_iter().flatten().enumerate() {
        let part = span(SpanKind::Call, &call["function"]["name"], format!("{pointer}/tool_calls/{index}"));
        if call.pointer_mut("/function/name").is_some_and(|name| mark(name, parts.len())) {
            parts.push(part);
        }
    }
}

/// Marks both ends of a text, inside any whitespace, which templates trim.
fn mark(value: &mut Value, number: usize) -> bool {
    let Some(text) = value.as_str().filter(|text| !text.trim().is_empty()) else { return false };
    let (start, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
    let mark = format!("{}{number}{}", MARK[0], MARK[1]);
    *value = [&text[..start], &text[start..end], &text[end..]].join(&mark).into();
    true
}

/// The text without marks, and the offsets in it of each number's marks.
fn take_marks(marked: &str) -> (String, HashMap<usize, Vec<usize>>) {
    let mut pieces = marked.split(MARK[0]);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    let mut marks: HashMap<usize, Vec<usize>> = HashMap::new();
    for piece in pieces {
        match piece.split_once(MARK[1]).and_then(|(number, rest)| Some((number.parse().ok()?, rest))) {
            Some((number, rest)) => {
                marks.entry(number).or_default().push(text.len());
                text.push_str(rest);
            }
            None => text.extend([MARK[0].to_string().as_str(), piece]),
        }
    }
    (text, marks)
}

/// Grows the span of a call's name at `at` for as long as the prompt agrees with a turn of that call alone.
fn around_name(template: &Template<'_>, call: &Value, text: &str, at: usize) -> Range<usize> {
    let name = call["function"]["name"].as_str().unwrap_or_default();
    let turn = template.turn(&json!({"role": "assistant", "tool_calls": [call]})).unwrap_or_else(|| name.to_owned());
    let agreeing = turn.match_indices(name).take(8).map(|(within, _)| {
        at - common_suffix(&turn[..within], &text[..at])..at + common_prefix(&turn[within..], &text[at..])
    });
    let range = agreeing.max_by_key(Range::len).unwrap_or(at..at);
    // What precedes a call in that turn, such as empty reasoning, may end as the text before it does here.
    let start = text[range.start..at].rfind("think>").map_or(range.start, |end| range.start + end + "think>".len());
    range.end - text[start..range.end].trim_start().len()..range.end
}

/// Fills in each span's cost.
pub(crate) fn count_tokens(spans: &mut [Span], text: &str, tokens: &[TokenId], vocabulary: &Vocabulary) {
    let (mut starts, mut end) = (Vec::with_capacity(tokens.len()), 0);
    for &token in tokens {
        starts.push(end);
        end += vocabulary.bytes(token).len();
    }
    for span in spans {
        let before = |offset| starts.partition_point(|&start| start < offset);
        span.tokens = match end == text.len() {
            true => Some(before(span.bytes.end) - before(span.bytes.start)),
            // The tokenizer normalises text, so its tokens do not line up with the prompt's bytes.
            false => vocabulary.encode_continuation(&text[span.bytes.clone()]).ok().map(|tokens| tokens.len()),
        };
    }
}

fn span(kind: SpanKind, label: &Value, pointer: String) -> Span {
    Span { kind, label: label.as_str().unwrap_or_default().to_owned(), pointer, bytes: 0..0, tokens: None }
}

/// The length in bytes of the characters that both texts start with.
pub(crate) fn common_prefix(a: &str, b: &str) -> usize {
    a.floor_char_boundary(a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count())
}

fn common_suffix(a: &str, b: &str) -> usize {
    let shared = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    a.len() - a.ceil_char_boundary(a.len() - shared)
}
