//! The handle between two panes. It sets a CSS variable on its parent to one pane's share, in per cent.

use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, KeyboardEvent, PointerEvent};

use crate::work::storage::preference;

#[derive(Clone, Copy)]
pub(crate) struct Split {
    /// Of the variable and of the stored preference.
    name: &'static str,
    label: &'static str,
    side: Side,
    default: f64,
    most: f64,
}

/// Where the pane that is measured lies.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
    Top,
}

impl Split {
    pub(crate) const REQUEST: Self =
        Self { name: "request-width", label: "Width of the request", side: Side::Left, default: 30.0, most: 55.0 };
    pub(crate) const MASK: Self =
        Self { name: "mask-width", label: "Width of the mask", side: Side::Right, default: 23.0, most: 45.0 };
    pub(crate) const OUTPUT: Self =
        Self { name: "output-height", label: "Height of the output", side: Side::Top, default: 60.0, most: 85.0 };
}

const LEAST: f64 = 15.0;

#[component]
pub(crate) fn Splitter(split: Split) -> impl IntoView {
    let handle = NodeRef::<Div>::new();
    let stored = preference::<u8>(split.name);
    let share = move || stored.get().map_or(split.default, f64::from).clamp(LEAST, split.most);
    let resize = move |share: f64| stored.set(Some(share.clamp(LEAST, split.most).round() as u8));
    let parent = move || handle.get().and_then(|handle| handle.parent_element());
    Effect::new(move || {
        let style = parent().map(|parent| HtmlElement::style(parent.unchecked_ref()));
        style.map(|style| style.set_property(&format!("--{}", split.name), &format!("{}%", share())));
    });
    let on_down = move |event: PointerEvent| {
        event.prevent_default();
        handle.get().map(|handle| handle.set_pointer_capture(event.pointer_id()));
    };
    let on_move = move |event: PointerEvent| {
        let is_dragging = handle.get().is_some_and(|handle| handle.has_pointer_capture(event.pointer_id()));
        let Some(frame) = parent().filter(|_| is_dragging).map(|parent| parent.get_bounding_client_rect()) else {
            return;
        };
        let (x, y) = (f64::from(event.client_x()), f64::from(event.client_y()));
        resize(match split.side {
            Side::Left => 100.0 * (x - frame.left()) / frame.width(),
            Side::Right => 100.0 * (frame.right() - x) / frame.width(),
            Side::Top => 100.0 * (y - frame.top()) / frame.height(),
        });
    };
    let on_key = move |event: KeyboardEvent| {
        let onward = match event.key().as_str() {
            "ArrowRight" | "ArrowDown" => 2.0,
            "ArrowLeft" | "ArrowUp" => -2.0,
            _ => return,
        };
        event.prevent_default();
        resize(share() + if split.side == Side::Right { -onward } else { onward });
    };
    view! {
        <div
            class="splitter"
            role="separator"
            tabindex="0"
            aria-label=split.label
            aria-orientation=if split.side == Side::Top { "horizontal" } else { "vertical" }
            aria-valuemin=LEAST
            aria-valuemax=split.most
            aria-valuenow=share
            node_ref=handle
            on:pointerdown=on_down
            on:pointermove=on_move
            on:keydown=on_key
            on:dblclick=move |_| stored.set(None)
        ></div>
    }
}
