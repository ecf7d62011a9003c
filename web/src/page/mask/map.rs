//! The whole vocabulary at a glance. Each cell is a run of ids, and is filled higher the more of them are allowed.

use std::fmt::Write;

use leptos::prelude::*;
use maskscope_analysis::Show as Shown;
use maskscope_web::queries::step::MaskMap;
use wasm_bindgen::JsCast;
use web_sys::{Element, MouseEvent};

use super::Filter;
use crate::ui::grouped;

const COLUMNS: usize = 48;
const ROWS: usize = 10;
pub(super) const CELLS: usize = COLUMNS * ROWS;

#[component]
pub(super) fn Map(mask: RwSignal<Option<MaskMap>>, filter: Filter) -> impl IntoView {
    let pointed = RwSignal::new(None::<usize>);
    let path = move |height: fn(u32, usize) -> f64| {
        move || mask.read().as_ref().map(|map| cells(map, height)).unwrap_or_default()
    };
    let jump = move |event: MouseEvent| {
        let Some((cell, map)) = cell_at(&event).zip(mask.get()) else { return };
        filter.search.set(String::new());
        filter.group.set(None);
        filter.show.set(Shown::All);
        filter.jump.set(Some(cell * map.ids_per_cell));
    };
    let caption = move || {
        let map = mask.get()?;
        let Some((cell, allowed)) = pointed.get().and_then(|cell| Some((cell, *map.cells.get(cell)?))) else {
            return Some(format!("Token ids in order, {} to a cell", grouped(map.ids_per_cell)));
        };
        let (first, end) = (cell * map.ids_per_cell, ((cell + 1) * map.ids_per_cell).min(map.mask.size));
        Some(format!("Ids {first} to {}: {allowed} allowed", end - 1))
    };
    view! {
        <figure class="map" data-testid="map">
            <svg
                role="img"
                aria-label="Map of allowed and masked token ids"
                viewBox=format!("0 0 {COLUMNS} {ROWS}")
                preserveAspectRatio="none"
                on:mousemove=move |event| pointed.set(cell_at(&event))
                on:mouseleave=move |_| pointed.set(None)
                on:click=jump
            >
                <path class="masked" d=path(|_, _| 1.0) />
                <path class="allowed" d=path(fill) />
            </svg>
            <figcaption class="hint clip">{caption}</figcaption>
        </figure>
    }
}

/// One allowed token among hundreds must still show, and so must one masked token.
fn fill(allowed: u32, ids: usize) -> f64 {
    match allowed as usize {
        0 => 0.0,
        allowed if allowed >= ids => 1.0,
        allowed => 0.55 + 0.25 * allowed as f64 / ids as f64,
    }
}

fn cells(map: &MaskMap, height: fn(u32, usize) -> f64) -> String {
    let mut path = String::new();
    for (cell, &allowed) in map.cells.iter().enumerate() {
        let ids = map.ids_per_cell.min(map.mask.size - cell * map.ids_per_cell);
        let hundredths = (82.0 * height(allowed, ids)) as u8;
        if hundredths > 0 {
            let _ = write!(path, "M{} {}.9v-.{hundredths}h.82v.{hundredths}z", cell % COLUMNS, cell / COLUMNS);
        }
    }
    path
}

fn cell_at(event: &MouseEvent) -> Option<usize> {
    let frame = event.current_target()?.dyn_into::<Element>().ok()?.get_bounding_client_rect();
    let column = (f64::from(event.client_x()) - frame.left()) / frame.width() * COLUMNS as f64;
    let row = (f64::from(event.client_y()) - frame.top()) / frame.height() * ROWS as f64;
    Some((row as usize).min(ROWS - 1) * COLUMNS + (column as usize).min(COLUMNS - 1))
}
