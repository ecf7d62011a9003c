//! A row of tabs, with the keys that tabs have.

use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, KeyboardEvent};

use crate::glue;

#[component]
pub(crate) fn TabList(
    label: &'static str,
    #[prop(into)] count: Signal<usize>,
    #[prop(into)] selected: Signal<usize>,
    on_select: impl Fn(usize) + Copy + Send + Sync + 'static,
    /// Draws the inside of the tab with this index.
    tab: impl Fn(usize) -> AnyView + Copy + Send + Sync + 'static,
) -> impl IntoView {
    let list = NodeRef::<Div>::new();
    let on_key = move |event: KeyboardEvent| {
        let (count, selected) = (count.get_untracked(), selected.get_untracked());
        let index = match event.key().as_str() {
            "ArrowLeft" if !event.alt_key() => (selected + count - 1) % count,
            "ArrowRight" if !event.alt_key() => (selected + 1) % count,
            "Home" => 0,
            "End" => count - 1,
            _ => return,
        };
        event.prevent_default();
        on_select(index);
        let selector = format!(":scope > :nth-child({})", index + 1);
        if let Some(tab) = list.get_untracked().and_then(|list| list.query_selector(&selector).ok()?) {
            let _ = tab.unchecked_into::<HtmlElement>().focus();
        }
    };
    Effect::new(move || {
        selected.track();
        list.get().inspect(|list| glue::keep_in_view(list, "[aria-selected=true]"));
    });
    let draw = move |index| {
        let is_selected = move || selected.get() == index;
        view! {
            <button
                role="tab"
                aria-selected=move || is_selected().to_string()
                tabindex=move || if is_selected() { "0" } else { "-1" }
                on:click=move |_| on_select(index)
            >
                {tab(index)}
            </button>
        }
    };
    view! {
        <div class="tabs" role="tablist" aria-label=label node_ref=list on:keydown=on_key>
            <For each=move || 0..count.get() key=|index| *index children=draw />
        </div>
    }
}
