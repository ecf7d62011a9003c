//! What the server enforces, and why.

use leptos::prelude::*;
use maskscope_analysis::{Backend, Enforcement, Note, Overview, Target, ToolStatus};

use crate::state::app;
use crate::ui::{Icon, PointerLink, Popover, Prose};

#[component]
pub(super) fn Decisions() -> impl IntoView {
    let app = app();
    let backend = Memo::new(move |_| app.overview.read().as_ref().map(|overview| overview.backend));
    let line = Memo::new(move |_| app.overview.read().as_ref().map(|overview| overview.summary.clone()));
    let warnings = Memo::new(move |_| app.overview.read().as_ref().map_or(0, |overview| overview.warnings.len()));
    let label = move || {
        let sign = move || {
            (warnings.get() > 0).then(|| view! { <span class="warn">{Icon::WARNING.view()} {warnings.get()}</span> })
        };
        view! { "Why" {sign} }
    };
    let is_open = RwSignal::new(false);
    view! {
        {move || backend.get().map(badge)}
        <p class="dims" role="status" data-testid="summary">{move || line.get().map(|text| view! { <Prose text /> })}</p>
        <Popover id="reasons" title="Why" class="button quiet" label on_open=move || is_open.set(true)>
            {move || is_open.get().then(|| app.overview.get().map(reasons))}
        </Popover>
    }
}

fn badge(backend: Backend) -> impl IntoView {
    let (tone, label) = match backend {
        Backend::None => ("warn", "No grammar"),
        Backend::Xgrammar => ("accent", "XGrammar"),
        Backend::Guidance => ("accent", "llguidance"),
        Backend::Outlines => ("accent", "Outlines"),
        Backend::NotModelled => ("warn", "not modelled"),
        Backend::Error => ("bad", "HTTP 400"),
    };
    view! { <span class=format!("badge {tone}") data-testid="backend" data-backend=backend.name()>{label}</span> }
}

pub(super) fn note(Note { text, pointer }: Note) -> impl IntoView {
    let link = pointer.filter(|pointer| !pointer.is_empty());
    view! { <Prose text /> " " {link.map(|pointer| view! { <PointerLink pointer>"Show"</PointerLink> })} }
}

fn reasons(Overview { reasons, warnings, tools, not_modelled, .. }: Overview) -> impl IntoView {
    let tool = |ToolStatus { name, pointer, enforcement, .. }| {
        let (icon, tone) = match enforcement {
            Enforcement::Pinned => (Icon::CHECK, "good"),
            Enforcement::Unreachable => (Icon::CROSS, "bad"),
            Enforcement::Shallow | Enforcement::Free | Enforcement::Unconstrained => (Icon::WARNING, "warn"),
        };
        view! {
            <li>
                <PointerLink pointer><code>{name}</code></PointerLink>
                <span class=tone>{icon.view()} {enforcement.label()}</span>
            </li>
        }
    };
    let target = Target::read(&app().server.read()).ok();
    let engine = target.map(|target| format!("{} is taken to run XGrammar {}.", target.title(), target.xgrammar()));
    view! {
        {warnings.into_iter().map(|each| view! { <p class="warn">{Icon::WARNING.view()} " " {note(each)}</p> }).collect_view()}
        <h2>"How the server decides"</h2>
        <ol class="reasons">{reasons.into_iter().map(|reason| view! { <li>{note(reason)}</li> }).collect_view()}</ol>
        {(!tools.is_empty()).then(|| view! {
            <h2>"Tools"</h2> <ul class="markers">{tools.into_iter().map(tool).collect_view()}</ul>
        })}
        <h2>"How exact this is"</h2>
        {not_modelled.into_iter().map(|text| view! { <p><Prose text /></p> }).collect_view()}
        <p>{engine}</p>
    }
}
