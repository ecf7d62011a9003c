//! The live view's state, which outlives the view, and the loop that follows the worker's work.

use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_case::Link;
use maskscope_live::compare::Check;
use maskscope_live::{ApiKey, Fault, FaultKind, ServerInfo};
use maskscope_web::queries::Failure;
use maskscope_web::queries::live::{Event, NamedText, Poll, Report, Start, Summarize, Work};

use super::runs::{Run, Runs, Setup};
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

/// The browser keeps the address and the results, and nothing here is put in a link.
#[derive(Clone, Copy, Default)]
pub(super) struct Live {
    pub url: Field,
    pub key: Field,
    pub model: Field,
    pub timeout: Field,
    server: RwSignal<Option<ServerInfo>>,
    /// With the hub name of a better tokenizer.
    tokenizer_check: RwSignal<Option<(Check, Option<String>)>>,
    /// The address, the key and the tokenizer with which `server` and `tokenizer_check` were learnt.
    asked_with: RwSignal<[String; 3]>,
    /// The run that is under way.
    current: StoredValue<Option<Run>>,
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
    pub comparisons: Runs,
    /// On show until the user has a comparison of their own.
    pub recorded: RwSignal<Option<Run>>,
    pub sample: RwSignal<usize>,

    /// The starter suite if absent.
    pub suite: RwSignal<Option<NamedText>>,
    pub arm: Field,
    pub concurrency: Field,
    /// How many requests are done, and how many there are.
    pub progress: RwSignal<(usize, usize)>,
    pub suites: Runs,
    pub baseline: RwSignal<Option<NamedText>>,
    pub report: RwSignal<Option<Arc<Report>>>,
}

impl Live {
    pub(super) fn is_busy(self) -> bool {
        self.activity.read().is_some()
    }

    /// The server that last answered, unless the fields name another now.
    pub(super) fn server(self) -> Option<ServerInfo> {
        self.server.get().filter(|_| self.asked_with.read()[..2] == [self.url.get(), self.key.get()])
    }

    pub(super) fn tokenizer_check(self, app: App) -> Option<(Check, Option<String>)> {
        self.server()
            .and(self.tokenizer_check.get())
            .filter(|_| self.asked_with.read()[2] == *app.tokenizer.name.read())
    }

    /// Starts `work`, or shows why the fields give none. A comparison names its case.
    pub(super) fn start(self, app: App, activity: Activity, work: Result<Work, Fault>, case: Option<Link>) {
        if self.activity.read_untracked().is_some() {
            return;
        }
        let is_resumed = matches!(work, Ok(Work::Evaluate { earlier: Some(_), .. }));
        let resumed = untrack(|| self.suites.shown()).filter(|_| is_resumed);
        let name = if case.is_some() { "comparison.json" } else { "results.jsonl" }.to_owned();
        let mut run = Run::new(case, NamedText { name, text: String::new() });
        run.started = resumed.map_or(run.started, |resumed| resumed.started);
        untrack(|| match run.case {
            Some(_) => run.message = self.message.read().trim().to_owned(),
            None => {
                run.setup =
                    Some(Setup { suite: self.suite.get(), arm: self.arm.get(), max_tokens: self.max_tokens.get() })
            }
        });
        self.current.set_value(Some(run));
        self.activity.set(Some(activity));
        self.is_cancelled.set_value(false);
        self.fault.set(None);
        spawn_local(async move {
            let fault = async { self.follow(app, work?).await }.await.err();
            if fault.as_ref().is_some_and(|fault| !matches!(fault.kind, FaultKind::Input | FaultKind::Cancelled)) {
                self.server.set(None);
            }
            if activity == Activity::Evaluating {
                self.summarize(app, untrack(|| self.suites.shown()), self.baseline.get_untracked()).await;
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
        let asked_with = [self.url, self.key, app.tokenizer.name].map(|field| field.get_untracked());
        if *self.asked_with.read_untracked() != asked_with {
            self.server.set(None);
            self.tokenizer_check.set(None);
            self.asked_with.set(asked_with);
        }
        app.engine.ask(start).await.map_err(engine_fault)?;
        loop {
            gloo_timers::future::sleep(POLL_EVERY).await;
            let events = app.engine.ask(Poll { cancel: self.is_cancelled.get_value() }).await.map_err(engine_fault)?;
            let has_result = events.iter().any(|event| matches!(event, Event::Compared { .. } | Event::Recorded(_)));
            let mut end = None;
            for event in events {
                match event {
                    Event::Ended(fault) => end = Some(fault),
                    event => self.apply(app, event),
                }
            }
            if let Some(run) = has_result.then(|| self.current.get_value()).flatten() {
                let runs = if run.case.is_some() { self.comparisons } else { self.suites };
                runs.keep(run, app.notices);
            }
            if let Some(fault) = end {
                return fault.map_or(Ok(()), Err);
            }
        }
    }

    fn append(self, text: &str) {
        self.current.write_value().iter_mut().for_each(|run| run.file.text.push_str(text));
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
            Event::Compared { json, step_ms } => {
                if step_ms.is_some() {
                    app.decode_step_ms.set(step_ms);
                }
                self.streamed.set(None);
                self.current.write_value().iter_mut().for_each(|run| run.file.text.clone_from(&json));
            }
            Event::Began { file, done, total } => {
                self.append(&file);
                self.progress.set((done, total));
            }
            Event::Recorded(line) => {
                self.append(&line);
                self.progress.write().0 += 1;
            }
            Event::Ended(_) => {}
        }
    }

    /// Shows a run against this baseline, and says whether it could. If either is unusable, the present ones stay.
    pub(super) async fn summarize(self, app: App, run: Option<Run>, baseline: Option<NamedText>) -> bool {
        let Some(Run { file, .. }) = run else { return false };
        let report = app.engine.ask(Summarize { file, baseline: baseline.clone() }).await;
        let report = report.map_err(|failure| self.fault.set(Some(engine_fault(failure)))).ok();
        let Some(report) = report else { return false };
        self.baseline.set(baseline);
        self.report.set(Some(Arc::new(report)));
        true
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
