//! JSON Schema's own verdict, which owes nothing to the grammar.

mod effort;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::Value;

use crate::reference::SharedIndex;
use crate::{References, Violation, ViolationKind, pointer, subschemas};

const MAX_VIOLATIONS: usize = 50;
const MAX_MESSAGE_CHARACTERS: usize = 300;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

/// A compiled schema. Its draft is `$schema`'s, else 2020-12; `format` is not asserted, and no `$ref` is fetched.
pub struct Schema {
    source: Value,
    index: SharedIndex,
    validator: Validator,
}

impl Schema {
    /// The error is what is wrong with the schema itself; its `instance` points into the schema.
    pub fn new(schema: &Value) -> Result<Self, Violation> {
        effort::check_schema(schema).map_err(limit)?;
        let draft = match Draft::Draft202012.detect(schema) {
            Draft::Unknown => Draft::Draft202012,
            known => known,
        };
        let mut options = jsonschema::options().with_draft(draft).should_validate_formats(false);
        if matches!(draft, Draft::Draft201909 | Draft::Draft202012) {
            options = options.with_keyword("dependencies", |_, _, _| Ok(Box::new(Retired)));
        }
        let validator = options.build(schema).or_else(|error| {
            let is_unresolved = matches!(error.kind(), Kind::Referencing(_));
            let relabelled = is_unresolved.then(|| options.build(&without_labels(schema)).ok()).flatten();
            relabelled.ok_or_else(|| violation(&error, error.schema_path().to_string()))
        })?;
        Ok(Self { source: schema.clone(), index: SharedIndex::default(), validator })
    }

    /// The first violations; none if the value is valid. Past the limits there is one, which [`Violation::is_limit`].
    pub fn check(&self, instance: &Value) -> Vec<Violation> {
        let references = References::with_index(&self.source, self.index.clone());
        if let Err(reason) = effort::check_instance(&references, instance) {
            return vec![limit(reason)];
        }
        let located = |error: ValidationError<'_>| {
            let written = where_written(&references, error.evaluation_path().as_str());
            violation(&error, written.unwrap_or_else(|| error.schema_path().to_string()))
        };
        self.validator.iter_errors(instance).take(MAX_VIOLATIONS).map(located).collect()
    }
}

/// The schema without draft 4's `id` below the top, for authors who mean it as a label, as [`References`] allows.
fn without_labels(schema: &Value) -> Value {
    let mut copy = schema.clone();
    for (at, _) in subschemas(schema).skip(1).filter(|(_, inner)| inner["id"].is_string()) {
        copy.pointer_mut(&at).and_then(Value::as_object_mut).map(|inner| inner.shift_remove("id"));
    }
    copy
}

/// The place of the keyword that the validator reached by `path`, which runs through references. The validator's own
/// pointer starts at the nearest `$id`, and does not say which that is.
fn where_written(references: &References<'_>, path: &str) -> Option<String> {
    let (mut at, mut value) = (String::new(), references.root());
    for step in pointer::steps(path) {
        let next = if value.is_array() { value.get(step.parse::<usize>().ok()?) } else { value.get(&step) }?;
        (at, value) = match next.as_str().filter(|_| REFERENCES.contains(&step.as_str())) {
            Some(reference) => references.resolve(value, reference).map(|found| (found.pointer, found.schema))?,
            None => (pointer::join(&at, &step), next),
        };
    }
    Some(at)
}

/// A keyword that later drafts dropped, and that the validator would otherwise still apply.
struct Retired;

impl<'i> jsonschema::Keyword<'i> for Retired {
    fn validate(&self, _: &'i Value) -> Result<(), ValidationError<'i>> {
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        true
    }
}

fn limit(message: String) -> Violation {
    let (keyword, schema_pointer, instance) = Default::default();
    Violation { keyword, schema_pointer, instance, message, kind: ViolationKind::Limit }
}

fn violation(error: &ValidationError<'_>, schema_pointer: String) -> Violation {
    let kind = match error.kind() {
        Kind::Required { property: Value::String(key) } => ViolationKind::MissingKey(key.as_str().into()),
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            ViolationKind::UnexpectedKeys(unexpected[..].into())
        }
        Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } => ViolationKind::NoBranch,
        Kind::OneOfMultipleValid { .. } => ViolationKind::SeveralBranches,
        _ => ViolationKind::Keyword,
    };
    let mut message = error.to_string();
    if message.chars().nth(MAX_MESSAGE_CHARACTERS).is_some() {
        message = message.chars().take(MAX_MESSAGE_CHARACTERS - 1).chain(['…']).collect();
    }
    let (keyword, instance) = (error.kind().keyword().to_owned(), error.instance_path().to_string());
    Violation { keyword, schema_pointer, instance, message, kind }
}
