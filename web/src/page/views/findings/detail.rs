//! One finding, opened: its rule, its witness and its fixes.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_analysis::lint::{DiffLine, Finding, Fix};
use maskscope_case::Output;
use maskscope_web::queries::lint::{Preview, Rewrite};

use super::Panel;
use crate::state::{App, app};
use crate::ui::{PointerLink, Prose};

/// Each edit reads the text anew, so a larger fix is offered without its diff.
const MAX_PREVIEWED_EDITS: usize = 40;

#[component]
pub(super) fn Detail(finding: Finding) -> impl IntoView {
    let app = app();
    let Finding { code, pointer, rule, help, witness, fixes, .. } = finding;
    let witness = witness.map(|text| {
        let load = move |_| app.add_output(Output::Text(text.clone()));
        view! { <button class="button" title="Load an output that shows this" on:click=load>"Show witness"</button> }
    });
    let place = (!pointer.is_empty()).then(|| view! { <PointerLink pointer>"Show in the request"</PointerLink> });
    view! {
        <div class="findings-detail">
            <p><Prose text=format!("{rule} {help}") /></p>
            <div class="findings-actions">{witness} {place} <span class="spacer"></span> <code>{code}</code></div>
            {fixes.into_iter().map(|fix| view! { <Offer fix /> }).collect_view()}
        </div>
    }
}

#[component]
fn Offer(fix: Fix) -> impl IntoView {
    let (app, panel) = (app(), expect_context::<Panel>());
    let (title, changes_meaning) = (fix.title.clone(), fix.changes_meaning);
    let flags: Vec<_> = fix.settings.iter().map(|setting| DiffLine { sign: '+', text: setting.flag() }).collect();
    let edits = Some(fix.edits.clone()).filter(|edits| (1..=MAX_PREVIEWED_EDITS).contains(&edits.len()));
    let diff = app.watch(move || edits.clone().map(Preview));
    let lines = move || {
        let lines = diff.value.get().unwrap_or_else(|| flags.clone());
        let line = |DiffLine { sign, text }| view! { <div class:added=sign == '+' class:removed=sign == '-'>{format!("{sign} {text}")}</div> };
        (!lines.is_empty()).then(
            || view! { <pre class="findings-diff" tabindex="0">{lines.into_iter().map(line).collect_view()}</pre> },
        )
    };
    let label = format!("Apply: {}", title.replace('`', ""));
    // Findings trail the text by a pause, and a fix made for an earlier text could hit the wrong place.
    let is_behind = move || app.is_stale() || app.engine.paused.get() > 0;
    let on_click = move |_| {
        panel.open.set(None);
        apply(app, fix.clone());
    };
    view! {
        <div class="findings-fix">
            <div class="findings-actions">
                <button class="button" class:primary=!changes_meaning aria-label=label disabled=is_behind on:click=on_click>"Apply"</button>
                <span><Prose text=title /></span>
                {changes_meaning.then(|| view! { <span class="badge warn">"changes the meaning"</span> })}
            </div>
            {lines}
        </div>
    }
}

fn apply(app: App, Fix { edits, settings, .. }: Fix) {
    app.hovered.set(None);
    for setting in settings {
        app.set_setting(&setting.pointer, setting.value);
    }
    if edits.is_empty() {
        return;
    }
    spawn_local(async move {
        match app.engine.ask(Rewrite(edits)).await {
            Ok((before, after)) if before == *app.text.read_untracked() => app.text.set(after),
            Ok(_) => app.notices.error("The request has changed, so the fix was not applied."),
            Err(failure) => app.notices.error(&failure.0),
        }
    });
}
