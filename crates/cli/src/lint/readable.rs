//! Findings for people: each kind once, an error or a warning with its source lines, and a note as one line.

use std::io::{self, Write};

use annotate_snippets::Level;
use anstyle::AnsiColor;
use maskscope_analysis::lint::{self, Finding, Fix, Severity};
use maskscope_case::Document;

use super::{Args, Report, matrix};
use crate::excerpt::{self, Excerpt};
use crate::terminal::{BOLD, DIM, WARNING, escape, escape_lines};

/// How many more findings of a kind get a line, after the one that is shown in full.
const LISTED: usize = 3;
const MAX_DIFF_LINES: usize = 14;
const MAX_WITNESS_LINES: usize = 16;
const MAX_WITNESS_WIDTH: usize = 240;
/// Each edit reads the text anew, so a larger fix is named without its diff.
const MAX_PREVIEWED_EDITS: usize = 40;

pub(super) fn print(
    out: &mut impl Write,
    args: &Args,
    name: &str,
    document: &Document,
    report: &Report,
) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}\n", escape(&report.summary))?;
    for group in report.lint.groups() {
        if !args.all {
            print_folded(out, name, document, group)?;
            continue;
        }
        for finding in group {
            print_finding(out, name, document, finding)?;
            writeln!(out)?;
        }
    }
    if report.lint.count(Severity::Note) > 0 && !args.all {
        writeln!(out)?;
    }
    if let Some(matrix) = &report.matrix {
        matrix::print(out, matrix)?;
    }
    print_totals(out, args, report)
}

/// One kind of finding.
fn print_folded(out: &mut impl Write, name: &str, document: &Document, group: &[Finding]) -> io::Result<()> {
    let [first, rest @ ..] = group else { return Ok(()) };
    let (code, extent) = (&first.code, lint::extent(group));
    match (first.severity, rest) {
        (Severity::Note, []) => return writeln!(out, "{BOLD}note[{code}]{BOLD:#}: {}", escape(&first.message)),
        (Severity::Note, _) => {
            return writeln!(out, "{BOLD}note[{code}]{BOLD:#}: {} {DIM}({extent}){DIM:#}", first.rule);
        }
        (_, []) => print_finding(out, name, document, first)?,
        _ => {
            print_finding(out, name, document, first)?;
            writeln!(out, "  {BOLD}in all, {extent}{BOLD:#}:")?;
        }
    }
    for finding in rest.iter().take(LISTED) {
        let line = document.position(document.locate(&finding.pointer).whole().start).line;
        writeln!(out, "    {DIM}line {line}:{DIM:#} {}", escape(&finding.message))?;
    }
    if rest.len() > LISTED {
        writeln!(out, "    {DIM}… and {} more{DIM:#}", rest.len() - LISTED)?;
    }
    writeln!(out)
}

fn print_finding(out: &mut impl Write, name: &str, document: &Document, finding: &Finding) -> io::Result<()> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = format!("{}[{}]", finding.severity.name(), finding.code);
    let place = (!finding.pointer.is_empty())
        .then(|| Excerpt::of_request(name, document, &finding.pointer).label(finding.effect.name()));
    writeln!(out, "{}", excerpt::render(level.with_name(title.as_str()), &finding.message, place.as_slice(), None))?;
    writeln!(out, "  {BOLD}why{BOLD:#}: {}\n  {BOLD}help{BOLD:#}: {}", finding.rule, finding.help)?;
    if let Some(witness) = &finding.witness {
        let chunks: String =
            finding.witness_chunks.iter().map(|size| format!(" (maskscope parse --chunks {size})")).collect();
        writeln!(out, "  {BOLD}witness{BOLD:#}{chunks}:")?;
        let text = escape_lines(witness.trim_start_matches('\n'));
        for line in text.lines().take(MAX_WITNESS_LINES) {
            let cut = line.floor_char_boundary(MAX_WITNESS_WIDTH);
            writeln!(out, "    {}{}", &line[..cut], if cut < line.len() { "…" } else { "" })?;
        }
        if text.lines().count() > MAX_WITNESS_LINES {
            writeln!(out, "    …")?;
        }
    }
    for fix in &finding.fixes {
        print_fix(out, document, fix)?;
    }
    Ok(())
}

fn print_fix(out: &mut impl Write, document: &Document, fix: &Fix) -> io::Result<()> {
    let flags: String = fix.settings.iter().map(|setting| format!(" {}", setting.flag())).collect();
    let caveat = if fix.changes_meaning { " (changes the meaning)" } else { "" };
    let colon = if flags.is_empty() { "" } else { ":" };
    writeln!(out, "  {BOLD}fix{BOLD:#}: {}{colon}{flags}{WARNING}{caveat}{WARNING:#}", escape(&fix.title))?;
    let after = (1..=MAX_PREVIEWED_EDITS).contains(&fix.edits.len()).then(|| document.edit(&fix.edits).ok()).flatten();
    after.map_or(Ok(()), |after| print_diff(out, document.text(), &after, MAX_DIFF_LINES))?;
    for (library, change) in [("Pydantic", &fix.pydantic), ("Zod", &fix.zod)] {
        change.iter().try_for_each(|change| writeln!(out, "    {DIM}in {library}:{DIM:#} {}", escape(change)))?;
    }
    Ok(())
}

pub(super) fn print_diff(out: &mut impl Write, before: &str, after: &str, most: usize) -> io::Result<()> {
    let lines = lint::diff(before, after);
    for line in lines.iter().take(most) {
        let style = match line.sign {
            '+' => AnsiColor::Green.on_default(),
            '-' => AnsiColor::Red.on_default(),
            _ => DIM,
        };
        writeln!(out, "    {style}{} {}{style:#}", line.sign, escape_lines(&line.text))?;
    }
    if lines.len() > most { writeln!(out, "    {DIM}…{DIM:#}") } else { Ok(()) }
}

fn print_totals(out: &mut impl Write, args: &Args, report: &Report) -> io::Result<()> {
    let lint = &report.lint;
    let [errors, warnings, notes] =
        [Severity::Error, Severity::Warning, Severity::Note].map(|it| counted(lint.count(it), it.name()));
    let is_fixable = |finding: &&Finding| finding.severity != Severity::Note && finding.fixes.iter().any(Fix::is_safe);
    let fixable = lint.findings.iter().filter(is_fixable).count();
    let hint = if fixable > 0 && !args.fix { format!(" --fix has a fix for {fixable}.") } else { String::new() };
    let is_folded = lint.groups().any(|group| group.len() > 1 || group[0].severity == Severity::Note);
    let folded = if is_folded && !args.all { " --all shows each in full." } else { "" };
    let accepted = if report.accepted > 0 { format!(", {} accepted", report.accepted) } else { String::new() };
    writeln!(out, "{errors}, {warnings}, {notes}{accepted}.{hint}{folded}")
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
