//! Sorts the files of an incident, which may come in any order, by what they hold.

use std::path::Path;

use anyhow::{Context, Result};
use maskscope_case::{Case, Form, Observation, Reader, Source, override_settings};

use crate::input::read_text;
use crate::terminal;

#[derive(Default)]
pub(super) struct Files {
    /// The file that holds the request, if one does.
    pub(super) request: Option<String>,
    pub(super) observations: Vec<Observation>,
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
            let first = || reader.cases(&text).ok()?.into_iter().next()?.ok();
            let likeness = match if is_reply { None } else { first() } {
                Some(document) if document.form() == Form::ServeCommand => {
                    document.notes().iter().for_each(|note| terminal::note(format!("{path}: {note}")));
                    files.deployments.push(document.into_case());
                    // A log from the server's start may hold the incident too.
                    others.extend(is_log.then_some((path, Likeness::None, seen)));
                    continue;
                }
                Some(document) if matches!(document.form(), Form::Tool | Form::Schema) => Likeness::Json,
                Some(_) => Likeness::Request,
                None if index == 0 && !is_reply && !is_log => Likeness::First,
                None => Likeness::None,
            };
            others.push((path, likeness, seen));
        }
        let best = others.iter().map(|(_, likeness, _)| *likeness).max().filter(|best| *best != Likeness::None);
        for (path, likeness, seen) in others {
            match files.request {
                None if Some(likeness) == best => files.request = Some(path.clone()),
                _ => files.observations.extend(seen?),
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
