//! The folder that an evaluation writes to.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use maskscope_live::Fault;
use maskscope_live::eval::{Criteria, Reference, Results, Summary};

use crate::files;

const RESULTS: &str = "results.jsonl";

/// Held by one run at a time, since two would count requests twice.
pub(super) struct RunFolder {
    path: PathBuf,
    _lock: File,
}

impl RunFolder {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let unwritable = || format!("cannot write to the folder {}", path.display());
        fs::create_dir_all(path).with_context(unwritable)?;
        let lock = File::create(path.join(".lock")).with_context(unwritable)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another evaluation is writing to {}; wait for it, or choose another --out", path.display());
        }
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    pub(super) fn results_path(&self) -> PathBuf {
        self.path.join(RESULTS)
    }

    /// Writes `results`, and returns the file to append further records to.
    ///
    /// The summary goes first, so that a run that is killed leaves no verdict on other results.
    pub(super) fn write_results(&self, results: &Results) -> Result<File> {
        self.write_summary(&Summary::new(results, &Criteria::default()).undecided())?;
        self.replace(RESULTS, &results.to_json_lines())
    }

    pub(super) fn write_summary(&self, summary: &Summary) -> Result<()> {
        self.replace("summary.json", &summary.to_json())?;
        self.replace("metrics.prom", &summary.to_prometheus())?;
        Ok(())
    }

    fn replace(&self, name: &str, text: &str) -> Result<File> {
        files::replace(&self.path.join(name), text.as_bytes())
    }
}

/// The result file at `path`, or in it if it is a run's folder.
pub(super) fn results_in(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(RESULTS) } else { path.to_owned() }
}

pub(super) fn read_results(path: &Path) -> Result<Results> {
    read_run(path, Results::parse)
}

pub(super) fn read_reference(path: &Path) -> Result<Reference> {
    read_run(path, Reference::parse)
}

fn read_run<T>(path: &Path, parse: fn(&str, &str) -> Result<T, Fault>) -> Result<T> {
    let path = results_in(path);
    let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    // A killed run may end in the middle of a character.
    Ok(parse(&path.display().to_string(), &String::from_utf8_lossy(&bytes))?)
}
