//! The menu of files and earlier drafts.

use leptos::prelude::*;

use super::{Saved, Workbench, storage};
use crate::ui::{FileButton, Icon, IconButton, Popover, close_popover, local_time};

#[component]
pub(crate) fn Open() -> impl IntoView {
    let bench: Workbench = expect_context();
    let drafts = RwSignal::new(Vec::new());
    let refresh = move || {
        bench.save();
        drafts.set(storage::drafts());
    };
    let open = move |saved| {
        close_popover("open");
        bench.open(saved);
    };
    let blank = move |_| {
        close_popover("open");
        bench.open_blank();
    };
    let on_files = move |files| {
        close_popover("open");
        bench.open_files(files);
    };
    let row = move |draft: Saved| {
        let id = draft.id.clone().unwrap_or_default();
        let date = local_time(draft.edited);
        let parser = draft.work.server["tool_call_parser"].as_str().unwrap_or("no parser");
        let (title, note) = (draft.title.clone(), format!("{parser}, {date}"));
        let removed = draft.clone();
        let remove = move |_| {
            storage::remove_draft(&id);
            drafts.set(storage::drafts());
            let removed = removed.clone();
            bench.app.notices.offer("The draft is deleted.", "Restore it", move || {
                storage::save_draft(&removed);
            });
        };
        view! {
            <div class="row">
                <button class="grow" on:click=move |_| open(draft.clone())>
                    <strong class="clip">{title}</strong> <span>{note}</span>
                </button>
                <IconButton icon=Icon::TRASH label="Delete this draft" on_click=remove />
            </div>
        }
    };
    view! {
        <Popover id="open" title="Open" class="button quiet" on_open=refresh>
            <div class="row">
                <FileButton label="Open a file…" multiple=true on_files />
                <button class="button" on:click=blank>"New case"</button>
            </div>
            <p class="hint">
                {format!("This browser keeps the last {} cases that you edit.", storage::MOST_DRAFTS)}
            </p>
            <div class="menu" data-testid="drafts">{move || drafts.get().into_iter().map(row).collect_view()}</div>
        </Popover>
    }
}
