//! All that a schema says of one value, with its `$ref`s, `allOf`s and one branch of each union laid side by side.

use maskscope_schema::References;
use maskscope_session::sort::sort_by_rank;
use serde_json::Value;

/// More parts than this come only from circular references.
const MAX_PARTS: usize = 24;

#[derive(Clone)]
pub(crate) struct Shape<'a> {
    pub(super) references: &'a References<'a>,
    parts: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    pub(super) fn anything(references: &'a References<'a>) -> Self {
        Self { references, parts: Vec::new() }
    }

    /// This and `schema`'s own keywords, leaving its references and unions aside.
    pub(super) fn beside(&self, schema: &'a Value) -> Self {
        Self {
            references: self.references,
            parts: [schema].into_iter().chain(self.parts.iter().copied()).take(MAX_PARTS).collect(),
        }
    }

    /// This and all of `schema`. `variant` picks the branches.
    pub(super) fn and(&self, schema: &'a Value, variant: usize) -> Self {
        let mut parts = vec![schema];
        let mut next = 0;
        while let Some(&part) = parts.get(next).filter(|_| parts.len() < MAX_PARTS) {
            next += 1;
            parts.extend(self.references.follow(part).map(|referent| referent.schema));
            parts.extend(part["allOf"].as_array().into_iter().flatten().take(MAX_PARTS));
            for branches in ["anyOf", "oneOf"].iter().filter_map(|keyword| part[keyword].as_array()) {
                parts.extend(branches.get(variant % branches.len().max(1)));
            }
        }
        parts.extend(&self.parts);
        Self { references: self.references, parts }
    }

    fn of(&self, schemas: impl Iterator<Item = &'a Value>, variant: usize) -> Self {
        schemas.take(MAX_PARTS).fold(Self::anything(self.references), |shape, schema| shape.and(schema, variant))
    }

    pub(super) fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    pub(super) fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.all(keyword).next()
    }

    pub(super) fn text(&self, keyword: &str) -> Option<&'a str> {
        self.all(keyword).find_map(Value::as_str)
    }

    /// The tightest `minX` and `maxX`, where `noun` is `Length`, `Items` or `Properties`.
    pub(super) fn sizes(&self, noun: &str) -> (usize, usize) {
        let bounds =
            |keyword: String| Vec::from_iter(self.all(&keyword).filter_map(Value::as_f64).map(|size| size as usize));
        let (lows, highs) = (bounds(format!("min{noun}")), bounds(format!("max{noun}")));
        (lows.into_iter().max().unwrap_or(0), highs.into_iter().min().unwrap_or(usize::MAX))
    }

    /// The declared type, with null as a last resort, or else the one that the keywords suggest.
    pub(super) fn type_name(&self, variant: usize) -> &'a str {
        let names = |listed: &'a Value| listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
        let everywhere = |name: &&Value| self.all("type").all(|listed| names(listed).contains(name));
        let declared = self.get("type").map(names).unwrap_or_default();
        let mut agreed: Vec<_> = declared.iter().filter(everywhere).filter_map(Value::as_str).collect();
        sort_by_rank(&mut agreed, |name| *name == "null");
        let suggests = |keywords: &[&str]| keywords.iter().any(|keyword| self.get(keyword).is_some());
        match agreed.get(variant % agreed.len().max(1)).copied().or(declared.first().and_then(Value::as_str)) {
            Some(name) => name,
            None if suggests(&["properties", "required", "additionalProperties", "patternProperties"]) => "object",
            None if suggests(&["minProperties", "maxProperties", "propertyNames"]) => "object",
            None if suggests(&["items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"]) => "array",
            None if suggests(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]) => "number",
            None => "string",
        }
    }

    /// The declared keys, in order.
    pub(super) fn keys(&self) -> Vec<&'a str> {
        let tables = self.all("properties").filter_map(Value::as_object);
        let mut seen = rustc_hash::FxHashSet::default();
        tables.flat_map(|table| table.keys().map(String::as_str)).filter(|key| seen.insert(*key)).collect()
    }

    pub(super) fn required(&self) -> Vec<&'a str> {
        self.all("required").filter_map(Value::as_array).flatten().filter_map(Value::as_str).collect()
    }

    pub(super) fn member(&self, key: &str, variant: usize) -> Self {
        let declared: Vec<_> = self.all("properties").filter_map(|table| table.get(key)).collect();
        match declared.is_empty() {
            true => self.of(self.all("additionalProperties"), variant),
            false => self.of(declared.into_iter(), variant),
        }
    }

    pub(super) fn item(&self, index: usize, variant: usize) -> Self {
        let listed = self.all("prefixItems").chain(self.all("items")).find_map(|listed| listed.as_array()?.get(index));
        let others = self.all("items").chain(self.all("additionalItems")).filter(|schema| schema.is_object());
        let wanted = self.all("contains").filter(|_| index == 0);
        self.of(listed.into_iter().chain(others.filter(|_| listed.is_none())).chain(wanted), variant)
    }

    /// How many items have a schema of their own.
    pub(super) fn listed_items(&self) -> usize {
        self.all("prefixItems").chain(self.all("items")).filter_map(Value::as_array).map(Vec::len).max().unwrap_or(0)
    }
}
