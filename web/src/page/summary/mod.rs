//! What leads the page: the line of stages, what is enforced, and the likeliest cause with its fix.

mod cause;
mod decisions;

use leptos::prelude::*;
use maskscope_diagnose::{Cause, Mark, Stages, Station};
use maskscope_web::queries::TokenizerUse;
use maskscope_web::queries::incident::Diagnose;

use crate::state::{App, app};
use crate::ui::Icon;
use crate::{glue, views};

/// The diagnosis of the request together with the selected output.
#[derive(Clone, Default, PartialEq)]
struct Verdict {
    stages: Stages,
    /// The likeliest first.
    causes: Vec<Cause>,
    notes: Vec<String>,
}

#[component]
pub(crate) fn Summary() -> impl IntoView {
    let app = app();
    let diagnosis = app.watch(move || (app.tokenizer.usage() != TokenizerUse::Missing).then_some(Diagnose));
    let verdict = Memo::new(move |_| {
        let diagnosis = diagnosis.value.get()?;
        let mut verdict = Verdict { stages: diagnosis.stages, causes: diagnosis.causes, notes: diagnosis.notes };
        if let Some(own) = diagnosis.outputs.into_iter().nth(app.selected.get()).filter(|_| app.has_output()) {
            verdict.causes.retain(|cause| own.causes.iter().all(|twin| twin.code != cause.code));
            verdict.stages = own.stages;
            verdict.causes.splice(0..0, own.causes);
            verdict.notes.splice(0..0, own.notes);
        }
        Some(verdict)
    });
    view! {
        <section class="summary" class:behind=move || diagnosis.is_behind.get() && verdict.read().is_some() aria-label="Diagnosis">
            <div class="summary-line">
                <ol class="stages dims" aria-label="Stages">{Station::ALL.map(|each| stage(app, each, verdict))}</ol>
                {move || app.is_stale().then(|| view! {
                    <span class="badge warn" data-testid="stale" title="The views show the last input that worked.">
                        {Icon::WARNING.view()} "Stale"
                    </span>
                })}
                <decisions::Decisions />
            </div>
            <cause::CauseLine verdict diagnosis />
        </section>
    }
}

fn stage(app: App, station: Station, verdict: Memo<Option<Verdict>>) -> AnyView {
    let mark = Memo::new(move |_| verdict.read().as_ref().map_or(Mark::Unknown, |verdict| verdict.stages.get(station)));
    let sign = move || match mark.get() {
        Mark::Sound => ("good", Icon::CHECK),
        Mark::AtFault => ("bad", Icon::CROSS),
        Mark::Unknown => ("muted", Icon::DASH),
    };
    let label = move || format!("{}: {}", station.title(), mark.get().title());
    let on_click = move |_| {
        let causes = verdict.get().unwrap_or_default().causes;
        open(app, station, causes.iter().find(|cause| cause.stage.station() == station));
    };
    view! {
        <li>
            <button class=move || sign().0 aria-label=label title=label on:click=on_click>
                {move || sign().1.view()} {station.title()}
            </button>
        </li>
    }
    .into_any()
}

/// Shows a stage's view, at the cause's place if there is one.
fn open(app: App, station: Station, cause: Option<&Cause>) {
    let pointer = cause.and_then(|cause| cause.pointer.clone());
    let (view, pane) = match station {
        Station::Request => return app.editor.go_to(pointer.unwrap_or_default()),
        Station::Prompt => (views::prompt::VIEW.id, ".pane.panel"),
        Station::Masks => (views::automaton::VIEW.id, ".pane.output"),
        Station::Reply => (views::reply::VIEW.id, ".pane.panel"),
    };
    app.view.set(view.to_owned());
    glue::show_pane(pane);
    if let Some(pointer) = pointer {
        app.editor.scroll_to(pointer);
    }
    if let Some(step) = cause.and_then(|cause| cause.step) {
        app.step.set(Some(step));
    }
}
