//! One finished arm: its raw text, its calls and its verdicts.

use leptos::prelude::*;
use maskscope_live::compare::Arm;

use super::compared::Compared;
use super::{badge, button, fault_box, prose};
use crate::state::App;
use crate::ui::Icon;
use crate::work::Workbench;

pub(super) fn draw(app: App, arm: &Arm, compared: StoredValue<Compared>) -> AnyView {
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
    let (bench, opened) = (expect_context::<Workbench>(), arm.clone());
    let stepper = (compared.read_value().has_request() && !arm.token_ids.is_empty())
        .then(|| button("Open in stepper", move || compared.read_value().open(app, bench, &opened)));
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
