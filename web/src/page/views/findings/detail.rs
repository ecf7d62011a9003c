//! One finding, opened: its rule, its witness and its fixes.

use leptos::prelude::*;
use maskscope_analysis::lint::{DiffLine, Effect, Finding, Fix};
use maskscope_web::queries::lint::Preview;

use super::Panel;
use crate::fix::ApplyButton;
use crate::state::{app, text_output};
use crate::ui::{PointerLink, Prose};

/// Each edit reads the text anew, so a larger fix is offered without its diff.
const MAX_PREVIEWED_EDITS: usize = 40;

#[component]
pub(super) fn Detail(finding: Finding) -> impl IntoView {
    let app = app();
    let Finding { code, pointer, rule, help, witness, witness_chunks, effect, fixes, .. } = finding;
    let witness = witness.map(|text| {
        let mut output = text_output(text);
        let shows_in_reply = effect == Effect::Parser || !witness_chunks.is_empty();
        output.chunks = witness_chunks;
        let load = move |_| {
            app.add_output(output.clone());
            if shows_in_reply {
                app.view.set(crate::views::reply::VIEW.id.to_owned());
            }
        };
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
    let title = fix.title.clone();
    let sources = [("Pydantic", fix.pydantic.clone()), ("Zod", fix.zod.clone())].map(|(source, advice)| {
        advice.map(|advice| view! { <p class="hint"><Prose text=format!("{source}: {advice}") /></p> })
    });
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
    view! {
        <div class="findings-fix">
            <div class="findings-actions">
                <ApplyButton fix is_behind=panel.lint.is_behind /> <span><Prose text=title /></span>
            </div>
            {lines} {sources}
        </div>
    }
}
