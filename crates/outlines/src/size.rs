//! Keeps patterns within a limit. `outlines-core` writes a subschema out again at each use, so a small schema can ask
//! for a pattern of any size, and it has no limit of its own.

use serde_json::{Map, Value};

use crate::Failure;

const MAX_PATTERN_BYTES: usize = 2 << 20;
/// The estimate errs upwards, so it has more room.
const MAX_ESTIMATE: usize = 16 * MAX_PATTERN_BYTES;
const MAX_VISITS: usize = 200_000;
const MAX_DEPTH: usize = 200;
/// How many `$ref`s Outlines follows within each other.
const REF_DEPTH: usize = 4;
/// The text around a subschema, or all of a scalar's.
const FRAME_BYTES: usize = 64;

pub(crate) fn check_pattern(pattern: &str) -> Result<(), Failure> {
    if pattern.len() > MAX_PATTERN_BYTES { Err(too_large()) } else { Ok(()) }
}

pub(crate) fn check_schema(root: &Value) -> Result<(), Failure> {
    Estimate { root, visits: 0 }.bytes(root, 0, 0).map(drop).ok_or_else(too_large)
}

fn too_large() -> Failure {
    Failure::TooLarge(format!("its pattern is larger than {} MB, which is Maskscope's limit", MAX_PATTERN_BYTES >> 20))
}

struct Estimate<'a> {
    root: &'a Value,
    visits: usize,
}

impl Estimate<'_> {
    /// Roughly the size of a subschema's pattern, unless that is past a limit.
    fn bytes(&mut self, schema: &Value, depth: usize, refs: usize) -> Option<usize> {
        self.visits += 1;
        if self.visits > MAX_VISITS || depth > MAX_DEPTH {
            return None;
        }
        let Some(keywords) = schema.as_object() else { return Some(FRAME_BYTES) };
        let mut bytes = FRAME_BYTES.saturating_add(untyped_bytes(keywords));
        for (keyword, value) in keywords {
            let mut sum = |parts: &mut dyn Iterator<Item = &Value>, refs| {
                parts
                    .map(|part| self.bytes(part, depth + 1, refs))
                    .try_fold(0, |sum: usize, part| sum.checked_add(part?))
            };
            let added = match (keyword.as_str(), value) {
                ("properties", Value::Object(properties)) => {
                    let is_required = |name: &Value| name.as_str().is_some_and(|name| properties.contains_key(name));
                    // With no required property, each has a branch that holds all those before it.
                    let has_required = schema["required"].as_array().is_some_and(|names| names.iter().any(is_required));
                    let names: usize = properties.keys().map(String::len).sum();
                    let once = sum(&mut properties.values(), refs)?.checked_add(names)?;
                    once.checked_mul(if has_required { 1 } else { properties.len() })?
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(parts)) => sum(&mut parts.iter(), refs)?,
                ("items" | "additionalProperties", _) if !keywords.contains_key("properties") => {
                    let types = schema["type"].as_array().map_or(1, Vec::len);
                    sum(&mut [value].into_iter(), refs)?.checked_mul(2 * types)?
                }
                ("$ref", Value::String(uri)) if refs < REF_DEPTH => {
                    let target = target(self.root, uri);
                    target.map_or(Some(0), |target| self.bytes(target, depth + 1, refs + 1))?
                }
                ("enum" | "const" | "pattern", _) => value.to_string().len(),
                _ => 0,
            };
            bytes = bytes.checked_add(added)?;
        }
        (bytes <= MAX_ESTIMATE).then_some(bytes)
    }
}

/// Members with no schema may nest as deep as a `depth` keyword says, and each level quadruples the pattern.
fn untyped_bytes(keywords: &Map<String, Value>) -> usize {
    let types = keywords
        .get("type")
        .map_or(&[][..], |types| types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice));
    let is_open = |kind: &&Value| match kind.as_str() {
        Some("array") => !keywords.contains_key("items"),
        Some("object") => !keywords.contains_key("properties"),
        _ => false,
    };
    let open = if keywords.is_empty() { 2 } else { types.iter().filter(is_open).count() };
    let levels = keywords.get("depth").and_then(Value::as_u64).unwrap_or(2).min(20) as u32;
    4_usize.saturating_pow(levels).saturating_mul(8 * FRAME_BYTES * open)
}

/// Outlines' own reading: the steps after any `#`, with nothing decoded.
fn target<'a>(root: &'a Value, uri: &str) -> Option<&'a Value> {
    let steps = uri.rsplit('#').next()?.split('/').filter(|step| !step.is_empty());
    steps.into_iter().try_fold(root, |value, step| value.get(step))
}
