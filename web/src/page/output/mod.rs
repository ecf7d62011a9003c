//! The pane with the model's outputs: their text, their tokens and the stepper.

mod actions;
mod explanation;
mod plot;
mod strip;
mod text;

use leptos::ev;
use leptos::prelude::*;
use maskscope_analysis::{Trace, Verdict};
use maskscope_case::Source;
use maskscope_web::queries::TokenizerUse;
use maskscope_web::queries::check::Checked;
use wasm_bindgen::JsCast;
use web_sys::{Element, KeyboardEvent};

pub(crate) use actions::Writer;
pub(crate) use explanation::Reason;

use crate::state::{App, app, text_output};
use crate::tokenizer::Waiting;
use crate::ui::{Icon, IconButton, Problem, TabList};

#[component]
pub(crate) fn OutputPane() -> impl IntoView {
    let (app, writer) = (app(), expect_context::<Writer>());
    let keys = window_event_listener(ev::keydown, move |event| step_by_key(app, &event));
    on_cleanup(move || keys.remove());
    let has_tokenizer = Memo::new(move |_| app.tokenizer.usage() != TokenizerUse::Missing);
    let failure = Memo::new(move |_| app.traces.read().get(app.selected.get())?.as_ref().err().cloned());
    let is_from_server = Memo::new(move |_| {
        app.outputs
            .read()
            .get(app.selected.get())
            .is_some_and(|each| matches!(each.source, Source::Error(_) | Source::Log))
    });
    let body = move || match (has_tokenizer.get(), failure.get()) {
        (false, _) => view! { <Waiting /> }.into_any(),
        _ if is_from_server.get() => ().into_any(),
        (_, Some(failure)) => view! { <Problem message=failure.0 /> }.into_any(),
        (_, None) => view! {
            <div class="tokens dims"><strip::Strip /> <plot::Plot /></div>
            <actions::Controls />
            <explanation::StepExplanation />
        }
        .into_any(),
    };
    view! {
        <section class="pane output" aria-label="Model output">
            <div class="bar">
                <TabList
                    label="Outputs"
                    count=Memo::new(move |_| app.outputs.read().len())
                    selected=app.selected
                    on_select=move |index| app.select_output(index)
                    tab=move |index| tab(app, index)
                />
                <IconButton icon=Icon::PLUS label="Add an output" on_click=move |_| writer.add(text_output("")) />
                <span class="spacer"></span>
                <actions::Sample />
                <IconButton icon=Icon::TRASH label="Remove this output" on_click=move |_| writer.remove() />
            </div>
            <div class="output-body"><text::OutputText /> {body}</div>
        </section>
    }
}

/// How a verdict is shown: a tone, an icon and words, so that colour is never alone.
type Sign = (&'static str, Icon, &'static str);

fn grammar_sign(trace: &Trace) -> Sign {
    match trace.verdict {
        Some(Verdict::Accepted) => ("good", Icon::CHECK, "accepted"),
        Some(Verdict::Incomplete) => ("warn", Icon::DOTS, "incomplete"),
        Some(Verdict::Rejected) => ("bad", Icon::CROSS, "rejected"),
        None => ("muted", Icon::DASH, "not checked"),
    }
}

const WAITING: Sign = ("muted", Icon::DOTS, "checking");

fn schema_sign(checked: Option<&Checked>) -> Sign {
    let Some(checked) = checked else { return WAITING };
    match checked.schema_valid {
        Some(true) => ("good", Icon::CHECK, "valid"),
        Some(false) => ("bad", Icon::CROSS, "invalid"),
        None => ("muted", Icon::DASH, "no call"),
    }
}

fn received_sign(checked: Option<&Checked>) -> Sign {
    let Some(checked) = checked else { return WAITING };
    match checked.is_received_sound {
        Some(true) => ("good", Icon::CHECK, "sound"),
        Some(false) => ("bad", Icon::CROSS, "broken"),
        None => ("muted", Icon::DASH, "unknown"),
    }
}

/// An output's three verdicts, each with its judge.
fn signs(app: App, index: usize) -> Option<[(&'static str, Sign); 3]> {
    let (trace, checked) = (app.traces.read().get(index)?.clone().ok()?, app.checked(index));
    Some([
        ("grammar", grammar_sign(&trace)),
        ("schema", schema_sign(checked.as_ref())),
        ("received", received_sign(checked.as_ref())),
    ])
}

fn tab(app: App, index: usize) -> AnyView {
    let sign = |(judge, (tone, icon, word)): (&str, Sign)| {
        let label = format!("{judge}: {word}");
        view! { <span class=tone role="img" aria-label=label.clone() title=label>{icon.view()}</span> }
    };
    let signs = move || signs(app, index).map(|signs| signs.map(sign));
    view! { {format!("Output {}", index + 1)} <span class="signs">{signs}</span> }.into_any()
}

/// The arrow keys step from anywhere that has no use of its own for them.
fn step_by_key(app: App, event: &KeyboardEvent) {
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    let is_within = |selector| target.as_ref().is_some_and(|target| matches!(target.closest(selector), Ok(Some(_))));
    let is_taken = event.default_prevented() || is_within("input, textarea, select, pre, .editor, .popover");
    let Some(at) = app.at.get_untracked() else { return };
    if is_taken || event.alt_key() || event.ctrl_key() || event.meta_key() {
        return;
    }
    app.step.set(match event.key().as_str() {
        "ArrowLeft" => Some(at.step.saturating_sub(1)),
        "ArrowRight" => Some(at.step + 1),
        "Home" if is_within(".strip") => Some(0),
        "End" if is_within(".strip") => None,
        _ => return,
    });
    event.prevent_default();
}
