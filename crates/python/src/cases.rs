//! `trace`, `lint`, `parse` and `diagnose`: a case's JSON in, the command's JSON out.

use std::time::{SystemTime, UNIX_EPOCH};

use maskscope_analysis::{Error, Received, Session, Tokenizer};
use maskscope_case::{Case, Document, Observation};
use maskscope_diagnose::Incident;
use maskscope_guidance::Llguidance;
use maskscope_outlines::WithOutlines;
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::call::{self, of_analysis, past_limit, unusable};
use crate::tokenizer;

thread_local! {
    /// It prepares a vocabulary once, and cannot be shared between threads.
    static ENGINES: WithOutlines<Llguidance> = WithOutlines::default();
}

#[pyfunction]
pub(crate) fn trace(py: Python<'_>, case: &str, tokenizer: &tokenizer::Tokenizer) -> PyResult<String> {
    answer(py, case, |case| {
        let mut session = session_of(case, &tokenizer.for_cases)?;
        let outputs = each_output(case, |output| session.trace_observation(output).map(|trace| json!(trace)))?;
        Ok(joined([json!({"server": session.target().title()}), json!(session.routed_overview()), outputs]))
    })
}

#[pyfunction]
pub(crate) fn lint(py: Python<'_>, case: &str, tokenizer: &tokenizer::Tokenizer) -> PyResult<String> {
    answer(py, case, |case| {
        let mut session = session_of(case, &tokenizer.for_cases)?;
        let (lint, overview) = (session.lint(&case.outputs), session.overview());
        Ok(joined([json!({"backend": overview.backend, "summary": overview.summary}), json!(lint)]))
    })
}

#[pyfunction]
pub(crate) fn parse(py: Python<'_>, case: &str, tokenizer: &tokenizer::Tokenizer) -> PyResult<String> {
    answer(py, case, |case| {
        let mut session = session_of(case, &tokenizer.for_cases)?;
        each_output(case, |output| {
            let Received { sound, parsed, faults, reproduced, .. } = session.parse_output(output)?;
            Ok(joined([json!(parsed), json!({"sound": sound, "faults": faults, "reproduced": reproduced})]))
        })
    })
}

#[pyfunction]
pub(crate) fn diagnose(py: Python<'_>, case: &str, tokenizer: &tokenizer::Tokenizer) -> PyResult<String> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs() as i64);
    answer(py, case, |case| {
        let incident = Incident::new(case, &tokenizer.for_cases).at_time(now);
        ENGINES.with(|engines| incident.with_guidance(engines).diagnose()).map(|diagnosis| json!(diagnosis))
    })
}

pub(crate) fn session(request: &Value, server: &Value, tokenizer: &Tokenizer) -> Result<Session, Error> {
    ENGINES.with(|engines| Session::with_guidance(request, server, tokenizer, Some(engines)))
}

fn session_of(case: &Case, tokenizer: &Tokenizer) -> Result<Session, Error> {
    session(&case.request, &joined([json!({"route": case.route.name()}), case.server.clone()]), tokenizer)
}

fn answer(py: Python<'_>, text: &str, ask: impl FnOnce(&Case) -> Result<Value, Error> + Send) -> PyResult<String> {
    call::deep(py, || {
        let document = Document::parse(text)
            .map_err(|error| if error.is_past_limit { past_limit(error.message) } else { unusable(error.message) })?;
        Ok(ask(document.case()).map_err(of_analysis)?.to_string())
    })
}

fn each_output(case: &Case, ask: impl FnMut(&Observation) -> Result<Value, Error>) -> Result<Value, Error> {
    Ok(json!({"outputs": case.observations().iter().map(ask).collect::<Result<Vec<_>, _>>()?}))
}

/// One object with the fields of all.
fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields = |object| if let Value::Object(fields) = object { Some(fields) } else { None };
    Value::Object(objects.into_iter().filter_map(fields).flatten().collect())
}
