//! `maskscope lint`

mod baseline;
mod changes;
mod fix;
mod github;
mod matrix;
mod mcp;
mod policy;
mod print;
mod project;
mod readable;
mod sarif;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use maskscope_analysis::Backend;
use maskscope_analysis::lint::{self, Change, Code, Finding, Lint, Matrix, Severity};
use maskscope_case::{Document, override_settings};
use serde::Serialize;

use self::baseline::Baseline;
use self::policy::Policy;
use self::print::Printer;
use self::project::{NamedTarget, Project};
use crate::input::{self, CaseArgs, Input, LLGUIDANCE, ServerArgs};
use crate::since::SinceArgs;
use crate::tokenizers::Tokenizers;
use crate::{Status, terminal};

const EXAMPLES: &str = "\
Examples:
  maskscope lint tools.json --tool-call-parser hermes
  maskscope lint case.json --fix
  maskscope lint requests.jsonl --tool-strict-level parameter --since tool_strict_level=auto
  maskscope lint tools/*.json --deny warning --baseline accepted.json --sarif
  maskscope lint --mcp 'npx -y @modelcontextprotocol/server-filesystem .' --tool-call-parser hermes
  maskscope lint --explain unanchored-pattern";

/// Find what the grammar lets through or blocks, with an output that shows each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Cases, JSON Lines of cases, requests, tools or schemas; `-` for standard input; or permalinks [default: the
    /// project's]
    #[arg(value_name = "FILE")]
    files: Vec<String>,

    /// Lint the tools of this MCP server: a command to run, or a URL. MASKSCOPE_MCP_TOKEN is its bearer token
    #[arg(long, value_name = "SERVER", conflicts_with = "fix")]
    mcp: Vec<String>,

    /// Apply the fixes that keep the request's meaning, in place, and lint again
    #[arg(long)]
    fix: bool,

    /// With --fix, also apply those that change what a schema allows
    #[arg(long, requires = "fix")]
    change_meaning: bool,

    #[command(flatten)]
    policy: Policy,

    #[command(flatten)]
    since: SinceArgs,

    /// Show every finding in full, notes too
    #[arg(long, conflicts_with = "format")]
    all: bool,

    /// Also show what each vLLM release and strict level would enforce
    #[arg(long, conflicts_with_all = ["github", "sarif", "since"])]
    matrix: bool,

    /// Print one line of JSON for each case and target
    #[arg(long, group = "format")]
    json: bool,

    /// Print annotations for GitHub Actions
    #[arg(long, group = "format")]
    github: bool,

    /// Print a SARIF log, for code scanning
    #[arg(long, group = "format")]
    sarif: bool,

    /// Describe a code: its harm, an example and the cure
    #[arg(long, value_name = "CODE", value_parser = policy::code, exclusive = true)]
    explain: Option<Code>,

    /// A hub name, a file, a folder, or `bytes` [default: the case's, else bytes]
    #[arg(long, short)]
    tokenizer: Option<String>,

    /// The project file [default: maskscope.toml, if this folder has one]
    #[arg(long, value_name = "FILE", help_heading = "For a team")]
    project: Option<PathBuf>,

    /// Lint for these of the project's targets only
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = "For a team")]
    target: Vec<String>,

    /// Leave out the findings that this file accepts
    #[arg(long, value_name = "FILE", help_heading = "For a team")]
    baseline: Option<PathBuf>,

    /// Write today's errors and warnings to the baseline
    #[arg(long, conflicts_with = "since", help_heading = "For a team")]
    accept: bool,

    #[command(flatten)]
    server: ServerArgs,
}

/// What lint says of one case under one target. This is its line of JSON.
#[derive(Serialize)]
struct Report {
    file: String,
    line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    backend: Backend,
    summary: String,
    #[serde(flatten)]
    lint: Lint,
    /// How many findings the baseline took out.
    accepted: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    matrix: Option<Matrix>,
}

impl Report {
    /// The findings that the run is about: all, or those that a change of settings brings.
    fn at_issue(&self) -> &[Finding] {
        self.since.as_ref().map_or(&self.lint.findings, |change| &change.introduced)
    }
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    if let Some(code) = &args.explain {
        write!(terminal::stdout(), "{}", code.page())?;
        return Ok(Status::Fine);
    }
    let project = Project::read(args.project.as_deref())?;
    let (files, servers) = match args.files.is_empty() && args.mcp.is_empty() {
        true => (project.files()?, project.mcp_servers()),
        false => (args.files.clone(), &args.mcp[..]),
    };
    let sources = files.len() + servers.len();
    ensure!(sources > 0, "there is nothing to lint; name a FILE or --mcp SERVER, or list `files` in maskscope.toml");
    let targets = project.targets(&args.target)?;
    let mut run = Run {
        args,
        policy: project.policy()?.overridden_by(&args.policy),
        baseline: Baseline::open(args.baseline.clone().or(project.baseline()), args.accept)?,
        printer: Printer::new(args, sources > 1 || targets[0].name.is_some()),
        tokenizers: Tokenizers::default(),
        worst: Status::Fine,
    };
    let source = |file| CaseArgs { file, tokenizer: args.tokenizer.clone(), server: args.server.clone() };
    for source in files.into_iter().map(source) {
        let mut input = source.read();
        if args.fix {
            input = input.and_then(|input| fix::apply(&mut run, &source, input, &targets));
        }
        run.source(&source, input, &targets)?;
    }
    for server in servers {
        run.source(&source(mcp::label(server).to_owned()), mcp::read(server, &args.server), &targets)?;
    }
    run.printer.finish()?;
    if args.accept {
        ensure!(run.worst != Status::Unusable, "the baseline is left as it was, since not all could be linted");
        run.baseline.iter().try_for_each(Baseline::save)?;
    }
    Ok(run.worst)
}

struct Run<'a> {
    args: &'a Args,
    policy: Policy,
    baseline: Option<Baseline>,
    printer: Printer<'a>,
    tokenizers: Tokenizers,
    worst: Status,
}

impl Run<'_> {
    /// Lints all that one source holds. What is unusable is reported, and the run goes on.
    fn source(&mut self, source: &CaseArgs, input: Result<Input>, targets: &[NamedTarget]) -> Result<()> {
        let input = match input {
            Ok(input) => input,
            Err(error) => {
                self.worst = Status::Unusable;
                return Ok(self.printer.unusable_source(&source.file, &error)?);
            }
        };
        for case in &input.cases {
            match case {
                Ok(document) => targets.iter().try_for_each(|target| self.case(source, &input, document, target))?,
                Err(error) => {
                    self.worst = Status::Unusable;
                    self.printer.unreadable_case(&input, error)?;
                }
            }
        }
        Ok(())
    }

    fn case(&mut self, source: &CaseArgs, input: &Input, document: &Document, target: &NamedTarget) -> Result<()> {
        let document = under(target, document, &source.server);
        match self.report(source, &input.name, &document, target) {
            Ok(report) => {
                if report.at_issue().iter().any(|finding| finding.severity == Severity::Error) {
                    self.worst = self.worst.max(Status::Failed);
                }
                self.printer.report(&document, &report)?;
            }
            Err(error) => {
                self.worst = Status::Unusable;
                self.printer.unusable_case(input, &document, &error)?;
            }
        }
        Ok(())
    }

    fn report(&mut self, source: &CaseArgs, name: &str, document: &Document, target: &NamedTarget) -> Result<Report> {
        let (case, settings) = (document.case(), input::settings(document.case()));
        let tokenizer = source.load_tokenizer(case, &mut self.tokenizers)?;
        let mut session = input::session(case, &tokenizer)?;
        let mut lint = session.lint(&case.outputs);
        // Before any finding is dropped, since one can stand in for others.
        let mut since = self
            .args
            .since
            .before(&settings)?
            .map(|before| {
                let old = input::session_with(&case.request, &before.to_value(), &tokenizer);
                old.map(|mut old| lint::compare(&old.lint(&case.outputs), &lint)).context("with --since")
            })
            .transpose()?;

        self.policy.regrade(&mut lint.findings);
        let scope = baseline::Scope { file: name, target: target.name.as_deref() };
        let before_baseline = lint.findings.len();
        if let Some(baseline) = &mut self.baseline {
            baseline.record(scope, session.decision(), &lint.findings);
            lint.findings.retain(|finding| !baseline.accepts(scope, finding));
        }
        if let Some(change) = &mut since {
            for findings in [&mut change.introduced, &mut change.removed, &mut change.unchanged] {
                self.policy.regrade(findings);
            }
            change.introduced.retain(|finding| !self.baseline.as_ref().is_some_and(|it| it.accepts(scope, finding)));
        }
        let matrix = || {
            LLGUIDANCE
                .with(|engine| lint::versions(&case.request, session.target(), &case.outputs, &tokenizer, Some(engine)))
        };
        Ok(Report {
            file: name.to_owned(),
            line: document.position(0).line,
            target: target.name.clone(),
            backend: session.overview().backend,
            summary: session.overview().summary.clone(),
            accepted: before_baseline - lint.findings.len(),
            lint,
            since,
            matrix: self.args.matrix.then(matrix),
        })
    }
}

/// The document with a target's settings over its own, and the flags over both.
fn under(target: &NamedTarget, document: &Document, flags: &ServerArgs) -> Document {
    let mut document = document.clone();
    let case = document.case_mut();
    override_settings(&mut case.server, &target.settings);
    flags.apply(&mut case.server);
    case.tokenizer = target.tokenizer.clone().or(case.tokenizer.take());
    document
}
