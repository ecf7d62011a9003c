//! The line that says what vLLM enforces and why, and whatever else concerns the whole case.

use leptos::prelude::*;
use maskscope_analysis::{Backend, Enforcement, Note, Overview, ToolStatus};

use crate::state::{App, app};
use crate::ui::{Icon, IconButton, PointerLink, Popover, Prose, sentence};

#[component]
pub(crate) fn Summary() -> impl IntoView {
    let app = app();
    let backend = Memo::new(move |_| app.overview.read().as_ref().map(|overview| overview.backend));
    let line = Memo::new(move |_| app.overview.read().as_ref().map(|overview| overview.summary.clone()));
    let is_open = RwSignal::new(false);
    view! {
        <section class="summary" aria-label="What is enforced">
            <div class="summary-line">
                {move || app.is_stale().then(|| view! {
                    <span class="badge warn" data-testid="stale" title="The views show the last input that worked.">
                        {Icon::WARNING.view()} "Stale"
                    </span>
                })}
                {move || backend.get().map(badge)}
                <p class="dims" role="status" data-testid="summary">
                    {move || line.get().map(|text| view! { <Prose text /> })}
                </p>
                <Popover id="reasons" title="Why" class="button quiet" on_open=move || is_open.set(true)>
                    {move || is_open.get().then(|| app.overview.get().map(reasons))}
                </Popover>
            </div>
            <div class="banners">
                <div role="alert">
                    {move || slow_banner(app)} {move || trouble_banner(app)} {move || failure_banner(app)}
                </div>
                {move || app.overview.read().as_ref().map(warnings)}
                {move || app.lesson.get().map(|text| view! {
                    <div class="banner lesson" data-testid="lesson">
                        <p><Prose text /></p>
                        <IconButton icon=Icon::CROSS label="Hide this note" on:click=move |_| app.lesson.set(None) />
                    </div>
                })}
            </div>
        </section>
    }
}

fn badge(backend: Backend) -> impl IntoView {
    let (tone, label) = match backend {
        Backend::None => ("warn", "No grammar"),
        Backend::Xgrammar => ("accent", "XGrammar"),
        Backend::Guidance => ("accent", "llguidance"),
        Backend::Outlines => ("warn", "Outlines"),
        Backend::NotModelled => ("warn", "not modelled"),
        Backend::Error => ("bad", "HTTP 400"),
    };
    view! { <span class=format!("badge {tone}") data-testid="backend" data-backend=backend.name()>{label}</span> }
}

fn note(Note { text, pointer }: Note) -> impl IntoView {
    let link = pointer.filter(|pointer| !pointer.is_empty());
    view! { <Prose text /> " " {link.map(|pointer| view! { <PointerLink pointer>"Show"</PointerLink> })} }
}

fn reasons(Overview { reasons, tools, not_modelled, .. }: Overview) -> impl IntoView {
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
    view! {
        <h2>"How vLLM decides"</h2>
        <ol class="reasons">{reasons.into_iter().map(|reason| view! { <li>{note(reason)}</li> }).collect_view()}</ol>
        {(!tools.is_empty()).then(|| view! {
            <h2>"Tools"</h2> <ul class="markers">{tools.into_iter().map(tool).collect_view()}</ul>
        })}
        <h2>"How exact this is"</h2>
        {not_modelled.into_iter().map(|text| view! { <p><Prose text /></p> }).collect_view()}
        <p>"The version picker changes vLLM's decisions. XGrammar's masks are always those of XGrammar 0.2.9."</p>
    }
}

fn banner(tone: &str, content: impl IntoView + 'static) -> AnyView {
    view! { <div class=format!("banner {tone}")>{Icon::WARNING.view()} <p>{content}</p></div> }.into_any()
}

fn warnings(overview: &Overview) -> AnyView {
    let rejection = overview.error.clone().map(|error| {
        let text =
            if overview.summary.contains(error.message.trim_end_matches('.')) { String::new() } else { error.message };
        let says = error
            .server_says
            .filter(|says| !overview.summary.contains(says))
            .map(|says| format!(" The client sees only `{says}`."));
        let text = text + &says.unwrap_or_default();
        (!text.is_empty()).then(|| banner("bad", note(Note { text, pointer: Some(error.pointer) })))
    });
    let warnings = overview.warnings.iter().map(|warning| banner("warn", note(warning.clone()))).collect_view();
    view! { <div class="dims" data-testid="warnings">{rejection} {warnings}</div> }.into_any()
}

fn failure_banner(app: App) -> Option<AnyView> {
    let failure = app.failure.get().filter(|failure| app.engine.trouble.read().as_ref() != Some(&failure.0))?;
    Some(banner("bad", view! { <span data-testid="failure"><Prose text=sentence(&failure.0) /></span> }))
}

fn slow_banner(app: App) -> Option<AnyView> {
    let stop = view! { <button class="link" on:click=move |_| app.engine.replace("was stopped")>"Stop it"</button> };
    app.engine.slow.get().then(|| banner("warn", view! { "The engine is taking long. " {stop} }))
}

fn trouble_banner(app: App) -> Option<AnyView> {
    let trouble = sentence(&app.engine.trouble.get()?);
    let retry = move |_| {
        app.text.notify();
        app.tokenizer.name.notify();
    };
    let content = view! {
        <span data-testid="trouble">{trouble} " Your text is safe. "</span>
        <button class="link" on:click=retry>"Try again"</button>
    };
    Some(banner("bad", content))
}
