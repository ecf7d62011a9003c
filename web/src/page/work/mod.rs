//! Opening cases and keeping them. Nothing that the user has edited is lost to a reload, a link or an example.

mod gallery;
mod recent;
mod share;
pub(crate) mod storage;

use std::time::Duration;

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_case::limits::MAX_TEXT_BYTES;
use maskscope_case::{Case, Document, Form, LinkError, Output, Permalink, read_cases};
use serde_json::json;
use storage::Saved;
use wasm_bindgen::JsValue;
use web_sys::File;

pub(crate) use gallery::Gallery;
pub(crate) use recent::Open;
pub(crate) use share::Share;

use crate::glue;
use crate::state::App;
use crate::tokenizer::BUNDLED;
use crate::ui::counted;

#[derive(Clone, Copy)]
pub(crate) struct Workbench {
    app: App,
    /// The open case as it was opened or last saved.
    saved: StoredValue<Saved>,
    /// Counts the cases opened.
    pub(crate) opened: RwSignal<u32>,
}

impl Workbench {
    pub(crate) fn start(app: App) -> Self {
        let bench = Self { app, saved: StoredValue::default(), opened: RwSignal::new(0) };
        let earlier = storage::tab().or_else(|| storage::drafts().into_iter().next());
        bench.show(earlier.unwrap_or_else(gallery::first));
        bench.follow_address();
        bench.take_over(glue::take_early_text());
        window_event_listener(ev::hashchange, move |_| bench.follow_address());
        window_event_listener(ev::pagehide, move |_| bench.save());
        Effect::new(move || {
            bench.track();
            let timer = set_timeout_with_handle(move || bench.save(), Duration::from_millis(300)).ok();
            on_cleanup(move || timer.into_iter().for_each(|timer| timer.clear()));
        });
        bench
    }

    fn track(self) {
        let App { text, server, tokenizer, outputs, selected, step, view, lesson, .. } = self.app;
        [text, tokenizer.name, view].iter().for_each(Track::track);
        server.track();
        outputs.track();
        selected.track();
        step.track();
        lesson.track();
    }

    /// The open case.
    pub(crate) fn permalink(self) -> Permalink {
        let app = self.app;
        untrack(|| Permalink {
            text: app.text.get(),
            server: app.server.get(),
            tokenizer: Some(app.tokenizer.name.get()),
            outputs: app.outputs.get(),
            output: app.selected.get(),
            step: app.step.get(),
            view: Some(app.view.get()).filter(|view| !view.is_empty()),
        })
    }

    fn save(self) {
        let work = self.permalink().redacted();
        let mut saved = self.saved.write_value();
        let content = |work: &Permalink| Permalink { output: 0, step: None, view: None, ..work.clone() };
        let is_edited = content(&work) != content(&saved.work);
        // Another tab may have the same draft open. Whichever is edited second becomes a draft of its own.
        let stored = saved.id.as_deref().and_then(storage::draft);
        if stored.is_none_or(|stored| stored.edited != saved.edited) {
            saved.id = None;
        }
        if is_edited {
            saved.edited = js_sys::Date::now() as u64;
            saved.title = untrack(|| title(self.app));
            saved.id.get_or_insert_with(new_draft_id);
        }
        (saved.work, saved.lesson) = (work, self.app.lesson.get_untracked());
        if storage::save(&saved).is_none() && is_edited {
            self.app.notices.error("this browser has no room to keep the case; download it under Share to keep it");
        }
    }

    fn show(self, mut saved: Saved) {
        let (app, work) = (self.app, saved.work);
        app.tokenizer.name.set(work.tokenizer.unwrap_or_else(|| BUNDLED.to_owned()));
        // The editor would make the same change, and that would count as an edit.
        app.text.set(work.text.replace("\r\n", "\n"));
        app.server.set(if work.server.is_object() { work.server } else { json!({}) });
        app.selected.set(work.output.min(work.outputs.len().saturating_sub(1)));
        app.outputs.set(if work.outputs.is_empty() { vec![Output::Text(String::new())] } else { work.outputs });
        app.step.set(work.step);
        app.view.set(work.view.unwrap_or_default());
        app.lesson.set(saved.lesson.clone());
        saved.work = self.permalink().redacted();
        self.saved.set_value(saved);
        self.opened.update(|count| *count += 1);
    }

    /// Opens another case, and offers the way back if the one that was open had been edited.
    fn open(self, next: Saved) {
        self.save();
        let before = Saved { work: self.permalink(), ..self.saved.get_value() };
        let is_other_draft = before.id.is_some() && before.id != next.id;
        self.show(next);
        if is_other_draft {
            let message = "The case you were editing is kept under Open.";
            self.app.notices.offer(message, "Go back to it", move || self.open(before.clone()));
        }
    }

    /// Opens an empty case on the same server.
    fn open_blank(self) {
        let work = Permalink { text: String::new(), outputs: Vec::new(), ..self.permalink() };
        self.open(Saved { work, ..Saved::default() });
    }

    /// Goes on with what the user typed before the page had loaded.
    fn take_over(self, text: String) {
        if text.is_empty() || untrack(|| self.paste(&text)) {
            return;
        }
        self.open_blank();
        let end = text.encode_utf16().count();
        self.app.text.set(text);
        request_animation_frame(move || self.app.editor.with(|view| view.reveal(end, true)));
    }

    fn open_link(self, link: &str) {
        match Permalink::parse(link) {
            Ok(work) => self.open(Saved { work, ..Saved::default() }),
            Err(error) => self.app.notices.error(&error.to_string()),
        }
    }

    /// Opens the link in the address bar. The link then leaves the bar, or a reload would undo every edit.
    fn follow_address(self) {
        let location = window().location();
        let fragment = location.hash().unwrap_or_default();
        if Permalink::is_link(&fragment) && Permalink::parse(&fragment) != Err(LinkError::NotALink) {
            self.open_link(&fragment);
            let bare = location.pathname().unwrap_or_default() + &location.search().unwrap_or_default();
            let _ =
                window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&bare)));
            self.save();
        }
    }

    /// Deals with pasted text that is more than a request. Says whether it should stay out of the editor.
    pub(crate) fn paste(self, text: &str) -> bool {
        if Permalink::is_link(text) && Permalink::parse(text) != Err(LinkError::NotALink) {
            self.open_link(text);
            return true;
        }
        let Ok(document) = Document::parse(text) else { return false };
        match document.form() {
            Form::Case => self.open(from_document(&document)),
            _ => self.take_settings(document.case()),
        }
        matches!(document.form(), Form::Case | Form::ServeCommand)
    }

    /// Takes the server settings and the model of a pasted `vllm serve` line.
    pub(crate) fn take_settings(self, case: &Case) {
        let count = case.server.as_object().map_or(0, |server| server.len());
        if count == 0 && case.tokenizer.is_none() {
            return;
        }
        let app = self.app;
        let (server, tokenizer) = (app.server.get_untracked(), app.tokenizer.name.get_untracked());
        let version = server["vllm"].clone();
        app.server.set(case.server.clone());
        if case.server["vllm"].is_null() {
            app.set_setting("vllm", version);
        }
        if let Some(name) = &case.tokenizer {
            app.tokenizer.name.set(name.clone());
        }
        let message = format!("Read {} from the `vllm serve` command.", counted(count, "setting"));
        app.notices.offer(message, "Undo", move || {
            app.server.set(server.clone());
            app.tokenizer.name.set(tokenizer.clone());
        });
    }

    /// Opens a case file, or a request in any form. Files that are named as a tokenizer's go to the tokenizer.
    pub(crate) fn open_files(self, files: Vec<File>) {
        let app = self.app;
        if files.iter().any(|file| maskscope_vocab::hub::VOCABULARY_FILES.contains(&&*file.name())) {
            return app.tokenizer.upload(files);
        }
        let Some(file) = files.into_iter().next() else { return };
        spawn_local(async move {
            if let Err(message) = self.open_file(&file).await {
                app.notices.error(&format!("`{}` was not opened: {message}", file.name()));
            }
        });
    }

    async fn open_file(self, file: &File) -> Result<(), String> {
        if file.size() > MAX_TEXT_BYTES as f64 {
            return Err(format!("it is over the limit of {} MB", MAX_TEXT_BYTES >> 20));
        }
        let mut cases = read_cases(&glue::read_text(file).await?).map_err(|error| error.to_string())?;
        let count = cases.len();
        let document = cases.drain(..).next().ok_or("it is empty")?.map_err(|error| error.to_string())?;
        let mut next = from_document(&document);
        match document.form() {
            Form::ServeCommand => {
                self.take_settings(document.case());
                return Ok(());
            }
            Form::Case => {}
            // A request alone says nothing of the server, so the settings stay.
            _ if document.case().tokenizer.is_none() => {
                let Permalink { server, tokenizer, .. } = self.permalink();
                (next.work.server, next.work.tokenizer) = (server, tokenizer);
            }
            _ => {}
        }
        self.open(next);
        if count > 1 {
            self.app.notices.tell(format!("Opened the first of the file's {}.", counted(count, "case")));
        }
        Ok(())
    }
}

fn from_document(document: &Document) -> Saved {
    Saved { lesson: document.case().about.clone(), work: Permalink::of(document), ..Saved::default() }
}

/// Makes room for one more draft, and names it.
fn new_draft_id() -> String {
    let oldest = storage::drafts().into_iter().skip(storage::MOST_DRAFTS - 1);
    oldest.filter_map(|draft| draft.id).for_each(|id| storage::remove_draft(&id));
    format!("{:x}", (js_sys::Math::random() * 2f64.powi(52)) as u64)
}

/// What a draft is listed as: its first tools, or else its first words.
fn title(app: App) -> String {
    let overview = app.overview.read();
    let tools = overview.iter().flat_map(|overview| &overview.tools).take(4);
    let names: Vec<_> = tools.map(|tool| &*tool.name).collect();
    let text = app.text.read();
    let words = if names.is_empty() { text.split_whitespace().take(12).collect() } else { names };
    maskscope_case::redact(&words.join(" ")).chars().take(80).collect()
}
