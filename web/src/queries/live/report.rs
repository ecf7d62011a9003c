//! An evaluation's results as rows of text, so that the page needs none of their formats.

use maskscope_live::eval::{Change, Criteria, Group, Metric, Outcome, Record, Results, Summary};
use serde::{Deserialize, Serialize};

use super::NamedText;
use crate::queries::{Failure, Query};
use crate::worker::Workspace;

/// The files have the rest.
const MAX_FAILED_SHOWN: usize = 200;

/// Reads a `results.jsonl` or a `summary.json`.
#[derive(Serialize, Deserialize)]
pub struct Summarize {
    pub file: NamedText,
    pub baseline: Option<NamedText>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub title: String,
    pub outcome: Outcome,
    pub is_gated: bool,
    /// Why the run did not pass, then what changed since the baseline.
    pub remarks: Vec<String>,
    /// Each group's title, and its metrics.
    pub tables: Vec<(String, Vec<Row>)>,
    pub failed: Vec<FailedRequest>,
    pub failed_count: usize,
    /// Whether the file holds single requests, as a summary does not.
    pub has_records: bool,
    pub summary_json: String,
    pub prometheus: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The name, the count, the rate and the interval.
    pub cells: [String; 4],
    /// The interval's ends and the rate, in percent.
    pub bar: [f64; 3],
    pub is_quiet: bool,
    /// Such as "was 75.0%", and whether the change is a regression.
    pub shift: Option<(String, bool)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct FailedRequest {
    pub id: String,
    /// Each symptom's name and sentence.
    pub problems: Vec<(String, String)>,
    pub output: String,
}

impl Query for Summarize {
    type Reply = Report;
    const IS_FULL: bool = true;

    fn answer(self, _: &mut Workspace) -> Result<Report, Failure> {
        let NamedText { name, text } = &self.file;
        let baseline = self.baseline.map(|file| Results::parse(&file.name, &file.text)).transpose()?;
        if let Some(summary) = Summary::parse(name, text) {
            return Ok(Report::new(&summary?, None));
        }
        let results = Results::parse(name, text)?;
        let summary = Summary::new(&results, &Criteria { baseline: baseline.as_ref(), ..Criteria::default() });
        Ok(Report::new(&summary, Some(&results.records)))
    }
}

impl Report {
    fn new(summary: &Summary, records: Option<&[Record]>) -> Self {
        let table = |group: Group| {
            let metrics = summary.metrics.iter().filter(|metric| metric.group == group);
            (group.title().to_owned(), metrics.filter_map(|metric| row(metric, summary.change.as_ref())).collect())
        };
        let failed = || records.unwrap_or_default().iter().filter(|record| !record.passed);
        Self {
            title: summary.run.title(),
            outcome: summary.outcome,
            is_gated: summary.is_gated,
            remarks: summary.failures.iter().cloned().chain(summary.change.iter().flat_map(Change::remarks)).collect(),
            tables: Group::ALL.map(table).into(),
            failed: failed().take(MAX_FAILED_SHOWN).map(failed_request).collect(),
            failed_count: failed().count(),
            has_records: records.is_some(),
            summary_json: summary.to_json(),
            prometheus: summary.to_prometheus(),
        }
    }
}

fn row(metric: &Metric, change: Option<&Change>) -> Option<Row> {
    let rate = metric.rate?;
    let shift = change.and_then(|change| change.metrics.iter().find(|shift| shift.after.name == metric.name));
    let count = format!("{}/{}", metric.count, metric.total);
    Some(Row {
        cells: [metric.name.clone(), count, metric.value_text(), metric.interval_text()],
        bar: [rate.low, rate.high, rate.value].map(|share| (share * 1000.0).round() / 10.0),
        is_quiet: metric.group != Group::Score && metric.count == 0,
        shift: shift.map(|shift| (format!("was {}", shift.before.value_text()), shift.is_regression)),
    })
}

fn failed_request(record: &Record) -> FailedRequest {
    let findings = record.findings.iter().map(|finding| (finding.symptom.label().to_owned(), finding.detail.clone()));
    let fault = record.fault.iter().map(|fault| ("no reply".to_owned(), fault.to_string()));
    let calls = record.calls.iter().map(|call| format!("\n{} {}", call.name, call.arguments));
    let output = record.content.chars().chain(calls.collect::<String>().chars()).take(600).collect::<String>();
    FailedRequest { id: record.id.clone(), problems: findings.chain(fault).collect(), output: output.trim().to_owned() }
}
