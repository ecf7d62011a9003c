//! What a server hands to a structured-output backend.

use serde_json::{Value, json};

/// A constraint as a server builds it. Anchors point into the value that a variant holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// `{"type": "structural_tag", "format": ...}`, or the legacy form with `structures` and `triggers`.
    StructuralTag(Value),
    /// A JSON Schema. `json_object` is the schema `{"type": "object"}`.
    Json {
        schema: Value,
        /// Whether the server's `disable_any_whitespace` forbids all whitespace between JSON tokens.
        compact: bool,
    },
    Regex(String),
    Choice(Vec<String>),
    Ebnf(String),
    Lark(String),
}

impl Constraint {
    /// The `structured_outputs` object that asks a server for this constraint.
    pub fn to_structured_outputs(&self) -> Value {
        match self {
            Self::StructuralTag(tag) => json!({"structural_tag": tag.to_string()}),
            Self::Json { schema: schema @ Value::Object(_), .. } => json!({"json": schema}),
            Self::Json { schema, .. } => json!({"json": schema.to_string()}),
            Self::Regex(regex) => json!({"regex": regex}),
            Self::Choice(choices) => json!({"choice": choices}),
            Self::Ebnf(grammar) | Self::Lark(grammar) => json!({"grammar": grammar}),
        }
    }

    /// The constraint's kind, as a noun.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::StructuralTag(_) => "structural tag",
            Self::Json { .. } => "JSON schema",
            Self::Regex(_) => "regex",
            Self::Choice(_) => "list of choices",
            Self::Ebnf(_) => "EBNF grammar",
            Self::Lark(_) => "Lark grammar",
        }
    }

    /// vLLM takes a grammar for Lark unless `::=` occurs outside a comment.
    pub(crate) fn from_grammar(text: &str) -> Self {
        let defines_rule =
            |line: &str| line.find("::=").is_some_and(|at| !line[..at].contains('#') && !line[..at].contains("//"));
        if text.split('\n').any(defines_rule) { Self::Ebnf(text.to_owned()) } else { Self::Lark(text.to_owned()) }
    }
}
