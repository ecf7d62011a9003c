//! The search from the grammar's side: random outputs that it allows, which the schema then judges.

use maskscope_schema::pointer;
use maskscope_serving::{Enforcement, Written};
use serde_json::Value;

use super::{Search, Trial};
use crate::subject::Run;

const SAMPLES: u64 = 4;
/// A sample costs about as much as this many trials.
const TRIALS_A_SAMPLE: usize = 100;
const MAX_SHRINKS: usize = 60;

impl Search<'_, '_> {
    pub(super) fn grammar_first(&mut self) {
        if self.has_leak && self.subject.enforcement != Enforcement::Pinned {
            return;
        }
        let (head, _) = self.subject.frame();
        let head = self.linter.after_reasoning(&head);
        let Ok(prefix) = self.linter.session.encode(&head) else { return };
        for seed in 0..SAMPLES {
            let Some(trials) = self.trials.checked_sub(TRIALS_A_SAMPLE * self.weight).filter(|trials| *trials > 0)
            else {
                return;
            };
            self.trials = trials;
            let Ok(sample) = self.linter.session.sample(&prefix, seed) else { return };
            if let Some(trial) = self.read_sample(&format!("{head}{}", sample.text)) {
                self.judge_leak(None, None, &trial);
            }
        }
    }

    /// The sample's first call or its answer, cut down and written neatly, if the schema refuses it.
    fn read_sample(&mut self, output: &str) -> Option<Trial> {
        let reading = self.subject.decision.read(output);
        let (span, written) = match self.subject.tool {
            Some(_) => reading.calls.into_iter().next().map(|call| (call.arguments_span, call.arguments))?,
            None => reading.answer?,
        };
        match written {
            Written::Value(instance) => {
                let trial = self.leaking(instance)?;
                Some(self.shrink(trial))
            }
            // Where elements have run together, the text is too garbled to teach anything.
            Written::Malformed(_) if self.subject.has_elements() => None,
            Written::Malformed(_) => self.judge(self.subject.wrap(output.get(span)?), None),
            Written::Unfinished => None,
        }
    }

    fn leaking(&mut self, instance: Value) -> Option<Trial> {
        let output = self.subject.wrap(&self.subject.spell(&instance));
        self.judge(output, Some(instance)).filter(|trial| trial.run == Run::Accepted && !trial.is_valid())
    }

    /// Drops members and items for as long as the output still leaks, and in no new way.
    fn shrink(&mut self, mut trial: Trial) -> Trial {
        let mut pending = trial.instance.as_ref().map(|instance| parts(instance, "")).unwrap_or_default();
        for _ in 0..MAX_SHRINKS {
            let (Some(part), Some(instance)) = (pending.pop(), &trial.instance) else { break };
            let below = instance.pointer(&part).map(|value| parts(value, &part)).unwrap_or_default();
            let is_old = |new: &maskscope_schema::Violation| {
                trial.violations.iter().any(|old| old.schema_pointer == new.schema_pointer)
            };
            match self.leaking(without(instance, &part)).filter(|smaller| smaller.violations.iter().all(is_old)) {
                Some(smaller) => trial = smaller,
                None => pending.extend(below),
            }
        }
        trial
    }
}

/// Pointers to the members or items of `value`, which is at `at`.
fn parts(value: &Value, at: &str) -> Vec<String> {
    let keys = value.as_object().into_iter().flatten().map(|(key, _)| pointer::escape(key));
    let indices = (0..value.as_array().map_or(0, Vec::len)).map(|index| index.to_string());
    keys.chain(indices).map(|step| format!("{at}/{step}")).collect()
}

fn without(instance: &Value, part: &str) -> Value {
    let mut smaller = instance.clone();
    let step = pointer::steps(part).next_back().unwrap_or_default();
    match (smaller.pointer_mut(pointer::parent(part)), step.parse::<usize>()) {
        (Some(Value::Object(members)), _) => drop(members.shift_remove(&step)),
        (Some(Value::Array(items)), Ok(index)) if index < items.len() => drop(items.remove(index)),
        _ => {}
    }
    smaller
}
