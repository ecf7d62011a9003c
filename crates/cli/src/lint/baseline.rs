//! The findings that a team has accepted.
//!
//! One is known by its tool's name and its place in that tool, so tools can be reordered or moved between files.
//! Notes are never accepted, so one that grows into a warning is new.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use maskscope_analysis::lint::{Finding, Severity};
use maskscope_serving::Decision;
use serde::{Deserialize, Serialize};

use super::readable::counted;
use crate::input::read_text;
use crate::{files, terminal};

const VERSION: u32 = 1;

pub(super) struct Baseline {
    path: PathBuf,
    accepted: BTreeSet<Entry>,
    /// With `--accept`, the tools and files whose entries this run has replaced so far.
    renewed: Option<HashSet<Owner>>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    accepted: BTreeSet<Entry>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    owner: Owner,
    place: String,
    code: String,
}

/// A tool under one target, or for a finding that is in no tool, the file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct Owner {
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

/// Where some findings were made.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) file: &'a str,
    pub(super) target: Option<&'a str>,
}

impl Baseline {
    /// Only a run that is to `accept` may start without the file.
    pub(super) fn open(path: Option<PathBuf>, accept: bool) -> Result<Option<Self>> {
        let Some(path) = path else {
            ensure!(!accept, "--accept needs --baseline FILE, or `baseline` in maskscope.toml");
            return Ok(None);
        };
        let mut accepted = BTreeSet::new();
        if path.exists() {
            let text = read_text(&path.to_string_lossy())?;
            let stored: Stored = serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
                .with_context(|| format!("{} is not a baseline", path.display()))?;
            ensure!(stored.version == VERSION, "{} is a baseline of a later release", path.display());
            accepted = stored.accepted;
        } else {
            ensure!(accept, "the baseline {} does not exist; --accept makes it", path.display());
        }
        Ok(Some(Self { path, accepted, renewed: accept.then(HashSet::new) }))
    }

    pub(super) fn accepts(&self, scope: Scope, finding: &Finding) -> bool {
        finding.severity != Severity::Note && self.accepted.contains(&self.entry(scope, finding))
    }

    /// With `--accept`, replaces what was accepted for this request's tools. That for all others stays.
    pub(super) fn record(&mut self, scope: Scope, decision: &Decision, findings: &[Finding]) {
        let Some(mut renewed) = self.renewed.take() else { return };
        let tools = decision.tools.iter().map(|tool| Some(&*tool.name)).chain([None]);
        let first_seen: HashSet<_> =
            tools.map(|tool| self.owner(scope, tool)).filter(|it| renewed.insert(it.clone())).collect();
        self.accepted.retain(|entry| !first_seen.contains(&entry.owner));
        for finding in findings.iter().filter(|finding| finding.severity != Severity::Note) {
            self.accepted.insert(self.entry(scope, finding));
        }
        self.renewed = Some(renewed);
    }

    pub(super) fn save(&self) -> Result<()> {
        let text = serde_json::to_string_pretty(&Stored { version: VERSION, accepted: self.accepted.clone() })? + "\n";
        files::replace(&self.path, text.as_bytes())?;
        terminal::note(format!("{} now accepts {}", self.path.display(), counted(self.accepted.len(), "finding")));
        Ok(())
    }

    fn entry(&self, scope: Scope, finding: &Finding) -> Entry {
        let owner = self.owner(scope, finding.tool.as_deref());
        Entry { owner, place: finding.place.clone(), code: finding.code.clone() }
    }

    fn owner(&self, scope: Scope, tool: Option<&str>) -> Owner {
        let file = tool.is_none().then(|| self.beside(scope.file).unwrap_or_else(|| scope.file.to_owned()));
        Owner { target: scope.target.map(str::to_owned), tool: tool.map(str::to_owned), file }
    }

    /// A file's path from the baseline's folder, which is the same on every machine and however it was typed.
    fn beside(&self, file: &str) -> Option<String> {
        let folder = std::path::absolute(&self.path).ok()?.parent()?.canonicalize().ok()?;
        let file = Path::new(file).canonicalize().ok()?;
        let shared = folder.ancestors().position(|above| file.starts_with(above))?;
        let below = file.strip_prefix(folder.ancestors().nth(shared)?).ok()?;
        Some("../".repeat(shared) + &Vec::from_iter(below.iter().map(|part| part.to_string_lossy())).join("/"))
    }
}
