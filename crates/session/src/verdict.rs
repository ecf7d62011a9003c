//! JSON Schema's verdict on the calls and the answer in an output.
//!
//! The validator is reached only through a function pointer, so that a program which never asks for it does not link
//! it. The page's first download depends on that.

use maskscope_case::Reply;
use maskscope_schema::{Schema, Violation};
use maskscope_serving::{Call, Written};
use serde_json::Value;

use crate::{SchemaError, Session, Trace, Verdict, text};

/// Compiles a schema, or says what is wrong with it.
pub type Validator = fn(&Value) -> Result<Check, Violation>;

/// Gives the ways in which a value breaks one schema.
pub type Check = Box<dyn Fn(&Value) -> Vec<Violation>>;

impl Session {
    /// The same session, with JSON Schema's verdict in its traces.
    #[must_use]
    pub fn with_validator(mut self) -> Self {
        self.validator = Some(|schema| {
            let schema = Schema::new(schema)?;
            Ok(Box::new(move |value| schema.check(value)))
        });
        self
    }

    /// Judges the model's own text.
    pub(crate) fn run_schemas(&mut self, text: &str, trace: &mut Trace) {
        let reading = self.traced().read(text);
        let is_checked = |call: &&Call| call.tool.is_some() && call.arguments != Written::Unfinished;
        let calls = reading.calls.iter().filter(is_checked).map(|call| (call.tool, call.arguments.clone()));
        let values = calls.chain(reading.answer.map(|(_, written)| (None, written))).collect();
        trace.called_tools = reading.calls.into_iter().filter_map(|call| call.name).collect();
        self.judge(values, trace);
    }

    /// Judges what the client got. Arguments that the token limit cut get no verdict, as in the model's own text.
    pub(crate) fn judge_reply(&mut self, reply: &Reply, is_cut_off: bool, trace: &mut Trace) {
        let decision = self.traced();
        let tool = |name: &str| decision.tools.iter().position(|tool| tool.name == name);
        let calls =
            reply.calls.iter().filter_map(|call| Some((Some(tool(&call.name)?), Written::json(&call.arguments))));
        let mut values: Vec<_> = calls.filter(|(_, written)| !is_cut_off || *written != Written::Unfinished).collect();
        if reply.calls.is_empty() && decision.answer.as_ref().is_some_and(|answer| answer.schema().is_some()) {
            values.push((None, Written::json(&reply.content)));
        }
        trace.called_tools = reply.calls.iter().map(|call| call.name.clone()).collect();
        self.judge(values, trace);
    }

    /// Each value comes with its tool, or with `None` if it is the answer.
    fn judge(&mut self, values: Vec<(Option<usize>, Written)>, trace: &mut Trace) {
        let mut verdicts = Vec::new();
        trace.schema_errors.clear();
        for (tool, written) in &values {
            let errors = self.schema_errors(*tool, written, &mut trace.notes);
            verdicts.push(errors.as_ref().map(Vec::is_empty));
            trace.schema_errors.extend(errors.unwrap_or_default());
        }
        trace.schema_valid = match verdicts.contains(&Some(false)) {
            true => Some(false),
            false => (!verdicts.is_empty() && !verdicts.contains(&None)).then_some(true),
        };
        let tools = &self.traced().tools;
        let unknown = trace.called_tools.iter().find(|name| tools.iter().all(|tool| tool.name != **name));
        let note = unknown.map(|name| format!("The output calls {}, which is not a declared tool.", text::quote(name)));
        let is_new = |note: &String| trace.verdict != Some(Verdict::Rejected) && !trace.notes.contains(note);
        let note = note.filter(is_new);
        trace.notes.extend(note);
    }

    /// `None` if the schema itself is unusable, or there is no validator.
    fn schema_errors(
        &mut self,
        tool: Option<usize>,
        written: &Written,
        notes: &mut Vec<String>,
    ) -> Option<Vec<SchemaError>> {
        let validator = self.validator?;
        let decision = crate::session::traced(&self.decision);
        let declared = tool.map(|index| &decision.tools[index]);
        let (schema, base, is_spelled_out) = match (declared, &decision.answer) {
            (Some(tool), _) => (tool.parameters.as_ref(), tool.parameters_pointer(), true),
            (None, answer) => answer.as_ref().map(|answer| (answer.schema(), answer.pointer.clone(), answer.inline))?,
        };
        let error = |message, keyword: &str, instance| SchemaError {
            message,
            tool: declared.map(|tool| tool.name.clone()),
            pointer: if is_spelled_out { format!("{base}{keyword}") } else { base.clone() },
            instance,
        };
        let value = match written {
            Written::Value(value) => value,
            too_deep if too_deep.is_too_deep() => {
                notes.push("This JSON nests more than 128 levels deep, so the schema gives no verdict.".into());
                return None;
            }
            Written::Malformed(reason) => {
                return Some(vec![error(format!("this is not JSON: {reason}"), "", String::new())]);
            }
            Written::Unfinished => return Some(vec![error("the JSON breaks off".into(), "", String::new())]),
        };
        let compiled = self.schemas.entry(tool).or_insert_with(|| validator(schema.unwrap_or(&Value::Bool(true))));
        let fault = match compiled.as_ref().map(|check| check(value)) {
            Ok(violations) if !violations.iter().any(Violation::is_limit) => {
                let errors = violations.into_iter();
                return Some(errors.map(|found| error(found.message, &found.schema_pointer, found.instance)).collect());
            }
            Ok(mut limit) => limit.remove(0),
            Err(fault) => fault.clone(),
        };
        let cause = if fault.is_limit() { "" } else { " is invalid, so it" };
        let note = format!("The schema at {base}{}{cause} gives no verdict: {}", fault.instance, fault.message);
        notes.extend((!notes.contains(&note)).then_some(note));
        None
    }
}
