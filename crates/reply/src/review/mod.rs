//! From the parsers' messages to finished replies: the rules that any parser can set off, the links and the fates.

mod differences;
mod fates;

use crate::python::{self, Value};
use crate::seam::{Choice, Context, Crash, Log, Message, Outcome, Span};
use crate::{Blame, Call, FinishReason, Harm, Reply, Rule, Strike};

/// What ends reasoning in the common families.
const THOUGHT_ENDS: [&str; 4] = ["</think>", "</seed:think>", "<channel|>", "[/THINK]"];

/// Only so many causes pass their blame on, which keeps the time linear.
const MAX_CAUSES: usize = 64;

/// A reply as the handler leaves it.
pub(crate) struct Draft {
    pub(crate) message: Outcome<Message>,
    pub(crate) finish_reason: FinishReason,
    pub(crate) log: Log,
}

/// `length` is the output's, in bytes.
pub(crate) fn replies(
    cx: &Context,
    length: usize,
    markers: &[&str],
    mut whole: Draft,
    mut streamed: Draft,
) -> (Reply, Reply) {
    if let (Ok(sent_whole), Ok(sent_streamed)) = (&whole.message, &streamed.message) {
        differences::strike(sent_whole, sent_streamed, &mut streamed.log);
    }
    for draft in [&mut whole, &mut streamed] {
        check(cx, length, markers, draft);
    }
    (finish(length, whole), finish(length, streamed))
}

/// Strikes what is wrong with a reply on its face.
fn check(cx: &Context, length: usize, markers: &[&str], Draft { message, finish_reason, log }: &mut Draft) {
    let Ok(message) = message else {
        if log.strikes.iter().all(|(rule, _)| *rule != Rule::RequestRefused) {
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
    let thought = THOUGHT_ENDS.iter().find_map(|end| Some(message.content.find(end)? + end.len()));
    let thought = thought
        .filter(|_| !cx.has_reasoning_parser)
        .inspect(|&end| log.strike(Rule::ReasoningAsText, message.content.source(..end)));
    for (text, from, as_call) in
        [(&message.reasoning, 0, Rule::CallInReasoning), (&message.content, thought.unwrap_or(0), Rule::CallAsText)]
    {
        let found =
            markers.iter().filter_map(|marker| text[from..].find(marker).map(|at| from + at..from + at + marker.len()));
        let Some(marker) = found.min_by_key(|marker| marker.start) else { continue };
        if cx.calls_tools()
            && message.calls.is_empty()
            && cx.tools.iter().any(|tool| text[marker.end..].contains(&tool.name))
        {
            log.strike(as_call, text.source(marker.start..));
        } else if as_call == Rule::CallAsText && (cx.calls_tools() || cx.tools.is_empty()) {
            log.strike(Rule::MarkerInText, text.source(marker));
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
    pass_blame(&mut strikes, finish_reason == FinishReason::Length);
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

/// What is wrong with a reply on its face is the model's doing only if nothing else explains it.
fn pass_blame(strikes: &mut [Strike], is_cut_off: bool) {
    let is_cause =
        |strike: &&Strike| strike.harm == Harm::Call && matches!(strike.blame, Blame::Parser | Blame::Request);
    let causes: Vec<_> =
        strikes.iter().filter(is_cause).take(MAX_CAUSES).map(|cause| (cause.span.clone(), cause.blame)).collect();
    for strike in strikes.iter_mut().filter(|strike| strike.harm != Harm::None) {
        let meets =
            |span: &Span| strike.rule == Rule::NoCall || span.start <= strike.span.end && strike.span.start <= span.end;
        strike.blame = match (strike.blame, causes.iter().find(|(span, _)| meets(span))) {
            (Blame::Model, _) if is_cut_off => Blame::Limit,
            _ if is_cut_off && strike.rule == Rule::ReasoningNeverEnds => Blame::Limit,
            (Blame::Model, Some(&(_, blame))) => blame,
            (blame, _) => blame,
        };
    }
}
