//! How a server is deployed, to a case's `server` settings and its tokenizer.
//!
//! Commands, manifests and start-up logs are each read into a [`Launch`], which alone knows what flags mean.

mod command;
mod launch;
mod manifest;
mod program;
mod settings;
mod startup;
pub(crate) mod yaml;

pub(crate) use command::{launches, serve_line};
pub(crate) use launch::Launch;
pub(crate) use manifest::{from_documents, is_manifest};
use serde_json::Value;
pub(crate) use startup::from_log;

use crate::error::Fault;

pub(crate) struct Deployment {
    /// What it was read from, as a noun phrase.
    pub(crate) source: String,
    pub(crate) server: Value,
    pub(crate) tokenizer: Option<String>,
    pub(crate) notes: Vec<String>,
}

/// Of several servers, takes the last that is set up for tools, or else the last.
pub(crate) fn choose(launches: Vec<Launch>, source: Option<&str>) -> Result<Option<Deployment>, Fault> {
    let count = launches.len();
    let chosen = launches.into_iter().enumerate().max_by_key(|(_, launch)| launch.has("tool_call_parser"));
    let Some((index, launch)) = chosen else { return Ok(None) };
    let mut deployment = settings::of(launch, source)?;
    deployment
        .notes
        .extend((count > 1).then(|| format!("This starts {count} servers; server {} was read.", index + 1)));
    Ok(Some(deployment))
}
