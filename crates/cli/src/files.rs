//! Writes a user's files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// The old file stays whole until the new one is, and hands on its permissions. Returns the new one, still open.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<File> {
    let write = || -> io::Result<File> {
        // Through a symbolic link, it is the link's target that changes.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut draft =
            tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |draft| File::create_new(draft))?;
        if let Ok(old) = fs::metadata(&path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(path)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
