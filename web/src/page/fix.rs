//! Applying a fix to the open case, as one step of its history.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_analysis::lint::Fix;
use maskscope_web::queries::lint::{Applied, Apply};

use crate::state::app;

/// `is_behind` says that the case has changed since the fix was made, so that it could hit the wrong place.
#[component]
pub(crate) fn ApplyButton(fix: Fix, is_behind: Memo<bool>) -> impl IntoView {
    let (app, is_applying) = (app(), RwSignal::new(false));
    let label = format!("Apply: {}", fix.title.replace('`', ""));
    let is_safe = !fix.changes_meaning;
    let on_click = move |_| {
        is_applying.set(true);
        app.hovered.set(None);
        let (edition, title, applied) = (app.edition.get(), fix.title.clone(), app.engine.ask(Apply(fix.clone())));
        spawn_local(async move {
            match applied.await {
                Ok(_) if edition != app.edition.get_untracked() => {
                    app.notices.error("the case has changed, so the fix was not applied")
                }
                Ok(Applied { text, server }) => {
                    app.text.set(text);
                    app.server.set(server);
                    app.notices.tell(format!("Applied: {title}."));
                }
                Err(failure) => app.notices.error(&failure.0),
            }
            is_applying.try_set(false);
        });
    };
    let is_disabled = move || is_applying.get() || is_behind.get() || app.is_stale();
    view! {
        <button class="button" class:primary=is_safe aria-label=label.clone() title=label disabled=is_disabled on:click=on_click>
            "Apply"
        </button>
        {(!is_safe).then(|| view! { <span class="badge warn">"changes the meaning"</span> })}
    }
}
