//! A reply's calls and text, in one shape whether vLLM parsed them or we did.

use maskscope_client::{Call, Generation};
use maskscope_diagnose::{Examination, Examiner};
use maskscope_serving::{Decision, Written};

#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Answer {
    pub calls: Vec<Call>,
    /// The text outside calls and reasoning.
    pub content: String,
    finish_reason: Option<String>,
    /// Where to look for a call that did not reach `calls`.
    raw: String,
}

impl Answer {
    /// Reads the calls out of a completion, in the family's format.
    pub fn from_raw(generation: &Generation, decision: &Decision) -> Self {
        let reading = decision.read(&generation.text);
        let calls = reading.calls.into_iter().filter_map(|call| match call.arguments {
            Written::Value(arguments) => Some(Call { name: call.name?, arguments: arguments.to_string() }),
            _ => None,
        });
        Self { calls: calls.collect(), content: reading.prose, ..Self::parsed_by_server(generation, &generation.text) }
    }

    /// Takes the server's word for the calls.
    pub fn parsed_by_server(generation: &Generation, raw: &str) -> Self {
        Self {
            calls: generation.calls(),
            content: generation.content.clone(),
            finish_reason: generation.finish_reason.clone(),
            raw: raw.to_owned(),
        }
    }

    /// `call_is_due`: something beyond `tool_choice` says that a reply without a call is wrong.
    pub fn examine(&self, examiner: &Examiner, call_is_due: bool) -> Examination {
        let as_stored = |Call { name, arguments }| maskscope_case::Call { name, arguments };
        let calls: Vec<_> = self.calls.iter().cloned().map(as_stored).collect();
        let mut answer = maskscope_diagnose::Answer::new(&calls, &self.content, self.finish_reason.as_deref());
        (answer.raw, answer.call_is_due) = (&self.raw, call_is_due);
        examiner.examine(&answer)
    }
}
