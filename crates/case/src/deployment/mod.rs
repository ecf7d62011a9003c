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

/// What a deployment can hardly mention without meaning it, with the field of `server` that it sets.
const MENTIONS: [(&str, &str); 4] = [
    ("tool-call-parser", "tool_call_parser"),
    ("tool-strict-level", "tool_strict_level"),
    ("reasoning-parser", "reasoning_parser"),
    ("enforce-strict-tool-calling", "enforce_strict_tool_calling"),
];

impl Deployment {
    /// Notes each setting that `text` mentions in a way that was not understood.
    pub(crate) fn checked_against(mut self, text: &str) -> Self {
        if text.lines().any(|line| line.ends_with(' ') && line.trim_end().ends_with(" \\")) {
            let note =
                "A space follows a `\\`. The next line was read all the same, but a shell would end the command there.";
            self.notes.push(note.to_owned());
        }
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let text = lines.collect::<Vec<_>>().join(" ").to_ascii_lowercase().replace('_', "-");
        let is_set = |field: &str| self.server.get(field).is_some() || self.server.get("other").is_some();
        let missed = MENTIONS.iter().filter(|(mention, field)| text.contains(mention) && !is_set(field));
        let note = |(mention, _): &(&str, _)| {
            format!("`{mention}` is mentioned, but was not read as a setting of this server.")
        };
        let notes: Vec<_> = missed.map(note).collect();
        self.notes.extend(notes);
        self
    }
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
