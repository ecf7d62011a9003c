//! Finds a tokenizer by name, on disk or on the hub, and loads it once. The native commands share it.
//!
//! ```
//! use std::path::Path;
//!
//! let mut tokenizers = maskscope_loader::Tokenizers::default();
//! let smollm2 = tokenizers.get("../../public/tokenizers/smollm2", Path::new(env!("CARGO_MANIFEST_DIR")))?;
//! assert_eq!(smollm2.vocabulary().map(|vocabulary| vocabulary.len()), Some(49_152));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod hub;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use maskscope_analysis::Tokenizer;
use maskscope_case::Upload;
use maskscope_vocab::hub::{CONFIG_FILES, TEMPLATE_FILES, VOCABULARY_FILES, is_name};
use maskscope_vocab::{BUILTIN_NAME, MAX_FILE_BYTES, Vocabulary, content_hash};

/// The tokenizers loaded so far. Failures are kept too, so that a thousand cases cause one download attempt.
#[derive(Default)]
pub struct Tokenizers {
    loaded: HashMap<(String, PathBuf), Result<Tokenizer, String>>,
}

impl Tokenizers {
    /// `name` is `bytes`, a file or folder relative to `base`, or a model on the hub.
    pub fn get(&mut self, name: &str, base: &Path) -> Result<Tokenizer> {
        let entry = self.loaded.entry((name.to_owned(), base.to_owned()));
        let loaded = entry.or_insert_with(|| load(name, base).map_err(|error| format!("{error:#}")));
        loaded.clone().map_err(|message| anyhow!(message))
    }
}

/// Loads one tokenizer: see [`Tokenizers::get`].
pub fn load(name: &str, base: &Path) -> Result<Tokenizer> {
    if name == BUILTIN_NAME {
        return Ok(Tokenizer::bytes());
    }
    let path = base.join(name);
    let files = if path.is_dir() {
        files_in(&path)?
    } else if path.exists() {
        files_beside(&path)
    } else if is_name(name) && !name.ends_with(".json") {
        files_in(&hub::folder(name)?)?
    } else if name.starts_with("sha256:") {
        bail!("this case was made with an uploaded tokenizer ({name}); give its file with --tokenizer");
    } else {
        bail!("the tokenizer `{name}` is not a file, a folder, a hub name such as Qwen/Qwen3-8B, or `bytes`");
    };
    // Templates are no part of a tokenizer's shared name, so only loading reads them.
    let templates = TEMPLATE_FILES.iter().map(|file| files[0].with_file_name(file)).filter(|path| path.is_file());
    let contents = files.iter().cloned().chain(templates).map(|path| read(&path)).collect::<Result<Vec<_>>>()?;
    let vocabulary = Vocabulary::from_files(&contents).with_context(|| format!("cannot load the tokenizer {name}"))?;
    Ok(Tokenizer::new(vocabulary))
}

/// The name under which others can find a tokenizer. Local files are named by their hash, not by their path.
pub fn shared_name(name: &str, base: &Path) -> Result<String> {
    let path = base.join(name);
    if name == BUILTIN_NAME || !path.exists() {
        return Ok(name.to_owned());
    }
    let files = if path.is_dir() { files_in(&path)? } else { files_beside(&path) };
    let contents = files.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = contents.iter().map(|(name, _)| name.as_str()).collect();
    let sha256 = content_hash(&contents).trim_start_matches("sha256:").to_owned();
    Ok(Upload { sha256, name: names.join(", ") }.to_string())
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let tokens = vocabulary_file(folder)
        .with_context(|| format!("{} holds none of {}", folder.display(), VOCABULARY_FILES.join(", ")))?;
    Ok(files_beside(&tokens))
}

fn vocabulary_file(folder: &Path) -> Option<PathBuf> {
    VOCABULARY_FILES.iter().map(|file| folder.join(file)).find(|path| path.is_file())
}

/// A file of tokens, then the config files in its folder.
fn files_beside(tokens: &Path) -> Vec<PathBuf> {
    let configs = CONFIG_FILES.iter().map(|file| tokens.with_file_name(file));
    std::iter::once(tokens.to_owned()).chain(configs.filter(|path| path.is_file() && path != tokens)).collect()
}

fn read(path: &Path) -> Result<(String, Vec<u8>)> {
    let unreadable = || format!("cannot read {}", path.display());
    let size = fs::metadata(path).with_context(unreadable)?.len();
    ensure!(size <= MAX_FILE_BYTES as u64, "{} is over the limit of {} MB", path.display(), MAX_FILE_BYTES >> 20);
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok((name, fs::read(path).with_context(unreadable)?))
}
