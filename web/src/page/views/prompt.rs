//! What the model sees: the chat template's text, its tokens, and what each tool costs.

use leptos::prelude::*;
use maskscope_diagnose::PromptFinding;
use maskscope_web::queries::TokenizerUse;
use maskscope_web::queries::incident::{Passage, Render, Rendered};

use super::{Layout, View};
use crate::state::{App, app};
use crate::ui::{PointerLink, Prose, counted, grouped, sentence, severity_tone};

pub(crate) const VIEW: View = View {
    id: "prompt",
    title: "Prompt",
    layout: Layout::Tab,
    start: |_| {},
    draw: || view! { <Prompt /> }.into_any(),
};

#[component]
fn Prompt() -> impl IntoView {
    let app = app();
    let has_tokenizer = move || app.tokenizer.usage() != TokenizerUse::Missing;
    let rendered = app.watch(move || has_tokenizer().then_some(Render));
    move || match (rendered.failure.get(), rendered.value.get()) {
        (Some(failure), _) => view! { <p class="empty"><Prose text=sentence(&failure.0) /></p> }.into_any(),
        (None, None) => {
            view! { <p class="empty">"The prompt appears here once its tokenizer has loaded."</p> }.into_any()
        }
        (None, Some(rendered)) => draw(app, rendered),
    }
}

fn draw(app: App, Rendered { findings, absence, notes, tokens, costs, passages }: Rendered) -> AnyView {
    let cost = |(name, pointer, tokens): (String, String, usize)| {
        view! { <li><PointerLink pointer><code>{name}</code></PointerLink> " " {grouped(tokens)}</li> }
    };
    let text = (!passages.is_empty()).then(|| {
        let passages = passages.into_iter().map(|each| passage(app, each)).collect_view();
        view! { <pre class="prompt-text" data-testid="prompt-text">{passages}</pre> }
    });
    view! {
        <div class="prompt" data-testid="prompt">
            <div class="prompt-head">
                <ul data-testid="costs" aria-label="Tokens in all, and for each tool">
                    {tokens.map(|count| view! { <li><strong>{counted(count, "token")}</strong></li> })}
                    {costs.into_iter().map(cost).collect_view()}
                </ul>
                <button class="link" popovertarget="server">"Set the template"</button>
            </div>
            <ul class="remarks">{findings.into_iter().map(finding).collect_view()}</ul>
            {absence.map(|text| view! { <p><Prose text /></p> })}
            {text}
            {notes.into_iter().map(|text| view! { <p class="hint"><Prose text /></p> }).collect_view()}
        </div>
    }
    .into_any()
}

fn finding(PromptFinding { severity, cause, .. }: PromptFinding) -> AnyView {
    let place = cause.pointer.filter(|pointer| !pointer.is_empty());
    view! {
        <li data-code=cause.code>
            <span class=format!("badge {}", severity_tone(severity))>{severity.name()}</span>
            <span>
                <Prose text=format!("{} {} ", cause.message, cause.fix) />
                {place.map(|pointer| view! { <PointerLink pointer>"Show"</PointerLink> })}
            </span>
        </li>
    }
    .into_any()
}

fn passage(app: App, Passage { pointer, pieces }: Passage) -> AnyView {
    let pieces = pieces.into_iter().map(|piece| view! { <span>{piece}</span> }).collect_view();
    let Some(pointer) = pointer.map(StoredValue::new) else {
        return view! { <span class="muted">{pieces}</span> }.into_any();
    };
    let is_lit = move || {
        let is_below =
            |hovered: &str| hovered.strip_prefix(&**pointer.read_value()).is_some_and(|rest| rest.starts_with('/'));
        app.is_lit(&pointer.read_value()) || app.hovered.read().as_deref().is_some_and(is_below)
    };
    view! {
        <span
            class="from-request"
            class:lit=is_lit
            on:mouseenter=move |_| app.hovered.set(Some(pointer.get_value()))
            on:mouseleave=move |_| app.hovered.set(None)
            on:click=move |_| app.editor.scroll_to(pointer.get_value())
        >
            {pieces}
        </span>
    }
    .into_any()
}
