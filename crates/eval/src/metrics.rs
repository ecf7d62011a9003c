//! Rates over a run's records, each with its 95% confidence interval.

use maskscope_client::percent;
use maskscope_diagnose::Symptom;
use serde::{Deserialize, Serialize};

use crate::expect::{Action, Grade};
use crate::reference::Reference;
use crate::results::Record;

pub(crate) const PARSE_ERRORS: &str = "parse_errors";
pub(crate) const REFUSED_REQUESTS: &str = "refused_requests";
pub(crate) const TRANSPORT_ERRORS: &str = "transport_errors";

/// The normal quantile for 95%.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metric {
    pub name: String,
    pub group: Group,
    pub count: usize,
    pub total: usize,
    /// Absent if `total` is zero.
    pub rate: Option<Rate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Group {
    /// Higher is better.
    Score,
    /// The model's faults, over the replies that arrived.
    Symptom,
    /// Requests without a reply, over all that were sent.
    Delivery,
}

/// A share from 0 to 1, with its Wilson interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Group {
    pub const ALL: [Self; 3] = [Self::Score, Self::Symptom, Self::Delivery];

    pub fn title(self) -> &'static str {
        match self {
            Self::Score => "Scores",
            Self::Symptom => "Symptoms",
            Self::Delivery => "Without a reply",
        }
    }
}

impl Rate {
    fn wilson(count: usize, total: usize) -> Option<Self> {
        let (hits, n) = (count as f64, total as f64);
        let centre = (hits + Z * Z / 2.0) / (n + Z * Z);
        let reach = Z / (n + Z * Z) * (hits * (n - hits) / n + Z * Z / 4.0).sqrt();
        let low = if count == 0 { 0.0 } else { centre - reach };
        let high = if count == total { 1.0 } else { centre + reach };
        (total > 0).then_some(Self { value: hits / n, low, high })
    }
}

impl Metric {
    fn over(name: &str, group: Group, trials: impl Iterator<Item = bool>) -> Self {
        let (count, total) = trials.fold((0, 0), |(count, total), hit| (count + usize::from(hit), total + 1));
        Self::counted(name, group, count, total)
    }

    #[doc(hidden)]
    pub fn counted(name: &str, group: Group, count: usize, total: usize) -> Self {
        Self { name: name.to_owned(), group, count, total, rate: Rate::wilson(count, total) }
    }

    pub(crate) fn value(&self) -> Option<f64> {
        self.rate.map(|rate| rate.value)
    }

    /// The rate as a percentage, or a dash.
    pub fn value_text(&self) -> String {
        self.value().map_or_else(|| "-".to_owned(), percent)
    }

    pub fn interval_text(&self) -> String {
        self.rate.map_or_else(|| "-".to_owned(), |rate| format!("{} to {}", percent(rate.low), percent(rate.high)))
    }
}

/// Every metric that needs no reference run.
pub(crate) fn measure(records: &[&Record]) -> Vec<Metric> {
    let answered = || records.iter().filter(|record| record.is_answered());
    let showing = |name: &str, symptoms: &[Symptom]| {
        let shows = |record: &&Record| record.findings.iter().any(|finding| symptoms.contains(&finding.symptom));
        Metric::over(name, Group::Symptom, answered().map(shows))
    };
    let recall = |name: &str, action: Action| {
        let labelled = answered().filter(|record| record.expected == Some(action));
        Metric::over(name, Group::Score, labelled.map(|record| record.passed))
    };
    let arguments = answered().flat_map(|record| &record.arguments);
    let may_call = answered().filter(|record| record.expected.is_none_or(|action| action == Action::Call));
    let mut metrics = vec![
        Metric::over("pass_rate", Group::Score, answered().map(|record| record.passed)),
        Metric::over("schema_accuracy", Group::Score, answered().filter_map(|record| record.schema_valid)),
        // Without labels, this alone notices a model that has stopped calling.
        Metric::over("valid_call_rate", Group::Score, may_call.map(|record| record.schema_valid == Some(true))),
        Metric::over("argument_accuracy", Group::Score, arguments.map(|argument| argument.grade == Grade::Right)),
        recall("call_recall", Action::Call),
        recall("ask_recall", Action::Ask),
        recall("decline_recall", Action::Decline),
        showing(PARSE_ERRORS, &[Symptom::MalformedJson, Symptom::UnparsedCall]),
    ];
    metrics.extend(Symptom::ALL.iter().map(|&symptom| showing(symptom.code(), &[symptom])));
    metrics.push(Metric::over(REFUSED_REQUESTS, Group::Delivery, records.iter().map(|record| record.is_refused())));
    metrics.push(Metric::over(TRANSPORT_ERRORS, Group::Delivery, records.iter().map(|record| !record.is_settled())));
    metrics
}

/// Whether both runs made a call, over the requests that both answered.
///
/// A call counts whatever the finish reason: a named `tool_choice` finishes with `stop`.
pub(crate) fn measure_triggers(records: &[Record], reference: &Reference) -> [Metric; 3] {
    let answered = records.iter().filter(|record| record.is_answered());
    let calls: Vec<_> =
        answered.filter_map(|record| Some((!record.calls.is_empty(), reference.called(record)?))).collect();
    let both_among = |name: &str, among: fn(bool, bool) -> bool| {
        let trials = calls.iter().filter(|(ours, theirs)| among(*ours, *theirs));
        Metric::over(name, Group::Score, trials.map(|(ours, theirs)| *ours && *theirs))
    };
    // F1 is no proportion, but it is 2J / (1 + J) for the proportion J = TP / (TP + FP + FN), so J's interval maps over.
    let jaccard = both_among("trigger_f1", |ours, theirs| ours || theirs);
    let to_f1 = |j: f64| 2.0 * j / (1.0 + j);
    let f1 = Metric {
        count: 2 * jaccard.count,
        total: jaccard.count + jaccard.total,
        rate: jaccard.rate.map(|j| Rate { value: to_f1(j.value), low: to_f1(j.low), high: to_f1(j.high) }),
        ..jaccard
    };
    [f1, both_among("trigger_precision", |ours, _| ours), both_among("trigger_recall", |_, theirs| theirs)]
}

/// Every metric's name.
pub(crate) fn names() -> Vec<String> {
    measure(&[]).into_iter().chain(measure_triggers(&[], &Reference::default())).map(|metric| metric.name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_wilsons() {
        for (count, total, low, high) in [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0.0, 0.1611)] {
            let rate = Rate::wilson(count, total).unwrap();
            assert!((rate.low - low).abs() < 1e-4 && (rate.high - high).abs() < 1e-4, "{rate:?}");
        }
        assert_eq!(Rate::wilson(0, 0), None);
    }
}
