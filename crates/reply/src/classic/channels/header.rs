//! The header of a Harmony message: a role, a channel, a recipient and a content type, in a loose order.

use crate::seam::Text;

const CHANNEL: &str = "<|channel|>";
const CONSTRAIN: &str = "<|constrain|>";
const ROLES: [&str; 5] = ["user", "assistant", "system", "developer", "tool"];
const BUILT_IN_TOOLS: [&str; 3] = ["python", "browser", "container"];

pub(super) struct Header {
    pub(super) is_assistant: bool,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Reasoning,
    Content,
    Call { name: Text, is_json: bool },
    Ignored,
}

impl Header {
    /// The first header of an output has its role from the prompt.
    pub(super) fn read(text: &Text, is_first: bool) -> Option<Self> {
        // Only the first channel counts.
        let mut parts = text.split(CHANNEL);
        let (mut rest, mut channel) = (text.part(parts.next()?), None);
        for part in parts {
            let (name, after) =
                part.split_at(part.find(|it: char| it.is_whitespace() || it == '<').unwrap_or(part.len()));
            channel = Some(channel.or(Some(name)).filter(|name| !name.is_empty())?);
            rest.push(&text.part(after));
        }
        let mut words = words(rest.trim());
        let role = match words.first().copied() {
            _ if is_first => "assistant",
            Some(role) if ROLES.contains(&role) => role,
            Some(other) if words.len() > 1 || other.starts_with("to=") => words.drain(..1).map(|_| "tool").next()?,
            _ => return None,
        };
        let (recipient, content_type) = match words.strip_prefix(&[role]).unwrap_or(&words) {
            [] => (None, None),
            [recipient] => (Some(*recipient), None),
            [recipient, content_type] if !content_type.starts_with("to=") => (Some(*recipient), Some(*content_type)),
            _ => return None,
        };
        let recipient =
            recipient.map(|it| it.strip_prefix("to=").unwrap_or(it)).filter(|it| !it.starts_with(CONSTRAIN));
        let kind = match (recipient.and_then(function), channel) {
            (Some(name), _) => {
                Kind::Call { name: rest.part(name), is_json: content_type.is_none_or(|it| it.contains("json")) }
            }
            (None, Some("analysis")) => Kind::Reasoning,
            (None, Some("final")) => Kind::Content,
            (None, Some("commentary")) if recipient.is_none() => Kind::Content,
            _ => Kind::Ignored,
        };
        Some(Self { is_assistant: role == "assistant", kind })
    }
}

/// `<|constrain|>` starts a word, even with no space before it.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut word in text.split_ascii_whitespace() {
        while let Some((at, _)) = word.match_indices(CONSTRAIN).find(|(at, _)| *at > 0) {
            words.push(&word[..at]);
            word = &word[at..];
        }
        words.push(word);
    }
    words
}

/// Any recipient that is not the assistant or a built-in tool is a function.
fn function(recipient: &str) -> Option<&str> {
    let is_other = recipient == "assistant"
        || recipient.starts_with("<|")
        || BUILT_IN_TOOLS.contains(&recipient.split('.').next()?);
    Some(recipient.strip_prefix("functions.").unwrap_or(recipient)).filter(|name| !is_other && !name.is_empty())
}
