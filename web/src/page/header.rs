//! The bar at the top of the page.

use leptos::prelude::*;

use crate::state::app;
use crate::ui::{Icon, IconButton};
use crate::views;
use crate::work::storage::preference;
use crate::work::{Gallery, Open, Share, Workbench};

#[component]
pub(crate) fn Header() -> impl IntoView {
    let app = app();
    let entry = move |id: Option<&'static str>, title: &'static str| {
        let is_open = move || (views::open_wide_view(app) == id).then_some("page");
        let open = move |_| id.map_or_else(|| views::show_stepper(app), |id| app.view.set(id.to_owned()));
        view! { <button aria-current=is_open on:click=open>{title}</button> }
    };
    view! {
        <header class="header">
            <h1>
                <svg viewBox="0 0 16 16" aria-hidden="true">
                    <path class="masked" d="M1 1h4v4H1zm10 0h4v4h-4zM1 6h4v4H1zm5 5h4v4H6zm5-5h4v4h-4z" />
                    <path d="M6 1h4v4H6zm0 5h4v4H6zm-5 5h4v4H1zm10 0h4v4h-4z" />
                </svg>
                "Maskscope"
            </h1>
            <nav class="tabs" aria-label="Tools">
                {entry(None, "Debugger")}
                {views::wide_views().map(|view| entry(Some(view.id), view.title)).collect_view()}
            </nav>
            <span class="spacer"></span>
            <div class="row history">{expect_context::<Workbench>().history.buttons()}</div>
            <div class="row"><Gallery /> <Open /> <Share /> <ThemeSwitch /></div>
        </header>
    }
}

/// The page follows the system's theme until this is pressed.
#[component]
fn ThemeSwitch() -> impl IntoView {
    let chosen = preference::<String>("theme");
    Effect::new(move || {
        let root = document().document_element();
        root.zip(chosen.get()).map(|(root, theme)| root.set_attribute("data-theme", &theme));
    });
    let switch = move |_| {
        let style = document().body().and_then(|body| window().get_computed_style(&body).ok()?);
        let is_dark = style.and_then(|style| style.get_property_value("color-scheme").ok()).as_deref() == Some("dark");
        chosen.set(Some(if is_dark { "light" } else { "dark" }.to_owned()));
    };
    view! { <IconButton icon=Icon::THEME label="Switch between light and dark" on_click=switch /> }
}
