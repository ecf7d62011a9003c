//! The output as tokens. A long output is drawn a window at a time.

use leptos::html::Div;
use leptos::prelude::*;
use maskscope_analysis::Gate;
use maskscope_web::queries::step::{self, StripToken};

use crate::glue;
use crate::state::{App, app};
use crate::ui::{counted, grouped};

const WINDOW: usize = 400;
/// Tokens drawn on each side of the window, so that the current one always has neighbours.
const MARGIN: usize = 50;

#[component]
pub(super) fn Strip() -> impl IntoView {
    let app = app();
    let step = Memo::new(move |_| app.at.get().map(|at| at.step));
    let window = Memo::new(move |_| {
        let start = step.get().unwrap_or(0) / WINDOW * WINDOW;
        start.saturating_sub(MARGIN)..start + WINDOW + MARGIN
    });
    let tokens = app.watch(move || {
        app.trace.read().as_ref().map(|_| step::Strip { output: app.selected.get(), range: window.get() })
    });
    let shape = Memo::new(move |_| {
        app.trace.read().as_ref().map_or((0, 0), |trace| (trace.token_ids.len(), trace.steps.len()))
    });
    let list = NodeRef::<Div>::new();
    Effect::new(move || {
        step.track();
        tokens.value.track();
        list.get().inspect(|list| glue::keep_in_view(list, "[aria-selected=true]"));
    });
    let is_current = Selector::new(move || step.get());
    let chips = {
        let is_current = is_current.clone();
        move |token: StripToken| chip(app, token, is_current.clone())
    };
    let before = move || {
        let start = window.get().start;
        (start > 0).then(|| gap(app, counted(start, "earlier token"), start - 1))
    };
    let after = move || {
        let ((length, steps), end, is_current) = (shape.get(), window.get().end, is_current.clone());
        if end < length {
            return gap(app, counted(length - end, "more token"), end);
        }
        let caret = view! {
            <span
                class="token next"
                role="option"
                id=format!("token-{length}")
                aria-selected=move || is_current.selected(&Some(length)).to_string()
                on:click=move |_| app.step.set(None)
            >
                "next"
            </span>
        };
        (steps > length).then_some(caret).into_any()
    };
    let is_drawn = move |step: &usize| {
        let tokens = tokens.value.read();
        tokens.iter().flatten().any(|token| token.index == *step) || *step == shape.get().0
    };
    view! {
        <div
            class="strip"
            role="listbox"
            tabindex="0"
            aria-label="The output's tokens"
            aria-orientation="horizontal"
            aria-activedescendant=move || step.get().filter(is_drawn).map(|step| format!("token-{step}"))
            data-testid="strip"
            node_ref=list
            on:mouseleave=move |_| {
                app.hovered.set(None);
                app.hovered_part.set(None);
                app.hovered_tokens.set(0..0);
            }
        >
            {before}
            <For
                each=move || tokens.value.get().unwrap_or_default()
                key=|token| (token.index, token.token.display.clone(), token.token.id, token.origin.clone().map(|origin| (origin.label, origin.pointer)))
                children=chips
            />
            {after}
        </div>
    }
}

fn gap(app: App, text: String, step: usize) -> AnyView {
    view! { <span class="token gap" role="option" aria-selected="false" on:click=move |_| app.step.set(Some(step))>{text}</span> }
        .into_any()
}

/// What the trace says of one token.
#[derive(Clone, Copy, Default, PartialEq)]
struct Standing {
    /// `None` past the refusal, where there are no more steps.
    allowed: Option<u32>,
    is_forced: bool,
    is_refused: bool,
    is_unreached: bool,
    starts_grammar: bool,
}

fn chip(app: App, StripToken { index, token, origin }: StripToken, is_current: Selector<Option<usize>>) -> AnyView {
    let standing = Memo::new(move |_| {
        let Some(trace) = app.trace.get() else { return Standing::default() };
        let step = trace.steps.get(index);
        Standing {
            allowed: step.map(|step| step.allowed),
            is_forced: step.is_some_and(|step| step.forced),
            is_refused: trace.refused_step() == Some(index),
            is_unreached: step.is_none() && !trace.steps.is_empty(),
            starts_grammar: trace.gate == Some(Gate::StartsAt(index)),
        }
    });
    let (label, pointer) = origin.map(|origin| (origin.label.replace('`', ""), origin.pointer)).unzip();
    let pointer = StoredValue::new(pointer.flatten());
    let part = StoredValue::new(label.clone().filter(|_| pointer.read_value().is_none()));
    let is_part_lit = move || part.read_value().is_some() && *part.read_value() == *app.hovered_part.read();
    let title = move || {
        let Standing { allowed, is_forced, is_refused, starts_grammar, .. } = standing.get();
        let facts = [
            Some(format!("token {}", token.id.0)),
            is_refused.then(|| "refused".to_owned()),
            label.clone(),
            allowed.map(|allowed| format!("{} allowed here", grouped(allowed))),
            is_forced.then(|| "forced".to_owned()),
            starts_grammar.then(|| "the grammar starts here".to_owned()),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    };
    let line_break = token.bytes.ends_with(b"\n").then(|| view! { <span class="line-break"></span> });
    view! {
        <span
            class="token"
            class:forced=move || standing.get().is_forced
            class:refused=move || standing.get().is_refused
            class:unreached=move || standing.get().is_unreached
            class:gate=move || standing.get().starts_grammar
            class:lit=move || is_part_lit() || app.hovered_tokens.read().contains(&index) || pointer.read_value().as_deref().is_some_and(|pointer| app.is_lit(pointer))
            role="option"
            id=format!("token-{index}")
            title=title
            aria-selected=move || is_current.selected(&Some(index)).to_string()
            on:click=move |_| app.step.set(Some(index))
            on:mouseenter=move |_| {
                app.hovered.set(pointer.get_value());
                app.hovered_part.set(part.get_value());
                app.hovered_tokens.set(index..index + 1);
            }
        >
            {token.display}
        </span>
        {line_break}
    }
    .into_any()
}
