//! The device's time on masks, as a share of one decode step.

use std::sync::Arc;

use leptos::prelude::*;
use maskscope_gpu_bench::{Masks, Report};

use super::Bench;
use super::lines::{Line, TOPICS, micros};
use crate::state::app;
use crate::ui::{counted, grouped};

/// A comparison runs its three arms at once.
const LIVE_BATCH: usize = 3;

pub(super) fn share(bench: Bench, report: Arc<Report>) -> AnyView {
    let measured = app().decode_step_ms;
    let step_ms = move || match bench.step.read().as_str() {
        "" => measured.get(),
        typed => typed.parse::<f64>().ok().filter(|&ms| ms > 0.0 && ms.is_finite()),
    };
    let source = move || match (bench.step.read().is_empty(), step_ms()) {
        (true, Some(_)) if bench.batch.get() != LIVE_BATCH => {
            "This is the step time of your last live comparison, which ran 3 requests at once. A step at this batch \
             size takes another time, so these shares are off: set the batch size to 3, or type the time."
        }
        (true, Some(_)) => "This is the step time of your last live comparison. Type another to replace it.",
        (true, None) => "Enter your model's time per output token, or measure it with a live comparison.",
        (false, Some(_)) => "Use your model's time per output token at this batch size.",
        (false, None) => "The step time must be a number above zero.",
    };
    let (batches, timed) = (report.batches(), report.clone());
    let basis = move || match (bench.batch.get(), &batches[..]) {
        (batch, all) if all.contains(&batch) => None,
        (batch, &[low, .., high]) if (low..high).contains(&batch) => {
            Some("This batch size was not measured, so its times are interpolated.".to_owned())
        }
        (_, all) => Some(format!("The run covers batch sizes from {} to {}.", all.first()?, grouped(all.last()?))),
    };
    let rows = move || {
        let lines = TOPICS[0].lines(&timed, bench.dtype.get(), Masks::Mix);
        lines.iter().filter_map(|line| row(line, bench.batch.get(), step_ms())).collect_view()
    };
    view! {
        <section class="group gpu-share" aria-label="Share of a decode step">
            <h3>"Share of a decode step"</h3>
            <div class="gpu-controls">
                <label class="field">
                    <span>"Batch size"</span>
                    <input
                        type="number"
                        min="1"
                        value=bench.batch.get_untracked()
                        on:input=move |event| bench.batch.set(event_target_value(&event).parse().unwrap_or(0))
                    />
                </label>
                <label class="field">
                    <span>"Decode step, ms"</span>
                    <input
                        type="number"
                        min="0"
                        step="any"
                        placeholder=move || measured.get().map(|ms| format!("{ms:.1}"))
                        value=bench.step.get_untracked()
                        on:input=move |event| bench.step.set(event_target_value(&event))
                    />
                </label>
            </div>
            <p class="hint" role="status">{source} " " {basis}</p>
            <table class="table">
                <thead>
                    <tr><th scope="col">"The real mix of masks"</th> <th scope="col">"µs"</th> <th scope="col">"Share"</th></tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
            <p class="hint">{move || hit_rates(&report, bench.batch.get())}</p>
            <p class="hint">"Computing masks is left out here: a server does that on the CPU while the model runs."</p>
        </section>
    }
    .into_any()
}

fn row(line: &Line, batch: usize, step_ms: Option<f64>) -> Option<AnyView> {
    let time = line.median_near(batch)?;
    let share = match step_ms.map(|ms| 100.0 * time / (1000.0 * ms)) {
        None => "–".to_owned(),
        Some(..0.01) => "<0.01%".to_owned(),
        Some(share @ ..=100.0) => format!("{share:.2}%"),
        Some(_) => ">100%".to_owned(),
    };
    Some(
        view! { <tr><th scope="row">{line.label}</th> <td>{micros(time)}</td> <td><strong>{share}</strong></td></tr> }
            .into_any(),
    )
}

fn hit_rates(report: &Report, batch: usize) -> Option<String> {
    let table = report.table.iter().find(|table| table.batch == batch)?;
    Some(format!(
        "From empty, the first step sends {} to a table of {}. It then holds {:.0}% of the rows' masks on the first \
         pass through the workload, and {:.0}% on the second.",
        counted(table.cold_uploads, "mask"),
        grouped(report.table_slots),
        100.0 * table.first_pass_hit_rate,
        100.0 * table.second_pass_hit_rate,
    ))
}
