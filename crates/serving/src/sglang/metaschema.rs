//! What the JSON Schema 2020-12 metaschema asks of each keyword's value.
//!
//! A validator would say the same, but the page decides before it has loaded one.

use maskscope_schema::{pointer, subschemas};
use serde_json::Value;

/// Keywords, what their value must be, and a test for it.
type Rule = (&'static str, &'static str, fn(&Value) -> bool);

const RULES: [Rule; 13] = [
    ("type", "the name of a JSON type, or a list of them", is_type),
    (
        "additionalProperties contains contentSchema else if items not propertyNames then unevaluatedItems \
         unevaluatedProperties",
        "a schema",
        is_schema,
    ),
    ("allOf anyOf oneOf prefixItems", "a list of one or more schemas", |value| {
        value.as_array().is_some_and(|all| !all.is_empty() && all.iter().all(is_schema))
    }),
    ("$defs definitions dependentSchemas patternProperties properties", "an object of schemas", |value| {
        value.as_object().is_some_and(|all| all.values().all(is_schema))
    }),
    ("required", "a list of distinct names", is_names),
    ("dependentRequired", "an object of lists of names", |value| {
        value.as_object().is_some_and(|all| all.values().all(is_names))
    }),
    ("enum examples", "a list", Value::is_array),
    ("exclusiveMaximum exclusiveMinimum maximum minimum", "a number", Value::is_number),
    ("multipleOf", "a number above zero", |value| value.as_f64() > Some(0.0)),
    (
        "maxContains maxItems maxLength maxProperties minContains minItems minLength minProperties",
        "a whole number that is not negative",
        |value| value.as_f64().is_some_and(|number| number >= 0.0 && number.fract() == 0.0),
    ),
    (
        "$comment $dynamicRef $ref $schema contentEncoding contentMediaType description format title",
        "a string",
        Value::is_string,
    ),
    ("deprecated readOnly uniqueItems writeOnly", "true or false", Value::is_boolean),
    ("pattern", "a regex that Python reads", |value| value.as_str().is_some_and(is_python_regex)),
];

/// A pointer to the first keyword whose value is wrong, and what that must be.
pub(super) fn first_fault(root: &Value) -> Option<(String, &'static str)> {
    // 2020-12 has no `additionalItems`, so nothing beneath one is checked.
    let checked = subschemas(root).filter(|(at, _)| !at.contains("/additionalItems"));
    checked.filter_map(|(at, schema)| Some((at, schema.as_object()?))).find_map(|(at, keywords)| {
        keywords.iter().find_map(|(keyword, value)| {
            let (_, wanted, holds) =
                RULES.iter().find(|(names, ..)| names.split_whitespace().any(|name| name == keyword))?;
            (!holds(value)).then(|| (pointer::join(&at, keyword), *wanted))
        })
    })
}

fn is_schema(value: &Value) -> bool {
    value.is_object() || value.is_boolean()
}

fn is_names(value: &Value) -> bool {
    let mut seen = std::collections::HashSet::new();
    value.as_array().is_some_and(|names| names.iter().all(|name| name.as_str().is_some_and(|name| seen.insert(name))))
}

fn is_type(value: &Value) -> bool {
    let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let is_known = |name: &Value| {
        matches!(name.as_str(), Some("array" | "boolean" | "integer" | "null" | "number" | "object" | "string"))
    };
    !names.is_empty() && names.iter().all(is_known)
}

/// Finds the two things that real patterns hold and Python's `re` refuses: escapes such as `\p`, and `(?<name>`.
fn is_python_regex(pattern: &str) -> bool {
    let mut rest = pattern.chars();
    while let Some(next) = rest.next() {
        let is_refused = match next {
            '\\' => rest
                .next()
                .is_none_or(|letter| letter.is_ascii_alphabetic() && !"abfnrtuvxABDNSUWZdsw".contains(letter)),
            '(' => rest.as_str().strip_prefix("?<").is_some_and(|after| !after.starts_with(['=', '!'])),
            _ => false,
        };
        if is_refused {
            return false;
        }
    }
    true
}
