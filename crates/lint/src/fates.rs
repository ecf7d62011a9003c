//! Moves the compiler's fates from the constraint, where it found them, to the request, where the user wrote them.

use maskscope_grammar::{Departure, Fate, KeywordFate};
use maskscope_schema::{References, owner, pointer};
use maskscope_serving::{Backend, Decision, Enforcement};
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::KeywordMark;
use crate::subject::Subject;

/// How many references and branches are followed to see whether a keyword is implied.
const MAX_STEPS: usize = 200;

/// The fates, by the request's pointers.
#[derive(Default)]
pub(crate) struct Fates {
    pub(crate) marks: Vec<KeywordMark>,
    /// Departures in schemas that are no subject, such as those in a structural tag of the user's.
    pub(crate) strays: Vec<(String, Departure)>,
}

/// Also gives each departure to its subject. `subjects` are in the order of [`Subject::all`].
pub(crate) fn locate(decision: &Decision, compiled: Vec<KeywordFate>, subjects: &mut [Subject]) -> Fates {
    let (mut fates, mut seen) = (Fates::default(), FxHashSet::default());
    for KeywordFate { pointer: in_constraint, departure, .. } in compiled {
        let Some(location) = decision.anchors.resolve(&in_constraint, 0) else { continue };
        let Some(in_request) = location.pointer else { continue };
        let subject = subjects.get_mut(location.tool.unwrap_or(decision.tools.len()));
        let inner = subject.as_ref().and_then(|subject| in_schema(subject, &in_constraint, &in_request));
        // A family may write one schema into the constraint several times.
        if !seen.insert((in_request.clone(), inner.clone(), departure)) {
            continue;
        }
        match subject.zip(inner) {
            Some((subject, inner)) => {
                let departure = departure.filter(|&it| it != Departure::Sibling || !is_implied(subject, &inner));
                subject.departures.extend(departure.map(|departure| (inner, departure)));
                fates.marks.extend(subject.is_inline.then(|| mark(in_request, departure)));
            }
            // The family's own schema around a call.
            None if location.tool.is_some() => {}
            None => {
                fates.strays.extend(departure.map(|departure| (in_request.clone(), departure)));
                fates.marks.push(mark(in_request, departure));
            }
        }
    }
    fates.marks.extend(unused_schemas(decision));
    fates
}

/// A schema that arrived inside a string has no pointers in the request, but is still searched.
fn in_schema(subject: &Subject, in_constraint: &str, in_request: &str) -> Option<String> {
    let inner = match subject.is_inline {
        true => in_request.strip_prefix(&subject.pointer)?,
        false => in_constraint.rsplit_once("/json_schema").map_or(in_constraint, |(_, inner)| inner),
    };
    Some(inner.to_owned())
}

fn mark(pointer: String, departure: Option<Departure>) -> KeywordMark {
    let rule = departure.map(|departure| departure.summary().to_owned());
    KeywordMark { pointer, fate: departure.map_or(Fate::Enforced, Departure::fate), rule }
}

fn unused_schemas(decision: &Decision) -> impl Iterator<Item = KeywordMark> {
    decision.tools.iter().filter(|tool| tool.parameters.is_some() && !tool.held_strict).filter_map(|tool| {
        let rule = match tool.enforcement {
            Enforcement::Absent if decision.backend == Backend::None => "No grammar applies.",
            Enforcement::Free => "The tool is not strict, so its schema is left out of the grammar.",
            _ => return None,
        };
        Some(KeywordMark { pointer: tool.parameters_pointer(), fate: Fate::Ignored, rule: Some(rule.to_owned()) })
    })
}

/// Whether the keyword at `inner` is a `type` that only repeats its neighbours, so that dropping it loses nothing.
fn is_implied(subject: &Subject, inner: &str) -> bool {
    let place = owner(inner);
    let schema = subject.schema.pointer(place).filter(|_| inner == pointer::join(place, "type"));
    schema.is_some_and(|schema| {
        TypeCheck { references: &subject.references, listed: names(&schema["type"]), steps: MAX_STEPS }.holds(schema)
    })
}

fn names(types: &Value) -> &[Value] {
    types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice)
}

struct TypeCheck<'a> {
    references: &'a References<'a>,
    listed: &'a [Value],
    steps: usize,
}

impl TypeCheck<'_> {
    /// Whether all that the grammar takes for `schema` has a listed type. XGrammar reads only the first of these.
    fn holds(&mut self, schema: &Value) -> bool {
        let Some(steps) = self.steps.checked_sub(1) else { return false };
        self.steps = steps;
        let branches = ["anyOf", "oneOf"].iter().find_map(|keyword| schema[keyword].as_array());
        if let Some(reference) = schema["$ref"].as_str() {
            let referent = self.references.follow(schema).filter(|_| reference == "#" || reference.starts_with("#/"));
            referent.is_some_and(|referent| self.holds(referent.schema))
        } else if let Some(constant) = schema.get("const") {
            self.admits(constant)
        } else if let Some(values) = schema["enum"].as_array() {
            values.iter().all(|value| self.admits(value))
        } else if let Some(branches) = branches {
            branches.iter().all(|branch| self.holds(branch))
        } else if let Some(parts) = schema["allOf"].as_array() {
            matches!(&parts[..], [only] if self.holds(only))
        } else {
            names(&schema["type"]).iter().all(|name| name.as_str().is_some_and(|name| self.lists(name)))
        }
    }

    fn admits(&self, value: &Value) -> bool {
        self.lists(match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_f64() => "number",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        })
    }

    fn lists(&self, name: &str) -> bool {
        self.listed.iter().any(|listed| listed == name || (name == "integer" && listed == "number"))
    }
}
