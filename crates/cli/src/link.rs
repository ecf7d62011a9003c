//! `maskscope link`

use std::io::Write;

use anyhow::{Result, ensure};
use maskscope_analysis::Tokenizer;
use maskscope_case::{Document, Link};

use crate::input::{CaseArgs, OutputArgs};
use crate::{Status, terminal, tokenizers};

const EXAMPLES: &str = "\
Examples:
  maskscope link case.json
  maskscope link request.sh --tool-call-parser hermes --page https://example.com/maskscope/
  maskscope link request.json --output-file reply.json --serve compose.yaml
  maskscope link case.json --select 2 --step 14 --report
  maskscope link 'http://127.0.0.1:8080/#v1=...' --case > case.json";

/// Make a link that opens a case in the playground
///
/// The case is in the link itself, and nothing is uploaded. Keys are taken out, and a tokenizer from a local file
/// is named by its hash. Every command reads a link in place of a file.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Where the playground is served
    #[arg(long, value_name = "URL", env = "MASKSCOPE_PAGE", default_value = "http://127.0.0.1:8080/")]
    page: String,

    /// The output to select, counted from 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    select: Option<u32>,

    /// The step to open at, counted from 0
    #[arg(long, value_name = "STEP")]
    step: Option<usize>,

    /// The tab to open
    #[arg(long, value_name = "NAME")]
    view: Option<String>,

    /// Print a bug report in Markdown, with the link and a curl command
    #[arg(long, conflicts_with = "as_case")]
    report: bool,

    /// Print the case file instead, for instance to unpack a link
    #[arg(long = "case")]
    as_case: bool,

    #[command(flatten)]
    outputs: OutputArgs,

    #[command(flatten)]
    case: CaseArgs,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let mut document = args.case.read_one()?;
    let given = args.outputs.read()?;
    if !given.is_empty() {
        document.case_mut().set_observations(given);
    }
    let link = permalink(args, &document)?;
    let shared = link.redacted();
    if shared != link {
        terminal::note("a key was replaced with REDACTED");
    }
    let text = if args.as_case {
        let mut case = shared.document()?.into_case();
        (case.name, case.about) = (document.case().name.clone(), document.case().about.clone());
        terminal::json(&case.to_json(), true)?
    } else if args.report {
        // The decision is the same for every vocabulary, so none is downloaded for it.
        let session = crate::input::session(document.case(), &Tokenizer::bytes())?;
        terminal::escape_lines(shared.bug_report(&args.page, &session.overview().summary).trim_end())
    } else {
        terminal::escape(&shared.url(&args.page)?)
    };
    writeln!(terminal::stdout(), "{text}")?;
    Ok(Status::Fine)
}

fn permalink(args: &Args, document: &Document) -> Result<Link> {
    let case = document.case();
    // A link that is made from a link keeps its place.
    let earlier = Link::parse(&args.case.file).unwrap_or_default();
    let output = args.select.map_or(earlier.output, |number| number as usize - 1);
    ensure!(
        args.select.is_none() || output < case.outputs.len(),
        "--select: the case has {} outputs",
        case.outputs.len()
    );
    let tokenizer = match args.case.given_tokenizer().or(case.tokenizer.as_deref()) {
        Some(name) => Some(tokenizers::shared_name(name, args.case.tokenizer_folder())?),
        None => None,
    };
    let (step, view) = (args.step.or(earlier.step), args.view.clone().or(earlier.view));
    let mut link = Link::of(document);
    (link.tokenizer, link.output, link.step, link.view, link.page) = (tokenizer, output, step, view, earlier.page);
    Ok(link)
}
