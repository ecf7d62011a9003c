//! Marks in the request editor. Views name places by JSON Pointer, and the worker finds them in the text.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_web::queries::source::{Extent, Locate, Utf16Range};
use serde_json::{Value, json};

use crate::engine::{Engine, Lane};
use crate::glue;
use crate::state::App;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mark {
    pub(crate) pointer: String,
    pub(crate) extent: Extent,
    /// `error`, `warning` and `note` get an underline, a gutter sign and a tooltip. Any other kind gets the class
    /// `mark-KIND`, with the message as its title.
    pub(crate) kind: &'static str,
    pub(crate) message: String,
}

impl Mark {
    pub(crate) fn new(kind: &'static str, pointer: impl Into<String>, message: impl Into<String>) -> Self {
        Self { pointer: pointer.into(), extent: Extent::Member, kind, message: message.into() }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Editor {
    pub(super) view: RwSignal<Option<glue::Editor>, LocalStorage>,
    engine: Engine,
    scrolling: Lane,
}

impl Editor {
    pub(crate) fn new(engine: Engine) -> Self {
        Self { view: RwSignal::new_local(None), engine, scrolling: Lane::new() }
    }

    /// Puts the cursor and the focus at a pointer.
    pub(crate) fn go_to(self, pointer: String) {
        self.reveal(pointer, true);
    }

    /// Scrolls to a pointer, unless the user is typing in the editor.
    pub(crate) fn scroll_to(self, pointer: String) {
        self.reveal(pointer, false);
    }

    fn reveal(self, pointer: String, select: bool) {
        let lane = if select { Lane::new() } else { self.scrolling };
        let ranges = self.engine.ask_latest(lane, Locate(vec![(pointer, Extent::Key)]));
        spawn_local(async move {
            if let Some(Ok(ranges)) = ranges.await {
                ranges.first().inspect(|range| self.with(|view| view.reveal(range.start, select)));
            }
        });
    }

    pub(crate) fn with(self, action: impl FnOnce(&glue::Editor)) {
        if let Some(view) = &*self.view.read_untracked() {
            action(view);
        }
    }

    pub(super) fn draw<'a>(self, layer: &str, marks: impl Iterator<Item = (&'a Utf16Range, &'a str, &'a str)>) {
        let marks = marks.map(|(range, kind, message)| {
            json!({"from": range.start, "to": range.end, "kind": kind, "message": message.replace('`', "")})
        });
        self.with(|view| view.set_marks(layer, &Value::from_iter(marks).to_string()));
    }
}

impl App {
    /// Keeps one layer of the editor's marks equal to `marks()`, for as long as the calling component lives.
    pub(crate) fn keep_marks(self, layer: &'static str, marks: impl Fn() -> Vec<Mark> + Send + Sync + 'static) {
        let (marks, lane) = (Memo::new(move |_| marks()), Lane::new());
        let is_shown = StoredValue::new(false);
        Effect::new(move || {
            self.revision.track();
            let marks = marks.get();
            let was_shown = is_shown.try_update_value(|is_shown| std::mem::replace(is_shown, !marks.is_empty()));
            if marks.is_empty() {
                if was_shown == Some(true) {
                    self.editor.draw(layer, std::iter::empty());
                }
                return;
            }
            let places = marks.iter().map(|mark| (mark.pointer.clone(), mark.extent)).collect();
            let ranges = self.engine.ask_latest(lane, Locate(places));
            spawn_local(async move {
                // While the text cannot be read, the editor moves the old marks along with the edits.
                if let (Some(Ok(ranges)), Some(true)) = (ranges.await, is_shown.try_get_value()) {
                    let placed = ranges.iter().zip(&marks).map(|(range, mark)| (range, mark.kind, &*mark.message));
                    self.editor.draw(layer, placed);
                }
            });
        });
        on_cleanup(move || self.editor.draw(layer, std::iter::empty()));
    }
}
