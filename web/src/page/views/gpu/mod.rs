//! The GPU benchmark's result: the run that ships with the page, or a file from `maskscope-gpu-bench`.

mod chart;
mod lines;
mod share;

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_gpu_bench::{Dtype, MAX_REPORT_BYTES, Masks, Report, ReportError};
use web_sys::File;

use self::lines::{TOPICS, Topic};
use super::{Layout, View};
use crate::glue;
use crate::ui::{FileButton, Problem, counted, grouped};

pub(super) const VIEW: View = View {
    id: "gpu",
    title: "GPU cost",
    layout: Layout::Wide(|_, files| expect_context::<Bench>().open(files.into_iter().next())),
    start: |_| provide_context(Bench::new()),
    draw: || view! { <Benchmark /> }.into_any(),
};

const SHIPPED_RUN: &str = "benchmarks/gpu.json";

/// What the user opened and chose, which outlives a change of view.
#[derive(Clone, Copy)]
struct Bench {
    run: RwSignal<Option<Run>>,
    failure: RwSignal<Option<String>>,
    topic: RwSignal<&'static Topic>,
    dtype: RwSignal<Dtype>,
    masks: RwSignal<Masks>,
    batch: RwSignal<usize>,
    /// The decode step's milliseconds, as typed.
    step: RwSignal<String>,
}

#[derive(Clone)]
struct Run {
    report: Arc<Report>,
    /// `None` for the run that ships with the page.
    file: Option<String>,
}

impl Bench {
    fn new() -> Self {
        Self {
            run: RwSignal::new(None),
            failure: RwSignal::new(None),
            topic: RwSignal::new(&TOPICS[0]),
            dtype: RwSignal::new(Dtype::Bf16),
            masks: RwSignal::new(Masks::Mix),
            batch: RwSignal::new(256),
            step: RwSignal::default(),
        }
    }

    /// Shows a file, or the shipped run. A bad file leaves what was on show.
    fn open(self, file: Option<File>) {
        spawn_local(async move {
            let name = file.as_ref().map(File::name);
            let report = read(file).await;
            // The shipped run may arrive after a file that was opened meanwhile.
            if name.is_none() && self.run.read_untracked().is_some() {
                return;
            }
            self.failure.set(report.as_ref().err().cloned());
            let Ok(report) = report else { return };
            keep_or_first(self.dtype, &report.dtypes());
            keep_or_first(self.masks, &report.masks());
            if let Some(&largest) = report.batches().last() {
                self.batch.update(|batch| *batch = largest.min(*batch));
            }
            self.run.set(Some(Run { report: Arc::new(report), file: name }));
        });
    }
}

async fn read(file: Option<File>) -> Result<Report, String> {
    let text = match file {
        Some(file) if file.size() > MAX_REPORT_BYTES as f64 => return Err(ReportError::TooLarge.to_string()),
        Some(file) => glue::read_text(&file).await?,
        None => {
            let response = gloo_net::http::Request::get(SHIPPED_RUN).send().await.ok().filter(|response| response.ok());
            let unavailable = "the measured run could not be loaded; reopen this view to try again";
            response.ok_or(unavailable)?.text().await.map_err(|_| unavailable)?
        }
    };
    Report::parse(&text).map_err(|error| error.to_string())
}

fn keep_or_first<T: Copy + PartialEq + Send + Sync + 'static>(choice: RwSignal<T>, offered: &[T]) {
    if let Some(&first) = offered.first().filter(|_| !offered.contains(&choice.get_untracked())) {
        choice.set(first);
    }
}

#[component]
fn Benchmark() -> impl IntoView {
    let bench: Bench = expect_context();
    if bench.run.read_untracked().is_none() {
        bench.open(None);
    }
    let is_shipped = move || bench.run.read().as_ref().is_none_or(|run| run.file.is_none());
    let show_shipped = move |_| {
        bench.run.set(None);
        bench.open(None);
    };
    view! {
        <div class="gpu">
            <div class="gpu-head">
                <h2>"What masking costs a decode step"</h2>
                <button class="button" hidden=is_shipped on:click=show_shipped>"Show the shipped run"</button>
                <FileButton label="Open a result…" on_files=move |files| bench.open(files.into_iter().next()) />
            </div>
            <div role="alert">{move || bench.failure.get().map(|message| view! { <Problem message /> })}</div>
            {move || bench.run.get().map(|run| results(bench, &run))}
            <p class="hint">
                "For your own schemas, tokenizer and card, run "
                <code>"maskscope-gpu-bench cases.jsonl --tokenizer MODEL --peer python3"</code>
                " and open the " <code>"gpu-bench.json"</code> " that it writes. The file stays in your browser."
            </p>
        </div>
    }
}

fn results(bench: Bench, run: &Run) -> AnyView {
    let (report, plotted) = (&run.report, run.report.clone());
    let plot = move || {
        let topic = bench.topic.get();
        let masks = if topic.by_density { bench.masks.get() } else { Masks::Mix };
        let lines = topic.lines(&plotted, bench.dtype.get(), masks);
        view! { <p class="hint">{topic.about}</p> {chart::chart(topic.title, &lines, &plotted.batches())} }
    };
    let topic = move |topic: &'static Topic| {
        let is_pressed = move || (bench.topic.get().title == topic.title).to_string();
        view! { <button aria-pressed=is_pressed on:click=move |_| bench.topic.set(topic)>{topic.title}</button> }
    };
    view! {
        <p data-testid="gpu-run">
            <strong class="badge accent">{report.device.clone()}</strong> " " {provenance(run)}
        </p>
        <div class="gpu-columns">
            <div class="group">
                <div class="gpu-controls">
                    <div class="segmented" role="group" aria-label="Stage">{TOPICS.iter().map(topic).collect_view()}</div>
                    {picker("Logits", report.dtypes(), |dtype| dtype.name().to_owned(), bench.dtype)}
                    <div hidden=move || !bench.topic.get().by_density>
                        {picker("Masks", report.masks(), |masks| masks.label().to_owned(), bench.masks)}
                    </div>
                </div>
                {plot}
            </div>
            {share::share(bench, report.clone())}
        </div>
    }
    .into_any()
}

fn provenance(Run { report, file }: &Run) -> String {
    let workload = &report.workload;
    format!(
        "{}: {} of {}, over {} tokens ({}). {}{} equal the CPU reference bit for bit.",
        file.as_deref().unwrap_or("A measured run of the bundled workload, not of your request"),
        counted(workload.steps, "step"),
        counted(workload.cases, "case"),
        grouped(workload.vocab_size),
        workload.tokenizer,
        report.peer.as_ref().map(|peer| format!("The peer is {peer}. ")).unwrap_or_default(),
        counted(report.checks, "result"),
    )
}

/// A labelled drop-down list.
fn picker<T>(label: &'static str, values: Vec<T>, name: fn(T) -> String, choice: RwSignal<T>) -> AnyView
where
    T: Copy + PartialEq + Send + Sync + 'static,
{
    let chosen = values.iter().position(|&value| value == choice.get_untracked());
    let names = values.iter().map(|&value| name(value)).collect();
    select(
        label,
        names,
        chosen,
        Box::new(move |index| values.get(index).into_iter().for_each(|&value| choice.set(value))),
    )
}

fn select(label: &'static str, names: Vec<String>, chosen: Option<usize>, choose: Box<dyn Fn(usize)>) -> AnyView {
    let option = |(index, name)| view! { <option value=index selected={Some(index) == chosen}>{name}</option> };
    view! {
        <label class="field">
            <span>{label}</span>
            <select aria-label=label on:change=move |event| choose(event_target_value(&event).parse().unwrap_or(0))>
                {names.into_iter().enumerate().map(option).collect_view()}
            </select>
        </label>
    }
    .into_any()
}
