//! Time against batch size on two logarithmic axes, and the same numbers as a table.
//!
//! Positions are percentages of the plot, so it takes any width while its text keeps its size.

use leptos::prelude::*;

use super::lines::{Line, micros};
use crate::ui::grouped;

pub(super) fn chart(title: &str, lines: &[Line], batches: &[usize]) -> AnyView {
    if lines.is_empty() {
        return view! { <p class="empty">"This run did not measure that."</p> }.into_any();
    }
    let axes = Axes::around(lines, batches);
    let decade = |power: i32| {
        let y = percent(axes.y(10f64.powi(power)));
        view! {
            <line class="gpu-grid" x1="0" x2="100%" y1=y.clone() y2=y.clone() />
            <text x="-8" y=y dy="4" text-anchor="end">{decade_name(power)}</text>
        }
    };
    let tick = |&batch: &usize| {
        view! { <text class="gpu-tick" x=percent(axes.x(batch)) y="100%" dy="18" text-anchor="middle">{grouped(batch)}</text> }
    };
    let key = |line: &Line| view! { <li class=line.class>{line.label}</li> };
    view! {
        <ul class="gpu-legend">{lines.iter().map(key).collect_view()}</ul>
        <div class="gpu-plot">
            <svg role="img" aria-label=format!("{title}: time against batch size. The table below has the numbers.")>
                {(axes.low..=axes.high).map(decade).collect_view()}
                <g>{batches.iter().map(tick).collect_view()}</g>
                <text x="50%" y="100%" dy="36" text-anchor="middle">"Batch size"</text>
                {lines.iter().map(|line| curve(line, &axes)).collect_view()}
            </svg>
        </div>
        {table(lines, batches)}
    }
    .into_any()
}

/// The medians as a line, over a band from the 10th to the 90th percentile.
fn curve(line: &Line, axes: &Axes) -> AnyView {
    let place = |batch, time| format!("{:.2},{:.2} ", axes.x(batch), axes.y(time));
    let medians: String = line.points.iter().map(|&(batch, time)| place(batch, time.median_us)).collect();
    let lows = line.points.iter().map(|&(batch, time)| place(batch, time.p10_us));
    let band: String = lows.chain(line.points.iter().rev().map(|&(batch, time)| place(batch, time.p90_us))).collect();
    let dots = line.points.iter().map(|&(batch, time)| {
        let [median, low, high] = [time.median_us, time.p10_us, time.p90_us].map(micros);
        let tip = format!("{}, batch {batch}: {median} µs ({low} to {high})", line.label);
        let title = leptos::svg::title().child(tip);
        view! { <circle cx=percent(axes.x(batch)) cy=percent(axes.y(time.median_us)) r="3">{title}</circle> }
    });
    view! {
        <g class=line.class>
            <svg viewBox="0 0 100 100" preserveAspectRatio="none">
                <polygon points=band />
                <polyline points=medians />
            </svg>
            {dots.collect_view()}
        </g>
    }
    .into_any()
}

fn table(lines: &[Line], batches: &[usize]) -> AnyView {
    let row = |line: &Line| {
        let cell = |&batch: &usize| view! { <td>{line.at(batch).map(|time| micros(time.median_us))}</td> };
        view! { <tr><th scope="row">{line.label}</th> {batches.iter().map(cell).collect_view()}</tr> }
    };
    view! {
        <div class="gpu-numbers" role="region" aria-label="Median times" tabindex="0">
            <table class="table">
                <thead>
                    <tr>
                        <th scope="col">"Median µs at batch"</th>
                        {batches.iter().map(|&batch| view! { <th scope="col">{grouped(batch)}</th> }).collect_view()}
                    </tr>
                </thead>
                <tbody>{lines.iter().map(row).collect_view()}</tbody>
            </table>
        </div>
    }
    .into_any()
}

struct Axes {
    /// The powers of ten, of microseconds, at the bottom and the top.
    low: i32,
    high: i32,
    /// The logarithms of the first and last batch sizes.
    first: f64,
    last: f64,
}

impl Axes {
    fn around(lines: &[Line], batches: &[usize]) -> Self {
        let times = || lines.iter().flat_map(|line| &line.points).map(|(_, time)| time);
        let low = times().map(|time| time.p10_us.log10()).fold(f64::INFINITY, f64::min);
        let high = times().map(|time| time.p90_us.log10()).fold(low, f64::max);
        // A time just past a power of ten may stick out rather than add an empty decade.
        let low = (low + 0.1).floor() as i32;
        let log = |batch: Option<&usize>| batch.map_or(0.0, |&batch| (batch as f64).log10());
        Self {
            low,
            high: ((high - 0.1).ceil() as i32).max(low + 1),
            first: log(batches.first()),
            last: log(batches.last()),
        }
    }

    fn x(&self, batch: usize) -> f64 {
        let span = self.last - self.first;
        if span > 0.0 { 2.0 + 96.0 * ((batch as f64).log10() - self.first) / span } else { 50.0 }
    }

    fn y(&self, micros: f64) -> f64 {
        let (top, bottom) = (f64::from(self.high) + 0.1, f64::from(self.low) - 0.1);
        100.0 * (top - micros.log10()) / (top - bottom)
    }
}

fn percent(value: f64) -> String {
    format!("{value:.2}%")
}

fn decade_name(power: i32) -> String {
    match power {
        ..0 => format!("{:.0} ns", 10f64.powi(power + 3)),
        0..3 => format!("{:.0} µs", 10f64.powi(power)),
        _ => format!("{:.0} ms", 10f64.powi(power - 3)),
    }
}
