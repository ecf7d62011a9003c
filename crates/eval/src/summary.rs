//! A run's figures and its verdict, as JSON and as Prometheus text.

use maskscope_client::Fault;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::gate::{Change, Threshold};
use crate::metrics::{self, Metric, REFUSED_REQUESTS, TRANSPORT_ERRORS};
use crate::prometheus::Gauges;
use crate::reference::Reference;
use crate::results::{self, Results, Run};

const FORMAT: &str = "maskscope-summary";

/// What a run is held to.
#[derive(Debug, Default)]
pub struct Criteria<'a> {
    pub baseline: Option<&'a Results>,
    /// The run whose calls count as right for the trigger metrics; the baseline if absent.
    pub reference: Option<&'a Reference>,
    pub thresholds: &'a [Threshold],
    /// How far a rate may worsen against the baseline, as a share.
    pub tolerance: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    format: String,
    version: u64,
    pub run: Run,
    pub outcome: Outcome,
    /// Whether the run was held to a baseline or a threshold.
    pub is_gated: bool,
    /// Why the outcome is not `passed`.
    pub failures: Vec<String>,
    pub answered: usize,
    pub metrics: Vec<Metric>,
    pub change: Option<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// A threshold is missed, a metric regressed, or requests were refused.
    Failed,
    /// Requests are still without a reply, so the figures decide nothing.
    Incomplete,
}

impl Criteria<'_> {
    fn caps(&self, metric: &str) -> bool {
        self.thresholds.iter().any(|threshold| threshold.caps(metric))
    }
}

impl Summary {
    pub fn new(results: &Results, criteria: &Criteria) -> Self {
        let mut metrics = metrics::measure(&results.records.iter().collect::<Vec<_>>());
        let from_baseline = criteria.baseline.map(Reference::from);
        if let Some(reference) = criteria.reference.or(from_baseline.as_ref()) {
            metrics.splice(2..2, metrics::measure_triggers(&results.records, reference));
        }
        let change = criteria.baseline.map(|baseline| Change::between(baseline, results, criteria.tolerance));
        let answered = results.records.iter().filter(|record| record.is_answered()).count();
        let mut failures = gaps(results, criteria);
        let is_incomplete = !failures.is_empty();
        // Refused requests are in no score, so unless something else bounds them they would pass unseen.
        let refused = results.records.iter().filter(|record| record.is_refused()).count();
        let is_bounded = criteria.caps(REFUSED_REQUESTS) || change.is_some();
        if refused > 0 && (answered == 0 || !is_bounded) {
            failures.push(format!("{refused} of {} requests were refused", results.run.requests));
        }
        failures.extend(criteria.thresholds.iter().filter_map(|threshold| threshold.check(&metrics)));
        failures.extend(change.iter().flat_map(Change::failures));
        let outcome = match (is_incomplete, failures.is_empty()) {
            (true, _) => Outcome::Incomplete,
            (false, true) => Outcome::Passed,
            (false, false) => Outcome::Failed,
        };
        let (format, run) = (FORMAT.to_owned(), results.run.clone());
        let is_gated = change.is_some() || !criteria.thresholds.is_empty();
        Self { format, version: results::VERSION, run, outcome, is_gated, failures, answered, metrics, change }
    }

    /// The same figures for a run that has not been judged yet, which never counts as passed.
    #[must_use]
    pub fn undecided(mut self) -> Self {
        self.failures.push("the run was stopped before it was judged".to_owned());
        Self { outcome: Outcome::Incomplete, ..self }
    }

    /// Reads a `summary.json`; `None` if the text is something else.
    pub fn parse(name: &str, text: &str) -> Option<Result<Self, Fault>> {
        let json: Value = text.trim_start_matches('\u{feff}').parse().ok()?;
        let damaged =
            |error| Fault::input(format!("{name} is damaged ({error})."), "Open its `results.jsonl` instead.");
        (json["format"] == FORMAT)
            .then(|| results::check_version(name, &json).and_then(|()| Self::deserialize(&json).map_err(damaged)))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a summary has only string keys") + "\n"
    }

    /// Gauges in Prometheus's text format, for a textfile collector or a push gateway.
    pub fn to_prometheus(&self) -> String {
        let Run { model, suite, vllm, settings, .. } = &self.run;
        let shared = [("model", model.as_str()), ("suite", suite), ("arm", settings.arm.name())];
        let mut gauges = Gauges::new("maskscope_eval", &shared);
        let passed = f64::from(self.outcome == Outcome::Passed);
        gauges.add("info", "The server that was evaluated.", [([("vllm", vllm.as_deref().unwrap_or("unknown"))], 1.0)]);
        gauges.add("passed", "1 if the run is complete and met its criteria.", [([], passed)]);
        gauges.add("requests", "Requests in the suite.", [([], self.run.requests as f64)]);
        gauges.add_metrics(&self.metrics);
        gauges.finish()
    }
}

fn gaps(results: &Results, criteria: &Criteria) -> Vec<String> {
    let requests = results.run.requests;
    let unsent = requests.saturating_sub(results.records.len());
    let lost = results.records.iter().filter(|record| !record.is_settled()).count();
    let mut gaps = Vec::new();
    if unsent > 0 {
        gaps.push(format!("{unsent} of {requests} requests have not run"));
    }
    if lost > 0 && !criteria.caps(TRANSPORT_ERRORS) {
        gaps.push(format!("{lost} of {requests} requests ended in a transport error"));
    }
    gaps
}
