//! What the user chose within the views, which a link and a reload keep.

use leptos::prelude::*;
use maskscope_analysis::GraphQuery;
use maskscope_web::queries::case::Export;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Default)]
pub(crate) struct Choices {
    /// The automaton's opened and closed nodes.
    pub(super) nodes: RwSignal<GraphQuery>,
    /// The schema that the second opinion is on.
    pub(super) subject: RwSignal<String>,
    /// The form in which the grammar is shown.
    pub(super) form: RwSignal<Export>,
}

impl Choices {
    /// As a link's `page`, without those that are at their default.
    pub(crate) fn to_map(self) -> Map<String, Value> {
        let GraphQuery { open, closed, .. } = self.nodes.get();
        let form = Some(self.form.get()).filter(|form| *form != Export::default());
        let all = [
            ("open", json!(open)),
            ("closed", json!(closed)),
            ("subject", json!(self.subject.get())),
            ("form", json!(form)),
        ];
        let chosen = all.into_iter().filter(|(_, value)| ![Value::Null, json!([]), json!("")].contains(value));
        chosen.map(|(name, value)| (name.to_owned(), value)).collect()
    }

    pub(crate) fn restore(self, page: &Map<String, Value>) {
        fn read<T: Default + DeserializeOwned>(value: Option<&Value>) -> T {
            value.and_then(|value| T::deserialize(value).ok()).unwrap_or_default()
        }
        let (open, closed) = (read(page.get("open")), read(page.get("closed")));
        self.nodes.set(GraphQuery { open, closed, ..GraphQuery::default() });
        self.subject.set(read(page.get("subject")));
        self.form.set(read(page.get("form")));
    }
}
