//! Sorts the files of an incident, which may come in any order, by what they hold.

use std::path::Path;

use anyhow::{Context, Result, bail};
use maskscope_case::{Case, Form, Observation, Reader, Source, override_settings};

use crate::input::read_text;

#[derive(Default)]
pub(super) struct Files {
    /// The file that holds the request, if one does.
    pub(super) request: Option<String>,
    pub(super) observations: Vec<Observation>,
    /// How the files were read, where that bears on the diagnosis.
    pub(super) notes: Vec<String>,
    deployments: Vec<Case>,
}

/// How much a file is like a request.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    None,
    /// It is unreadable, but stands first. Reading it as the request then says what is wrong with it.
    First,
    /// One tool or a schema, as which a model's own JSON may read too.
    Json,
    Request,
}

impl Files {
    pub(super) fn sort(paths: &[String], reader: Reader) -> Result<Self> {
        let mut files = Self::default();
        let mut others = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            // Standard input can be read only once, and a link is no file.
            if index == 0 && !Path::new(path).is_file() {
                others.push((path, Likeness::Request, Ok(Vec::new())));
                continue;
            }
            let text = read_text(path)?;
            let seen = Observation::parse(&text).with_context(|| path.clone());
            let is_from = |wanted: fn(&Source) -> bool| seen.iter().flatten().any(|seen| wanted(&seen.source));
            let is_reply = is_from(|source| matches!(source, Source::Response(_) | Source::Error(_)));
            let is_log = is_from(|source| *source == Source::Log);
            let read = |text: &str| reader.cases(text).ok()?.into_iter().next()?.ok();
            // A command with `--config` reads only with that file's content beneath it.
            let with_config = || {
                let others = paths.iter().filter(|other| *other != path && Path::new(other).is_file());
                let mut joined = others.filter_map(|other| read(&format!("{text}\n{}", read_text(other).ok()?)));
                joined.find(|document| document.form() == Form::ServeCommand)
            };
            let has_config = text.contains(" --config") && ["vllm ", "sglang"].iter().any(|name| text.contains(name));
            let first = || read(&text).or_else(|| has_config.then(with_config)?);
            let likeness = match if is_reply { None } else { first() } {
                Some(document) if document.form() == Form::ServeCommand => {
                    files.notes.extend(document.notes().iter().map(|note| format!("{path}: {note}")));
                    files.deployments.push(document.into_case());
                    // A log from the server's start may hold the incident too.
                    others.extend(is_log.then_some((path, Likeness::None, seen)));
                    continue;
                }
                Some(document) if matches!(document.form(), Form::Tool | Form::Schema) => Likeness::Json,
                Some(_) => Likeness::Request,
                None if has_config && !is_reply && !is_log => bail!("{path} has `--config`; give that file too"),
                None if index == 0 && !is_reply && !is_log => Likeness::First,
                None => Likeness::None,
            };
            others.push((path, likeness, seen));
        }
        let best = others.iter().map(|(_, likeness, _)| *likeness).max().filter(|best| *best != Likeness::None);
        for (path, likeness, seen) in others {
            match &files.request {
                None if Some(likeness) == best => files.request = Some(path.clone()),
                Some(first) if likeness == Likeness::Request => {
                    bail!("{first} and {path} both hold a request; give one")
                }
                _ => {
                    let seen = seen?;
                    if seen.iter().any(|seen| seen.source == Source::Model) {
                        files.notes.push(format!("{path} is read as what the model wrote, before any parser."));
                    }
                    files.observations.extend(seen);
                }
            }
        }
        Ok(files)
    }

    pub(super) fn add_to(&self, case: &mut Case) {
        for deployment in &self.deployments {
            override_settings(&mut case.server, &deployment.server);
            case.tokenizer = deployment.tokenizer.clone().or(case.tokenizer.take());
        }
        if !self.observations.is_empty() {
            case.set_observations(self.observations.clone());
        }
    }
}
