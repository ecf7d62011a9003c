//! The `maskscope` command. Each subcommand is a module with its own `Args` and `run`.

mod audit;
mod diagnose;
mod excerpt;
mod export;
mod files;
mod graph;
mod input;
mod link;
mod lint;
mod live;
mod opinion;
mod parse;
mod prompt;
mod sample;
mod since;
mod terminal;
mod trace;

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use maskscope_loader as tokenizers;

const EXAMPLES: &str = "\
Examples:
  maskscope diagnose request.json reply.json serve.sh
  maskscope trace case.json
  maskscope trace tools.json --tool-call-parser hermes --tool-strict-level parameter \\
      --tokenizer Qwen/Qwen3-8B --output-file reply.txt
  maskscope graph case.json > automaton.svg
  maskscope sample case.json -n 5

Exit status:
  0  all is well
  1  an output was refused, vLLM refuses the request, or a finding is an error
  2  the call or the file is unusable";

/// The debugger for constrained tool calling on vLLM: what may the model write next, and why?
#[derive(Parser)]
#[command(name = "maskscope", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Diagnose(diagnose::Args),
    Prompt(prompt::Args),
    Trace(trace::Args),
    Parse(parse::Args),
    Lint(lint::Args),
    Audit(audit::Args),
    Graph(graph::Args),
    Sample(sample::Args),
    Export(export::Args),
    Opinion(opinion::Args),
    Link(link::Args),
    Compare(live::compare::Args),
    Eval(live::eval::Args),
    Proxy(live::proxy::Args),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  maskscope completions bash > ~/.local/share/bash-completion/completions/maskscope"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// How a run ended. Of several, the worst is the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Fine = 0,
    /// An output was refused, or a finding is an error.
    Failed = 1,
    Unusable = 2,
}

/// Runs a command line, and gives its exit status. It is for the Python package's launcher, and may change.
#[doc(hidden)]
pub fn main(arguments: Vec<OsString>) -> u8 {
    let status = run(Cli::parse_from(arguments).command).unwrap_or_else(|error| {
        // A reader such as `head` may leave early.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return Status::Fine;
        }
        terminal::error(error);
        Status::Unusable
    });
    _ = io::stdout().flush();
    status as u8
}

fn run(command: Command) -> Result<Status> {
    match command {
        Command::Diagnose(args) => diagnose::run(args),
        Command::Prompt(args) => prompt::run(&args),
        Command::Trace(args) => trace::run(&args),
        Command::Parse(args) => parse::run(&args),
        Command::Lint(args) => lint::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Graph(args) => graph::run(&args),
        Command::Sample(args) => sample::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Opinion(args) => opinion::run(&args),
        Command::Link(args) => link::run(&args),
        Command::Compare(args) => live::compare::run(&args),
        Command::Eval(args) => live::eval::run(&args),
        Command::Proxy(args) => live::proxy::run(&args),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "maskscope", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Fine)
}
