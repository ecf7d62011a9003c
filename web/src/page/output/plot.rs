//! How many tokens each step allows, on a log scale.

use std::fmt::Write;

use leptos::prelude::*;
use maskscope_analysis::Trace;
use wasm_bindgen::JsCast;
use web_sys::{Element, MouseEvent};

use crate::state::app;
use crate::ui::grouped;

/// A short output keeps narrow bars, and a long one shares each bar among several steps.
const FEWEST_BARS: usize = 24;
const MOST_BARS: usize = 200;

/// Paths in a box that is one unit wide for each bar, and 100 high.
#[derive(Clone, Default, PartialEq)]
struct Bars {
    width: usize,
    steps_per_bar: usize,
    free: String,
    forced: String,
    /// A tick under each forced step.
    ticks: String,
    refused: String,
}

impl Bars {
    fn of(trace: &Trace, vocabulary: usize) -> Self {
        let steps_per_bar = trace.steps.len().div_ceil(MOST_BARS).max(1);
        let width = trace.steps.len().div_ceil(steps_per_bar).max(FEWEST_BARS);
        let mut bars = Self { width, steps_per_bar, ..Self::default() };
        for (x, steps) in trace.steps.chunks(steps_per_bar).enumerate() {
            let allowed = steps.iter().map(|step| step.allowed).max().unwrap_or(1).max(1);
            let height = 4.0 + 78.0 * f64::from(allowed).ln() / (vocabulary.max(2) as f64).ln();
            let is_forced = steps.iter().all(|step| step.forced);
            if is_forced {
                let _ = write!(bars.ticks, "M{x} 90h1v8h-1z");
            }
            let path = match trace.refused_step() {
                Some(step) if step / steps_per_bar == x => &mut bars.refused,
                _ if is_forced => &mut bars.forced,
                _ => &mut bars.free,
            };
            let _ = write!(path, "M{x}.1 84v-{height:.1}h.8v{height:.1}z");
        }
        bars
    }
}

#[component]
pub(super) fn Plot() -> impl IntoView {
    let app = app();
    let size = Memo::new(move |_| app.overview.read().as_ref().map_or(0, |overview| overview.vocabulary.size));
    let bars =
        Memo::new(move |_| app.trace.read().as_ref().map(|trace| Bars::of(trace, size.get())).unwrap_or_default());
    let on_click = move |event: MouseEvent| {
        let Some(plot) = event.current_target().and_then(|plot| plot.dyn_into::<Element>().ok()) else { return };
        let (frame, bars) = (plot.get_bounding_client_rect(), bars.read());
        let bar = (f64::from(event.client_x()) - frame.left()) / frame.width() * bars.width as f64;
        app.step.set(Some(bar as usize * bars.steps_per_bar));
    };
    let current = move || app.at.get().map_or(0, |at| at.step / bars.read().steps_per_bar.max(1));
    view! {
        <figure class="plot" data-testid="plot" hidden=move || app.at.get().is_none()>
            <div class="scale" aria-hidden="true"><span>{move || grouped(size.get())}</span> <span>"1"</span></div>
            <svg
                role="img"
                aria-label="Allowed tokens at each step, on a log scale, with forced steps underlined"
                viewBox=move || format!("0 0 {} 100", bars.read().width)
                preserveAspectRatio="none"
                on:click=on_click
            >
                <rect class="current" x=current width="1" height="100" />
                <path class="free" d=move || bars.read().free.clone() />
                <path class="forced" d=move || bars.read().forced.clone() />
                <path class="ticks" d=move || bars.read().ticks.clone() />
                <path class="refused" d=move || bars.read().refused.clone() />
            </svg>
            <figcaption><span>"allowed, log scale"</span> <span class="forced">"forced"</span></figcaption>
        </figure>
    }
}
