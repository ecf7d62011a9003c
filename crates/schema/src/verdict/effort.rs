//! Bounds a validation before it starts, since the validator has no budget and recurses freely.
//!
//! Sixty definitions that each name the next one twice take 2^60 steps. This counts the steps with a memo instead.
//! It is an upper bound: every branch counts, and every `patternProperties` entry applies to every key.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::REFERENCES;
use crate::References;

/// Subschemas applied to one value.
const MAX_STEPS: u64 = 5_000_000;
/// Subschemas in use at once, which is what takes the stack.
const MAX_DEPTH: usize = 300;
/// Objects and arrays within one another in the schema.
const MAX_NESTING: usize = 100;
const MAX_REFERENCES: usize = 20_000;

/// Why a schema is too large to compile, if it is.
pub(super) fn check_schema(schema: &Value) -> Result<(), String> {
    let mut references = 0;
    for (node, nesting) in nodes(schema) {
        references += usize::from(node.get("$ref").is_some());
        if nesting > MAX_NESTING {
            return Err(format!("it nests more than {MAX_NESTING} deep, which is the limit for validation"));
        } else if references > MAX_REFERENCES {
            return Err(format!("it has more than {MAX_REFERENCES} `$ref`s, which is the limit for validation"));
        }
    }
    Ok(())
}

/// Why validating `instance` would take too much, if it would.
pub(super) fn check_instance(references: &References<'_>, instance: &Value) -> Result<(), String> {
    Estimate { references, known: FxHashMap::default() }.steps(references.root(), instance, 0).map(drop)
}

/// Every object and array in `value`, with its nesting.
fn nodes(value: &Value) -> impl Iterator<Item = (&Value, usize)> {
    let mut pending = vec![(value, 1)];
    std::iter::from_fn(move || {
        let (node, nesting) = pending.pop()?;
        pending.extend(
            children(node).filter(|child| child.is_object() || child.is_array()).map(|child| (child, nesting + 1)),
        );
        Some((node, nesting))
    })
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|members| members.values()))
}

struct Estimate<'a> {
    references: &'a References<'a>,
    /// The steps for a subschema and a value, by their addresses. A pair in progress counts one.
    known: FxHashMap<(*const Value, *const Value), u64>,
}

impl<'a> Estimate<'a> {
    fn steps(&mut self, schema: &'a Value, value: &Value, depth: usize) -> Result<u64, String> {
        let pair = (std::ptr::from_ref(schema), std::ptr::from_ref(value));
        if let Some(&known) = self.known.get(&pair) {
            return Ok(known);
        } else if depth > MAX_DEPTH {
            return Err(format!(
                "it leads through more than {MAX_DEPTH} subschemas at once, which is the limit for validation"
            ));
        }
        self.known.insert(pair, 1);
        let mut total = 1;
        for (subschema, part) in self.applied(schema, value) {
            total += self.steps(subschema, part, depth + 1)?;
            if total > MAX_STEPS {
                return Err(format!("it may take more than {MAX_STEPS} steps, which is the limit for validation"));
            }
        }
        self.known.insert(pair, total);
        Ok(total)
    }

    /// The subschemas that `schema` applies, each with the part of `value` that it applies to.
    fn applied<'v>(&self, schema: &'a Value, value: &'v Value) -> Vec<(&'a Value, &'v Value)> {
        let mut pairs = Vec::new();
        for (keyword, operand) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                name if REFERENCES.contains(&name) => {
                    let referent = operand.as_str().and_then(|reference| self.references.resolve(schema, reference));
                    pairs.extend(referent.map(|referent| (referent.schema, value)));
                }
                "not" | "if" | "then" | "else" => pairs.push((operand, value)),
                "allOf" | "anyOf" | "oneOf" | "dependentSchemas" | "dependencies" => {
                    pairs.extend(children(operand).map(|branch| (branch, value)));
                }
                "items" | "prefixItems" if operand.is_array() => pairs.extend(children(operand).zip(children(value))),
                "items" | "additionalItems" | "unevaluatedItems" | "contains" if value.is_array() => {
                    pairs.extend(children(value).map(|item| (operand, item)));
                }
                _ => {}
            }
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            let own = schema["properties"]
                .get(key)
                .or(schema.get("additionalProperties"))
                .or(schema.get("unevaluatedProperties"));
            pairs.extend(
                own.into_iter().chain(children(&schema["patternProperties"])).map(|subschema| (subschema, member)),
            );
        }
        pairs
    }
}
