//! `maskscope parse`

mod columns;
mod readable;

use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::{Context, Result, anyhow, ensure};
use maskscope_analysis::{Error, Received, Session};
use maskscope_case::{Case, Observation, Output, Route, Source};
use maskscope_live::compare::ServerReply;
use serde_json::{Value, json};

use crate::input::{CaseArgs, OutputArgs};
use crate::live::remote::{Remote, RemoteArgs};
use crate::tokenizers::Tokenizers;
use crate::{Status, terminal};

const AFTER_HELP: &str = "\
Examples:
  maskscope parse case.json
  maskscope parse tools.json --tool-call-parser qwen3_coder --output-file raw.txt
  maskscope parse case.json --tokenizer Qwen/Qwen3-8B --chunks 4 --deltas
  maskscope parse case.json --url localhost:8000
  maskscope parse cases.jsonl --json

Exit status:
  0  the client gets a sound reply for every output
  1  a reply is faulty, or the server's differs from the predicted one
  2  a parser is not modelled, or the call or the file is unusable";

/// Show the reply that vLLM's parsers make of each output, whole and streamed
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    outputs: OutputArgs,

    /// Tokens in each streamed chunk; the last number repeats [default: the output's, else 1]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    chunks: Vec<NonZeroUsize>,

    /// Take each output to be cut off by the token limit
    #[arg(long)]
    cut_off: bool,

    /// List what the stream sends for each chunk
    #[arg(long, conflicts_with = "json")]
    deltas: bool,

    /// Print one line of JSON for each case
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    remote: RemoteArgs,

    #[command(flatten)]
    case: CaseArgs,
}

/// What became of one output. It has a prediction, the server's reply, or both.
struct Outcome {
    observation: Observation,
    /// Why there is none, where a server was asked instead.
    predicted: Result<Received, String>,
    on_server: Option<ServerReply>,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let (input, given) = (args.case.read()?, args.outputs.read()?);
    let remote = args.remote.connect()?;
    let mut tokenizers = Tokenizers::default();
    let mut out = terminal::stdout();
    let mut worst = Status::Fine;
    for (index, document) in input.cases.iter().enumerate() {
        let outcomes = document.as_ref().map_err(|error| anyhow!("{error}")).and_then(|document| {
            let mut session = args.case.session(document.case(), &mut tokenizers)?;
            let observations = if given.is_empty() { document.case().observations() } else { given.clone() };
            let parse = |(observation, number)| {
                let outcome = parse(&mut session, document.case(), args.adjusted(observation), remote.as_ref());
                outcome.with_context(|| format!("output {number}"))
            };
            observations.into_iter().zip(1..).map(parse).collect::<Result<Vec<_>>>()
        });
        match &outcomes {
            Ok(outcomes) if args.json => {
                terminal::json_line(
                    &mut out,
                    &json!({"outputs": Value::from_iter(outcomes.iter().map(Outcome::json))}),
                )?;
            }
            Ok(outcomes) => {
                if input.cases.len() > 1 {
                    writeln!(out, "{}case {}", if index > 0 { "\n" } else { "" }, index + 1)?;
                }
                readable::print(&mut out, outcomes, args.deltas)?;
            }
            Err(error) => {
                let case = if input.cases.len() > 1 { format!(", case {}", index + 1) } else { String::new() };
                terminal::error(format!("{}{case}: {error:#}", input.name));
                if args.json {
                    terminal::json_line(&mut out, &json!({"error": {"message": format!("{error:#}")}, "outputs": []}))?;
                }
            }
        }
        worst = worst.max(match outcomes {
            Ok(outcomes) if outcomes.iter().all(Outcome::is_fine) => Status::Fine,
            Ok(_) => Status::Failed,
            Err(_) => Status::Unusable,
        });
    }
    Ok(worst)
}

impl Args {
    fn adjusted(&self, mut observation: Observation) -> Observation {
        if !self.chunks.is_empty() {
            observation.chunks = self.chunks.iter().map(|size| size.get()).collect();
        }
        if self.cut_off {
            observation.finish_reason = Some("length".to_owned());
        }
        observation
    }
}

fn parse(session: &mut Session, case: &Case, observation: Observation, remote: Option<&Remote>) -> Result<Outcome> {
    let flags = &session.target().flags;
    let names_parser = flags.tool_call_parser.is_some() || session.target().reasoning_parser().is_some();
    let predicted = match session.parse_output(&observation) {
        _ if remote.is_some() && !names_parser => Err("the settings name no parser".to_owned()),
        Err(Error::Settings(why)) if remote.is_some() => Err(why),
        Err(Error::Settings(why)) => {
            return Err(anyhow!("{why}; with --url, a running vLLM parses the output instead"));
        }
        received => Ok(received?),
    };
    let Some(remote) = remote else { return Ok(Outcome { observation, predicted, on_server: None }) };

    ensure!(
        case.route == Route::Chat,
        "--url takes a request for the chat route, and this one is for {}",
        case.route.path()
    );
    let text = match (&observation.source, &observation.output) {
        (Source::Model, Output::Text(text)) => text.clone(),
        _ => {
            let tokens = session.trace_observation(&observation)?.token_ids;
            let vocabulary = session.vocabulary();
            let written = tokens.iter().take_while(|token| !vocabulary.stop_tokens().contains(token));
            String::from_utf8_lossy(&written.map(|&token| vocabulary.bytes(token)).collect::<Vec<_>>().concat())
                .into_owned()
        }
    };
    let whole = predicted.as_ref().ok().map(|received| &received.parsed.whole);
    let on_server = remote.parse(&case.request, &text, observation.is_cut_off(&case.request), whole)?;
    Ok(Outcome { observation, predicted, on_server: Some(on_server) })
}

impl Outcome {
    fn is_fine(&self) -> bool {
        self.predicted.iter().all(|received| received.sound)
            && self.on_server.iter().all(|it| it.differences.is_empty())
    }

    fn json(&self) -> Value {
        let mut json = match &self.predicted {
            Ok(Received { sound, parsed, faults, reproduced, .. }) => {
                let mut json = json!(parsed);
                (json["sound"], json["faults"], json["reproduced"]) = (json!(sound), json!(faults), json!(reproduced));
                json
            }
            Err(why) => json!({"not_predicted": why}),
        };
        if let Some(reply) = &self.on_server {
            json["server"] = json!(reply);
        }
        json
    }
}
