//! Moving through an output, and writing one as the model would.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_case::Observation;
use maskscope_web::queries::At;
use maskscope_web::queries::step::{Extend, Extension};

use crate::state::{App, app, text_output};
use crate::ui::{Icon, IconButton, grouped};
use crate::work::{Field, History};

/// The changes that can be made to the outputs.
#[derive(Clone, Copy)]
pub(crate) struct Writer {
    app: App,
    history: History,
}

/// The index of an output that is added, and replaces none.
const AFTER_ALL: usize = usize::MAX;

impl Writer {
    pub(crate) fn new(app: App, history: History) -> Self {
        Self { app, history }
    }

    /// What a client got for the old text no longer holds, but how the output is streamed and ended does.
    pub(super) fn type_text(self, text: String) {
        let (index, mut typed) = (self.app.selected.get_untracked(), text_output(text));
        if let Some(old) = self.app.outputs.read_untracked().get(index) {
            typed.chunks.clone_from(&old.chunks);
            typed.finish_reason = old.finish_reason.clone().filter(|reason| reason == "length");
        }
        self.history.type_in(Field::Output(index));
        self.replace(vec![typed]);
    }

    /// Puts any number of outputs in the place of the selected one.
    pub(super) fn replace(self, outputs: Vec<Observation>) {
        self.splice(self.app.selected.get_untracked(), outputs);
    }

    pub(crate) fn add(self, output: Observation) {
        self.splice(AFTER_ALL, vec![output]);
    }

    pub(super) fn remove(self) {
        self.replace(Vec::new());
    }

    fn splice(self, index: usize, new: Vec<Observation>) {
        let mut outputs = self.app.outputs.write();
        let replaced = index.min(outputs.len())..index.saturating_add(1).min(outputs.len());
        outputs.splice(replaced.clone(), new);
        if outputs.is_empty() {
            outputs.push(text_output(""));
        }
        self.app.select_output(replaced.start.min(outputs.len() - 1));
    }

    /// Cuts the output at the current step, and goes on from there.
    pub(crate) fn extend(self, extension: Extension) {
        let Some(at) = self.app.at.get_untracked() else { return };
        self.write(Extend(at, extension), at.output);
    }

    fn write(self, query: Extend, index: usize) {
        let before = self.app.outputs.get_untracked();
        let output = self.app.engine.ask(query);
        spawn_local(async move {
            match output.await {
                // The output was edited in the meantime, and the edit wins.
                Ok(_) if index != AFTER_ALL && *self.app.outputs.read_untracked() != before => {}
                Ok((output, text)) => {
                    self.app.note_written(&output, text);
                    self.splice(index, vec![output.into()]);
                }
                Err(failure) => self.app.notices.error(&failure.0),
            }
        });
    }
}

#[component]
pub(super) fn Controls() -> impl IntoView {
    let (app, writer) = (app(), expect_context::<Writer>());
    let step = move || app.at.get().map(|at| at.step);
    let last = move || app.trace.read().as_ref().and_then(|trace| trace.steps.len().checked_sub(1));
    let at_start = Signal::derive(move || step().is_none_or(|step| step == 0));
    let at_end = Signal::derive(move || step() == last());
    let is_forced = move || {
        app.trace.get().zip(step()).is_some_and(|(trace, step)| trace.steps.get(step).is_some_and(|step| step.forced))
    };
    let has_grammar = move || app.trace.read().as_ref().is_some_and(|trace| trace.verdict.is_some());
    let is_refused = move || app.trace.read().as_ref().is_some_and(|trace| trace.refused_step().is_some());
    let position = move || Some(format!("Step {} of {}", grouped(step()? + 1), grouped(last()? + 1)));
    view! {
        <div class="controls">
            <div class="row">
                <IconButton icon=Icon::FIRST label="First step" disabled=at_start on_click=move |_| app.step.set(Some(0)) />
                <IconButton
                    icon=Icon::PREVIOUS
                    label="Previous step (left arrow)"
                    disabled=at_start
                    on_click=move |_| app.step.set(step().map(|step| step.saturating_sub(1)))
                />
                <IconButton
                    icon=Icon::NEXT
                    label="Next step (right arrow)"
                    disabled=at_end
                    on_click=move |_| app.step.set(step().map(|step| step + 1))
                />
                <IconButton icon=Icon::LAST label="Last step" disabled=at_end on_click=move |_| app.step.set(None) />
                <span class="position" data-testid="position">{position}</span>
                <Show when=move || is_refused() && !at_end.get()>
                    <button class="link" on:click=move |_| app.step.set(None)>"Go to the refusal"</button>
                </Show>
            </div>
            <div class="row">
                <button
                    class="button"
                    title="Write the text that the grammar forces from this step"
                    disabled=move || !is_forced()
                    on:click=move |_| writer.extend(Extension::Forced)
                >
                    "Skip forced"
                </button>
                <button
                    class="button"
                    title="Complete the output from this step by the shortest way"
                    disabled=move || !has_grammar()
                    on:click=move |_| writer.extend(Extension::Finish)
                >
                    "Finish"
                </button>
            </div>
        </div>
    }
}

/// Adds a random output that the grammar allows. The same seed gives the same output.
#[component]
pub(super) fn Sample() -> impl IntoView {
    let (app, writer) = (app(), expect_context::<Writer>());
    let seed = RwSignal::new("1".to_owned());
    let number = move || seed.read().trim().parse::<u64>().ok();
    let sample = move |_| {
        let (Some(at), Some(number)) = (app.at.get(), number()) else { return };
        writer.write(Extend(At { step: 0, ..at }, Extension::Sample(number)), AFTER_ALL);
        seed.set(number.wrapping_add(1).to_string());
    };
    view! {
        <div class="row sample">
            <button
                class="button quiet"
                title="Add a random output that the grammar allows"
                disabled=move || app.at.get().is_none() || number().is_none()
                on:click=sample
            >
                "Sample"
            </button>
            <label>"seed" <input inputmode="numeric" bind:value=seed /></label>
        </div>
    }
}
