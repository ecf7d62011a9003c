//! Kimi K3. Its markers are words between special tokens, and each argument states its own type.

mod stream;

use std::ops::Range;

pub(super) use stream::Channels;

use super::{Arguments, lose_unpaired, types};
use crate::Rule;
use crate::classic::cut::{call, gaps, joined, lose, lose_between, message};
use crate::classic::search::Piece::{self, Gap, Is, Space, Until};
use crate::classic::search::{first_hit, hits};
use crate::python::Value;
use crate::seam::{Context, Log, Message, Text};

pub(in crate::classic) const OPEN: &str = "<|open|>";
pub(in crate::classic) const CLOSE: &str = "<|close|>";
pub(in crate::classic) const SEP: &str = "<|sep|>";
pub(in crate::classic) const MARKERS: [&str; 3] = [OPEN, CLOSE, SEP];

/// The opener and the closer of an element.
pub(in crate::classic) const fn tags(word: &'static str) -> [[Piece; 5]; 2] {
    [[Is(OPEN), Space, Is(word), Space, Is(SEP)], [Is(CLOSE), Space, Is(word), Space, Is(SEP)]]
}

pub(in crate::classic) static RESPONSE: [[Piece; 5]; 2] = tags("response");
static TOOLS: [[Piece; 5]; 2] = tags("tools");
static MESSAGE: [[Piece; 5]; 2] = tags("message");

/// An element with attributes and a body.
const fn element(word: &'static str) -> [Piece; 10] {
    [Is(OPEN), Space, Is(word), Gap, Until(SEP), Until(CLOSE), Space, Is(word), Space, Is(SEP)]
}

static CALL: [Piece; 10] = element("call");
static ARGUMENT: [Piece; 10] = element("argument");
const ARGUMENT_END: &str = "<|close|>argument<|sep|>";
const MARKUP: [&str; 7] = [
    "<|open|>response",
    "<|close|>response",
    "<|open|>tools",
    "<|close|>tools",
    "<|close|>message",
    "<|close|>call",
    SEP,
];

/// The last attribute of this name.
fn attribute(text: &Text, attributes: Range<usize>, name: &str) -> Option<Text> {
    let (mut rest, mut found) = (&text[attributes], None);
    while let Some((before, after)) = rest.split_once("=\"")
        && let Some((value, after)) = after.split_once('"')
    {
        let is_named = before.rsplit(|it: char| !it.is_alphanumeric() && it != '_').next() == Some(name);
        (found, rest) = (if is_named { Some(value) } else { found }, after);
    }
    found.map(|value| Text::rewritten(&value.replace("&quot;", "\"").replace("&amp;", "&"), text.source_of(value)))
}

/// An argument's key, and whether it is a string.
fn key(text: &Text, attributes: Range<usize>) -> (Text, bool) {
    let is_string = attribute(text, attributes.clone(), "type").is_none_or(|it| it.as_str() == "string");
    (attribute(text, attributes, "key").unwrap_or_default(), is_string)
}

pub(super) fn whole(cx: &Context, text: &Text, log: &mut Log) -> Message {
    let opener = first_hit(text, 0, &TOOLS[0]).map_or(text.len()..text.len(), |hit| hit.all);
    let end = first_hit(text, opener.end, &TOOLS[1]).map_or(text.len(), |hit| hit.all.start);
    let (mut blocks, mut calls) = (Vec::new(), Vec::new());
    for block in hits(text, opener.end..end, &CALL) {
        let Some(name) = attribute(text, block.part(0), "tool").filter(|name| !name.is_empty()) else { continue };
        let (mut arguments, pairs): (_, Vec<_>) =
            (Arguments::of(cx, &name), hits(text, block.part(1), &ARGUMENT).collect());
        for pair in &pairs {
            let (key, is_string) = key(text, pair.part(0));
            let typing: types::Typing =
                if is_string { |_, _, raw| Value::Str(raw.to_owned()) } else { types::by_looks };
            arguments.add(&key, &text.slice(pair.part(1)), typing, log);
        }
        lose_unpaired(text, block.part(1), &pairs, ARGUMENT_END, &[ARGUMENT_END], log);
        blocks.push(block.all);
        calls.push(call(0, name, arguments.json()));
    }
    lose_between(text, gaps(opener.end..end, blocks), ["<|open|>call", "<|close|>call"], &MARKUP, log);
    if text[end..].contains("<|open|>call") {
        lose(Rule::OnlyFirstRead, text, end..text.len(), &MARKUP, log);
    }
    let start = first_hit(text, 0, &RESPONSE[0]).map(|hit| hit.all.end);
    let response = start.and_then(|start| Some(start..first_hit(text, start, &RESPONSE[1])?.all.start));
    message(response.map_or_else(|| unwrapped(&text.slice(..opener.start)), |response| text.slice(response)), calls)
}

/// What stands in the response element, or else the text without its closers.
pub(in crate::classic) fn unwrapped(text: &Text) -> Text {
    let without =
        |text: &Text, tag| joined(text, gaps(0..text.len(), hits(text, 0..text.len(), tag).map(|hit| hit.all)));
    let inside = match first_hit(text, 0, &RESPONSE[0]).map(|hit| hit.all.end) {
        Some(start) => text.slice(start..first_hit(text, start, &RESPONSE[1]).map_or(text.len(), |hit| hit.all.start)),
        None => without(text, &RESPONSE[1]),
    };
    without(&inside, &MESSAGE[1])
}
