//! Takes what came back out of a paste that also holds the request: responses, error bodies and the server's log.

use serde::de::IgnoredAny;

use crate::{Observation, Output, log, syntax};

/// What the first lines of a response or an error body hold. It spares parsing every request twice.
const MARKS: [&str; 6] = ["\"choices\"", "\"error\"", "chatcmpl-", "resp_", "\"stop_reason\"", "\"assistant\""];

/// How Python's clients start a printed response.
const PRINTED: [&str; 4] = ["ChatCompletion", "ModelResponse(", "Message(", "Response("];

pub(crate) struct Incident {
    /// The text with those parts blanked, so that offsets stay the same.
    pub(crate) rest: String,
    pub(crate) observations: Vec<Observation>,
    pub(crate) log: String,
}

/// `None` if the text has no such part.
pub(crate) fn split(text: &str) -> Option<Incident> {
    let mut incident = Incident { rest: String::new(), observations: Vec::new(), log: String::new() };
    while let Some(line) = text[incident.rest.len()..].split_inclusive('\n').next() {
        let from_here = &text[incident.rest.len()..];
        let block = block(from_here).unwrap_or(line);
        if log::is_log_line(line) {
            incident.log.push_str(line);
            incident.rest.push_str(&syntax::blanked(line));
        } else if let Some(observations) = sent(block) {
            incident.observations.extend(observations);
            incident.rest.push_str(&syntax::blanked(block));
        } else {
            incident.rest.push_str(block);
        }
    }
    (!incident.observations.is_empty() || !incident.log.is_empty()).then_some(incident)
}

/// The JSON value or the stream that `text` starts with.
fn block(text: &str) -> Option<&str> {
    if text.starts_with('{') {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        return values.next()?.ok().map(|_| &text[..values.byte_offset()]);
    }
    let is_event = |line: &str| ["data:", "event:", "ChatCompletionChunk("].iter().any(|start| line.starts_with(start));
    let lines =
        text.split_inclusive('\n').take_while(|line| is_event(line) || line.starts_with(':') || line.trim().is_empty());
    is_event(text).then(|| &text[..lines.map(str::len).sum()])
}

/// What a server sent, if that is what `block` is.
fn sent(block: &str) -> Option<Vec<Observation>> {
    let head = &block[..block.floor_char_boundary(400)];
    let is_likely = match block.starts_with('{') {
        true => MARKS.iter().any(|mark| head.contains(mark)),
        false => {
            ["data:", "event:"].iter().chain(&PRINTED).any(|start| block.starts_with(start))
                || head.contains("Error code: ")
        }
    };
    let observations = Observation::parse(is_likely.then_some(block)?).ok()?;
    (observations != [Output::Text(block.to_owned()).into()]).then_some(observations)
}
