//! One finished arm: its raw text, its calls and its verdicts.

use leptos::prelude::*;
use maskscope_case::{Link, Output};
use maskscope_live::compare::{Arm, Comparison};

use super::{badge, button, fault_box, prose};
use crate::state::App;
use crate::ui::Icon;
use crate::work::Workbench;

pub(super) fn draw(app: App, comparison: &Comparison, arm: &Arm, case: StoredValue<Link>) -> AnyView {
    let verdict = match (arm.verdict.is_sound(), &arm.fault) {
        (true, _) => badge("good", Icon::CHECK, arm.verdict.label()),
        (false, None) => badge("bad", Icon::CROSS, arm.verdict.label()),
        (false, Some(_)) => badge("warn", Icon::DOTS, arm.verdict.label()),
    };
    let (before, parting, after) = arm.split_at_parting();
    let parting = (!parting.is_empty()).then(|| view! { <mark title="The arms part here">{parting.to_owned()}</mark> });
    let calls = arm.calls.iter().map(|call| {
        view! { <p class="live-call"><strong>{call.name.clone()}</strong> " " {call.arguments.clone()}</p> }
    });
    let masks = arm
        .masks
        .as_ref()
        .map(|masks| view! { <div class="hint" data-testid="live-masks">{prose(&masks.message)}</div> });
    let (ids, settings) = (arm.token_ids.clone(), comparison.settings.clone());
    let bench: Workbench = expect_context();
    let open = move || {
        // A change of case has a notice of its own, with the way back.
        let is_same_case = !bench.return_to(case.get_value());
        if open(app, &settings, ids.clone()) && is_same_case {
            app.notices.tell("The server settings are now those of the constrained arm.");
        }
    };
    let stepper = (!arm.token_ids.is_empty()).then(|| button("Open in stepper", open));
    view! {
        <section class="live-arm" data-testid=arm.kind.name()>
            <h3>{arm.kind.label()} {verdict}</h3>
            <pre class="live-text" tabindex="0">{before.to_owned()} {parting} {after.to_owned()}</pre>
            {calls.collect_view()} {diagnoses(arm)} {arm.fault.as_ref().map(fault_box)} {masks}
            <p class="hint live-last">{arm.statistics()}</p>
            {stepper}
        </section>
    }
    .into_any()
}

/// Symptoms that share a cure stand above it together.
fn diagnoses(arm: &Arm) -> Vec<AnyView> {
    let groups = arm.diagnoses.chunk_by(|a, b| a.cure == b.cure);
    let draw = |group: &[maskscope_live::compare::Diagnosis]| {
        let labelled = |label: String, text: &str| view! { <div><strong>{label}</strong> {prose(text)}</div> };
        let symptoms = group.iter().map(|each| labelled(format!("{}: ", each.symptom.label()), &each.detail));
        let cure = labelled(format!("Fix in the {}: ", group[0].layer.label()), &group[0].cure);
        view! { <div class="live-diagnosis">{symptoms.collect_view()} {cure}</div> }.into_any()
    };
    groups.map(draw).collect()
}

/// The stepper shows the case's grammar, so the case takes on whatever the comparison had to add to its settings.
/// Says whether that changed the grammar.
fn open(app: App, settings: &serde_json::Value, ids: Vec<u32>) -> bool {
    let before = app.server.get_untracked();
    let changed = ["tool_call_parser", "tool_strict_level"].iter().any(|flag| before[flag] != settings[flag]);
    app.server.set(settings.clone());
    app.add_output(Output::TokenIds(ids).into());
    changed
}
