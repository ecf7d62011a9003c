//! Gets the case's tokenizer to the workers: from this site, the browser's cache, the hub or the user's files.
//!
//! Cases come from other people's links, so a hub name alone starts no download. The user has to ask for it.

mod download;
mod picker;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_case::Upload;
use maskscope_vocab::{BUILTIN_NAME, MAX_FILE_BYTES, hub};
use maskscope_web::queries::TokenizerUse;
use maskscope_web::queries::case::LoadTokenizer;
use wasm_bindgen::JsCast;
use web_sys::{AbortController, AbortSignal, File, Url};

pub(crate) use picker::{Picker, Waiting};

use crate::engine::{Engine, Lane};
use crate::glue;
use crate::work::storage::preference;

/// The tokenizer that is served with the page.
pub(crate) const BUNDLED: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// How many of the user's own tokenizers the picker lists.
const MOST_UPLOADS: usize = 5;

#[derive(Clone, Copy)]
pub(crate) struct Tokenizers {
    /// A case's `tokenizer`. Setting it contacts no other host; [`Tokenizers::choose`] may.
    pub(crate) name: RwSignal<String>,
    /// What its files leave open.
    pub(crate) caveats: RwSignal<Vec<String>>,
    status: RwSignal<Status>,
    usage: Memo<TokenizerUse>,
    /// Why the files that the user last gave were of no use.
    upload_error: RwSignal<Option<String>>,
    /// For gated models. It lives here and nowhere else.
    hub_token: RwSignal<String>,
    /// The name that the user has asked to download.
    consent: StoredValue<String>,
    /// The name of the tokenizer that the worker holds.
    loaded: StoredValue<String>,
    /// Its files, to which the user may add a config file.
    files: StoredValue<Vec<File>, LocalStorage>,
    /// The names of the user's own tokenizers in this browser's cache, the latest first.
    uploads: RwSignal<Option<Vec<String>>>,
    attempt: StoredValue<Option<AbortController>, LocalStorage>,
    engine: Engine,
    lane: Lane,
}

#[derive(Clone, Debug, PartialEq)]
enum Status {
    Ready(TokenizerUse),
    Downloading { file: String, received: f64, total: f64 },
    Reading,
    NeedsDownload,
    NeedsFiles,
    Failed(String),
}

impl Tokenizers {
    pub(crate) fn new(engine: Engine) -> Self {
        let status = RwSignal::new(Status::Reading);
        Self {
            name: RwSignal::new(BUNDLED.to_owned()),
            caveats: RwSignal::default(),
            status,
            usage: Memo::new(move |_| match *status.read() {
                Status::Ready(usage) => usage,
                _ => TokenizerUse::Missing,
            }),
            upload_error: RwSignal::default(),
            hub_token: RwSignal::default(),
            consent: StoredValue::default(),
            loaded: StoredValue::default(),
            files: StoredValue::new_local(Vec::new()),
            uploads: preference("uploads"),
            attempt: StoredValue::new_local(None),
            engine,
            lane: Lane::new(),
        }
    }

    pub(crate) fn usage(self) -> TokenizerUse {
        self.usage.get()
    }

    pub(crate) fn is_working(self) -> bool {
        matches!(*self.status.read(), Status::Downloading { .. } | Status::Reading)
    }

    /// Takes the tokenizer that the user picked, and downloads it from the hub if need be.
    pub(crate) fn choose(self, name: String) {
        self.consent.set_value(name.clone());
        self.name.set(name);
    }

    pub(crate) fn keep_loaded(self) {
        Effect::new(move || {
            let name = self.name.get();
            let signal = self.begin();
            if name == BUILTIN_NAME {
                self.status.set(Status::Ready(TokenizerUse::Bytes));
            } else if *self.loaded.read_value() == name {
                self.status.set(Status::Ready(TokenizerUse::Loaded));
            } else {
                self.status.set(Status::Reading);
                spawn_local(async move {
                    let status = self.load(&name, &signal).await.unwrap_or_else(Status::Failed);
                    if !signal.aborted() {
                        self.status.set(status);
                    }
                });
            }
        });
    }

    /// Takes the user's own files. If they are no tokenizer, the present one stays. Config files alone join it.
    pub(crate) fn upload(self, mut files: Vec<File>) {
        let names: Vec<_> = files.iter().map(File::name).collect();
        let is_present = *self.loaded.read_value() == *self.name.read_untracked();
        if is_present
            && names.iter().all(|name| [hub::CONFIG_FILES, hub::TEMPLATE_FILES].concat().contains(&name.as_str()))
        {
            files.extend(self.files.get_value().into_iter().filter(|file| !names.contains(&file.name())));
        }
        let signal = self.begin();
        self.upload_error.set(None);
        self.status.set(Status::Reading);
        spawn_local(async move {
            let name = match self.send(&files, None).await {
                Ok(name) => {
                    let _ = glue::cache_files(cache_key(&name), files).await;
                    let earlier = self.uploads.get_untracked().into_iter().flatten().filter(|other| *other != name);
                    self.uploads.set(Some([name.clone()].into_iter().chain(earlier).take(MOST_UPLOADS).collect()));
                    name
                }
                Err(message) => {
                    self.upload_error.set(Some(message));
                    self.name.get_untracked()
                }
            };
            if !signal.aborted() {
                self.name.set(name);
            }
        });
    }

    /// Calls off whatever was being loaded.
    fn begin(self) -> AbortSignal {
        let attempt = AbortController::new().expect("every browser with wasm has AbortController");
        let signal = attempt.signal();
        self.attempt.write_value().replace(attempt).inspect(AbortController::abort);
        signal
    }

    async fn load(self, name: &str, signal: &AbortSignal) -> Result<Status, String> {
        // Without a cache, as in some private windows, the files are simply fetched again.
        let cached = glue::cached_files(cache_key(name)).await.map(|files| js_sys::Array::from(&files));
        let mut files: Vec<File> = cached.unwrap_or_default().iter().map(JsCast::unchecked_into).collect();
        let is_new = files.is_empty();
        if is_new {
            let download = download::Download { tokenizers: self, signal };
            files = match name {
                BUNDLED => download.bundled().await?,
                _ if Upload::parse(name).is_some() || !hub::is_name(name) => return Ok(Status::NeedsFiles),
                _ if *self.consent.read_value() == name => download.hub(name).await?,
                _ => return Ok(Status::NeedsDownload),
            };
        }
        if signal.aborted() {
            return Ok(Status::Reading);
        }
        self.status.set(Status::Reading);
        self.send(&files, Some(name)).await?;
        if is_new && name != BUNDLED {
            let _ = glue::cache_files(name, files).await;
        }
        Ok(Status::Ready(TokenizerUse::Loaded))
    }

    /// Has both workers read the files. Gives their name, which for an upload is made from their hash.
    async fn send(self, files: &[File], name: Option<&str>) -> Result<String, String> {
        let largest = files.iter().max_by_key(|file| file.size() as u64).ok_or("no file was given")?;
        if largest.size() > MAX_FILE_BYTES as f64 {
            return Err(format!("{} is over the limit of {} MB", largest.name(), MAX_FILE_BYTES >> 20));
        }
        // The URLs stay valid, since a worker that replaces this one reads them again.
        let url = |file: &File| (file.name(), Url::create_object_url_with_blob(file).unwrap_or_default());
        let urls: Vec<_> = files.iter().map(url).collect();
        let query = LoadTokenizer { files: urls.clone(), hash: name.is_none() };
        let before = std::mem::take(&mut *self.loaded.write_value());
        let hash = self.engine.masks.ask(query).await.map_err(|failure| {
            if self.loaded.read_value().is_empty() {
                self.loaded.set_value(before);
            }
            failure.0
        })?;
        self.engine.full.tell(self.lane, LoadTokenizer { files: urls, hash: false });
        self.files.set_value(files.to_vec());
        let name = name.map_or_else(|| format!("{}:{}", hash.unwrap_or_default(), largest.name()), str::to_owned);
        self.loaded.set_value(name.clone());
        Ok(name)
    }
}

/// An upload is known by its hash, whatever its file was called.
fn cache_key(name: &str) -> &str {
    Upload::parse(name).map_or(name, |upload| &name[.."sha256:".len() + upload.sha256.len()])
}
