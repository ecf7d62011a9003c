//! Rewrites of one subschema into a form that XGrammar, or the server's parser, takes as it is meant.

use maskscope_case::Edit;
use maskscope_grammar::Departure;
use maskscope_schema::{owner, pointer};
use maskscope_serving::JsonTypes;
use serde_json::{Map, Value, json};

use super::patterns::{self, LENGTHS};
use super::subschema::Subschema;
use super::{merge, set};
use crate::Fix;
use crate::subject::Subject;

pub(crate) fn remove(subject: &Subject, inner: &str, keywords: &[&str]) -> Vec<Fix> {
    Vec::from_iter(Subschema::of(subject, inner).map(|place| place.removal(keywords)))
}

pub(crate) fn for_departure(subject: &Subject, index: usize) -> Vec<Fix> {
    let (inner, departure) = &subject.departures[index];
    let place = Subschema::of(subject, owner(inner)).or_else(|| Subschema::of(subject, inner));
    let Some(place) = place else { return Vec::new() };
    let fix = match departure {
        Departure::ClosedObject => return open_or_close(&place),
        Departure::ClosedArray => open_array(&place),
        Departure::LengthMasksEscapes | Departure::LengthAllowsControls | Departure::LengthCountsFraming => {
            Some(place.removal(&LENGTHS))
        }
        Departure::PatternMasksEscapes => Some(place.removal(&["pattern"])),
        Departure::PatternBesideFormat => Some(place.removal(&["format"])),
        Departure::LengthBesidePattern => patterns::fold_lengths(&place),
        Departure::UnanchoredPattern => patterns::anchor(&place),
        Departure::RequiredUndeclared => declare_required(&place),
        Departure::Sibling => merge::distribute(&place),
        Departure::AllOf => merge::merge_all_of(&place),
        Departure::MultipleOf => list_multiples(&place),
        Departure::Untyped => add_type(&place),
        Departure::ExternalRef => refer_by_pointer(&place),
        _ => None,
    };
    Vec::from_iter(fix)
}

fn open_or_close(place: &Subschema) -> Vec<Fix> {
    let open = Fix::edits("Allow other keys", vec![place.set("additionalProperties", true)])
        .in_source("Set `model_config = ConfigDict(extra=\"allow\")`.", "Use `z.looseObject()`.");
    let mut open = place.evaluating_more("unevaluatedProperties", open);
    open.changes_meaning |= place.has("unevaluatedProperties");
    let close = Fix::edits("Forbid other keys", vec![place.set("additionalProperties", false)])
        .in_source("Set `model_config = ConfigDict(extra=\"forbid\")`.", "Use `z.strictObject()`.")
        .changing_meaning();
    match place.schema["properties"].as_object().is_none_or(Map::is_empty) {
        true => vec![open],
        // Between tags, an undeclared key can repeat a declared one with any value.
        false if place.subject.has_elements() && place.inner.is_empty() => vec![close],
        false => vec![close, open],
    }
}

fn open_array(place: &Subschema) -> Option<Fix> {
    let fix = Fix::edits("Allow any items", vec![place.set("items", json!({}))])
        .in_source("Use a `list[Any]`.", "Use `z.array(z.unknown())`, or give the tuple a `.rest()`.");
    (!place.has("items") && !place.has("unevaluatedItems")).then(|| place.evaluating_more("unevaluatedItems", fix))
}

/// Each key gets the schema that held it while it was undeclared.
fn declare_required(place: &Subschema) -> Option<Fix> {
    let schema = place.schema;
    let unevaluated = schema.get("unevaluatedProperties").filter(|_| !place.is_old_draft());
    let others = schema.get("additionalProperties").or(unevaluated).filter(|others| **others != true);
    let required = schema["required"].as_array()?.iter().filter_map(Value::as_str);
    let missing = required.filter(|key| schema["properties"].get(key).is_none());
    let value = others.filter(|others| others.is_object()).cloned().unwrap_or(json!({}));
    let edits = missing.map(|key| set(place.locate(&["properties", key]), value.clone())).collect();
    let fix = Fix::edits("Declare the required keys", edits)
        .in_source("Declare each as a field of the model.", "Declare each as a key of the object.");
    let mut fix = place.evaluating_more("unevaluatedProperties", fix);
    // With no other keys allowed, the schema took no value at all. And a key that fits a pattern was no other key.
    fix.changes_meaning |= others.is_some_and(|others| *others == false || place.has("patternProperties"));
    Some(fix)
}

/// Moves the optional keys that stand before a required one to the end.
pub(crate) fn required_first(subject: &Subject, inner: &str) -> Vec<Fix> {
    let Some(place) = Subschema::of(subject, inner) else { return Vec::new() };
    let is_required =
        |key: &str| place.schema["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key));
    let declared = Vec::from_iter(place.schema["properties"].as_object().into_iter().flatten());
    let last = declared.iter().rposition(|(key, _)| is_required(key)).unwrap_or(0);
    let edits = declared[..last].iter().filter(|(key, _)| !is_required(key)).flat_map(|(key, member)| {
        let pointer = place.locate(&["properties", key]);
        [Edit::Remove { pointer: pointer.clone() }, set(pointer, (*member).clone())]
    });
    // The schema admits the same values, but the order may be meant, as for a field in which to think first.
    let fix = Fix::edits("Declare the required keys first", edits.collect()).changing_meaning();
    vec![fix.in_source(
        "Put the fields without a default first.",
        "Put the keys without `.optional()` or `.default()` first.",
    )]
}

/// A reference by `$id` or by anchor, as the pointer that XGrammar follows.
fn refer_by_pointer(place: &Subschema) -> Option<Fix> {
    let references = &place.subject.references;
    let referent = references.follow(place.schema)?;
    let is_plain = referent.pointer.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/$_-.~".contains(&byte));
    let reference = format!("#{}", referent.pointer);
    let is_same = references.resolve(place.schema, &reference).is_some_and(|it| it.pointer == referent.pointer);
    (is_plain && is_same).then(|| Fix::edits("Refer to it by its pointer", vec![place.set("$ref", reference)]))
}

/// A short range of multiples is better said as an `enum`.
fn list_multiples(place: &Subschema) -> Option<Fix> {
    const MAX_LISTED: f64 = 40.0;
    let number = |keyword: &str| place.schema[keyword].as_f64();
    let (step, low, high) = (number("multipleOf")?, number("minimum")?, number("maximum")?);
    let (first, last) = ((low / step).ceil(), (high / step).floor());
    let is_exact = (step * 64.0).fract() == 0.0 && place.schema["type"] == "number";
    let has_more =
        ["exclusiveMinimum", "exclusiveMaximum", "enum"].iter().any(|keyword| place.schema.get(keyword).is_some());
    if !is_exact || has_more || !(0.0..MAX_LISTED).contains(&(last - first)) {
        return None;
    }
    let spell = |value: f64| if value.fract() == 0.0 { json!(value as i64) } else { json!(value) };
    let values: Vec<_> = (first as i64..=last as i64).map(|n| spell(n as f64 * step)).collect();
    let listed = Value::from(values.clone());
    let edits = [vec![place.set("enum", values)], place.remove(&["multipleOf", "minimum", "maximum"])].concat();
    Some(
        Fix::edits("List the values in an `enum`", edits)
            .in_source(format!("Use `Literal{listed}`."), format!("Use `z.literal({listed})`.")),
    )
}

fn add_type(place: &Subschema) -> Option<Fix> {
    let kinds: [(&str, &[&str]); 4] = [
        ("string", &["pattern", "minLength", "maxLength", "format"]),
        ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
        ("array", &["minItems", "maxItems"]),
        ("object", &["required", "minProperties", "maxProperties", "patternProperties"]),
    ];
    let (name, _) =
        kinds.iter().find(|(_, keywords)| keywords.iter().any(|keyword| place.schema.get(keyword).is_some()))?;
    Some(
        Fix::edits(format!("Add `\"type\": \"{name}\"`"), vec![place.set("type", *name)])
            .changing_meaning()
            .in_source("Give the field a type other than `Any`.", "Use a type other than `z.any()` or `z.unknown()`."),
    )
}

pub(crate) fn allow_null(subject: &Subject, inner: &str, schema: &Value) -> Vec<Fix> {
    let Some(place) = Subschema::of(subject, inner) else { return Vec::new() };
    let append = |keyword: &str, value: Value| match &schema[keyword] {
        Value::Array(listed) if listed.contains(&value) => None,
        Value::Array(_) => Some(Edit::Insert { pointer: place.locate(&[keyword, "-"]), value }),
        Value::String(only) if keyword == "type" && only != "null" => Some(place.set(keyword, json!([only, value]))),
        _ => None,
    };
    let edits = [append("type", "null".into()), append("enum", Value::Null)].into_iter().flatten();
    vec![
        Fix::edits("Allow null", edits.chain(place.remove(&["nullable"])).collect())
            .changing_meaning()
            .in_source("Add `| None` to the type.", "Add `.nullable()`, and convert for JSON Schema, not for OpenAPI."),
    ]
}

/// Repeats on the property itself the types that it gets through a `$ref` or a `const`.
pub(crate) fn name_types(subject: &Subject, inner: &str, schema: &Value) -> Vec<Fix> {
    let types = JsonTypes::of(subject.schema, schema);
    let place = Subschema::of(subject, inner).filter(|_| types != JsonTypes::ANY && schema.get("type").is_none());
    // The parser would turn 7 into 7.0 if told `number`, so an integer is called one.
    let stated = subject.references.follow(schema).and_then(|referent| referent.schema.get("type")).cloned();
    let is_whole = schema["const"].is_i64() || subject.schema.to_string().contains("\"integer\"");
    let names: Vec<_> = types
        .names()
        .flat_map(|name| if name == "number" && is_whole { vec!["integer", name] } else { vec![name] })
        .collect();
    let value = stated.unwrap_or_else(|| if let [only] = names[..] { json!(only) } else { json!(names) });
    // Pydantic drops it from a `Field` that refers to a model of that type.
    let key = Value::from(pointer::property(inner).unwrap_or_else(|| "FIELD".to_owned()));
    let update = format!("lambda schema: schema[\"properties\"][{key}].update(type={value})");
    let pydantic = format!("Set `model_config = ConfigDict(json_schema_extra={update})`.");
    let zod = format!("Add `.meta({{ type: {value} }})`.");
    let fix = |place: Subschema| Fix::edits("Repeat its `type` here", vec![place.set("type", value)]);
    Vec::from_iter(place.map(|place| fix(place).in_source(pydantic, zod)))
}
