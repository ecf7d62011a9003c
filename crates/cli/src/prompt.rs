//! `maskscope prompt`

use std::io::Write;

use anyhow::Result;
use maskscope_analysis::lint::Severity;
use maskscope_case::Document;
use maskscope_diagnose::PromptView;
use maskscope_prompt::{Prompt, SpanKind};

use crate::Status;
use crate::diagnose::{IncidentArgs, readable};
use crate::terminal::{self, BOLD, DIM, escape, escape_lines};

const EXAMPLES: &str = "\
Examples:
  maskscope prompt request.json --tokenizer Qwen/Qwen3-8B --tool-call-parser hermes
  maskscope prompt request.json --chat-template tools.jinja --text > prompt.txt";

/// Show what the model sees: the chat template, rendered as vLLM does
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Print only the prompt, byte for byte
    #[arg(long, conflicts_with_all = ["json", "tokens"])]
    text: bool,

    /// List each token with its id, in place of the text
    #[arg(long, conflicts_with = "json")]
    tokens: bool,

    /// Print one line of JSON for each case
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    incident: IncidentArgs,
}

pub(crate) fn run(args: &Args) -> Result<Status> {
    let failed = serde_json::json!({"prompt": null, "findings": []});
    args.incident.each(
        args.incident.case.read()?,
        args.json.then_some(failed),
        |mut out, name, document, incident, tokenizer| {
            let view = incident.prompt()?;
            match &view.prompt {
                _ if args.json => terminal::json_line(&mut out, &view)?,
                Some(prompt) if args.text => write_exactly(out, &prompt.text)?,
                None if args.text => view.failure.iter().for_each(terminal::error),
                prompt => {
                    let vocabulary = tokenizer.vocabulary().filter(|_| args.tokens);
                    match (prompt, vocabulary) {
                        (Some(Prompt { token_ids: Some(tokens), .. }), Some(vocabulary)) => {
                            for &token in tokens {
                                writeln!(
                                    out,
                                    "{:>7}  {}",
                                    token.0,
                                    escape(&String::from_utf8_lossy(vocabulary.bytes(token)))
                                )?;
                            }
                        }
                        (Some(prompt), _) => write_text(out, prompt)?,
                        (None, _) => {}
                    }
                    write_summary(out, name, document, &view)?;
                }
            }
            Ok(match &view.failure {
                _ if view.findings.iter().any(|finding| finding.severity == Severity::Error) => Status::Failed,
                Some(_) => Status::Unusable,
                None => Status::Fine,
            })
        },
    )
}

/// Only a terminal needs protecting from what the text holds.
fn write_exactly(out: &mut dyn Write, text: &str) -> Result<()> {
    let mut stdout = std::io::stdout();
    if std::io::IsTerminal::is_terminal(&stdout) {
        write!(out, "{}", escape_lines(text))?
    } else {
        stdout.write_all(text.as_bytes())?
    }
    Ok(())
}

/// The template's own text is dim, and the request's is not.
fn write_text(out: &mut dyn Write, prompt: &Prompt) -> Result<()> {
    let mut at = 0;
    for span in &prompt.spans {
        let (own, given) = (&prompt.text[at..span.bytes.start], &prompt.text[span.bytes.clone()]);
        write!(out, "{DIM}{}{DIM:#}{}", escape_lines(own), escape_lines(given))?;
        at = span.bytes.end;
    }
    Ok(writeln!(out, "{DIM}{}{DIM:#}", escape_lines(&prompt.text[at..]))?)
}

fn write_summary(out: &mut dyn Write, name: &str, document: &Document, view: &PromptView) -> Result<()> {
    if let Some(prompt) = &view.prompt {
        let (total, unit) =
            prompt.token_ids.as_ref().map_or((prompt.text.len(), "bytes"), |tokens| (tokens.len(), "tokens"));
        let cost = |span: &maskscope_prompt::Span| span.tokens.unwrap_or(span.bytes.len());
        let (tools, others): (Vec<_>, Vec<_>) = prompt.spans.iter().partition(|span| span.kind == SpanKind::Tool);
        writeln!(out, "\n{BOLD}{total} {unit}{BOLD:#}")?;
        for tool in tools {
            writeln!(out, "{:>7}  the tool {} {DIM}{}{DIM:#}", cost(tool), escape(&tool.label), tool.pointer)?;
        }
        writeln!(out, "{:>7}  messages", others.into_iter().map(cost).sum::<usize>())?;
        writeln!(out, "{:>7}  the template's own text", total.saturating_sub(prompt.spans.iter().map(cost).sum()))?;
    }
    for finding in &view.findings {
        writeln!(out)?;
        let style = [(Severity::Error, terminal::BAD), (Severity::Warning, terminal::WARNING)];
        let style = style.iter().find(|(severity, _)| *severity == finding.severity).map_or(BOLD, |(_, style)| *style);
        readable::cause(out, &format!("{style}{}{style:#}", finding.severity.name()), &finding.cause, name, document)?;
    }
    let unknown = view.failure.iter().filter(|failure| !failure.is_refusal()).map(|failure| &failure.message);
    readable::notes(out, view.prompt.iter().flat_map(|prompt| &prompt.notes).chain(unknown))
}
