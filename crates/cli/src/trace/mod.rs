//! `maskscope trace`

mod readable;

use std::io::Write;
use std::num::NonZeroUsize;

use annotate_snippets::Level;
use anyhow::{Context, Result};
use maskscope_analysis::{Backend, Overview, Session, TokenId, Trace, Verdict};
use maskscope_case::{Document, Observation};
use serde::Serialize;
use serde_json::json;

pub(crate) use self::readable::verdicts;
use crate::input::{CaseArgs, OutputArgs};
use crate::tokenizers::Tokenizers;
use crate::{Status, excerpt, terminal};

const EXAMPLES: &str = "\
Examples:
  maskscope trace case.json --steps
  maskscope trace tools.json --tool-call-parser hermes --tool-strict-level parameter \\
      --tokenizer Qwen/Qwen3-8B --output-file reply.txt
  maskscope trace case.json --at 12 --why '}' --why '#151645'
  maskscope trace cases.jsonl --tokenizer ./qwen3 --json";

/// Run outputs through vLLM's masks, and explain each refusal
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    outputs: OutputArgs,

    /// List every step with its token and the number of tokens allowed
    #[arg(long, conflicts_with = "json")]
    steps: bool,

    /// Show the mask at this step, counted from 1
    #[arg(long, value_name = "STEP", conflicts_with = "json")]
    at: Option<NonZeroUsize>,

    /// Say why a token, given as its text or as #ID, is allowed or masked at --at, or else at the last step
    #[arg(long, value_name = "TOKEN", conflicts_with = "json", allow_hyphen_values = true)]
    why: Vec<String>,

    /// Print one line of JSON for each case
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    case: CaseArgs,
}

/// One case's line of JSON.
#[derive(Serialize)]
struct Report<'a> {
    /// The case's own, if it has one.
    name: Option<&'a str>,
    /// Where the case starts in its file.
    line: usize,
    /// The server and release whose rules decided.
    server: String,
    #[serde(flatten)]
    overview: Overview,
    outputs: &'a [Trace],
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let input = args.case.read()?;
    let given = args.outputs.read()?;
    let mut tokenizers = Tokenizers::default();
    let mut out = terminal::stdout();
    let mut worst = Status::Fine;
    for (index, case) in input.cases.iter().enumerate() {
        if index > 0 && !args.json {
            writeln!(out)?;
        }
        let status = match case.as_ref().map(|document| (document, trace_case(args, document, &given, &mut tokenizers)))
        {
            Ok((document, Ok((mut session, traces)))) => {
                if args.json {
                    let (name, line) = (document.case().name.as_deref(), document.position(0).line);
                    terminal::json_line(
                        &mut out,
                        &Report {
                            name,
                            line,
                            server: session.target().title(),
                            overview: session.routed_overview(),
                            outputs: &traces,
                        },
                    )?;
                } else {
                    readable::Printer { out: &mut out, args, name: &input.name, document }
                        .case(&mut session, &traces)?;
                }
                status_of(session.overview(), &traces)
            }
            Ok((document, Err(error))) => {
                let line = document.position(0).line;
                let place = if input.cases.len() > 1 { format!(":{line}") } else { String::new() };
                terminal::error(format!("{}{place}: {error:#}", input.name));
                report_failure(&mut out, args, document.case().name.as_deref(), line, &format!("{error:#}"))?
            }
            Err(error) => {
                anstream::eprintln!("{}", excerpt::render(Level::ERROR, &error.message, &[input.excerpt(error)], None));
                report_failure(&mut out, args, None, error.position.line, &error.to_string())?
            }
        };
        worst = worst.max(status);
    }
    Ok(worst)
}

fn trace_case(
    args: &Args,
    document: &Document,
    given: &[Observation],
    tokenizers: &mut Tokenizers,
) -> Result<(Session, Vec<Trace>)> {
    let mut session = args.case.session(document.case(), tokenizers)?;
    let outputs = if given.is_empty() { &document.case().observations() } else { given };
    let trace = |(output, number)| session.trace_observation(output).with_context(|| format!("output {number}"));
    let traces = outputs.iter().zip(1..).map(trace).collect::<Result<_>>()?;
    Ok((session, traces))
}

fn status_of(overview: &Overview, traces: &[Trace]) -> Status {
    let refused = traces.iter().any(|trace| trace.verdict == Some(Verdict::Rejected));
    if refused || overview.backend == Backend::Error { Status::Failed } else { Status::Fine }
}

/// A case that cannot be traced still gets its line, so that lines and cases stay in step.
fn report_failure(out: &mut impl Write, args: &Args, name: Option<&str>, line: usize, message: &str) -> Result<Status> {
    if args.json {
        let error = json!({"message": message});
        terminal::json_line(out, &json!({"name": name, "line": line, "backend": null, "error": error, "outputs": []}))?;
    }
    Ok(Status::Unusable)
}

/// Reads the value of `--why`.
fn named_token(session: &Session, name: &str) -> Result<TokenId> {
    if let Some(id) = name.strip_prefix('#').and_then(|digits| digits.parse().ok()) {
        return Ok(TokenId(id));
    }
    let first = || session.encode(name).ok()?.first().copied();
    session.vocabulary().find(name).or_else(first).with_context(|| format!("--why: no token spells `{name}`"))
}
