//! In words: what happens at the current step, and what else is known of the output.

use leptos::prelude::*;
use maskscope_analysis::{Explanation, Gate, Origin, SchemaError, StepView, Trace};
use maskscope_web::queries::check::Checked;
use maskscope_web::queries::step::{Explain, Explained};

use crate::request::Mark;
use crate::state::app;
use crate::ui::{Icon, PointerLink, Prose, grouped, sentence};

/// More schema errors than this repeat one cause.
const MOST_ERRORS: usize = 5;

#[component]
pub(super) fn StepExplanation() -> impl IntoView {
    let app = app();
    let explained = app.watch(move || app.at.get().map(Explain));
    let refusal = Memo::new(move |_| {
        let trace = app.trace.get()?;
        let explanation = trace.refused_step().and(trace.explanation.clone())?;
        Some((explanation.origin?.pointer.filter(|pointer| !pointer.is_empty())?, explanation.message))
    });
    app.keep_marks("refusal", move || {
        refusal.get().map(|(pointer, message)| Mark::new("cause", pointer, message)).into_iter().collect()
    });
    Effect::new(move || {
        if let Some((pointer, _)) = refusal.get() {
            app.editor.scroll_to(pointer);
        }
    });

    let step = move || match explained.value.get() {
        Some(Explained { token: Some(explanation), .. }) => view! { <Reason explanation /> }.into_any(),
        Some(Explained { step, token: None }) => ending(step).into_any(),
        None => ().into_any(),
    };
    view! {
        <div class="explanation dims" tabindex="0" role="group" aria-label="Explanation">
            <div role="status" data-testid="explanation">{step}</div>
            {move || app.trace.get().map(|trace| notes(&trace, app.checked(app.selected.get())))}
        </div>
    }
}

/// Why one token is allowed or masked.
#[component]
pub(crate) fn Reason(explanation: Explanation) -> impl IntoView {
    let Explanation { token, allowed, message, hint, origin, refused_byte, .. } = explanation;
    let (icon, tone, verb) =
        if allowed { (Icon::CHECK, "good", "is allowed") } else { (Icon::CROSS, "bad", "is masked") };
    let byte = refused_byte.filter(|&byte| byte > 0).map(|byte| format!(" from its byte {}", byte + 1));
    view! {
        <div class="reason" class:masked=!allowed>
            <p class="reason-head">
                <strong class=tone>{icon.view()} <code>{token.display}</code> " " {verb} {byte}</strong>
                {origin.map(source)}
            </p>
            <p><Prose text=sentence(&message) /></p>
            {hint.map(|hint| view! { <p class="muted"><Prose text=sentence(&hint) /></p> })}
        </div>
    }
}

fn source(Origin { pointer, label, .. }: Origin) -> AnyView {
    match pointer.filter(|pointer| !pointer.is_empty()) {
        Some(pointer) => view! { <PointerLink pointer><Prose text=label /></PointerLink> }.into_any(),
        None => view! { <span class="muted"><Prose text=label /></span> }.into_any(),
    }
}

/// The step after the last token.
fn ending(StepView { may_stop, expected, origin, .. }: StepView) -> impl IntoView {
    let (icon, tone, text) = match may_stop {
        true => (Icon::CHECK, "good", "The output may stop here"),
        false => (Icon::DOTS, "warn", "The output may not stop yet"),
    };
    let next = (!expected.is_empty()).then(|| format!("Next: {}.", expected.join(", ")));
    view! {
        <div class="reason">
            <p class="reason-head"><strong class=tone>{icon.view()} {text}</strong> {origin.map(source)}</p>
            {next.map(|text| view! { <p><Prose text /></p> })}
        </div>
    }
}

fn notes(trace: &Trace, checked: Option<Checked>) -> impl IntoView + use<> {
    let (notes, errors) = checked.map_or((trace.notes.clone(), Vec::new()), |all| (all.notes, all.schema_errors));
    let gate = trace.gate.map(|gate| match gate {
        Gate::StartsAt(step) => format!("Reasoning ends, and the grammar starts, at step {}.", grouped(step + 1)),
        Gate::NeverStarts => "Reasoning never ends, so the grammar never starts.".to_owned(),
    });
    let error = |SchemaError { message, pointer, .. }| {
        view! { <li><PointerLink pointer>"Schema"</PointerLink> ": " <Prose text=sentence(&message) /></li> }
    };
    let notes = gate.into_iter().chain(notes).map(|text| view! { <li><Prose text /></li> });
    view! {
        <ul class="notes" data-testid="notes">
            {errors.into_iter().take(MOST_ERRORS).map(error).collect_view()} {notes.collect_view()}
        </ul>
    }
}
