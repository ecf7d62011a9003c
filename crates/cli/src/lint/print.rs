//! Sends each report, and each failure, to the output that was asked for.

use std::io::{self, Write};

use annotate_snippets::Level;
use maskscope_case::{Document, ReadError};
use serde_json::json;

use super::changes::Changes;
use super::sarif::Sarif;
use super::{Args, Report, github, readable};
use crate::input::Input;
use crate::terminal::{DIM, escape};
use crate::{excerpt, terminal};

pub(super) struct Printer<'a> {
    args: &'a Args,
    out: Box<dyn Write>,
    /// Whether the run has several files or any named target, so that each report must say which it is for.
    is_mixed: bool,
    has_printed: bool,
    /// These two outputs are about the whole run.
    sarif: Sarif,
    changes: Changes,
}

impl<'a> Printer<'a> {
    pub(super) fn new(args: &'a Args, is_mixed: bool) -> Self {
        let (sarif, changes) = Default::default();
        Self { args, out: Box::new(terminal::stdout()), is_mixed, has_printed: false, sarif, changes }
    }

    pub(super) fn report(&mut self, document: &Document, report: &Report) -> io::Result<()> {
        if self.args.json {
            return terminal::json_line(&mut self.out, report);
        } else if self.args.github {
            return github::print(&mut self.out, document, report);
        } else if self.args.sarif {
            self.sarif.add(document, report);
            return Ok(());
        } else if let Some(change) = &report.since {
            self.changes.add(document, report, change);
            return Ok(());
        }
        if std::mem::replace(&mut self.has_printed, true) {
            writeln!(self.out)?;
        }
        if self.is_mixed {
            let target = report.target.as_ref().map(|name| format!(", for {name}")).unwrap_or_default();
            writeln!(self.out, "{DIM}{}{DIM:#}", escape(&format!("{}{target}", report.file)))?;
        }
        readable::print(&mut self.out, self.args, &report.file, document, report)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        match self.args.sarif {
            true => writeln!(self.out, "{}", terminal::json(&self.sarif.into_log(), true)?),
            false => self.changes.print(&mut self.out, self.args.all),
        }
    }

    pub(super) fn unusable_source(&mut self, name: &str, error: &anyhow::Error) -> io::Result<()> {
        terminal::error(error);
        // Alone, it holds no case for a line of JSON to stand for.
        if self.args.json && !self.is_mixed { Ok(()) } else { self.failure(name, 1, &format!("{error:#}")) }
    }

    pub(super) fn unreadable_case(&mut self, input: &Input, error: &ReadError) -> io::Result<()> {
        anstream::eprintln!("{}", excerpt::render(Level::ERROR, &error.message, &[input.excerpt(error)], None));
        let line = 1 + input.text.bytes().take(error.span.start).filter(|byte| *byte == b'\n').count();
        self.failure(&input.name, line, &error.to_string())
    }

    pub(super) fn unusable_case(
        &mut self,
        input: &Input,
        document: &Document,
        error: &anyhow::Error,
    ) -> io::Result<()> {
        let (line, message) = (document.position(0).line, format!("{error:#}"));
        let at = if input.cases.len() > 1 { format!(":{line}") } else { String::new() };
        terminal::error(format!("{}{at}: {message}", input.name));
        self.failure(&input.name, line, &message)
    }

    /// A case that cannot be linted still gets its line, so that lines and cases stay in step.
    fn failure(&mut self, file: &str, line: usize, message: &str) -> io::Result<()> {
        if self.args.json {
            let failure =
                json!({"file": file, "line": line, "backend": null, "error": {"message": message}, "findings": []});
            terminal::json_line(&mut self.out, &failure)?;
        } else if self.args.github {
            github::print_failure(&mut self.out, file, line, message)?;
        } else if self.args.sarif {
            self.sarif.add_failure(file, line, message);
        }
        Ok(())
    }
}
