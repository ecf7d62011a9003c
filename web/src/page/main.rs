//! The Maskscope page. It draws what the workers answer, and holds no grammar logic.
//!
//! The worker that makes the masks is this same binary, so that the code which both need is downloaded once.

#![expect(unreachable_pub, reason = "`#[component]` writes `pub` builders, and a binary exports nothing")]

mod engine;
mod fix;
mod glue;
mod header;
mod mask;
mod output;
mod request;
mod state;
mod summary;
mod tokenizer;
mod ui;
mod views;
mod watch;
mod work;

use leptos::prelude::*;

use crate::state::App;
use crate::ui::{NoticeBar, Split, Splitter};
use crate::work::Workbench;

fn main() {
    if web_sys::window().is_none() {
        return maskscope_web::worker::run_masks();
    }
    console_error_panic_hook::set_once();
    leptos::mount::mount_to_body(Page);
}

#[component]
fn Page() -> impl IntoView {
    let app = App::new();
    provide_context(app);
    let bench = Workbench::start(app);
    provide_context(bench);
    provide_context(output::Writer::new(app, bench.history));
    app.tokenizer.keep_loaded();
    app.keep_analysed();
    views::start(app);

    let is_busy = move || {
        app.engine.is_busy()
            || app.tokenizer.is_working()
            || (app.reading.read().is_none() && app.failure.read().is_none())
    };
    let wide = Memo::new(move |_| views::open_wide_view(app));
    let on_drop = ui::on_dropped_files(move |files| bench.open_files(files));
    view! {
        <div
            class="page"
            class:stale=move || app.is_stale()
            class:has-wide=move || wide.read().is_some()
            data-testid="page"
            data-busy=move || is_busy().to_string()
            data-revision=move || app.revision.get()
            on:dragover=|event| event.prevent_default()
            on:drop=on_drop
        >
            <header::Header />
            <main>
                <summary::Summary />
                <div class="workspace">
                    <request::RequestPane />
                    <Splitter split=Split::REQUEST />
                    {move || match wide.get() {
                        Some(id) => views::wide_view(id),
                        None => view! { <Stepper /> }.into_any(),
                    }}
                </div>
            </main>
            <NoticeBar notices=app.notices />
        </div>
    }
}

#[component]
fn Stepper() -> impl IntoView {
    let is_large = RwSignal::new(false);
    view! {
        <div class="middle" class:enlarged=is_large>
            <output::OutputPane />
            <Splitter split=Split::OUTPUT />
            <views::Panel is_large />
        </div>
        <Splitter split=Split::MASK />
        <mask::MaskPane />
    }
}
