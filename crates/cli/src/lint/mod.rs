//! `maskscope lint`

mod fix;
mod github;
mod matrix;
mod readable;

use std::io::Write;

use annotate_snippets::Level;
use anyhow::{Result, anyhow};
use maskscope_analysis::Backend;
use maskscope_analysis::lint::{self, Code, Effect, Finding, Lint, Matrix, Severity};
use maskscope_case::{Case, Document};
use serde::Serialize;
use serde_json::json;

use crate::input::{CaseArgs, Input, LLGUIDANCE};
use crate::tokenizers::Tokenizers;
use crate::{Status, excerpt, terminal};

const EXAMPLES: &str = "\
Examples:
  maskscope lint tools.json --tool-call-parser hermes
  maskscope lint case.json --fix
  maskscope lint case.json --matrix
  maskscope lint case.json --deny warning --allow slow-pattern --github
  maskscope lint --explain unanchored-pattern";

/// Find what the grammar lets through or blocks, with an output that shows each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("file", |file| file.required(false).default_value("-").hide_default_value(true).required_unless_present("explain")))]
pub(crate) struct Args {
    /// Apply the fixes that keep the request's meaning, in place, and lint again
    #[arg(long)]
    fix: bool,

    /// With --fix, also apply those that change what a schema allows
    #[arg(long, requires = "fix")]
    change_meaning: bool,

    /// Make these findings errors: codes, effects such as leak, or the severities warning and note
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = selector)]
    deny: Vec<String>,

    /// Drop these findings. Against --deny, a code beats an effect, and an effect beats a severity
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = selector)]
    allow: Vec<String>,

    /// Show every finding in full, notes too
    #[arg(long, conflicts_with_all = ["json", "github"])]
    all: bool,

    /// Also show what each vLLM release and strict level would enforce
    #[arg(long, conflicts_with = "github")]
    matrix: bool,

    /// Print one line of JSON for each case
    #[arg(long)]
    json: bool,

    /// Print annotations for GitHub Actions
    #[arg(long, conflicts_with = "json")]
    github: bool,

    /// Describe a code: its harm, an example and the cure
    #[arg(long, value_name = "CODE", value_parser = code, exclusive = true)]
    explain: Option<Code>,

    #[command(flatten)]
    case: CaseArgs,
}

/// One case's line of JSON.
#[derive(Serialize)]
struct Report {
    backend: Backend,
    summary: String,
    #[serde(flatten)]
    lint: Lint,
    #[serde(skip_serializing_if = "Option::is_none")]
    matrix: Option<Matrix>,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let mut out = terminal::stdout();
    if let Some(code) = &args.explain {
        write!(out, "{}", code.page())?;
        return Ok(Status::Fine);
    }
    let mut tokenizers = Tokenizers::default();
    let mut input = args.case.read()?;
    if args.fix && input.cases.iter().all(Result::is_ok) {
        fix::apply(args, &mut input, &mut tokenizers)?;
    }
    let mut worst = Status::Fine;
    for (index, case) in input.cases.iter().enumerate() {
        if index > 0 && !args.json && !args.github {
            writeln!(out)?;
        }
        let status = match case.as_ref().map(|document| (document, report(args, document.case(), &mut tokenizers))) {
            Ok((document, Ok(report))) => print(&mut out, args, &input, document, &report)?,
            Ok((document, Err(error))) => {
                let (line, message) = (document.position(0).line, format!("{error:#}"));
                let at = if input.cases.len() > 1 { format!(":{line}") } else { String::new() };
                terminal::error(format!("{}{at}: {message}", input.name));
                print_failure(&mut out, args, &input, line, &message)?
            }
            Err(error) => {
                anstream::eprintln!("{}", excerpt::render(Level::ERROR, &error.message, &[input.excerpt(error)], None));
                let line = 1 + input.text.bytes().take(error.span.start).filter(|byte| *byte == b'\n').count();
                print_failure(&mut out, args, &input, line, &error.to_string())?
            }
        };
        worst = worst.max(status);
    }
    Ok(worst)
}

fn report(args: &Args, case: &Case, tokenizers: &mut Tokenizers) -> Result<Report> {
    let mut session = args.case.session(case, tokenizers)?;
    let mut lint = session.lint(&case.outputs);
    lint.findings.retain_mut(|finding| args.regrade(finding));
    lint.rank();
    let tokenizer = args.matrix.then(|| args.case.load_tokenizer(case, tokenizers)).transpose()?;
    let matrix = tokenizer.map(|tokenizer| {
        LLGUIDANCE.with(|engine| lint::versions(&case.request, session.target(), &case.outputs, &tokenizer, Some(engine)))
    });
    Ok(Report { backend: session.overview().backend, summary: session.overview().summary.clone(), lint, matrix })
}

fn print(out: &mut impl Write, args: &Args, input: &Input, document: &Document, report: &Report) -> Result<Status> {
    if args.json {
        terminal::json_line(out, report)?;
    } else if args.github {
        github::print(out, &input.name, document, &report.lint)?;
    } else {
        readable::print(out, args, &input.name, document, report)?;
    }
    Ok(if report.lint.count(Severity::Error) > 0 { Status::Failed } else { Status::Fine })
}

/// A case that cannot be linted still gets its line, so that lines and cases stay in step.
fn print_failure(out: &mut impl Write, args: &Args, input: &Input, line: usize, message: &str) -> Result<Status> {
    if args.json {
        terminal::json_line(out, &json!({"backend": null, "error": {"message": message}, "findings": []}))?;
    } else if args.github {
        github::print_failure(out, &input.name, line, message)?;
    }
    Ok(Status::Unusable)
}

impl Args {
    /// Applies `--deny` and `--allow`, and says whether the finding stays.
    fn regrade(&self, finding: &mut Finding) -> bool {
        let is_in = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
        let names = [finding.code.as_str(), finding.effect.name(), finding.severity.name()];
        match names.into_iter().find(|name| is_in(&self.deny, name) || is_in(&self.allow, name)) {
            Some(name) if is_in(&self.deny, name) => finding.severity = Severity::Error,
            Some(_) => return false,
            None => {}
        }
        true
    }
}

fn selector(name: &str) -> Result<String> {
    let is_effect = name == Effect::Unproven.name() || Code::all().any(|code| code.effect.name() == name);
    if !is_effect && ![Severity::Warning, Severity::Note].iter().any(|severity| severity.name() == name) {
        code(name)?;
    }
    Ok(name.to_owned())
}

fn code(name: &str) -> Result<Code> {
    Code::named(name).ok_or_else(|| {
        let near = Code::nearest(name).map(|code| format!("; did you mean `{}`?", code.name));
        anyhow!("no finding has this code{}", near.unwrap_or_default())
    })
}
