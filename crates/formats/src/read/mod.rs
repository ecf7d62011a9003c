//! Finds the calls or the answer in a model's output, whatever the grammar said of it.
//!
//! This reader forgives stray text and whitespace. It is no model of vLLM's parsers.

mod cursor;
mod elements;
mod envelope;

use std::ops::Range;

use serde_json::Value;

use crate::family::harmony;
use crate::syntax::{Arguments, INDEX, Syntax, escape_attribute};
use crate::{Markup, Tool};
use cursor::Cursor;

/// How far past its opener a call's name may end.
const MAX_UNKNOWN_NAME: usize = 256;

/// One call, whole or not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// `None` if the call breaks off or goes wrong before its name ends.
    pub name: Option<String>,
    /// The index of the declared tool of that name.
    pub tool: Option<usize>,
    pub span: Range<usize>,
    pub arguments_span: Range<usize>,
    pub arguments: Written,
}

/// Arguments or an answer, as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    Value(Value),
    /// Complete, but broken, with the reason.
    Malformed(String),
    /// The output ends first.
    Unfinished,
}

impl Written {
    /// `text` as one JSON value.
    pub fn json(text: &str) -> Self {
        match serde_json::from_str(text) {
            Ok(value) => Self::Value(value),
            Err(error) if error.is_eof() => Self::Unfinished,
            Err(error) => Self::Malformed(error.to_string()),
        }
    }

    /// Whether it nests past the JSON parser's 128 levels. It may well be valid, so a schema has no verdict on it.
    pub fn is_too_deep(&self) -> bool {
        matches!(self, Self::Malformed(reason) if reason.contains("recursion limit"))
    }
}

impl Markup {
    /// The calls in `output` from the byte `start` on. Spans count from the start of `output`.
    pub fn read_calls(self, output: &str, start: usize, tools: &[Tool]) -> Vec<Call> {
        let cursor = Cursor::new(output, start);
        match self {
            _ if tools.is_empty() => Vec::new(),
            Self::Family(family) => Marked { syntax: &family.syntax, tools }.calls(cursor),
            Self::Json { .. } => envelope::scan(cursor, tools),
            Self::Arguments { tool, .. } => {
                let (name, span) = (tools.get(tool).map(|tool| tool.name.clone()), start..output.len());
                let arguments = Written::json(&output[start..]);
                vec![Call { name, tool: Some(tool), span: span.clone(), arguments_span: span, arguments }]
            }
        }
    }

    /// The bytes of `output` that are meant for the user, calls included. `start` is where reasoning has ended.
    pub fn reply_span(self, output: &str, start: usize) -> Option<Range<usize>> {
        if self.has_channels() { final_message(output) } else { Some(start..output.len()) }
    }

    /// The text of `span` outside `calls` and the markers around them, trimmed.
    pub fn prose(self, output: &str, span: Range<usize>, calls: &[Call]) -> String {
        let mut prose = String::new();
        let mut at = span.start;
        for call in calls.iter().filter(|call| span.contains(&call.span.start)) {
            prose.push_str(&output[at.min(call.span.start)..call.span.start]);
            at = call.span.end.min(span.end);
        }
        prose.push_str(&output[at..span.end]);
        let markers =
            self.syntax().into_iter().flat_map(|syntax| [syntax.prefix, syntax.section_begin, syntax.section_end]);
        let markers = markers.map(str::trim).filter(|marker| !marker.is_empty() && !calls.is_empty());
        markers.fold(prose, |prose, marker| prose.replace(marker, "")).trim().to_owned()
    }
}

/// Reads calls in a family's own format.
struct Marked<'a> {
    syntax: &'static Syntax,
    tools: &'a [Tool],
}

impl Marked<'_> {
    fn calls(&self, mut cursor: Cursor) -> Vec<Call> {
        let syntax = self.syntax;
        let mut calls = Vec::new();
        while let Some(start) = cursor.seek_loosely(syntax.opener) {
            let after_opener = cursor;
            if matches!(syntax.arguments, Arguments::Enveloped) {
                let brace = if syntax.opener.starts_with('{') { cursor.at(start) } else { cursor };
                if let Some(mut call) = envelope::call(brace, self.tools) {
                    cursor = cursor.at(call.span.end);
                    if !cursor.eat(&syntax.call_end[1..]) && cursor.is_prefix_of(&syntax.call_end[1..]) {
                        call.arguments = Written::Unfinished;
                    }
                    calls.push(Call { span: start..cursor.offset(), ..call });
                    continue;
                }
            }
            match self.call(&mut cursor, start) {
                // Llama's opener is also how plenty of ordinary JSON begins.
                call if call.name.is_none() && syntax.opener.starts_with('{') => cursor = after_opener,
                call => calls.push(call),
            }
        }
        calls
    }

    /// The call whose opener `cursor` has just passed.
    fn call(&self, cursor: &mut Cursor, start: usize) -> Call {
        let syntax = self.syntax;
        let rest_of_opening = syntax.before_name.split_once(syntax.opener).map_or("", |(_, rest)| rest);
        let name = if cursor.eat(rest_of_opening) { self.name(cursor) } else { None };
        let tool = name.as_deref().and_then(|name| find_tool(self.tools, name));
        let arguments_start = cursor.offset();
        let (arguments, arguments_end) = match (&name, &syntax.arguments) {
            (None, _) => {
                let closes = cursor.seek_before(syntax.call_end, syntax.opener).is_some();
                let broken = Written::Malformed("the call's header is not in the model's format".to_owned());
                (if closes { broken } else { Written::Unfinished }, cursor.offset())
            }
            (_, Arguments::Message) => message_json(cursor),
            (_, Arguments::Pairs(pairs)) => {
                let schema = tool.and_then(|tool| self.tools[tool].parameters.as_ref());
                elements::read(cursor, pairs, syntax.call_end, schema)
            }
            _ => closed_json(cursor, syntax.call_end),
        };
        Call { name, tool, span: start..cursor.offset(), arguments_span: arguments_start..arguments_end, arguments }
    }

    /// Reads a name and whatever stands between it and the arguments.
    fn name(&self, cursor: &mut Cursor) -> Option<String> {
        let syntax = self.syntax;
        let ends_name = |cursor: &mut Cursor| match syntax.after_name {
            _ if syntax.has_channels() => {
                cursor.rest().starts_with([' ', '<']) && cursor.seek_before(harmony::MESSAGE, syntax.opener).is_some()
            }
            "" => cursor.rest().trim_start().starts_with('<'),
            after_name => cursor.eat(after_name),
        };
        // Declared names come first, since they may hold the very characters that end a name.
        let known = self.tools.iter().filter_map(|tool| {
            let rest = cursor.rest();
            let escaped = || tool.name.contains(['&', '"']).then(|| escape_attribute(&tool.name));
            let escaped = escaped().filter(|spelling| rest.starts_with(spelling)).map(|spelling| spelling.len());
            let length = escaped.or(rest.starts_with(&tool.name).then_some(tool.name.len()))?;
            let mut after = cursor.at(cursor.offset() + length);
            ends_name(&mut after).then_some((after, tool))
        });
        if let Some((after, tool)) = known.max_by_key(|(_, tool)| tool.name.len()) {
            *cursor = after;
            return Some(tool.name.clone());
        }
        let rest = cursor.rest();
        for (length, next) in rest.char_indices().take(MAX_UNKNOWN_NAME) {
            let mut after = cursor.at(cursor.offset() + length);
            if length > 0 && ends_name(&mut after) {
                *cursor = after;
                return Some(rest[..length].trim().to_owned());
            }
            if matches!(next, '<' | '"' | INDEX) {
                break;
            }
        }
        None
    }
}

/// The last tool of a name wins, as in vLLM.
fn find_tool(tools: &[Tool], name: &str) -> Option<usize> {
    tools.iter().rposition(|tool| tool.name == name)
}

/// JSON followed by `end`, and where it stops. An `end` inside a string does not count.
fn closed_json(cursor: &mut Cursor, end: &str) -> (Written, usize) {
    let start = *cursor;
    let parsed = cursor.json();
    let json_end = cursor.offset();
    let problem = match parsed {
        Ok(value) if cursor.eat(end) => return (Written::Value(value), json_end),
        Ok(_) => "text follows the arguments".to_owned(),
        Err(error) => error.to_string(),
    };
    // A bare brace says nothing about where broken JSON ends, so such a call runs to the last one.
    let closed_at = match end {
        "}" => cursor.rest().trim_end().ends_with('}').then(|| cursor.finish().saturating_sub(1)),
        _ => cursor.seek_loosely(end.trim_start_matches('}')),
    };
    match closed_at {
        Some(at) => (Written::Malformed(problem), at.max(start.offset())),
        None => (Written::Unfinished, cursor.finish()),
    }
}

/// The JSON content of a Harmony message, which the end of the output also closes.
fn message_json(cursor: &mut Cursor) -> (Written, usize) {
    let span = message_span(*cursor);
    let written = match Written::json(&cursor.rest()[..span.len()]) {
        Written::Unfinished if span.len() < cursor.rest().len() => {
            Written::Malformed("the JSON is cut short".to_owned())
        }
        written => written,
    };
    *cursor = cursor.at(span.end);
    (written, span.end)
}

fn message_span(cursor: Cursor) -> Range<usize> {
    let mut past_json = cursor;
    let from = if past_json.json().is_ok() { past_json } else { cursor };
    let rest = from.rest();
    let ends_here = |tail: &str| harmony::MESSAGE_ENDS.iter().any(|end| tail.starts_with(end) || end.starts_with(tail));
    let length = rest.match_indices('<').map(|(at, _)| at).find(|&at| ends_here(&rest[at..]));
    cursor.offset()..from.offset() + length.unwrap_or(rest.len())
}

fn final_message(text: &str) -> Option<Range<usize>> {
    let mut cursor = Cursor::new(text, 0);
    // An output with no channels at all can only be meant as the reply.
    if !text.contains(harmony::MESSAGE) {
        return (!text.contains("<|channel|>")).then(|| message_span(cursor));
    }
    cursor.seek_loosely(harmony::FINAL)?;
    cursor.seek_before(harmony::MESSAGE, "to=")?;
    Some(message_span(cursor))
}
