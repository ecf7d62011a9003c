//! Tries the ordinary values of one place, and says what the whole reply makes of them.

use std::mem::discriminant;

use maskscope_session::text;
use serde_json::{Value, json};

use super::{AT_ONCE, Search, Spot, Trial, cause, is_same};
use crate::search::example::example;
use crate::search::site::Site;
use crate::search::{VARIANTS, shown};
use crate::{Kind, fixes};

/// How many of an `enum`'s values are tried.
const MAX_LISTED: usize = 12;

/// What became of a call, or of the value at one place in it.
pub(super) enum Fault {
    /// There is no call, or its arguments are not JSON.
    Lost,
    Renamed(String),
    Missing,
    Changed(Value),
}

impl Search<'_, '_> {
    /// Gives a value around which the places below can be tried, or `None` if this one has a fault.
    pub(super) fn test_values(&mut self, spot: &Spot) -> Option<Value> {
        let (values, mut sound) = (values(&spot.site), None);
        for value in &values {
            let sort = (discriminant(value), spot.site.depth().min(2), *value == json!({}) || *value == json!([]));
            let streams = !self.general.streamed.contains(&sort);
            let Some(trial) = self.trial(spot.site.embed(value.clone()), 1, if streams { 1 } else { AT_ONCE }) else {
                continue;
            };
            if let Some(fault) = self.fault(&spot.site, &trial) {
                self.report(spot, value, &trial, fault);
                return None;
            }
            if streams {
                self.general.streamed.insert(sort);
                self.test_stream(spot, &trial);
                if spot.site.depth() == 0
                    && let Some(twice) = self.trial(trial.arguments.clone(), 2, 1)
                {
                    self.test_stream(spot, &twice);
                }
            }
            if value.is_string() {
                self.test_strings(spot, &trial);
            }
            sound = sound.or(Some(value));
        }
        sound.or(values.first()).cloned()
    }

    /// What is inside an object or array is left to the places below.
    pub(super) fn fault(&self, site: &Site, trial: &Trial) -> Option<Fault> {
        let [call] = &trial.parsed.whole.calls[..] else { return Some(Fault::Lost) };
        if call.name != self.tool.name {
            return Some(Fault::Renamed(call.name.clone()));
        }
        let Ok(sent @ Value::Object(_)) = serde_json::from_str(&call.arguments) else { return Some(Fault::Lost) };
        let place = site.place();
        let (meant, Some(got)) = (trial.arguments.pointer(&place)?, sent.pointer(&place)) else {
            return Some(Fault::Missing);
        };
        let is_intact = match meant.is_object() || meant.is_array() {
            true => discriminant(meant) == discriminant(got),
            false => is_same(meant, got) || self.may_be_meant(trial, &site.embed(got.clone())),
        };
        (!is_intact).then(|| Fault::Changed(got.clone()))
    }

    /// A bare `7` is a string as much as a number. Where the schema takes both, either reading is right.
    fn may_be_meant(&self, trial: &Trial, reading: &Value) -> bool {
        let is_spelled_alike =
            self.receiver.write(self.subject, reading, 1).is_some_and(|it| trial.output.ends_with(&it));
        is_spelled_alike && self.validator.check(reading).is_empty()
    }

    fn report(&mut self, spot: &Spot, meant: &Value, trial: &Trial, fault: Fault) {
        let (subject, tool) = (self.subject, self.tool);
        let (kind, pointer, message, fixes) = match fault {
            Fault::Renamed(name) if tool.name.split_once(':').is_some_and(|(head, _)| head == name) => {
                let message =
                    format!("vLLM reports a call to {} as a call to {}.", text::quote(&tool.name), text::quote(name));
                (
                    Kind::NameCut,
                    tool.name_pointer(),
                    message,
                    fixes::rename(subject.decision, tool, &tool.name.replace(':', "_")),
                )
            }
            Fault::Changed(Value::String(_)) if !meant.is_string() && self.hides_every_type(spot) => {
                if self
                    .linter
                    .findings
                    .iter()
                    .any(|it| it.pointer == subject.pointer && it.kind() == Some(Kind::TypeLost))
                {
                    return;
                }
                let all = subject.describe("");
                let message = format!(
                    "vLLM hands over all of {all} as strings, since the schema has no `properties` at its top."
                );
                (Kind::TypeLost, subject.pointer.clone(), message, Vec::new())
            }
            Fault::Changed(Value::String(_)) if !meant.is_string() => {
                let (place, type_name) = (subject.describe(&spot.pointer), type_name(meant));
                let message =
                    format!("vLLM hands over {place} as a string, not as the {type_name} that the model wrote.");
                (
                    Kind::TypeLost,
                    subject.locate(&spot.pointer),
                    message,
                    fixes::name_types(subject, &spot.pointer, spot.schema),
                )
            }
            _ => (
                Kind::CallMangled,
                subject.locate(&spot.pointer),
                self.describe(spot, meant, trial, &fault),
                Vec::new(),
            ),
        };
        if let Some(finding) = self.prove(kind, pointer, message, trial, None) {
            finding.fixes = fixes;
        }
    }

    fn hides_every_type(&self, spot: &Spot) -> bool {
        let root = self.subject.schema;
        let is_indirect = ["$ref", "anyOf", "oneOf", "allOf"].iter().any(|keyword| root.get(keyword).is_some());
        spot.site.depth() == 1 && is_indirect && root.get("properties").is_none()
    }

    pub(super) fn describe(&self, spot: &Spot, meant: &Value, trial: &Trial, fault: &Fault) -> String {
        let outcome = match fault {
            Fault::Lost => "vLLM loses the call or its arguments".to_owned(),
            Fault::Renamed(name) => format!("vLLM reports a call to {}", text::quote(name)),
            Fault::Missing => "vLLM leaves it out".to_owned(),
            Fault::Changed(got) => format!("vLLM hands over {}", shown(got)),
        };
        let (place, cause) = (self.subject.describe(&spot.pointer), cause(&trial.parsed.whole));
        format!("Given {} for {place}, {outcome}.{cause}", shown(meant))
    }
}

/// One value of each type that the site has, and those that it lists.
fn values(site: &Site) -> Vec<Value> {
    let shape = site.shape(0);
    let mut values: Vec<Value> = Vec::new();
    let is_untyped = site.depth() > 0 && ["type", "enum", "const"].iter().all(|keyword| shape.get(keyword).is_none());
    let guesses = (0..VARIANTS).map(|variant| example(&site.shape(variant), &site.key, variant));
    // Arguments are an object even where the schema does not say so.
    let others = [is_untyped.then(|| json!(7)), (site.depth() == 0).then(|| json!({}))];
    for guess in guesses.chain(others.into_iter().flatten()) {
        if values.iter().all(|known| discriminant(known) != discriminant(&guess)) {
            values.push(guess);
        }
    }
    for listed in shape.get("enum").and_then(Value::as_array).into_iter().flatten().take(MAX_LISTED) {
        if !values.contains(listed) {
            values.push(listed.clone());
        }
    }
    values
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
