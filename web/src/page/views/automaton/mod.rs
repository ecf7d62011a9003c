//! The automaton: its phases, the step's place in them, and whatever the user opens.

mod camera;
mod picture;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_analysis::{Frame, Graph, GraphPosition, GraphQuery};
use maskscope_web::queries::find::Find;
use maskscope_web::queries::graph::{Draw, Position};

use self::camera::Camera;
use self::picture::Picture;
use super::{Layout, View};
use crate::glue;
use crate::state::app;
use crate::ui::{Icon, IconButton, PointerLink, Prose, sentence};

pub(crate) const VIEW: View = View {
    id: "automaton",
    title: "Automaton",
    layout: Layout::Tab,
    start: |app| provide_context(Opened(app.choices.nodes)),
    draw: || view! { <Automaton /> }.into_any(),
};

const FIT: Icon = Icon("M3 6V3h3M10 3h3v3M13 10v3h-3M6 13H3v-3");
const FOLLOW: Icon = Icon("M8 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M8 1.5V4M8 12v2.5M1.5 8H4M12 8h2.5M8 8v.1");
const UNFOLD: Icon = Icon("M5 5.5l3-3 3 3M5 10.5l3 3 3-3");
const FOLD: Icon = Icon("M5 3l3 3 3-3M5 13l3-3 3 3");

/// The nodes that the user has opened or closed. It outlives a change of view.
#[derive(Clone, Copy)]
struct Opened(RwSignal<GraphQuery>);

impl Opened {
    fn set(self, key: &str, is_open: bool) {
        let GraphQuery { open, closed, .. } = &mut *self.0.write();
        let (joined, left) = if is_open { (open, closed) } else { (closed, open) };
        left.retain(|other| other != key);
        joined.retain(|other| other != key);
        joined.push(key.to_owned());
    }
}

#[component]
fn Automaton() -> impl IntoView {
    let app = app();
    let opened: Opened = expect_context();
    let camera = Camera::new();
    let query = Memo::new(move |_| Some(GraphQuery { width: Some(camera.row_width()?), ..opened.0.get() }));
    let drawn = app.watch(move || query.get().map(Draw));
    let graph = Memo::new(move |_| drawn.value.get());
    let located = app.watch(move || Some(Position(query.get()?, app.at.get()?)));
    let position = Memo::new(move |_| located.value.get().unwrap_or_default());
    camera.watch(graph, position);
    let sought = RwSignal::new(None);
    let absence = move || {
        let failure = drawn.failure.get()?;
        Some(view! { <p class="empty"><Prose text=sentence(&failure.0) /></p> })
    };
    view! {
        <Toolbar camera graph position sought />
        <div
            class="automaton"
            class:dragging=move || camera.is_dragging()
            role="group"
            tabindex="0"
            aria-label="The automaton. Plus and minus zoom, 0 fits, and Shift with an arrow key pans."
            data-testid="automaton"
            node_ref=camera.frame
            on:keydown=move |event| camera.on_key(&event)
            on:wheel=move |event| camera.on_wheel(&event)
            on:pointerdown=move |event| camera.on_press(&event)
            on:pointermove=move |event| camera.on_move(&event)
            on:pointerup=move |_| camera.on_release()
        >
            {absence}
            <Picture camera graph position sought />
        </div>
    }
}

/// Opens the way to a tool or property, and sets `sought` to its node's key.
#[component]
fn Search(sought: RwSignal<Option<String>>) -> impl IntoView {
    let (app, opened) = (app(), expect_context::<Opened>());
    let find = move |event| {
        let name = event_target_value(&event).trim().to_owned();
        let Some(path) = (!name.is_empty()).then(|| app.engine.ask(Find(name))) else { return };
        spawn_local(async move {
            match path.await {
                Ok(path) => {
                    app.notices.dismiss();
                    path.iter().skip(1).for_each(|key| opened.set(key, true));
                    sought.try_set(path.into_iter().next());
                }
                Err(failure) => app.notices.tell(sentence(&failure.0)),
            }
        });
    };
    let names = move || {
        let tools = app.overview.get().into_iter().flat_map(|overview| overview.tools);
        tools.map(|tool| view! { <option value=tool.name></option> }).collect_view()
    };
    view! {
        <input aria-label="Find a tool or property" placeholder="Find…" list="tool-names" spellcheck="false" on:change=find />
        <datalist id="tool-names">{names}</datalist>
    }
}

#[component]
fn Toolbar(
    camera: Camera,
    graph: Memo<Option<Graph>>,
    position: Memo<GraphPosition>,
    sought: RwSignal<Option<String>>,
) -> impl IntoView {
    let opened: Opened = expect_context();
    let is_absent = Signal::derive(move || graph.read().is_none());
    let closed_here = Memo::new(move |_| {
        let graph = graph.read();
        let current = position.get().current.into_iter().filter_map(|index| graph.as_ref()?.nodes.get(index));
        current.filter(|node| node.open == Some(false)).cloned().collect::<Vec<_>>()
    });
    let save = move |file: &'static str, media_type: &'static str, write: fn(&Graph) -> String| {
        move |_| graph.read().iter().for_each(|graph| glue::save_file(file, media_type, &write(graph)))
    };
    let crumb = |Frame { label, pointer, .. }| match pointer {
        Some(pointer) => view! { <li><PointerLink pointer>{label}</PointerLink></li> }.into_any(),
        None => view! { <li>{label}</li> }.into_any(),
    };
    view! {
        <div class="toolbar automaton-tools">
            <ol class="automaton-stack" aria-label="Nesting at this step" data-testid="stack">
                {move || position.get().stack.into_iter().map(crumb).collect_view()}
            </ol>
            <Search sought />
            <IconButton
                icon=UNFOLD
                label="Open the current node"
                disabled=Signal::derive(move || closed_here.read().is_empty())
                on_click=move |_| {
                    camera.release();
                    closed_here.get().iter().for_each(|node| opened.set(&node.key, true));
                }
            />
            <IconButton
                icon=FOLD
                label="Show the phases alone"
                disabled=Signal::derive(move || *opened.0.read() == GraphQuery::default())
                on_click=move |_| {
                    camera.release();
                    opened.0.set(GraphQuery::default());
                }
            />
            <IconButton
                icon=FOLLOW
                label="Follow the current step"
                attr:aria-pressed=move || camera.follows.get().to_string()
                on_click=move |_| camera.follows.update(|follows| *follows = !*follows)
            />
            <IconButton icon=Icon::DASH label="Zoom out" disabled=is_absent on_click=move |_| camera.zoom_out() />
            <IconButton icon=Icon::PLUS label="Zoom in" disabled=is_absent on_click=move |_| camera.zoom_in() />
            <IconButton icon=FIT label="Fit the automaton" disabled=is_absent on_click=move |_| camera.fit() />
            <button class="button" title="Download as SVG" disabled=is_absent on:click=save("automaton.svg", "image/svg+xml", Graph::to_svg)>
                "SVG"
            </button>
            <button class="button" title="Download for Graphviz" disabled=is_absent on:click=save("automaton.dot", "text/vnd.graphviz", Graph::to_dot)>
                "DOT"
            </button>
        </div>
    }
}
