//! Pan and zoom. Panning is the browser's own scrolling, so touch, wheels and scroll bars work as everywhere.

use leptos::html::Div;
use leptos::prelude::*;
use maskscope_analysis::{Graph, GraphPosition, Rect};
use web_sys::{KeyboardEvent, PointerEvent, WheelEvent};

const ZOOM_STEP: f64 = 1.25;
const SMALLEST: f64 = 0.05;
const LARGEST: f64 = 3.0;
/// Unless the user asks, text gets no smaller than this.
const LEGIBLE: f64 = 0.84;
/// In a lower frame, longer rows of smaller text beat scrolling.
const LOW_FRAME: f64 = 420.0;
const KEY_PAN: f64 = 80.0;
/// The room kept around the current node.
const CLEARANCE: f64 = 24.0;
/// A press that moves less than this is a click.
const DRAG_START: i32 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Zoom {
    /// As wide as the frame, as far as that stays legible.
    Natural,
    Fit,
    Set(f64),
}

#[derive(Clone, Copy)]
struct Drag {
    last: (i32, i32),
    has_moved: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Camera {
    pub(super) frame: NodeRef<Div>,
    pub(super) follows: RwSignal<bool>,
    /// Whether the user is looking at some other node than the current one.
    is_led: StoredValue<bool>,
    frame_size: RwSignal<(f64, f64)>,
    graph_size: RwSignal<(f64, f64)>,
    zoom: RwSignal<Zoom>,
    drag: RwSignal<Option<Drag>>,
}

impl Camera {
    pub(super) fn new() -> Self {
        Self {
            frame: NodeRef::new(),
            follows: RwSignal::new(true),
            is_led: StoredValue::new(false),
            frame_size: RwSignal::default(),
            graph_size: RwSignal::new((1.0, 1.0)),
            zoom: RwSignal::new(Zoom::Natural),
            drag: RwSignal::default(),
        }
    }

    /// Keeps up with the frame's size, the graph's, and the current step.
    pub(super) fn watch(self, graph: Memo<Option<Graph>>, position: Memo<GraphPosition>) {
        crate::glue::keep_measured(self.frame, self.frame_size);
        Effect::new(move || {
            graph.read().iter().for_each(|graph| self.graph_size.set((graph.width.into(), graph.height.into())))
        });
        let step = crate::state::app().at;
        Effect::new(move || {
            step.track();
            self.frame_size.track();
            self.follows.track();
            self.is_led.set_value(false);
        });
        Effect::new(move || {
            step.track();
            self.frame_size.track();
            let (graph, first) = (graph.read(), position.read().current.first().copied());
            let node = graph.as_ref().zip(first).and_then(|(graph, index)| graph.nodes.get(index));
            if let Some(node) = node.filter(|_| self.follows.get() && !self.is_led.get_value()) {
                self.reveal(node.rect);
            }
        });
    }

    /// Shows a node that the user has opened, and stays there until the step changes.
    pub(super) fn lead_to(self, rect: Rect) {
        self.is_led.set_value(true);
        self.reveal(rect);
    }

    /// Goes back to the current node, once the picture has changed.
    pub(super) fn release(self) {
        self.is_led.set_value(false);
    }

    /// The width at which the graph's rows should break; `None` until the frame has one.
    pub(super) fn row_width(self) -> Option<u32> {
        let (width, height) = self.frame_size.get();
        let room = (width - CLEARANCE) / if height < LOW_FRAME { LEGIBLE } else { 1.0 };
        (width > 0.0).then_some(room as u32 / 20 * 20)
    }

    pub(super) fn scale(self) -> f64 {
        let ((width, height), graph) = (self.frame_size.get(), self.graph_size.get());
        let (across, down) = ((width - 2.0) / graph.0, (height - 2.0) / graph.1);
        match self.zoom.get() {
            Zoom::Natural => ((width - CLEARANCE) / graph.0).min(down).clamp(LEGIBLE, 1.0),
            Zoom::Fit => across.min(down).clamp(SMALLEST, 1.5),
            Zoom::Set(scale) => scale,
        }
    }

    pub(super) fn fit(self) {
        self.zoom.set(Zoom::Fit);
    }

    pub(super) fn zoom_in(self) {
        self.zoom_by(ZOOM_STEP, None);
    }

    pub(super) fn zoom_out(self) {
        self.zoom_by(1.0 / ZOOM_STEP, None);
    }

    /// The point at `pivot` in the frame, or else its middle, stays where it is.
    fn zoom_by(self, factor: f64, pivot: Option<(f64, f64)>) {
        let Some(frame) = self.frame.get_untracked() else { return };
        let (before, (width, height)) = (untrack(|| self.scale()), self.frame_size.get_untracked());
        let after = (before * factor).clamp(SMALLEST, LARGEST);
        let (x, y) = pivot.unwrap_or((width / 2.0, height / 2.0));
        let moved = |scroll: i32, pivot: f64| (f64::from(scroll) + pivot) * after / before - pivot;
        let (left, top) = (moved(frame.scroll_left(), x), moved(frame.scroll_top(), y));
        self.zoom.set(Zoom::Set(after));
        request_animation_frame(move || frame.scroll_to_with_x_and_y(left, top));
    }

    /// Scrolls no further than it takes to show `rect`, or its start if it is too large.
    fn reveal(self, rect: Rect) {
        request_animation_frame(move || {
            let Some(frame) = self.frame.try_get_untracked().flatten() else { return };
            let scale = untrack(|| self.scale());
            let shown = |scroll: i32, room: i32, start: f32, length: f32| {
                let (start, end) = (f64::from(start) * scale, f64::from(start + length) * scale);
                f64::from(scroll).max(end + CLEARANCE - f64::from(room)).min(start - CLEARANCE)
            };
            let left = shown(frame.scroll_left(), frame.client_width(), rect.x, rect.width);
            frame.scroll_to_with_x_and_y(left, shown(frame.scroll_top(), frame.client_height(), rect.y, rect.height));
        });
    }

    fn pan(self, x: f64, y: f64) {
        self.frame.get_untracked().inspect(|frame| frame.scroll_by_with_x_and_y(x, y));
    }

    /// Plain arrow keys are left to the stepper.
    pub(super) fn on_key(self, event: &KeyboardEvent) {
        match (event.key().as_str(), event.shift_key()) {
            _ if event.ctrl_key() || event.meta_key() || event.alt_key() => return,
            ("+" | "=", _) => self.zoom_in(),
            ("-", _) => self.zoom_out(),
            ("0", _) => self.fit(),
            ("ArrowLeft", true) => self.pan(-KEY_PAN, 0.0),
            ("ArrowRight", true) => self.pan(KEY_PAN, 0.0),
            ("ArrowUp", true) => self.pan(0.0, -KEY_PAN),
            ("ArrowDown", true) => self.pan(0.0, KEY_PAN),
            _ => return,
        }
        event.prevent_default();
        event.stop_propagation();
    }

    /// Browsers report a pinch as the wheel with Control.
    pub(super) fn on_wheel(self, event: &WheelEvent) {
        let Some(frame) = self.frame.get_untracked().filter(|_| event.ctrl_key() || event.meta_key()) else { return };
        event.prevent_default();
        let corner = frame.get_bounding_client_rect();
        let pivot = (f64::from(event.client_x()) - corner.left(), f64::from(event.client_y()) - corner.top());
        self.zoom_by((-event.delta_y() / 100.0).exp().clamp(1.0 / ZOOM_STEP, ZOOM_STEP), Some(pivot));
    }

    pub(super) fn on_press(self, event: &PointerEvent) {
        let drags = event.pointer_type() == "mouse" && event.button() == 0;
        self.drag.set(drags.then(|| Drag { last: (event.client_x(), event.client_y()), has_moved: false }));
    }

    pub(super) fn on_move(self, event: &PointerEvent) {
        let Some(Drag { last, has_moved }) = self.drag.get_untracked().filter(|_| event.buttons() == 1) else { return };
        let (x, y) = (last.0 - event.client_x(), last.1 - event.client_y());
        if has_moved || x.abs().max(y.abs()) >= DRAG_START {
            // Capturing also keeps the end of a drag from counting as a click on a node.
            self.frame.get_untracked().inspect(|frame| drop(frame.set_pointer_capture(event.pointer_id())));
            self.pan(x.into(), y.into());
            self.drag.set(Some(Drag { last: (event.client_x(), event.client_y()), has_moved: true }));
        }
    }

    pub(super) fn on_release(self) {
        self.drag.set(None);
    }

    pub(super) fn is_dragging(self) -> bool {
        self.drag.get().is_some_and(|drag| drag.has_moved)
    }
}
