//! One subschema that a fix rewrites.

use maskscope_case::Edit;
use maskscope_schema::{pointer, subschemas};
use maskscope_session::text;
use serde_json::Value;

use super::set;
use crate::Fix;
use crate::subject::Subject;

pub(super) struct Subschema<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) schema: &'a Value,
    /// Its pointer in the subject's schema.
    pub(super) inner: &'a str,
}

impl<'a> Subschema<'a> {
    /// `None` where the request does not spell it out as an object.
    pub(super) fn of(subject: &'a Subject<'a>, inner: &'a str) -> Option<Self> {
        let schema = subject.schema.pointer(inner).filter(|schema| subject.is_inline && schema.is_object())?;
        Some(Self { subject, schema, inner })
    }

    /// The request's pointer for the value that `steps` lead to from here.
    pub(super) fn locate(&self, steps: &[&str]) -> String {
        self.subject.locate(self.inner) + &pointer::from_steps(steps)
    }

    pub(super) fn has(&self, keyword: &str) -> bool {
        self.schema.get(keyword).is_some()
    }

    pub(super) fn set(&self, keyword: &str, value: impl Into<Value>) -> Edit {
        set(self.locate(&[keyword]), value)
    }

    pub(super) fn remove<K: AsRef<str>>(&self, keywords: &[K]) -> Vec<Edit> {
        let present = keywords.iter().map(AsRef::as_ref).filter(|keyword| self.has(keyword));
        present.map(|keyword| Edit::Remove { pointer: self.locate(&[keyword]) }).collect()
    }

    pub(super) fn removal(&self, keywords: &[&str]) -> Fix {
        let names: Vec<_> = keywords.iter().filter(|keyword| self.has(keyword)).map(text::quote).collect();
        let fix = Fix::edits(format!("Remove {}", text::all_of(&names)), self.remove(keywords)).changing_meaning();
        match keywords {
            ["format"] => fix
                .in_source("Use a plain `str`, with the `pattern`.", "Use a plain `z.string()`, with the `.regex()`."),
            ["pattern"] => fix.in_source(
                "Check it in an `AfterValidator`, not with `pattern`.",
                "Check it in `.refine()`, not with `.regex()`.",
            ),
            _ => fix.in_source(
                "Check it in an `AfterValidator`, not with `min_length` or `max_length`.",
                "Check it in `.refine()`, not with `.min()` or `.max()`.",
            ),
        }
    }

    /// Whether the schema names a draft before 2019-09. There a `$ref` hides its neighbours, and nothing is
    /// `unevaluated`.
    pub(super) fn is_old_draft(&self) -> bool {
        self.subject.schema["$schema"].as_str().is_some_and(|draft| draft.contains("draft-0"))
    }

    /// Whether the schema is one whole argument that is written as bare text between tags.
    pub(super) fn is_bare_text(&self) -> bool {
        self.subject.is_element(self.inner)
    }

    /// `fix`, which makes this subschema evaluate more of a value. That loosens any `keyword` of the `unevaluated`
    /// kind that stands in another subschema for the same value.
    pub(super) fn evaluating_more(&self, keyword: &str, fix: Fix) -> Fix {
        let takes_in_others = |schema: &Value| IN_PLACE.iter().any(|applicator| schema.get(applicator).is_some());
        let mut all = subschemas(self.subject.schema);
        let is_loosened = !self.is_old_draft() && all.any(|(_, it)| it.get(keyword).is_some() && takes_in_others(it));
        if is_loosened { fix.changing_meaning() } else { fix }
    }
}

/// Keywords that apply further subschemas to the same value.
const IN_PLACE: [&str; 7] = ["$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"];
