use std::ops::Range;

use maskscope_vocab::TokenId;
use serde::{Deserialize, Serialize};

use super::{Explanation, Token};

/// One output, run through the grammar and the schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trace {
    /// `None` where no grammar applies or its masks are not modelled.
    pub verdict: Option<Verdict>,
    pub rejected_at_byte: Option<usize>,
    /// JSON Schema's own verdict; `None` where there is no complete call to a declared tool, or answer.
    pub schema_valid: Option<bool>,
    pub schema_errors: Vec<SchemaError>,
    /// The name in each call, declared or not. For a saved response, this and the schema's verdict are of the calls
    /// that the client got.
    #[serde(default)]
    pub called_tools: Vec<String>,
    /// Whether the token limit is known to have ended the output.
    #[serde(default)]
    pub cut_off: bool,
    /// The whole output, also past a refusal.
    pub token_ids: Vec<TokenId>,
    /// `steps[i]` is the mask before `token_ids[i]`. They end with the first refused token or an accepted stop
    /// token; otherwise one more follows the last token.
    pub steps: Vec<Step>,
    /// The output's bytes as text.
    pub text: String,
    /// The bytes of `text` from the first refused character to the end of its token.
    pub refused_span: Option<Range<usize>>,
    /// Why the token of the last step is masked, when the verdict is [`Verdict::Rejected`]; or why the output may
    /// not stop, when it is [`Verdict::Incomplete`].
    pub explanation: Option<Explanation>,
    /// Where the grammar starts, when a reasoning parser holds it back.
    pub gate: Option<Gate>,
    /// Anything else worth knowing about this output.
    pub notes: Vec<String>,
}

impl Trace {
    /// The index of the refused token.
    pub fn refused_step(&self) -> Option<usize> {
        self.steps.len().checked_sub(1).filter(|_| self.verdict == Some(Verdict::Rejected))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No token is masked, and the output may stop here.
    Accepted,
    /// No token is masked, but the output may not stop here.
    Incomplete,
    Rejected,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Accepted => "accepted",
            Verdict::Incomplete => "incomplete",
            Verdict::Rejected => "rejected",
        }
    }
}

/// The mask before one token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    pub allowed: u32,
    pub mask_crc32: u32,
    /// Whether the model has no say in the next byte, only in how to split the text into tokens.
    pub forced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// The grammar's first mask is the one at this step.
    StartsAt(usize),
    /// Reasoning never ended, so no mask applied.
    NeverStarts,
}

/// One way in which the arguments, or the answer, break their schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SchemaError {
    pub message: String,
    pub tool: Option<String>,
    /// The keyword, in the request.
    pub pointer: String,
    /// The value, in the arguments.
    pub instance: String,
}

/// Tokens to append to an output. Each is allowed at its step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Continuation {
    pub tokens: Vec<Token>,
    pub text: String,
    /// Whether the output may stop after them.
    pub complete: bool,
}

impl Continuation {
    pub fn token_ids(&self) -> Vec<TokenId> {
        self.tokens.iter().map(|token| token.id).collect()
    }
}
