//! What parsers know of the request, the prompt and the vocabulary.

use std::sync::Arc;

use maskscope_vocab::{TokenId, Vocabulary};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::seam::Tool;

/// How the rendered prompt ends, which tells some parsers where to start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Prompt {
    /// Its last turn has no marker of reasoning, or it is not known.
    #[default]
    Plain,
    /// Its last marker opens reasoning, as `<think>` does.
    OpensReasoning,
    /// Its last marker closes reasoning, as `</think>` does.
    ClosesReasoning,
}

/// `tool_choice`, after the server has filled in its default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    None,
    Auto,
    Required,
    Named(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Context {
    /// A chat request.
    pub(crate) request: Value,
    pub(crate) tools: Vec<Tool>,
    pub(crate) choice: Choice,
    /// Whether the server reads a forced call itself, as plain JSON.
    pub(crate) forces_json: bool,
    pub(crate) has_reasoning_parser: bool,
    pub(crate) prompt: Prompt,
    pub(crate) vocabulary: Arc<Vocabulary>,
    /// Whether the vocabulary is `bytes`, which stands in for any model's.
    pub(crate) is_bytes: bool,
    template_kwargs: Map<String, Value>,
    added: FxHashSet<Vec<u8>>,
}

impl Context {
    pub(crate) fn new(request: &Value, default_kwargs: Map<String, Value>, vocabulary: Arc<Vocabulary>) -> Self {
        let tool = |tool: &Value| {
            let name = tool["function"]["name"].as_str()?.to_owned();
            Some(Tool { name, parameters: tool["function"]["parameters"].clone() })
        };
        let tools: Vec<_> = request["tools"].as_array().into_iter().flatten().filter_map(tool).collect();
        let choice = match (&request["tool_choice"], request["tool_choice"]["function"]["name"].as_str()) {
            (choice, _) if tools.is_empty() || choice == "none" => Choice::None,
            (_, Some(name)) => Choice::Named(name.to_owned()),
            (choice, None) if choice == "required" => Choice::Required,
            _ => Choice::Auto,
        };
        let is_byte = |byte: u8| vocabulary.bytes(TokenId(byte.into())) == [byte];
        let is_bytes = vocabulary.len() < 512 && (0..=u8::MAX).all(is_byte);
        let added = (0..vocabulary.len() as u32).map(TokenId).filter(|&token| vocabulary.is_added(token));
        let added = added.map(|token| vocabulary.bytes(token).to_vec()).collect();
        let template_kwargs = template_kwargs(request, default_kwargs);
        Self {
            request: request.clone(),
            tools,
            choice,
            forces_json: false,
            has_reasoning_parser: false,
            prompt: Prompt::Plain,
            vocabulary,
            is_bytes,
            template_kwargs,
            added,
        }
    }

    /// The first tool of this name.
    pub(crate) fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    pub(crate) fn calls_tools(&self) -> bool {
        self.choice != Choice::None
    }

    /// One of the chat template's arguments, with the server's defaults and `reasoning_effort` merged in.
    pub(crate) fn template_value(&self, key: &str) -> Option<&Value> {
        self.template_kwargs.get(key)
    }

    /// Whether Python takes that argument for true.
    pub(crate) fn template_flag(&self, key: &str) -> Option<bool> {
        self.template_value(key).map(|value| match value {
            Value::Null => false,
            Value::Bool(flag) => *flag,
            Value::Number(number) => number.as_f64() != Some(0.0),
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(members) => !members.is_empty(),
        })
    }

    /// Whether the model has an added token for `marker`.
    pub(crate) fn has_token(&self, marker: &str) -> bool {
        self.is_bytes || self.added.contains(marker.as_bytes())
    }
}

fn template_kwargs(request: &Value, mut kwargs: Map<String, Value>) -> Map<String, Value> {
    let own = request["chat_template_kwargs"].as_object().cloned().unwrap_or_default();
    if let Some(effort) = request["reasoning_effort"].as_str() {
        kwargs.insert("enable_thinking".into(), (effort != "none").into());
    }
    kwargs.extend(own);
    if let Some(effort) = request["reasoning_effort"].as_str() {
        kwargs.insert("reasoning_effort".into(), effort.into());
    }
    kwargs
}
