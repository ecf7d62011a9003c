//! The server's settings, named after vLLM's flags.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Target, Version};

/// How vLLM was started, for its chat route. `None` means vLLM's default. [`Target`] says more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Server {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vllm: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_parser: Option<String>,
    /// Taken to be on whenever a parser is named, since one is useless without the other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_auto_tool_choice: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_strict_level: Option<StrictLevel>,
    /// `VLLM_ENFORCE_STRICT_TOOL_CALLING`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enforce_strict_tool_calling: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_parser: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_outputs_config: Option<StructuredOutputsConfig>,
    /// The model's vocabulary size, padding included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vocab_size: Option<usize>,
    /// The model's own stop tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_token_ids: Option<Vec<u32>>,
}

impl Server {
    pub fn version(&self) -> Version {
        self.vllm.unwrap_or(Version::LATEST)
    }

    /// The level that `version` uses for this parser when the flag is not given.
    pub fn default_strict_level(&self, version: Version) -> StrictLevel {
        Target { release: version, ..self.into() }.default_strict_level()
    }

    /// `--structured-outputs-config`, with its defaults.
    pub fn config(&self) -> StructuredOutputsConfig {
        self.structured_outputs_config.clone().unwrap_or_default()
    }
}

/// `--structured-outputs-config`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StructuredOutputsConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<BackendSetting>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disable_any_whitespace: Option<bool>,
    /// Read by guidance alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disable_additional_properties: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_in_reasoning: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_parser: Option<String>,
}

/// `--tool-strict-level`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StrictLevel {
    Auto,
    Function,
    Parameter,
}

impl StrictLevel {
    pub const ALL: [Self; 3] = [Self::Auto, Self::Function, Self::Parameter];
}

impl fmt::Display for StrictLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Function => "function",
            Self::Parameter => "parameter",
        })
    }
}

/// The structured-output backend that the server was told to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BackendSetting {
    #[default]
    Auto,
    Xgrammar,
    Guidance,
    Outlines,
}
