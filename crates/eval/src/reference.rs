//! The run that trigger metrics are measured against: for each request, whether it made a call.

use std::collections::HashMap;

use maskscope_client::Fault;
use serde::Deserialize;
use serde_json::Value;

use crate::results::{Record, Results, lines};

#[derive(Debug, Default)]
pub struct Reference {
    by_id: HashMap<String, bool>,
    by_line: HashMap<usize, bool>,
}

/// A line of the results that Moonshot's K2 Vendor Verifier writes.
#[derive(Deserialize)]
struct VerifierLine {
    /// The request's line in the suite, from 1.
    data_index: usize,
    status: String,
    #[serde(default)]
    response: Value,
}

impl Reference {
    /// Reads our own result file, or the K2 Vendor Verifier's for the same suite.
    pub fn parse(name: &str, text: &str) -> Result<Self, Fault> {
        let read = |(number, line): (usize, &str)| {
            serde_json::from_str::<VerifierLine>(line).map_err(|error| {
                Fault::input(format!("{name}: line {number} is damaged ({error})."), "Repair or remove that line.")
            })
        };
        if lines(text).next().is_none_or(|first| read(first).is_err()) {
            return Ok(Self::from(&Results::parse(name, text)?));
        }
        let mut reference = Self::default();
        for line in lines(text).map(read) {
            let VerifierLine { data_index, status, response } = line?;
            if status == "success" {
                let first_call = &response["choices"][0]["message"]["tool_calls"][0];
                reference.by_line.insert(data_index, !first_call.is_null());
            }
        }
        Ok(reference)
    }

    /// `None` if the reference has no reply to this record's request.
    pub(crate) fn called(&self, record: &Record) -> Option<bool> {
        self.by_id.get(&record.id).or_else(|| self.by_line.get(&record.line)).copied()
    }
}

impl From<&Results> for Reference {
    fn from(results: &Results) -> Self {
        let answered = results.records.iter().filter(|record| record.is_answered());
        Self {
            by_id: answered.map(|record| (record.id.clone(), !record.calls.is_empty())).collect(),
            ..Self::default()
        }
    }
}
