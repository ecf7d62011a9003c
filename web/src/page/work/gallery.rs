//! The examples. Each is a case file in `public/examples`, with a `name` and the lesson as its `about`.

use std::sync::LazyLock;

use leptos::prelude::*;
use maskscope_case::Document;

use super::{Saved, Workbench, from_document};
use crate::state::App;
use crate::ui::{Popover, Prose, close_popover};

macro_rules! examples {
    ($($name:literal,)*) => {
        [$(include_str!(concat!("../../../../public/examples/", $name, ".json"))),*]
    };
}

/// The page opens on the first.
const EXAMPLES: &[&str] = &examples![
    "prefix-pattern",
    "closer-in-value",
    "incident",
    "stream-differs",
    "wrong-field-name",
    "kimi-path",
    "wrong-tool-name",
    "off-by-default",
    "tool-suppression",
    "upgrade-to-0-31",
    "whitespace-loop",
    "masked-escapes",
    "deepseek-xml",
    "reasoning",
    "key-order",
    "ignored-keyword",
    "hidden-400",
];

fn documents() -> impl Iterator<Item = Document> {
    EXAMPLES.iter().filter_map(|text| Document::parse(text).ok())
}

pub(super) fn first() -> Saved {
    documents().next().as_ref().map(from_document).unwrap_or_default()
}

impl App {
    /// The example that the open case started as.
    pub(super) fn example(self) -> Option<&'static Saved> {
        static ALL: LazyLock<Vec<Saved>> = LazyLock::new(|| documents().map(|each| from_document(&each)).collect());
        ALL.iter().find(|example| example.lesson == *self.about.read())
    }

    /// What the case says of itself. An example's note holds only for the example's own request.
    pub(crate) fn lesson(self) -> Option<String> {
        self.about.get().filter(|_| self.example().is_none_or(|example| example.work.text == *self.text.read()))
    }
}

#[component]
pub(crate) fn Gallery() -> impl IntoView {
    let bench: Workbench = expect_context();
    let item = move |document: Document| {
        let (name, example) = (document.case().name.clone(), from_document(&document));
        let lesson = example.lesson.as_deref().unwrap_or_default();
        let symptom = lesson.split_inclusive(". ").next().unwrap_or_default().to_owned();
        let on_click = move |_| {
            close_popover("examples");
            bench.open(example.clone());
        };
        view! { <button on:click=on_click><strong>{name}</strong> <span><Prose text=symptom /></span></button> }
    };
    view! {
        <Popover id="examples" title="Examples" class="button quiet">
            <div class="menu gallery">{documents().map(item).collect_view()}</div>
        </Popover>
    }
}
