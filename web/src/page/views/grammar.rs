//! The grammar as text, to copy or save.

use leptos::prelude::*;
use maskscope_web::queries::case::Export;

use super::{Layout, View};
use crate::glue;
use crate::state::app;
use crate::ui::sentence;

pub(super) const VIEW: View = View {
    id: "grammar",
    title: "Grammar",
    layout: Layout::Tab,
    start: |_| {},
    draw: || view! { <Grammar /> }.into_any(),
};

#[derive(Clone, Copy, PartialEq)]
struct Form {
    export: Export,
    label: &'static str,
    file: &'static str,
    absent: &'static str,
}

const FORMS: [Form; 3] = [
    Form {
        export: Export::Tag,
        label: "Structural tag",
        file: "structural-tag.json",
        absent: "vLLM builds no structural tag for this request.",
    },
    Form {
        export: Export::Ebnf,
        label: "EBNF",
        file: "grammar.ebnf",
        absent: "XGrammar builds no grammar for this request.",
    },
    Form {
        export: Export::StructuredOutputs,
        label: "structured_outputs",
        file: "structured-outputs.json",
        absent: "vLLM applies no constraint to this request.",
    },
];

/// A browser lays out a longer text slowly, and nobody reads one on screen.
const SHOWN_BYTES: usize = 100_000;

#[component]
fn Grammar() -> impl IntoView {
    let app = app();
    let chosen = app.choices.form;
    let form = Memo::new(move |_| FORMS.into_iter().find(|form| form.export == chosen.get()).unwrap_or(FORMS[0]));
    let text = app.watch(move || Some(form.get().export));
    let whole = move || text.value.get().flatten();
    let is_absent = move || !matches!(*text.value.read(), Some(Some(_)));
    let choice = move |choice: Form| {
        let is_pressed = move || (form.get() == choice).to_string();
        view! { <button aria-pressed=is_pressed on:click=move |_| chosen.set(choice.export)>{choice.label}</button> }
    };
    let body = move || match (text.failure.get(), text.value.get()) {
        (Some(failure), None) => view! { <p class="empty">{sentence(&failure.0)}</p> }.into_any(),
        (_, Some(Some(mut text))) => {
            if text.len() > SHOWN_BYTES {
                text.truncate(text.floor_char_boundary(SHOWN_BYTES));
                text.push_str("\n… Copy or download it for the rest.");
            }
            view! { <pre class="code-block" tabindex="0" data-testid="grammar">{text}</pre> }.into_any()
        }
        (_, Some(None)) => view! { <p class="empty">{form.get().absent}</p> }.into_any(),
        (None, None) => ().into_any(),
    };
    let copy = move |_| app.notices.copy(whole().unwrap_or_default(), "Copied.");
    let save = move |_| glue::save_file(form.get().file, "text/plain", &whole().unwrap_or_default());
    view! {
        <div class="toolbar">
            <div class="segmented" role="group" aria-label="Form">{FORMS.map(choice)}</div>
            <span class="spacer"></span>
            <button class="button" disabled=is_absent on:click=copy>"Copy"</button>
            <button class="button" disabled=is_absent on:click=save>"Download"</button>
        </div>
        {body}
    }
}
