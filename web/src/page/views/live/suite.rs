//! An evaluation: running a suite, opening result files, and their figures.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_live::eval::Outcome;
use maskscope_live::{ArmKind, Fault};
use maskscope_web::queries::live::{FailedRequest, NamedText, Report, Row, Work};
use web_sys::File;

use super::runs::{Run, Setup, read};
use super::state::{Activity, Live, number};
use super::{badge, button, controls, field, prose, raw_text, row, table};
use crate::glue;
use crate::state::App;
use crate::ui::{FileButton, Icon, counted};

#[derive(Clone, Copy)]
enum Role {
    Suite,
    Results,
    Baseline,
}

pub(super) fn draw(app: App, live: Live) -> AnyView {
    let option = |arm: ArmKind| {
        let is_chosen = move || live.arm.read().parse().unwrap_or(ArmKind::Served) == arm;
        view! { <option value=arm.name() prop:selected=is_chosen>{arm.label()}</option> }
    };
    let suite = move || match live.suite.read().as_ref() {
        Some(suite) => button(format!("{} ×", suite.name), move || live.suite.set(None)),
        None => view! { <span class="live-name">"starter (model-labelled)"</span> }.into_any(),
    };
    let fields = vec![
        view! {
            <div class="field">
                <span>"Suite"</span>
                <div class="row">{suite} {file_button(app, live, "Open suite…", Role::Suite)}</div>
            </div>
            <label class="field">
                <span>"Arm"</span>
                <select on:change=move |event| live.arm.set(event_target_value(&event))>{ArmKind::ALL.map(option)}</select>
            </label>
        }
        .into_any(),
        field("Token limit", "", "auto", live.max_tokens),
        field("At once", "", "4", live.concurrency),
    ];
    let shown = Memo::new(move |_| live.suites.shown().map(|run| run.started));
    Effect::new(move || {
        if shown.get().is_some() && live.activity.get_untracked() != Some(Activity::Evaluating) {
            against(app, live, live.baseline.get_untracked());
        }
    });
    let assumed = move || {
        live.arm.read().parse().ok().filter(|arm: &ArmKind| *arm != ArmKind::Served)?;
        let parser = app.server.read()["tool_call_parser"].as_str().map(|name| format!("the parser `{name}`"));
        let text = format!(
            "This arm uses the case's server settings, with {}. It is checked if the server has `/render`.",
            parser.as_deref().unwrap_or("no parser"),
        );
        Some(view! { <div class="hint" data-testid="live-assumed">{prose(&text)}</div> })
    };
    let body = move || {
        match (live.activity.get(), live.report.get()) {
        (Some(Activity::Evaluating), _) => progress(live),
        (_, Some(shown)) => report(app, live, &shown),
        (_, None) => view! {
            <p class="empty">"Run a suite of chat requests, or open the results of " <code>"maskscope eval"</code> "."</p>
            <div class="live-row live-centre">{file_button(app, live, "Open results…", Role::Results)}</div>
        }
        .into_any(),
    }
    };
    view! { {controls(live, "Run suite", fields, Box::new(move || run(app, live, None)))} {assumed} {body} }.into_any()
}

/// Holds the run on show to a baseline, or to none.
fn against(app: App, live: Live, baseline: Option<NamedText>) {
    let shown = untrack(|| live.suites.shown());
    spawn_local(async move { _ = live.summarize(app, shown, baseline).await });
}

fn run(app: App, live: Live, earlier: Option<String>) {
    let work = || -> Result<Work, Fault> {
        Ok(Work::Evaluate {
            suite: live.suite.get_untracked(),
            arm: live.arm.read_untracked().parse().unwrap_or_default(),
            max_tokens: number(live.max_tokens, "token limit", 1..=1_000_000)?,
            concurrency: number(live.concurrency, "number of requests at once", 1..=64)?.unwrap_or(4) as usize,
            earlier,
        })
    };
    live.progress.set((0, 0));
    live.start(app, Activity::Evaluating, work(), None);
}

fn resume(app: App, live: Live, earlier: String) {
    if let Some(Setup { suite, arm, max_tokens }) = untrack(|| live.suites.shown()).and_then(|run| run.setup) {
        live.suite.set(suite);
        live.arm.set(arm);
        live.max_tokens.set(max_tokens);
    }
    run(app, live, Some(earlier));
}

fn file_button(app: App, live: Live, label: &'static str, role: Role) -> AnyView {
    view! { <FileButton label on_files=move |mut files| open(app, live, files.remove(0), role) /> }.into_any()
}

pub(super) fn open_results(app: App, live: Live, file: File) {
    open(app, live, file, Role::Results);
}

fn open(app: App, live: Live, file: File, role: Role) {
    spawn_local(async move {
        live.fault.set(None);
        match (read(&file).await, role) {
            (Err(message), _) => app.notices.error(&message),
            (Ok(file), Role::Suite) => live.suite.set(Some(file)),
            (Ok(file), Role::Baseline) => against(app, live, Some(file)),
            (Ok(file), Role::Results) => {
                let run = Run::new(None, file);
                if live.summarize(app, Some(run.clone()), live.baseline.get_untracked()).await {
                    live.suites.keep(run, app.notices);
                }
            }
        }
    });
}

fn progress(live: Live) -> AnyView {
    let (done, total) = (move || live.progress.get().0, move || live.progress.get().1);
    view! {
        <div class="live-row" data-testid="live-progress">
            <progress class="grow" aria-label="Requests done" max=move || total().max(1) value=done></progress>
            {move || format!("{} of {}", done(), total())}
        </div>
    }
    .into_any()
}

fn report(app: App, live: Live, report: &Report) -> AnyView {
    let outcome = match report.outcome {
        Outcome::Passed if report.is_gated => badge("good", Icon::CHECK, "passed"),
        Outcome::Passed => badge("muted", Icon::CHECK, "complete"),
        Outcome::Failed => badge("bad", Icon::CROSS, "failed"),
        Outcome::Incomplete => badge("warn", Icon::DOTS, "incomplete"),
    };
    let metrics = report.tables.iter().filter(|(_, rows)| !rows.is_empty()).map(|(title, rows)| {
        table("live-metrics", &[title, "Count", "Rate", "95% interval"], rows.iter().map(metric_row).collect())
    });
    let remarks = report.remarks.iter().map(|remark| view! { <li>{prose(remark)}</li> });
    let failed = (report.failed_count > 0).then(|| {
        let cut = if report.failed.len() < report.failed_count { "; the result file has them all" } else { "" };
        let heading = format!("{} did not pass{cut}", counted(report.failed_count, "request"));
        let rows =
            table("live-failed", &["Request", "Symptoms", "Output"], report.failed.iter().map(failed_row).collect());
        view! { <h3>{heading}</h3> {rows} }
    });
    view! {
        <div class="live-row" data-testid="live-outcome">{outcome} <h3>{report.title.clone()}</h3></div>
        <ul class="live-remarks" data-testid="live-remarks">{remarks.collect_view()}</ul>
        <div class="live-row">{live.suites.picker()} {actions(app, live, report)}</div>
        {metrics.collect_view()}
        {failed}
    }
    .into_any()
}

fn actions(app: App, live: Live, report: &Report) -> Vec<AnyView> {
    let results = move || untrack(|| live.suites.shown()).map(|run| run.file);
    let save = |name: &'static str, text: String| {
        button(format!("Save {name}"), move || glue::save_file(name, "text/plain", &text))
    };
    let mut actions = vec![file_button(app, live, "Open results…", Role::Results)];
    if report.has_records {
        let text = results().map(|file| file.text).unwrap_or_default();
        if report.outcome == Outcome::Incomplete {
            let earlier = text.clone();
            actions.insert(0, button("Resume", move || resume(app, live, earlier.clone())));
        }
        actions.push(file_button(app, live, "Open baseline…", Role::Baseline));
        actions.push(match live.baseline.read_untracked().is_some() {
            true => button("Clear baseline", move || against(app, live, None)),
            false => button("Keep as baseline", move || against(app, live, results())),
        });
        actions.push(save("results.jsonl", text));
    }
    actions
        .extend([save("summary.json", report.summary_json.clone()), save("metrics.prom", report.prometheus.clone())]);
    actions
}

fn metric_row(metric: &Row) -> AnyView {
    let ([name, count, rate, interval], [low, high, value]) = (metric.cells.clone(), metric.bar);
    let shift = metric.shift.clone().map(|(text, is_regression)| match is_regression {
        true => badge("bad", Icon::CROSS, format!("regression, {text}")),
        false => view! { <span class="hint">{text}</span> }.into_any(),
    });
    let bar = format!("--low:{low}%;--high:{high}%;--value:{value}%");
    let cells = vec![
        name.into_any(),
        count.into_any(),
        view! { {rate} " " {shift} }.into_any(),
        view! { <span class="live-bar interval" style=bar></span> {interval} }.into_any(),
    ];
    row(if metric.is_quiet { "muted" } else { "" }, cells)
}

fn failed_row(request: &FailedRequest) -> AnyView {
    let problems = request.problems.iter().map(|(symptom, detail)| {
        view! { <div><strong>{format!("{symptom}: ")}</strong> {prose(detail)}</div> }
    });
    let output = (!request.output.is_empty()).then(|| raw_text(request.output.clone()));
    row("", vec![request.id.clone().into_any(), problems.collect_view().into_any(), output.into_any()])
}
