//! How a server was started.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{StrictLevel, StructuredOutputsConfig, XGrammarVersion};

/// How the server was started, under the names of vLLM's flags. `None` means the server's default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Flags {
    /// The name as given. [`Target::tool_parser`](crate::Target::tool_parser) has what is known of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_parser: Option<String>,
    /// Taken to be on whenever a parser is named, since one is useless without the other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_auto_tool_choice: Option<bool>,
    /// For SGLang, `SGLANG_TOOL_STRICT_LEVEL` 0, 1 or 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_strict_level: Option<StrictLevel>,
    /// `VLLM_ENFORCE_STRICT_TOOL_CALLING`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enforce_strict_tool_calling: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_parser: Option<String>,
    /// SGLang's `--grammar-backend` is its `backend`, with `guidance` for `llguidance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_outputs_config: Option<StructuredOutputsConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_chat_template_kwargs: Option<Map<String, Value>>,
    /// A path, or the template itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat_template: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat_template_content_format: Option<ContentFormat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclude_tools_when_tool_choice_none: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust_request_chat_template: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokenizer_mode: Option<String>,
    /// A file that registers tool parsers, whose rules are then its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_parser_plugin: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_parser_plugin: Option<String>,
    /// `model_type` in the model's `config.json`. Only `gpt_oss` changes what the server does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_type: Option<String>,
    /// The XGrammar that is installed, where that is not the release's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub xgrammar: Option<XGrammarVersion>,
    /// No flag, but what the rendered prompt shows. [`ReasoningParser::reasoning_in`] finds it.
    ///
    /// [`ReasoningParser::reasoning_in`]: crate::ReasoningParser::reasoning_in
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_in_prompt: Option<PromptReasoning>,
    /// The model's vocabulary size, padding included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vocab_size: Option<usize>,
    /// The model's own stop tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_token_ids: Option<Vec<u32>>,
}

/// `--chat-template-content-format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ContentFormat {
    #[default]
    Auto,
    String,
    Openai,
}

/// What the last reasoning marker in a prompt does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptReasoning {
    Open,
    Closed,
}

impl Flags {
    /// `--structured-outputs-config`, with its defaults.
    pub fn config(&self) -> StructuredOutputsConfig {
        self.structured_outputs_config.clone().unwrap_or_default()
    }

    /// The reasoning parser's name, which either of two flags can give.
    pub fn reasoning_parser_name(&self) -> Option<&str> {
        let nested = || self.structured_outputs_config.as_ref()?.reasoning_parser.as_deref();
        self.reasoning_parser.as_deref().or_else(nested).filter(|name| !name.is_empty())
    }
}
