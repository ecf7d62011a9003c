//! MiniCPM 5: XML with entities and CDATA. A call that names no tool, or lacks a required key, stays text.

use std::ops::Range;

use serde_json::Value as Schema;

use super::{Arguments, types};
use crate::classic::cut::{call, content_to, is_blank, message, skip_space, strip_range, stripped};
use crate::classic::row::Stream;
use crate::classic::search::{Marks, overlap};
use crate::python::{self, Value};
use crate::seam::{Call, Context, Log, Message, Outcome, Step, Text};
use crate::{Rule, typing};

const FUNCTION: [&str; 2] = ["<function", "</function>"];
const PARAM: [&str; 2] = ["<param", "</param>"];
const CDATA: [&str; 2] = ["<![CDATA[", "]]>"];

/// Names that the parser maps to one benchmark's tools, where the request has those.
const ALIASES: &str = "get_details_by_phone get_details_by_name get_line_details get_line_status get_roaming_status \
    get_plan_details enable_roaming disable_roaming add_refueled_data add_data_to_line";

pub(super) fn whole(cx: &Context, text: &Text, log: &mut Log) -> Message {
    let mut functions = Functions::default();
    functions.push(text);
    let Message { content, calls, .. } = functions.scan(cx, true, log);
    if !calls.is_empty() {
        if !is_blank(&content) {
            log.strike(Rule::TextDropped, stripped(&content).source(..));
        }
        return message(Text::default(), calls);
    }
    let content = if text.contains(FUNCTION[0]) { stripped(&content) } else { content };
    let answer = content.rsplit_once("</think>").map(|(_, after)| python::lstrip(after)).filter(|it| !it.is_empty());
    Message::content(answer.map_or(content.clone(), |answer| content.part(answer)))
}

#[derive(Default)]
pub(super) struct Functions {
    text: Text,
    marks: Marks,
    at: usize,
    /// How far the open function's body is known to run, which matters once it has CDATA.
    body: usize,
    count: usize,
}

enum Tag {
    /// Its name, if it has one, and its end.
    Whole(Option<Range<usize>>, usize),
    Unfinished,
    Other,
}

/// Reads an opening tag from just after its element's name.
fn tag(text: &str, at: usize) -> Tag {
    let Some(end) = text[at..].find(['<', '>']).map(|length| at + length) else {
        let rest = python::lstrip(&text[at..]);
        let may_go_on = ["name=\"", "name='"].iter().any(|it| it.starts_with(rest) || rest.starts_with(it));
        return if may_go_on { Tag::Unfinished } else { Tag::Other };
    };
    let quoted = python::lstrip(&text[at..end]).strip_prefix("name=").and_then(|it| it.strip_prefix(['"', '\'']));
    let name = quoted.and_then(|it| Some((end - it.len(), it.find(['"', '\'']).filter(|&length| length > 0)?)));
    if text[end..].starts_with('>') {
        Tag::Whole(name.map(|(start, length)| start..start + length), end + 1)
    } else {
        Tag::Other
    }
}

impl Functions {
    /// The parser takes the characters with which byte-level vocabularies spell a space and a line break for those.
    fn push(&mut self, new: &Text) {
        for piece in new.split_inclusive(['Ġ', 'Ċ']) {
            let kept = piece.trim_end_matches(['Ġ', 'Ċ']);
            self.text.push(&new.part(kept));
            let rest = &piece[kept.len()..];
            self.text.push_rewritten(&rest.replace('Ġ', " ").replace('Ċ', "\n"), new.source_of(rest));
        }
    }

    fn function_end(&mut self, start: usize, is_final: bool) -> Option<usize> {
        self.body = self.body.max(start);
        loop {
            let end = self.marks.find(&self.text, FUNCTION[1], self.body)?;
            let Some(data) = self.marks.after(&self.text, CDATA[0], self.body).filter(|&at| at <= end) else {
                return Some(end);
            };
            match self.marks.after(&self.text, CDATA[1], data) {
                Some(after) => self.body = after,
                None => return is_final.then_some(end),
            }
        }
    }

    fn scan(&mut self, cx: &Context, is_final: bool, log: &mut Log) -> Message {
        let mut reply = Message::default();
        while let Some(opener) = self.marks.find(&self.text, FUNCTION[0], self.at) {
            reply.content.push(&content_to(&self.text, &mut self.at, opener));
            let mut end = opener + FUNCTION[0].len();
            match tag(&self.text, end) {
                Tag::Whole(Some(name), start) => {
                    let Some(closer) = self.function_end(start, is_final) else { break };
                    end = closer + FUNCTION[1].len();
                    match read_call(cx, &self.text, name, start..closer, log) {
                        Some(read) => {
                            reply.calls.push(call(self.count, read.name, read.arguments));
                            (self.at, self.count) = (end, self.count + 1);
                        }
                        None => log.strike(Rule::CallAsText, self.text.source(opener..end)),
                    }
                }
                Tag::Unfinished => break,
                _ => {}
            }
            reply.content.push(&content_to(&self.text, &mut self.at, end));
        }
        let rest = &self.text[self.at..];
        let held = if rest.starts_with(FUNCTION[0]) { rest.len() } else { overlap(rest, &FUNCTION[..1]) };
        reply.content.push(&content_to(&self.text, &mut self.at, self.text.len() - if is_final { 0 } else { held }));
        reply
    }
}

/// The next parameter's tag in `range`: its start, its name if it has one, and its end.
fn next_param(text: &str, range: Range<usize>) -> Option<(usize, Option<Range<usize>>, usize)> {
    text[range.clone()].match_indices(PARAM[0]).find_map(|(at, _)| {
        let after = range.start + at + PARAM[0].len();
        let Tag::Whole(name, end) = tag(&text[..range.end], after) else { return None };
        (name.is_some() || text[after..].starts_with(|it| it == '>' || python::is_space(it))).then_some((
            range.start + at,
            name,
            end,
        ))
    })
}

/// A value that starts at `rest.start`, and where it ends. One that is left open ends at the next parameter.
fn read_value(text: &Text, rest: Range<usize>) -> (Text, usize) {
    let data = text[skip_space(&text[..rest.end], rest.start)..rest.end].strip_prefix(CDATA[0]);
    if let Some((value, after)) = data.and_then(|data| data.split_once(CDATA[1])) {
        return (text.part(value), rest.end - after.len());
    }
    let start = data.map_or(rest.start, |data| rest.end - data.len());
    let closer = text[start..rest.end].find(PARAM[1]).map(|at| start + at);
    let (value, end) = match (next_param(text, start..closer.unwrap_or(rest.end)), closer) {
        (None, Some(closer)) => (start..closer, closer + PARAM[1].len()),
        (next, _) => {
            let end = next.map_or(rest.end, |next| next.0);
            (strip_range(text, start..end), end)
        }
    };
    (Text::rewritten(&unescaped(&text[value.clone()]), text.source(value)), end)
}

fn unescaped(value: &str) -> String {
    let entity = |name: &str| match name {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => name
            .strip_prefix("#x")
            .map_or(name.strip_prefix('#')?.parse().ok(), |hex| u32::from_str_radix(hex, 16).ok())
            .and_then(char::from_u32),
    };
    let mut pieces = value.split('&');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (first, rest) =
            piece.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest))).unwrap_or(('&', piece));
        out.push(first);
        out.push_str(rest);
    }
    out
}

fn read_call(cx: &Context, text: &Text, name: Range<usize>, body: Range<usize>, log: &mut Log) -> Option<Call> {
    let name = stripped(&text.slice(name));
    if cx.tool(&name).is_none() && ALIASES.split(' ').any(|alias| alias == name.as_str()) {
        log.strike(Rule::NotModelled, name.source(..));
    }
    let parameters = &cx.tool(&name)?.parameters;
    let known = parameters["properties"].as_object().filter(|known| !known.is_empty());
    let is_new =
        |arguments: &Arguments, key: &str| !arguments.has(key) && known.is_none_or(|known| known.contains_key(key));
    let (mut arguments, mut at) = (Arguments::of(cx, &name), body.start);
    while let Some((start, key, end)) = next_param(text, at..body.end) {
        super::lose_unpaired(text, at..start, &[], PARAM[1], &PARAM[1..], log);
        let raw;
        (raw, at) = read_value(text, end..body.end);
        at +=
            if text[at..body.end].starts_with(PARAM[1]) && text[..at].ends_with(CDATA[1]) { PARAM[1].len() } else { 0 };
        let key = key.map(|key| stripped(&text.slice(key))).unwrap_or_default();
        if !key.is_empty() && is_new(&arguments, &key) {
            arguments.add(&key, &raw, types::minicpm, log);
        } else if let ("properties" | "arguments", Some(Value::Dict(wrapped))) =
            (key.as_str(), types::json_or_python(&raw))
        {
            for (key, value) in wrapped.into_iter().filter(|(key, _)| is_new(&arguments, key)).collect::<Vec<_>>() {
                let json = if let Value::Str(string) = &value { string.clone() } else { python::dumps(&value) };
                let typing = |parameters: &Schema, key: &str, json: &str| match &value {
                    Value::Str(_) => types::minicpm(parameters, key, json),
                    _ => typing::choose(json, typing::allowed_for(key, parameters).as_ref(), value.clone()),
                };
                arguments.add(&Text::made(key), &Text::rewritten(&json, raw.source(..)), typing, log);
            }
        } else {
            log.strike(Rule::ArgumentDropped, text.source(start..at));
        }
    }
    super::lose_unpaired(text, at..body.end, &[], PARAM[1], &PARAM[1..], log);
    let mut required = parameters["required"].as_array().into_iter().flatten().filter_map(Schema::as_str);
    required.all(|key| arguments.has(key)).then(|| call(0, name, arguments.json()))
}

impl Stream for Functions {
    fn step(&mut self, cx: &Context, step: Step, log: &mut Log) -> Outcome<Message> {
        if !cx.calls_tools() {
            return Ok(Message::content(step.new_text()));
        }
        self.push(&step.new_text());
        Ok(self.scan(cx, false, log))
    }

    fn finish(&mut self, cx: &Context, _: &Text, log: &mut Log) -> Message {
        self.scan(cx, true, log)
    }
}
