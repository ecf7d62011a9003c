//! `maskscope.toml`: what a team lints, for which servers, and how strictly.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use maskscope_analysis::Target;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::policy::Policy;
use crate::input::read_text;

pub(super) const USUAL_NAME: &str = "maskscope.toml";

/// A project file. Its paths start from its own folder.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Project {
    lint: LintTable,
    /// Each has a case's `server` keys, and may have a `tokenizer`.
    targets: BTreeMap<String, Map<String, Value>>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LintTable {
    files: Vec<String>,
    mcp: Vec<String>,
    deny: Vec<String>,
    allow: Vec<String>,
    baseline: Option<PathBuf>,
}

/// One server that the tools must suit.
pub(super) struct NamedTarget {
    /// `None` where the project has no targets, and the settings are the cases' own.
    pub(super) name: Option<String>,
    pub(super) settings: Value,
    pub(super) tokenizer: Option<String>,
}

impl Project {
    /// With no path, the usual file of the current folder, or else an empty project.
    pub(super) fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.or(Some(Path::new(USUAL_NAME)).filter(|usual| usual.exists())) else {
            return Ok(Self::default());
        };
        let project = toml::from_str(&read_text(&path.to_string_lossy())?);
        Ok(Self { path: path.to_owned(), ..project.with_context(|| format!("{} is unusable", path.display()))? })
    }

    /// A pattern that matches nothing is an error, or a renamed folder would turn the gate off.
    pub(super) fn files(&self) -> Result<Vec<String>> {
        let folder = PathBuf::from(glob::Pattern::escape(&self.folder().to_string_lossy()));
        let mut files = Vec::new();
        for pattern in &self.lint.files {
            let place = || format!("`{pattern}` in {}", self.path.display());
            let found = glob::glob(&folder.join(pattern).to_string_lossy()).with_context(place)?;
            let found: Vec<_> = found.collect::<Result<_, _>>().with_context(place)?;
            ensure!(!found.is_empty(), "{} matches no file", place());
            for file in found.iter().map(|path| path.to_string_lossy().into_owned()) {
                files.extend((!files.contains(&file)).then_some(file));
            }
        }
        Ok(files)
    }

    pub(super) fn mcp_servers(&self) -> &[String] {
        &self.lint.mcp
    }

    pub(super) fn policy(&self) -> Result<Policy> {
        Policy::new(&self.lint.deny, &self.lint.allow).with_context(|| format!("in {}", self.path.display()))
    }

    pub(super) fn baseline(&self) -> Option<PathBuf> {
        self.lint.baseline.as_ref().map(|path| self.folder().join(path))
    }

    /// The `wanted` targets, or all. There is always at least one.
    pub(super) fn targets(&self, wanted: &[String]) -> Result<Vec<NamedTarget>> {
        if let Some(unknown) = wanted.iter().find(|name| !self.targets.contains_key(*name)) {
            let known = Vec::from_iter(self.targets.keys().map(String::as_str)).join(", ");
            bail!("the project has no target `{unknown}`; it has {}", if known.is_empty() { "none" } else { &known });
        }
        if self.targets.is_empty() {
            return Ok(vec![NamedTarget { name: None, settings: json!({}), tokenizer: None }]);
        }
        let chosen = self.targets.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name));
        let target = |(name, keys): (&String, &Map<_, _>)| {
            self.target(name, keys.clone()).with_context(|| format!("the target `{name}` in {}", self.path.display()))
        };
        chosen.map(target).collect()
    }

    fn target(&self, name: &str, mut keys: Map<String, Value>) -> Result<NamedTarget> {
        let tokenizer = keys.shift_remove("tokenizer").map(String::deserialize).transpose().context("`tokenizer`")?;
        let tokenizer = tokenizer.map(|name| match self.folder().join(&name).canonicalize() {
            Ok(path) => path.to_string_lossy().into_owned(),
            Err(_) => name,
        });
        if let Some((key, _)) = keys.iter().find(|(_, value)| value.is_f64()) {
            bail!("put `{key}` in quotes, since as a number 0.30 is 0.3");
        }
        let settings = Value::from(keys.clone());
        let known = Target::read(&settings)?.to_value();
        if let Some(key) = keys.keys().find(|key| known[key].is_null() || *key == "route") {
            bail!("`{key}` is not a server setting");
        }
        Ok(NamedTarget { name: Some(name.to_owned()), settings, tokenizer })
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}
