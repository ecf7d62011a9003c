//! Rewrites of one subschema into a form that XGrammar, or vLLM's parser, takes as it is meant.

use maskscope_case::Edit;
use maskscope_grammar::Departure;
use maskscope_serving::{JsonTypes, escape_key};
use maskscope_session::text;
use regex_syntax::ast::{self, Ast, RepetitionKind};
use serde_json::{Map, Value, json};

use super::set;
use crate::Fix;
use crate::search::{owner, target};
use crate::subject::Subject;

const LENGTHS: [&str; 2] = ["minLength", "maxLength"];
/// Keywords that say nothing of the value, or that other schemas may point into.
const INERT: [&str; 11] = [
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "$comment",
    "$schema",
    "$id",
    "id",
    "$defs",
    "definitions",
];
/// Keywords whose meaning depends on their neighbours, so that merging schemas would change it.
const POSITIONAL: [&str; 9] = [
    "additionalProperties",
    "unevaluatedProperties",
    "patternProperties",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "if",
    "then",
    "else",
];

/// One subschema, with its pointer in the request.
struct Place<'a> {
    root: &'a Value,
    schema: &'a Value,
    pointer: String,
}

impl<'a> Place<'a> {
    fn of(subject: &Subject<'a>, inner: &str) -> Option<Self> {
        let schema = subject.schema.pointer(inner).filter(|schema| subject.is_inline && schema.is_object())?;
        Some(Self { root: subject.schema, schema, pointer: subject.locate(inner) })
    }

    fn set(&self, keyword: &str, value: impl Into<Value>) -> Edit {
        set(format!("{}/{keyword}", self.pointer), value)
    }

    fn remove<K: AsRef<str>>(&self, keywords: &[K]) -> Vec<Edit> {
        let present = keywords.iter().map(AsRef::as_ref).filter(|keyword| self.schema.get(keyword).is_some());
        present.map(|keyword| Edit::Remove { pointer: format!("{}/{}", self.pointer, escape_key(keyword)) }).collect()
    }

    fn removal(&self, keywords: &[&str]) -> Fix {
        let names: Vec<_> =
            keywords.iter().filter(|keyword| self.schema.get(keyword).is_some()).map(text::quote).collect();
        Fix::edits(format!("Remove {}", text::all_of(&names)), self.remove(keywords)).changing_meaning()
    }
}

pub(crate) fn remove(subject: &Subject, inner: &str, keywords: &[&str]) -> Vec<Fix> {
    Vec::from_iter(Place::of(subject, inner).map(|place| place.removal(keywords)))
}

pub(crate) fn for_departure(subject: &Subject, index: usize) -> Vec<Fix> {
    let (inner, departure) = &subject.departures[index];
    let Some(place) = Place::of(subject, owner(inner)).or_else(|| Place::of(subject, inner)) else { return Vec::new() };
    let fix = match departure {
        Departure::ClosedObject => return open_or_close(&place),
        Departure::ClosedArray => open_array(&place),
        Departure::LengthMasksEscapes | Departure::LengthAllowsControls => Some(place.removal(&LENGTHS)),
        Departure::PatternMasksEscapes => Some(place.removal(&["pattern"])),
        Departure::PatternBesideFormat => Some(place.removal(&["format"])),
        Departure::LengthBesidePattern => fold_lengths(&place),
        Departure::UnanchoredPattern => anchor(&place),
        Departure::RequiredUndeclared => declare_required(&place),
        Departure::Sibling => distribute(&place),
        Departure::AllOf => merge_all_of(&place),
        Departure::MultipleOf => list_multiples(&place),
        Departure::Untyped => add_type(&place),
        _ => None,
    };
    Vec::from_iter(fix)
}

fn open_or_close(place: &Place) -> Vec<Fix> {
    let open = Fix::edits("Allow other keys", vec![place.set("additionalProperties", true)]);
    let close = Fix::edits("Forbid other keys", vec![place.set("additionalProperties", false)]).changing_meaning();
    let is_free_form = place.schema["properties"].as_object().is_none_or(Map::is_empty);
    if is_free_form { vec![open] } else { vec![close, open] }
}

fn open_array(place: &Place) -> Option<Fix> {
    place.schema.get("items").is_none().then(|| Fix::edits("Allow any items", vec![place.set("items", json!({}))]))
}

/// `^[a-z]+$` with lengths 2 to 4 is `^[a-z]{2,4}$`.
fn fold_lengths(place: &Place) -> Option<Fix> {
    let source = place.schema["pattern"].as_str().filter(|_| place.schema.get("format").is_none())?;
    let body = source.strip_prefix('^')?.strip_suffix('$')?;
    let Ast::Repetition(repeat) = &ast::parse::Parser::new().parse(body).ok()? else { return None };
    let least = match repeat.op.kind {
        RepetitionKind::ZeroOrMore => 0,
        RepetitionKind::OneOrMore => 1,
        _ => return None,
    };
    if !matches!(*repeat.ast, Ast::ClassBracketed(_) | Ast::ClassPerl(_) | Ast::Dot(_)) {
        return None;
    }
    let min = place.schema["minLength"].as_u64().unwrap_or(0).max(least);
    let max = place.schema["maxLength"].as_u64().map(|max| max.to_string()).unwrap_or_default();
    let pattern = format!("^{}{{{min},{max}}}$", &body[..repeat.op.span.start.offset]);
    Some(Fix::edits(
        "Move the length into the pattern",
        [vec![place.set("pattern", pattern)], place.remove(&LENGTHS)].concat(),
    ))
}

/// Spells out the text that an unanchored pattern allows around its match.
fn anchor(place: &Place) -> Option<Fix> {
    const ANY: &str = r"[\s\S]*";
    let source = place.schema["pattern"].as_str()?;
    let has_branches = matches!(ast::parse::Parser::new().parse(source).ok()?, Ast::Alternation(_));
    let (body, starts) = source.strip_prefix('^').map_or((source, false), |body| (body, true));
    let (body, ends) =
        body.strip_suffix('$').filter(|body| !body.ends_with('\\')).map_or((body, false), |body| (body, true));
    if has_branches && source.contains(['^', '$']) {
        return None;
    }
    let body = if has_branches { format!("({body})") } else { body.to_owned() };
    let pattern = format!("^{}{body}{}$", if starts { "" } else { ANY }, if ends { "" } else { ANY });
    Some(Fix::edits("Spell out the text around the match", vec![place.set("pattern", pattern)]))
}

fn declare_required(place: &Place) -> Option<Fix> {
    let schema = place.schema;
    let missing = schema["required"]
        .as_array()?
        .iter()
        .filter_map(Value::as_str)
        .filter(|key| schema["properties"].get(key).is_none());
    let value = schema.get("additionalProperties").filter(|inner| inner.is_object()).cloned().unwrap_or(json!({}));
    let edits = missing.map(|key| place.set(&format!("properties/{}", escape_key(key)), value.clone())).collect();
    let fix = Fix::edits("Declare the required keys", edits);
    // With no other keys allowed, the schema took no value at all until now.
    Some(if schema["additionalProperties"] == false { fix.changing_meaning() } else { fix })
}

/// Copies the keywords beside a union into each branch, or replaces a `$ref` with its target.
fn distribute(place: &Place) -> Option<Fix> {
    let keyword =
        ["$ref", "anyOf", "oneOf", "allOf"].into_iter().find(|keyword| place.schema.get(keyword).is_some())?;
    if keyword == "$ref" || keyword == "allOf" {
        return merge_all_of(place);
    }
    let is_shared = |(key, _): &(String, Value)| key != keyword && !INERT.contains(&key.as_str());
    let shared: Map<_, _> = place.schema.as_object()?.clone().into_iter().filter(is_shared).collect();
    let branches =
        place.schema[keyword].as_array()?.iter().map(|branch| merged(place.root, &shared, branch).map(Value::from));
    let mut edits = vec![place.set(keyword, branches.collect::<Option<Vec<_>>>()?)];
    edits.extend(place.remove(&Vec::from_iter(shared.keys())));
    Some(Fix::edits(format!("Move the keywords into each branch of `{keyword}`"), edits))
        .filter(|_| is_self_contained(place))
}

fn merge_all_of(place: &Place) -> Option<Fix> {
    let mut own = place.schema.as_object()?.clone();
    let referred = own.shift_remove("$ref").map(|reference| json!({"$ref": reference}));
    // Before 2019, a `$ref` does hide its neighbours, and merging would give them a say.
    let is_old = place.root["$schema"].as_str().is_some_and(|draft| draft.contains("draft-0"));
    let listed = own.shift_remove("allOf").and_then(|parts| parts.as_array().cloned()).unwrap_or_default();
    let whole = listed.iter().chain(&referred).try_fold(own, |whole, part| merged(place.root, &whole, part))?;
    let changed = whole.iter().filter(|(key, value)| place.schema.get(key) != Some(value));
    let mut edits: Vec<_> = changed.map(|(key, value)| place.set(&escape_key(key), value.clone())).collect();
    edits.extend(place.remove(&["$ref", "allOf"]));
    let title = if referred.is_some() { "Copy the `$ref`'s target here" } else { "Merge the parts of `allOf`" };
    Some(Fix { changes_meaning: is_old && referred.is_some(), ..Fix::edits(title, edits) })
        .filter(|_| is_self_contained(place))
}

/// Whether no `$ref` points into the keywords that a rewrite would move.
fn is_self_contained(place: &Place) -> bool {
    let text = place.root.to_string();
    let mut targets = text.split("\"$ref\":\"#/").skip(1).filter_map(|rest| rest.split('"').next());
    targets.all(|target| {
        target.matches('/').count() == 1 && (target.starts_with("$defs/") || target.starts_with("definitions/"))
    })
}

/// One schema that admits what both do, where that takes no more than putting their keywords together.
fn merged(root: &Value, first: &Map<String, Value>, second: &Value) -> Option<Map<String, Value>> {
    let second = match target(root, second) {
        Some((_, inner)) if second.as_object()?.keys().all(|key| key == "$ref" || INERT.contains(&key.as_str())) => {
            inner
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

/// A short range of multiples is better said as an `enum`.
fn list_multiples(place: &Place) -> Option<Fix> {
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
    let edits = [vec![place.set("enum", values)], place.remove(&["multipleOf", "minimum", "maximum"])].concat();
    Some(Fix::edits("List the values in an `enum`", edits))
}

fn add_type(place: &Place) -> Option<Fix> {
    let kinds: [(&str, &[&str]); 4] = [
        ("string", &["pattern", "minLength", "maxLength", "format"]),
        ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
        ("array", &["minItems", "maxItems"]),
        ("object", &["required", "minProperties", "maxProperties", "patternProperties"]),
    ];
    let (name, _) =
        kinds.iter().find(|(_, keywords)| keywords.iter().any(|keyword| place.schema.get(keyword).is_some()))?;
    Some(Fix::edits(format!("Add `\"type\": \"{name}\"`"), vec![place.set("type", *name)]).changing_meaning())
}

pub(crate) fn allow_null(subject: &Subject, inner: &str, schema: &Value) -> Vec<Fix> {
    let Some(place) = Place::of(subject, inner) else { return Vec::new() };
    let append = |keyword: &str, value: Value| match &schema[keyword] {
        Value::Array(listed) if listed.contains(&value) => None,
        Value::Array(_) => Some(Edit::Insert { pointer: format!("{}/{keyword}/-", place.pointer), value }),
        Value::String(only) if keyword == "type" && only != "null" => Some(place.set(keyword, json!([only, value]))),
        _ => None,
    };
    let edits = [append("type", "null".into()), append("enum", Value::Null)].into_iter().flatten();
    vec![Fix::edits("Allow null", edits.chain(place.remove(&["nullable"])).collect()).changing_meaning()]
}

/// Repeats on the property itself the types that it gets through a `$ref` or a `const`.
pub(crate) fn name_types(subject: &Subject, inner: &str, schema: &Value) -> Vec<Fix> {
    let types = JsonTypes::of(subject.schema, schema);
    let place = Place::of(subject, inner).filter(|_| types != JsonTypes::ANY && schema.get("type").is_none());
    // The parser would turn 7 into 7.0 if told `number`, so an integer is called one.
    let stated = target(subject.schema, schema).and_then(|(_, inner)| inner.get("type")).cloned();
    let is_whole = schema["const"].is_i64() || subject.schema.to_string().contains("\"integer\"");
    let names: Vec<_> = types
        .names()
        .flat_map(|name| if name == "number" && is_whole { vec!["integer", name] } else { vec![name] })
        .collect();
    let value = stated.unwrap_or_else(|| if let [only] = names[..] { json!(only) } else { json!(names) });
    Vec::from_iter(place.map(|place| Fix::edits("Repeat its `type` here", vec![place.set("type", value)])))
}
