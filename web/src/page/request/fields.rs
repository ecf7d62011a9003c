//! Fields that each edit one of the server's settings.

use leptos::prelude::*;
use serde_json::Value;

use crate::state::app;
use crate::ui::Problem;

pub(super) fn named(names: impl IntoIterator<Item = impl ToString>) -> Vec<(String, Value)> {
    names.into_iter().map(|name| (name.to_string(), name.to_string().into())).collect()
}

pub(super) fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<(String, Value)> {
    named(names.collect::<std::collections::BTreeSet<_>>())
}

pub(super) fn setting(path: &'static str) -> Memo<Value> {
    let app = app();
    Memo::new(move |_| app.server.read().pointer(path).cloned().unwrap_or_default())
}

/// A setting with a list of values. A case may bring one that the list lacks, such as a plugin's parser; it is shown too.
#[component]
pub(super) fn Choice(
    label: &'static str,
    path: &'static str,
    #[prop(into, default = "default".to_owned())] default: String,
    mut options: Vec<(String, Value)>,
) -> impl IntoView {
    let (app, value) = (app(), setting(path));
    options.insert(0, (default, Value::Null));
    let options = StoredValue::new(options);
    let shown = Memo::new(move |_| {
        let value = value.get();
        let known = options.read_value().iter().find(|(_, known)| *known == value).map(|(name, _)| name.clone());
        known.unwrap_or_else(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    });
    let on_change = move |event| {
        let name = event_target_value(&event);
        let chosen = options.get_value().into_iter().find(|(known, _)| *known == name);
        chosen.into_iter().for_each(|(_, value)| app.set_setting(path, value));
    };
    let option = move |name: String| {
        let text = name.clone();
        view! { <option prop:selected=move || *shown.read() == name>{text}</option> }
    };
    let unlisted = move || Some(shown.get()).filter(|shown| options.read_value().iter().all(|(name, _)| name != shown));
    view! {
        <label class="field">
            <span>{label}</span>
            <select aria-label=label on:change=on_change>
                {options.get_value().into_iter().map(|(name, _)| option(name)).collect_view()}
                {move || unlisted().map(option)}
            </select>
        </label>
    }
}

#[component]
pub(super) fn Typed(
    label: &'static str,
    path: &'static str,
    #[prop(default = "from the tokenizer")] blank: &'static str,
    read: fn(&str) -> Option<Value>,
    wanted: &'static str,
) -> impl IntoView {
    let (app, value, is_wrong) = (app(), setting(path), RwSignal::new(false));
    let text = move || match value.get() {
        Value::Null => String::new(),
        object @ Value::Object(_) => object.to_string(),
        value => value.to_string().replace(['[', ']'], "").replace(',', ", "),
    };
    let on_change = move |event| {
        let text = event_target_value(&event);
        let value = if text.trim().is_empty() { Some(Value::Null) } else { read(text.trim()) };
        is_wrong.set(value.is_none());
        value.into_iter().for_each(|value| app.set_setting(path, value));
    };
    view! {
        <label class="field">
            <span>{label}</span> <input placeholder=blank prop:value=text on:change=on_change />
        </label>
        <Show when=move || is_wrong.get()><Problem message=format!("`{label}` takes {wanted}") /></Show>
    }
}
