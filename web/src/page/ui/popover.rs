//! A button with a panel beneath it. The browser closes the panel on Escape or a click outside.

use leptos::html::{Button, Div};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::Icon;

#[component]
pub(crate) fn Popover(
    /// The panel's element id. Any button with this as its `popovertarget` opens it too.
    id: &'static str,
    /// The panel's name.
    title: &'static str,
    /// What the button shows, if not the title.
    #[prop(into, optional)]
    label: Option<ViewFn>,
    #[prop(default = "button")] class: &'static str,
    #[prop(into, optional)] on_open: Option<Callback<()>>,
    children: Children,
) -> impl IntoView {
    let (button, panel) = (NodeRef::<Button>::new(), NodeRef::<Div>::new());
    let place = move |_: web_sys::Event| {
        let (Some(button), Some(panel)) = (button.get_untracked(), panel.get_untracked()) else { return };
        if let (Some(on_open), Ok(false)) = (on_open, panel.matches(":popover-open")) {
            on_open.run(());
        }
        let anchor = button.get_bounding_client_rect();
        let _ = panel.set_attribute("style", &format!("--x: {}px; --y: {}px", anchor.left(), anchor.bottom() + 4.0));
    };
    view! {
        <button class=class popovertarget=id aria-haspopup="dialog" data-testid=id node_ref=button>
            {label.map_or_else(|| title.into_any(), |label| label.run())} {Icon::DOWN.view()}
        </button>
        <div class="popover" id=id popover="auto" role="dialog" aria-label=title node_ref=panel on:beforetoggle=place>
            {children()}
        </div>
    }
}

pub(crate) fn close_popover(id: &str) {
    if let Some(panel) = document().get_element_by_id(id) {
        let _ = panel.unchecked_into::<web_sys::HtmlElement>().hide_popover();
    }
}
