//! The findings that follow from the decision, the schemas' text or the automaton, with no search.

mod cost;
mod decision;
mod keywords;
mod parsers;
mod reach;
mod triggers;

use maskscope_serving::escape_key;
use serde_json::Value;

pub(super) use self::decision::decision;
pub(super) use self::reach::reach;
pub(super) use self::triggers::triggers;
use super::Linter;
use super::subject::Subject;

pub(super) fn schemas(linter: &mut Linter, subjects: &[Subject]) {
    for subject in subjects {
        let subschemas = subschemas(subject.schema);
        keywords::check(linter, subject, &subschemas);
        cost::check(linter, subject, &subschemas);
        parsers::check(linter, subject);
    }
    parsers::check_markers(linter, subjects);
}

/// Every subschema that is an object, with its pointer, parents first.
fn subschemas(root: &Value) -> Vec<(String, &Value)> {
    let mut found = vec![(String::new(), root)];
    let mut next = 0;
    while let Some((pointer, schema)) = found.get(next).cloned() {
        next += 1;
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(table)) => {
                    found.extend(
                        table.iter().map(|(key, inner)| (format!("{pointer}/{keyword}/{}", escape_key(key)), inner)),
                    );
                }
                ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(list)) => {
                    found.extend(list.iter().enumerate().map(|(i, inner)| (format!("{pointer}/{keyword}/{i}"), inner)));
                }
                ("items" | "additionalProperties" | "propertyNames", _) => {
                    found.push((format!("{pointer}/{keyword}"), value))
                }
                _ => {}
            }
        }
    }
    found.retain(|(_, schema)| schema.is_object());
    found
}
