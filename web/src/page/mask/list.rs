//! The tokens at the current step. Only the rows near the scroll position exist, whatever the vocabulary's size.

use leptos::html::Div;
use leptos::prelude::*;
use maskscope_analysis::{Show as Shown, TokenId, TokenQuery, TokenRow};
use maskscope_web::queries::step::{Extension, Tokens};
use web_sys::{KeyboardEvent, MouseEvent};

use super::Filter;
use crate::glue;
use crate::output::Writer;
use crate::state::app;
use crate::ui::{Icon, counted};

/// In pixels, as in `mask.css`.
const ROW_HEIGHT: usize = 24;
/// Once the user scrolls, this many rows are drawn beyond each edge. Until then none are, which keeps a step quick.
const MARGIN: usize = 24;
/// The window moves by this many rows at a time.
const STRIDE: usize = 4;

const SHOWN: [(Shown, &str); 5] = [
    (Shown::Allowed, "Allowed"),
    (Shown::Masked, "Masked"),
    (Shown::All, "All"),
    (Shown::NewlyAllowed, "Newly allowed"),
    (Shown::NewlyMasked, "Newly masked"),
];

#[component]
pub(super) fn TokenList(filter: Filter, asked: RwSignal<Option<TokenId>>) -> impl IntoView {
    let (app, writer) = (app(), expect_context::<Writer>());
    let scroller = NodeRef::<Div>::new();
    let (top, active) = (RwSignal::new(0_usize), RwSignal::new(None::<usize>));
    let size = RwSignal::new((0.0, 0.0));
    glue::keep_measured(scroller, size);
    let window = Memo::new(move |_| {
        let (first, shown) = (top.get() / STRIDE * STRIDE, size.get().1 as usize / ROW_HEIGHT + 2);
        first.saturating_sub(MARGIN)..first + shown + if top.get() > 0 { MARGIN } else { 0 }
    });
    let query = move || TokenQuery {
        search: filter.search.get(),
        show: filter.show.get(),
        group: filter.group.get(),
        offset: window.get().start,
        limit: window.get().len(),
    };
    let page = app.watch(move || app.at.get().map(|at| Tokens(at, query()))).value;
    let total = Memo::new(move |_| page.read().as_ref().map(|page| page.total));
    let row_at = move |index: usize| {
        page.read().as_ref().and_then(|page| page.rows.get(index.checked_sub(page.offset)?).cloned())
    };
    let scroll_to = move |row: usize| {
        scroller.get_untracked().inspect(|scroller| scroller.set_scroll_top((row * ROW_HEIGHT) as i32));
    };
    Effect::new(move || {
        filter.search.track();
        filter.show.track();
        filter.group.track();
        app.at.track();
        active.set(None);
        // Scrolling lays the page out at once, which is too dear for every step.
        if top.get_untracked() > 0 {
            scroll_to(0);
        }
    });
    Effect::new(move || {
        // The list can scroll that far only once it has grown to the whole vocabulary.
        if let Some(row) = filter
            .jump
            .get()
            .filter(|&row| total.get().is_some_and(|total| row < total) && !app.engine.line_for::<Tokens>().is_busy())
        {
            filter.jump.set(None);
            request_animation_frame(move || scroll_to(row));
        }
    });
    Effect::new(move || {
        if let Some(row) = active.get().and_then(row_at) {
            asked.set(Some(row.token.id));
        }
    });

    // The explanation of the active row takes room from the list.
    let visible = move || (size.get().1 as usize / ROW_HEIGHT).max(1);
    Effect::new(move || {
        if let Some(row) = active.get() {
            scroll_to(top.get_untracked().clamp((row + 1).saturating_sub(visible()), row));
        }
    });

    let pick = move |row: &TokenRow| match row.allowed {
        true => writer.extend(Extension::Token(row.token.id)),
        false => asked.set(Some(row.token.id)),
    };
    let on_key = move |event: KeyboardEvent| {
        let Some(last) = total.get().and_then(|total| total.checked_sub(1)) else { return };
        let row = match (event.key().as_str(), active.get()) {
            ("Enter", Some(row)) => return row_at(row).iter().for_each(pick),
            ("ArrowDown" | "ArrowUp" | "PageDown" | "PageUp", None) => top.get(),
            ("ArrowDown", Some(row)) => row + 1,
            ("ArrowUp", Some(row)) => row.saturating_sub(1),
            ("PageDown", Some(row)) => row + visible(),
            ("PageUp", Some(row)) => row.saturating_sub(visible()),
            ("Home", _) => 0,
            ("End", _) => last,
            _ => return,
        }
        .min(last);
        event.prevent_default();
        active.set(Some(row));
    };
    let rows = move || page.get().map(|page| (page.offset..).zip(page.rows).collect::<Vec<_>>()).unwrap_or_default();
    let draw = move |(index, row): (usize, TokenRow)| {
        let (id, allowed, display) = (row.token.id, row.allowed, row.token.display.clone());
        let (icon, tone, state) =
            if allowed { (Icon::CHECK, "good", "allowed") } else { (Icon::CROSS, "bad", "masked") };
        let ask = move |event: MouseEvent| {
            event.stop_propagation();
            asked.set(Some(id));
        };
        view! {
            <div
                class="token-row"
                role="option"
                id=format!("row-{index}")
                style=format!("top: {}px", index * ROW_HEIGHT)
                title=if allowed { "Write this token at this step" } else { "Why is it masked?" }
                aria-selected=move || (active.get() == Some(index)).to_string()
                aria-posinset=index + 1
                aria-setsize=total
                data-id=id.0
                on:click=move |_| pick(&row)
            >
                <span class=tone role="img" aria-label=state>{icon.view()}</span>
                <code class="clip">{display}</code>
                <span class="id">{id.0}</span>
                <span class="ask" title="Why?" aria-hidden="true" on:click=ask>"why?"</span>
            </div>
        }
    };
    view! {
        <Search filter />
        <div
            class="token-list"
            role="listbox"
            tabindex="0"
            aria-label="Tokens. Arrow keys say why; Enter writes an allowed one."
            aria-activedescendant=move || active.get().filter(|&row| row_at(row).is_some()).map(|row| format!("row-{row}"))
            data-testid="tokens"
            node_ref=scroller
            on:scroll=move |_| top.set(scroller.get().map_or(0, |scroller| scroller.scroll_top().max(0) as usize / ROW_HEIGHT))
            on:keydown=on_key
        >
            <div aria-hidden="true" style:height=move || format!("{}px", total.get().unwrap_or(0) * ROW_HEIGHT)></div>
            <For each=rows key=|(index, row)| (*index, row.token.id, row.allowed, row.token.display.clone()) children=draw />
        </div>
        <p class="list-foot hint" data-testid="matches">{move || total.get().map(|total| foot(filter, total))}</p>
    }
}

#[component]
fn Search(filter: Filter) -> impl IntoView {
    let choose = move |event| {
        let label = event_target_value(&event);
        SHOWN.iter().filter(|(_, known)| *known == label).for_each(|(show, _)| filter.show.set(*show));
    };
    let option =
        move |(show, label)| view! { <option prop:selected=move || filter.show.get() == show>{label}</option> };
    view! {
        <div class="toolbar">
            <input
                class="grow"
                type="search"
                aria-label="Search tokens"
                placeholder="Search text or #id"
                spellcheck="false"
                autocapitalize="off"
                bind:value=filter.search
            />
            <select aria-label="Tokens to list" on:change=choose>{SHOWN.map(option)}</select>
        </div>
    }
}

fn foot(filter: Filter, total: usize) -> AnyView {
    if total > 0 {
        let action = if filter.show.get() == Shown::Masked { "to see why" } else { "to write it" };
        return format!("{}. Click one {action}.", counted(total, "token")).into_any();
    }
    let widen = move |_| {
        filter.show.set(Shown::All);
        filter.group.set(None);
    };
    let is_narrowed = filter.show.get() != Shown::All || filter.group.get().is_some();
    view! {
        "No token matches. " {is_narrowed.then(|| view! { <button class="link" on:click=widen>"Look among all"</button> })}
    }
    .into_any()
}
