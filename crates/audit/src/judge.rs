//! Judges the replies to one request under one server's settings.

use maskscope_analysis::{Cause, Error, Session, Verdict};
use maskscope_case::{Observation, Output, Reply};
use maskscope_diagnose::{Answer, Examiner, Symptom};
use maskscope_serving::{Cause as Refusal, Target};
use serde_json::Value;

use crate::Class;
use crate::log::{Reason, Request};

pub(crate) type Opener<'a> = dyn Fn(&Value, &Target) -> Result<Session, Error> + 'a;

/// What one reply is, and what the settings would do to it.
pub(crate) struct Judgement {
    pub(crate) class: Class,
    /// The declared tool that the deciding call is to.
    pub(crate) tool: Option<String>,
    /// What is wrong with a broken reply, or what masks a sound one.
    pub(crate) why: Option<Why>,
}

#[derive(Clone)]
pub(crate) struct Why {
    pub(crate) code: String,
    pub(crate) message: String,
    /// The text that the masks refuse.
    pub(crate) masked: Option<String>,
}

pub(crate) struct Judge {
    session: Session,
    examiner: Examiner,
}

impl Judge {
    pub(crate) fn new(request: &Request, target: &Target, open: &Opener<'_>) -> Result<Self, Reason> {
        let session =
            open(&request.to_value(), &target.clone().on(request.route)).map_err(|error| error.to_string())?;
        match session.decision().refusal() {
            // A server answered this request, so the line or the settings are not what it had.
            Some(refusal) if !matches!(refusal.cause, Refusal::Uncompilable | Refusal::TooDeep) => {
                Err(format!("the server would not take its request. {}", refusal.text.trim_end_matches('.')))
            }
            None if !session.overview().has_masks => {
                Err(format!("its masks are unknown. {}", session.overview().summary.trim_end_matches('.')))
            }
            _ => Ok(Self { examiner: Examiner::new(session.decision()), session }),
        }
    }

    pub(crate) fn judge(&mut self, seen: &Observation) -> Result<Judgement, Reason> {
        let reply = seen.response().map(|response| &response.reply).ok_or("it has no reply")?;
        let tools = &self.session.decision().tools;
        if tools.is_empty() && !reply.calls.is_empty() {
            return Err("its reply has calls, and it does not hold the request's tools".into());
        }
        let found = self.examiner.examine(&Answer::new(&reply.calls, &reply.content, seen.finish_reason.as_deref()));
        if found.has_no_verdict {
            return Err("a schema of its request is invalid, or too costly to check".into());
        }
        // An argument that an open schema does not mention is valid, and a grammar that masks it blocks a sound call.
        let is_fault = |symptom| symptom != Symptom::InventedArgument || found.schema_valid == Some(false);
        let fault = found.signs.iter().find(|sign| is_fault(sign.symptom));
        let called = fault.and_then(|sign| sign.tool.as_ref()).or(reply.calls.first().map(|call| &call.name));
        let tool = called.filter(|name| tools.iter().any(|tool| tool.name == **name)).cloned();
        let fault =
            fault.map(|sign| Why { code: sign.symptom.code().to_owned(), message: sign.detail.clone(), masked: None });
        Ok(match (fault, self.masked(seen, reply)?) {
            (None, None) => Judgement { class: Class::Sound, tool, why: None },
            (None, Some((why, at))) => Judgement { class: Class::ValidButBlocked, tool: at.or(tool), why: Some(why) },
            (why, Some(_)) => Judgement { class: Class::Prevented, tool, why },
            (why, None) => Judgement { class: Class::NotPrevented, tool, why },
        })
    }

    /// Why the model could not have written this reply, if so, and in whose schema that is settled.
    fn masked(&mut self, seen: &Observation, reply: &Reply) -> Result<Option<(Why, Option<String>)>, Reason> {
        if let Some(refusal) = self.session.decision().refusal() {
            return Ok(Some((
                Why { code: "request_refused".into(), message: refusal.text.clone(), masked: None },
                None,
            )));
        }
        if self.session.decision().constraint.is_none() {
            return Ok(None);
        }
        let trace = self.session.trace_observation(&as_written(seen, reply)).map_err(|error| error.to_string())?;
        let is_cut_off = matches!(seen.finish_reason.as_deref(), Some("length" | "repetition"));
        let is_masked = match trace.verdict {
            Some(Verdict::Rejected) => true,
            Some(Verdict::Incomplete) => !is_cut_off,
            Some(Verdict::Accepted) | None => false,
        };
        Ok(is_masked.then(|| match trace.explanation {
            Some(why) => {
                let pointer = why.origin.and_then(|origin| origin.pointer).unwrap_or_default();
                let mut tools = self.session.decision().tools.iter();
                let tool = tools.find(|tool| pointer.starts_with(&tool.parameters_pointer()));
                (
                    Why { code: code(why.cause), message: why.message, masked: Some(trace.text) },
                    tool.map(|tool| tool.name.clone()),
                )
            }
            None => (
                Why { code: code(Cause::StopToken), message: "The output may not end here.".into(), masked: None },
                None,
            ),
        }))
    }
}

/// The reply without what a grammar's verdict must not hang on: token ids of a tokenizer that we may not have, and
/// blank lines that a parser leaves around calls.
pub(crate) fn as_written(seen: &Observation, reply: &Reply) -> Observation {
    let mut reply = reply.clone();
    if !reply.calls.is_empty() && reply.content.trim().is_empty() {
        reply.content.clear();
    }
    let mut written = Observation::from(Output::Reply(reply));
    written.finish_reason.clone_from(&seen.finish_reason);
    written
}

/// The name that `trace --json` gives the cause.
fn code(cause: Cause) -> String {
    serde_json::json!(cause).as_str().unwrap_or_default().to_owned()
}
