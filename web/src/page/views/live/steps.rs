//! The constrained arm token by token: what the model wanted, and what the mask took away.

use leptos::prelude::*;
use maskscope_live::compare::{Candidate, Sample, Step};
use maskscope_live::percent;

use super::{prose, row, table};
use crate::ui::grouped;

const HEADINGS: [&str; 5] = ["Step", "Wrote", "Allowed", "Probability removed", "The model wanted"];

/// Rarer tokens wait behind "more".
const LIKELY: usize = 3;

pub(super) fn draw(sample: &Sample) -> AnyView {
    let steps = sample.steps.clone();
    let notable = steps.iter().filter(|step| step.is_notable()).count();
    let shows_all = RwSignal::new(notable == 0);
    let choice = move |label: String, all: bool| {
        let is_pressed = move || (shows_all.get() == all).to_string();
        view! { <button class="chip" aria-pressed=is_pressed on:click=move |_| shows_all.set(all)>{label}</button> }
    };
    let choices =
        [choice(format!("where the mask mattered ({notable})"), false), choice(format!("all ({})", steps.len()), true)];
    let rows = move || {
        let shown = steps.iter().enumerate().filter(|(_, step)| shows_all.get() || step.is_notable());
        table("live-steps", &HEADINGS, shown.map(|(index, step)| step_row(index, step)).collect())
    };
    view! { <div class="live-row"><h3>"Constrained steps"</h3> {choices}</div> {rows} }.into_any()
}

fn step_row(index: usize, step: &Step) -> AnyView {
    let bar = format!("--low:{}%;--high:{}%", (step.removed.low * 100.0) as u8, (step.removed.high * 100.0) as u8);
    let (wanted, is_open) = (step.wanted.clone(), RwSignal::new(false));
    let hidden = wanted.len().saturating_sub(LIKELY);
    let tokens = move || wanted.iter().take(if is_open.get() { usize::MAX } else { LIKELY }).map(token).collect_view();
    let more = (hidden > 0).then(|| {
        let label = move || if is_open.get() { "fewer".to_owned() } else { format!("{hidden} more") };
        view! { <button class="link hint" on:click=move |_| is_open.set(!is_open.get_untracked())>{label}</button> }
    });
    let why = step.overruled.as_deref().map(prose);
    let cells = vec![
        (index + 1).to_string().into_any(),
        token(&step.written),
        grouped(step.allowed).into_any(),
        view! { <span class="live-bar removed" style=bar></span> {step.removed.to_string()} }.into_any(),
        view! { <div class="live-row">{tokens} {more}</div> <div class="hint">{why}</div> }.into_any(),
    ];
    row("", cells)
}

fn token(token: &Candidate) -> AnyView {
    let class = if token.masked { "live-token bad" } else { "live-token" };
    let share = format!("{}{}", percent(token.probability), if token.masked { " masked" } else { "" });
    view! { <span class=class title=format!("token {}", token.id)><code>{token.text.clone()}</code> {share}</span> }
        .into_any()
}
