//! `maskscope parse`

use anyhow::{Context, Result, anyhow};
use maskscope_case::{Case, Observation, Output};
use maskscope_reply::{Generation, Handler, Parsed};
use maskscope_serving::Target;
use maskscope_vocab::TokenId;
use serde_json::json;

use crate::input::CaseArgs;
use crate::tokenizers::Tokenizers;
use crate::{Status, terminal};

/// Show the reply that vLLM's parsers make of each output, whole and streamed
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print one line of JSON for each case
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    case: CaseArgs,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let input = args.case.read()?;
    let mut tokenizers = Tokenizers::default();
    let mut out = terminal::stdout();
    let mut worst = Status::Fine;
    for document in &input.cases {
        let document = document.as_ref().map_err(|error| anyhow!("{error}"));
        let (report, status) = match document.and_then(|document| parse_case(args, document.case(), &mut tokenizers)) {
            Ok(outputs) if outputs.iter().all(|parsed| parsed.sound) => (json!({"outputs": outputs}), Status::Fine),
            Ok(outputs) => (json!({"outputs": outputs}), Status::Failed),
            Err(error) => {
                terminal::error(format!("{}: {error:#}", input.name));
                (json!({"error": {"message": format!("{error:#}")}, "outputs": []}), Status::Unusable)
            }
        };
        terminal::json_line(&mut out, &report)?;
        worst = worst.max(status);
    }
    Ok(worst)
}

fn parse_case(args: &Args, case: &Case, tokenizers: &mut Tokenizers) -> Result<Vec<Parsed>> {
    let vocabulary = match args.case.load_tokenizer(case, tokenizers)?.vocabulary() {
        Some(vocabulary) => vocabulary.clone(),
        None => args.case.session(case, tokenizers)?.vocabulary().clone(),
    };
    let target = Target::read(&case.server)?.on(case.route.name().parse()?);
    let handler = Handler::new(&case.request, &target, vocabulary.clone())?;
    let mut parse = |observation: &Observation| -> Result<Parsed> {
        let tokens = match &observation.output {
            Output::Text(text) => vocabulary.encode(text)?,
            Output::TokenIds(ids) => ids.iter().copied().map(TokenId).collect(),
            Output::Reply(_) => args.case.session(case, tokenizers)?.trace_observation(observation)?.token_ids,
        };
        let generation = Generation::new(tokens).in_chunks(&observation.chunks);
        Ok(handler.parse(&generation.cut_off(observation.is_cut_off(&case.request)))?)
    };
    let numbered = |(observation, number)| parse(observation).with_context(|| format!("output {number}"));
    case.observations().iter().zip(1..).map(numbered).collect()
}
