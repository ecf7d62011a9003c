//! YAML to [`Node`] trees. Only [`Reader::with_yaml`](crate::Reader::with_yaml) leads here, so that a program that
//! never calls it does not carry the parser.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

use crate::error::Fault;
use crate::limits::MAX_NESTING;
use crate::syntax::expression::measure;
use crate::tree::{Kind, Node};
use crate::{Span, syntax};

/// How many values aliases may stand for in all. Each is a copy, so a few lines could fill any memory.
const MAX_COPIES: usize = 100_000;

/// Whether a line is surely YAML's: `key: value`, `key:` or `---`.
pub(crate) fn is_yaml_line(line: &str) -> bool {
    let line = line.trim().trim_start_matches("- ");
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    line == "---"
        || line
            .split_once(':')
            .is_some_and(|(key, value)| is_key(key) && (value.is_empty() || value.starts_with(char::is_whitespace)))
}

/// One tree for each document in `span`. A node's span is the line that it starts on.
pub(crate) fn parse(text: &str, span: &Span) -> Result<Vec<Node>, Fault> {
    // The span starts at the first word, and YAML needs that line's indentation too.
    let start = text[..span.start].trim_end_matches([' ', '\u{a0}']).len();
    let source = &text[start..span.end];
    let lines: Vec<_> = source.lines().map(|line| syntax::span_in(text, line.trim())).collect();
    let line = |number: usize| lines.get(number.saturating_sub(1)).cloned().unwrap_or(span.end..span.end);
    let (mut documents, mut anchors, mut copies) = (Vec::new(), HashMap::<usize, Node>::new(), 0);
    // Each open collection, with its anchor. A mapping's keys and values alternate.
    let mut open: Vec<(Span, usize, Vec<Node>)> = Vec::new();
    // A web page's no-break spaces would silently join a key and its value.
    for event in Parser::new_from_str(&source.replace('\u{a0}', " ")) {
        let (event, place) = event.map_err(|error| {
            let span = line(error.marker().line());
            let help = if source.contains("{{") { "; for a Helm chart, paste what `helm template` prints" } else { "" };
            Fault::new(span, format!("this YAML cannot be read: {}{help}", error.info()))
        })?;
        let span = line(place.start.line());
        let too_much = || Fault::past_limit(span.clone(), "this YAML nests or repeats more than can be read");
        let (node, anchor) = match event {
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() >= MAX_NESTING => return Err(too_much()),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((span, anchor, Vec::new()));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some((span, anchor, children)) = open.pop() else { continue };
                let kind = if event == Event::MappingEnd { mapping(children) } else { Kind::Array(children) };
                (Node::implied(&span, kind), anchor)
            }
            Event::Scalar(text, style, anchor, _) => (Node::implied(&span, Kind::Scalar(scalar(&text, style))), anchor),
            Event::Alias(anchor) => (anchors.get(&anchor).ok_or_else(too_much)?.clone(), usize::MAX),
            _ => continue,
        };
        if anchor != 0 {
            let (size, height) = measure(&node);
            copies += size;
            if copies > MAX_COPIES || open.len() + height > MAX_NESTING {
                return Err(too_much());
            }
            anchors.insert(anchor, node.clone());
        }
        open.last_mut().map_or(&mut documents, |(_, _, children)| children).push(node);
    }
    Ok(documents)
}

/// A number stays text unless it is spelled back the same, since the tag `0.30` is not `0.3`.
fn scalar(text: &str, style: ScalarStyle) -> Value {
    match text.to_ascii_lowercase().as_str() {
        _ if style != ScalarStyle::Plain => text.into(),
        "" | "~" | "null" => Value::Null,
        "true" | "yes" | "on" => true.into(),
        "false" | "no" | "off" => false.into(),
        _ => text
            .parse()
            .ok()
            .filter(|number: &serde_json::Number| number.to_string() == text)
            .map_or(text.into(), Value::Number),
    }
}

/// The members that `<<` merges in give way to the mapping's own.
fn mapping(children: Vec<Node>) -> Kind {
    let (mut merged, mut own) = (Vec::new(), Vec::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        match key.as_str() {
            Some("<<") => {
                let sources = value.items().unwrap_or(std::slice::from_ref(&value));
                merged.extend(sources.iter().rev().flat_map(Node::members).cloned());
            }
            _ => own.push((key.plain_text(), value)),
        }
    }
    merged.append(&mut own);
    Kind::object(merged)
}
