//! Says in sentences how one release's verdicts and masks differ from another's.

use maskscope_schema::pointer;
use maskscope_serving::{Backend, Constraint, Decision, Enforcement, Tool};
use serde_json::Value;

use super::Trial;

pub(super) fn between(before: &Trial, after: &Trial) -> Vec<String> {
    let mut changes = of_request(before, after);
    let outcomes = before.masks.outputs.iter().zip(&after.masks.outputs);
    let changed = (1..).zip(outcomes).filter(|(_, (was, is))| was != is);
    changes.extend(changed.map(|(number, (was, is))| format!("Output {number} is {is}; it was {was}.")));
    changes
}

fn of_request(before: &Trial, after: &Trial) -> Vec<String> {
    let (old, new) = (&before.decision, &after.decision);
    let has_masks =
        |decision: &Decision| !matches!(decision.backend, Backend::None | Backend::Error | Backend::NotModelled);
    if !has_masks(old) || !has_masks(new) {
        let mut changes = Vec::from_iter((old.backend != new.backend).then(|| new.summary.clone()));
        changes.extend(calls_allowed(old, new).filter(|_| old.refusal().or(new.refusal()).is_none()));
        return changes;
    }
    let mut changes: Vec<_> =
        [family(old, new), tools(old, new), answer(old, new), calls_allowed(old, new)].into_iter().flatten().collect();
    // Each of those changes the constraint too, and says it better.
    if changes.is_empty() {
        changes.extend(constraint(old, new));
    }
    if old.backend != new.backend {
        changes.push(format!("It runs on {}, no longer on {}.", new.backend.name(), old.backend.name()));
    }
    changes.extend(compiled(before, after));
    changes.extend(binding(old, new));
    changes
}

fn family(old: &Decision, new: &Decision) -> Option<String> {
    let format = |decision: &Decision| match (decision.family, &decision.constraint) {
        (Some(family), Some(Constraint::StructuralTag(_))) => format!("{} markup", family.title),
        _ => "plain JSON".to_owned(),
    };
    let (was, is) = (format(old), format(new));
    (was != is).then(|| format!("The grammar asks for {is}, no longer for {was}."))
}

fn tools(old: &Decision, new: &Decision) -> Option<String> {
    let held = |tool: Option<&Tool>| match tool.map(|tool| tool.enforcement) {
        Some(Enforcement::Pinned) => "held to its schema",
        Some(Enforcement::Shallow) => "held to an outline",
        Some(Enforcement::Free) => "free to take any arguments",
        Some(Enforcement::Absent) | None => "left out of the grammar",
    };
    let states = new
        .tools
        .iter()
        .map(|tool| (tool, held(old.tools.iter().find(|it| it.pointer() == tool.pointer())), held(Some(tool))));
    let mut changed = states.filter(|(_, was, is)| was != is);
    let (first, was, is) = changed.next()?;
    let others = match changed.count() {
        0 => String::new(),
        1 => " One more tool changes too.".to_owned(),
        more => format!(" {more} more tools change too."),
    };
    Some(format!("`{}` is {is}, no longer {was}.{others}", first.name))
}

fn answer(old: &Decision, new: &Decision) -> Option<String> {
    let is_enforced = |decision: &Decision| decision.answer.as_ref().is_some_and(|answer| answer.enforced);
    let field = new.answer.as_ref().or(old.answer.as_ref())?.field();
    (is_enforced(old) != is_enforced(new))
        .then(|| format!("`{field}` is {} dropped.", if is_enforced(new) { "no longer" } else { "now" }))
}

fn calls_allowed(old: &Decision, new: &Decision) -> Option<String> {
    let second_call = |decision: &Decision| match (decision.masks_second_call, decision.single_call) {
        (true, _) => ["is masked", "was masked"],
        (false, true) => ["is cut from the reply", "was cut from the reply"],
        (false, false) => ["reaches the client", "reached the client"],
    };
    let ([same, was], [is, _]) = (second_call(old), second_call(new));
    (same != is).then(|| format!("A second call {is}; before, it {was}."))
}

/// The first place where the two constraints part.
fn constraint(old: &Decision, new: &Decision) -> Option<String> {
    let (was, is) = (old.built().ok()?, new.built().ok()?);
    let at = first_difference(&was, &is, String::new())?;
    // Anchors start beneath the constraint's kind.
    let location = new.anchors.resolve(&pointer::from_steps(pointer::steps(&at).skip(1)), 0);
    let part = location.map(|location| format!(" in its {}", location.part.label())).unwrap_or_default();
    let key = pointer::steps(&at).rfind(|step| step.parse::<usize>().is_err()).unwrap_or_default();
    let show = |document: &Value| {
        document
            .pointer(&at)
            .map_or("unset".to_owned(), |value| maskscope_session::text::shorten(&value.to_string(), 80))
    };
    Some(format!("The grammar changes{part}: `{key}` is `{}`, no longer `{}`.", show(&is), show(&was)))
}

/// A field that only one release of XGrammar writes makes no difference while it is unset.
fn first_difference(was: &Value, is: &Value, at: String) -> Option<String> {
    let is_unset = |value: &Value| {
        value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty) || value == "ebnf"
    };
    match (was, is) {
        (Value::Object(old), Value::Object(new)) => {
            let only_old = old.keys().filter(|key| !new.contains_key(*key));
            new.keys().chain(only_old).find_map(|key| first_difference(&was[key], &is[key], pointer::join(&at, key)))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() || old.iter().any(Value::is_object) => {
            let mut indices = 0..old.len().max(new.len());
            indices.find_map(|index| first_difference(&was[index], &is[index], format!("{at}/{index}")))
        }
        (Value::Null, other) | (other, Value::Null) if is_unset(other) => None,
        _ => (was != is).then_some(at),
    }
}

/// What XGrammar makes of the constraint.
fn compiled(before: &Trial, after: &Trial) -> Vec<String> {
    let mut changes = Vec::new();
    let is_compact = matches!(after.decision.constraint, Some(Constraint::Json { compact: true, .. }));
    if is_compact && before.target.spaces_compact_json() != after.target.spaces_compact_json() {
        changes.push("Compact JSON no longer has a space after each comma and colon.".to_owned());
    }
    let version = after.target.xgrammar();
    for (has, lacks, verb) in [(before, after, "ends"), (after, before, "brings")] {
        for fault in has.masks.faults.iter().filter(|_| version != before.target.xgrammar()) {
            let change = format!("XGrammar {version} {verb} this: {}", fault.message);
            if lacks.masks.faults.iter().all(|other| other.message != fault.message) && !changes.contains(&change) {
                changes.push(change);
            }
        }
    }
    changes
}

/// How the grammar meets the tokens.
fn binding(old: &Decision, new: &Decision) -> impl Iterator<Item = String> {
    let start = new.reason(maskscope_serving::Cause::Reasoning).filter(|_| old.reasoning != new.reasoning);
    let specials =
        (old.specials_are_text && !new.specials_are_text).then_some("Special tokens are masked, even inside a string.");
    let stops = (old.request_stop_tokens != new.request_stop_tokens)
        .then_some("The request's stop tokens are masked until the output may end.");
    [start.map(|reason| reason.text.as_str()), specials, stops].map(|it| it.map(str::to_owned)).into_iter().flatten()
}
