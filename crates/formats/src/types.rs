//! Which JSON types a schema admits. Families that write bare values need this to tell `7` from `"7"`.

use std::ops::{BitAnd, BitOr};

use maskscope_schema::References;
use serde_json::Value;

/// Past this many schemas, the rest are taken to admit anything. It also ends circular `$ref`s.
const BUDGET: u32 = 200;

/// A set of JSON types, with integers counted as numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JsonTypes(u8);

impl JsonTypes {
    const NAMES: [&str; 6] = ["string", "number", "boolean", "null", "object", "array"];
    pub const NONE: Self = Self(0);
    pub const STRING: Self = Self(1);
    pub const ANY: Self = Self(0b11_1111);

    /// The types that the object schema `root` admits for its member `key`.
    pub fn of_member(root: &Value, key: &str) -> Self {
        Search { references: References::new(root), budget: BUDGET }.types(root, Some(key))
    }

    /// The types that `schema`, a part of `root`, admits.
    pub fn of(root: &Value, schema: &Value) -> Self {
        Search { references: References::new(root), budget: BUDGET }.types(schema, None)
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMES.into_iter().filter(move |name| self & Self::named(name) != Self::NONE)
    }

    pub fn has_string(self) -> bool {
        self & Self::STRING != Self::NONE
    }

    fn named(name: &str) -> Self {
        let name = if name == "integer" { "number" } else { name };
        Self::NAMES.iter().position(|known| *known == name).map_or(Self::ANY, |bit| Self(1 << bit))
    }
}

/// The name of a value's JSON type, with integers counted as numbers.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
        Value::Object(_) => "object",
        Value::Array(_) => "array",
    }
}

impl BitAnd for JsonTypes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for JsonTypes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

struct Search<'a> {
    references: References<'a>,
    budget: u32,
}

impl Search<'_> {
    /// The types of the instance that `schema` describes, or of its `member`.
    fn types(&mut self, schema: &Value, member: Option<&str>) -> JsonTypes {
        if *schema == false {
            return JsonTypes::NONE;
        }
        let Some(budget) = self.budget.checked_sub(1) else { return JsonTypes::ANY };
        self.budget = budget;
        let mut types = match member {
            Some(key) => self.of_member(schema, key),
            None => own_types(schema),
        };
        let target = self.references.follow(schema).map(|target| target.schema);
        for part in schema["allOf"].as_array().into_iter().flatten().chain(target) {
            types = types & self.types(part, member);
        }
        for branches in ["anyOf", "oneOf"].iter().filter_map(|keyword| schema[keyword].as_array()) {
            types = types & branches.iter().fold(JsonTypes::NONE, |all, branch| all | self.types(branch, member));
        }
        types
    }

    fn of_member(&mut self, schema: &Value, key: &str) -> JsonTypes {
        if let Some(declared) = schema["properties"].get(key) {
            return self.types(declared, None);
        }
        // Patterns are not matched against the key, so any of them might apply.
        let patterned = schema["patternProperties"].as_object().into_iter().flat_map(|patterns| patterns.values());
        patterned
            .chain([&schema["additionalProperties"]])
            .fold(JsonTypes::NONE, |all, part| all | self.types(part, None))
    }
}

fn own_types(schema: &Value) -> JsonTypes {
    let union =
        |names: &mut dyn Iterator<Item = &str>| names.fold(JsonTypes::NONE, |all, name| all | JsonTypes::named(name));
    let declared = match &schema["type"] {
        Value::String(name) => JsonTypes::named(name),
        Value::Array(names) => union(&mut names.iter().filter_map(Value::as_str)),
        _ => JsonTypes::ANY,
    };
    let listed = schema["enum"].as_array().map_or(JsonTypes::ANY, |values| union(&mut values.iter().map(type_name)));
    let fixed = schema.get("const").map_or(JsonTypes::ANY, |value| JsonTypes::named(type_name(value)));
    declared & listed & fixed
}
