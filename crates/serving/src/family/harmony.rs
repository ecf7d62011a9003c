//! gpt-oss: Harmony messages. The grammar covers the reasoning too, and wraps any output format in a final message.

use super::Family;
use crate::format::{Node, Text, any_text, constant, optional, or, sequence, tag, text};
use crate::syntax::Syntax;
use crate::tag::Calls;
use crate::{Answer, Part, Reason, Tool, Version};

const CHANNELS: [&str; 3] = ["<|channel|>commentary", "<|channel|>analysis", FINAL];
const CONTENT_TYPES: [&str; 2] = [" json", " <|constrain|>json"];
pub(crate) const FINAL: &str = "<|channel|>final";
pub(crate) const MESSAGE: &str = "<|message|>";
/// Whatever can follow a message's content.
pub(crate) const MESSAGE_ENDS: [&str; 3] = ["<|call|>", "<|end|>", "<|return|>"];

pub(crate) static HARMONY: Family = Family {
    name: "harmony",
    title: "gpt-oss (Harmony)",
    markers: &["<|start|>", "<|channel|>", "<|constrain|>", MESSAGE, "<|end|>"],
    syntax: Syntax {
        opener: "to=functions.",
        before_name: "<|channel|>commentary to=functions.",
        after_name: " <|constrain|>json<|message|>",
        separator: "<|end|><|start|>assistant",
        ..Syntax::PLAIN
    },
    since: Version::v0(28),
    build,
    outline: None,
};

fn build(calls: &Calls) -> Result<Node, Reason> {
    let mut messages = Vec::new();
    for tool in calls.tools {
        let call = |header| tag(header, calls.arguments(tool), ends(Part::CallEnd)).of_tool(tool);
        messages.extend(headers(tool).map(call));
    }
    if calls.is_auto() {
        let reply = |content_type| final_message(content_type, any_text(&[]).is(Part::FreeText));
        messages.extend(CONTENT_TYPES.into_iter().chain([""]).map(reply));
    }
    Ok(sequence([aside("analysis", Part::Reasoning), aside("commentary", Part::FreeText), or(messages)]))
}

/// An output format as the content of the final message.
pub(crate) fn wrap_answer(answer: &Answer) -> Node {
    let content = answer.to_format();
    let message = match content.value["type"] == "json_schema" {
        true => or(CONTENT_TYPES.map(|content_type| final_message(content_type, content.clone()))),
        false => final_message("", content),
    };
    sequence([aside("analysis", Part::Reasoning), message])
}

/// The twelve ways to head a call: the recipient before or after any channel, with either content type.
fn headers(tool: &Tool) -> impl Iterator<Item = Text> {
    let variants = [true, false].into_iter().flat_map(|first| CONTENT_TYPES.map(|content_type| (first, content_type)));
    variants.flat_map(move |(recipient_first, content_type)| {
        CHANNELS.map(|channel| {
            let (before, after) = if recipient_first { ("", channel) } else { (channel, "") };
            let opened = text(Part::CallBegin, &format!("{before} to=functions.")).name(tool, &tool.name);
            opened.then(Part::ArgumentMarker, &format!("{after}{content_type}{MESSAGE}"))
        })
    })
}

/// An optional message ahead of the last one.
fn aside(channel: &str, part: Part) -> Node {
    let begin = text(Part::Channel, &format!("<|channel|>{channel}{MESSAGE}"));
    let message = tag(begin, any_text(&[]).is(part), text(Part::Channel, "<|end|>"));
    optional(sequence([message, constant(text(Part::Channel, "<|start|>assistant"))]))
}

fn final_message(content_type: &str, content: Node) -> Node {
    tag(text(Part::Channel, &format!("{FINAL}{content_type}{MESSAGE}")), content, ends(Part::Channel))
}

/// The last message needs no end marker, since a stop token closes it.
fn ends(part: Part) -> Node {
    Node::array([text(part, "<|end|>").into(), Node::plain("")]).is(part)
}
