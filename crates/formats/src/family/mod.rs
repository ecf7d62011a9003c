//! Model families: the formats in which models write calls. Each is one file here.

pub mod apertus;
pub mod deepseek;
pub mod dsml;
pub mod glm;
pub mod harmony;
pub mod hermes;
pub mod hunyuan;
pub mod internlm;
pub mod kimi_k2;
pub mod kimi_k3;
pub mod llama;
pub mod minimax;
pub mod mistral;
pub mod plamo;
pub mod qwen;

use crate::calls::Calls;
use crate::syntax::{Arguments, Syntax};
use crate::tag::Node;
use crate::{Departures, Enforcement, Tool, Unbuildable};

/// A format for tool calls that some server has a structural tag for.
#[derive(Debug)]
pub struct Family {
    /// The tag's name, such as `qwen_3_coder`.
    pub name: &'static str,
    /// A name for people, such as `Qwen3 Coder`.
    pub title: &'static str,
    /// The strings that the model's tokenizer is expected to hold as single tokens.
    pub markers: &'static [&'static str],
    pub(crate) syntax: Syntax,
    pub(crate) build: fn(&Calls) -> Result<Node, Unbuildable>,
    /// For a family that gives some tools only an outline of their arguments.
    pub(crate) outline: Option<Outline>,
}

#[derive(Debug)]
pub(crate) struct Outline {
    pub(crate) applies: fn(&Tool, &Departures) -> bool,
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
            Arguments::Json | Arguments::Enveloped | Arguments::Message => None,
        }
    }

    /// Whether the model writes messages on channels, so that even an answer has markers around it.
    pub fn has_channels(&self) -> bool {
        self.syntax.has_channels()
    }

    /// What a [shallow](Enforcement::Shallow) tool is held to.
    pub fn outline(&self) -> Option<&'static str> {
        self.outline.as_ref().map(|outline| outline.holds)
    }

    /// How far the family's tag holds calls to `tool`.
    pub fn enforcement(&self, tool: &Tool, departures: &Departures) -> Enforcement {
        if self.outline.as_ref().is_some_and(|outline| (outline.applies)(tool, departures)) {
            Enforcement::Shallow
        } else if tool.held_strict && tool.parameters.is_some() {
            Enforcement::Pinned
        } else {
            Enforcement::Free
        }
    }
}

impl PartialEq for Family {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The tool's `properties`, if it lists any.
fn properties(tool: &Tool) -> Option<&serde_json::Map<String, serde_json::Value>> {
    tool.parameters.as_ref()?["properties"].as_object().filter(|properties| !properties.is_empty())
}

fn property_pointer(tool: &Tool, key: &str) -> String {
    tool.pointer_within(&maskscope_schema::pointer::join("/properties", key))
}
