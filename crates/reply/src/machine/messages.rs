//! Outputs made of messages, each of which says in a header whom it is for: `to=user<|message|>Hello`.

use super::body::attributes;
use super::format::State;
use super::walk::{Event, Walker};
use crate::python;
use crate::seam::Text;

/// Ends a header and starts the message.
pub(super) const START: &str = "<|message|>";

// Each stands in a format's moves for a header with that recipient. They are never spelled.
pub(super) const TO_SELF: &str = "to self";
pub(super) const TO_USER: &str = "to user";
pub(super) const TO_TOOL: &str = "to a tool";
pub(super) const TO_NOBODY: &str = "to nobody";

const TO: &str = "to=";
const MAX_RECIPIENT: usize = 256;

pub(super) fn is_route(marker: &str) -> bool {
    [TO_SELF, TO_USER, TO_TOOL, TO_NOBODY].contains(&marker)
}

#[derive(Default)]
pub(super) struct Messages {
    has_had_header: bool,
    /// The end of a message, held back since it may be the next one's header.
    tail: Text,
    /// A message to a tool, and how far calls have been found in it.
    to_tool: Text,
    read: usize,
}

impl Walker {
    pub(super) fn message_text(&mut self, text: Text) {
        match self.state {
            State::Section => self.tool_text(&text),
            State::Header => self.plain_text(text),
            _ => {
                let mut all = std::mem::take(&mut self.messages.tail);
                all.push(&text);
                let start = possible_header(&all);
                self.messages.tail = all.slice(start..);
                self.plain_text(all.slice(..start));
            }
        }
    }

    /// Takes a marker, or with `None` a stray token.
    pub(super) fn end_message(&mut self, mut marker: Option<&'static str>, mut text: Text) {
        if marker == Some(START) {
            self.messages.has_had_header = true;
            let header = match self.state {
                State::Header => self.header.clone(),
                State::Section => self.messages.to_tool.clone(),
                _ if recipient(&self.messages.tail).is_some() => std::mem::take(&mut self.messages.tail),
                _ => Text::default(),
            };
            let address = recipient(&header);
            marker = Some(match address.map(|address| &address[TO.len()..]) {
                None | Some("self") => TO_SELF,
                Some("user" | "commentary") => TO_USER,
                Some("developer") => TO_NOBODY,
                Some(_) => TO_TOOL,
            });
            let start = std::mem::replace(&mut text, header.part(address.unwrap_or_default()));
            text.push(&start);
        } else if self.state == State::Header && !self.messages.has_had_header && !self.header.is_empty() {
            // The model wrote no header, but an answer.
            self.state = State::Content;
            let answer = std::mem::take(&mut self.header);
            self.plain_text(answer);
        }
        let tail = std::mem::take(&mut self.messages.tail);
        self.plain_text(tail);
        if let Some(marker) = marker {
            self.end_tool_message();
            self.marker(marker, text);
        }
    }

    pub(super) fn finish_messages(&mut self) {
        self.end_message(None, Text::default());
        self.header = Text::default();
        self.end_tool_message();
    }

    fn end_tool_message(&mut self) {
        let (text, read) = (std::mem::take(&mut self.messages.to_tool), std::mem::take(&mut self.messages.read));
        if read == 0 || text[read..].contains(attributes::INVOKE.0) {
            self.events.push(Event::Skipped(text.slice(read..)));
        }
    }

    fn tool_text(&mut self, new: &Text) {
        let Messages { to_tool: text, read, .. } = &mut self.messages;
        let from = text.floor_char_boundary(text.len().saturating_sub(attributes::INVOKE.1.len()));
        text.push(new);
        if !text[from..].contains(attributes::INVOKE.1) {
            return;
        }
        while let Some(call) = attributes::element(text, *read, attributes::INVOKE) {
            *read = call.whole.end;
            let span = text.source(call.whole.clone());
            let (name, body) = (Event::Name(text.slice(call.name)), Event::Body(text.slice(call.whole)));
            self.events.extend([Event::Opens(span.clone()), name, body, Event::Closes(span)]);
        }
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.-".contains(character)
}

/// The `to=NAME` with which `header` ends.
fn recipient(header: &str) -> Option<&str> {
    let header = python::rstrip(header);
    let before = header.trim_end_matches(is_in_name);
    (before.len() < header.len()).then_some(&header[before.strip_suffix(TO)?.len()..])
}

/// Where the part of `text` starts that may grow into a header. A newline after it does not count.
fn possible_header(text: &str) -> usize {
    let line = text.strip_suffix('\n').unwrap_or(text);
    let name = line.chars().rev().take(MAX_RECIPIENT).take_while(|&character| is_in_name(character)).count();
    let before = line[..line.len() - name].strip_suffix(TO).or(line.strip_suffix("to")).or(line.strip_suffix('t'));
    before.map_or(text.len(), str::len)
}
