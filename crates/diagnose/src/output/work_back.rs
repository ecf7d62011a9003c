//! From a saved reply to what the model could have written.
//!
//! A guess counts when the modelled parser turns it into the very calls that the client got. The sound guess is tried
//! before the literal one: if it gives a broken reply, the parser did the breaking.

use maskscope_case::{Call, Output, Response};
use maskscope_reply::Parsed;
use maskscope_serving::{Decision, Parser, model_json};
use maskscope_session::rebuild_calls;
use serde_json::{Value, json};

use super::retyped;
use crate::examine::parse_arguments;
use crate::run::{Run, Written};

/// The sizes of streamed chunks that are tried. A busy server sends several tokens at once.
const CHUNK_SIZES: [usize; 4] = [1, 3, 8, usize::MAX / 2];

/// `seen` says how the output ended.
pub(super) fn written(run: &Run<'_>, response: &Response, seen: &Written) -> Written {
    let reply = &response.reply;
    let of = |text: String, chunks| Written { output: Output::Text(text), chunks, is_cut_off: seen.is_cut_off };
    let has_answered = !reply.calls.is_empty() || !reply.content.is_empty();
    let reasoning = match run.decision().reasoning {
        Some(gate) if has_answered => format!("{}{}", reply.reasoning, gate.end),
        _ if has_answered => String::new(),
        _ => reply.reasoning.clone(),
    };
    if reply.calls.is_empty() {
        return of(reasoning + &run.decision().write_answer(&reply.content), seen.chunks.clone());
    }
    let whole = |calls: String| format!("{reasoning}{}{calls}", reply.content);
    let sound: Vec<_> = reply.calls.iter().map(|call| as_meant(run, call)).collect();
    let guesses = [&sound, &reply.calls].into_iter().skip(usize::from(seen.is_cut_off || sound == reply.calls));
    let sizes = if response.streamed { &CHUNK_SIZES[..] } else { &CHUNK_SIZES[..1] };
    let mut guesses = guesses
        .flat_map(|calls| spellings(run, calls, seen.is_cut_off))
        .flat_map(|text| sizes.iter().map(move |&size| (text.clone(), size)))
        .map(|(text, size)| of(whole(text), vec![size]));
    // Where strings are bare, the sound guess says all that the literal one does.
    let is_typed =
        run.decision().writes_elements() && reply.calls.iter().all(|call| parse_arguments(&call.arguments).is_ok());
    let likeliest = if is_typed { &sound } else { &reply.calls };
    let literal = || of(whole(write(run.decision(), likeliest, seen.is_cut_off)), seen.chunks.clone());
    guesses.find(|guess| run.parse(guess).is_some_and(|parsed| gives(&parsed, response))).unwrap_or_else(literal)
}

/// Whether the predicted reply has the calls of the real one.
pub(super) fn gives(parsed: &Parsed, response: &Response) -> bool {
    let predicted = if response.streamed { &parsed.streamed } else { &parsed.whole };
    let is_same = |(a, b): (&maskscope_reply::Call, &Call)| {
        let value = |text| parse_arguments(text).ok();
        a.name == b.name
            && (a.arguments == b.arguments || value(&a.arguments).is_some_and(|a| Some(a) == value(&b.arguments)))
    };
    predicted.error.is_none()
        && predicted.calls.len() == response.reply.calls.len()
        && predicted.calls.iter().zip(&response.reply.calls).all(is_same)
}

/// The call with its JSON closed, and with values that arrived as strings given their types back.
pub(super) fn as_meant(run: &Run<'_>, call: &Call) -> Call {
    let arguments = match parse_arguments(&call.arguments) {
        Ok(mut arguments) => {
            let is_changed = !retyped::restore(run, &call.name, &mut arguments).is_empty();
            is_changed.then(|| model_json(&arguments))
        }
        Err(_) => closed(&call.arguments),
    };
    Call { name: call.name.clone(), arguments: arguments.unwrap_or_else(|| call.arguments.clone()) }
}

/// JSON that broke off, with the quote and the brackets that it lacks.
pub(super) fn closed(json: &str) -> Option<String> {
    let (mut open, mut is_escaped) = (Vec::new(), false);
    for character in json.chars() {
        match (open.last(), character) {
            (Some('"'), _) if is_escaped => is_escaped = false,
            (Some('"'), '\\') => is_escaped = true,
            (Some(&closer), _) if closer == character => drop(open.pop()),
            (Some('"'), _) => {}
            (_, '"') => open.push('"'),
            (_, '{') => open.push('}'),
            (_, '[') => open.push(']'),
            _ => {}
        }
    }
    let closed: String = json.chars().chain(open.into_iter().rev()).collect();
    serde_json::from_str::<Value>(&closed).is_ok().then_some(closed)
}

/// The calls in the parser's format or, where that has no grammar to learn it from, in each format that it might be.
pub(super) fn spellings(run: &Run<'_>, calls: &[Call], is_cut_off: bool) -> Vec<String> {
    let decision = run.decision();
    if decision.family.is_some() || decision.json_fallback {
        return vec![write(decision, calls, is_cut_off)];
    }
    let past = |call: &Call| json!({"id": "call00001", "type": "function", "function": call});
    let message = json!({"role": "assistant", "tool_calls": calls.iter().map(past).collect::<Value>()});
    let by_template = run.template.as_ref().ok().and_then(|template| template.turn(&message));
    let by_gemma = GEMMA.iter().filter_map(|markup| calls.iter().map(|call| markup.call(call)).collect());
    let mut families: Vec<_> = Parser::all().filter_map(Parser::family).collect();
    families.dedup_by_key(|family| family.name);
    let mut other = decision.clone();
    let by_family = families.into_iter().map(Some).chain([None]).map(|family| {
        other.family = family;
        write(&other, calls, is_cut_off)
    });
    by_template.into_iter().chain(by_gemma).chain(by_family).collect()
}

/// Arguments that break off are given their closing markup, unless the output was cut off there.
pub(super) fn write(decision: &Decision, calls: &[Call], is_cut_off: bool) -> String {
    let is_whole = |call: &Call| parse_arguments(&call.arguments).is_ok();
    let arguments =
        |call: &'_ Call| if call.arguments.trim().is_empty() { "{}".to_owned() } else { call.arguments.clone() };
    let calls: Vec<_> = calls.iter().map(|call| Call { name: call.name.clone(), arguments: arguments(call) }).collect();
    if is_cut_off || decision.writes_elements() || calls.iter().all(is_whole) {
        return rebuild_calls(decision, &calls, is_cut_off);
    }
    decision.write_calls(&calls.iter().map(|call| (&*call.name, &*call.arguments)).collect::<Vec<_>>())
}

/// Gemma's formats, in which a string is told from a number by its delimiters alone. They have no grammar.
struct Gemma {
    opener: &'static str,
    closer: &'static str,
    quote: &'static str,
}

const GEMMA: [Gemma; 2] = [
    Gemma { opener: "<|tool_call>", closer: "<tool_call|>", quote: "<|\"|>" },
    Gemma { opener: "<start_function_call>", closer: "<end_function_call>", quote: "<escape>" },
];

impl Gemma {
    fn call(&self, call: &Call) -> Option<String> {
        let arguments = self.value(&parse_arguments(&call.arguments).ok()?);
        Some(format!("{}call:{}{arguments}{}", self.opener, call.name, self.closer))
    }

    fn value(&self, value: &Value) -> String {
        match value {
            Value::String(text) => format!("{0}{text}{0}", self.quote),
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|item| self.value(item)).collect::<Vec<_>>().join(","))
            }
            Value::Object(members) => {
                let members: Vec<_> =
                    members.iter().map(|(key, value)| format!("{key}:{}", self.value(value))).collect();
                format!("{{{}}}", members.join(","))
            }
            scalar => scalar.to_string(),
        }
    }
}
