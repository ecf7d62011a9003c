//! An audit's rates, the thresholds on them, and their Prometheus form.

use maskscope_diagnose::Symptom;
use maskscope_eval::prometheus::Gauges;
use maskscope_eval::{Group, Metric};

use crate::{Class, Report, Row, Threshold};

const BROKEN: &str = "broken";
const UNREAD: &str = "unread_lines";
const INTRODUCED: &str = "harm_introduced";

/// Reads `NAME=SHARE`, such as `valid_but_blocked=0.1%`.
pub fn at_most(text: &str) -> Result<Threshold, String> {
    Threshold::among(&names(), text, true)
}

/// Reads `NAME=SHARE`, such as `sound=99%`.
pub fn at_least(text: &str) -> Result<Threshold, String> {
    Threshold::among(&names(), text, false)
}

fn names() -> Vec<String> {
    let symptoms = Symptom::ALL.iter().map(|symptom| symptom.code());
    Class::ALL
        .map(Class::name)
        .into_iter()
        .chain([BROKEN, UNREAD, INTRODUCED])
        .chain(symptoms)
        .map(str::to_owned)
        .collect()
}

pub(crate) fn measure(report: &Report) -> Vec<Metric> {
    let (totals, judged) = (report.totals, report.totals.judged());
    let of_class = |class: Class| {
        let group = if class == Class::Sound { Group::Score } else { Group::Symptom };
        Metric::counted(class.name(), group, totals.of(class), judged)
    };
    let mut metrics = Vec::from(Class::ALL.map(of_class));
    metrics.push(Metric::counted(BROKEN, Group::Symptom, totals.prevented + totals.not_prevented, judged));
    metrics.extend(report.change.iter().map(|it| Metric::counted(INTRODUCED, Group::Symptom, it.introduced, judged)));
    metrics.extend(Symptom::ALL.iter().map(|symptom| {
        let row = report.by_cause.iter().find(|row| row.name == symptom.code());
        let count = row.map_or(0, |Row { totals, .. }| totals.prevented + totals.not_prevented);
        Metric::counted(symptom.code(), Group::Symptom, count, judged)
    }));
    metrics.push(Metric::counted(UNREAD, Group::Delivery, report.unread_lines, judged + report.unread_lines));
    metrics
}

pub(crate) fn failures(report: &Report, thresholds: &[Threshold]) -> Vec<String> {
    let mut failures: Vec<_> = thresholds.iter().filter_map(|threshold| threshold.check(&report.metrics)).collect();
    if report.change.is_none() && thresholds.iter().any(|threshold| threshold.caps(INTRODUCED)) {
        failures.push(format!("`{INTRODUCED}` needs the earlier settings, which `--since` names"));
    }
    // Unread lines are in no other rate, so unless they have a bound of their own they would pass unseen.
    if report.unread_lines > 0 && !thresholds.is_empty() && !thresholds.iter().any(|threshold| threshold.caps(UNREAD)) {
        let (unread, all) = (report.unread_lines, report.unread_lines + report.totals.judged());
        failures.push(format!("{unread} of {all} lines were not judged; `--max {UNREAD}=1%` lets a few pass"));
    }
    failures
}

impl Report {
    /// Gauges in Prometheus's text format, for a textfile collector or a push gateway.
    pub fn to_prometheus(&self) -> String {
        let (server, parser) = (self.target.title(), self.target.flags.tool_call_parser.as_deref());
        let level = self.target.flags.tool_strict_level.unwrap_or(self.target.default_strict_level()).to_string();
        let labels = [("server", &*server), ("parser", parser.unwrap_or_default()), ("level", &level)];
        let mut gauges = Gauges::new("maskscope_audit", &labels);
        let passed = f64::from(self.failures.is_empty() && self.totals.judged() > 0);
        gauges.add("passed", "1 if replies were judged and no threshold is missed.", [([], passed)]);
        gauges.add_metrics(&self.metrics);
        let by_tool = self.by_tool.iter().flat_map(|Row { name, totals }| {
            Class::ALL.map(|class| ([("tool", name.as_str()), ("class", class.name())], totals.of(class) as f64))
        });
        gauges.add("replies", "Replies that call a tool, by class.", by_tool);
        gauges.finish()
    }
}
