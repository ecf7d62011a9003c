//! `--since` for people: what a change of settings does to all the requests together.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Write};

use maskscope_analysis::lint::{self, Change, Effect, Finding, Severity};
use maskscope_case::Document;

use super::Report;
use super::readable::counted;
use crate::terminal::{BAD, BOLD, DIM, GOOD, escape};

/// The changes for each target.
#[derive(Default)]
pub(super) struct Changes(BTreeMap<Option<String>, Tally>);

#[derive(Default)]
struct Tally {
    requests: usize,
    introduced: Folds,
    removed: Folds,
    unchanged: Folds,
}

/// Findings by kind, the worst first.
#[derive(Default)]
struct Folds(BTreeMap<(Severity, Effect, String), Fold>);

#[derive(Default)]
struct Fold {
    /// Each with its file and line. Many requests declare the same tool, whose findings count once.
    findings: Vec<(Finding, String)>,
    seen: HashSet<(Option<String>, String)>,
    requests: BTreeSet<usize>,
}

impl Changes {
    pub(super) fn add(&mut self, document: &Document, report: &Report, change: &Change) {
        let tally = self.0.entry(report.target.clone()).or_default();
        tally.requests += 1;
        for (folds, findings) in [
            (&mut tally.introduced, &change.introduced),
            (&mut tally.removed, &change.removed),
            (&mut tally.unchanged, &change.unchanged),
        ] {
            for finding in findings {
                let fold = folds.0.entry((finding.severity, finding.effect, finding.code.clone())).or_default();
                fold.requests.insert(tally.requests);
                if fold.seen.insert((finding.tool.clone(), finding.place.clone())) {
                    let line = document.position(document.locate(&finding.pointer).whole().start).line;
                    fold.findings.push((finding.clone(), format!("{}:{line}", report.file)));
                }
            }
        }
    }

    pub(super) fn print(&self, out: &mut impl Write, all: bool) -> io::Result<()> {
        for (index, (target, tally)) in self.0.iter().enumerate() {
            if let Some(name) = target {
                writeln!(out, "{}{DIM}For {}{DIM:#}", if index > 0 { "\n" } else { "" }, escape(name))?;
            }
            tally.introduced.print(out, &format!("{BAD}Harm introduced{BAD:#}"), all)?;
            tally.removed.print(out, &format!("{GOOD}Harm removed{GOOD:#}"), all)?;
            let [introduced, removed, unchanged] =
                [&tally.introduced, &tally.removed, &tally.unchanged].map(Folds::total);
            let requests = counted(tally.requests, "request");
            writeln!(out, "In {requests}: harm introduced {introduced}, removed {removed}, unchanged {unchanged}.")?;
        }
        Ok(())
    }
}

impl Folds {
    fn print(&self, out: &mut impl Write, title: &str, all: bool) -> io::Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        writeln!(out, "{title}")?;
        for ((severity, _, code), fold) in &self.0 {
            let extent = lint::extent(fold.findings.iter().map(|(finding, _)| finding));
            let requests = counted(fold.requests.len(), "request");
            writeln!(out, "  {BOLD}{}[{code}]{BOLD:#}: {extent}, in {requests}", severity.name())?;
            let shown = if all { usize::MAX } else { usize::from(*severity != Severity::Note) };
            for (finding, at) in fold.findings.iter().take(shown) {
                writeln!(out, "    {DIM}{}:{DIM:#} {}", escape(at), escape(&finding.message))?;
            }
        }
        writeln!(out)
    }

    /// Such as "7 (5 notes)".
    fn total(&self) -> String {
        let count = |only_notes: bool| {
            let folds = self.0.iter().filter(|((severity, ..), _)| !only_notes || *severity == Severity::Note);
            folds.map(|(_, fold)| fold.findings.len()).sum::<usize>()
        };
        match count(true) {
            0 => count(false).to_string(),
            notes => format!("{} ({})", count(false), counted(notes, "note")),
        }
    }
}
