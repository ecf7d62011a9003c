//! Lint's findings, the most harmful first, and the marks that they and the keywords' fates leave in the editor.

mod detail;

use leptos::prelude::*;
use maskscope_analysis::lint::{Fate, Finding, Lint, Severity, extent};
use maskscope_web::queries::lint::Findings;
use maskscope_web::queries::source::Extent;

use self::detail::Detail;
use super::{Layout, View, keep_badge};
use crate::request::Mark;
use crate::state::{App, app};
use crate::ui::{Problem, Prose, counted, severity_tone};
use crate::watch::Watch;

pub(super) const VIEW: View =
    View { id: "findings", title: "Findings", layout: Layout::Tab, start, draw: || view! { <List /> }.into_any() };

/// How many more a fold shows at a time.
const PAGE: usize = 50;

#[derive(Clone, Copy)]
struct Panel {
    lint: Watch<Lint>,
    /// The code and pointer of the finding whose details are open. Until the user picks one, the first is.
    open: RwSignal<Option<Option<(String, String)>>>,
}

fn start(app: App) {
    let lint = app.watch(|| Some(Findings));
    provide_context(Panel { lint, open: RwSignal::new(None) });
    keep_badge(VIEW.id, move || {
        let serious = lint.value.read().as_ref().map_or(0, |lint| lint.findings.len() - lint.count(Severity::Note));
        if serious == 0 { String::new() } else { serious.to_string() }
    });
    app.keep_marks("findings", move || lint.value.read().as_ref().map(finding_marks).unwrap_or_default());
    app.keep_marks("fates", move || lint.value.read().as_ref().map(fate_marks).unwrap_or_default());
}

/// Notes are left out: they hold nearly everywhere, and the fates show them.
fn finding_marks(lint: &Lint) -> Vec<Mark> {
    let marked =
        lint.findings.iter().filter(|finding| finding.severity != Severity::Note && !finding.pointer.is_empty());
    let mark = |finding: &Finding| {
        let message = format!("{} {}", finding.message, finding.rule);
        Mark { extent: Extent::Key, ..Mark::new(finding.severity.name(), &finding.pointer, message) }
    };
    marked.map(mark).collect()
}

fn fate_marks(lint: &Lint) -> Vec<Mark> {
    let marks = lint.fates.iter().map(|keyword| {
        let (kind, word) = match keyword.fate {
            Fate::Enforced => ("enforced", "Enforced."),
            Fate::Narrowed => ("narrowed", "Narrowed:"),
            Fate::Ignored => ("ignored", "Ignored:"),
        };
        let message = format!("{word} {}", keyword.rule.as_deref().unwrap_or_default().replace('`', ""));
        Mark { extent: Extent::Key, ..Mark::new(kind, &keyword.pointer, message.trim_end()) }
    });
    marks.collect()
}

#[component]
fn List() -> impl IntoView {
    let Panel { lint, .. } = expect_context();
    move || {
        if let Some(failure) = lint.failure.get() {
            return view! { <div class="empty"><Problem message=failure.0 /></div> }.into_any();
        }
        let Some(lint) = lint.value.get() else {
            return view! { <p class="empty">"Looking for faults…"</p> }.into_any();
        };
        let first = lint.findings.first().filter(|finding| finding.severity != Severity::Note).map(key);
        let groups =
            lint.groups().map(|group| view! { <Group findings=group.to_vec() first=first.clone() /> }).collect_view();
        view! {
            <div class="findings-head">
                <span data-testid="findings-total" role="status">{totals(&lint)}</span>
                <span class="spacer"></span>
                {(!lint.fates.is_empty()).then(legend)}
            </div>
            <ul class="findings">{groups}</ul>
        }
        .into_any()
    }
}

fn totals(lint: &Lint) -> String {
    let counts =
        [Severity::Error, Severity::Warning, Severity::Note].map(|severity| (lint.count(severity), severity.name()));
    let present: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|&(count, noun)| counted(count, noun)).collect();
    match (counts[0].0 + counts[1].0, &present[..]) {
        (_, []) => "No findings".to_owned(),
        (0, [notes]) => format!("No errors or warnings, {notes}"),
        _ => present.join(", "),
    }
}

fn legend() -> impl IntoView {
    view! {
        <span class="findings-legend">
            "Keywords: " <span class="mark-enforced">"enforced"</span> " " <span class="mark-narrowed">"narrowed"</span> " "
            <span class="mark-ignored">"ignored"</span>
        </span>
    }
}

fn key(finding: &Finding) -> (String, String) {
    (finding.code.clone(), finding.pointer.clone())
}

/// Findings of one kind, folded behind the first. Several notes start as a single line.
#[component]
fn Group(findings: Vec<Finding>, first: Option<(String, String)>) -> impl IntoView {
    let (total, head) = (findings.len(), findings[0].clone());
    let shown = RwSignal::new(if head.severity == Severity::Note && total > 1 { 0 } else { 1 });
    let extent = extent(&findings);
    let rows = move || {
        let row = |finding: &Finding| view! { <Row finding=finding.clone() is_first=first == Some(key(finding)) /> };
        findings.iter().take(shown.get()).map(row).collect_view()
    };
    let fold = move || {
        let left = total.checked_sub(shown.get()).filter(|left| *left > 0)?;
        let (text, places) = match shown.get() {
            0 => (head.rule.clone(), extent.clone()),
            _ => (format!("The same holds in {extent} in all."), format!("{left} more")),
        };
        Some(view! {
            <li>
                <button class="findings-row" aria-expanded="false" on:click=move |_| *shown.write() += PAGE>
                    {badge(&head)} <span class="findings-message"><Prose text /></span> <span class="count">{places}</span>
                </button>
            </li>
        })
    };
    (rows, fold)
}

fn badge(finding: &Finding) -> impl IntoView + use<> {
    let tone = format!("badge {}", severity_tone(finding.severity));
    let severity = finding.severity.name();
    view! { <span class=tone title=severity><span class="visually-hidden">{severity} ": "</span>{finding.effect.name()}</span> }
}

#[component]
fn Row(finding: Finding, is_first: bool) -> impl IntoView {
    let (app, Panel { open, .. }) = (app(), expect_context());
    let (badge, code, text) = (badge(&finding), finding.code.clone(), finding.message.clone());
    let finding = StoredValue::new(finding);
    let own_key = move || finding.with_value(key);
    let is_open = Memo::new(move |_| open.read().as_ref().map_or(is_first, |open| *open == Some(own_key())));
    view! {
        <li data-testid="finding" data-code=code class:open=is_open>
            <button
                class="findings-row"
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| open.set(Some((!is_open.get()).then(own_key)))
                on:mouseenter=move |_| app.hovered.set(Some(own_key().1))
                on:mouseleave=move |_| app.hovered.set(None)
            >
                {badge} <span class="findings-message"><Prose text /></span>
            </button>
            {move || is_open.get().then(|| view! { <Detail finding=finding.get_value() /> })}
        </li>
    }
}
