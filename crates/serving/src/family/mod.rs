//! Model families: the formats in which models write calls.

pub(crate) mod deepseek;
pub(crate) mod dsml;
pub(crate) mod glm;
pub(crate) mod harmony;
pub(crate) mod hermes;
pub(crate) mod hunyuan;
pub(crate) mod kimi_k2;
pub(crate) mod kimi_k3;
pub(crate) mod llama;
pub(crate) mod minimax;
pub(crate) mod plamo;
pub(crate) mod qwen;

use crate::format::Node;
use crate::syntax::{Arguments, Syntax};
use crate::tag::Calls;
use crate::{Enforcement, Reason, Tool, Version};

/// A format for tool calls that vLLM has a structural tag for.
#[derive(Debug)]
pub struct Family {
    /// vLLM's name for the tag, such as `qwen_3_coder`.
    pub name: &'static str,
    /// A name for people, such as `Qwen3 Coder`.
    pub title: &'static str,
    /// The strings that the model's tokenizer is expected to hold as single tokens.
    pub markers: &'static [&'static str],
    pub(crate) syntax: Syntax,
    /// The first modelled release with this tag.
    pub(crate) since: Version,
    pub(crate) build: fn(&Calls) -> Result<Node, Reason>,
    /// For a family that gives some tools only an outline of their arguments.
    pub(crate) outline: Option<Outline>,
}

#[derive(Debug)]
pub(crate) struct Outline {
    pub(crate) applies: fn(&Tool, Version) -> bool,
    /// What the outline holds the model to, as a noun phrase.
    pub(crate) holds: &'static str,
}

impl Family {
    /// The markers that open a section of calls or a call.
    pub fn openers(&self) -> impl Iterator<Item = &'static str> {
        let section = self.syntax.section_begin.trim_end();
        [section, self.syntax.opener].into_iter().filter(|marker| !marker.is_empty())
    }

    /// The marker that closes a call, if the family has one that is not JSON's own brace.
    pub fn call_closer(&self) -> Option<&'static str> {
        let end = self.syntax.call_end.trim_end();
        end.rfind('<').map(|at| &end[at..])
    }

    /// The marker that closes one argument, in families that write each as an element of its own.
    pub fn argument_closer(&self) -> Option<&'static str> {
        match &self.syntax.arguments {
            Arguments::Pairs(pairs) => Some(pairs.end),
            Arguments::Json | Arguments::Enveloped => None,
        }
    }

    /// What a [shallow](Enforcement::Shallow) tool is held to.
    pub fn outline(&self) -> Option<&'static str> {
        self.outline.as_ref().map(|outline| outline.holds)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.name == other.name
    }

    pub(crate) fn enforcement(&self, tool: &Tool, version: Version) -> Enforcement {
        if self.outline.as_ref().is_some_and(|outline| (outline.applies)(tool, version)) {
            Enforcement::Shallow
        } else if tool.held_strict && tool.parameters.is_some() {
            Enforcement::Pinned
        } else {
            Enforcement::Free
        }
    }
}

/// The tool's `properties`, if it lists any.
fn properties(tool: &Tool) -> Option<&serde_json::Map<String, serde_json::Value>> {
    tool.parameters.as_ref()?["properties"].as_object().filter(|properties| !properties.is_empty())
}

fn property_pointer(tool: &Tool, key: &str) -> String {
    format!("{}/properties/{}", tool.parameters_pointer(), crate::escape_key(key))
}
