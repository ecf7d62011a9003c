//! The results of live runs. A new run stands beside the earlier ones, and the browser keeps each as it arrives.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_case::Link;
use maskscope_web::queries::live::NamedText;
use serde::{Deserialize, Serialize};
use web_sys::File;

use crate::glue;
use crate::ui::{Notices, local_time};

/// Of each kind.
const MOST_RUNS: usize = 10;

/// A file crosses to the worker whole, so larger ones are for the command.
const MAX_FILE_MEGABYTES: u32 = 64;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Run {
    /// When it started, in milliseconds since 1970. This is also its id.
    pub started: u64,
    /// The case that was compared, which is blank for a file that the user opened. A suite has none.
    pub case: Option<Link>,
    /// The message that a comparison added to the case's own.
    #[serde(default)]
    pub message: String,
    /// What a suite was run with. A file that the user opened does not say.
    pub setup: Option<Setup>,
    pub file: NamedText,
}

impl Run {
    /// One that starts now.
    pub(super) fn new(case: Option<Link>, file: NamedText) -> Self {
        Self { started: js_sys::Date::now() as u64, case, message: String::new(), setup: None, file }
    }
}

/// What a run must be resumed with.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Setup {
    pub suite: Option<NamedText>,
    pub arm: String,
    pub max_tokens: String,
}

/// The runs of one kind.
#[derive(Clone, Copy, Default)]
pub(super) struct Runs {
    /// The latest first.
    all: RwSignal<Vec<Run>>,
    chosen: RwSignal<u64>,
}

/// Reads what earlier visits left.
pub(super) async fn restore(comparisons: Runs, suites: Runs) {
    let stored = glue::kept_runs().await.map(|all| js_sys::Array::from(&all)).unwrap_or_default();
    for run in stored.iter().filter_map(|json| maskscope_web::json::read::<Run>(&json.as_string()?).ok()) {
        if run.case.is_some() { comparisons.insert(run) } else { suites.insert(run) }
    }
}

pub(super) async fn read(file: &File) -> Result<NamedText, String> {
    if file.size() > f64::from(MAX_FILE_MEGABYTES << 20) {
        return Err(format!("{} is over {MAX_FILE_MEGABYTES} MB; use the `maskscope` command for it", file.name()));
    }
    Ok(NamedText { name: file.name(), text: glue::read_text(file).await? })
}

impl Runs {
    /// The one that the user chose, or else the latest.
    pub(super) fn shown(self) -> Option<Run> {
        let all = self.all.read();
        all.iter().find(|run| run.started == self.chosen.get()).or(all.first()).cloned()
    }

    /// Shows and stores a new run, or more of a known one.
    pub(super) fn keep(self, run: Run, notices: Notices) {
        let (id, json) = (run.started as f64, serde_json::to_string(&run).unwrap_or_default());
        self.chosen.set(run.started);
        self.insert(run);
        spawn_local(async move {
            if glue::keep_run(id, &json).await.is_err() {
                notices.error("this browser has no room for the result; save it to keep it past a reload");
            }
        });
    }

    fn insert(self, run: Run) {
        let mut all = self.all.write();
        all.retain(|known| known.started != run.started);
        let index = all.partition_point(|known| known.started > run.started);
        all.insert(index, run);
        if all.len() > MOST_RUNS {
            let oldest = all.remove(MOST_RUNS).started as f64;
            spawn_local(async move { drop(glue::drop_run(oldest).await) });
        }
    }

    pub(super) fn picker(self) -> AnyView {
        let ids = Memo::new(move |_| self.all.read().iter().map(|run| run.started).collect::<Vec<_>>());
        let option = move |id: u64| {
            view! { <option value=id prop:selected=move || self.chosen.get() == id>{local_time(id)}</option> }
        };
        view! {
            <label class="row" hidden=move || ids.read().is_empty()>
                <span class="muted">"Run of"</span>
                <select on:change=move |event| self.chosen.set(event_target_value(&event).parse().unwrap_or(0))>
                    {move || ids.get().into_iter().map(option).collect_view()}
                </select>
            </label>
        }
        .into_any()
    }
}
