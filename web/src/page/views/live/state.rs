//! The live view's state, which outlives the view, and the loop that follows the worker's work.

use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_live::compare::{Check, Comparison};
use maskscope_live::{ApiKey, Fault, FaultKind, ServerInfo};
use maskscope_web::queries::Failure;
use maskscope_web::queries::live::{Event, NamedText, Poll, Report, Start, Summarize, Work};

use crate::state::App;
use crate::ui::sentence;

const POLL_EVERY: Duration = Duration::from_millis(80);

/// The text of one input.
pub(super) type Field = RwSignal<String>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Activity {
    Connecting,
    Comparing,
    Evaluating,
}

/// Only the address is remembered, and nothing here is put in a link.
#[derive(Clone, Copy, Default)]
pub(super) struct Live {
    pub url: Field,
    pub key: Field,
    pub model: Field,
    pub timeout: Field,
    pub server: RwSignal<Option<ServerInfo>>,
    /// With the hub name of a better tokenizer.
    pub tokenizer_check: RwSignal<Option<(Check, Option<String>)>>,
    pub activity: RwSignal<Option<Activity>>,
    pub is_cancelled: StoredValue<bool>,
    pub fault: RwSignal<Option<Fault>>,
    pub shows_suite: RwSignal<bool>,

    pub message: Field,
    pub samples: Field,
    pub temperature: Field,
    pub seed: Field,
    pub max_tokens: Field,
    pub top_tokens: Field,
    /// The sample being generated, and each arm's text so far. `None` once a comparison has taken its place.
    pub streamed: RwSignal<Option<(u32, [String; 3])>>,
    pub comparison: RwSignal<Option<Arc<Comparison>>>,
    /// The request's text when it was last compared.
    pub compared_text: Field,
    pub sample: RwSignal<usize>,

    /// The starter suite if absent.
    pub suite: RwSignal<Option<NamedText>>,
    pub arm: Field,
    pub concurrency: Field,
    /// How many requests are done, and how many there are.
    pub progress: RwSignal<(usize, usize)>,
    pub results: RwSignal<Option<NamedText>>,
    pub baseline: RwSignal<Option<NamedText>>,
    pub report: RwSignal<Option<Arc<Report>>>,
}

impl Live {
    pub(super) fn is_busy(self) -> bool {
        self.activity.read().is_some()
    }

    /// Starts `work`, or shows why the fields give none.
    pub(super) fn start(self, app: App, activity: Activity, work: Result<Work, Fault>) {
        if self.activity.read_untracked().is_some() {
            return;
        }
        self.activity.set(Some(activity));
        self.is_cancelled.set_value(false);
        self.fault.set(None);
        spawn_local(async move {
            let fault = async { self.follow(app, work?).await }.await.err();
            if activity == Activity::Evaluating {
                self.summarize(app, self.results.get_untracked(), self.baseline.get_untracked()).await;
            }
            if fault.is_some() {
                self.fault.set(fault);
            }
            self.activity.set(None);
        });
    }

    async fn follow(self, app: App, work: Work) -> Result<(), Fault> {
        let start = Start {
            url: self.url.get_untracked(),
            key: ApiKey::new(&self.key.read_untracked()),
            model: Some(self.model.get_untracked()).filter(|model| !model.is_empty()),
            timeout_seconds: number(self.timeout, "time-out", 1..=86_400)?.unwrap_or(300),
            page_origin: location().origin().unwrap_or_default(),
            work,
        };
        app.engine.ask(start).await.map_err(engine_fault)?;
        loop {
            gloo_timers::future::sleep(POLL_EVERY).await;
            for event in app.engine.ask(Poll { cancel: self.is_cancelled.get_value() }).await.map_err(engine_fault)? {
                match event {
                    Event::Ended(fault) => return fault.map_or(Ok(()), Err),
                    event => self.apply(app, event),
                }
            }
        }
    }

    fn apply(self, app: App, event: Event) {
        match event {
            Event::Connected(server, model) => {
                self.model.set(model);
                self.server.set(Some(server));
            }
            Event::TokenizerChecked(check, better) => self.tokenizer_check.set(Some((check, better))),
            Event::Streamed(progress) => {
                let mut streamed = self.streamed.write();
                streamed.take_if(|(sample, _)| *sample != progress.sample);
                let (_, texts) = streamed.get_or_insert((progress.sample, Default::default()));
                texts[progress.arm.index()].push_str(&progress.text);
            }
            Event::Compared(comparison) => {
                if let Some(time) = comparison.step_ms() {
                    app.decode_step_ms.set(Some(time));
                }
                self.streamed.set(None);
                self.sample.set(0);
                self.comparison.set(Some(comparison.into()));
            }
            Event::Began { file, done, total } => {
                self.results.set(Some(NamedText { name: "results.jsonl".to_owned(), text: file }));
                self.report.set(None);
                self.progress.set((done, total));
            }
            Event::Recorded(line) => {
                self.results.write().iter_mut().for_each(|results| results.text.push_str(&line));
                self.progress.write().0 += 1;
            }
            Event::Ended(_) => {}
        }
    }

    /// Shows these results against this baseline. If either is unusable, the present ones stay.
    pub(super) async fn summarize(self, app: App, results: Option<NamedText>, baseline: Option<NamedText>) {
        let Some(file) = results.clone() else { return };
        match app.engine.ask(Summarize { file, baseline: baseline.clone() }).await {
            Ok(report) => {
                self.results.set(results);
                self.baseline.set(baseline);
                self.report.set(Some(Arc::new(report)));
                self.fault.set(None);
            }
            Err(failure) => self.fault.set(Some(engine_fault(failure))),
        }
    }
}

/// The whole number in a field, or `None` if it is blank.
pub(super) fn number(field: Field, name: &str, range: std::ops::RangeInclusive<u32>) -> Result<Option<u32>, Fault> {
    let text = field.get_untracked();
    if text.trim().is_empty() {
        return Ok(None);
    }
    text.trim().parse().ok().filter(|number| range.contains(number)).map(Some).ok_or_else(|| {
        let cure = format!("Give a whole number from {} to {}.", range.start(), range.end());
        Fault::new(FaultKind::Input, format!("The {name} is unusable."), cure)
    })
}

fn engine_fault(Failure(message): Failure) -> Fault {
    Fault::new(FaultKind::Input, sentence(&message), "")
}
