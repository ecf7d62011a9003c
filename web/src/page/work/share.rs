//! The ways out of the page: a link, an incident report, a bug report and a case file.

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_web::queries::incident::Report;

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
                {item("Copy incident report", "The cause, the fix and a link, without the messages.", |bench| copy_incident(bench, false))}
                {item("Copy incident report with messages", "The same, and the link holds the conversation.", |bench| copy_incident(bench, true))}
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
    let link = bench.shared_link();
    let url = link.url(&page()).map_err(|error| error.to_string())?;
    let message = if link.redacted() == link { "Link copied." } else { "Link copied, without the key in your text." };
    bench.app.notices.copy(url, message);
    Ok(())
}

fn copy_incident(bench: Workbench, with_messages: bool) -> Result<(), String> {
    let report = bench.app.engine.ask(Report { link: bench.shared_link(), page: page(), with_messages });
    spawn_local(async move {
        match report.await {
            Ok(report) => bench.app.notices.copy(report, "Incident report copied."),
            Err(failure) => bench.app.notices.error(&format!("there is no report: {}", failure.0)),
        }
    });
    Ok(())
}

fn copy_report(bench: Workbench) -> Result<(), String> {
    let app = bench.app;
    let summary = app.overview.get().map(|overview| overview.summary);
    let refusal = app.trace.get().and_then(|trace| Some(trace.explanation.as_ref()?.message.clone()));
    let found: Vec<_> = summary.into_iter().chain(refusal).filter(|_| !app.is_stale()).collect();
    app.notices.copy(bench.shared_link().bug_report(&page(), &found.join("\n")), "Bug report copied.");
    Ok(())
}

fn download(bench: Workbench) -> Result<(), String> {
    let document = bench.shared_link().redacted().document();
    let mut case =
        document.map_err(|error| format!("a case file needs a request that can be read: {error}"))?.into_case();
    case.about = bench.app.lesson();
    glue::save_file("case.json", "application/json", &format!("{:#}\n", case.to_json()));
    Ok(())
}
