//! What a server's log says of how it was started.

use super::launch::Launch;
use super::program::{self, Program};
use super::{Deployment, settings};
use crate::error::Fault;
use crate::syntax::expression::Expressions;
use crate::{Span, syntax};

/// What precedes the arguments, and whether those are only the ones that were given.
const ARGUMENTS: [(&str, Program, bool); 3] = [
    ("non-default args: ", Program::Vllm, true),
    (" args: ", Program::Vllm, false),
    ("server_args=", Program::Sglang, false),
];

/// What precedes the release and the model. The last of each is in the banner.
const RELEASES: [&str; 3] = ["server version ", "LLM engine (v", "█  version "];
const MODELS: [&str; 3] = ["serving model ", "config: model=", "█  model "];

/// A log may hold several starts, and the last one counts.
pub(crate) fn from_log(text: &str, span: &Span) -> Result<Deployment, Fault> {
    let log = &text[span.clone()];
    let mut launch = Launch { program: Some(Program::Vllm), ..Launch::default() };
    launch.release = RELEASES.iter().find_map(|mark| program::release(word_after(log, mark)?));
    if let Some(model) = MODELS.iter().find_map(|mark| word_after(log, mark)) {
        launch.add("model", model, span);
    }
    let arguments = ARGUMENTS.iter().find_map(|(mark, program, are_given)| {
        let starts = |rest: &&str| ["{", "Namespace(", "ServerArgs("].iter().any(|start| rest.starts_with(start));
        let rest = log.rmatch_indices(mark).map(|(at, _)| &log[at + mark.len()..]).find(starts)?;
        Some((syntax::span_in(text, rest), *program, *are_given))
    });
    match arguments {
        Some((rest, program, are_given)) => {
            launch.program = Some(program);
            launch.add_members(&Expressions::printed(text, &rest).value(0)?);
            let is_needed = |name: &str| {
                settings::is_setting(name)
                    || name.starts_with("model")
                    || name.starts_with("tokenizer")
                    || ["revision", "grammar_backend"].contains(&name)
            };
            launch.flags.retain(|flag| are_given || is_needed(&flag.name));
        }
        None if launch.release.is_none() => {
            let message =
                "this log does not say how the server was started; give it as an output, or paste its first lines";
            return Err(Fault::new(span.clone(), message));
        }
        None => {
            launch.is_partial = true;
            launch.notes.push("The log has no `non-default args` line, so the flags are unknown.".to_owned());
        }
    }
    if launch.release.is_none() {
        launch.notes.push("The log does not name its release.".to_owned());
    }
    settings::of(launch, Some("a start-up log"))
}

/// The word after the last `mark`, without quotes or a terminal's colours.
fn word_after<'a>(log: &'a str, mark: &str) -> Option<&'a str> {
    // In colour, the banner resets between its picture and its words.
    let coloured = mark.replace('█', "█\u{1b}[0m");
    let rest = log.rsplit_once(mark).or(log.rsplit_once(&coloured))?.1.trim_start_matches([' ', '\'']);
    let rest = if rest.starts_with('\u{1b}') { rest.split_once('m')?.1 } else { rest };
    rest.split(|c: char| c.is_whitespace() || "\u{1b}',)".contains(c)).next()
}
