//! Fetches a tokenizer's files, and reports the progress.

use leptos::prelude::*;
use maskscope_vocab::{MAX_FILE_BYTES, hub};
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::{AbortSignal, File};

use super::{Status, Tokenizers};
use crate::glue;

/// What `scripts/setup` puts in `public/tokenizers/smollm2`.
const BUNDLED_FILES: [&str; 4] = ["tokenizer.json", "tokenizer_config.json", "generation_config.json", "config.json"];

pub(super) struct Download<'a> {
    pub(super) tokenizers: Tokenizers,
    pub(super) signal: &'a AbortSignal,
}

enum Refusal {
    Status(u16),
    Network,
}

impl Download<'_> {
    pub(super) async fn bundled(&self) -> Result<Vec<File>, String> {
        let mut files = Vec::new();
        for name in BUNDLED_FILES {
            let file = self.fetch(&format!("tokenizers/smollm2/{name}"), name, "").await;
            files.push(file.map_err(|_| format!("{name} could not be fetched from this site"))?);
        }
        Ok(files)
    }

    pub(super) async fn hub(&self, model: &str) -> Result<Vec<File>, String> {
        let mut files = Vec::new();
        for name in hub::VOCABULARY_FILES {
            files.extend(self.hub_file(model, name).await?);
            if !files.is_empty() {
                break;
            }
        }
        if files.is_empty() {
            return Err(format!("huggingface.co has no tokenizer for `{model}`; check the name"));
        }
        for name in hub::CONFIG_FILES.iter().chain(hub::TEMPLATE_FILES) {
            files.extend(self.hub_file(model, name).await?);
        }
        Ok(files)
    }

    async fn hub_file(&self, model: &str, name: &str) -> Result<Option<File>, String> {
        let token = self.tokenizers.hub_token.get_untracked();
        match self.fetch(&hub::file_url(hub::ENDPOINT, model, name), name, token.trim()).await {
            Ok(file) => Ok(Some(file)),
            Err(Refusal::Status(404)) => Ok(None),
            Err(Refusal::Status(401 | 403)) => Err(format!(
                "`{model}` is gated, private or misspelt. For a gated model, accept its licence on huggingface.co and \
                 give an access token"
            )),
            Err(Refusal::Status(413)) => Err(format!("{name} is over the limit of {} MB", MAX_FILE_BYTES >> 20)),
            Err(Refusal::Status(status)) => Err(format!("huggingface.co answered {status} for {name}")),
            Err(Refusal::Network) => {
                Err(format!("{name} could not be fetched from huggingface.co. Try again, or choose the files yourself"))
            }
        }
    }

    async fn fetch(&self, url: &str, name: &str, token: &str) -> Result<File, Refusal> {
        let (status, file, signal) = (self.tokenizers.status, name.to_owned(), self.signal.clone());
        let on_progress = Closure::<dyn Fn(f64, f64)>::new(move |received, total| {
            if !signal.aborted() {
                status.set(Status::Downloading { file: file.clone(), received, total });
            }
        });
        let limit = MAX_FILE_BYTES as f64;
        let answer = glue::fetch_file(url, token, limit, self.signal, on_progress.into_js_value()).await;
        let answer = answer.map_err(|_| Refusal::Network)?;
        answer.dyn_into().map_err(|status| Refusal::Status(status.as_f64().unwrap_or_default() as u16))
    }
}
