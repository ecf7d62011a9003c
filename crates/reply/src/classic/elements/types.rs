//! The ways in which these parsers turn a value's text into JSON.

use serde_json::Value as Schema;

use crate::python::{self, Value};
use crate::typing;

/// From a tool's `parameters`, a key and the value's text.
pub(in crate::classic) type Typing = fn(&Schema, &str, &str) -> Value;

fn text(raw: &str) -> Value {
    Value::Str(raw.to_owned())
}

/// JSON if it reads as such, whatever the schema says.
pub(in crate::classic) fn by_looks(_: &Schema, _: &str, raw: &str) -> Value {
    python::loads(raw).unwrap_or_else(|_| text(raw))
}

pub(super) fn json_or_python(raw: &str) -> Option<Value> {
    python::loads(raw).ok().or_else(|| python::literal_eval(raw))
}

pub(super) fn step_3(parameters: &Schema, key: &str, raw: &str) -> Value {
    let raw = python::strip(raw);
    typing::coerce(raw, &typing::declared(&parameters["properties"][key])).unwrap_or_else(|| text(raw))
}

pub(super) fn poolside(parameters: &Schema, key: &str, raw: &str) -> Value {
    let decoded = json_or_python(python::strip(raw)).unwrap_or_else(|| text(python::strip(raw)));
    typing::choose(raw, typing::allowed_for(key, parameters).as_ref(), decoded)
}

pub(super) fn minicpm(parameters: &Schema, key: &str, raw: &str) -> Value {
    typing::choose(raw, typing::allowed_for(key, parameters).as_ref(), json_or_python(raw).unwrap_or_else(|| text(raw)))
}

/// It goes by the first type that is not null, and takes `null` for null even in a string.
pub(super) fn dots(parameters: &Schema, key: &str, raw: &str) -> Value {
    fn first<'a>(schema: &'a Schema, root: &'a Schema, depth: usize) -> Option<&'a Schema> {
        (depth <= 10).then_some(())?;
        if let Some(reference) =
            schema["$ref"].as_str().filter(|it| schema.get("type").is_none() && it.starts_with("#/$defs/"))
        {
            return first(&root["$defs"][reference.rsplit('/').next()?], root, depth + 1);
        }
        let branches = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        schema
            .get("type")
            .or_else(|| branches.filter(|it| it["type"] != "null").find_map(|it| first(it, root, depth + 1)))
    }
    let (raw, named) = (python::strip(raw), first(&parameters["properties"][key], parameters, 0));
    let named = named.and_then(|it| it.as_array().map_or(Some(it), |names| names.iter().find(|name| *name != "null")));
    let typed = match named.and_then(Schema::as_str).unwrap_or("string").to_lowercase().as_str() {
        _ if raw.eq_ignore_ascii_case("null") => Some(Value::Null),
        "string" | "str" | "text" => None,
        "integer" | "int" => python::int(raw),
        "number" | "float" => python::float(raw).map(Value::number),
        "boolean" | "bool" => Some(Value::Bool(raw.eq_ignore_ascii_case("true") || raw == "1")),
        _ => python::loads(raw).ok(),
    };
    typed.unwrap_or_else(|| text(raw))
}

/// The types that Hunyuan sees for one parameter.
pub(super) struct Kinds<'a>(Vec<&'a str>);

impl<'a> Kinds<'a> {
    /// Only version 4 follows references, three at most, and heeds null.
    pub(super) fn of(is_v4: bool, parameters: &'a Schema, key: &str) -> Self {
        let mut kinds = Self(Vec::new());
        kinds.add(&parameters["properties"][key], parameters, if is_v4 { 3 } else { 0 });
        kinds.0.retain(|&kind| is_v4 || kind != "null");
        kinds
    }

    fn add(&mut self, schema: &'a Schema, root: &'a Schema, hops: usize) {
        let target = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?)).filter(|_| hops > 0);
        match (&schema["type"], schema["anyOf"].as_array().or(schema["oneOf"].as_array()), target) {
            (Schema::String(name), ..) => self.0.push(kind(name)),
            (Schema::Array(names), ..) => self.0.extend(names.iter().filter_map(Schema::as_str).map(kind)),
            (_, Some(branches), _) => branches.iter().for_each(|branch| self.add(branch, root, hops)),
            (_, None, Some(target)) => self.add(target, root, hops - 1),
            _ => self.0.push("string"),
        }
    }

    pub(super) fn is_string(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|&kind| kind == "string")
    }

    pub(super) fn read(&self, raw: &str) -> Value {
        let has = |kind| self.0.contains(&kind);
        let is_other = self.0.iter().any(|kind| !["string", "boolean", "integer", "number", "null"].contains(kind));
        let number =
            || if raw.contains(['.', 'e', 'E']) { python::float(raw).map(Value::Float) } else { python::int(raw) };
        (has("null") && raw == "null")
            .then_some(Value::Null)
            .or_else(|| raw.to_lowercase().parse().ok().filter(|_| has("boolean")).map(Value::Bool))
            .or_else(|| has("integer").then(|| python::int(raw))?)
            .or_else(|| has("number").then(number)?)
            .or_else(|| is_other.then(|| python::loads(raw).ok())?)
            .or_else(|| (!has("string")).then(|| json_or_python(raw))?)
            .unwrap_or_else(|| text(raw))
    }
}

fn kind(name: &str) -> &str {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.to_lowercase().starts_with(prefix));
    match name {
        "str" | "text" | "varchar" | "char" | "enum" => "string",
        "bool" | "binary" => "boolean",
        _ if starts(&["int", "uint", "long", "short", "unsigned"]) => "integer",
        _ if name == "double" || starts(&["num", "float"]) => "number",
        _ => name,
    }
}
