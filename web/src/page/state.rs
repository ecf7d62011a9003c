//! The state that every view shares. Signals hold what the user chose; the rest is derived from them.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_analysis::{Overview, Trace};
use maskscope_case::{Observation, Output};
use maskscope_web::queries::case::{Open, Opened, SyntaxError};
use maskscope_web::queries::check::{Check, Checked};
use maskscope_web::queries::{At, Failure};
use serde_json::{Value, json};

use crate::engine::{Engine, Lane};
use crate::request::Editor;
use crate::tokenizer::Tokenizers;
use crate::ui::Notices;
use crate::views::Choices;
use crate::work::Written;

#[derive(Clone, Copy)]
pub(crate) struct App {
    /// The request as typed.
    pub(crate) text: RwSignal<String>,
    /// A case's `server` object, with its `route` as one more key.
    pub(crate) server: RwSignal<Value>,
    /// Never empty.
    pub(crate) outputs: RwSignal<Vec<Observation>>,
    /// The text of those outputs that the stepper had to write as token ids.
    pub(crate) written: StoredValue<Vec<Written>>,
    /// The index of the output in the stepper.
    pub(crate) selected: RwSignal<usize>,
    /// `None` follows the output's last step, which is the refusal if there is one. [`App::at`] is the step shown.
    pub(crate) step: RwSignal<Option<usize>>,
    /// The id of the open view.
    pub(crate) view: RwSignal<String>,
    pub(crate) choices: Choices,
    /// The `about` of the case that was opened. See [`App::lesson`].
    pub(crate) about: RwSignal<Option<String>>,
    /// The part of the request under the mouse, in whichever view, as a JSON Pointer. See [`App::is_lit`].
    pub(crate) hovered: RwSignal<Option<String>>,
    /// The part of the family's format under the mouse, by its label. It has no place in the request.
    pub(crate) hovered_part: RwSignal<Option<String>>,
    /// The selected output's tokens that are under the mouse, in the strip or in the reply.
    pub(crate) hovered_tokens: RwSignal<Range<usize>>,

    /// What the text was recognized as, or why it cannot be read. `None` before the first answer.
    pub(crate) reading: RwSignal<Option<Result<String, SyntaxError>>>,
    /// Why the request could be read but not analysed.
    pub(crate) failure: RwSignal<Option<Failure>>,
    /// The last good overview and traces. They stay while the input is broken; see [`App::is_stale`].
    pub(crate) overview: RwSignal<Option<Overview>>,
    pub(crate) traces: RwSignal<Vec<Result<Arc<Trace>, Failure>>>,
    /// The full worker's verdicts on each output. `None` until it has given any.
    pub(crate) checked: RwSignal<Option<Vec<Option<Checked>>>>,
    /// The selected output's trace.
    pub(crate) trace: Memo<Option<Arc<Trace>>>,
    /// The step shown, or `None` while there are no masks.
    pub(crate) at: Memo<Option<At>>,
    /// Counts the worker's analyses. Zero until there is one.
    pub(crate) revision: RwSignal<u32>,
    /// Counts the changes to the case.
    pub(crate) edition: RwSignal<u32>,
    /// The edition that was last analysed.
    pub(crate) analysed: StoredValue<u32>,
    /// The time of one decode step in the last live comparison, in milliseconds.
    pub(crate) decode_step_ms: RwSignal<Option<f64>>,

    pub(crate) engine: Engine,
    pub(crate) editor: Editor,
    pub(crate) tokenizer: Tokenizers,
    pub(crate) notices: Notices,
}

/// An output that the model wrote as this text.
pub(crate) fn text_output(text: impl Into<String>) -> Observation {
    Output::Text(text.into()).into()
}

/// The shared state, from any component.
pub(crate) fn app() -> App {
    expect_context()
}

impl App {
    pub(crate) fn new() -> Self {
        let engine = Engine::new();
        let (selected, step) = (RwSignal::new(0), RwSignal::new(None::<usize>));
        let traces = RwSignal::new(Vec::<Result<Arc<Trace>, Failure>>::new());
        let trace = Memo::new(move |_| traces.read().get(selected.get()).and_then(|trace| trace.clone().ok()));
        let at = Memo::new(move |_| {
            let last = trace.read().as_ref()?.steps.len().checked_sub(1)?;
            Some(At { output: selected.get(), step: step.get().map_or(last, |step| step.min(last)) })
        });
        Self {
            text: RwSignal::default(),
            server: RwSignal::new(json!({})),
            outputs: RwSignal::new(vec![text_output("")]),
            selected,
            step,
            view: RwSignal::default(),
            choices: Choices::default(),
            about: RwSignal::default(),
            written: StoredValue::default(),
            checked: RwSignal::default(),
            hovered: RwSignal::default(),
            hovered_part: RwSignal::default(),
            hovered_tokens: RwSignal::default(),
            reading: RwSignal::default(),
            failure: RwSignal::default(),
            overview: RwSignal::default(),
            traces,
            trace,
            at,
            revision: RwSignal::new(0),
            edition: RwSignal::new(0),
            analysed: StoredValue::new(0),
            decode_step_ms: RwSignal::default(),
            engine,
            editor: Editor::new(engine),
            tokenizer: Tokenizers::new(engine),
            notices: Notices::default(),
        }
    }

    /// Sends the case to both workers whenever it changes.
    pub(crate) fn keep_analysed(self) {
        let (opening, checking) = (Lane::new(), Lane::new());
        Effect::new(move || {
            self.engine.trouble.set(None);
            let (text, server, outputs) = (self.text.get(), self.server.get(), self.outputs.get());
            let open = Open { text, server, tokenizer: self.tokenizer.usage(), outputs };
            let checked = self.engine.ask_latest(checking, Check(open.clone()));
            spawn_local(async move { checked.await.into_iter().for_each(|checked| self.checked.set(checked.ok())) });
            self.edition.update(|edition| *edition += 1);
            spawn_local(self.analyse(opening, open, self.edition.get_untracked()));
        });
        // The timer bridges the gap between one answer and the questions that it leads to.
        Effect::new(move || {
            if !self.engine.masks.is_busy() && !self.tokenizer.is_working() {
                let load_rest = move || {
                    self.engine.full.start();
                    self.editor.with(crate::glue::Editor::complete);
                };
                let timer = set_timeout_with_handle(load_rest, Duration::from_millis(50)).ok();
                on_cleanup(move || timer.into_iter().for_each(|timer| timer.clear()));
            }
        });
    }

    async fn analyse(self, lane: Lane, open: Open, edition: u32) {
        let is_latest = || self.edition.get_untracked() == edition;
        let Engine { masks, full, has_other_backend, .. } = self.engine;
        let Some(mut reply) = masks.ask_latest(lane, open.clone()).await else { return };
        let overview = reply.iter().flat_map(|opened| &opened.analysis).map(|analysis| &analysis.overview).next();
        let is_other = overview.is_some_and(|overview| overview.needs_guidance);
        if is_other {
            // What is known without the backend is shown while it loads.
            if let (Ok(opened), None) = (reply, &*self.checked.read_untracked()) {
                self.show(opened);
            }
            // An earlier case must not reach the full worker after a later one.
            if !is_latest() {
                return;
            }
            let Some(again) = full.ask_latest(lane, open).await.filter(|_| is_latest()) else { return };
            reply = again;
        }
        has_other_backend.set_value(is_other);
        self.analysed.set_value(edition);
        match reply {
            Ok(opened) => self.show(opened),
            Err(failure) => self.failure.set(Some(failure)),
        }
    }

    fn show(self, Opened { reading, analysis }: Opened) {
        let is_read = reading.is_ok();
        self.reading.set(Some(reading));
        self.failure.set(analysis.as_ref().err().filter(|_| is_read).cloned());
        let Ok(analysis) = analysis else { return };
        if self.overview.read_untracked().as_ref() != Some(&analysis.overview) {
            self.overview.set(Some(analysis.overview));
        }
        self.tokenizer.caveats.set(analysis.caveats);
        self.traces.set(analysis.traces.into_iter().map(|trace| trace.map(Arc::new)).collect());
        self.revision.update(|revision| *revision += 1);
    }

    /// An empty output is a place to type, and nothing that a model wrote.
    pub(crate) fn has_output(self) -> bool {
        self.outputs.read().get(self.selected.get()).is_some_and(|output| *output != text_output(""))
    }

    /// What the full worker says of an output.
    pub(crate) fn checked(self, output: usize) -> Option<Checked> {
        self.checked.read().as_ref()?.get(output)?.clone()
    }

    /// Whether the views show an earlier input, since the present one is broken.
    pub(crate) fn is_stale(self) -> bool {
        let is_broken = self.failure.read().is_some() || matches!(*self.reading.read(), Some(Err(_)));
        is_broken && self.overview.read().is_some()
    }

    /// Whether something that comes from `pointer` should light up: it lies within the hovered part of the request,
    /// or the hovered part is one of its own keywords.
    pub(crate) fn is_lit(self, pointer: &str) -> bool {
        fn below<'a>(inner: &'a str, outer: &str) -> Option<&'a str> {
            inner.strip_prefix(outer).filter(|rest| rest.is_empty() || rest.starts_with('/'))
        }
        let is_own_keyword = |rest: &str| match rest[1..].split_once('/') {
            Some((keyword, _)) => ["enum", "required", "type"].contains(&keyword),
            None => !["/properties", "/parameters"].contains(&rest),
        };
        self.hovered.read().as_deref().filter(|hovered| !hovered.is_empty()).is_some_and(|hovered| {
            below(pointer, hovered).is_some() || below(hovered, pointer).is_some_and(is_own_keyword)
        })
    }

    /// Sets the server setting at a path such as `/tool_strict_level`. Null restores vLLM's default.
    pub(crate) fn set_setting(self, path: &str, value: Value) {
        set_path(&mut self.server.write(), path.trim_start_matches('/'), value);
    }

    /// Shows an output in the stepper, at its refusal or its end.
    pub(crate) fn select_output(self, index: usize) {
        self.selected.set(index);
        self.step.set(None);
    }

    /// Adds an output, unless the case has it already, and shows it in the stepper.
    pub(crate) fn add_output(self, output: Observation) {
        let known = self.outputs.read_untracked().iter().position(|known| *known == output);
        self.select_output(known.unwrap_or_else(|| {
            let mut outputs = self.outputs.write();
            outputs.push(output);
            outputs.len() - 1
        }));
        crate::views::show_stepper(self);
        crate::glue::show_pane(".pane.output");
    }
}

/// Defaults are left out, and so is a group of settings that holds nothing else.
fn set_path(object: &mut Value, path: &str, mut value: Value) {
    if !object.is_object() {
        *object = json!({});
    }
    let (field, rest) = path.split_once('/').unwrap_or((path, ""));
    if !rest.is_empty() {
        let mut group = object[field].take();
        set_path(&mut group, rest, value);
        value = if group == json!({}) { Value::Null } else { group };
    }
    object[field] = value;
    if let Value::Object(fields) = object {
        fields.retain(|_, value| !value.is_null());
    }
}
