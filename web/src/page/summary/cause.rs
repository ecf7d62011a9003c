//! The one line under the stages. It holds the gravest of: the engine's trouble, a cause, a warning, or that all is well.

use leptos::prelude::*;
use maskscope_diagnose::{Cause, Diagnosis};

use super::Verdict;
use super::decisions::note;
use crate::fix::ApplyButton;
use crate::state::{App, app};
use crate::ui::{PointerLink, Popover, Prose, sentence};
use crate::watch::Watch;

#[component]
pub(super) fn CauseLine(verdict: Memo<Option<Verdict>>, diagnosis: Watch<Diagnosis>) -> impl IntoView {
    let app = app();
    let leading = Memo::new(move |_| verdict.read().as_ref()?.causes.first().cloned());
    let content = move || {
        trouble(app).or_else(|| leading.get().map(|cause| blame(cause, diagnosis.is_behind))).unwrap_or_else(|| {
            let overview = app.overview.read();
            let warning = overview.as_ref().and_then(|overview| overview.warnings.first().cloned());
            if let Some(warning) = warning {
                return line("warn", view! { <span data-testid="warnings">{note(warning)}</span> });
            }
            let text = match (diagnosis.failure.get(), verdict.read().is_some()) {
                (Some(failure), _) => format!("There is no diagnosis: {}.", failure.0),
                (None, true) if app.has_output() => "No fault was found in this output.".to_owned(),
                (None, true) => {
                    "No fault was found in the request. Paste the reply that your client got, to check it.".to_owned()
                }
                (None, false) if app.engine.is_busy() || app.tokenizer.is_working() => {
                    "Looking for the cause…".to_owned()
                }
                (None, false) => {
                    "A diagnosis needs a request and a tokenizer. Without the model's own, `bytes` will do.".to_owned()
                }
            };
            line("muted", view! { <Prose text /> })
        })
    };
    let has_details = move || verdict.read().as_ref().is_some_and(|all| all.causes.len() + all.notes.len() > 0);
    view! {
        <div class="cause">
            <div class="cause-text" role="status" data-testid="cause">{content}</div>
            <div class="dims" hidden=move || !has_details()>
                <Popover id="evidence" title="Details" class="button quiet">
                    {move || verdict.get().map(|verdict| details(verdict, diagnosis.is_behind))}
                </Popover>
            </div>
        </div>
    }
}

fn line(tone: &'static str, content: impl IntoView + 'static) -> AnyView {
    view! { <p class=tone>{content}</p> }.into_any()
}

fn blame(cause: Cause, is_behind: Memo<bool>) -> AnyView {
    let likely = if cause.certain { "" } else { "Likely: " };
    view! {
        <div class="dims" data-code=cause.code>
            <p><strong>{likely} <Prose text=cause.message /></strong></p>
            <p class="muted"><Prose text=cause.fix /></p>
        </div>
        {cause.remedy.map(|remedy| view! { <ApplyButton fix=remedy.fix is_behind /> })}
    }
    .into_any()
}

fn details(Verdict { causes, notes, .. }: Verdict, is_behind: Memo<bool>) -> AnyView {
    let sentences = |class: &'static str, texts: Vec<String>| {
        texts.into_iter().map(move |text| view! { <p class=class><Prose text /></p> }).collect_view()
    };
    let one = move |Cause { stage, code, certain, message, mut evidence, fix, remedy, settle, pointer, .. }| {
        evidence.extend(settle.map(|settle| format!("To be sure: {settle}")));
        let place = pointer.filter(|pointer| !pointer.is_empty());
        let remedy = remedy.map(|remedy| {
            let title = if fix.starts_with(&remedy.fix.title) { String::new() } else { sentence(&remedy.fix.title) };
            let text = format!("{title} {}", remedy.checked);
            view! { <div class="row"><ApplyButton fix=remedy.fix is_behind /> <p><Prose text /></p></div> }
        });
        view! {
            <section class="group">
                <h2 class="row">
                    <span class=if certain { "badge bad" } else { "badge warn" }>{stage.name()} {(!certain).then_some(", perhaps")}</span>
                    <code class="grow muted">{code}</code>
                    {place.map(|pointer| view! { <PointerLink pointer>"Show in the request"</PointerLink> })}
                </h2>
                {sentences("", vec![message])} {sentences("muted", evidence)} {sentences("", vec![fix])} {remedy}
            </section>
        }
    };
    view! { {causes.into_iter().map(one).collect_view()} {sentences("hint", notes)} }.into_any()
}

fn trouble(app: App) -> Option<AnyView> {
    if app.engine.is_slow() {
        let stop = view! { <button class="link" on:click=move |_| app.engine.stop()>"Stop it"</button> };
        return Some(line("warn", view! { "The engine is taking long. " {stop} }));
    }
    if let Some(trouble) = app.engine.trouble.get() {
        let retry = move |_| {
            app.text.notify();
            app.tokenizer.name.notify();
        };
        let content = view! {
            <span data-testid="trouble">{sentence(&trouble)} " Your text is safe. "</span>
            <button class="link" on:click=retry>"Try again"</button>
        };
        return Some(line("bad", content));
    }
    let text = sentence(&app.failure.get()?.0);
    Some(line("bad", view! { <span data-testid="failure"><Prose text /></span> }))
}
