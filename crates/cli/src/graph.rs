//! `maskscope graph`

use std::io::{self, Write};

use anyhow::Result;
use maskscope_analysis::GraphQuery;

use crate::Status;
use crate::input::CaseArgs;
use crate::terminal;
use crate::tokenizers::Tokenizers;

const EXAMPLES: &str = "\
Examples:
  maskscope graph case.json > automaton.svg
  maskscope graph case.json --open get_weather --open unit > automaton.svg
  maskscope graph case.json --depth 2 --format dot | dot -Tpng > automaton.png";

/// Draw the automaton as SVG or DOT
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// What to print
    #[arg(long, short, value_enum, default_value_t = Format::Svg)]
    format: Format,

    /// Open every node down to this level; 0 draws the phases alone
    #[arg(long, short, default_value_t = 0, value_name = "N")]
    depth: usize,

    /// Open the tools or properties of this name, wherever they are drawn
    #[arg(long, value_name = "NAME")]
    open: Vec<String>,

    #[command(flatten)]
    case: CaseArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Svg,
    Dot,
    Json,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let document = args.case.read_one()?;
    let mut session = args.case.session(document.case(), &mut Tokenizers::default())?;
    let graph = session.graph(&GraphQuery { open: args.open.clone(), depth: args.depth, ..GraphQuery::default() })?;
    let text = match args.format {
        Format::Svg => graph.to_svg(),
        Format::Dot => graph.to_dot(),
        Format::Json => terminal::json(&graph, false)?,
    };
    writeln!(io::stdout(), "{}", text.trim_end())?;
    Ok(Status::Fine)
}
