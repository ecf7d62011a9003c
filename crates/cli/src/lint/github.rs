//! Findings as the workflow commands that GitHub Actions turns into annotations.

use std::io::{self, Write};

use maskscope_analysis::lint::Severity;
use maskscope_case::Document;

use super::Report;
use crate::terminal::escape_lines;

pub(super) fn print(out: &mut impl Write, document: &Document, report: &Report) -> io::Result<()> {
    let target = report.target.as_ref().map(|name| format!(" for {name}")).unwrap_or_default();
    for group in report.at_issue().chunk_by(|a, b| (&a.code, a.effect, a.severity) == (&b.code, b.effect, b.severity)) {
        let (level, shown) = match group[0].severity {
            Severity::Error => ("error", group),
            Severity::Warning => ("warning", group),
            Severity::Note => ("notice", &group[..1]),
        };
        for finding in shown {
            let at = document.position(document.locate(&finding.pointer).whole().start);
            let mut message = format!("{}\n{} {}", finding.message, finding.rule, finding.help);
            if shown.len() < group.len() {
                message += &format!("\nThe same holds in {} more.", super::readable::counted(group.len() - 1, "place"));
            }
            message.extend(finding.witness.as_ref().map(|witness| format!("\nWitness:\n{witness}")));
            let (file, title) = (property(&report.file), property(&format!("maskscope {}{target}", finding.code)));
            writeln!(
                out,
                "::{level} file={file},line={},col={},title={title}::{}",
                at.line,
                at.column,
                data(&message)
            )?;
        }
    }
    Ok(())
}

pub(super) fn print_failure(out: &mut impl Write, file: &str, line: usize, message: &str) -> io::Result<()> {
    writeln!(out, "::error file={},line={line},title=maskscope::{}", property(file), data(message))
}

/// A line break would end the command, and let the rest of a user's text begin another.
fn data(text: &str) -> String {
    escape_lines(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
