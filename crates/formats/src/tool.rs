//! A declared tool, and how far a grammar holds calls to it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Part;
use crate::tag::Node;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolChoice {
    #[default]
    None,
    Auto,
    Required,
    /// The index of the one tool to call.
    Named(usize),
}

/// A declared tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tool {
    /// The name that the model writes.
    pub name: String,
    /// Its position among the tools that the server sees. On the chat route that is its index in `tools`.
    pub index: usize,
    pub parameters: Option<Value>,
    /// What the request says.
    pub strict: Option<bool>,
    /// Whether the server treats it as strict, given the level and the version.
    pub held_strict: bool,
    pub enforcement: Enforcement,
    pointer: String,
    parameters_key: Option<&'static str>,
}

impl Tool {
    /// A tool with no parameters, declared by the object at `pointer` in the request.
    pub fn new(index: usize, name: impl Into<String>, pointer: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            index,
            parameters: None,
            strict: None,
            held_strict: false,
            enforcement: Enforcement::Absent,
            pointer: pointer.into(),
            parameters_key: Some("parameters"),
        }
    }

    /// The same tool with `parameters`, found under `key`, or supplied by the server if there is none.
    #[must_use]
    pub fn with_parameters(self, parameters: Option<Value>, key: Option<&'static str>) -> Self {
        Self { parameters, parameters_key: key, ..self }
    }

    /// A pointer to the object in the request that holds the tool's name and `strict`.
    pub fn pointer(&self) -> String {
        self.pointer.clone()
    }

    pub fn name_pointer(&self) -> String {
        self.pointer() + "/name"
    }

    /// A pointer to the tool's schema, or to the tool if the server supplies one.
    pub fn parameters_pointer(&self) -> String {
        self.parameters_key.map_or_else(|| self.pointer(), |key| format!("{}/{key}", self.pointer))
    }

    /// Whether the request spells the schema out, so that a pointer into it continues [`Self::parameters_pointer`].
    pub fn declares_parameters(&self) -> bool {
        self.parameters_key.is_some()
    }

    /// A pointer to the value at `rest` in the schema, as far as the request has it.
    pub(crate) fn pointer_within(&self, rest: &str) -> String {
        self.parameters_pointer() + if self.declares_parameters() { rest } else { "" }
    }

    /// A piece of the schema, found at `rest` within it, for a constraint.
    pub fn schema_node(&self, piece: Value, rest: &str) -> Node {
        match self.declares_parameters() {
            true => Node::copy(piece, Part::Arguments, self.pointer_within(rest)),
            false => Node::plain(piece).derived(Part::Arguments, self.pointer()),
        }
    }
}

/// How much of a tool's call the grammar holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcement {
    /// The grammar, if there is one, says nothing of this tool.
    Absent,
    /// The wrapper and the name, with any arguments.
    Free,
    /// The name and an outline of the arguments that the server derives itself, such as their keys.
    Shallow,
    /// The name and the whole schema.
    Pinned,
}
