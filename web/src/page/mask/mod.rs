//! The pane with the mask at the current step: its size, a map, its groups and its tokens.

mod list;
mod map;

use leptos::prelude::*;
use maskscope_analysis::{GroupCount, Show as Shown, TokenGroup, TokenId};
use maskscope_web::queries::step::{Mask, Why};

use crate::output::Reason;
use crate::state::{App, app};
use crate::ui::{Icon, IconButton, grouped};

/// Which tokens the list shows.
#[derive(Clone, Copy, Default)]
struct Filter {
    search: RwSignal<String>,
    show: RwSignal<Shown>,
    group: RwSignal<Option<TokenGroup>>,
    /// A row that the list should scroll to.
    jump: RwSignal<Option<usize>>,
}

#[component]
pub(crate) fn MaskPane() -> impl IntoView {
    let app = app();
    let mask = app.watch(move || app.at.get().map(|at| Mask { at, cells: map::CELLS })).value;
    let filter = Filter::default();
    let asked = RwSignal::new(None::<TokenId>);
    let why = app.watch(move || Some(Why(app.at.get()?, asked.get()?)));
    let view = Memo::new(move |_| mask.read().as_ref().map(|map| map.mask.clone()));
    let has_mask = Memo::new(move |_| view.read().is_some());
    let count = move || view.get().map(|mask| grouped(mask.allowed));
    let size = move || view.get().map(|mask| format!("of {} tokens allowed", grouped(mask.size)));
    let crc = move || view.read().as_ref().map(|mask| mask.mask_crc32);
    let changes = move || {
        let change = view.get()?.change?;
        Some(view! {
            <span class="hint grow clip">"Since the last step"</span>
            {toggle(filter, Shown::NewlyAllowed, format!("+{}", grouped(change.newly_allowed)), "newly allowed")}
            {toggle(filter, Shown::NewlyMasked, format!("−{}", grouped(change.newly_masked)), "newly masked")}
        })
    };
    let kinds = move || view.get().into_iter().flat_map(|mask| mask.groups).map(|count| count.group);
    let group = move |group| {
        let count = Memo::new(move |_| view.read().as_ref()?.groups.iter().find(|count| count.group == group).copied());
        group_button(filter, group, count)
    };
    let answer = move || {
        why.value.get().map(|explanation| view! {
            <div class="why" data-testid="why">
                <Reason explanation /> <IconButton icon=Icon::CROSS label="Close" on_click=move |_| asked.set(None) />
            </div>
        })
    };
    view! {
        <section class="pane mask dims" aria-label="Mask">
            <div class="bar">
                <h2><strong data-testid="allowed" data-crc=crc>{count}</strong> " " {move || size().unwrap_or_else(|| "Mask".to_owned())}</h2>
            </div>
            <Show when=move || has_mask.get() fallback=move || view! { <p class="empty">{move || absence(app)}</p> }>
                <div class="mask-head">
                    <map::Map mask filter />
                    <div class="changes" data-testid="changes">{changes}</div>
                    <div class="groups" role="group" aria-label="Allowed tokens by group">
                        <For each=kinds key=|group| *group children=group />
                    </div>
                </div>
                <list::TokenList filter asked />
                <div role="status">{answer}</div>
            </Show>
        </section>
    }
}

fn absence(app: App) -> &'static str {
    match &*app.overview.read() {
        Some(overview) if overview.error.is_some() => "The server refuses this request, so there is no mask.",
        Some(overview) if overview.needs_guidance => "Loading this backend…",
        Some(overview) if !overview.has_masks => "The masks of this request are not modelled.",
        _ => "The tokens that the model may write next appear here.",
    }
}

fn toggle(filter: Filter, show: Shown, count: String, meaning: &str) -> impl IntoView + use<> {
    let label = format!("{count} {meaning}");
    let is_on = move || filter.show.get() == show;
    let switch = move |_| filter.show.set(if is_on() { Shown::Allowed } else { show });
    view! {
        <button class="chip" aria-label=label.clone() title=label aria-pressed=move || is_on().to_string() on:click=switch>
            {count}
        </button>
    }
}

fn group_button(filter: Filter, group: TokenGroup, count: Memo<Option<GroupCount>>) -> impl IntoView {
    let is_on = move || filter.group.get() == Some(group);
    let allowed = move || count.get().map_or(0, |count| count.allowed);
    view! {
        <button
            class:none=move || allowed() == 0
            title=move || count.get().map(|count| format!("{} of {} allowed", grouped(count.allowed), grouped(count.total)))
            aria-pressed=move || is_on().to_string()
            on:click=move |_| filter.group.set((!is_on()).then_some(group))
        >
            <span class="clip">{group.label()}</span> " " <span>{move || grouped(allowed())}</span>
        </button>
    }
}
