//! The second opinion: where llguidance and XGrammar differ on one schema.

use leptos::prelude::*;
use maskscope_analysis::{Comparison, Difference, SecondOpinion, Side, StepPair, Subject, TokenSample};
use maskscope_web::queries::opinion::{Compare, Subjects};

use super::{Layout, View};
use crate::state::app;
use crate::ui::{PointerLink, Problem, Prose, grouped};

pub(super) const VIEW: View = View {
    id: "opinion",
    title: "Second opinion",
    layout: Layout::Tab,
    start: |_| {},
    draw: || view! { <Opinion /> }.into_any(),
};

/// How many bytes of a text are shown on each side of the character in dispute.
const CONTEXT: usize = 60;

#[component]
fn Opinion() -> impl IntoView {
    let app = app();
    let subjects = app.watch(|| Some(Subjects));
    let chosen = app.choices.subject;
    let subject = Memo::new(move |_| {
        let subjects = subjects.value.get().unwrap_or_default();
        subjects.iter().find(|subject| subject.pointer == *chosen.read()).or(subjects.first()).cloned()
    });
    let opinion = app.watch(move || Some(Compare { subject: subject.get()?, output: app.selected.get() }));
    let option = move |Subject { label, pointer, .. }| {
        let value = pointer.clone();
        let is_chosen = move || subject.read().as_ref().is_some_and(|subject| subject.pointer == pointer);
        view! { <option value=value selected=is_chosen>{label}</option> }
    };
    let body = move || match (opinion.failure.get(), opinion.value.get()) {
        (Some(failure), _) => view! { <Problem message=failure.0 /> }.into_any(),
        (None, Some(opinion)) => report(opinion).into_any(),
        (None, None) if subjects.value.read().as_ref().is_some_and(Vec::is_empty) => {
            view! { <p class="empty">"This request has no schema to compare the engines on."</p> }.into_any()
        }
        (None, None) => view! { <p class="empty">"Loading llguidance…"</p> }.into_any(),
    };
    view! {
        <div class="toolbar" hidden=move || subject.read().is_none()>
            <span class="muted">"XGrammar against llguidance, vLLM's other backend, on"</span>
            <select aria-label="Schema to compare" on:change=move |event| chosen.set(event_target_value(&event))>
                {move || subjects.value.get().unwrap_or_default().into_iter().map(option).collect_view()}
            </select>
        </div>
        <div class="opinion" data-testid="opinion" tabindex="0" role="region" aria-label="Comparison">{body}</div>
    }
}

fn report(opinion: SecondOpinion) -> impl IntoView {
    let problems =
        [(Side::Xgrammar, opinion.xgrammar), (Side::Llguidance, opinion.llguidance)].map(|(side, engine)| {
            engine.problem.map(|problem| view! { <Problem message=format!("For {}: {problem}", side.name()) /> })
        });
    view! {
        <p><strong>{opinion.summary}</strong></p>
        {problems}
        <ul>{opinion.differences.into_iter().map(difference).collect_view()}</ul>
        {opinion.comparisons.into_iter().map(comparison).collect_view()}
    }
}

fn difference(Difference { text, span, schema_valid, message, pointer, .. }: Difference) -> impl IntoView {
    let start = text.ceil_char_boundary(span.start.saturating_sub(CONTEXT));
    let end = text.floor_char_boundary(span.end + CONTEXT);
    let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
    let before = format!("{}{}", ellipsis(start > 0), visible(&text[start..span.start]));
    let after = format!("{}{}", visible(&text[span.end..end]), ellipsis(end < text.len()));
    let disputed = if span.is_empty() { "(end)".to_owned() } else { visible(&text[span]).replace(' ', "␣") };
    let badge = schema_valid.map(|is_valid| match is_valid {
        true => view! { <span class="badge muted">"valid"</span> },
        false => view! { <span class="badge bad">"invalid"</span> },
    });
    view! {
        <li>
            <p>{badge} " " <Prose text=message /> " " <PointerLink pointer>"Show in request"</PointerLink></p>
            <pre>{before}<mark>{disputed}</mark>{after}</pre>
        </li>
    }
}

fn visible(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().collect() } else { String::from(c) }).collect()
}

fn comparison(Comparison { xgrammar, llguidance, steps, .. }: Comparison) -> impl IntoView {
    let verdicts = format!(
        "Of the output's part for this schema, XGrammar says {}, and llguidance {}.",
        xgrammar.name(),
        llguidance.name()
    );
    view! {
        <table class="table">
            <caption>{verdicts}</caption>
            <thead>
                <tr>
                    <th>"Token"</th>
                    <th>"Allowed by both"</th>
                    <th>"Only by XGrammar"</th>
                    <th>"Only by llguidance"</th>
                </tr>
            </thead>
            <tbody>{steps.into_iter().map(step).collect_view()}</tbody>
        </table>
    }
}

fn step(step: StepPair) -> impl IntoView {
    let refusal = |side: Side| view! { " " <span class="badge bad">"masked by " {side.name()}</span> };
    view! {
        <tr>
            <td>
                <code>{step.token.map_or("(end)".to_owned(), |token| token.display)}</code>
                {step.refused_by.into_iter().map(refusal).collect_view()}
            </td>
            <td>{grouped(step.shared)}</td>
            {sample(step.only_xgrammar)}
            {sample(step.only_llguidance)}
        </tr>
    }
}

fn sample(sample: TokenSample) -> impl IntoView {
    let tokens = sample.tokens.into_iter().map(|token| view! { " " <code>{token.display}</code> });
    view! { <td class:muted={sample.count == 0}>{grouped(sample.count)} {tokens.collect_view()}</td> }
}
