//! What makes a run fail: thresholds, and regressions against a baseline.

use std::collections::HashMap;

use maskscope_client::name_list;
use serde::{Deserialize, Serialize};

use crate::metrics::{self, Group, Metric, PARSE_ERRORS};
use crate::results::{Record, Results, Run};

/// Absorbs rounding, so that 1 in 100 is within "1%".
const EPSILON: f64 = 1e-12;

/// A bound on one metric.
#[derive(Clone, Debug, PartialEq)]
pub struct Threshold {
    metric: String,
    limit: f64,
    is_maximum: bool,
}

impl Threshold {
    /// Reads `NAME=SHARE`, such as `parse_errors=1%`.
    pub fn at_most(text: &str) -> Result<Self, String> {
        Self::among(&metrics::names(), text, true)
    }

    /// Reads `NAME=SHARE`, such as `schema_accuracy=0.99`.
    pub fn at_least(text: &str) -> Result<Self, String> {
        Self::among(&metrics::names(), text, false)
    }

    /// Whether this bounds a metric that needs a reference run.
    pub fn needs_reference(&self) -> bool {
        self.metric.starts_with("trigger_")
    }

    /// Reads a bound on one of the named metrics.
    #[doc(hidden)]
    pub fn among(names: &[String], text: &str, is_maximum: bool) -> Result<Self, String> {
        let (metric, share) = text.split_once('=').ok_or("write it as NAME=SHARE, such as malformed_json=1%")?;
        let metric = metric.trim().replace('-', "_");
        if !names.contains(&metric) {
            return Err(format!("no metric has this name; choose from {}", names.join(", ")));
        }
        Ok(Self { metric, limit: parse_share(share)?, is_maximum })
    }

    #[doc(hidden)]
    pub fn caps(&self, metric: &str) -> bool {
        self.is_maximum && self.metric == metric
    }

    /// Says how the threshold is missed. A metric with nothing to measure misses it: no calls is not 100% valid calls.
    #[doc(hidden)]
    pub fn check(&self, metrics: &[Metric]) -> Option<String> {
        let (name, limit) = (&self.metric, format!("{}%", (self.limit * 1e8).round() / 1e6));
        let metric = metrics.iter().find(|metric| metric.name == *name);
        let Some((metric, value)) = metric.and_then(|metric| Some((metric, metric.value()?))) else {
            return Some(format!("{name} has nothing to measure, so it cannot be held to {limit}"));
        };
        let (excess, side) =
            if self.is_maximum { (value - self.limit, "above") } else { (self.limit - value, "below") };
        (excess > EPSILON).then(|| {
            format!("{name} is {} ({} of {}), {side} {limit}", metric.value_text(), metric.count, metric.total)
        })
    }
}

/// Reads `1%` or `0.01`. A bare 1 could mean either, so it is refused.
pub fn parse_share(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let share = match text.strip_suffix('%') {
        Some(points) => points.trim().parse::<f64>().ok().map(|points| points / 100.0),
        None => text.parse().ok().filter(|_| text != "1"),
    };
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or_else(|| {
        "write a percentage with its sign, such as 1%, or a share from 0 to 1.0, such as 0.01".to_owned()
    })
}

/// What changed since a baseline, over the requests that both runs settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    pub baseline: Run,
    /// Such as "vLLM: 0.31.0 -> 0.35.0".
    pub setup: Vec<String>,
    pub shared_requests: usize,
    /// The metrics that moved.
    pub metrics: Vec<Shift>,
    /// Ids of the requests that passed in the baseline and now fail.
    pub broken: Vec<String>,
    pub fixed: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shift {
    pub before: Metric,
    pub after: Metric,
    pub is_regression: bool,
}

impl Change {
    /// `tolerance` is how far a rate may worsen before that is a regression.
    pub(crate) fn between(baseline: &Results, results: &Results, tolerance: f64) -> Self {
        let earlier: HashMap<_, _> = baseline.records.iter().map(|record| (&record.id, record)).collect();
        let pairs = results.records.iter().filter_map(|record| Some((record, *earlier.get(&record.id)?)));
        let (now, then): (Vec<&Record>, Vec<&Record>) =
            pairs.filter(|(now, then)| now.is_settled() && then.is_settled()).unzip();
        let turned = |to: bool| {
            let flips = now.iter().zip(&then).filter(|(now, then)| now.passed == to && then.passed != to);
            flips.map(|(now, _)| now.id.clone()).collect()
        };
        let moved = metrics::measure(&then).into_iter().zip(metrics::measure(&now));
        let shifts = moved.filter(|(before, after)| before.value() != after.value());
        Self {
            baseline: baseline.run.clone(),
            setup: results.run.differences_from(&baseline.run),
            shared_requests: now.len(),
            metrics: shifts.map(|(before, after)| Shift::new(before, after, tolerance)).collect(),
            broken: turned(false),
            fixed: turned(true),
        }
    }

    /// What differs in the set-up, and which requests turned.
    pub fn remarks(&self) -> Vec<String> {
        let turned = [("now failing", &self.broken), ("now passing", &self.fixed)]
            .into_iter()
            .filter(|(_, ids)| !ids.is_empty());
        let turned = turned
            .map(|(title, ids)| format!("{title} ({}): {}", ids.len(), name_list(ids.iter().map(String::as_str))));
        let shared = format!("compared with the baseline on the {} requests in both", self.shared_requests);
        [shared].into_iter().chain(self.setup.iter().cloned()).chain(turned).collect()
    }

    pub(crate) fn failures(&self) -> Vec<String> {
        if self.shared_requests == 0 {
            return vec!["the baseline shares no request with this run".to_owned()];
        }
        let regressions = self.metrics.iter().filter(|shift| shift.is_regression);
        regressions
            .map(|Shift { before, after, .. }| {
                format!("{} regressed from {} to {}", after.name, before.value_text(), after.value_text())
            })
            .collect()
    }
}

impl Shift {
    /// Single symptoms do not count: a reply that goes from one fault to another has not become worse.
    fn new(before: Metric, after: Metric, tolerance: f64) -> Self {
        let rise = after.value().unwrap_or(0.0) - before.value().unwrap_or(0.0);
        let worsening = match after.group {
            Group::Score => -rise,
            Group::Symptom if after.name != PARSE_ERRORS => 0.0,
            Group::Symptom | Group::Delivery => rise,
        };
        Self { before, after, is_regression: worsening > tolerance + EPSILON }
    }
}
