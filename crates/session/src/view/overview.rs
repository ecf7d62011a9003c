use maskscope_serving::Backend;
use serde::{Deserialize, Serialize};

use super::Token;

/// What vLLM enforces for a request, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Overview {
    pub backend: Backend,
    /// One line, such as "No grammar applies: tool_choice is auto and no tool is strict."
    pub summary: String,
    /// Each decision that led to the summary, in order.
    pub reasons: Vec<Note>,
    pub warnings: Vec<Note>,
    /// Where the answers stop being exact.
    pub not_modelled: Vec<String>,
    pub tools: Vec<ToolStatus>,
    /// Why vLLM refuses the request, when the backend is [`Backend::Error`].
    pub error: Option<Rejection>,
    pub markers: Vec<Marker>,
    pub vocabulary: VocabularyView,
    /// Whether questions about a step can be answered. With no grammar they can: every token is allowed.
    pub has_masks: bool,
    /// Whether the masks are llguidance's and the session was built without it.
    pub needs_guidance: bool,
}

/// A sentence, with the place in the request that it is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    pub pointer: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolStatus {
    pub name: String,
    pub pointer: String,
    pub enforcement: Enforcement,
}

/// How much of a call to one tool the grammar enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcement {
    /// The name and the schema.
    Pinned,
    /// The name, the keys and scalar types.
    Shallow,
    /// The name only.
    Free,
    /// Nothing, since no grammar applies.
    Unconstrained,
    /// The grammar has no way to call this tool.
    Unreachable,
}

impl Enforcement {
    pub fn label(self) -> &'static str {
        match self {
            Enforcement::Pinned => "name and arguments enforced",
            Enforcement::Shallow => "name, keys and scalar types enforced",
            Enforcement::Free => "name enforced, arguments free",
            Enforcement::Unconstrained => "nothing enforced",
            Enforcement::Unreachable => "cannot be called",
        }
    }
}

/// Why vLLM answers 400.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rejection {
    /// A whole sentence, which names the tool and the keyword.
    pub message: String,
    pub pointer: String,
    pub tool: Option<String>,
    pub keyword: Option<String>,
    /// What the client sees instead, where that hides the cause.
    pub server_says: Option<String>,
}

/// One of the family's markers, such as `<tool_call>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Marker {
    pub text: String,
    /// How many tokens it takes. With the model's own tokenizer, this is usually 1.
    pub tokens: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VocabularyView {
    /// The width of a mask, padding included.
    pub size: usize,
    /// How many ids the tokenizer defines.
    pub tokens: usize,
    pub stop_tokens: Vec<Token>,
}
