//! Undo and redo, for every change to the open case.
//!
//! The history watches the case, so no change can pass it by, and whatever changes at once is one step.

use std::sync::Arc;

use leptos::ev;
use leptos::prelude::*;
use maskscope_case::Observation;
use serde_json::Value;
use wasm_bindgen::JsCast;
use web_sys::{Element, KeyboardEvent};

use crate::state::App;
use crate::ui::{Icon, IconButton};

const MOST_STEPS: usize = 200;
/// Typing that goes on within this many milliseconds is undone as one step.
const TYPING_PAUSE: f64 = 2000.0;

#[derive(Clone, Copy)]
pub(crate) struct History {
    app: App,
    past: RwSignal<Vec<Snapshot>>,
    present: StoredValue<Snapshot>,
    future: RwSignal<Vec<Snapshot>>,
    /// Where the change to come is being typed.
    typing: StoredValue<Option<Field>>,
    /// Where and when the last change was typed.
    typed: StoredValue<Option<(Field, f64)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Field {
    Request,
    Output(usize),
}

/// Neighbours share the large parts that did not change.
#[derive(Clone, Default)]
struct Snapshot {
    text: Arc<String>,
    outputs: Arc<Vec<Observation>>,
    server: Value,
    tokenizer: String,
    selected: usize,
    step: Option<usize>,
}

impl History {
    pub(super) fn new(app: App) -> Self {
        let history = Self {
            app,
            past: RwSignal::default(),
            present: StoredValue::default(),
            future: RwSignal::default(),
            typing: StoredValue::default(),
            typed: StoredValue::default(),
        };
        Effect::new(move || history.record());
        window_event_listener(ev::keydown, move |event| history.on_key(&event));
        history
    }

    /// Says that the change to come is a keystroke.
    pub(crate) fn type_in(self, field: Field) {
        self.typing.set_value(Some(field));
    }

    /// Starts afresh from the case that is open now.
    pub(super) fn reset(self) {
        untrack(|| self.record());
        self.past.set(Vec::new());
        self.future.set(Vec::new());
        self.typed.set_value(None);
    }

    fn record(self) {
        let app = self.app;
        app.respell_outputs();
        let before = self.present.get_value();
        let now = Snapshot {
            text: shared(&before.text, &app.text.read()),
            outputs: shared(&before.outputs, &app.outputs.read()),
            server: app.server.get(),
            tokenizer: app.tokenizer.name.get(),
            selected: app.selected.get(),
            step: app.step.get(),
        };
        let is_same = Arc::ptr_eq(&now.text, &before.text)
            && Arc::ptr_eq(&now.outputs, &before.outputs)
            && (&now.server, &now.tokenizer) == (&before.server, &before.tokenizer);
        self.present.set_value(now);
        let typing = self.typing.write_value().take().map(|field| (field, js_sys::Date::now()));
        if is_same {
            return;
        }
        let run = std::mem::replace(&mut *self.typed.write_value(), typing).zip(typing);
        if !run.is_some_and(|((last, then), (field, now))| last == field && now - then < TYPING_PAUSE) {
            let mut past = self.past.write();
            past.push(before);
            if past.len() > MOST_STEPS {
                past.remove(0);
            }
        }
        self.future.set(Vec::new());
    }

    fn undo(self) {
        self.travel(self.past, self.future);
    }

    fn redo(self) {
        self.travel(self.future, self.past);
    }

    fn travel(self, from: RwSignal<Vec<Snapshot>>, to: RwSignal<Vec<Snapshot>>) {
        let app = self.app;
        untrack(|| self.record());
        let Some(next) = from.write().pop() else { return };
        to.write().push(std::mem::replace(&mut *self.present.write_value(), next.clone()));
        self.typed.set_value(None);
        if *app.tokenizer.name.read_untracked() != next.tokenizer {
            app.tokenizer.name.set(next.tokenizer);
        }
        app.text.set(String::clone(&next.text));
        app.outputs.set(next.outputs.to_vec());
        app.server.set(next.server);
        app.selected.set(next.selected);
        app.step.set(next.step);
    }

    fn on_key(self, event: &KeyboardEvent) {
        let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
        // Such a field is no part of the case, and keeps the browser's own undo.
        let is_apart = target.is_some_and(|target| target.matches("input, .popover textarea") == Ok(true));
        if is_apart || event.alt_key() || !(event.ctrl_key() || event.meta_key()) {
            return;
        }
        match (event.key().to_lowercase().as_str(), event.shift_key()) {
            ("z", false) => self.undo(),
            ("z", true) | ("y", false) => self.redo(),
            _ => return,
        }
        event.prevent_default();
    }

    pub(crate) fn buttons(self) -> impl IntoView {
        let is_empty = |steps: RwSignal<Vec<Snapshot>>| Signal::derive(move || steps.read().is_empty());
        view! {
            <IconButton icon=Icon::UNDO label="Undo" disabled=is_empty(self.past) on_click=move |_| self.undo() />
            <IconButton icon=Icon::REDO label="Redo" disabled=is_empty(self.future) on_click=move |_| self.redo() />
        }
    }
}

fn shared<T: Clone + PartialEq>(known: &Arc<T>, value: &T) -> Arc<T> {
    if **known == *value { Arc::clone(known) } else { Arc::new(value.clone()) }
}
