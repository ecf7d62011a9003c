//! Finds the calls or the answer in a model's output, whatever the grammar said of it.
//!
//! This reader forgives stray text and whitespace. It is no model of vLLM's parsers.

mod cursor;
mod elements;
mod envelope;

use std::ops::Range;

use serde_json::Value;

use crate::family::harmony::{self, HARMONY};
use crate::syntax::{Arguments, INDEX, Syntax, escape_attribute};
use crate::{Decision, Tool, ToolChoice};
use cursor::Cursor;

/// How far past its opener a call's name may end.
const MAX_UNKNOWN_NAME: usize = 256;

/// What an output holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    pub calls: Vec<Call>,
    /// The bytes and value of the JSON answer, for an output without calls to a request with a JSON format.
    pub answer: Option<(Range<usize>, Written)>,
    /// The text outside reasoning, calls and their markers, trimmed.
    pub prose: String,
}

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
    /// Whether it nests past the JSON parser's 128 levels. It may well be valid, so a schema has no verdict on it.
    pub fn is_too_deep(&self) -> bool {
        matches!(self, Self::Malformed(reason) if reason.contains("recursion limit"))
    }
}

/// Something in an output that a schema in the request has a verdict on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instance<'a> {
    /// The index of the tool called, or `None` for the answer.
    pub tool: Option<usize>,
    /// `None` for a tool without parameters, which takes anything.
    pub schema: Option<&'a Value>,
    /// `None` for broken JSON.
    pub value: Option<&'a Value>,
}

impl Reading {
    /// Each complete call to a declared tool, or else the answer. With none, a schema has no verdict on the output.
    pub fn instances<'a>(&'a self, decision: &'a Decision) -> Vec<Instance<'a>> {
        let value = |written: &'a Written| if let Written::Value(value) = written { Some(value) } else { None };
        let calls = self
            .calls
            .iter()
            .filter(|call| call.arguments != Written::Unfinished && !call.arguments.is_too_deep())
            .filter_map(|call| {
                let schema = decision.tools.get(call.tool?)?.parameters.as_ref();
                Some(Instance { tool: call.tool, schema, value: value(&call.arguments) })
            });
        let answer = self.answer.iter().filter(|(_, written)| !written.is_too_deep()).map(|(_, written)| Instance {
            tool: None,
            schema: decision.answer.as_ref().and_then(|answer| answer.schema()),
            value: value(written),
        });
        calls.chain(answer).collect()
    }
}

impl Decision {
    /// Reads the calls or the answer out of `output`. Spans count its bytes.
    pub fn read(&self, output: &str) -> Reading {
        let body = self.body_of(output);
        let text = &output[..body.end];
        let calls = match (self.syntax(), self.tool_choice) {
            _ if self.tools.is_empty() => Vec::new(),
            (Some(syntax), _) => self.marked_calls(syntax, Cursor::new(text, body.start)),
            (None, ToolChoice::Named(index)) if self.json_fallback => {
                let (name, arguments) = (Some(self.tools[index].name.clone()), whole_json(&text[body.start..]));
                vec![Call { name, tool: Some(index), span: body.clone(), arguments_span: body.clone(), arguments }]
            }
            (None, _) => envelope::scan(Cursor::new(text, body.start), &self.tools),
        };
        let reply = if self.is_harmony() { final_message(text) } else { Some(body) };
        let wants_json = self.answer.as_ref().is_some_and(|answer| answer.schema().is_some());
        let answer = reply.clone().filter(|_| wants_json && calls.iter().all(|call| call.tool.is_none()));
        Reading {
            answer: answer.map(|span| (span.clone(), whole_json(&text[span]))),
            prose: reply.map(|span| self.prose(text, span, &calls)).unwrap_or_default(),
            calls,
        }
    }

    fn is_harmony(&self) -> bool {
        self.syntax().is_some() && self.family.is_some_and(|family| family.is(&HARMONY))
    }

    /// The output after any reasoning.
    fn body_of(&self, output: &str) -> Range<usize> {
        let start = match self.reasoning {
            Some(gate) => gate.grammar_start(output.as_bytes()).unwrap_or(output.len()),
            None if output.trim_start().starts_with("<think>") => {
                output.find("</think>").map_or(0, |at| at + "</think>".len())
            }
            None => 0,
        };
        start..output.len()
    }

    fn marked_calls(&self, syntax: &Syntax, mut cursor: Cursor) -> Vec<Call> {
        let mut calls = Vec::new();
        while let Some(start) = cursor.seek_loosely(syntax.opener) {
            let after_opener = cursor;
            if matches!(syntax.arguments, Arguments::Enveloped) {
                let brace = if syntax.opener.starts_with('{') { cursor.at(start) } else { cursor };
                if let Some(mut call) = envelope::call(brace, &self.tools) {
                    cursor = cursor.at(call.span.end);
                    if !cursor.eat(&syntax.call_end[1..]) && cursor.is_prefix_of(&syntax.call_end[1..]) {
                        call.arguments = Written::Unfinished;
                    }
                    calls.push(Call { span: start..cursor.offset(), ..call });
                    continue;
                }
            }
            match self.marked_call(syntax, &mut cursor, start) {
                // Llama's opener is also how plenty of ordinary JSON begins.
                call if call.name.is_none() && syntax.opener.starts_with('{') => cursor = after_opener,
                call => calls.push(call),
            }
        }
        calls
    }

    /// The call whose opener `cursor` has just passed.
    fn marked_call(&self, syntax: &Syntax, cursor: &mut Cursor, start: usize) -> Call {
        let rest_of_opening = syntax.before_name.split_once(syntax.opener).map_or("", |(_, rest)| rest);
        let name = if cursor.eat(rest_of_opening) { self.name(syntax, cursor) } else { None };
        let tool = name.as_deref().and_then(|name| find_tool(&self.tools, name));
        let arguments_start = cursor.offset();
        let (arguments, arguments_end) = match (&name, &syntax.arguments) {
            (None, _) => {
                let closes = cursor.seek_before(syntax.call_end, syntax.opener).is_some();
                let broken = Written::Malformed("the call's header is not in the model's format".to_owned());
                (if closes { broken } else { Written::Unfinished }, cursor.offset())
            }
            _ if self.is_harmony() => message_json(cursor),
            (_, Arguments::Pairs(pairs)) => {
                let schema = tool.and_then(|tool| self.tools[tool].parameters.as_ref());
                elements::read(cursor, pairs, syntax.call_end, schema)
            }
            _ => closed_json(cursor, syntax.call_end),
        };
        Call { name, tool, span: start..cursor.offset(), arguments_span: arguments_start..arguments_end, arguments }
    }

    /// Reads a name and whatever stands between it and the arguments.
    fn name(&self, syntax: &Syntax, cursor: &mut Cursor) -> Option<String> {
        let ends_name = |cursor: &mut Cursor| match syntax.after_name {
            _ if self.is_harmony() => {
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

    fn prose(&self, text: &str, span: Range<usize>, calls: &[Call]) -> String {
        let mut prose = String::new();
        let mut at = span.start;
        for call in calls.iter().filter(|call| span.contains(&call.span.start)) {
            prose.push_str(&text[at.min(call.span.start)..call.span.start]);
            at = call.span.end.min(span.end);
        }
        prose.push_str(&text[at..span.end]);
        if self.json_fallback && !calls.is_empty() {
            prose.retain(|c| !matches!(c, '[' | ',' | ']'));
        }
        let markers =
            self.syntax().into_iter().flat_map(|syntax| [syntax.lead, syntax.section_begin, syntax.section_end]);
        let markers = markers.map(str::trim).filter(|marker| !marker.is_empty() && !calls.is_empty());
        markers.fold(prose, |prose, marker| prose.replace(marker, "")).trim().to_owned()
    }
}

/// The last tool of a name wins, as in vLLM.
fn find_tool(tools: &[Tool], name: &str) -> Option<usize> {
    tools.iter().rposition(|tool| tool.name == name)
}

fn whole_json(text: &str) -> Written {
    match serde_json::from_str(text) {
        Ok(value) => Written::Value(value),
        Err(error) if error.is_eof() => Written::Unfinished,
        Err(error) => Written::Malformed(error.to_string()),
    }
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
    let written = match whole_json(&cursor.rest()[..span.len()]) {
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
