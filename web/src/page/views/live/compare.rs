//! A comparison: its options, its three streams, and what it found.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_case::Link;
use maskscope_live::compare::{Comparison, MAX_SAMPLES, Options, Sample, Serving};
use maskscope_live::{ArmKind, Fault, FaultKind};
use maskscope_web::queries::live::Work;
use web_sys::File;

use super::compared::Compared;
use super::runs::{Run, read};
use super::state::{Activity, Live, number};
use super::{arm, button, check_line, controls, field, prose, raw_text, recorded, steps};
use crate::glue;
use crate::state::App;
use crate::ui::{FileButton, counted};
use crate::work::Workbench;

pub(super) fn draw(app: App, live: Live) -> AnyView {
    let fields = vec![
        field("Message to add", "live-message", "none", live.message),
        field("Samples", "", "1", live.samples),
        field("Temperature", "", "auto", live.temperature),
        field("Seed", "", "0", live.seed),
        field("Token limit", "", "auto", live.max_tokens),
        field("Top tokens", "", "20", live.top_tokens),
    ];
    let bench: Workbench = expect_context();
    let run = move || {
        live.streamed.set(None);
        live.start(app, Activity::Comparing, options(app, live).map(Work::Compare), Some(bench.link().redacted()));
    };
    let is_streaming =
        Memo::new(move |_| live.streamed.read().is_some() || *live.activity.read() == Some(Activity::Comparing));
    let shown = Memo::new(move |_| live.comparisons.shown().or_else(|| live.recorded.get()));
    let body = move || {
        if live.is_busy() && is_streaming.get() {
            return streams(live);
        }
        match shown.get().and_then(|run| Some((maskscope_web::json::read(&run.file.text).ok()?, run))) {
            Some((comparison, run)) => results(app, live, comparison, run),
            None if is_streaming.get() => streams(live),
            None => invitation(app, live),
        }
    };
    view! { {controls(live, "Compare", fields, Box::new(run))} {body} }.into_any()
}

fn invitation(app: App, live: Live) -> AnyView {
    view! {
        <p class="empty">
            "Runs the request three ways on your server: with no grammar, under the grammar, and as a plain chat "
            "request. You see where they part, and what the mask took away."
        </p>
        <div class="live-row live-centre">
            {button("Show a recorded comparison", move || show_recorded(app, live))} {open_button(app, live)}
        </div>
    }
    .into_any()
}

fn open_button(app: App, live: Live) -> AnyView {
    view! { <FileButton label="Open comparison…" on_files=move |mut files| open(app, live, files.remove(0)) /> }
        .into_any()
}

pub(super) fn open(app: App, live: Live, file: File) {
    spawn_local(async move {
        match read(&file).await {
            Ok(file) if is_comparison(&file.text) => {
                live.comparisons.keep(Run::new(Some(Link::default()), file), app.notices)
            }
            Ok(file) => app.notices.error(&format!("`{}` is not a saved comparison", file.name)),
            Err(message) => app.notices.error(&message),
        }
    });
}

pub(crate) fn is_comparison(text: &str) -> bool {
    maskscope_web::json::read::<Comparison>(text).is_ok()
}

fn show_recorded(app: App, live: Live) {
    spawn_local(async move {
        match recorded::fetch().await {
            Some(run) => live.recorded.set(Some(run)),
            None => app.notices.error("the recorded comparison could not be fetched from this site"),
        }
    });
}

fn options(app: App, live: Live) -> Result<Options, Fault> {
    let refuse = |message: &str, cure: &str| Fault::new(FaultKind::Input, message, cure);
    if untrack(|| app.tokenizer.is_working()) {
        return Err(refuse("The tokenizer is still loading.", "Compare once it is here."));
    }
    let temperature = match live.temperature.read_untracked().trim() {
        "" => None,
        text => Some(
            text.replace(',', ".")
                .parse()
                .map_err(|_| refuse("The temperature is unusable.", "Give a number such as 0.7."))?,
        ),
    };
    let defaults = Options::default();
    Ok(Options {
        message: Some(live.message.get_untracked()),
        temperature,
        samples: number(live.samples, "number of samples", 1..=MAX_SAMPLES)?.unwrap_or(defaults.samples),
        seed: number(live.seed, "seed", 0..=u32::MAX)?.map_or(defaults.seed, i64::from),
        max_tokens: number(live.max_tokens, "token limit", 1..=1_000_000)?.map(u64::from),
        top_tokens: number(live.top_tokens, "number of top tokens", 0..=1000)?.unwrap_or(defaults.top_tokens),
        ..defaults
    })
}

fn streams(live: Live) -> AnyView {
    let column = move |kind: ArmKind| {
        let text = move || live.streamed.read().as_ref().map(|(_, texts)| texts[kind.index()].clone());
        view! {
            <section class="live-arm" data-testid=kind.name()>
                <h3>{kind.label()}</h3>
                <pre class="live-text" tabindex="0">{text}</pre>
            </section>
        }
    };
    let status = move || match (live.is_busy(), &*live.streamed.read()) {
        (true, Some((sample, _))) => format!("Running sample {}…", sample + 1),
        (true, None) => "Waiting for the first token…".to_owned(),
        (false, _) => "The output so far:".to_owned(),
    };
    view! { <p class="muted">{status}</p> <div class="live-arms">{ArmKind::ALL.map(column)}</div> }.into_any()
}

fn results(app: App, live: Live, comparison: Comparison, Run { case, message, file, .. }: Run) -> AnyView {
    let compared = StoredValue::new(Compared::new(case.unwrap_or_default(), &comparison, &message));
    let is_file = !compared.read_value().has_request();
    let is_recorded = untrack(|| live.comparisons.shown()).is_none();
    let provenance = (is_recorded || is_file).then(|| {
        let version = comparison.server.version.as_deref().unwrap_or_default();
        let (badge, caveat) = match is_file {
            true => ("From a file", "The file does not hold its request."),
            false => ("Recorded", "It is not of your request or your server."),
        };
        let text = format!(" On vLLM {version} with {}. {caveat}", comparison.model);
        view! { <p data-testid="live-recorded"><span class="badge accent">{badge}</span> {text}</p> }
    });
    let bench: Workbench = expect_context();
    let change = move || {
        let change = compared.try_read_value().filter(|_| !is_recorded && !is_file)?.change(app, bench)?;
        Some(view! { <p class="live-note warn">{change}</p> })
    };
    let save = button("Save comparison.json", move || glue::save_file(&file.name, "application/json", &file.text));
    live.sample.set(0);
    let (warnings, sound): (Vec<_>, Vec<_>) = comparison.checks.iter().partition(|check| check.holds == Some(false));
    let [warnings, sound] = [warnings, sound].map(|checks| checks.into_iter().map(check_line).collect_view());
    let heading = format!("Prompt as the server rendered it ({})", counted(comparison.prompt_tokens, "token"));
    let (prompt, picker) = (raw_text(comparison.prompt.clone()), picker(live, &comparison));
    let Comparison { constraint, temperature, max_tokens, .. } = &comparison;
    let setup = prose(&format!("{constraint} Temperature {temperature}, token limit {max_tokens}."));
    let shown = move || comparison.samples.get(live.sample.get()).map(|shown| sample(app, shown, compared));
    view! {
        <div class="live-row">{provenance} {live.comparisons.picker()} <div class="live-row">{save} {open_button(app, live)}</div></div>
        {change} {warnings} {setup} {picker} {shown} {sound}
        <details data-testid="live-prompt"><summary>{heading}</summary> {prompt}</details>
    }
    .into_any()
}

fn picker(live: Live, comparison: &Comparison) -> Option<AnyView> {
    let chip = move |(index, sample): (usize, &Sample)| {
        let is_pressed = move || (live.sample.get() == index).to_string();
        let label = format!("seed {}", sample.seed);
        view! { <button class="chip" aria-pressed=is_pressed on:click=move |_| live.sample.set(index)>{label}</button> }
    };
    (comparison.samples.len() > 1).then(|| {
        let tallies = ArmKind::ALL.map(|kind| format!("{}: {}.", kind.label(), comparison.tally(kind))).join(" ");
        let chips = comparison.samples.iter().enumerate().map(chip).collect_view();
        view! { {prose(&tallies)} <div class="live-row" role="group" aria-label="Sample">{chips}</div> }.into_any()
    })
}

fn sample(app: App, sample: &Sample, compared: StoredValue<Compared>) -> AnyView {
    let tone = match sample.serving {
        Serving::Constrained => "live-note live-serving good",
        Serving::Unknown => "live-note live-serving muted",
        _ => "live-note live-serving warn",
    };
    view! {
        <div class=tone data-testid="live-serving">
            <strong>{prose(sample.serving.headline())}</strong> {prose(&sample.serving_evidence)}
        </div>
        <div class="live-parting" data-testid="live-parting">{prose(sample.parting_text())}</div>
        <div class="live-arms">{sample.arms.iter().map(|each| arm::draw(app, each, compared)).collect_view()}</div>
        {(!sample.steps.is_empty()).then(|| steps::draw(sample))}
    }
    .into_any()
}
