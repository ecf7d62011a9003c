//! An audit's report, for people.

use std::io::{self, Write};
use std::path::Path;

use anstyle::Style;
use maskscope_audit::{Class, Group, Line, Report};
use maskscope_live::percent;

use crate::terminal::{BAD, BOLD, DIM, GOOD, WARNING, escape};

/// How many groups of each class, tools and reasons are shown. The JSON has them all.
const SHOWN: usize = 8;

pub(super) fn write(out: &mut impl Write, report: &Report, is_gated: bool, examples: Option<&Path>) -> io::Result<()> {
    let judged = report.totals.judged();
    writeln!(out, "{BOLD}{judged} replies, judged for {}{BOLD:#}", escape(&report.settings()))?;
    for class in Class::ALL.into_iter().filter(|_| judged > 0) {
        let count = report.totals.of(class);
        let style = if class.is_harm() && count > 0 { BAD } else { Style::new() };
        writeln!(out, "{style}{count:>9} {:>7}  {}{style:#}", percent(count as f64 / judged as f64), class.label())?;
    }
    let groups = match &report.change {
        Some(change) => {
            writeln!(out, "\n{BOLD}Since {}{BOLD:#}", escape(&change.settings()))?;
            let (introduced, removed, unchanged) = (change.introduced, change.removed, change.unchanged);
            writeln!(out, "  harm introduced: {introduced}, harm removed: {removed}, unchanged: {unchanged}")?;
            &change.groups
        }
        None => &report.groups,
    };
    write_groups(out, groups, report.change.is_some())?;
    if report.change.is_none() && !groups.is_empty() {
        write_tools(out, report)?;
    }
    write_unread(out, report)?;
    match examples.filter(|_| !groups.is_empty()) {
        Some(folder) => writeln!(out, "\nOpen an example: maskscope diagnose {}", folder.join("1a.json").display())?,
        None if groups.is_empty() => {}
        None => writeln!(out, "\n{DIM}`--examples FOLDER` writes each group's examples as cases.{DIM:#}")?,
    }
    match report.failures.is_empty() {
        true if is_gated => writeln!(out, "\n{GOOD}passed{GOOD:#}")?,
        true => {}
        false => writeln!(out, "\n{BAD}failed{BAD:#}")?,
    }
    report.failures.iter().try_for_each(|failure| writeln!(out, "  {}", escape(failure)))
}

fn write_groups(out: &mut impl Write, groups: &[Group], is_change: bool) -> io::Result<()> {
    let mut number = 1;
    for class in groups.chunk_by(|a, b| a.class == b.class) {
        let is_freed = is_change && class[0].class == Class::Sound;
        writeln!(
            out,
            "\n{BOLD}{}{BOLD:#}",
            if is_freed { "Sound, and no longer blocked" } else { class[0].class.label() }
        )?;
        for (number, Group { tool, cause, count, examples, .. }) in (number..).zip(class).take(SHOWN) {
            let (tool, cause) = (escape(tool.as_deref().unwrap_or("no tool")), cause.as_deref().unwrap_or_default());
            let lines = lines(examples.iter().map(|example| &example.line));
            writeln!(out, "{number:>3}. {count} x {BOLD}{tool}{BOLD:#}: {cause} {DIM}({lines}){DIM:#}")?;
            examples.iter().take(1).try_for_each(|example| writeln!(out, "     {}", escape(&example.message)))?;
        }
        write_rest(out, class.len(), "groups")?;
        number += class.len();
    }
    Ok(())
}

fn write_tools(out: &mut impl Write, report: &Report) -> io::Result<()> {
    if report.by_tool.len() < 2 {
        return Ok(());
    }
    writeln!(out, "\n{BOLD}  blocked  still broken  prevented      sound  tool{BOLD:#}")?;
    for row in report.by_tool.iter().take(SHOWN) {
        let [blocked, broken, prevented, sound] = Class::ALL.map(|class| row.totals.of(class));
        writeln!(out, "{blocked:>9} {broken:>13} {prevented:>10} {sound:>10}  {}", escape(&row.name))?;
    }
    write_rest(out, report.by_tool.len(), "tools")
}

fn write_unread(out: &mut impl Write, report: &Report) -> io::Result<()> {
    if report.unread_lines > 0 {
        writeln!(out, "\n{WARNING}Lines that were not judged: {}{WARNING:#}", report.unread_lines)?;
    }
    for unread in report.unread.iter().take(SHOWN) {
        let lines = lines(unread.lines.iter());
        writeln!(out, "  {} x {} {DIM}({lines}){DIM:#}", unread.count, escape(&unread.reason))?;
    }
    write_rest(out, report.unread.len(), "reasons")
}

fn write_rest(out: &mut impl Write, all: usize, noun: &str) -> io::Result<()> {
    if all > SHOWN { writeln!(out, "{DIM}     {SHOWN} of {all} {noun}; --json has all{DIM:#}") } else { Ok(()) }
}

/// Such as `calls.jsonl:3, 17, 40`.
fn lines<'a>(lines: impl Iterator<Item = &'a Line>) -> String {
    let mut file = None;
    let name = |line: &'a Line| match file.replace(&line.file) == Some(&line.file) {
        true => line.number.to_string(),
        false => escape(&line.to_string()),
    };
    lines.map(name).collect::<Vec<_>>().join(", ")
}
