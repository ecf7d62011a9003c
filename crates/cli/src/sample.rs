//! `maskscope sample`

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use crate::Status;
use crate::input::CaseArgs;
use crate::terminal::{self, DIM, escape_lines};
use crate::tokenizers::Tokenizers;

const EXAMPLES: &str = "\
Examples:
  maskscope sample case.json -n 5 --seed 7
  maskscope sample case.json --shortest
  maskscope sample case.json --prefix '<tool_call>' --json";

/// Write random outputs that the grammar allows
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// How many outputs
    #[arg(long, short = 'n', default_value_t = 3, value_name = "N")]
    count: u64,

    /// The first output's seed; each further one adds 1
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,

    /// Start each output with this text
    #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT", allow_hyphen_values = true)]
    prefix: String,

    /// Write the one shortest output instead
    #[arg(long, conflicts_with_all = ["count", "seed"])]
    shortest: bool,

    /// Print one line of JSON for each output
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    case: CaseArgs,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let document = args.case.read_one()?;
    let mut session = args.case.session(document.case(), &mut Tokenizers::default())?;
    let prefix = session.encode(&args.prefix)?;
    let start = session.trace(&prefix)?;
    if let Some(refusal) = start.refused_step().and(start.explanation) {
        terminal::error(format!("the prefix is refused: {}", refusal.message));
        return Ok(Status::Failed);
    }
    let mut out = anstream::stdout().lock();
    for index in 0..if args.shortest { 1 } else { args.count } {
        let seed = (!args.shortest).then(|| args.seed.wrapping_add(index));
        let rest = match seed {
            Some(seed) => session.sample(&prefix, seed)?,
            None => session.finish(&prefix)?,
        };
        let trace = session.trace(&[prefix.clone(), rest.token_ids()].concat())?;
        if args.json {
            let line = json!({
                "seed": seed,
                "text": trace.text,
                "token_ids": trace.token_ids,
                "verdict": trace.verdict,
                "schema_valid": trace.schema_valid,
            });
            terminal::json_line(&mut out, &line)?;
        } else {
            let title = seed.map_or("shortest".to_owned(), |seed| format!("seed {seed}"));
            writeln!(out, "{DIM}--- {title}: {}{DIM:#}", crate::trace::verdicts(&trace))?;
            writeln!(out, "{}", escape_lines(&trace.text))?;
        }
    }
    Ok(Status::Fine)
}
