//! `maskscope opinion`

use std::io::Write;

use anyhow::{Result, ensure};
use maskscope_analysis::{Comparison, Difference, SecondOpinion, Side, TokenSample};
use serde_json::json;

use crate::input::{self, CaseArgs, LLGUIDANCE};
use crate::terminal::{BAD, BOLD, DIM, WARNING, escape};
use crate::tokenizers::Tokenizers;
use crate::{Status, terminal};

const EXAMPLES: &str = "\
Examples:
  maskscope opinion schema.json
  maskscope opinion case.json --tool get_weather --tokenizer Qwen/Qwen3-8B --steps";

/// How many characters of a text are shown on each side of the one in dispute.
const CONTEXT: usize = 44;

/// Ask llguidance for a second opinion on each schema, and show where it differs from XGrammar
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Only this tool's schema
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,

    /// List both masks at every step of the case's outputs
    #[arg(long, conflicts_with = "json")]
    steps: bool,

    /// Print one line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    case: CaseArgs,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let document = args.case.read_one()?;
    let case = document.case();
    let tokenizer = args.case.load_tokenizer(case, &mut Tokenizers::default())?;
    let mut session = input::session(case, &tokenizer)?;
    let traces =
        case.observations().iter().map(|output| session.trace_observation(output)).collect::<Result<Vec<_>, _>>()?;
    let outputs: Vec<_> = traces.iter().map(|trace| trace.text.as_str()).collect();
    let mut subjects = session.opinion_subjects();
    ensure!(!subjects.is_empty(), "this request has no schema to compare the engines on");
    subjects.retain(|subject| args.tool.as_ref().is_none_or(|name| *name == subject.label));
    ensure!(!subjects.is_empty(), "--tool: no tool of that name has a schema");

    let mut out = terminal::stdout();
    let mut opinions = Vec::new();
    for (index, subject) in subjects.iter().enumerate() {
        let opinion = LLGUIDANCE.with(|engine| session.second_opinion(subject, &outputs, &tokenizer, engine))?;
        if args.json {
            opinions.push(opinion);
        } else {
            write!(out, "{}", if index > 0 { "\n" } else { "" })?;
            print(&mut out, &opinion, args.steps)?;
        }
    }
    if args.json {
        terminal::json_line(&mut out, &json!({"opinions": opinions}))?;
    }
    Ok(Status::Fine)
}

fn print(out: &mut impl Write, opinion: &SecondOpinion, with_steps: bool) -> Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}: {}", escape(&opinion.subject.label), escape(&opinion.summary))?;
    for (side, engine) in [(Side::Xgrammar, &opinion.xgrammar), (Side::Llguidance, &opinion.llguidance)] {
        if let Some(problem) = &engine.problem {
            writeln!(out, "  {}: {}", side.name(), escape(problem))?;
        }
    }
    opinion.differences.iter().try_for_each(|difference| print_difference(out, difference))?;
    opinion.comparisons.iter().try_for_each(|comparison| print_comparison(out, comparison, with_steps))
}

fn print_difference(out: &mut impl Write, difference: &Difference) -> Result<()> {
    let Difference { text, span, .. } = difference;
    let start = text.ceil_char_boundary(span.start.saturating_sub(CONTEXT));
    let end = text.floor_char_boundary(span.end + CONTEXT);
    let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
    let before = format!("{}{}", ellipsis(start > 0), escape(&text[start..span.start]));
    let style = if difference.schema_valid == Some(false) { BAD } else { WARNING };
    let valid = if difference.schema_valid == Some(true) { " The schema allows it too." } else { "" };
    writeln!(out, "\n  {}{valid}\n  {DIM}{}{DIM:#}", escape(&difference.message), escape(&difference.pointer))?;
    writeln!(out, "    {before}{}{}", escape(&text[span.start..end]), ellipsis(end < text.len()))?;
    Ok(writeln!(out, "    {}{style}^{style:#}", " ".repeat(before.chars().count()))?)
}

fn print_comparison(out: &mut impl Write, comparison: &Comparison, with_steps: bool) -> Result<()> {
    let Comparison { text, xgrammar, llguidance, steps, .. } = comparison;
    let differing = steps.iter().filter(|step| step.only_xgrammar.count + step.only_llguidance.count > 0).count();
    let shown = &text[..text.floor_char_boundary(2 * CONTEXT)];
    writeln!(out, "\n  {BOLD}Output{BOLD:#} {}{}", escape(shown), if shown.len() < text.len() { "…" } else { "" })?;
    let (first, second, total) = (xgrammar.name(), llguidance.name(), steps.len());
    writeln!(out, "  XGrammar: {first}; llguidance: {second}. The masks differ at {differing} of {total} steps.")?;
    if !with_steps {
        return Ok(());
    }
    writeln!(out, "  {DIM}step  token             both  {:<32}only llguidance{DIM:#}", "only XGrammar")?;
    for (index, step) in steps.iter().enumerate() {
        let token = step.token.as_ref().map_or("(end)".to_owned(), |token| escape(&token.display));
        let (first, second) = (sample(&step.only_xgrammar), sample(&step.only_llguidance));
        write!(out, "  {index:>4}  {token:<14}{:>8}  {first:<31} {second}", step.shared)?;
        let refusals = step.refused_by.iter().map(|side| format!("  {BAD}masked by {}{BAD:#}", side.name()));
        writeln!(out, "{}", refusals.collect::<String>())?;
    }
    Ok(())
}

fn sample(sample: &TokenSample) -> String {
    let tokens: String = sample.tokens.iter().map(|token| format!(" {}", escape(&token.display))).collect();
    if sample.count == 0 { "0".to_owned() } else { format!("{}:{tokens}", sample.count) }
}
