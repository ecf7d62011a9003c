//! Which parts of a schema are schemas themselves, and which are only data.

use serde_json::Value;

use crate::pointer;

/// Keywords whose value maps names to subschemas.
const TABLES: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];
/// Keywords whose value is data, however much it may look like a schema.
const DATA: [&str; 7] = ["const", "enum", "default", "examples", "required", "type", "dependentRequired"];

/// Every subschema that is an object, with its pointer, each before those inside it. The root comes first.
///
/// An object under an unknown keyword counts, since a `$ref` may point there, as OpenAPI's do into `components`.
pub fn subschemas(root: &Value) -> impl Iterator<Item = (String, &Value)> {
    let mut pending = Vec::from_iter(root.is_object().then(|| (String::new(), root)));
    std::iter::from_fn(move || {
        let (at, schema) = pending.pop()?;
        let first = pending.len();
        for (keyword, operand) in schema.as_object()?.iter().filter(|(keyword, _)| !DATA.contains(&keyword.as_str())) {
            match operand {
                Value::Object(table) if TABLES.contains(&keyword.as_str()) => {
                    let entries = table.iter().filter(|(_, inner)| inner.is_object());
                    pending
                        .extend(entries.map(|(name, inner)| (pointer::join(&format!("{at}/{keyword}"), name), inner)));
                }
                Value::Object(_) => pending.push((pointer::join(&at, keyword), operand)),
                Value::Array(items) => {
                    let items = items.iter().enumerate().filter(|(_, inner)| inner.is_object());
                    pending.extend(items.map(|(i, inner)| (format!("{}/{i}", pointer::join(&at, keyword)), inner)));
                }
                _ => {}
            }
        }
        pending[first..].reverse();
        Some((at, schema))
    })
}

/// The subschema that a pointer into a schema belongs to: the pointer itself, or its start if it names a keyword.
pub fn owner(inner: &str) -> &str {
    let (mut end, mut steps) = (0, inner.split('/').skip(1).peekable());
    while let Some(keyword) = steps.next().filter(|keyword| !DATA.contains(keyword)) {
        let Some(next) = steps.peek() else { break };
        let name = if TABLES.contains(&keyword) || next.parse::<usize>().is_ok() { steps.next() } else { None };
        end += 1 + keyword.len() + name.map_or(0, |name| 1 + name.len());
    }
    &inner[..end]
}
