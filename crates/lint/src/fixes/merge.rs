//! Rewrites that join subschemas, of which XGrammar would read only one.

use maskscope_case::Edit;
use maskscope_schema::{References, pointer, subschemas};
use serde_json::{Map, Value, json};

use super::set;
use super::subschema::Subschema;
use crate::Fix;

/// Keywords that say nothing of the value, or that other schemas may point into.
const INERT: [&str; 13] = [
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "$comment",
    "$schema",
    "$id",
    "$anchor",
    "$dynamicAnchor",
    "id",
    "$defs",
    "definitions",
];
/// Keywords whose meaning depends on their neighbours, so that merging schemas would change it.
const POSITIONAL: [&str; 12] = [
    "additionalProperties",
    "unevaluatedProperties",
    "patternProperties",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "minContains",
    "maxContains",
    "if",
    "then",
    "else",
];

/// Copies the keywords beside a union into each branch, or replaces a `$ref` with its target.
pub(super) fn distribute(place: &Subschema) -> Option<Fix> {
    let keyword = ["$ref", "anyOf", "oneOf", "allOf"].into_iter().find(|keyword| place.has(keyword))?;
    if keyword == "$ref" || keyword == "allOf" {
        return merge_all_of(place);
    }
    let is_shared = |(key, _): &(String, Value)| key != keyword && !INERT.contains(&key.as_str());
    let shared: Map<_, _> = place.schema.as_object()?.clone().into_iter().filter(is_shared).collect();
    let mut edits = Vec::new();
    for (index, branch) in place.schema[keyword].as_array()?.iter().enumerate() {
        let whole = merged(&place.subject.references, &shared, branch)?;
        let at = |key: &str| place.locate(&[keyword, &index.to_string(), key]);
        let changed = whole.iter().filter(|(key, value)| branch.get(key) != Some(value));
        edits.extend(changed.map(|(key, value)| set(at(key), value.clone())));
        edits.extend(branch.get("$ref").map(|_| Edit::Remove { pointer: at("$ref") }));
    }
    edits.extend(place.remove(&Vec::from_iter(shared.keys())));
    let fix = Fix::edits(format!("Move the keywords into each branch of `{keyword}`"), edits).in_source(
        "Constrain each member of the union, as in `Annotated[str, Field(max_length=9)] | None`.",
        "Constrain each member of the union, and nothing around it.",
    );
    can_move_keywords(place).then_some(fix)
}

pub(super) fn merge_all_of(place: &Subschema) -> Option<Fix> {
    let references = &place.subject.references;
    let mut own = place.schema.as_object()?.clone();
    let referred = own.shift_remove("$ref").map(|reference| json!({"$ref": reference}));
    let listed = own.shift_remove("allOf").and_then(|parts| parts.as_array().cloned()).unwrap_or_default();
    let whole = listed.iter().chain(&referred).try_fold(own, |whole, part| merged(references, &whole, part))?;
    let changed = whole.iter().filter(|(key, value)| place.schema.get(key) != Some(value));
    let mut edits: Vec<_> = changed.map(|(key, value)| place.set(key, value.clone())).collect();
    edits.extend(place.remove(&["$ref", "allOf"]));
    let title = if referred.is_some() { "Copy the `$ref`'s target here" } else { "Merge the parts of `allOf`" };
    let mut fix = Fix::edits(title, edits).in_source(
        "Declare one type that has all the constraints, and use it with no further `Field` bounds.",
        "Build one schema, with `.extend()` in place of `.and()` or `z.intersection()`.",
    );
    // Merging would give a say to neighbours that an old draft's `$ref` hides.
    fix.changes_meaning = place.is_old_draft() && referred.is_some();
    can_move_keywords(place).then_some(fix)
}

/// Whether keywords can move or be copied with no reference noticing: nothing below the top has a name, and every
/// reference leads to a whole definition.
fn can_move_keywords(place: &Subschema) -> bool {
    let references = &place.subject.references;
    let is_definition = |at: &str| at.is_empty() || matches!(pointer::parent(at), "/$defs" | "/definitions");
    subschemas(references.root()).all(|(at, schema)| {
        let is_named = ["$id", "id", "$anchor", "$dynamicAnchor"].iter().any(|keyword| schema[keyword].is_string());
        (at.is_empty() || !is_named)
            && references.follow(schema).is_none_or(|referent| is_definition(&referent.pointer))
    })
}

/// One schema that admits what both do, where that takes no more than putting their keywords together.
fn merged(references: &References, first: &Map<String, Value>, second: &Value) -> Option<Map<String, Value>> {
    let second = match references.follow(second) {
        Some(referent) if second.as_object()?.keys().all(|key| key == "$ref" || INERT.contains(&key.as_str())) => {
            referent.schema
        }
        _ => second,
    };
    let second = second.as_object()?;
    let nests = ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|keyword| second.contains_key(*keyword));
    let describes_members =
        |schema: &Map<_, _>| ["properties", "items"].iter().chain(&POSITIONAL).any(|it| schema.contains_key(*it));
    let is_positional = |schema: &Map<_, _>| POSITIONAL.iter().any(|keyword| schema.contains_key(*keyword));
    if nests
        || (is_positional(first) && describes_members(second))
        || (is_positional(second) && describes_members(first))
    {
        return None;
    }
    let mut whole = first.clone();
    for (keyword, value) in
        second.iter().filter(|(keyword, _)| keyword.as_str() == "description" || !INERT.contains(&keyword.as_str()))
    {
        match (keyword.as_str(), whole.entry(keyword).or_insert_with(|| value.clone()), value) {
            ("required", Value::Array(keys), Value::Array(more)) => {
                keys.extend(more.iter().filter(|key| !keys.contains(key)).cloned().collect::<Vec<_>>());
            }
            ("properties", Value::Object(table), Value::Object(more)) => {
                more.iter()
                    .all(|(key, inner)| table.entry(key).or_insert_with(|| inner.clone()) == inner)
                    .then_some(())?;
            }
            (keyword, known, _) => (known == value || keyword == "description").then_some(())?,
        }
    }
    Some(whole)
}
