//! Components that any view may use. Their styles are in `web/styles/controls.css`.

mod icon;
mod notice;
mod popover;
mod splitter;
mod tabs;

use leptos::prelude::*;
use maskscope_analysis::lint::Severity;
use wasm_bindgen::JsValue;
use web_sys::{DragEvent, File, HtmlInputElement, MouseEvent};

pub(crate) use icon::Icon;
pub(crate) use notice::{NoticeBar, Notices};
pub(crate) use popover::{Popover, close_popover};
pub(crate) use splitter::{Split, Splitter};
pub(crate) use tabs::TabList;

use crate::glue;
use crate::state::app;

/// A sentence from the engine, with what stands between backticks set as code. It is only ever text.
#[component]
pub(crate) fn Prose(#[prop(into)] text: String) -> impl IntoView {
    let parts: Vec<_> =
        if text.matches('`').count().is_multiple_of(2) { text.split('`').collect() } else { vec![&text] };
    let part = |(index, part): (usize, &str)| match (index % 2, part.to_owned()) {
        (0, part) => part.into_any(),
        (_, part) => view! { <code>{part}</code> }.into_any(),
    };
    parts.into_iter().enumerate().map(part).collect_view()
}

/// An error's message, where it happened.
#[component]
pub(crate) fn Problem(#[prop(into)] message: String) -> impl IntoView {
    view! { <p class="problem">{Icon::WARNING.view()} <span><Prose text=sentence(&message) /></span></p> }
}

/// A link to a place in the request. Hovering lights the place, and a click puts the editor's cursor there.
#[component]
pub(crate) fn PointerLink(#[prop(into)] pointer: String, children: Children) -> impl IntoView {
    let app = app();
    let title = format!("Show {pointer} in the request");
    let pointer = StoredValue::new(pointer);
    view! {
        <button
            class="link"
            title=title
            on:click=move |_| app.editor.go_to(pointer.get_value())
            on:mouseenter=move |_| app.hovered.set(Some(pointer.get_value()))
            on:mouseleave=move |_| app.hovered.set(None)
        >
            {children()}
        </button>
    }
}

/// A button that shows only an icon. `label` is its name and its tooltip.
///
/// The handler is a property, since Leptos keeps a component's first `on:click` when it redraws a list.
#[component]
pub(crate) fn IconButton(
    icon: Icon,
    label: &'static str,
    #[prop(into, optional)] disabled: Signal<bool>,
    on_click: impl Fn(MouseEvent) + 'static,
) -> impl IntoView {
    let on_click: Box<dyn Fn(MouseEvent)> = Box::new(on_click);
    view! {
        <button class="icon-button" aria-label=label title=label disabled=disabled on:click=on_click>{icon.view()}</button>
    }
}

/// A button that asks for files.
#[component]
pub(crate) fn FileButton(
    label: &'static str,
    #[prop(optional)] multiple: bool,
    on_files: impl Fn(Vec<File>) + 'static,
) -> impl IntoView {
    let notices = app().notices;
    let on_change = move |event| {
        let input: HtmlInputElement = event_target(&event);
        let files = glue::files_of(input.files());
        // Otherwise picking the same file again would be no change.
        input.set_value("");
        if !files.is_empty() {
            notices.dismiss();
            on_files(files);
        }
    };
    view! {
        <label class="button">
            {label} <input class="visually-hidden" type="file" multiple=multiple on:change=on_change />
        </label>
    }
}

/// A handler for `on:drop`. Of those that are nested, the innermost gets the files.
pub(crate) fn on_dropped_files(on_files: impl Fn(Vec<File>)) -> impl Fn(DragEvent) {
    let notices = app().notices;
    move |event| {
        let files = glue::files_of(event.data_transfer().and_then(|transfer| transfer.files()));
        if !files.is_empty() {
            event.prevent_default();
            event.stop_propagation();
            notices.dismiss();
            on_files(files);
        }
    }
}

pub(crate) fn severity_tone(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "bad",
        Severity::Warning => "warn",
        Severity::Note => "muted",
    }
}

/// A count with its thousands set apart: `151,669`.
pub(crate) fn grouped(count: impl ToString) -> String {
    let mut digits = count.to_string();
    for place in (1..=(digits.len() - 1) / 3).map(|group| digits.len() - group * 3).collect::<Vec<_>>() {
        digits.insert(place, ',');
    }
    digits
}

/// A moment in milliseconds since 1970, as the user's browser writes it.
pub(crate) fn local_time(milliseconds: u64) -> String {
    js_sys::Date::new(&(milliseconds as f64).into()).to_locale_string("default", &JsValue::UNDEFINED).into()
}

/// A count with its noun: `1 token`, `1,024 tokens`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// An error's message, which starts in lower case and has no full stop, as a sentence.
pub(crate) fn sentence(message: &str) -> String {
    let first = message.split(' ').next().unwrap_or_default();
    let mut sentence = message.to_owned();
    if !first.is_empty() && first != "llguidance" && first.bytes().all(|byte| byte.is_ascii_lowercase()) {
        sentence[..1].make_ascii_uppercase();
    }
    if !sentence.ends_with(['.', '?']) {
        sentence.push('.');
    }
    sentence
}
