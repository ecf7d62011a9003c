//! Gathers a reply from chat or completion events. A reply that is not streamed is one such event.

use std::collections::BTreeMap;
use std::time::Duration;

use maskscope_case::Observation;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Fault;

/// vLLM reports a masked token's logprob of minus infinity as this.
const MASKED_LOGPROB: f64 = -9999.0;

/// A tool call as written: its arguments may not be JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub arguments: String,
}

/// Times as the client saw them, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub first_token_ms: Option<f64>,
    /// The mean time from one streamed token to the next.
    pub step_ms: Option<f64>,
    pub total_ms: f64,
}

/// One reply, as far as it arrived.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Generation {
    /// The output as it arrived: raw where the server sends that, else what its parser made of it.
    pub text: String,
    /// A chat reply's text outside calls and reasoning.
    pub content: String,
    pub reasoning: String,
    pub token_ids: Vec<u32>,
    /// How many of the tokens came with each event.
    pub chunks: Vec<usize>,
    pub prompt_ids: Option<Vec<u32>>,
    pub finish_reason: Option<String>,
    /// Whether any step's top tokens were padded with masked ones, which only a mask causes.
    pub saw_mask: bool,
    pub timing: Timing,
    pub fault: Option<Fault>,
    calls: BTreeMap<u64, Call>,
    /// How many tokens had arrived at `first_token_ms`.
    first_batch: usize,
}

impl Generation {
    pub fn failed(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }

    /// Takes in one event, and returns the text that it adds.
    pub(crate) fn absorb(&mut self, event: &Value, arrival: Option<Duration>) -> &str {
        let shown = self.text.len();
        let choices = event["choices"].as_array().into_iter().flatten();
        for choice in choices.filter(|choice| choice["index"].as_u64().unwrap_or(0) == 0) {
            let prompt = token_ids(&event["prompt_token_ids"]).or_else(|| token_ids(&choice["prompt_token_ids"]));
            self.prompt_ids = self.prompt_ids.take().or(prompt);
            if let Some(reason) = choice["finish_reason"].as_str() {
                self.finish_reason = Some(reason.to_owned());
            }
            self.absorb_tokens(&choice["token_ids"], arrival);
            let parsed = self.absorb_message(choice.get("delta").unwrap_or(&choice["message"]));
            let raw = self.absorb_logprobs(&choice["logprobs"]["content"]);
            self.text.push_str(choice["text"].as_str().or(raw.as_deref()).unwrap_or(&parsed));
        }
        &self.text[shown..]
    }

    /// Takes in all the events of the Responses or the Messages route, which send no token ids.
    pub(crate) fn absorb_other_route(&mut self, mut events: Vec<Value>, streamed: bool) {
        let whole = if streamed { Value::Array(events) } else { events.pop().unwrap_or_default() };
        let Some(seen) = Observation::from_value(&whole).into_iter().flatten().next() else { return };
        let Some(reply) = seen.response().map(|response| response.reply.clone()) else { return };
        let calls = reply.calls.into_iter().map(|call| Call { name: call.name, arguments: call.arguments });
        self.calls = (0..).zip(calls).collect();
        self.text = format!("{}{}", reply.reasoning, reply.content);
        (self.reasoning, self.content, self.finish_reason) = (reply.reasoning, reply.content, seen.finish_reason);
    }

    /// This generation, continued by a second request.
    #[must_use]
    pub fn then(self, rest: Self) -> Self {
        let total_ms = self.timing.total_ms + rest.timing.total_ms;
        Self {
            text: self.text + &rest.text,
            token_ids: [self.token_ids, rest.token_ids].concat(),
            chunks: Vec::new(),
            timing: Timing { total_ms, step_ms: self.timing.step_ms.or(rest.timing.step_ms), ..self.timing },
            ..rest
        }
    }

    pub(crate) fn finish(&mut self, elapsed: Duration, fault: Option<Fault>) {
        self.timing.total_ms = milliseconds(elapsed);
        let unfinished = || self.finish_reason.is_none().then(|| Fault::broken_stream("it has no finish reason"));
        self.fault = match self.finish_reason.as_deref() {
            Some(reason @ ("abort" | "error")) => Some(Fault::broken_stream(&format!("its finish reason is {reason}"))),
            _ => fault.or_else(unfinished),
        };
    }

    /// The calls that the server's parser found.
    pub fn calls(&self) -> Vec<Call> {
        self.calls.values().cloned().collect()
    }

    fn absorb_tokens(&mut self, ids: &Value, arrival: Option<Duration>) {
        let Some(ids) = token_ids(ids).filter(|ids| !ids.is_empty()) else { return };
        self.chunks.push(ids.len());
        self.token_ids.extend(ids);
        match (arrival.map(milliseconds), self.timing.first_token_ms) {
            (Some(now), Some(first)) => {
                self.timing.step_ms = Some((now - first) / (self.token_ids.len() - self.first_batch) as f64);
            }
            (now, _) => (self.timing.first_token_ms, self.first_batch) = (now, self.token_ids.len()),
        }
    }

    fn absorb_message(&mut self, message: &Value) -> String {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let content = text(&message["content"]);
        self.content.push_str(&content);
        let reasoning = text(&message["reasoning"]);
        self.reasoning.push_str(&reasoning);
        let mut shown = reasoning + &content;
        for (position, part) in (0..).zip(message["tool_calls"].as_array().into_iter().flatten()) {
            let call = self.calls.entry(part["index"].as_u64().unwrap_or(position)).or_default();
            let (name, arguments) = (text(&part["function"]["name"]), text(&part["function"]["arguments"]));
            // Some parsers repeat the name in every event.
            if call.name != name {
                call.name.push_str(&name);
                shown.push_str(&name);
            }
            call.arguments.push_str(&arguments);
            shown.push_str(&arguments);
        }
        shown
    }

    /// Returns the tokens' own text, which the chat route sends nowhere else.
    fn absorb_logprobs(&mut self, steps: &Value) -> Option<String> {
        let steps = steps.as_array()?;
        let mut alternatives = steps.iter().filter_map(|step| step["top_logprobs"].as_array()).flatten();
        self.saw_mask |= alternatives.any(|top| top["logprob"].as_f64().is_some_and(|value| value <= MASKED_LOGPROB));
        Some(steps.iter().filter_map(|step| step["token"].as_str()).collect())
    }
}

fn token_ids(ids: &Value) -> Option<Vec<u32>> {
    Vec::deserialize(ids).ok()
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
