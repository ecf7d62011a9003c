//! `maskscope eval`: runs a suite, and gates on the result.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use maskscope_live::ArmKind;
use maskscope_live::eval::{
    Criteria, Evaluation, Outcome, Pace, Record, Results, Settings, Suite, Summary, Threshold, parse_share,
};
use serde_json::{Map, Value, json};

use super::http::Http;
use super::run_folder::{RunFolder, read_reference, read_results, results_in};
use super::{ConnectionArgs, summary_text};
use crate::input::{ServerArgs, read_text};
use crate::{Status, terminal};

const AFTER_HELP: &str = "\
Examples:
  maskscope eval starter --url localhost:8000 --out runs/before
  maskscope eval suite.jsonl --url localhost:8000 --out runs/after --baseline runs/before --max parse_errors=1%
  maskscope eval runs/after --baseline runs/before

Exit status:
  0  the run is complete and meets its criteria
  1  a threshold is missed, a metric regressed, or the server refused requests
  2  the run is incomplete, or the call or a file is unusable";

/// Measure tool-call accuracy on a live vLLM, and fail on a regression
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// JSON Lines of requests, or `starter` for the bundled suite; without --url, a finished run to report on
    suite: String,

    /// The server, such as http://localhost:8000
    #[arg(long, requires = "out")]
    url: Option<String>,

    /// The folder for results.jsonl, summary.json and metrics.prom. A run found there is resumed
    #[arg(long, short, value_name = "FOLDER")]
    out: Option<PathBuf>,

    /// Discard the run in --out instead of resuming it
    #[arg(long, requires = "url")]
    fresh: bool,

    /// `served` sends the plain chat request; `constrained` and `unconstrained` send its prompt tokens
    #[arg(long, default_value = "served")]
    arm: ArmKind,

    /// Replaces every request's temperature [default: the request's, else 0]
    #[arg(long)]
    temperature: Option<f64>,

    /// Replaces every request's token limit
    #[arg(long, value_name = "N")]
    max_tokens: Option<u32>,

    /// Fields that replace those of every request, such as '{"seed": 1}'
    #[arg(long, value_name = "JSON", value_parser = parse_object)]
    extra_body: Option<Map<String, Value>>,

    /// How many requests are in flight at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: u16,

    /// How often to try again after a 429, a 5xx or a broken connection
    #[arg(long, value_name = "N", default_value_t = 4)]
    retries: u8,

    /// Print the JSON summary instead of the tables
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: ConnectionArgs,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Criteria")]
struct GateArgs {
    /// An earlier run: show what changed, and fail on a regression
    #[arg(long, value_name = "RUN")]
    baseline: Option<PathBuf>,

    /// The run that trigger F1 is measured against, ours or the K2 Vendor Verifier's [default: the baseline]
    #[arg(long, value_name = "RUN")]
    reference: Option<PathBuf>,

    /// How far a rate may worsen against the baseline, such as 2%
    #[arg(long, value_name = "SHARE", default_value = "0%", value_parser = parse_share)]
    tolerance: f64,

    /// Fail if a metric is above a share, such as parse_errors=1%
    #[arg(long, value_name = "NAME=SHARE", value_parser = Threshold::at_most)]
    max: Vec<Threshold>,

    /// Fail if a metric is below a share, such as schema_accuracy=99%
    #[arg(long, value_name = "NAME=SHARE", value_parser = Threshold::at_least)]
    min: Vec<Threshold>,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let GateArgs { baseline, reference, tolerance, max, min } = &args.gate;
    let thresholds = [&max[..], min].concat();
    ensure!(
        baseline.is_some() || reference.is_some() || !thresholds.iter().any(Threshold::needs_reference),
        "the trigger metrics need a run to compare with; give --reference or --baseline"
    );
    args.refuse_to_overwrite(baseline.iter().chain(reference))?;
    let baseline = baseline.as_deref().map(read_results).transpose()?;
    let reference = reference.as_deref().map(read_reference).transpose()?;
    let folder = args.out.as_deref().map(RunFolder::open).transpose()?;

    let results = match args.url.as_deref().zip(folder.as_ref()) {
        Some((url, folder)) => super::runtime()?.block_on(evaluate(args, url, folder))?,
        None => read_results(Path::new(&args.suite))
            .map_err(|error| anyhow!("{error:#} To run a suite, give --url and --out."))?,
    };
    let (baseline, reference) = (baseline.as_ref(), reference.as_ref());
    let summary =
        Summary::new(&results, &Criteria { baseline, reference, thresholds: &thresholds, tolerance: *tolerance });
    if let Some(folder) = &folder {
        folder.write_summary(&summary)?;
    }
    let out = &mut terminal::stdout();
    if args.json { terminal::json_line(out, &summary) } else { summary_text::write(out, &summary, &results) }?;
    Ok(match summary.outcome {
        Outcome::Passed => Status::Fine,
        Outcome::Failed => Status::Failed,
        Outcome::Incomplete => Status::Unusable,
    })
}

async fn evaluate(args: &Args, url: &str, folder: &RunFolder) -> Result<Results> {
    let suite = args.read_suite()?;
    let http = Http::new(url)?;
    let mut client = args.connection.client(&http, url)?;
    let server = super::connect(&client, args.retries.into()).await?;
    let mut evaluation = Evaluation::new(suite, &server, args.connection.model.as_deref(), args.settings())?;
    let run = &evaluation.results().run;
    for model in &run.replaced_models {
        terminal::note(format!("the lines that name the model {model} are sent to {}", run.model));
    }
    if !args.fresh && folder.results_path().exists() {
        let resumed = read_results(&folder.results_path()).and_then(|earlier| Ok(evaluation.resume(earlier)?));
        resumed.map_err(|error| anyhow!("{error:#} Choose another --out, or discard that run with --fresh."))?;
    }
    let (done, total) = (evaluation.results().records.len(), evaluation.results().run.requests);
    if done == total {
        terminal::note("this run was already complete, so nothing is sent; --fresh runs it again");
    } else if done > 0 {
        terminal::note(format!("resuming: {done} of {total} requests are done"));
    }

    let mut file = folder.write_results(evaluation.results())?;
    let style = ProgressStyle::with_template("{bar:32} {pos}/{len}, {eta} left")?;
    let bar = ProgressBar::new(total as u64).with_style(style).with_position(done as u64);
    bar.reset_eta();
    bar.tick();
    super::cancel_on_interrupt(client.cancel_handle());
    let pace = Pace { concurrency: args.concurrency.into(), retries: args.retries.into() };
    let keep = |record: &Record| {
        bar.inc(1);
        file.write_all(record.to_line().as_bytes())
    };
    let stopped = evaluation.run(&client, pace, keep).await;
    bar.finish_and_clear();
    if let Some(fault) = stopped.with_context(|| format!("cannot write {}", folder.results_path().display()))? {
        terminal::error(format!("{fault} The same command resumes the run."));
    }
    folder.write_results(evaluation.results())?;
    Ok(evaluation.results().clone())
}

impl Args {
    fn read_suite(&self) -> Result<Suite> {
        let path = Path::new(&self.suite);
        if self.suite == "starter" && !path.is_file() {
            return Ok(Suite::starter());
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Suite::parse(&name, &read_text(&self.suite)?)?)
    }

    fn settings(&self) -> Settings {
        let mut overrides = self.extra_body.clone().unwrap_or_default();
        let flags = [("temperature", json!(self.temperature)), ("max_tokens", json!(self.max_tokens))];
        overrides
            .extend(flags.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), value)));
        let mut server = json!({});
        self.server.apply(&mut server);
        Settings { arm: self.arm, overrides, server: server.as_object().cloned().unwrap_or_default() }
    }

    /// A run that is its own baseline would always pass.
    fn refuse_to_overwrite<'a>(&self, mut runs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let file_of = |path: &Path| fs::canonicalize(results_in(path)).ok();
        let ours = self.out.as_deref().filter(|_| self.url.is_some()).and_then(file_of);
        ensure!(
            ours.is_none() || !runs.any(|run| file_of(run) == ours),
            "--out is the run to compare with; give the new run a folder of its own"
        );
        Ok(())
    }
}

fn parse_object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("it must be a JSON object ({error})"))
}
