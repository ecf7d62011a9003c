//! How a stream differs from the whole reply.

use crate::Rule;
use crate::python;
use crate::seam::{Call, Log, Message, Span, Text};

pub(super) fn strike(whole: &Message, streamed: &Message, log: &mut Log) {
    for (whole, streamed) in [(&whole.reasoning, &streamed.reasoning), (&whole.content, &streamed.content)] {
        if whole.as_str() != streamed.as_str() {
            let is_spacing =
                whole.split_whitespace().flat_map(str::chars).eq(streamed.split_whitespace().flat_map(str::chars));
            let rule = if is_spacing { Rule::SpacingDiffersInStream } else { Rule::TextDiffersInStream };
            log.strike(rule, parting(whole, streamed));
        }
    }
    let (mut whole, mut streamed) = (&whole.calls[..], &streamed.calls[..]);
    while !whole.is_empty() || !streamed.is_empty() {
        // A list that is longer has a call too many wherever its call ends before the other's begins.
        let precedes =
            |a: &[Call], b: &[Call]| b.is_empty() || a.len() > b.len() && a[0].source().end <= b[0].source().start;
        if precedes(whole, streamed) {
            log.strike(Rule::CallLostInStream, whole[0].source());
            whole = &whole[1..];
        } else if precedes(streamed, whole) {
            log.strike(Rule::CallOnlyInStream, streamed[0].source());
            streamed = &streamed[1..];
        } else {
            strike_call(&whole[0], &streamed[0], log);
            (whole, streamed) = (&whole[1..], &streamed[1..]);
        }
    }
}

fn strike_call(whole: &Call, streamed: &Call, log: &mut Log) {
    if whole.name.as_str() != streamed.name.as_str() {
        log.strike(Rule::NameDiffersInStream, parting(&whole.name, &streamed.name));
    }
    let (all, sent) = (&whole.arguments, &streamed.arguments);
    if all.as_str() == sent.as_str() {
        return;
    }
    let canonical = |text: &str| python::loads(text).ok().map(|value| python::dumps(&value));
    let is_closing = |rest: &str| !sent.is_empty() && rest.chars().all(|it| it.is_whitespace() || "\"]}".contains(it));
    let rule = match all.strip_prefix(sent.as_str()) {
        _ if all.trim() == sent.trim() || canonical(all).is_some_and(|all| Some(all) == canonical(sent)) => {
            Rule::SpacingDiffersInStream
        }
        Some(rest) if is_closing(rest) => Rule::LastBraceLost,
        Some(_) => Rule::ArgumentsCutInStream,
        None => Rule::ArgumentsDifferInStream,
    };
    let span = parting(all, sent);
    log.strike(rule, if span.end == 0 { whole.source() } else { span });
}

/// The bytes of the output behind what two texts do not share at their starts and ends.
fn parting(a: &Text, b: &Text) -> Span {
    let shared = |(a, b): (char, char)| (a == b).then(|| a.len_utf8());
    let start: usize = a.chars().zip(b.chars()).map_while(shared).sum();
    let end: usize = a[start..].chars().rev().zip(b[start..].chars().rev()).map_while(shared).sum();
    let (in_a, in_b) = (a.source(start..a.len() - end), b.source(start..b.len() - end));
    crate::text::cover(in_a, in_b)
}
