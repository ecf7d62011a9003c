//! What parsers know of the request, the prompt and the vocabulary.

use std::sync::Arc;

use maskscope_serving::{self as serving, Decision, PromptReasoning, Route, Target, ToolChoice};
use maskscope_vocab::{TokenId, Vocabulary};
use rustc_hash::FxHashSet;
use serde_json::{Map, Value};

use crate::seam::Tool;

/// How the rendered prompt ends, which tells some parsers where to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prompt {
    /// Its last turn has no marker of reasoning, or it is not known.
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
    pub(crate) request: Value,
    pub(crate) tools: Vec<Tool>,
    pub(crate) choice: Choice,
    pub(crate) keeps_one_call: bool,
    /// Whether the server reads a forced call itself, as plain JSON.
    pub(crate) forces_json: bool,
    pub(crate) has_reasoning_parser: bool,
    pub(crate) prompt: Prompt,
    pub(crate) vocabulary: Arc<Vocabulary>,
    /// Padding included.
    pub(crate) vocabulary_size: usize,
    /// Whether the vocabulary is `bytes`, which stands in for any model's.
    pub(crate) is_bytes: bool,
    template_kwargs: Map<String, Value>,
    added: FxHashSet<Vec<u8>>,
}

impl Context {
    pub(crate) fn new(request: &Value, target: &Target, decision: &Decision, vocabulary: Arc<Vocabulary>) -> Self {
        let tool = |tool: &serving::Tool| Tool {
            name: tool.name.clone(),
            parameters: tool.parameters.clone().unwrap_or_default(),
        };
        let choice = match decision.tool_choice {
            ToolChoice::None => Choice::None,
            ToolChoice::Auto => Choice::Auto,
            ToolChoice::Required => Choice::Required,
            ToolChoice::Named(index) => Choice::Named(decision.tools[index].name.clone()),
        };
        let prompt = match target.flags.reasoning_in_prompt {
            Some(PromptReasoning::Open) => Prompt::OpensReasoning,
            Some(PromptReasoning::Closed) => Prompt::ClosesReasoning,
            _ => Prompt::Plain,
        };
        let is_byte = |byte: u8| vocabulary.bytes(TokenId(byte.into())) == [byte];
        let added = (0..vocabulary.len() as u32).map(TokenId).filter(|&token| vocabulary.is_added(token));
        Self {
            request: request.clone(),
            tools: decision.tools.iter().map(tool).collect(),
            choice,
            keeps_one_call: request.pointer(target.route.single_call_pointer())
                == Some(&Value::Bool(target.route == Route::Messages)),
            forces_json: target.parses_forced_calls_as_json(),
            has_reasoning_parser: target.reasoning_parser().is_some(),
            prompt,
            vocabulary_size: target.flags.vocab_size.unwrap_or(vocabulary.model_size()).max(vocabulary.len()),
            is_bytes: vocabulary.len() < 512 && (0..=u8::MAX).all(is_byte),
            template_kwargs: target.template_kwargs(request),
            added: added.map(|token| vocabulary.bytes(token).to_vec()).collect(),
            vocabulary,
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
