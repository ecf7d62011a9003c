//! What the browser keeps: this tab's case, every case that the user has edited, and preferences.

use leptos::prelude::*;
use maskscope_case::Link;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use web_sys::Storage;

use super::Written;

/// Each key holds the format's version, so that a later release can read this one's and never overwrite it.
const TAB_KEY: &str = "maskscope.v1.tab";
const DRAFT_PREFIX: &str = "maskscope.v1.draft.";
const PREFERENCE_PREFIX: &str = "maskscope.v1.preference.";

pub(super) const MOST_DRAFTS: usize = 30;

/// A case as the user left it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Saved {
    /// Set once the case has been edited, which makes it a draft.
    pub(super) id: Option<String>,
    /// When it was last edited, in milliseconds since 1970.
    pub(super) edited: u64,
    pub(super) title: String,
    pub(super) lesson: Option<String>,
    pub(super) work: Link,
    /// Whether a key was taken out of `work`.
    pub(super) is_redacted: bool,
    pub(super) written: Vec<Written>,
}

fn local() -> Option<Storage> {
    window().local_storage().ok().flatten()
}

fn session() -> Option<Storage> {
    window().session_storage().ok().flatten()
}

fn read<T: DeserializeOwned>(storage: Option<Storage>, key: &str) -> Option<T> {
    maskscope_web::json::read(&storage?.get_item(key).ok()??).ok()
}

fn write(storage: Option<Storage>, key: &str, value: &impl Serialize) -> Option<()> {
    storage?.set_item(key, &serde_json::to_string(value).ok()?).ok()
}

pub(super) fn tab() -> Option<Saved> {
    read(session(), TAB_KEY)
}

pub(super) fn draft(id: &str) -> Option<Saved> {
    read(local(), &format!("{DRAFT_PREFIX}{id}"))
}

/// The latest first.
pub(super) fn drafts() -> Vec<Saved> {
    let Some(storage) = local() else { return Vec::new() };
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
    let mut drafts: Vec<_> = keys.filter_map(|key| draft(key.strip_prefix(DRAFT_PREFIX)?)).collect();
    drafts.sort_by_key(|draft| std::cmp::Reverse(draft.edited));
    drafts
}

/// Gives `None` if the browser has no room or allows no storage.
pub(super) fn save(saved: &Saved) -> Option<()> {
    write(session(), TAB_KEY, saved).and(save_draft(saved))
}

pub(super) fn save_draft(saved: &Saved) -> Option<()> {
    saved.id.as_ref().map_or(Some(()), |id| write(local(), &format!("{DRAFT_PREFIX}{id}"), saved))
}

pub(super) fn remove_draft(id: &str) {
    local().map(|storage| storage.remove_item(&format!("{DRAFT_PREFIX}{id}")));
}

/// A setting of this browser that outlives the page. `None` is the default.
pub(crate) fn preference<T>(name: &str) -> RwSignal<Option<T>>
where
    T: Serialize + DeserializeOwned + Clone + Send + Sync + 'static,
{
    let key = format!("{PREFERENCE_PREFIX}{name}");
    let value = RwSignal::new(read(local(), &key));
    Effect::watch(move || value.get(), move |value, _, _| write(local(), &key, value), false);
    value
}
