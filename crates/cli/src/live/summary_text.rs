//! An evaluation's summary, for people.

use std::collections::BTreeMap;
use std::io::{self, Write};

use maskscope_live::eval::{Change, Group, Outcome, Results, Summary};

use crate::terminal::{BAD, BOLD, DIM, GOOD, WARNING, escape};

/// How many distinct errors are shown. The result file has them all.
const SHOWN: usize = 8;

pub(super) fn write(out: &mut impl Write, summary: &Summary, results: &Results) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}", escape(&summary.run.title()))?;
    writeln!(out, "{} of {} requests answered", summary.answered, summary.run.requests)?;
    for group in Group::ALL {
        writeln!(out, "\n{BOLD}{:<20} {:>11} {:>7}   95% interval{BOLD:#}", group.title(), "count", "rate")?;
        for metric in summary.metrics.iter().filter(|metric| metric.group == group && metric.total > 0) {
            let style = if group != Group::Score && metric.count == 0 { DIM } else { anstyle::Style::new() };
            let count = format!("{}/{}", metric.count, metric.total);
            let (name, value, interval) = (&metric.name, metric.value_text(), metric.interval_text());
            writeln!(out, "{style}{name:<20} {count:>11} {value:>7}   {interval}{style:#}")?;
        }
    }
    write_faults(out, results)?;
    if let Some(change) = &summary.change {
        write_change(out, change)?;
    }
    match summary.outcome {
        Outcome::Passed if summary.is_gated => writeln!(out, "\n{GOOD}passed{GOOD:#}")?,
        Outcome::Passed => writeln!(out, "\ncomplete; no baseline or threshold was given")?,
        Outcome::Failed => writeln!(out, "\n{BAD}failed{BAD:#}")?,
        Outcome::Incomplete => writeln!(out, "\n{WARNING}incomplete{WARNING:#}")?,
    }
    summary.failures.iter().try_for_each(|failure| writeln!(out, "  {}", escape(failure)))
}

fn write_faults(out: &mut impl Write, results: &Results) -> io::Result<()> {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for fault in results.records.iter().filter_map(|record| record.fault.as_ref()) {
        *counts.entry(fault.to_string()).or_default() += 1;
    }
    counts.iter().take(SHOWN).try_for_each(|(fault, count)| writeln!(out, "  {count} x {}", escape(fault)))
}

fn write_change(out: &mut impl Write, change: &Change) -> io::Result<()> {
    writeln!(out, "\n{BOLD}Changes{BOLD:#}")?;
    change.remarks().iter().try_for_each(|remark| writeln!(out, "  {}", escape(remark)))?;
    for shift in &change.metrics {
        let mark = if shift.is_regression { format!("  {BAD}regression{BAD:#}") } else { String::new() };
        let (before, after) = (shift.before.value_text(), shift.after.value_text());
        writeln!(out, "  {:<20} {before:>7} -> {after:>7}{mark}", shift.after.name)?;
    }
    if change.metrics.is_empty() {
        writeln!(out, "  no metric changed")?;
    }
    Ok(())
}
