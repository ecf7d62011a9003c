//! Line icons on a 16-pixel grid. They are drawn here because fonts differ in the symbols that they have.

use leptos::prelude::*;

/// SVG path data.
#[derive(Clone, Copy)]
pub(crate) struct Icon(pub(crate) &'static str);

impl Icon {
    pub(crate) const CHECK: Self = Self("M3 8.5l3.5 3.5 6.5-7.5");
    pub(crate) const CROSS: Self = Self("M4 4l8 8M12 4l-8 8");
    pub(crate) const DASH: Self = Self("M4 8h8");
    pub(crate) const DOTS: Self = Self("M3 8h.5M7.75 8h.5M12.5 8h.5");
    pub(crate) const DOWN: Self = Self("M4.5 6.5L8 10l3.5-3.5");
    pub(crate) const EXPAND: Self = Self("M9.5 3H13v3.5M13 3L9.5 6.5M6.5 13H3V9.5M3 13l3.5-3.5");
    pub(crate) const FIRST: Self = Self("M4 4v8M12 4L8 8l4 4");
    pub(crate) const LAST: Self = Self("M12 4v8M4 4l4 4-4 4");
    pub(crate) const NEXT: Self = Self("M6 4l4 4-4 4");
    pub(crate) const PLUS: Self = Self("M8 3.5v9M3.5 8h9");
    pub(crate) const PREVIOUS: Self = Self("M10 4L6 8l4 4");
    pub(crate) const REDO: Self = Self("M10 3l3 3-3 3M13 6H6.5a3.5 3.5 0 0 0 0 7H9");
    pub(crate) const THEME: Self = Self("M13.5 9.5A5.75 5.75 0 1 1 6.5 2.5a5 5 0 0 0 7 7z");
    pub(crate) const TRASH: Self = Self("M3 4.5h10M6.5 2.5h3M4.5 4.5l.5 9h6l.5-9");
    pub(crate) const UNDO: Self = Self("M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H7");
    pub(crate) const WARNING: Self = Self("M8 2.5l6 11H2zM8 7v3M8 11.75v.1");

    pub(crate) fn view(self) -> impl IntoView {
        view! { <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=self.0 /></svg> }
    }
}
