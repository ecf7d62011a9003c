//! Measures what masking costs a decoding step, on real masks, beside the hardware's floor and XGrammar's kernel.

mod check;
mod device;
mod measure;
mod peer;
mod plan;
mod stand_in;
mod summary;
mod table;
mod workload;

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};
use maskscope_analysis::Tokenizer;
use maskscope_case::{Case, Output, read_cases};
use maskscope_gpu_bench::{Dtype, Report, VERSION};
use maskscope_vocab::BUILTIN_NAME;

use crate::device::{Cpu, Cuda, Device, MAX_ROWS};
use crate::plan::Plan;
use crate::summary::Summary;
use crate::workload::Workload;

const EXAMPLES: &str = "\
Examples:
  maskscope-gpu-bench
  maskscope-gpu-bench cases.jsonl --tokenizer Qwen/Qwen3-8B --peer python3
  maskscope-gpu-bench --device cpu --batches 1,64
  compute-sanitizer maskscope-gpu-bench --check";

/// The most bytes that one copy of a batch's logits may take. The host holds three while it checks them.
const MAX_BATCH_BYTES: usize = 4 << 30;

const MAX_FILE_BYTES: usize = 512 << 20;

/// Measures what token masking costs, on your own cases, tokenizer and card
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Args {
    /// A case, JSON Lines of cases, a request or a schema [default: a bundled workload]
    file: Option<PathBuf>,

    /// A hub name, a file or a folder [default: the first case's, else a made-up vocabulary]
    #[arg(long, short)]
    tokenizer: Option<String>,

    /// The width of the model's logits [default: from the case, else from the tokenizer's files]
    #[arg(long, value_name = "N")]
    vocab_size: Option<u32>,

    /// Where to run; CUDA_VISIBLE_DEVICES picks among GPUs
    #[arg(long, value_enum, default_value_t = DeviceKind::Cuda)]
    device: DeviceKind,

    /// [default: the powers of 2 up to 1024; of 4 on the CPU]
    #[arg(long, value_name = "ROWS,...", value_delimiter = ',', value_parser = up_to(MAX_ROWS))]
    batches: Vec<usize>,

    /// [default: all; bf16 on the CPU]
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',')]
    dtypes: Vec<Dtype>,

    /// Samples of each measurement [default: 15; 5 on the CPU]
    #[arg(long, value_name = "N", value_parser = up_to(1000))]
    samples: Option<usize>,

    /// How many masks the device's table holds; at least the largest batch
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = up_to(65_536))]
    table_slots: usize,

    /// Also time XGrammar's kernel, from the wheel that this Python has installed
    #[arg(long, value_name = "PYTHON")]
    peer: Option<PathBuf>,

    /// Where to write the result, which the page's benchmark view opens
    #[arg(long, short, value_name = "FILE", default_value = "gpu-bench.json")]
    output: PathBuf,

    /// Only check the kernels against the reference, on awkward layouts
    #[arg(long)]
    check: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum DeviceKind {
    Cuda,
    Cpu,
}

fn up_to(most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most as u64)
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            say(format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

/// Writes a line to standard error, with the control characters of any quoted input made visible.
fn say(message: String) {
    let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    eprintln!("{}", message.chars().map(visible).collect::<String>());
}

fn run(args: &Args) -> Result<()> {
    let mut device: Box<dyn Device> = match args.device {
        DeviceKind::Cuda => Box::new(Cuda::open()?),
        DeviceKind::Cpu => Box::new(Cpu::default()),
    };
    if args.check {
        let checks = check::layouts(&mut *device)?;
        return Ok(writeln!(io::stdout(), "{}: all {checks} checks equal the reference bit for bit.", device.name())?);
    }
    if let Some(python) = &args.peer {
        ensure!(
            args.device == DeviceKind::Cuda,
            "--peer times XGrammar's GPU kernel, so it cannot go with --device cpu"
        );
        peer::probe(python)?;
    }
    let workload = workload(args)?;
    let plans = plans(args, workload.summary.vocab_size, device.gpu_cache_bytes())?;
    let unwritable = || format!("cannot write {}", args.output.display());
    // Found out now rather than after the run, and without emptying an earlier result.
    fs::File::options().create(true).append(true).open(&args.output).with_context(unwritable)?;
    let save =
        |report: &Report| fs::write(&args.output, serde_json::to_string(report)? + "\n").with_context(unwritable);

    let samples = args.samples.unwrap_or(if args.device == DeviceKind::Cuda { 15 } else { 5 });
    let mut report = measure_all(&mut *device, &workload, &plans, samples)?;
    drop(device);
    save(&report)?;
    if let Some(python) = &args.peer {
        say("timing XGrammar's kernel".to_owned());
        let (versions, timings) = peer::run(python, &workload, &plans, samples)?;
        report.peer = Some(versions);
        report.timings.extend(timings);
        save(&report)?;
    }
    say(format!("wrote {}", args.output.display()));
    Ok(write!(io::stdout(), "{}", Summary(&report))?)
}

fn workload(args: &Args) -> Result<Workload> {
    let text = match &args.file {
        Some(path) => read_text(path).with_context(|| format!("cannot read {}", path.display()))?,
        None => workload::BUNDLED.to_owned(),
    };
    let mut cases = Vec::new();
    let unusable = || format!("{} is unusable", args.file.as_deref().unwrap_or(Path::new("the workload")).display());
    for document in read_cases(&text).with_context(unusable)? {
        let mut case = document.with_context(unusable)?.case().clone();
        if let Some(size) = args.vocab_size {
            case.server["vocab_size"] = size.into();
        }
        cases.push(case);
    }
    let (tokenizer, name) = tokenizer(args, &cases)?;
    Workload::new(cases, tokenizer, name, |note| say(format!("note: {note}")))
}

fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_FILE_BYTES, "it is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
    String::from_utf8(bytes).context("it is not UTF-8 text; save it as UTF-8")
}

/// The one tokenizer that all rows share, and its name without any folders that lead to it.
fn tokenizer(args: &Args, cases: &[Case]) -> Result<(Tokenizer, String)> {
    // A path in a case starts from the case's folder. `bytes` is too small to be worth timing unless it is asked for.
    let in_case = cases.first().and_then(|case| case.tokenizer.as_deref()).filter(|&name| name != BUILTIN_NAME);
    let (name, base) = match (&args.tokenizer, in_case) {
        (Some(name), _) => (name.as_str(), Path::new("")),
        (None, Some(name)) => (name, args.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))),
        (None, None) => {
            say(format!("note: using {}; give --tokenizer for your model's own masks", stand_in::NAME));
            let texts = cases.iter().flat_map(|case| &case.outputs).filter_map(|output| match output {
                Output::Text(text) => Some(text.as_str()),
                _ => None,
            });
            return Ok((Tokenizer::new(stand_in::vocabulary(texts)), stand_in::NAME.to_owned()));
        }
    };
    let path = base.join(name);
    let shown = path.file_name().filter(|_| path.exists()).map_or(name.into(), |file| file.to_string_lossy());
    Ok((maskscope_loader::load(name, base)?, shown.into_owned()))
}

fn plans(args: &Args, vocab_size: usize, gpu_cache: Option<usize>) -> Result<Vec<Plan>> {
    let (step, dtypes) = if gpu_cache.is_some() { (1, &Dtype::ALL[..]) } else { (2, &[Dtype::Bf16][..]) };
    let dtypes = if args.dtypes.is_empty() { dtypes } else { &args.dtypes };
    let mut batches = args.batches.clone();
    if batches.is_empty() {
        batches.extend((0..=10).step_by(step).map(|power| 1 << power));
    }
    batches.sort_unstable();
    batches.dedup();
    let mut plans = Vec::new();
    for dtype in Dtype::ALL.into_iter().filter(|dtype| dtypes.contains(dtype)) {
        for &rows in &batches {
            ensure!(rows <= args.table_slots, "a batch of {rows} needs --table-slots of at least {rows}");
            let plan = Plan::new(dtype, rows, vocab_size, args.table_slots, gpu_cache);
            let bytes = 4 * plan.buffer_words().max(plan.all_words());
            ensure!(
                bytes <= MAX_BATCH_BYTES,
                "a batch of {rows} needs a buffer over 4 GiB; lower --batches or --table-slots"
            );
            plans.push(plan);
        }
    }
    Ok(plans)
}

fn measure_all(device: &mut dyn Device, workload: &Workload, plans: &[Plan], samples: usize) -> Result<Report> {
    let (mut checks, mut timings) = (check::layouts(device)?, Vec::new());
    for &plan in plans {
        say(format!("timing {}, batch {}", plan.dtype.name(), plan.rows));
        let (measured, checked) = measure::all_stages(device, workload, plan, samples)?;
        timings.extend(measured);
        checks += checked;
    }
    let one_type = plans.iter().filter(|plan| plan.dtype == plans[0].dtype);
    Ok(Report {
        version: VERSION,
        device: device.name(),
        workload: workload.summary.clone(),
        peer: None,
        checks,
        table_slots: plans[0].table_slots,
        table: one_type.map(|plan| measure::table_use(&workload.tape, plan.rows, plan.table_slots)).collect(),
        timings,
    })
}
