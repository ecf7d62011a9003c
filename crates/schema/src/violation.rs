use serde::{Deserialize, Serialize};

/// One way in which a value breaks a schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Violation {
    pub keyword: String,
    /// The keyword, in the schema. Past a `$ref`, this is where the keyword is written.
    pub schema_pointer: String,
    /// The value, in the instance.
    pub instance: String,
    /// For people. Programs read `kind`.
    pub message: String,
    #[serde(default)]
    pub kind: ViolationKind,
}

/// What a [`Violation`]'s keyword alone does not tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ViolationKind {
    /// The keyword says it all.
    #[default]
    Keyword,
    /// The object lacks this required key.
    MissingKey(Box<str>),
    /// The object may not have these keys.
    UnexpectedKeys(Box<[String]>),
    /// No branch of an `anyOf` or a `oneOf` takes the value.
    NoBranch,
    /// More than one branch of a `oneOf` takes the value.
    SeveralBranches,
    /// Validating would take too much, so there is no verdict.
    Limit,
}

impl Violation {
    /// Whether this only says that validating would take too much, so that there is no verdict.
    pub fn is_limit(&self) -> bool {
        self.keyword.is_empty()
    }
}
