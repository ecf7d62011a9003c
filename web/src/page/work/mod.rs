//! Opening cases and keeping them. Nothing that the user has edited is lost to a reload, a link or an example.

mod gallery;
mod history;
mod paste;
mod recent;
mod share;
pub(crate) mod storage;
mod written;

use std::time::Duration;

use leptos::ev;
use leptos::prelude::*;
use maskscope_case::{Document, Link, LinkError, Route, name_release};
use serde_json::{Value, json};
use storage::Saved;
use wasm_bindgen::JsValue;

pub(crate) use gallery::Gallery;
pub(crate) use history::{Field, History};
pub(crate) use recent::Open;
pub(crate) use share::Share;
pub(crate) use written::Written;

use crate::glue;
use crate::state::{App, text_output};
use crate::tokenizer::BUNDLED;

#[derive(Clone, Copy)]
pub(crate) struct Workbench {
    app: App,
    /// The open case as it was opened or last saved.
    saved: StoredValue<Saved>,
    pub(crate) history: History,
}

impl Workbench {
    pub(crate) fn start(app: App) -> Self {
        let bench = Self { app, saved: StoredValue::default(), history: History::new(app) };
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
        let App { text, server, tokenizer, outputs, selected, step, view, choices, about, .. } = self.app;
        [text, tokenizer.name, view].iter().for_each(Track::track);
        choices.to_map();
        server.track();
        outputs.track();
        selected.track();
        step.track();
        about.track();
    }

    /// The open case.
    pub(crate) fn link(self) -> Link {
        let app = self.app;
        let mut link = Link::default();
        untrack(|| {
            (link.text, link.server, link.outputs) = (app.text.get(), app.server.get(), app.outputs.get());
            (link.tokenizer, link.output, link.step) =
                (Some(app.tokenizer.name.get()), app.selected.get(), app.step.get());
            (link.view, link.page) = (Some(app.view.get()).filter(|view| !view.is_empty()), app.choices.to_map());
        });
        let route = link.server.as_object_mut().and_then(|server| server.shift_remove("route"));
        link.route = route.and_then(|route| route.as_str()?.parse().ok()).unwrap_or_default();
        name_release(&mut link.server);
        link
    }

    /// The open case for others, who do not tell the route from the request as the page does.
    pub(crate) fn shared_link(self) -> Link {
        let mut link = self.link();
        if self.app.server.read_untracked()["route"].is_null() {
            link.route = Document::parse(&link.text).map_or(Route::Chat, |document| document.case().route);
        }
        link
    }

    fn save(self) {
        let typed = self.link();
        let work = typed.redacted();
        let mut saved = self.saved.write_value();
        let content = |work: &Link| {
            let mut work = work.clone();
            (work.output, work.step, work.view, work.page) = Default::default();
            work
        };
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
        saved.is_redacted = work != typed;
        (saved.work, saved.lesson, saved.written) = (work, self.app.about.get_untracked(), self.app.written_outputs());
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
        self.set_route(work.route);
        app.selected.set(work.output.min(work.outputs.len().saturating_sub(1)));
        app.outputs.set(if work.outputs.is_empty() { vec![text_output("")] } else { work.outputs });
        app.step.set(work.step);
        app.view.set(work.view.unwrap_or_default());
        app.choices.restore(&work.page);
        app.about.set(saved.lesson.clone());
        app.written.set_value(saved.written.clone());
        if saved.is_redacted {
            app.notices.error("a key in this case was not stored, and `REDACTED` stands in its place");
        }
        saved.work = self.link().redacted();
        self.saved.set_value(saved);
        self.history.reset();
    }

    fn set_route(self, route: Route) {
        self.app.set_setting("route", json!((route != Route::Chat).then(|| route.name())));
    }

    /// Opens another case, and offers the way back if the one that was open had been edited.
    fn open(self, next: Saved) {
        self.save();
        let before = Saved { work: self.link(), is_redacted: false, ..self.saved.get_value() };
        let is_other_draft = before.id.is_some() && before.id != next.id;
        self.app.notices.dismiss();
        self.show(next);
        if is_other_draft {
            let message = "The case you were editing is kept under Open.";
            self.app.notices.offer(message, "Go back to it", move || self.open(before.clone()));
        }
    }

    /// Goes back to a case that some result came from, unless its request is the one that is open. Says whether it did.
    pub(crate) fn return_to(self, work: Link) -> bool {
        let is_other = self.link().redacted().text != work.text;
        if is_other {
            self.open(Saved { work, ..Saved::default() });
        }
        is_other
    }

    /// Opens an empty case on the same server, less an example's template.
    fn open_blank(self) {
        let mut work = self.link();
        (work.text, work.outputs, work.page, work.route) = Default::default();
        let is_example = untrack(|| self.app.example()).is_some();
        self.open(Saved { work, ..Saved::default() });
        if is_example {
            self.app.set_setting("chat_template", Value::Null);
        }
    }

    /// Goes on with what the user typed before the page had loaded.
    fn take_over(self, text: String) {
        if text.is_empty() || untrack(|| self.paste(&text, true)) {
            return;
        }
        self.open_blank();
        let end = text.encode_utf16().count();
        self.app.text.set(text);
        request_animation_frame(move || self.app.editor.with(|view| view.reveal(end, true)));
    }

    fn open_link(self, link: &str) {
        match Link::parse(link) {
            Ok(work) => self.open(Saved { work, ..Saved::default() }),
            Err(error) => self.app.notices.error(&error.to_string()),
        }
    }

    /// Opens the link in the address bar. The link then leaves the bar, or a reload would undo every edit.
    fn follow_address(self) {
        let location = window().location();
        let fragment = location.hash().unwrap_or_default();
        if Link::is_link(&fragment) && Link::parse(&fragment) != Err(LinkError::NotALink) {
            self.open_link(&fragment);
            let bare = location.pathname().unwrap_or_default() + &location.search().unwrap_or_default();
            let _ =
                window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&bare)));
            self.save();
        }
    }
}

fn from_document(document: &Document) -> Saved {
    Saved { lesson: document.case().about.clone(), work: Link::of(document), ..Saved::default() }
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
