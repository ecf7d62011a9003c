//! The live view: the editor's request, or a whole suite, on the user's own vLLM.

mod arm;
mod compare;
mod compared;
mod recorded;
mod runs;
mod state;
mod steps;
mod suite;

use leptos::prelude::*;
use leptos::task::spawn_local;
use maskscope_live::compare::Check;
use maskscope_live::{Fault, FaultKind};
use maskscope_web::queries::live::Work;
use web_sys::File;

pub(crate) use self::compare::is_comparison;
use self::state::{Activity, Field, Live};
use super::{Layout, View};
use crate::state::{App, app};
use crate::ui::{Icon, Prose};
use crate::work::storage::preference;

pub(super) const VIEW: View = View { id: "live", title: "Live", layout: Layout::Wide(take_files), start, draw };

fn start(app: App) {
    let live = Live::default();
    provide_context(live);
    // This is the address as the client cleaned it, so it holds no password.
    let remembered = preference::<String>("live-url");
    live.url.set(remembered.get_untracked().unwrap_or_default());
    Effect::new(move || {
        if let Some(server) = live.server() {
            remembered.set(Some(server.url));
        }
    });
    let is_open = Memo::new(move |was_open| was_open == Some(&true) || *app.view.read() == VIEW.id);
    Effect::new(move || {
        if is_open.get() {
            spawn_local(runs::restore(live.comparisons, live.suites));
        }
    });
}

fn take_files(app: App, mut files: Vec<File>) {
    let live: Live = expect_context();
    let open = if live.shows_suite.get_untracked() { suite::open_results } else { compare::open };
    open(app, live, files.remove(0));
}

fn draw() -> AnyView {
    let live: Live = expect_context();
    let mode = move |title: &'static str, is_suite: bool| {
        let is_pressed = move || (live.shows_suite.get() == is_suite).to_string();
        view! { <button aria-pressed=is_pressed on:click=move |_| live.shows_suite.set(is_suite)>{title}</button> }
    };
    let body = move || {
        let draw = if live.shows_suite.get() { suite::draw } else { compare::draw };
        untrack(|| draw(app(), live))
    };
    view! {
        <div class="live" tabindex="-1" data-testid="live" data-running=move || live.is_busy().to_string()>
            {connection(app(), live)}
            <div class="segmented" role="group" aria-label="What to run">
                {mode("Compare this request", false)} {mode("Evaluate a suite", true)}
            </div>
            {body}
        </div>
    }
    .into_any()
}

fn connection(app: App, live: Live) -> AnyView {
    let connect = move || live.start(app, Activity::Connecting, Ok(Work::Connect), None);
    let server = move || {
        let server = live.server()?;
        let option = |model: maskscope_live::Model| {
            let is_chosen = *live.model.read_untracked() == model.id;
            view! { <option selected=is_chosen value=model.id.clone()>{model.id.clone()}</option> }
        };
        let version = format!("vLLM {}", server.version.as_deref().unwrap_or("of unknown version"));
        Some(view! {
            <div class="live-row" data-testid="live-server">
                {badge("good", Icon::CHECK, version)}
                <select aria-label="Model" on:change=move |event| live.model.set(event_target_value(&event))>
                    {server.models.into_iter().map(option).collect_view()}
                </select>
            </div>
        })
    };
    let tokenizer = move || {
        let (check, better) = live.tokenizer_check(app)?;
        let offer = better.map(|name| button(format!("Use {name}"), move || app.tokenizer.choose(name.clone())));
        Some(view! { <div class="live-row">{check_line(&check)} {offer}</div> })
    };
    let on_submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        connect();
    };
    view! {
        <form class="live-fields" on:submit=on_submit>
            {field("Server", "live-url", "http://localhost:8000", live.url)}
            {field("Key (kept in memory only)", "live-key secret", "none", live.key)}
            {field("Time-out, s", "", "300", live.timeout)}
            <button class="button" disabled=move || live.is_busy()>"Connect"</button>
        </form>
        <div class="live-row" hidden=move || live.server().is_none()>{server} {tokenizer}</div>
    }
    .into_any()
}

fn field(label: &'static str, class: &'static str, placeholder: &'static str, value: Field) -> AnyView {
    view! {
        <label class="field">
            <span>{label}</span>
            <input
                class=class
                placeholder=placeholder
                autocomplete="off"
                spellcheck="false"
                prop:value=move || value.get()
                on:input=move |event| value.set(event_target_value(&event))
            />
        </label>
    }
    .into_any()
}

fn button(label: impl Into<String>, run: impl Fn() + 'static) -> AnyView {
    fn draw(label: String, run: Box<dyn Fn()>) -> AnyView {
        view! { <button class="button" type="button" on:click=move |_| run()>{label}</button> }.into_any()
    }
    draw(label.into(), Box::new(run))
}

/// The fields of one kind of work, the buttons that start and cancel it, and what went wrong last.
fn controls(live: Live, label: &'static str, fields: Vec<AnyView>, run: Box<dyn Fn()>) -> AnyView {
    let on_submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        run();
    };
    view! {
        <form class="live-fields" on:submit=on_submit>
            {fields}
            <button class="button primary" disabled=move || live.is_busy()>{label}</button>
            <button class="button" type="button" disabled=move || !live.is_busy() on:click=move |_| live.is_cancelled.set_value(true)>
                "Cancel"
            </button>
        </form>
        <div role="status" data-testid="live-fault">{move || live.fault.read().as_ref().map(fault_box)}</div>
    }
    .into_any()
}

fn fault_box(fault: &Fault) -> AnyView {
    let tone = if fault.kind == FaultKind::Cancelled { "live-note muted" } else { "live-note bad" };
    view! { <div class=tone><strong>{prose(&fault.message)}</strong> {prose(&fault.cure)}</div> }.into_any()
}

fn check_line(check: &Check) -> AnyView {
    let (tone, icon) = match check.holds {
        Some(true) => ("good", Icon::CHECK),
        Some(false) => ("warn", Icon::WARNING),
        None => ("muted", Icon::DASH),
    };
    let details = (!check.details.is_empty()).then(|| raw_text(check.details.join("\n")));
    view! {
        <div class="live-check" data-testid="live-check" data-tone=tone>
            <span class=tone>{icon.view()}</span>
            <div>{prose(&check.message)} {details}</div>
        </div>
    }
    .into_any()
}

fn badge(tone: &str, icon: Icon, text: impl Into<String>) -> AnyView {
    view! { <span class=format!("badge {tone}")>{icon.view()} {text.into()}</span> }.into_any()
}

fn prose(text: &str) -> AnyView {
    view! { <p><Prose text=text /></p> }.into_any()
}

fn raw_text(text: String) -> AnyView {
    view! { <pre class="live-text" tabindex="0">{text}</pre> }.into_any()
}

fn table(class: &'static str, headings: &[&str], rows: Vec<AnyView>) -> AnyView {
    let headings = headings.iter().map(|heading| view! { <th scope="col">{heading.to_string()}</th> }).collect_view();
    view! {
        <div class="live-scroll" tabindex="0">
            <table class=format!("table {class}")><thead><tr>{headings}</tr></thead><tbody>{rows}</tbody></table>
        </div>
    }
    .into_any()
}

fn row(class: &'static str, cells: Vec<AnyView>) -> AnyView {
    view! { <tr class=class>{cells.into_iter().map(|cell| view! { <td>{cell}</td> }).collect_view()}</tr> }.into_any()
}
