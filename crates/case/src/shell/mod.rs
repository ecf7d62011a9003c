//! Pasted commands: `curl` for the request and `vllm serve` for the settings, alone or together.

mod curl;
mod secrets;
pub(crate) mod serve;
mod words;

pub(crate) use curl::Body;
pub(crate) use secrets::{is_variable, secrets};
pub(crate) use words::Quoting;

use crate::Span;
use crate::error::Fault;

/// What a text of commands says. At least one part is present.
pub(crate) struct Script {
    pub(crate) body: Option<Body>,
    pub(crate) settings: Option<serve::Settings>,
}

/// Reads the commands in `span`, or returns `None` if the text holds neither.
pub(crate) fn read(text: &str, span: &Span) -> Result<Option<Script>, Fault> {
    if text[span.clone()].starts_with(['{', '[']) {
        return Ok(None);
    }
    let commands = words::split(text, span);
    // Comments may precede JSON, whose own words are no commands.
    if commands
        .iter()
        .map(|command| &command.words[0].text)
        .find(|word| !word.starts_with("//"))
        .is_some_and(|word| word.starts_with(['{', '[']) || word.starts_with("/*"))
    {
        return Ok(None);
    }
    let curl = commands.iter().rfind(|command| curl::is_curl(command));
    if curl.is_none() && !commands.iter().any(serve::is_serve) {
        return Ok(None);
    }
    if let Some(at) = commands.iter().find_map(|command| command.open_quote) {
        return Err(Fault::new(at..at + 1, r"this quote is never closed; within '…', an apostrophe is written '\''"));
    }
    Ok(Some(Script { body: curl.map(curl::body).transpose()?, settings: serve::settings(&commands)? }))
}
