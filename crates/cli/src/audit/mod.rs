//! `maskscope audit`: judges logged replies against a server's settings.

mod readable;
mod stream;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maskscope_analysis::Tokenizer;
use maskscope_audit::{Audit, Report, Threshold};
use maskscope_serving::Target;
use serde_json::json;

use crate::input::ServerArgs;
use crate::since::SinceArgs;
use crate::{Status, files, terminal, tokenizers};

const AFTER_HELP: &str = "\
Examples:
  maskscope audit calls.jsonl.gz --tool-call-parser hermes --tool-strict-level parameter
  maskscope audit calls.jsonl --serve \"$(cat compose.yaml)\" --since vllm=0.30 --examples cases
  maskscope audit batch-input.jsonl batch-output.jsonl --tool-call-parser hermes --max valid_but_blocked=0.1%

Exit status:
  0  replies were judged, and no threshold is missed
  1  a threshold is missed
  2  no line could be judged, or the call or a file is unusable";

/// Count the logged replies that a grammar would have prevented, and the sound ones that it would have blocked
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// JSON Lines, plain or gzipped: LiteLLM payloads, OpenTelemetry spans, {request, response} pairs, a batch's input
    /// and output, or results of `eval`; `-` for standard input
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<String>,

    /// A hub name, a file or a folder, where special tokens matter [default: bytes]
    #[arg(long, short)]
    tokenizer: Option<String>,

    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,

    /// Write each group's examples there as case files, for `maskscope diagnose` and the page
    #[arg(long, value_name = "FOLDER")]
    examples: Option<PathBuf>,

    /// Write the figures there in Prometheus's text format
    #[arg(long, value_name = "FILE")]
    prometheus: Option<PathBuf>,

    /// Fail if a metric is above a share, such as valid_but_blocked=0.1%
    #[arg(long, value_name = "NAME=SHARE", value_parser = maskscope_audit::at_most)]
    max: Vec<Threshold>,

    /// Fail if a metric is below a share, such as sound=99%
    #[arg(long, value_name = "NAME=SHARE", value_parser = maskscope_audit::at_least)]
    min: Vec<Threshold>,

    #[command(flatten)]
    since: SinceArgs,

    #[command(flatten)]
    server: ServerArgs,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let mut server = json!({});
    args.server.apply(&mut server);
    let mut audit = Audit::new(Target::read(&server).context("the server settings are unusable")?);
    if let Some(before) = args.since.before(&server)? {
        audit = audit.since(before);
    }
    let tokenizer = args.tokenizer.as_deref().map(|name| tokenizers::load(name, Path::new(""))).transpose()?;
    let tallies = stream::tally(&audit, &args.logs, &tokenizer.unwrap_or_else(Tokenizer::bytes))?;
    let report = audit.report(tallies, &[&args.max[..], &args.min].concat());

    let out = &mut terminal::stdout();
    match args.json {
        true => terminal::json_line(out, &report)?,
        false => {
            readable::write(out, &report, !(args.max.is_empty() && args.min.is_empty()), args.examples.as_deref())?
        }
    }
    if let Some(path) = &args.prometheus {
        files::replace(path, report.to_prometheus().as_bytes())?;
    }
    if let Some(folder) = &args.examples {
        write_examples(folder, &report)?;
    }
    Ok(match (report.totals.judged(), report.failures.len()) {
        (0, _) => {
            terminal::error("no line could be judged");
            Status::Unusable
        }
        (_, 0) => Status::Fine,
        _ => Status::Failed,
    })
}

/// Tools' names come from the log, so they stay out of file names.
fn write_examples(folder: &Path, report: &Report) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot write to the folder {}", folder.display()))?;
    for (number, group) in (1..).zip(report.change.as_ref().map_or(&report.groups, |change| &change.groups)) {
        for (letter, example) in ('a'..).zip(&group.examples) {
            let text = terminal::json(&example.case, true)? + "\n";
            files::replace(&folder.join(format!("{number}{letter}.json")), text.as_bytes())?;
        }
    }
    Ok(())
}
