//! Sorts the files of an incident, which may come in any order, by what they hold.

use std::path::Path;

use anyhow::{Context, Result};
use maskscope_case::{Case, Observation, Reader, Source, override_settings};

use crate::input::read_text;
use crate::terminal;

#[derive(Default)]
pub(super) struct Files {
    /// The file that holds the request, if one does.
    pub(super) request: Option<String>,
    pub(super) observations: Vec<Observation>,
    deployments: Vec<Case>,
}

impl Files {
    /// The first file that reads as a request is the request. A model's JSON may read as one too, so it comes later.
    pub(super) fn sort(paths: &[String], reader: Reader) -> Result<Self> {
        let mut files = Self::default();
        let mut unknown = None;
        for (index, path) in paths.iter().enumerate() {
            // Standard input can be read only once, and a link is no file.
            if index == 0 && !Path::new(path).is_file() {
                files.request = Some(path.clone());
                continue;
            }
            let text = read_text(path)?;
            let seen = Observation::parse(&text).with_context(|| path.clone());
            let is_from = |wanted: fn(&Source) -> bool| seen.iter().flatten().any(|seen| wanted(&seen.source));
            let is_reply = is_from(|source| matches!(source, Source::Response(_) | Source::Error(_)));
            let is_log = is_from(|source| *source == Source::Log);
            let documents = if is_reply { Vec::new() } else { reader.cases(&text).unwrap_or_default() };
            let document = documents.into_iter().flatten().next();
            match document {
                Some(document) if document.case().request.as_object().is_some_and(|fields| !fields.is_empty()) => {
                    match files.request {
                        None => files.request = Some(path.clone()),
                        Some(_) => files.observations.extend(seen?),
                    }
                }
                Some(document) if document.has_deployment() => {
                    document.notes().iter().for_each(|note| terminal::note(format!("{path}: {note}")));
                    files.deployments.push(document.into_case());
                    // A log from the server's start may hold the incident too.
                    files.observations.extend(seen.into_iter().flatten().filter(|_| is_log));
                }
                _ if index == 0 && !is_reply && !is_log => unknown = Some((path, seen)),
                _ => files.observations.extend(seen?),
            }
        }
        // With no request elsewhere, the first file was meant as one, and reading it as such says what is wrong.
        match (unknown, &files.request) {
            (Some((path, _)), None) => files.request = Some(path.clone()),
            (Some((_, seen)), Some(_)) => drop(files.observations.splice(0..0, seen?)),
            (None, _) => {}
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
