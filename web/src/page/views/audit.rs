//! What the settings would do to the traffic in a log. The log is read in the browser, and goes nowhere.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_audit::{Change, Class, Example, Group, Report, Unread};
use maskscope_web::queries::Failure;
use maskscope_web::queries::audit::{Poll, Start};
use serde_json::Value;
use web_sys::{File, Url};

use super::{Layout, View};
use crate::state::{App, app};
use crate::ui::{FileButton, Problem, Prose, counted, grouped};
use crate::work::Workbench;

pub(super) const VIEW: View = View {
    id: "audit",
    title: "Audit",
    layout: Layout::Wide(|_, files| expect_context::<Audit>().open(&files)),
    start,
    draw: || view! { <Page /> }.into_any(),
};

const POLL_EVERY: Duration = Duration::from_millis(100);
/// The command has the rest.
const MOST_ROWS: usize = 100;

#[derive(Clone, Copy, Default)]
struct Audit {
    /// Each log's name and object URL, and their size in all.
    logs: RwSignal<(Vec<(String, String)>, f64)>,
    /// The settings to compare with.
    before: RwSignal<Option<Value>>,
    /// The bytes read so far, while an audit runs.
    progress: RwSignal<Option<u64>>,
    /// The last report stays until the next is whole.
    report: RwSignal<Option<Report>>,
    failure: RwSignal<Option<Failure>>,
}

impl Audit {
    fn open(self, files: &[File]) {
        let named = files.iter().map(|file| (file.name(), Url::create_object_url_with_blob(file).unwrap_or_default()));
        self.logs.set((named.collect(), files.iter().map(|file| file.size()).sum()));
    }
}

/// Audits again whenever the logs or the settings differ from those last audited, while the view is open.
fn start(app: App) {
    let audit = Audit::default();
    provide_context(audit);
    let asked = Memo::new(move |last: Option<&(_, _, _)>| match last {
        Some(last) if *app.view.read() != VIEW.id => last.clone(),
        _ => {
            app.view.track();
            (audit.logs.get().0, app.server.get(), audit.before.get())
        }
    });
    let turn = StoredValue::new(0);
    Effect::new(move || {
        let (files, server, before) = asked.get();
        if files.is_empty() {
            return;
        }
        *turn.write_value() += 1;
        let own = turn.get_value();
        audit.progress.set(Some(0));
        spawn_local(async move {
            let result = follow(app, audit, Start { files, server, before }, move || turn.get_value() == own).await;
            let Some(result) = result.transpose().filter(|_| turn.get_value() == own) else { return };
            audit.progress.set(None);
            audit.failure.set(result.map(|report| audit.report.set(Some(report))).err());
        });
    });
}

/// `None` once a later audit has taken its place.
async fn follow(app: App, audit: Audit, start: Start, is_latest: impl Fn() -> bool) -> Result<Option<Report>, Failure> {
    app.engine.ask(start).await?;
    while is_latest() {
        let progress = app.engine.ask(Poll).await?;
        if progress.result.is_some() {
            return progress.result.transpose();
        }
        audit.progress.set(Some(progress.bytes));
        gloo_timers::future::sleep(POLL_EVERY).await;
    }
    Ok(None)
}

#[component]
fn Page() -> impl IntoView {
    let (app, audit) = (app(), expect_context::<Audit>());
    let on_files = move |files: Vec<File>| audit.open(&files);
    let is_outdated =
        move || audit.report.read().is_some() && (audit.progress.read().is_some() || audit.failure.read().is_some());
    let names = move || audit.logs.read().0.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    let is_compared = move || audit.before.read().is_some();
    let compare = move |_| audit.before.set((!is_compared()).then(|| app.server.get()));
    let body = move || audit.report.get().map_or_else(invitation, draw);
    view! {
        <div class="audit" class:outdated=is_outdated tabindex="0" data-testid="audit" data-running=move || audit.progress.read().is_some().to_string()>
            <div class="row">
                <FileButton label="Open a log…" multiple=true on_files />
                <span class="grow clip muted">{names}</span>
                <button
                    class="button"
                    hidden=move || audit.report.read().is_none()
                    title="Remember these settings, then choose others to see what changes"
                    on:click=compare
                >
                    {move || if is_compared() { "Stop comparing" } else { "Compare from here" }}
                </button>
            </div>
            {move || audit.progress.get().map(|bytes| view! { <progress aria-label="Share of the log read" max=audit.logs.read().1 value=bytes></progress> })}
            <div role="alert">{move || audit.failure.get().map(|failure| view! { <Problem message=failure.0 /> })}</div>
            <p class="warn" hidden=move || !is_outdated()>"Below is the last audit that finished, not that of these logs and settings."</p>
            {body}
        </div>
    }
}

fn invitation() -> AnyView {
    view! {
        <p class="empty">
            "Open a log of requests and replies, to see how many replies are broken, how many these server settings "
            "would prevent, and how many sound ones they would block. It can be from LiteLLM, OpenTelemetry or a "
            "batch, or have a request and a response on each line, plain or gzipped. It stays in your browser."
        </p>
    }
    .into_any()
}

fn tone(class: Class) -> &'static str {
    match class {
        Class::ValidButBlocked => "bad",
        Class::NotPrevented => "warn",
        Class::Prevented => "accent",
        Class::Sound => "good",
    }
}

fn draw(report: Report) -> AnyView {
    let (totals, settings) = (report.totals, report.settings());
    let judged = totals.judged();
    let share = move |class| 100.0 * totals.of(class) as f64 / judged.max(1) as f64;
    let segment = |class| view! { <span class=tone(class) hidden={totals.of(class) == 0} style=format!("flex:{}", share(class))></span> };
    let total = |class: Class| {
        view! {
            <li class=if totals.of(class) == 0 { "muted" } else { tone(class) } data-testid=class.name()>
                <strong>{grouped(totals.of(class))}</strong> " " <small>{format!("{:.1}%", share(class))}</small> <p>{class.label()}</p>
            </li>
        }
    };
    let unread = (report.unread_lines > 0).then(|| {
        let reason = |Unread { reason, count, lines, .. }| {
            let first = lines.first().map(|line| format!(", first at {line}")).unwrap_or_default();
            view! { <p><Prose text=format!("{}{first}: {reason}.", counted(count, "line")) /></p> }
        };
        view! {
            <section data-testid="unread">
                <h3 class="warn">{format!("{} not judged", counted(report.unread_lines, "line"))}</h3>
                {report.unread.into_iter().take(MOST_ROWS).map(reason).collect_view()}
            </section>
        }
    });
    if judged == 0 {
        return view! { <Problem message=format!("no line could be judged under {settings}") /> {unread} }.into_any();
    }
    view! {
        <h2>{format!("{} under {settings}", counted(judged, "exchange"))}</h2>
        <div class="audit-bar" aria-hidden="true">{Class::ALL.map(segment)}</div>
        <ul class="audit-totals">{Class::ALL.map(total)}</ul>
        {report.change.map(change)} {unread} {table("By tool and cause", report.groups)}
    }
    .into_any()
}

fn change(change: Change) -> AnyView {
    let [introduced, removed, unchanged] = [change.introduced, change.removed, change.unchanged].map(grouped);
    let text = format!(
        "Since {}: harm introduced {introduced}, harm removed {removed}, unchanged {unchanged}.",
        change.settings()
    );
    view! { <p data-testid="change"><strong>{text}</strong></p> {table("What changed", change.groups)} }.into_any()
}

fn table(title: &'static str, groups: Vec<Group>) -> Option<AnyView> {
    let bench: Workbench = expect_context();
    let row = move |Group { class, tool, cause, count, examples, .. }| {
        let message =
            examples.first().map(|example| view! { <p class="muted"><Prose text=example.message.clone() /></p> });
        let example = move |Example { line, case, .. }| {
            let open = move |_| _ = untrack(|| bench.paste(&case.to_string(), true));
            view! { <button class="link" title=format!("Open {line} as a case") on:click=open>{format!("line {}", grouped(line.number))}</button> " " }
        };
        view! {
            <tr>
                <td><span class=format!("badge {}", tone(class))>{grouped(count)}</span></td>
                <td>{tool.map(|tool| view! { <code>{tool}</code> " " })} {class.label()} {cause.map(|cause| format!(": {}", cause.replace(['_', '-'], " ")))} {message}</td>
                <td>{examples.into_iter().map(example).collect_view()}</td>
            </tr>
        }
    };
    let rest = groups.len().checked_sub(MOST_ROWS).filter(|rest| *rest > 0);
    (!groups.is_empty()).then(|| {
        view! {
            <table class="table">
                <thead><tr><th scope="col">"Replies"</th> <th scope="col">{title}</th> <th scope="col">"Examples"</th></tr></thead>
                <tbody>{groups.into_iter().take(MOST_ROWS).map(row).collect_view()}</tbody>
            </table>
            {rest.map(|rest| view! { <p class="hint">"And " {grouped(rest)} " more, which " <code>"maskscope audit"</code> " lists."</p> })}
        }
        .into_any()
    })
}
