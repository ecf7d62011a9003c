//! Gets a model's tokenizer files from the Hugging Face hub, through a cache.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use hf_hub::{Cache, Repo, RepoType};
use indicatif::{ProgressBar, ProgressStyle};
use maskscope_vocab::MAX_FILE_BYTES;
use maskscope_vocab::hub::{CONFIG_FILES, ENDPOINT, TEMPLATE_FILES, VOCABULARY_FILES, file_url, split_revision};
use reqwest::StatusCode;
use reqwest::blocking::Client;

use super::vocabulary_file;

/// How long the hub may stay silent, before and during a download.
const SILENCE: Duration = Duration::from_secs(30);

/// A folder that holds the model's files. `name` must be a valid hub name.
pub(super) fn folder(name: &str) -> Result<PathBuf> {
    if let Some(snapshot) = transformers_snapshot(name) {
        return Ok(snapshot);
    }
    let caches = user_cache().context("there is no home folder for the tokenizer cache; set XDG_CACHE_HOME")?;
    let cached = caches.join("maskscope/tokenizers").join(cache_name(name));
    if vocabulary_file(&cached).is_none() {
        ensure!(!is_offline(), "`{name}` is no file or folder, is in no cache, and HF_HUB_OFFLINE forbids fetching it");
        // The blocking client may not run on a thread that drives an async runtime.
        let outcome = std::thread::scope(|scope| scope.spawn(|| fill_cache(name, &cached)).join());
        let outcome = outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        outcome.with_context(|| format!("`{name}` is no file or folder, and cannot be fetched from the hub"))?;
    }
    Ok(cached)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn user_cache() -> Option<PathBuf> {
    variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")))
}

/// A revision such as `refs/pr/1` is one folder, so that no revision's files lie within another's.
fn cache_name(name: &str) -> String {
    name.split_once('@')
        .map_or(name.to_owned(), |(model, revision)| format!("{model}@{}", revision.replace('/', "%2F")))
}

fn is_offline() -> bool {
    variable("HF_HUB_OFFLINE").is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()))
}

/// The cache in `HF_HOME`, beside which `hf auth login` keeps its token.
fn home_cache() -> Option<Cache> {
    let home = variable("HF_HOME").map(PathBuf::from).or_else(|| Some(user_cache()?.join("huggingface")))?;
    Some(Cache::new(home.join("hub")))
}

fn token() -> Option<String> {
    let in_file = |path| Some(fs::read_to_string(path).ok()?.trim().to_owned());
    variable("HF_TOKEN").or_else(|| variable("HF_TOKEN_PATH").map_or_else(|| home_cache()?.token(), in_file))
}

/// A machine that serves the model already has its files, and may have no network.
fn transformers_snapshot(name: &str) -> Option<PathBuf> {
    let cache = variable("HF_HUB_CACHE").map(|path| Cache::new(path.into())).or_else(home_cache)?;
    let (model, revision) = split_revision(name);
    let repo = cache.repo(Repo::with_revision(model.to_owned(), RepoType::Model, revision.to_owned()));
    // A snapshot holds only what was asked for, and without the model's config the mask would be too narrow. One
    // that was fetched by its commit has no ref.
    let config = repo.get("config.json").unwrap_or_else(|| repo.pointer_path(revision).join("config.json"));
    config.parent().filter(|snapshot| config.is_file() && vocabulary_file(snapshot).is_some()).map(Path::to_owned)
}

/// Downloads beside the cache and renames, so that an interrupted run leaves no half of a tokenizer.
fn fill_cache(name: &str, cached: &Path) -> Result<()> {
    let staging = PathBuf::from(format!("{}.part{}", cached.display(), std::process::id()));
    fs::create_dir_all(&staging).with_context(|| format!("cannot create {}", staging.display()))?;
    let outcome = download_all(name, &staging).and_then(|()| match fs::rename(&staging, cached) {
        Err(error) if vocabulary_file(cached).is_none() => Err(error.into()),
        _ => Ok(()),
    });
    let _ = fs::remove_dir_all(&staging);
    outcome
}

fn download_all(name: &str, folder: &Path) -> Result<()> {
    let client = Client::builder().timeout(SILENCE).build()?;
    let mut found = false;
    for file in VOCABULARY_FILES {
        found = found || download(&client, name, file, folder)?;
    }
    ensure!(found, "the hub has no such model or revision, or it has none of {}", VOCABULARY_FILES.join(", "));
    CONFIG_FILES.iter().chain(TEMPLATE_FILES).try_for_each(|file| download(&client, name, file, folder).map(drop))
}

/// Whether the model has the file.
fn download(client: &Client, name: &str, file: &str, folder: &Path) -> Result<bool> {
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| ENDPOINT.to_owned());
    let mut request = client.get(file_url(&endpoint, name, file));
    if let Some(token) = token() {
        request = request.bearer_auth(token);
    }
    let response = request.send()?;
    match response.status() {
        StatusCode::NOT_FOUND => return Ok(false),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            bail!(
                "the model is gated, private or misspelt; for a gated one, accept its licence, and set HF_TOKEN or run `hf auth login`"
            )
        }
        status => ensure!(status.is_success(), "the hub answered {status} for {file}"),
    }
    let progress = response.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    progress.set_style(ProgressStyle::with_template("{msg} {bar:30} {bytes}/{total_bytes}")?);
    progress.set_message(format!("{name}/{file}"));
    let mut body = progress.wrap_read(response).take(MAX_FILE_BYTES as u64 + 1);
    let size = io::copy(&mut body, &mut fs::File::create(folder.join(file))?);
    progress.finish_and_clear();
    let size = size.with_context(|| format!("the download of {file} broke off"))?;
    ensure!(size <= MAX_FILE_BYTES as u64, "{file} is over the limit of {} MB", MAX_FILE_BYTES >> 20);
    Ok(true)
}
