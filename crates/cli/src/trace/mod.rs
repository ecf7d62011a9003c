//! `maskscope trace`

mod readable;

use std::io::Write;
use std::num::NonZeroUsize;

use annotate_snippets::Level;
use anyhow::{Context, Result};
use maskscope_analysis::{Backend, Overview, Session, TokenId, Trace, Verdict};
use maskscope_case::{Document, Output};
use serde::Serialize;
use serde_json::json;

pub(crate) use self::readable::verdicts;
use crate::input::{CaseArgs, read_text};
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
    /// Trace this text instead of the case's outputs
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    output: Vec<String>,

    /// Trace this file instead: the model's text, {"token_ids": [...]} or a saved vLLM response
    #[arg(long, value_name = "FILE")]
    output_file: Vec<String>,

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
    #[serde(flatten)]
    overview: &'a Overview,
    outputs: &'a [Trace],
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let input = args.case.read()?;
    let given = given_outputs(args)?;
    let mut tokenizers = Tokenizers::default();
    let mut out = anstream::stdout().lock();
    let mut worst = Status::Fine;
    for (index, case) in input.cases.iter().enumerate() {
        if index > 0 && !args.json {
            writeln!(out)?;
        }
        let status = match case.as_ref().map(|document| (document, trace_case(args, document, &given, &mut tokenizers)))
        {
            Ok((document, Ok((mut session, traces)))) => {
                if args.json {
                    terminal::json_line(&mut out, &Report { overview: session.overview(), outputs: &traces })?;
                } else {
                    readable::Printer { out: &mut out, args, name: &input.name, document }
                        .case(&mut session, &traces)?;
                }
                status_of(session.overview(), &traces)
            }
            Ok((document, Err(error))) => {
                let line =
                    if input.cases.len() > 1 { format!(":{}", document.position(0).line) } else { String::new() };
                terminal::error(format!("{}{line}: {error:#}", input.name));
                report_failure(&mut out, args, &format!("{error:#}"))?
            }
            Err(error) => {
                anstream::eprintln!("{}", excerpt::render(Level::ERROR, &error.message, &[input.excerpt(error)], None));
                report_failure(&mut out, args, &error.to_string())?
            }
        };
        worst = worst.max(status);
    }
    Ok(worst)
}

fn given_outputs(args: &Args) -> Result<Vec<Output>> {
    let mut outputs: Vec<_> = args.output.iter().cloned().map(Output::Text).collect();
    for path in &args.output_file {
        outputs.extend(Output::parse(&read_text(path)?).with_context(|| path.clone())?);
    }
    Ok(outputs)
}

fn trace_case(
    args: &Args,
    document: &Document,
    given: &[Output],
    tokenizers: &mut Tokenizers,
) -> Result<(Session, Vec<Trace>)> {
    let mut session = args.case.session(document.case(), tokenizers)?;
    let outputs = if given.is_empty() { &document.case().outputs } else { given };
    let trace = |(output, number)| session.trace_output(output).with_context(|| format!("output {number}"));
    let traces = outputs.iter().zip(1..).map(trace).collect::<Result<_>>()?;
    Ok((session, traces))
}

fn status_of(overview: &Overview, traces: &[Trace]) -> Status {
    let refused = traces.iter().any(|trace| trace.verdict == Some(Verdict::Rejected));
    if refused || overview.backend == Backend::Error { Status::Failed } else { Status::Fine }
}

/// A case that cannot be traced still gets its line, so that lines and cases stay in step.
fn report_failure(out: &mut impl Write, args: &Args, message: &str) -> Result<Status> {
    if args.json {
        terminal::json_line(out, &json!({"backend": null, "error": {"message": message}, "outputs": []}))?;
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
