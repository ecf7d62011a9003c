//! What each vLLM release and strict level would enforce for this request. A click takes on a cell's settings.

use leptos::prelude::*;
use maskscope_analysis::lint::{Matrix, MatrixCell, MatrixRow, Strength};
use maskscope_web::queries::lint::Settings;
use serde_json::json;

use super::{Place, View};
use crate::state::app;
use crate::ui::Problem;

pub(super) const VIEW: View = View {
    id: "matrix",
    title: "Versions",
    place: Place::Panel,
    start: |_| {},
    draw: || view! { <Versions /> }.into_any(),
};

#[component]
fn Versions() -> impl IntoView {
    let matrix = app().watch(|| Some(Settings));
    move || match (matrix.failure.get(), matrix.value.get()) {
        (Some(failure), _) => view! { <div class="empty"><Problem message=failure.0 /></div> }.into_any(),
        (None, Some(matrix)) => table(matrix).into_any(),
        (None, None) => ().into_any(),
    }
}

fn table(Matrix { rows, .. }: Matrix) -> impl IntoView {
    let levels = rows.last().map(|row| row.cells.clone()).unwrap_or_default();
    let width = levels.len();
    let heading = |cell: MatrixCell| view! { <th scope="col">"level " <code>{cell.level}</code></th> };
    let row = move |MatrixRow { version, cells, .. }| {
        let span = width / cells.len().max(1);
        let cells = cells.into_iter().map(|cell| view! { <td colspan=span><Cell version=version.clone() cell /></td> });
        view! { <tr><th scope="row">{version.clone()}</th> {cells.collect_view()}</tr> }
    };
    view! {
        <table class="matrix" data-testid="matrix" aria-label="What is enforced, by vLLM release and strict level">
            <thead><tr><th scope="col">"vLLM"</th> {levels.into_iter().map(heading).collect_view()}</tr></thead>
            <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
}

#[component]
fn Cell(version: String, cell: MatrixCell) -> impl IntoView {
    let app = app();
    let tone = match cell.strength {
        Strength::Full => "good",
        Strength::Partial => "warn",
        Strength::None => "muted",
        Strength::Broken => "bad",
    };
    let aside = match (&cell.level, cell.is_default) {
        (None, _) => "has no levels",
        (Some(_), true) => "default",
        (Some(_), false) => "",
    };
    let level = cell.level.filter(|_| !cell.is_default);
    let choose = move |_| {
        app.set_setting("/vllm", json!(version));
        app.set_setting("/tool_strict_level", json!(level));
    };
    view! {
        <button class=tone title=cell.summary aria-pressed=cell.is_current.to_string() on:click=choose>
            {cell.label} " " <small>{aside}</small>
        </button>
    }
}
