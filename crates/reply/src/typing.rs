//! How parsers give a value its type from the tool's schema. They look in one of two ways: most see only the types
//! that are [`declared`] on the spot, and a few work out those that the schema [`allowed`].

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde_json::Value as Schema;

use crate::Rule;
use crate::python::{self, Value};

/// Names of types, as the schema spells them.
pub(crate) type Types<'a> = BTreeSet<&'a str>;

/// The types that `type` and `enum` name, here and in each branch. A schema or branch that names none means a string.
pub(crate) fn declared(schema: &Schema) -> Types<'_> {
    let mut types = named(&schema["type"]).unwrap_or_default();
    types.extend(items(&schema["enum"]).iter().map(type_of));
    types.extend(["anyOf", "oneOf", "allOf"].iter().flat_map(|key| items(&schema[key])).flat_map(declared));
    if types.is_empty() { Types::from(["string"]) } else { types }
}

/// `text` as the first of `types` that it can be read as, with strings last. `None` if it stays as it is.
pub(crate) fn coerce(text: &str, types: &Types) -> Option<Value> {
    let types: Vec<_> = types.iter().map(|name| python::strip(name).to_lowercase()).collect();
    let has = |names: &str| types.iter().any(|name| names.split(' ').any(|known| known == name));
    let is_number = has("number float float32 float64 double");
    let is_integer = is_number || has("integer int int32 int64 uint uint32 uint64 long short unsigned");
    let is_any_json = has("object dict array arr list sequence") || !has("string str text varchar char enum");
    let truth = || match python::strip(text).to_lowercase().as_str() {
        "true" | "1" => Some(Value::Bool(true)),
        "false" | "0" => Some(Value::Bool(false)),
        _ => None,
    };
    let when = |applies: bool, read: &dyn Fn() -> Option<Value>| applies.then(read).flatten();
    when(has("null"), &|| text.eq_ignore_ascii_case("null").then_some(Value::Null))
        .or_else(|| when(is_integer, &|| python::int(text)))
        .or_else(|| when(is_number, &|| python::float(text).filter(|number| number.is_finite()).map(Value::number)))
        .or_else(|| when(has("boolean bool"), &truth))
        .or_else(|| when(is_any_json, &|| python::loads(text).ok().filter(Value::is_finite)))
}

/// [`coerce`]s each scalar in `value` that `properties` and `items` lead to. Says whether any changed.
pub(crate) fn retype(value: &mut Value, schema: &Schema) -> bool {
    let changed = match &mut *value {
        _ if !schema.is_object() => None,
        Value::Dict(members) => {
            let changes = members.iter_mut().map(|(key, member)| retype(member, &schema["properties"][key]));
            return changes.filter(|&changed| changed).count() > 0;
        }
        Value::List(items) => {
            return items.iter_mut().map(|item| retype(item, &schema["items"])).filter(|&it| it).count() > 0;
        }
        Value::Str(text) => coerce(text, &declared(schema)),
        scalar => {
            let text = python::dumps(scalar);
            Some(coerce(&text, &declared(schema)).unwrap_or(Value::Str(text))).filter(|typed| typed != scalar)
        }
    };
    changed.map(|typed| *value = typed).is_some()
}

/// The types that fit all of the schema, through `const` and each `$ref` into `root`. `None` if nothing narrows them.
pub(crate) fn allowed<'a>(schema: &'a Schema, root: &'a Schema) -> Option<Types<'a>> {
    narrow(schema, root, &mut FxHashMap::default())
}

/// What [`allowed`] gives for one parameter of a tool.
pub(crate) fn allowed_for<'a>(key: &str, parameters: &'a Schema) -> Option<Types<'a>> {
    allowed(parameters["properties"].get(key).unwrap_or(&parameters["additionalProperties"]), parameters)
}

/// The value of `text` under the `allowed` types, given what it `decodes` to. A string needs no decoding.
pub(crate) fn choose(text: &str, allowed: Option<&Types>, decodes: Value) -> Value {
    let is_other = |types: &Types| !matches!(decodes, Value::Str(_)) && types.contains(decodes.type_name());
    if allowed.is_none_or(|types| !types.contains("string") || is_other(types)) {
        decodes
    } else {
        Value::Str(text.into())
    }
}

/// What went wrong, if the model wrote `text`, which has no type of its own, and the client gets `typed`.
pub(crate) fn fault_of_text(text: &str, typed: &Value, schema: &Schema, root: &Schema) -> Option<Rule> {
    let types = allowed(schema, root)?;
    if types.contains("string") {
        let reads_back = match typed {
            Value::Str(string) => string == text,
            _ => types.contains(typed.type_name()) && python::loads(text).is_ok_and(|read| is_same(&read, typed)),
        };
        return (!reads_back).then_some(Rule::ValueRetyped);
    }
    fault(&python::loads(text).ok().filter(|meant| types.contains(meant.type_name()))?, typed, schema, root)
}

/// What went wrong, if the model wrote `meant` and the client gets `typed`.
pub(crate) fn fault(meant: &Value, typed: &Value, schema: &Schema, root: &Schema) -> Option<Rule> {
    let inner = referred(schema, root).unwrap_or(schema);
    match (meant, typed) {
        (Value::Dict(meant), Value::Dict(typed)) => {
            let faults =
                meant.iter().filter_map(|(key, meant)| fault(meant, typed.get(key)?, &inner["properties"][key], root));
            faults.max_by_key(|rule| rule.harm())
        }
        (Value::List(meant), Value::List(typed)) => {
            let faults =
                meant.iter().zip(typed).filter_map(|(meant, typed)| fault(meant, typed, &inner["items"], root));
            faults.max_by_key(|rule| rule.harm())
        }
        _ if is_same(meant, typed) => None,
        _ if allowed(schema, root).is_some_and(|types| !types.contains(meant.type_name())) => Some(Rule::ValueRepaired),
        (_, Value::Str(_)) if !declared(schema).contains(meant.type_name()) => Some(Rule::TypeLost),
        _ => Some(Rule::ValueRetyped),
    }
}

/// Whether two values are equal as JSON, in which `2.0` is `2`.
pub(crate) fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Float(float), Value::Int(digits)) | (Value::Int(digits), Value::Float(float)) => {
            digits.parse() == Ok(*float)
        }
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        (Value::Dict(a), Value::Dict(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}

/// A chain of references is followed no further than this, to spare the stack.
const MAX_REFERENCES: usize = 256;

fn narrow<'a>(
    schema: &'a Schema,
    root: &'a Schema,
    seen: &mut FxHashMap<&'a str, Option<Types<'a>>>,
) -> Option<Types<'a>> {
    let mut limits = vec![
        named(&schema["type"]),
        schema.get("const").map(|value| Types::from([type_of(value)])),
        schema["enum"].as_array().map(|values| values.iter().map(type_of).collect()),
    ];
    if let Some(reference) = schema["$ref"].as_str() {
        if !seen.contains_key(reference) && seen.len() < MAX_REFERENCES {
            seen.insert(reference, None);
            let types = referred(schema, root).and_then(|target| narrow(target, root, seen));
            seen.insert(reference, types);
        }
        limits.push(seen.get(reference).cloned().flatten());
    }
    for branches in [items(&schema["anyOf"]), items(&schema["oneOf"])].into_iter().filter(|it| !it.is_empty()) {
        let each: Option<Vec<_>> = branches.iter().map(|branch| narrow(branch, root, seen)).collect();
        limits.push(each.map(|each| each.into_iter().flatten().collect()));
    }
    limits.extend(items(&schema["allOf"]).iter().map(|branch| narrow(branch, root, seen)));
    let with_integers = |mut types: Types<'a>| {
        types.extend(types.contains("number").then_some("integer"));
        types
    };
    limits.into_iter().flatten().map(with_integers).reduce(|a, b| &a & &b)
}

/// The parsers follow a reference as a plain JSON Pointer, whatever the specification says.
fn referred<'a>(schema: &Schema, root: &'a Schema) -> Option<&'a Schema> {
    root.pointer(schema["$ref"].as_str().filter(|reference| reference.starts_with("#/"))?.get(1..)?)
}

fn named(types: &Schema) -> Option<Types<'_>> {
    match types {
        Schema::String(name) => Some(Types::from([name.as_str()])),
        Schema::Array(names) => Some(names.iter().filter_map(Schema::as_str).collect()),
        _ => None,
    }
}

fn items(list: &Schema) -> &[Schema] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn type_of(value: &Schema) -> &str {
    match value {
        Schema::Null => "null",
        Schema::Bool(_) => "boolean",
        Schema::Number(number) if number.is_f64() => "number",
        Schema::Number(_) => "integer",
        Schema::String(_) => "string",
        Schema::Array(_) => "array",
        Schema::Object(_) => "object",
    }
}
