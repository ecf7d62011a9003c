//! What each release and strict level would enforce for this request, and make of the selected output.
//! A click takes on a cell's settings.

use leptos::prelude::*;
use maskscope_analysis::lint::{Matrix, MatrixCell, MatrixRow, Strength};
use maskscope_web::queries::lint::Settings;
use serde_json::json;

use super::{Layout, View};
use crate::state::app;
use crate::ui::{Problem, Prose};

pub(super) const VIEW: View = View {
    id: "matrix",
    title: "Versions",
    layout: Layout::Tab,
    start: |_| {},
    draw: || view! { <Versions /> }.into_any(),
};

#[component]
fn Versions() -> impl IntoView {
    let matrix = app().watch(|| Some(Settings));
    move || match (matrix.failure.get(), matrix.value.get()) {
        (Some(failure), _) => view! { <div class="empty"><Problem message=failure.0 /></div> }.into_any(),
        (None, Some(matrix)) => table(matrix).into_any(),
        (None, None) => view! { <p class="empty">"Asking each release…"</p> }.into_any(),
    }
}

fn table(Matrix { rows, server, .. }: Matrix) -> impl IntoView {
    let levels = rows.last().map(|row| row.cells.clone()).unwrap_or_default();
    let (width, key) = (levels.len(), StoredValue::new(server.to_lowercase()));
    let current = rows.iter().flat_map(|row| &row.cells).find(|cell| cell.is_current);
    let level = current.filter(|cell| !cell.is_default).and_then(|cell| cell.level.clone());
    let heading = |cell: MatrixCell| view! { <th scope="col">"level " <code>{cell.level}</code></th> };
    let row = move |MatrixRow { version, cells, .. }| {
        let own = cells.iter().find(|cell| level.as_ref().map_or(cell.is_default, |_| cell.level == level));
        let changes = own.or(cells.first()).map(|cell| cell.changes.join(" ")).filter(|text| !text.is_empty());
        let span = width / cells.len().max(1);
        let cells =
            cells.into_iter().map(|cell| view! { <td colspan=span><Cell key version=version.clone() cell /></td> });
        view! {
            <tr><th scope="row">{version.clone()}</th> {cells.collect_view()}</tr>
            {changes.map(|text| view! { <tr><td></td> <td class="hint" colspan=width><Prose text /></td></tr> })}
        }
    };
    view! {
        <table class="matrix" data-testid="matrix" aria-label="What is enforced, by release and strict level">
            <thead><tr><th scope="col">{server}</th> {levels.into_iter().map(heading).collect_view()}</tr></thead>
            <tbody>{rows.into_iter().rev().map(row).collect_view()}</tbody>
        </table>
    }
}

/// `key` is the setting that holds this server's release.
#[component]
fn Cell(key: StoredValue<String>, version: String, cell: MatrixCell) -> impl IntoView {
    let app = app();
    let outcomes = cell.outputs.clone();
    let outcome = move || {
        outcomes
            .get(app.selected.get())
            .filter(|_| app.has_output())
            .map(|outcome| view! { <span>{format!("output: {outcome}")}</span> })
    };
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
        app.set_setting("/other", json!(null));
        app.set_setting(&key.read_value(), json!(version));
        app.set_setting("/tool_strict_level", json!(level));
    };
    view! {
        <button class=tone title=cell.summary aria-pressed=cell.is_current.to_string() on:click=choose>
            {cell.label} " " <small>{aside} {cell.is_assumed.then_some(" assumed")}</small> {outcome}
        </button>
    }
}
