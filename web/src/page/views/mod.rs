//! The views that plug into the page. To add one, write its module and list it in [`VIEWS`].

mod audit;
pub(crate) mod automaton;
mod choices;
mod findings;
mod gpu;
mod grammar;
pub(crate) mod live;
mod matrix;
mod opinion;
pub(crate) mod prompt;
pub(crate) mod reply;

use std::collections::HashMap;

use leptos::prelude::*;
use web_sys::File;

pub(crate) use self::choices::Choices;
use crate::state::{App, app};
use crate::ui::{Icon, IconButton, TabList, on_dropped_files};

pub(crate) struct View {
    /// Names the view in links and saved work, so it never changes.
    pub(crate) id: &'static str,
    pub(crate) title: &'static str,
    pub(crate) layout: Layout,
    /// Runs once as the page starts: for editor marks, badges, and contexts that outlive a change of view.
    pub(crate) start: fn(App),
    /// Runs each time the view opens.
    pub(crate) draw: fn() -> AnyView,
}

#[derive(Clone, Copy)]
pub(crate) enum Layout {
    /// A tab under the output.
    Tab,
    /// An entry in the header, which takes the place of the whole stepper, and takes the files that are dropped on it.
    Wide(fn(App, Vec<File>)),
}

/// In the order of their tabs. The first is the default.
const VIEWS: &[View] = &[
    automaton::VIEW,
    prompt::VIEW,
    reply::VIEW,
    findings::VIEW,
    matrix::VIEW,
    opinion::VIEW,
    grammar::VIEW,
    audit::VIEW,
    live::VIEW,
    gpu::VIEW,
];

/// The short text, such as a count, that follows a tab's title.
#[derive(Clone, Copy)]
struct Badges(RwSignal<HashMap<&'static str, String>>);

/// Keeps the badge of the view `id` up to date; an empty one is hidden. Call this from [`View::start`].
pub(crate) fn keep_badge(id: &'static str, text: impl Fn() -> String + 'static) {
    let Badges(badges) = expect_context();
    Effect::new(move || {
        let text = text();
        badges.write().insert(id, text);
    });
}

pub(crate) fn start(app: App) {
    provide_context(Badges(RwSignal::default()));
    VIEWS.iter().for_each(|view| (view.start)(app));
}

fn tabs() -> impl Iterator<Item = &'static View> {
    VIEWS.iter().filter(|view| matches!(view.layout, Layout::Tab))
}

pub(crate) fn wide_views() -> impl Iterator<Item = &'static View> {
    VIEWS.iter().filter(|view| matches!(view.layout, Layout::Wide(_)))
}

/// The id of the view that covers the stepper, if one does.
pub(crate) fn open_wide_view(app: App) -> Option<&'static str> {
    wide_views().map(|view| view.id).find(|id| *id == *app.view.read())
}

pub(crate) fn show_stepper(app: App) {
    if untrack(|| open_wide_view(app)).is_some() {
        app.view.set(String::new());
    }
}

pub(crate) fn wide_view(id: &str) -> AnyView {
    let draw = |view: &View| {
        let (Layout::Wide(take), app) = (view.layout, app()) else { return None };
        let on_drop = on_dropped_files(move |files| take(app, files));
        Some(view! { <section class="pane wide" aria-label=view.title on:drop=on_drop>{untrack(view.draw)}</section> })
    };
    VIEWS.iter().find(|view| view.id == id).and_then(draw).into_any()
}

/// The tabs under the output.
#[component]
pub(crate) fn Panel(is_large: RwSignal<bool>) -> impl IntoView {
    let app = app();
    let Badges(badges) = expect_context();
    let nth = |index| tabs().nth(index).unwrap_or(&VIEWS[0]);
    let selected = Memo::new(move |_| tabs().position(|view| view.id == *app.view.read()).unwrap_or(0));
    let tab = move |index| {
        let view: &View = nth(index);
        let badge = move || badges.read().get(view.id).filter(|text| !text.is_empty()).cloned();
        view! { {view.title} {move || badge().map(|text| view! { <span class="count">{text}</span> })} }.into_any()
    };
    view! {
        <section class="pane panel" aria-label="Views">
            <div class="bar">
                <TabList
                    label="Views"
                    count=tabs().count()
                    selected
                    on_select=move |index| app.view.set(nth(index).id.to_owned())
                    tab
                />
                <span class="spacer"></span>
                <IconButton
                    icon=Icon::EXPAND
                    label="Enlarge this view"
                    attr:aria-pressed=move || is_large.get().to_string()
                    on_click=move |_| is_large.update(|is_large| *is_large = !*is_large)
                />
            </div>
            <div class="panel-body dims" role="tabpanel" tabindex="0" aria-label=move || nth(selected.get()).title>
                {move || untrack(nth(selected.get()).draw)}
            </div>
        </section>
    }
}
