use std::ops::Range;

use maskscope_session::{Token, Verdict};
use serde::{Deserialize, Serialize};

/// A schema, or another output format, in the request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// The tool's name, or the request's field.
    pub label: String,
    pub pointer: String,
    pub(crate) tool: Option<usize>,
}

/// How XGrammar and llguidance treat one subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SecondOpinion {
    pub subject: Subject,
    pub summary: String,
    pub xgrammar: Opinion,
    pub llguidance: Opinion,
    /// One text for each kind of difference found, those that break the schema first. The search is bounded.
    pub differences: Vec<Difference>,
    /// The case's own outputs under both engines.
    pub comparisons: Vec<Comparison>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Opinion {
    pub compiles: bool,
    /// Why it does not.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Xgrammar,
    Llguidance,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Side::Xgrammar => "XGrammar",
            Side::Llguidance => "llguidance",
        }
    }
}

/// A whole text that one engine accepts and the other does not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    pub allowed_by: Side,
    pub text: String,
    /// The character of `text` that the other engine refuses; empty at the end, if it only refuses to stop there.
    pub span: Range<usize>,
    /// JSON Schema's own verdict on `text`; `None` where the subject is no schema.
    pub schema_valid: Option<bool>,
    pub message: String,
    /// The place in the request.
    pub pointer: String,
}

/// The arguments or the answer of one output, token by token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    pub text: String,
    pub xgrammar: Verdict,
    pub llguidance: Verdict,
    /// The first steps, as far as both engines get.
    pub steps: Vec<StepPair>,
}

/// The two masks before one token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepPair {
    /// `None` after the last token.
    pub token: Option<Token>,
    /// The engines that mask this token.
    pub refused_by: Vec<Side>,
    /// How many tokens both allow.
    pub shared: usize,
    pub only_xgrammar: TokenSample,
    pub only_llguidance: TokenSample,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TokenSample {
    pub count: usize,
    /// The first few of them.
    pub tokens: Vec<Token>,
}
