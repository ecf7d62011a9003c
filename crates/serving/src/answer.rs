//! The request's output format.

use maskscope_formats::tag::{Count, Node, constant, grammar, json_schema, or, regex, tag, triggered};
use serde_json::{Value, json};

use crate::{Anchors, Constraint, Part};

/// The request's output format, such as its `response_format`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// A pointer to the schema, regex, choices, grammar or tag in the request.
    pub pointer: String,
    pub constraint: Constraint,
    /// Whether the request spells it out at `pointer`, rather than inside a string or by implication.
    pub inline: bool,
    /// Whether it made it into the grammar.
    pub enforced: bool,
    /// Whether it was asked for as `json_object`, which a server keeps apart from its schema.
    pub(crate) is_json_object: bool,
}

impl Answer {
    pub fn schema(&self) -> Option<&Value> {
        match &self.constraint {
            Constraint::Json { schema, .. } => Some(schema),
            _ => None,
        }
    }

    /// The request's top-level field that holds it.
    pub fn field(&self) -> &str {
        self.pointer.split('/').nth(1).unwrap_or_default()
    }
}

impl Answer {
    pub(crate) fn new(pointer: impl Into<String>, constraint: Constraint, inline: bool) -> Self {
        Self { pointer: pointer.into(), constraint, inline, enforced: false, is_json_object: false }
    }

    pub(crate) fn json_object(pointer: impl Into<String>) -> Self {
        let constraint = Constraint::Json { schema: json!({"type": "object"}), compact: false };
        Self { is_json_object: true, ..Self::new(pointer, constraint, false) }
    }

    /// The anchors for this answer as a whole constraint.
    pub(crate) fn anchors(&self) -> Anchors {
        self.node(Value::Null, "").finish().1
    }

    /// Anchors a piece of this answer, found at `rest` below its pointer.
    fn node(&self, value: Value, rest: &str) -> Node {
        match self.inline {
            true => Node::copy(value, Part::Answer, format!("{}{rest}", self.pointer)),
            false => Node::plain(value).derived(Part::Answer, self.pointer.clone()),
        }
    }

    /// This answer as a format, to be nested in a larger tag.
    pub(crate) fn to_format(&self) -> Node {
        let nested = match &self.constraint {
            Constraint::StructuralTag(tag) if tag.get("structures").is_none() => {
                return self.node(tag["format"].clone(), "/format");
            }
            Constraint::StructuralTag(legacy) => self.legacy_format(legacy),
            Constraint::Json { schema, .. } => json_schema(self.node(schema.clone(), ""), "json"),
            Constraint::Regex(pattern) => regex(pattern),
            Constraint::Choice(choices) => {
                or(choices.iter().enumerate().map(|(i, choice)| constant(self.node(json!(choice), &format!("/{i}")))))
            }
            Constraint::Ebnf(source) => grammar(source, "ebnf"),
            Constraint::Lark(source) => grammar(source, "lark"),
        };
        nested.derived(Part::Answer, self.pointer.clone())
    }

    fn legacy_format(&self, legacy: &Value) -> Node {
        let tags = legacy["structures"].as_array().into_iter().flatten().enumerate().map(|(i, structure)| {
            let member = |key: &str| self.node(structure[key].clone(), &format!("/structures/{i}/{key}"));
            tag(member("begin"), json_schema(member("schema"), "json"), member("end"))
        });
        triggered(self.node(legacy["triggers"].clone(), "/triggers"), tags.collect(), Count::default(), &[])
    }
}
