//! The graph as SVG. The engine has placed everything; this adds what changes with the step and the mouse.

use leptos::prelude::*;
use maskscope_analysis::{Edge, Graph, GraphPosition, Node, NodeKind, Rect};
use wasm_bindgen::JsCast;
use web_sys::{KeyboardEvent, SvgElement};

use super::Opened;
use super::camera::Camera;
use crate::state::{App, app};

/// What every node and edge needs.
#[derive(Clone, Copy)]
struct Canvas {
    app: App,
    opened: Opened,
    position: Memo<GraphPosition>,
    /// The key of the node last opened or closed, which keeps the focus when the picture is redrawn.
    toggled: StoredValue<Option<String>>,
}

#[component]
pub(super) fn Picture(
    camera: Camera,
    graph: Memo<Option<Graph>>,
    position: Memo<GraphPosition>,
    sought: RwSignal<Option<String>>,
) -> impl IntoView {
    let canvas = Canvas { app: app(), opened: expect_context(), position, toggled: StoredValue::new(None) };
    Effect::new(move || {
        let (graph, key) = (graph.read(), canvas.toggled.try_update_value(Option::take).flatten());
        let key = sought.get().or(key);
        let mut nodes = graph.iter().flat_map(|graph| &graph.nodes).enumerate();
        if let Some((index, node)) = nodes.find(|(_, node)| Some(&node.key) == key.as_ref()) {
            *sought.write_untracked() = None;
            request_animation_frame(move || focus(index));
            camera.lead_to(node.rect);
        }
    });
    let edges_where = move |class: &'static str, is_wanted: fn(Canvas, usize, &Edge, &Graph) -> bool| {
        let paths = move || {
            let graph = graph.read();
            let graph = graph.as_ref()?;
            let wanted = graph.edges.iter().enumerate().filter(|(index, edge)| is_wanted(canvas, *index, edge, graph));
            Some(wanted.map(|(_, edge)| view! { <path d=edge.path.clone() /> }).collect_view())
        };
        view! { <g class=class>{paths}</g> }
    };
    move || {
        let graph = graph.get()?;
        let (width, height) = (f64::from(graph.width), f64::from(graph.height));
        let edges = graph.edges.iter().map(|edge| canvas.edge(edge, &graph)).collect_view();
        let nodes = graph.nodes.into_iter().enumerate().map(|(index, node)| canvas.node(index, node)).collect_view();
        Some(view! {
            <svg
                viewBox=format!("0 0 {width} {height}")
                width=move || (width * camera.scale()).floor()
                height=move || (height * camera.scale()).floor()
                on:mouseleave=move |_| canvas.point_at(None)
            >
                {arrow("automaton-arrow")}
                {arrow("automaton-arrow-taken")}
                {nodes}
                {edges_where("edges-lit", |canvas, _, edge, graph| canvas.is_lit(end_of(edge, graph)))}
                {edges}
                {edges_where("edges-taken", |canvas, index, _, _| canvas.position.read().taken.contains(&index))}
            </svg>
        })
    }
}

fn arrow(id: &'static str) -> impl IntoView {
    view! {
        <marker id=id viewBox="0 0 6 6" refX="6" refY="3" markerWidth="7" markerHeight="7" markerUnits="userSpaceOnUse" orient="auto">
            <path d="M0 0L6 3L0 6z" />
        </marker>
    }
}

fn focus(index: usize) {
    let element = document().get_element_by_id(&format!("automaton-node-{index}"));
    element.and_then(|element| element.dyn_into::<SvgElement>().ok()).inspect(|element| drop(element.focus()));
}

/// The node that an edge stands for: the one it leads to, unless it only leaves an open node.
fn end_of<'a>(edge: &Edge, graph: &'a Graph) -> &'a Node {
    let from = &graph.nodes[edge.from];
    if from.parent == Some(edge.to) { from } else { &graph.nodes[edge.to] }
}

impl Canvas {
    /// Lights the node's keyword and its tokens. The family's own parts have no keyword, and go by their name.
    fn point_at(self, node: Option<&Node>) {
        self.app.hovered.set(node.and_then(|node| node.pointer.clone()));
        self.app.hovered_part.set(node.filter(|node| node.pointer.is_none()).map(|node| node.label.clone()));
    }

    fn is_lit(self, node: &Node) -> bool {
        match &node.pointer {
            // A closed node stands for everything inside it.
            Some(pointer) if node.open == Some(false) && pointer != "/tools" => {
                let holds = |hovered: &String| hovered.strip_prefix(pointer).is_some_and(|rest| rest.starts_with('/'));
                self.app.is_lit(pointer) || self.app.hovered.read().as_ref().is_some_and(holds)
            }
            Some(pointer) => self.app.is_lit(pointer),
            None => self.app.hovered_part.read().as_ref() == Some(&node.label),
        }
    }

    fn edge(self, edge: &Edge, graph: &Graph) -> AnyView {
        let end = end_of(edge, graph).clone();
        let (x, y) = edge.label_at;
        let label = (!edge.label.is_empty()).then(|| view! { <text x=x y=y>{edge.label.clone()}</text> });
        view! {
            <g class="edge" data-to=end.key.clone() on:mouseenter=move |_| self.point_at(Some(&end))>
                <path class="reach" d=edge.path.clone() />
                <path class="line" d=edge.path.clone() />
                {label}
            </g>
        }
        .into_any()
    }

    fn node(self, index: usize, node: Node) -> AnyView {
        let Rect { x, y, width, height } = node.rect;
        let text = |class, at: Option<(f32, f32)>, text: &str| {
            at.map(|(x, y)| view! { <text class=class x=x y=y>{text.to_owned()}</text> })
        };
        let texts = (text("label", node.label_at(), &node.label), text("detail", node.detail_at(), &node.detail));
        let sign = node.open.map(|is_open| {
            let upright = if is_open { "" } else { "m-4 -4v8" };
            view! { <path class="sign" d=format!("M{} {}h8{upright}", x + width - 17.0, y + 13.0) /> }
        });
        let ring = (node.kind == NodeKind::AcceptingState || node.kind == NodeKind::End)
            .then(|| view! { <circle class="ring" cx=x + width / 2.0 cy=y + height / 2.0 r=width / 2.0 + 2.5 /> });
        let (kind, radius, open) = (node.kind.name(), node.corner_radius(), node.open);
        let (key, name) = (node.key.clone(), format!("{} {}", node.label, node.detail).trim_end().to_owned());
        let node = StoredValue::new(node);
        let toggle = move || {
            if let Some(is_open) = open {
                self.toggled.set_value(Some(node.read_value().key.clone()));
                self.opened.set(&node.read_value().key, !is_open);
            }
        };
        let on_key = move |event: KeyboardEvent| {
            if matches!(event.key().as_str(), "Enter" | " ") {
                event.prevent_default();
                toggle();
            }
        };
        let is_current = move || self.position.read().current.contains(&index);
        view! {
            <g
                class=format!("node {kind}")
                class:visited=move || self.position.read().visited.contains(&index)
                class:lit=move || node.try_with_value(|node| self.is_lit(node)) == Some(true)
                id=format!("automaton-node-{index}")
                role=if open.is_some() { "button" } else { "img" }
                tabindex=open.map(|_| "0")
                aria-label=name
                aria-expanded=open.map(|is_open| is_open.to_string())
                aria-current=move || is_current().then_some("step")
                data-key=key
                on:click=move |_| toggle()
                on:keydown=on_key
                on:mouseenter=move |_| self.point_at(Some(&node.read_value()))
                on:mouseleave=move |_| self.point_at(None)
            >
                <rect x=x y=y width=width height=height rx=radius />
                {ring}
                {texts}
                {sign}
            </g>
        }
        .into_any()
    }
}
