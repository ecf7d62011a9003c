//! The ways out of the page: a link, a bug report and a case file.

use leptos::prelude::*;

use super::Workbench;
use crate::glue;
use crate::ui::{Popover, close_popover};

#[component]
pub(crate) fn Share() -> impl IntoView {
    let bench: Workbench = expect_context();
    let item = move |title: &'static str, note: &'static str, action: fn(Workbench) -> Result<(), String>| {
        let on_click = move |_| {
            close_popover("share");
            if let Err(message) = action(bench) {
                bench.app.notices.error(&message);
            }
        };
        view! { <button on:click=on_click><strong>{title}</strong> <span>{note}</span></button> }
    };
    view! {
        <Popover id="share" title="Share" class="button primary">
            <div class="menu">
                {item("Copy link", "The case, this step and this view. Nothing is uploaded.", copy_link)}
                {item("Copy as bug report", "Markdown with the link and a curl command.", copy_report)}
                {item("Download case file", "JSON for this page and the maskscope command.", download)}
            </div>
        </Popover>
    }
}

fn page() -> String {
    window().location().href().unwrap_or_default()
}

fn copy_link(bench: Workbench) -> Result<(), String> {
    let link = bench.permalink();
    let url = link.url(&page()).map_err(|error| error.to_string())?;
    let message = if link.redacted() == link { "Link copied." } else { "Link copied, without the key in your text." };
    bench.app.notices.copy(url, message);
    Ok(())
}

fn copy_report(bench: Workbench) -> Result<(), String> {
    let app = bench.app;
    let summary = app.overview.get().map(|overview| overview.summary);
    let refusal = app.trace.get().and_then(|trace| Some(trace.explanation.as_ref()?.message.clone()));
    let found: Vec<_> = summary.into_iter().chain(refusal).filter(|_| !app.is_stale()).collect();
    app.notices.copy(bench.permalink().bug_report(&page(), &found.join("\n")), "Bug report copied.");
    Ok(())
}

fn download(bench: Workbench) -> Result<(), String> {
    let document = bench.permalink().redacted().document();
    let mut case =
        document.map_err(|error| format!("a case file needs a request that can be read: {error}"))?.into_case();
    case.about = bench.app.lesson.get();
    glue::save_file("case.json", "application/json", &format!("{:#}\n", case.to_json()));
    Ok(())
}
