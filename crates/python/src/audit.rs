//! The audit, in three steps that keep nothing between them, so that each can run in another process.

use std::sync::Arc;

use maskscope_analysis::Target;
use maskscope_audit::{Audit, Line, Tally};
use maskscope_case::override_settings;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::Value;

use crate::call::{self, unusable};
use crate::cases;
use crate::tokenizer::Tokenizer;

/// `settings` is `{"server": ..., "since": ...}`, here and below.
#[pyfunction]
pub(crate) fn audit(
    py: Python<'_>,
    lines: Vec<PyBackedBytes>,
    settings: &str,
    tokenizer: &Tokenizer,
    file: &str,
    first_line: u32,
) -> PyResult<String> {
    call::deep(py, || {
        let (audit, file) = (read_settings(settings)?, Arc::<str>::from(file));
        let mut auditor =
            audit.auditor(|request, target| cases::session(request, &target.to_value(), &tokenizer.for_cases));
        for (number, line) in (u64::from(first_line)..).zip(&lines) {
            auditor.read(Line::new(file.clone(), number), line);
        }
        serde_json::to_string(&audit.sum([auditor.finish()])).map_err(unusable)
    })
}

#[pyfunction]
pub(crate) fn merge_tallies(py: Python<'_>, settings: &str, left: &str, right: &str) -> PyResult<String> {
    call::deep(py, || {
        serde_json::to_string(&read_settings(settings)?.sum([read_tally(left)?, read_tally(right)?])).map_err(unusable)
    })
}

#[pyfunction]
pub(crate) fn report(py: Python<'_>, settings: &str, tally: &str) -> PyResult<String> {
    call::deep(py, || {
        serde_json::to_string(&read_settings(settings)?.report([read_tally(tally)?], &[])).map_err(unusable)
    })
}

/// The keys that name no setting, and so change nothing.
#[pyfunction]
pub(crate) fn unknown_settings(settings: &str) -> PyResult<Vec<String>> {
    let settings: Value = serde_json::from_str(settings).map_err(unusable)?;
    let mut unknown = Vec::new();
    for given in [&settings["server"], &settings["since"]] {
        let known = Target::read(given).map_err(unusable)?.to_value();
        let is_unknown = |(key, value): &(&String, &Value)| !value.is_null() && known[key].is_null() && *key != "route";
        unknown.extend(given.as_object().into_iter().flatten().filter(is_unknown).map(|(key, _)| key.clone()));
    }
    Ok(unknown)
}

fn read_tally(text: &str) -> PyResult<Tally> {
    serde_json::from_str(text).map_err(|error| unusable(format!("the tally is unreadable: {error}")))
}

fn read_settings(text: &str) -> PyResult<Audit> {
    let settings: Value = serde_json::from_str(text).map_err(unusable)?;
    let audit = Audit::new(Target::read(&settings["server"]).map_err(unusable)?);
    if settings["since"].is_null() {
        return Ok(audit);
    }
    let mut before = settings["server"].clone();
    override_settings(&mut before, &settings["since"]);
    Ok(audit.since(Target::read(&before).map_err(unusable)?))
}
