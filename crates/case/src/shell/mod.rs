//! Pasted commands: their words, a `curl` command's body, and the keys in them.

mod curl;
mod secrets;
mod words;

pub(crate) use curl::{body, is_curl, sends_body};
pub(crate) use secrets::{is_variable, secrets};
pub(crate) use words::{Command, Quoting, Word, split};
