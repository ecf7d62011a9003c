//! What the client gets for the selected output: whole and streamed, side by side, and delta by delta.

use std::ops::Range;

use leptos::prelude::*;
use maskscope_case::Observation;
use maskscope_web::queries::reply::{Column, DeltaView, Field, Parse, Piece, ReplyView, StrikeView};

use super::{Layout, View};
use crate::state::{App, app};
use crate::ui::{Prose, counted, sentence};

pub(crate) const VIEW: View =
    View { id: "reply", title: "Reply", layout: Layout::Tab, start: |_| {}, draw: || view! { <Reply /> }.into_any() };

/// How many deltas are drawn at a time.
const WINDOW: usize = 200;

#[component]
fn Reply() -> impl IntoView {
    let app = app();
    let reply = app.watch(move || app.trace.read().as_ref().map(|_| Parse(app.selected.get())));
    let body = move || match (reply.failure.get(), reply.value.get()) {
        (Some(failure), _) => view! { <p class="empty"><Prose text=sentence(&failure.0) /></p> }.into_any(),
        (None, None) => view! { <p class="empty">"What the client gets for an output appears here."</p> }.into_any(),
        (None, Some(reply)) => draw(app, reply),
    };
    (controls(app), body)
}

fn draw(app: App, ReplyView { mut columns, strikes, deltas, assumed }: ReplyView) -> AnyView {
    // A pasted reply that is one of the two has nothing to add.
    let texts = |column: &Column| {
        let text = |field: &Field| field.pieces.iter().map(|piece| &*piece.text).collect::<String>();
        column.fields.iter().map(|field| (field.label.clone(), text(field))).collect::<Vec<_>>()
    };
    if let [whole, streamed, pasted] = &columns[..]
        && [texts(whole), texts(streamed)].contains(&texts(pasted))
    {
        columns.pop();
    }
    view! {
        <div class="reply" data-testid="reply">
            <div class="reply-columns">{columns.into_iter().map(|each| column(app, each)).collect_view()}</div>
            <ul class="remarks">{strikes.into_iter().map(|each| strike(app, each)).collect_view()}</ul>
            {stream(app, deltas)}
            {assumed.into_iter().map(|text| view! { <p class="hint"><Prose text /></p> }).collect_view()}
        </div>
    }
    .into_any()
}

/// How the selected output is streamed, and how it ends.
fn controls(app: App) -> AnyView {
    let output = Memo::new(move |_| {
        let outputs = app.outputs.read();
        outputs
            .get(app.selected.get())
            .map(|each| (each.chunks.clone(), each.finish_reason.clone()))
            .unwrap_or_default()
    });
    let change = move |edit: &dyn Fn(&mut Observation)| {
        app.outputs.write().get_mut(app.selected.get_untracked()).into_iter().for_each(edit);
    };
    // What is typed stays as it is for as long as it means the output's sizes.
    let typed = StoredValue::new(String::new());
    let chunks = move || match (typed.get_value(), &output.read().0) {
        (text, sizes) if read_sizes(&text).as_ref() == Some(sizes) => text,
        (_, sizes) => sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", "),
    };
    let on_chunks = move |event| {
        typed.set_value(event_target_value(&event));
        if let Some(sizes) = read_sizes(&typed.get_value()) {
            change(&|output| output.chunks.clone_from(&sizes));
        }
    };
    let check_chunks = move |event| {
        if read_sizes(&event_target_value(&event)).is_none() {
            app.notices.error("a chunk's size is a whole number above 0; give one, or several with commas between");
        }
    };
    let on_cut = move |event| {
        change(&|output| output.finish_reason = event_target_checked(&event).then(|| "length".to_owned()));
    };
    view! {
        <div class="toolbar reply-tools">
            <label class="row" title="One size, or several with commas between. The last repeats.">
                "Tokens in a chunk" <input placeholder="1" prop:value=chunks on:input=on_chunks on:change=check_chunks />
            </label>
            <label class="row">
                <input type="checkbox" prop:checked=move || output.read().1.as_deref() == Some("length") on:change=on_cut />
                "Cut off by the token limit"
            </label>
        </div>
    }
    .into_any()
}

fn read_sizes(text: &str) -> Option<Vec<usize>> {
    let sizes = text.split([',', ' ']).filter(|size| !size.is_empty());
    sizes.map(|size| size.parse().ok().filter(|size| *size > 0)).collect()
}

/// Text that lights its tokens in the strip, and is lit by them. A click steps to the first.
fn tied(app: App, class: String, tokens: Range<usize>, content: AnyView) -> AnyView {
    let Range { start, end } = tokens;
    let is_lit = move || app.hovered_tokens.with(|lit| lit.start < end && start < lit.end && start < end);
    view! {
        <span
            class=class
            class:lit=is_lit
            on:mouseenter=move |_| app.hovered_tokens.set(start..end)
            on:mouseleave=move |_| app.hovered_tokens.set(0..0)
            on:click=move |_| (start..end).take(1).for_each(|step| app.step.set(Some(step)))
        >
            {content}
        </span>
    }
    .into_any()
}

fn strike(app: App, StrikeView { code, does_harm, scope, text, tokens }: StrikeView) -> AnyView {
    let content = view! { <Prose text /> " " <code class="muted">{code.clone()}</code> }.into_any();
    let text = tied(app, String::new(), tokens, content);
    view! {
        <li data-code=code><span class=if does_harm { "badge bad" } else { "badge muted" }>{scope}</span> {text}</li>
    }
    .into_any()
}

fn column(app: App, Column { title, fields, fates }: Column) -> AnyView {
    let piece = move |class: String, Piece { text, tokens }| tied(app, class, tokens, text.into_any());
    let field = move |Field { label, pieces, differs }| {
        view! {
            <dt class:differs=differs>{label} {differs.then_some(" ≠")}</dt>
            <dd>{pieces.into_iter().map(|each| piece(String::new(), each)).collect_view()}</dd>
        }
    };
    let source = (!fates.is_empty()).then(|| {
        let stretch = |(fate, each): (String, Piece)| view! { <span title=fate.clone()>{piece(format!("fate-{fate}"), each)}</span> };
        view! { <details><summary>"Where each byte went"</summary> <pre>{fates.into_iter().map(stretch).collect_view()}</pre></details> }
    });
    view! {
        <section data-testid=title.to_lowercase()>
            <h3>{title.clone()}</h3> <dl>{fields.into_iter().map(field).collect_view()}</dl> {source}
        </section>
    }
    .into_any()
}

/// The deltas around the stepper's token. Those that it has not reached are outlined.
fn stream(app: App, deltas: Vec<DeltaView>) -> AnyView {
    let (count, deltas) = (deltas.len(), StoredValue::new(deltas));
    let sent = Memo::new(move |_| {
        let is_last = |step: &usize| app.trace.read().as_ref().is_some_and(|trace| step + 1 == trace.steps.len());
        let step = app.at.get().map(|at| at.step).filter(|step| !is_last(step));
        step.map_or(count, |step| deltas.read_value().partition_point(|delta| delta.tokens.start <= step))
    });
    let first = Memo::new(move |_| sent.get().saturating_sub(1) / WINDOW * WINDOW);
    let chip = move |(index, DeltaView { tokens, parts }): (usize, DeltaView)| {
        let part = |(label, text): (String, String)| {
            view! { <span class=format!("fate-{label}") title=label>{text.replace(' ', "␣").replace('\n', "⏎")}</span> }
        };
        let content = tied(app, "token".to_owned(), tokens, parts.into_iter().map(part).collect_view().into_any());
        view! { <li class:later={move || index >= sent.get()}>{content}</li> }
    };
    let chips =
        move || deltas.read_value().iter().cloned().enumerate().skip(first.get()).take(WINDOW).map(chip).collect_view();
    view! {
        <h3>"Deltas " <span class="hint" data-testid="sent">{move || format!("{} of {} sent by this step", sent.get(), counted(count, "delta"))}</span></h3>
        <ol class="reply-deltas" data-testid="deltas">{chips}</ol>
    }
    .into_any()
}
