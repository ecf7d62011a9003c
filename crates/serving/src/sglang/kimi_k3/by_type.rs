//! Takes a schema apart into one schema for each JSON type, as SGLang sees its types.

use serde_json::{Value, json};

use crate::sglang::rewrite::{TABLES, resolve};

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
/// Without any other clue, a keyword gives away the type that it constrains.
const CLUES: [(&str, &str); 4] = [
    (
        "object",
        "additionalProperties dependentRequired dependentSchemas maxProperties minProperties patternProperties \
         properties propertyNames required",
    ),
    ("array", "contains items maxContains maxItems minContains minItems prefixItems uniqueItems"),
    ("string", "format maxLength minLength pattern"),
    ("number", "exclusiveMaximum exclusiveMinimum maximum minimum multipleOf"),
];
/// How many subschemas are looked at for one property. It also ends circular `$ref`s.
const BUDGET: u32 = 500;

/// The types that `schema`, a part of `root`, is taken to admit.
pub(super) fn types(schema: &Value, root: &Value) -> Vec<&'static str> {
    Parts { root, budget: BUDGET }.types(schema)
}

/// Each of those types that a value can really have, with the schema for such values.
pub(super) fn split(schema: &Value, root: &Value) -> Vec<(&'static str, Value)> {
    let only = |kind| Some((kind, Parts { root, budget: BUDGET }.only(schema, kind)?));
    types(schema, root).into_iter().filter_map(only).collect()
}

/// An integer with just a negative lower bound, as its negative and its other values. That avoids a bug in XGrammar.
pub(super) fn split_at_zero(schema: Value) -> Value {
    let lowest =
        schema["minimum"].as_i64().max(schema["exclusiveMinimum"].as_i64().map(|below| below.saturating_add(1)));
    let has_more = ["maximum", "exclusiveMaximum", "multipleOf"].iter().any(|keyword| schema.get(keyword).is_some());
    if has_more || lowest.is_none_or(|lowest| lowest >= 0) {
        return schema;
    }
    let (mut negative, mut others) = (schema.clone(), schema);
    (negative["maximum"], others["minimum"]) = (json!(-1), json!(0));
    others.as_object_mut().and_then(|keywords| keywords.shift_remove("exclusiveMinimum"));
    json!({"anyOf": [negative, others]})
}

struct Parts<'a> {
    root: &'a Value,
    budget: u32,
}

impl<'a> Parts<'a> {
    fn target(&mut self, schema: &Value) -> Option<&'a Value> {
        self.budget = self.budget.checked_sub(1)?;
        resolve(schema["$ref"].as_str()?, self.root)
    }

    /// The first keyword that says anything decides: `$ref`, `type`, a union, `const`, `enum`, then a clue.
    fn types(&mut self, schema: &Value) -> Vec<&'static str> {
        let those = |admits: &dyn Fn(&str) -> bool| TYPES.into_iter().filter(|kind| admits(kind)).collect();
        if let Some(target) = self.target(schema) {
            return self.types(target);
        }
        match &schema["type"] {
            _ if *schema == false => return Vec::new(),
            Value::Null => {}
            Value::Array(names) => return those(&|kind| names.iter().any(|name| name == kind)),
            name => return those(&|kind| name == kind),
        }
        if let Some(branches) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            let any: Vec<_> = branches.iter().flat_map(|branch| self.types(branch)).collect();
            return those(&|kind| any.contains(&kind));
        }
        let parts = schema["allOf"].as_array().into_iter().flatten().map(|part| self.types(part));
        let parts: Vec<_> = parts.filter(|kinds| kinds.len() < TYPES.len()).collect();
        if !parts.is_empty() {
            let all_admit = |kind: &str| parts.iter().all(|kinds| kinds.iter().any(|&wider| includes(wider, kind)));
            return those(&|kind| all_admit(kind) && !(kind == "integer" && all_admit("number")));
        }
        if let Some(values) =
            schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice))
        {
            return those(&|kind| values.iter().any(|value| type_of(value) == kind));
        }
        let clue =
            CLUES.iter().find(|(_, keywords)| keywords.split_whitespace().any(|keyword| schema.get(keyword).is_some()));
        clue.map_or(TYPES.to_vec(), |&(kind, _)| vec![kind])
    }

    /// `schema` cut down to values of one type, standing on its own. `None` if no value is left.
    fn only(&mut self, schema: &Value, kind: &'static str) -> Option<Value> {
        let Value::Object(keywords) = schema else { return (*schema == true).then(|| json!({"type": kind})) };
        let mut result = match self.target(schema) {
            Some(target) => self.only(target, kind)?,
            None => {
                let names = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
                names.iter().find(|name| name.is_null() || *name == kind)?;
                let mut result = Value::Object(keywords.clone());
                result["type"] = kind.into();
                self.prune_unions(&mut result, kind)?;
                prune_values(&mut result, kind)?;
                result
            }
        };
        for table in TABLES {
            if let (Some(definitions), None) = (self.root.get(table), result.get(table)) {
                result[table] = definitions.clone();
            }
        }
        Some(result)
    }

    /// Keeps the branches of this type. The only one left takes its union's place.
    fn prune_unions(&mut self, schema: &mut Value, kind: &'static str) -> Option<()> {
        for keyword in ["anyOf", "oneOf"] {
            let Some(branches) = schema[keyword].as_array() else { continue };
            let mut kept = Vec::new();
            for branch in branches {
                if self.types(branch).contains(&kind) {
                    kept.push(self.only(branch, kind).unwrap_or(Value::Bool(false)));
                }
            }
            match (&kept[..], schema.as_object_mut()?) {
                ([], _) => return None,
                ([Value::Object(only)], keywords) => {
                    keywords.shift_remove(keyword);
                    keywords.extend(only.clone());
                }
                (_, keywords) => keywords[keyword] = kept.into(),
            }
        }
        Some(())
    }
}

fn prune_values(schema: &mut Value, kind: &str) -> Option<()> {
    let fits = |value: &Value| includes(kind, type_of(value));
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(fits);
        values.first()?;
    }
    schema.get("const").is_none_or(fits).then_some(())
}

fn includes(wider: &str, kind: &str) -> bool {
    wider == kind || (wider, kind) == ("number", "integer")
}

fn type_of(value: &Value) -> &'static str {
    if value.is_i64() || value.is_u64() { "integer" } else { maskscope_formats::type_name(value) }
}
