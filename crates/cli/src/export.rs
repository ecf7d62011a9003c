//! `maskscope export`

use std::io::{self, Write};

use anyhow::{Context, Result};
use maskscope_analysis::{Session, Target};
use maskscope_case::Case;
use serde_json::{Value, json};

use crate::Status;
use crate::input::CaseArgs;
use crate::terminal;
use crate::tokenizers::Tokenizers;

const EXAMPLES: &str = "\
Examples:
  maskscope export case.json > tag.json
  maskscope export case.json --format ebnf > grammar.ebnf
  maskscope export cases.jsonl --format constraint --vllm 0.28";

/// Print the constraint that the server builds, or its grammar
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
    /// The structural tag, as the server builds it
    Tag,
    /// The `structured_outputs` field that gives /v1/completions the same constraint
    StructuredOutputs,
    /// The grammar, as EBNF that XGrammar loads
    Ebnf,
    /// One line of JSON for each case: what the server builds before it picks a backend, or its refusal
    Constraint,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let session = || args.case.session(args.case.read_one()?.case(), &mut Tokenizers::default());
    let text = match args.format {
        Format::Tag => {
            let session = session()?;
            let other = if session.structured_outputs().is_some() { " Try --format structured-outputs." } else { "" };
            let tag = session.export_tag().with_context(|| builds_no("structural tag", &session) + other);
            terminal::json(&tag?, true)?
        }
        Format::StructuredOutputs => {
            let session = session()?;
            terminal::json(&session.structured_outputs().with_context(|| builds_no("constraint", &session))?, true)?
        }
        Format::Ebnf => session()?.export_ebnf()?,
        Format::Constraint => return print_constraints(&args.case),
    };
    writeln!(io::stdout(), "{}", text.trim_end())?;
    Ok(Status::Fine)
}

fn builds_no(what: &str, session: &Session) -> String {
    format!("{} builds no {what}. {}", session.target().server, session.overview().summary)
}

fn print_constraints(cases: &CaseArgs) -> Result<Status> {
    let (mut out, mut worst) = (terminal::stdout(), Status::Fine);
    for document in cases.read()?.cases {
        let built = document.map_err(anyhow::Error::from).and_then(|document| constraint(document.case()));
        let (status, line) = built.unwrap_or_else(|error| (Status::Unusable, json!({"error": format!("{error:#}")})));
        writeln!(out, "{}", terminal::json(&line, false)?)?;
        worst = worst.max(status);
    }
    Ok(worst)
}

fn constraint(case: &Case) -> Result<(Status, Value)> {
    let target = Target::read(&case.server)?.on(case.route.name().parse()?);
    let decision = maskscope_analysis::decide(&case.request, &target.to_value(), None)?;
    let (status, mut line) = match decision.built() {
        Ok(constraint) => (Status::Fine, json!({"constraint": constraint})),
        Err(reason) if decision.refusal().is_some() => (Status::Failed, json!({"error": reason.text})),
        Err(reason) => (Status::Unusable, json!({"error": reason.text, "not_modelled": true})),
    };
    if decision.is_assumed() {
        line["assumed"] = decision.assumptions().collect();
    }
    Ok((status, line))
}
