//! From the parsers' messages to finished replies: the rules that any parser can set off, the links and the fates.

mod differences;
mod fates;

use crate::python::{self, Value};
use crate::seam::{Choice, Context, Crash, Log, Message, Outcome, Text};
use crate::{Blame, Call, FinishReason, Harm, Reply, Rule, Strike};

/// A reply as the handler leaves it.
pub(crate) struct Draft {
    pub(crate) message: Outcome<Message>,
    pub(crate) finish_reason: FinishReason,
    pub(crate) log: Log,
}

/// `output` is the bytes of all tokens.
pub(crate) fn replies(
    cx: &Context,
    output: &[u8],
    markers: &[&str],
    mut whole: Draft,
    mut streamed: Draft,
) -> (Reply, Reply) {
    if let (Ok(sent_whole), Ok(sent_streamed)) = (&whole.message, &streamed.message) {
        differences::strike(sent_whole, sent_streamed, &mut streamed.log);
    }
    for draft in [&mut whole, &mut streamed] {
        check(cx, output.len(), markers, draft);
    }
    (finish(output.len(), whole), finish(output.len(), streamed))
}

/// Strikes what is wrong with a reply on its face.
fn check(cx: &Context, length: usize, markers: &[&str], Draft { message, finish_reason, log }: &mut Draft) {
    let Ok(message) = message else {
        if log.strikes.iter().all(|(rule, _)| *rule != Rule::ParserUnusable) {
            log.strike(Rule::ServerError, 0..length);
        }
        return;
    };
    if *finish_reason == FinishReason::Length {
        log.strike(Rule::CutOff, length..length);
    }
    for call in &message.calls {
        if cx.tool(&call.name).is_none() {
            log.strike(Rule::UnknownTool, call.name.source(..));
        }
        if !matches!(python::loads(&call.arguments), Ok(object @ Value::Dict(_)) if object.is_finite()) {
            log.strike(
                Rule::ArgumentsNotJson,
                if call.arguments.is_empty() { call.source() } else { call.arguments.source(..) },
            );
        }
    }
    let names_tool = |text: &str| cx.calls_tools() && cx.tools.iter().any(|tool| text.contains(&tool.name));
    let first_marker = |text: &Text| {
        markers.iter().filter_map(|it| text.find(it).map(|at| at..at + it.len())).min_by_key(|it| it.start)
    };
    for (text, as_call) in [(&message.reasoning, Rule::CallInReasoning), (&message.content, Rule::CallAsText)] {
        match first_marker(text) {
            Some(marker) if message.calls.is_empty() && names_tool(&text[marker.end..]) => {
                log.strike(as_call, text.source(marker.start..));
            }
            Some(marker) if cx.calls_tools() || cx.tools.is_empty() => {
                log.strike(Rule::MarkerInText, text.source(marker))
            }
            _ => {}
        }
    }
    if message.calls.is_empty() && matches!(cx.choice, Choice::Required | Choice::Named(_)) {
        log.strike(Rule::NoCall, 0..0);
    }
}

fn finish(length: usize, Draft { message, finish_reason, mut log }: Draft) -> Reply {
    log.strikes.sort_by_key(|(rule, span)| (*rule, span.start));
    let mut merged = Log::default();
    log.strikes.into_iter().for_each(|(rule, span)| merged.strike(rule, span));
    let mut strikes: Vec<_> = merged.strikes.into_iter().map(|(rule, span)| Strike::new(rule, span)).collect();
    if finish_reason == FinishReason::Length {
        // A model that was interrupted did not write its last call wrongly.
        let is_unfinished = |strike: &&mut Strike| strike.blame == Blame::Model && strike.harm != Harm::None;
        strikes.iter_mut().filter(is_unfinished).for_each(|strike| strike.blame = Blame::Limit);
    }
    strikes.sort_by_key(|strike| std::cmp::Reverse(strike.harm));
    let mut reply = match message {
        Err(Crash(cause)) => Reply { error: Some(cause), ..Reply::default() },
        Ok(message) => {
            let call =
                |call: &crate::seam::Call| Call { name: call.name.to_string(), arguments: call.arguments.to_string() };
            Reply {
                reasoning: message.reasoning.to_option(),
                content: message.content.to_option(),
                calls: message.calls.iter().map(call).collect(),
                finish_reason: Some(finish_reason),
                links: fates::links(&message),
                ..Reply::default()
            }
        }
    };
    reply.fates = fates::stretches(length, &reply.links, &strikes);
    Reply { strikes, ..reply }
}
