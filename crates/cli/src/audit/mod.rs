//! `maskscope audit`: judges logged replies against a server's settings.

mod readable;
mod stream;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use maskscope_analysis::Tokenizer;
use maskscope_audit::{Audit, Report, Threshold};
use maskscope_serving::Target;
use serde_json::json;

use crate::input::ServerArgs;
use crate::since::SinceArgs;
use crate::{Status, files, terminal, tokenizers};

const METRICS_HEAD: &[u8] = b"# HELP maskscope_audit_";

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
    let earlier =
        args.prometheus.as_deref().filter(|path| fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() > 0));
    if let Some(path) = earlier {
        let mut head = Vec::new();
        File::open(path)?.take(METRICS_HEAD.len() as u64).read_to_end(&mut head)?;
        ensure!(
            head == METRICS_HEAD,
            "{} holds no metrics of an audit, so `--prometheus` leaves it alone",
            path.display()
        );
    }
    let outcome = audit(args);
    // An earlier run's "passed" must not stand for this one.
    earlier.filter(|_| outcome.is_err()).map(fs::remove_file).transpose()?;
    outcome
}

fn audit(args: &Args) -> Result<Status> {
    let mut server = json!({});
    args.server.apply(&mut server);
    let target = Target::read(&server).context("the server settings are unusable")?;
    ensure!(
        target.has_strict_level() || target.flags.tool_strict_level.is_none(),
        "{} has no `--tool-strict-level`",
        target.title()
    );
    let mut audit = Audit::new(target);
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
    let mut earlier: HashSet<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
    for (number, group) in (1..).zip(report.change.as_ref().map_or(&report.groups, |change| &change.groups)) {
        for (letter, example) in ('a'..).zip(&group.examples) {
            let text = terminal::json(&example.case, true)? + "\n";
            let path = folder.join(format!("{number}{letter}.json"));
            files::replace(&path, text.as_bytes())?;
            earlier.remove(&path);
        }
    }
    if let Some(left) = earlier.iter().min() {
        terminal::note(format!(
            "{} also holds files that are not from this run, such as {}",
            folder.display(),
            left.display()
        ));
    }
    Ok(())
}
