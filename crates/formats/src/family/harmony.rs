//! gpt-oss: Harmony messages. The grammar covers the reasoning too, and wraps any output format in a final message.

use super::Family;
use crate::calls::Calls;
use crate::syntax::{Arguments, Syntax};
use crate::tag::{Count, Node, Text, any_of, any_text, constant, optional, or, separated, sequence, tag, text};
use crate::{Departures, Part, Tool, Unbuildable};

const CHANNELS: [&str; 3] = ["<|channel|>commentary", "<|channel|>analysis", FINAL];
static CONTENT_TYPES: [&str; 2] = [" json", " <|constrain|>json"];
pub(crate) const FINAL: &str = "<|channel|>final";
pub(crate) const MESSAGE: &str = "<|message|>";
/// Whatever can follow a message's content.
pub(crate) const MESSAGE_ENDS: [&str; 3] = ["<|call|>", "<|end|>", "<|return|>"];

pub static HARMONY: Family = Family {
    name: "harmony",
    title: "gpt-oss (Harmony)",
    markers: &["<|start|>", "<|channel|>", "<|constrain|>", MESSAGE, "<|end|>"],
    syntax: Syntax {
        opener: "to=functions.",
        before_name: "<|channel|>commentary to=functions.",
        after_name: " <|constrain|>json<|message|>",
        arguments: Arguments::Message,
        separator: "<|end|><|start|>assistant",
        ..Syntax::PLAIN
    },
    build,
    outline: None,
};

/// XGrammar's own tag: any list of calls and final messages, each closed inside the grammar.
pub static MESSAGE_LIST: Family = Family {
    name: "harmony_message_list",
    title: "gpt-oss (Harmony)",
    markers: &["<|start|>", "<|channel|>", "<|constrain|>", MESSAGE, "<|end|>", "<|call|>"],
    syntax: Syntax {
        opener: "to=functions.",
        before_name: "<|channel|>commentary to=functions.",
        after_name: "<|constrain|>json<|message|>",
        arguments: Arguments::Message,
        call_end: "<|call|>",
        separator: "<|start|>assistant",
        ..Syntax::PLAIN
    },
    build: |calls| Ok(message_list(calls)),
    outline: None,
};

fn build(calls: &Calls) -> Result<Node, Unbuildable> {
    let departures = &calls.departures;
    let mut messages = Vec::new();
    if calls.built_in_tools {
        messages.extend(any_recipient(departures));
    } else {
        for tool in calls.tools {
            let call = |header| tag(header, calls.arguments(tool), ends(Part::CallEnd, departures)).of_tool(tool);
            messages.extend(headers(tool, departures).map(call));
        }
    }
    if calls.is_auto() {
        let reply = |content_type| final_message(content_type, any_text(&[]).is(Part::FreeText), departures);
        messages.extend(reply_types(departures).iter().copied().chain([""]).map(reply));
    }
    Ok(sequence([aside("analysis", Part::Reasoning), aside("commentary", Part::FreeText), or(messages)]))
}

fn message_list(calls: &Calls) -> Node {
    let each_call = Vec::from_iter(calls.tools.iter().flat_map(|tool| {
        let recipient_first = CONTENT_TYPES.into_iter().rev().map(|content_type| {
            let named = text(Part::CallBegin, " to=functions.").name(tool, &tool.name);
            let header = named.then(Part::ArgumentMarker, &format!("{}{content_type}{MESSAGE}", CHANNELS[0]));
            tag(header, calls.arguments(tool), calls.end()).of_tool(tool)
        });
        [calls.call(tool)].into_iter().chain(recipient_first)
    }));
    let reply_ends = Node::plain(vec!["<|end|>", "<|return|>"]).is(Part::Channel);
    let reply = tag(text(Part::Channel, &format!("{FINAL}{MESSAGE}")), any_text(&[]).is(Part::FreeText), reply_ends);
    let replies = Vec::from_iter(calls.is_auto().then_some(reply));
    let list =
        |tags, at_least_one, at_most_one| separated(tags, calls.syntax.separator, Count { at_least_one, at_most_one });
    if !calls.single {
        return list([each_call, replies].concat(), false, false);
    }
    let one_call = list(each_call, true, true);
    if replies.is_empty() {
        return optional(one_call);
    }
    let between = constant(text(Part::Separator, calls.syntax.separator));
    or([
        list(replies.clone(), false, false),
        one_call.clone(),
        sequence([list(replies, true, false), between, one_call]),
    ])
}

/// An output format as the content of the final message.
pub fn wrap_answer(content: Node, departures: &Departures) -> Node {
    let content_types = if content.value["type"] == "json_schema" { reply_types(departures) } else { &[""] };
    let messages = content_types.iter().map(|content_type| final_message(content_type, content.clone(), departures));
    sequence([aside("analysis", Part::Reasoning), any_of(messages)])
}

/// The twelve ways to head a call: the recipient before or after any channel, with either content type.
fn headers(tool: &Tool, departures: &Departures) -> impl Iterator<Item = Text> {
    let (ahead, behind) = if departures.space_after_recipient { ("", " ") } else { (" ", "") };
    let variants = [true, false].into_iter().flat_map(|first| CONTENT_TYPES.map(|content_type| (first, content_type)));
    variants.flat_map(move |(recipient_first, content_type)| {
        CHANNELS.map(|channel| {
            let (before, after) = match recipient_first {
                true => (ahead.to_owned(), format!("{behind}{channel}")),
                false => (format!("{channel} "), String::new()),
            };
            let opened = text(Part::CallBegin, &format!("{before}to=functions.")).name(tool, &tool.name);
            opened.then(Part::ArgumentMarker, &format!("{after}{content_type}{MESSAGE}"))
        })
    })
}

/// Beside a built-in tool, a call is any text after `to=`, so no function's name or schema is enforced either.
fn any_recipient(departures: &Departures) -> impl Iterator<Item = Node> {
    let call = |opener: String, reserved: &[&str]| {
        tag(text(Part::CallBegin, &opener), any_text(reserved).is(Part::Arguments), ends(Part::CallEnd, departures))
    };
    let after_channel = CHANNELS.map(|channel| call(format!("{channel} to="), &["<|start|>", "<|channel|>"]));
    [call("to=".to_owned(), &["<|start|>"])].into_iter().chain(after_channel)
}

/// The content types that mark a final message as JSON.
fn reply_types(departures: &Departures) -> &'static [&'static str] {
    &CONTENT_TYPES[usize::from(departures.space_after_recipient)..]
}

/// An optional message ahead of the last one.
fn aside(channel: &str, part: Part) -> Node {
    let begin = text(Part::Channel, &format!("<|channel|>{channel}{MESSAGE}"));
    let message = tag(begin, any_text(&[]).is(part), text(Part::Channel, "<|end|>"));
    optional(sequence([message, constant(text(Part::Channel, "<|start|>assistant"))]))
}

fn final_message(content_type: &str, content: Node, departures: &Departures) -> Node {
    tag(text(Part::Channel, &format!("{FINAL}{content_type}{MESSAGE}")), content, ends(Part::Channel, departures))
}

/// The last message needs no end marker, since a stop token closes it.
fn ends(part: Part, departures: &Departures) -> Node {
    let markers = ["<|end|>"].into_iter().chain(departures.call_ends_message.then_some("<|call|>"));
    Node::array(markers.map(|marker| text(part, marker).into()).chain([Node::plain("")])).is(part)
}
