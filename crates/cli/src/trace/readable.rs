//! A trace for people: the verdicts, and each refusal beside its cause. As in the playground, steps count from 1.

use std::io::Write;
use std::num::NonZeroUsize;

use annotate_snippets::Level;
use anyhow::{Result, ensure};
use indicatif::HumanCount;
use maskscope_analysis::{Explanation, Gate, Overview, Session, TokenId, TokenQuery, Trace, Verdict};
use maskscope_case::Document;
use maskscope_serving::Target;

use super::{Args, named_token};
use crate::excerpt::{self, Excerpt};
use crate::terminal::{BAD, BOLD, DIM, GOOD, WARNING, escape};

const LISTED_TOOLS: usize = 10;
const LISTED_SCHEMA_ERRORS: usize = 5;
const LISTED_TOKENS: usize = 24;

pub(super) struct Printer<'a, W> {
    pub(super) out: &'a mut W,
    pub(super) args: &'a Args,
    /// The file's name.
    pub(super) name: &'a str,
    pub(super) document: &'a Document,
}

/// The grammar's and the schema's verdict, in a few words.
pub(crate) fn verdicts(trace: &Trace) -> String {
    let grammar = match (trace.verdict, trace.rejected_at_byte) {
        (Some(verdict), Some(byte)) => format!("{} at byte {byte}", verdict.name()),
        (Some(verdict), None) => verdict.name().to_owned(),
        (None, _) => "not masked".to_owned(),
    };
    let schema = match trace.schema_valid {
        Some(true) => "valid by the schema",
        Some(false) => "invalid by the schema",
        None => "nothing for a schema to check",
    };
    format!("{grammar}; {schema}")
}

impl<W: Write> Printer<'_, W> {
    pub(super) fn case(&mut self, session: &mut Session, traces: &[Trace]) -> Result<()> {
        self.overview(session.overview(), session.target())?;
        for (trace, number) in traces.iter().zip(1..) {
            writeln!(self.out)?;
            self.output(session, trace, &format!("output {number}"))?;
        }
        if traces.is_empty() && session.overview().has_masks {
            writeln!(self.out, "\n{DIM}There is no output to trace; give one with --output or --output-file.{DIM:#}")?;
            let empty = session.trace(&[])?;
            self.questions(session, &empty)?;
        }
        Ok(())
    }

    fn overview(&mut self, overview: &Overview, target: &Target) -> Result<()> {
        let case = self.document.case();
        let server = Some(target.title()).filter(|title| *title != Target::default().title());
        let server = server.map(|title| format!("; {title}")).unwrap_or_default();
        let read = format!(
            "{}: {}; tokenizer {} ({} tokens); backend {}{server}",
            case.name.as_deref().unwrap_or(self.name),
            self.document.recognized(),
            self.args.case.tokenizer_name(case),
            HumanCount(overview.vocabulary.size as u64),
            overview.backend.name(),
        );
        // The error follows in full, beside its place.
        let refusal = format!("{} refuses this request.", target.server);
        let summary = if overview.error.is_some() { &refusal } else { &overview.summary };
        writeln!(self.out, "{DIM}{}{DIM:#}\n{BOLD}{}{BOLD:#}", escape(&read), escape(summary))?;
        for reason in &overview.reasons {
            writeln!(self.out, "  - {}", escape(&reason.text))?;
        }
        for tool in overview.tools.iter().take(LISTED_TOOLS) {
            writeln!(self.out, "  {BOLD}{}{BOLD:#}: {}", escape(&tool.name), tool.enforcement.label())?;
        }
        if overview.tools.len() > LISTED_TOOLS {
            writeln!(self.out, "  and {} more; --json lists every tool", overview.tools.len() - LISTED_TOOLS)?;
        }
        for warning in &overview.warnings {
            writeln!(self.out, "{WARNING}warning{WARNING:#}: {}", escape(&warning.text))?;
        }
        for notice in &overview.not_modelled {
            writeln!(self.out, "{BOLD}note{BOLD:#}: {}", escape(notice))?;
        }
        if let Some(error) = &overview.error {
            let place = Excerpt::of_request(self.name, self.document, &error.pointer).label(&error.pointer);
            writeln!(self.out, "\n{}", excerpt::render(Level::ERROR, &error.message, &[place], None))?;
        }
        Ok(())
    }

    fn output(&mut self, session: &mut Session, trace: &Trace, title: &str) -> Result<()> {
        let style = match (trace.verdict, trace.schema_valid) {
            (Some(Verdict::Rejected), _) => BAD,
            (Some(Verdict::Incomplete), _) | (_, Some(false)) => WARNING,
            _ => GOOD,
        };
        let length = HumanCount(trace.token_ids.len() as u64);
        let unit = if trace.token_ids.len() == 1 { "token" } else { "tokens" };
        writeln!(self.out, "{BOLD}{title}{BOLD:#} ({length} {unit}): {style}{}{style:#}", verdicts(trace))?;
        match trace.gate {
            Some(Gate::StartsAt(step)) => {
                writeln!(self.out, "  The grammar starts at step {}, after reasoning.", step + 1)?
            }
            Some(Gate::NeverStarts) => writeln!(self.out, "  Reasoning never ended, so the grammar never started.")?,
            None => {}
        }
        if self.args.steps {
            self.steps(session, trace)?;
        }
        if let Some(explanation) = &trace.explanation {
            self.refusal(trace, explanation, title)?;
        }
        for error in trace.schema_errors.iter().take(LISTED_SCHEMA_ERRORS) {
            writeln!(self.out, "  schema: {} {DIM}({}){DIM:#}", escape(&error.message), escape(&error.pointer))?;
        }
        if trace.schema_errors.len() > LISTED_SCHEMA_ERRORS {
            writeln!(self.out, "  schema: and {} more", trace.schema_errors.len() - LISTED_SCHEMA_ERRORS)?;
        }
        for note in &trace.notes {
            writeln!(self.out, "  note: {}", escape(note))?;
        }
        self.questions(session, trace)
    }

    fn refusal(&mut self, trace: &Trace, explanation: &Explanation, title: &str) -> Result<()> {
        let token = &explanation.token;
        let (level, span, label) = match (trace.refused_span.clone(), trace.refused_step()) {
            (Some(span), Some(step)) => {
                (Level::ERROR, span, format!("step {} masks token #{} `{}`", step + 1, token.id.0, token.display))
            }
            _ => (Level::WARNING, trace.text.len()..trace.text.len(), "the output ends here".to_owned()),
        };
        let mut excerpts = vec![Excerpt::new(title, &trace.text, span).label(&label)];
        if let Some(pointer) = explanation.origin.as_ref().and_then(|origin| origin.pointer.as_ref()) {
            excerpts.push(Excerpt::of_request(self.name, self.document, pointer).label(pointer));
        }
        let rendered = excerpt::render(level, &explanation.message, &excerpts, explanation.hint.as_deref());
        Ok(writeln!(self.out, "{rendered}")?)
    }

    fn steps(&mut self, session: &mut Session, trace: &Trace) -> Result<()> {
        if trace.steps.is_empty() {
            return Ok(());
        }
        let origins = session.origins(&trace.token_ids)?;
        writeln!(self.out, "{DIM}{:>6} {:>9}         {:>7}  {:<24} read as{DIM:#}", "step", "allowed", "id", "token")?;
        for (index, step) in trace.steps.iter().enumerate() {
            let token = trace.token_ids.get(index).map(|&id| session.token(id));
            let (id, text) = token.map_or_else(Default::default, |token| (token.id.0.to_string(), token.display));
            let part = match origins.get(index) {
                _ if trace.refused_step() == Some(index) => format!("{BAD}masked{BAD:#}"),
                Some(Some(origin)) => escape(&origin.label),
                _ => String::new(),
            };
            let (allowed, forced) =
                (HumanCount(step.allowed.into()).to_string(), if step.forced { "forced" } else { "" });
            let row =
                format!("{:>6} {allowed:>9} {DIM}{forced:<6}{DIM:#}  {id:>7}  {:<24} {part}", index + 1, escape(&text));
            writeln!(self.out, "{}", row.trim_end())?;
        }
        Ok(())
    }

    /// Answers `--at` and `--why`.
    fn questions(&mut self, session: &mut Session, trace: &Trace) -> Result<()> {
        if self.args.at.is_none() && self.args.why.is_empty() {
            return Ok(());
        }
        let last = trace.steps.len().max(1);
        let step = self.args.at.map_or(last, NonZeroUsize::get);
        ensure!(step <= last, "--at {step}: this output's last step is {last}");
        let prefix = &trace.token_ids[..step - 1];
        self.mask(session, prefix)?;
        for name in &self.args.why {
            let why = session.why(prefix, named_token(session, name)?)?;
            let (style, verdict) = if why.allowed { (GOOD, "allowed") } else { (BAD, "masked") };
            let (token, message) = (escape(&why.token.display), escape(&why.message));
            writeln!(self.out, "  {style}{verdict:<8}{style:#}  #{} {token}  {message}", why.token.id.0)?;
        }
        Ok(())
    }

    fn mask(&mut self, session: &mut Session, prefix: &[TokenId]) -> Result<()> {
        let (view, mask) = (session.step(prefix)?, session.mask(prefix)?);
        let (allowed, size) = (HumanCount(mask.allowed.into()), HumanCount(mask.size as u64));
        writeln!(self.out, "{BOLD}step {}{BOLD:#}: {allowed} of {size} tokens allowed", prefix.len() + 1)?;
        let page = session.tokens(prefix, &TokenQuery { limit: LISTED_TOKENS, ..TokenQuery::default() })?;
        let more = (page.total > page.rows.len()).then(|| "…".to_owned());
        let groups = mask.groups.iter().filter(|count| count.allowed > 0);
        let rows: [(&str, Vec<String>, &str); 4] = [
            ("inside", view.stack.into_iter().map(|frame| frame.label).collect(), " > "),
            ("expected", view.expected, ", "),
            ("groups", groups.map(|count| format!("{} {}", count.allowed, count.group.label())).collect(), ", "),
            ("tokens", page.rows.into_iter().map(|row| row.token.display).chain(more).collect(), "  "),
        ];
        for (name, items, separator) in rows.into_iter().filter(|(_, items, _)| !items.is_empty()) {
            writeln!(self.out, "  {DIM}{name:<8}{DIM:#}  {}", escape(&items.join(separator)))?;
        }
        Ok(())
    }
}
