//! The source map: from a piece of the grammar to the request and to the family's format.
//!
//! The grammar knows where in the constraint each piece came from, and the decision's anchors know where that part of
//! the constraint came from. This module joins the two.

use std::ops::Range;
use std::sync::Arc;

use maskscope_grammar::{Expr, ExprId, Grammar, Role};
use maskscope_schema::pointer;
use maskscope_serving::{Constraint, Decision, Part, Place};
use serde_json::Value;

#[derive(Clone)]
pub struct Source {
    pub grammar: Arc<Grammar>,
    decision: Arc<Decision>,
    pub request: Arc<Value>,
}

/// A stretch of a literal that is one part of the family's format.
#[derive(Clone, Debug)]
pub struct Segment {
    pub bytes: Range<usize>,
    pub place: Place,
}

impl Segment {
    /// Kimi's `:` counts to the name's part too, but comes from no tool.
    pub fn is_tool_name(&self) -> bool {
        self.place.part == Part::ToolName && self.place.pointer.is_some()
    }
}

impl Source {
    pub fn new(grammar: Arc<Grammar>, decision: Arc<Decision>, request: Arc<Value>) -> Self {
        Self { grammar, decision, request }
    }

    pub fn decision(&self) -> &Decision {
        crate::session::traced(&self.decision)
    }

    pub fn role(&self, expr: ExprId) -> Role {
        self.grammar.role(expr)
    }

    /// `None` for a piece that many places share.
    pub fn place(&self, expr: ExprId) -> Option<Place> {
        self.decision().anchors.resolve(&self.grammar.pointer(expr)?, 0)
    }

    pub fn request_pointer(&self, expr: ExprId) -> Option<String> {
        self.place(expr)?.pointer
    }

    /// The value at a pointer into the constraint.
    pub fn constraint_at(&self, pointer: &str) -> Option<&Value> {
        match self.decision().constraint.as_ref()? {
            Constraint::StructuralTag(document) | Constraint::Json { schema: document, .. } => {
                document.pointer(pointer)
            }
            _ => None,
        }
    }

    /// The subschema, keyword or format that a piece was compiled from.
    pub fn value(&self, expr: ExprId) -> Option<&Value> {
        self.constraint_at(&self.grammar.pointer(expr)?)
    }

    /// The string that a piece was compiled from, such as a regex or a tag's `begin`.
    pub fn text(&self, expr: ExprId) -> Option<&str> {
        match self.decision().constraint.as_ref()? {
            Constraint::Regex(pattern) => Some(pattern),
            _ => self.value(expr)?.as_str(),
        }
    }

    pub fn literal(&self, expr: ExprId) -> Option<&[u8]> {
        match self.grammar.expr(expr) {
            Expr::Literal(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The named parts of a literal, if the family spelled it out.
    pub fn segments(&self, expr: ExprId) -> Vec<Segment> {
        let Some((literal, pointer)) = self.literal(expr).zip(self.grammar.pointer(expr)) else { return Vec::new() };
        let parts: Vec<_> = self.decision().anchors.parts(&pointer).collect();
        // A trigger has already read the start of a tag's `begin`.
        let read = parts.last().map_or(0, |(bytes, _)| bytes.end.saturating_sub(literal.len()));
        let segment = |(bytes, place): (Range<usize>, &Place)| Segment {
            bytes: bytes.start.saturating_sub(read)..bytes.end - read,
            place: place.clone(),
        };
        parts.into_iter().filter(|(bytes, _)| bytes.end > read).map(segment).collect()
    }

    pub fn tool_name(&self, index: usize) -> &str {
        self.decision().tools.get(index).map_or("", |tool| &tool.name)
    }

    /// The key, if the piece is one declared property of the user's.
    pub fn property(&self, expr: ExprId) -> Option<String> {
        match self.role(expr) {
            Role::Property => {
                // vLLM's generic JSON shape has properties of its own around the arguments.
                let is_envelope = self.decision().json_fallback
                    && self.request_pointer(expr).is_none_or(|pointer| pointer::property(&pointer).is_none());
                pointer::steps(&self.grammar.pointer(expr)?).next_back().filter(|_| !is_envelope)
            }
            // For GLM, vLLM spells a property out as a sequence of its own.
            Role::Group if matches!(self.value(expr), Some(format) if format["type"] == "sequence") => {
                pointer::property(&self.request_pointer(expr)?)
            }
            _ => None,
        }
    }
}
