//! `maskscope compare`: one request, unconstrained, constrained, and as the server runs it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use maskscope_analysis::Tokenizer;
use maskscope_case::{Case, Document, Reader, Route};
use maskscope_live::compare::{self, Arm, Comparison, MAX_SAMPLES, Options, Progress, Subject};
use maskscope_live::{ArmKind, Model};
use serde_json::Value;

use super::http::Http;
use super::{ConnectionArgs, comparison_text};
use crate::input::{self, CaseArgs};
use crate::tokenizers::{self, Tokenizers};
use crate::{Status, files, terminal};

const AFTER_HELP: &str = "\
Examples:
  maskscope compare tools.json --url localhost:8000 --tool-call-parser hermes -m 'Is it raining in Oslo?'
  maskscope compare case.json --url localhost:8000 -n 10 --temperature 0.7

Without --tokenizer or one in the case, the server's model is looked up on the hub.

Exit status:
  0  the constrained arm and the plain request are sound
  1  either shows a symptom, or our masks refuse a token of the constrained arm
  2  an arm did not finish, or the call or the file is unusable";

/// Run a request on a live vLLM with and without its grammar, and explain the difference
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The server, such as http://localhost:8000
    #[arg(long)]
    url: String,

    /// A user message to add to the request, or to go with bare tools
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,

    /// How many times to run the arms, each with the next seed
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    samples: u32,

    /// The first sample's seed
    #[arg(long, default_value_t = 0)]
    seed: i64,

    /// The sampling temperature [default: 0 for one sample; for several, the request's, else 1]
    #[arg(long)]
    temperature: Option<f64>,

    /// The token limit of each arm [default: the request's, else 1024]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,

    /// How many of the model's top tokens to ask for at each step; 0 asks for no probabilities
    #[arg(long, value_name = "N", default_value_t = Options::default().top_tokens)]
    top_tokens: u32,

    /// Show every constrained step, not only those where the mask mattered
    #[arg(long)]
    steps: bool,

    /// Show the prompt as the server rendered it
    #[arg(long)]
    prompt: bool,

    /// Print the whole comparison as JSON
    #[arg(long)]
    json: bool,

    /// Also write a case with each arm's token ids, for `maskscope trace` and the page's stepper
    #[arg(long, value_name = "FILE")]
    save_case: Option<PathBuf>,

    #[command(flatten)]
    connection: ConnectionArgs,

    #[command(flatten)]
    case: CaseArgs,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let mut case = as_chat(&args.case.read_one()?)?;
    let http = Http::new(&args.url)?;
    let mut client = args.connection.client(&http, &args.url)?;
    let runtime = super::runtime()?;
    let server = runtime.block_on(super::connect(&client, 0))?;
    let model = server.model(args.connection.model.as_deref(), case.request["model"].as_str())?;
    // The hub's client blocks, so this stays outside the runtime.
    let tokenizer = args.load_tokenizer(&mut case, model)?;

    let open_session = |settings: &Value| input::session_with(&case.request, settings, &tokenizer);
    let subject =
        Subject { request: &case.request, settings: &case.server, tokenizer: &tokenizer, open_session: &open_session };
    let ticker = Ticker::new()?;
    let comparison = runtime.block_on(async {
        super::cancel_on_interrupt(client.cancel_handle());
        compare::compare(&client, &server, &subject, &args.options(), &|progress| ticker.show(&progress)).await
    });
    drop(ticker);
    let comparison = comparison?;

    let detail = comparison_text::Detail { prompt: args.prompt, steps: args.steps };
    let out = &mut terminal::stdout();
    if args.json { terminal::json_line(out, &comparison) } else { comparison_text::write(out, &comparison, detail) }?;
    if let Some(path) = &args.save_case {
        save_case(path, case, &comparison)?;
    }
    Ok(comparison.arms().map(status).max().unwrap_or(Status::Unusable))
}

/// vLLM shows the prompt only of a chat request.
fn as_chat(document: &Document) -> Result<Case> {
    let mut case = document.case().clone();
    if case.route != Route::Chat {
        terminal::note(format!("this request is for {}, and is compared on the chat route", case.route.path()));
        case.request = Reader::default().on(Route::Chat).document(document.text())?.into_case().request;
        case.route = Route::Chat;
    }
    Ok(case)
}

impl Args {
    fn options(&self) -> Options {
        let Self { temperature, samples, seed, max_tokens, top_tokens, .. } = *self;
        Options {
            model: self.connection.model.clone(),
            message: self.message.clone(),
            temperature,
            samples,
            seed,
            max_tokens,
            top_tokens,
        }
    }

    /// A tokenizer that the user named must load. Without the suggested one, the comparison just has no masks.
    fn load_tokenizer(&self, case: &mut Case, model: &Model) -> Result<Tokenizer> {
        let is_named = self.case.tokenizer.is_some() || case.tokenizer.is_some();
        let Some(suggested) = model.suggested_tokenizer().filter(|_| !is_named) else {
            let tokenizer = self.case.load_tokenizer(case, &mut Tokenizers::default())?;
            case.tokenizer = Some(self.case.tokenizer_name(case).to_owned());
            return Ok(tokenizer);
        };
        terminal::note(format!("using the tokenizer of the server's model, {suggested}"));
        case.tokenizer = Some(suggested.to_owned());
        Ok(tokenizers::load(suggested, Path::new("")).unwrap_or_else(|error| {
            terminal::note(format!("{error:#}; give its files with --tokenizer"));
            Tokenizer::bytes()
        }))
    }
}

fn status(arm: &Arm) -> Status {
    let is_refused = arm.masks.as_ref().is_some_and(|masks| masks.refused_step.is_some());
    match arm.kind {
        _ if arm.fault.is_some() => Status::Unusable,
        ArmKind::Constrained if is_refused => Status::Failed,
        ArmKind::Constrained | ArmKind::Served if !arm.verdict.is_sound() => Status::Failed,
        _ => Status::Fine,
    }
}

fn save_case(path: &Path, mut case: Case, comparison: &Comparison) -> Result<()> {
    case.server = comparison.settings.clone();
    case.set_observations(comparison.arms().map(Arm::observation).collect());
    let text = terminal::json(&case.to_json(), true)? + "\n";
    files::replace(path, text.as_bytes()).map(drop)
}

/// One line for each arm on stderr, showing the end of its output as it streams.
struct Ticker {
    lines: [(ProgressBar, RefCell<(u32, String)>); 3],
}

impl Ticker {
    const WIDTH: usize = 60;

    fn new() -> Result<Self> {
        let (all, style) = (MultiProgress::new(), ProgressStyle::with_template("{prefix:>22.bold} {wide_msg}")?);
        let line = |arm: ArmKind| all.add(ProgressBar::no_length().with_style(style.clone()).with_prefix(arm.label()));
        Ok(Self { lines: ArmKind::ALL.map(|arm| (line(arm), RefCell::default())) })
    }

    fn show(&self, progress: &Progress) {
        let (line, shown) = &self.lines[progress.arm.index()];
        let (sample, text) = &mut *shown.borrow_mut();
        if std::mem::replace(sample, progress.sample) != progress.sample {
            text.clear();
        }
        text.push_str(&terminal::escape(&progress.text));
        text.drain(..text.floor_char_boundary(text.len().saturating_sub(Self::WIDTH)));
        line.set_message(text.clone());
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.lines.iter().for_each(|(line, _)| line.finish_and_clear());
    }
}
