//! `maskscope export`

use std::io::{self, Write};

use anyhow::{Context, Result};

use crate::Status;
use crate::input::CaseArgs;
use crate::terminal;
use crate::tokenizers::Tokenizers;

const EXAMPLES: &str = "\
Examples:
  maskscope export case.json > tag.json
  maskscope export case.json --format ebnf > grammar.ebnf";

/// Print the constraint that vLLM builds, or its grammar
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// What to print
    #[arg(long, short, value_enum, default_value_t = Format::Tag)]
    format: Format,

    #[command(flatten)]
    case: CaseArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The structural tag, as vLLM builds it
    Tag,
    /// The `structured_outputs` field that gives /v1/completions the same constraint
    StructuredOutputs,
    /// The grammar, as EBNF that XGrammar loads
    Ebnf,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let document = args.case.read_one()?;
    let session = args.case.session(document.case(), &mut Tokenizers::default())?;
    let summary = &session.overview().summary;
    let text = match args.format {
        Format::Tag => {
            let other = if session.structured_outputs().is_some() { " Try --format structured-outputs." } else { "" };
            let tag = session.export_tag().with_context(|| format!("vLLM builds no structural tag. {summary}{other}"));
            terminal::json(&tag?, true)?
        }
        Format::StructuredOutputs => {
            let field = session.structured_outputs().with_context(|| format!("vLLM builds no constraint. {summary}"));
            terminal::json(&field?, true)?
        }
        Format::Ebnf => session.export_ebnf()?,
    };
    writeln!(io::stdout(), "{}", text.trim_end())?;
    Ok(Status::Fine)
}
