//! JSON Schema's own verdict, which owes nothing to the grammar.

mod effort;

use jsonschema::{Draft, Validator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

const MAX_VIOLATIONS: usize = 50;
const MAX_MESSAGE_CHARACTERS: usize = 300;

/// A compiled schema. Its draft is `$schema`'s, else 2020-12; `format` is not asserted, and no `$ref` is fetched.
pub struct Schema {
    source: Value,
    validator: Validator,
}

/// One way in which a value breaks a schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Violation {
    pub keyword: String,
    /// The keyword, in the schema.
    pub schema_pointer: String,
    /// The value, in the instance.
    pub instance: String,
    pub message: String,
}

impl Schema {
    /// The error is what is wrong with the schema itself; its `instance` points into the schema.
    pub fn new(schema: &Value) -> Result<Self, Violation> {
        effort::check_schema(schema).map_err(Violation::limit)?;
        let draft = match Draft::Draft202012.detect(schema) {
            Draft::Unknown => Draft::Draft202012,
            known => known,
        };
        let mut options = jsonschema::options().with_draft(draft).should_validate_formats(false);
        if matches!(draft, Draft::Draft201909 | Draft::Draft202012) {
            options = options.with_keyword("dependencies", |_, _, _| Ok(Box::new(Retired)));
        }
        let validator = options.build(schema).map_err(|error| Violation::of(&error))?;
        Ok(Self { source: schema.clone(), validator })
    }

    /// The first violations; none if the value is valid. Past the limits there is one, which [`Violation::is_limit`].
    pub fn check(&self, instance: &Value) -> Vec<Violation> {
        if let Err(reason) = effort::check_instance(&self.source, instance) {
            return vec![Violation::limit(reason)];
        }
        self.validator.iter_errors(instance).take(MAX_VIOLATIONS).map(|error| Violation::of(&error)).collect()
    }
}

/// A keyword that later drafts dropped, and that the validator would otherwise still apply.
struct Retired;

impl<'i> jsonschema::Keyword<'i> for Retired {
    fn validate(&self, _: &'i Value) -> Result<(), jsonschema::ValidationError<'i>> {
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        true
    }
}

impl Violation {
    /// Whether this only says that validating would take too much, so that there is no verdict.
    pub fn is_limit(&self) -> bool {
        self.keyword.is_empty()
    }

    fn limit(message: String) -> Self {
        Self { keyword: String::new(), schema_pointer: String::new(), instance: String::new(), message }
    }

    fn of(error: &jsonschema::ValidationError<'_>) -> Self {
        Self {
            keyword: error.kind().keyword().to_owned(),
            schema_pointer: error.schema_path().to_string(),
            instance: error.instance_path().to_string(),
            message: text::shorten(&error.to_string(), MAX_MESSAGE_CHARACTERS),
        }
    }
}
