//! Messages about what just happened, shown one at a time at the foot of the page.

use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Icon, IconButton, Prose, sentence};
use crate::glue;

#[derive(Clone, Copy, Default)]
pub(crate) struct Notices {
    shown: RwSignal<Option<Notice>>,
    timer: StoredValue<Option<TimeoutHandle>>,
}

#[derive(Clone)]
struct Notice {
    text: String,
    is_error: bool,
    action: Option<Action>,
}

/// A button's label, and what it does.
type Action = (&'static str, Arc<dyn Fn() + Send + Sync>);

impl Notices {
    /// Shows a message for a few seconds.
    pub(crate) fn tell(self, text: impl Into<String>) {
        self.show(Notice { text: text.into(), is_error: false, action: None }, Some(5));
    }

    /// Shows a message that takes a while to read.
    pub(crate) fn hold(self, text: String) {
        self.show(Notice { text, is_error: false, action: None }, Some(20));
    }

    /// Shows a message with a button.
    pub(crate) fn offer(self, text: impl Into<String>, label: &'static str, run: impl Fn() + Send + Sync + 'static) {
        self.show(Notice { text: text.into(), is_error: false, action: Some((label, Arc::new(run))) }, Some(12));
    }

    /// Shows a message until it is dismissed.
    pub(crate) fn error(self, message: &str) {
        self.show(Notice { text: sentence(message), is_error: true, action: None }, None);
    }

    /// Copies `text` to the clipboard and says so.
    pub(crate) fn copy(self, text: String, confirmation: impl Into<String>) {
        let confirmation = confirmation.into();
        spawn_local(async move {
            match glue::copy_text(&text).await {
                Ok(()) => self.tell(confirmation),
                Err(_) => self.offer("The browser does not let this page copy.", "Download instead", move || {
                    glue::save_file("maskscope.txt", "text/plain", &text);
                }),
            }
        });
    }

    /// Takes away a message that no longer holds.
    pub(crate) fn dismiss(self) {
        self.shown.set(None);
    }

    fn show(self, notice: Notice, seconds: Option<u64>) {
        self.timer.get_value().inspect(|timer| timer.clear());
        let hide_after = |seconds| set_timeout_with_handle(move || self.shown.set(None), Duration::from_secs(seconds));
        self.timer.set_value(seconds.and_then(|seconds| hide_after(seconds).ok()));
        self.shown.set(Some(notice));
    }
}

#[component]
pub(crate) fn NoticeBar(notices: Notices) -> impl IntoView {
    let draw = move |Notice { text, is_error, action }| {
        let button = action.map(|(label, run)| {
            let on_click = move |_| {
                notices.dismiss();
                run();
            };
            view! { <button class="button" on:click=on_click>{label}</button> }
        });
        view! {
            <div class="notice" class:error=is_error data-testid="notice">
                {is_error.then(|| Icon::WARNING.view())} <p><Prose text /></p> {button}
                <IconButton icon=Icon::CROSS label="Dismiss" on_click=move |_| notices.dismiss() />
            </div>
        }
    };
    view! { <div class="notices" role="status">{move || notices.shown.get().map(draw)}</div> }
}
