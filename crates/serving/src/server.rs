//! The server's settings, named after vLLM's flags.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// How vLLM was started. `None` means vLLM's default.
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
        let is_glm = matches!(self.tool_call_parser.as_deref(), Some("glm45" | "glm47"));
        if is_glm && version.has_latest_rules() { StrictLevel::Function } else { StrictLevel::Auto }
    }

    /// `--structured-outputs-config`, with its defaults.
    pub fn config(&self) -> StructuredOutputsConfig {
        self.structured_outputs_config.clone().unwrap_or_default()
    }

    /// The reasoning parser, which either of two flags can name.
    pub(crate) fn reasoning_parser(&self) -> Option<&str> {
        let nested = || self.structured_outputs_config.as_ref()?.reasoning_parser.as_deref();
        self.reasoning_parser.as_deref().or_else(nested).filter(|name| !name.is_empty())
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

/// A vLLM release, to the minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    major: u32,
    minor: u32,
}

impl Version {
    /// The releases whose rules are known, oldest first.
    pub const MODELLED: [Self; 5] = [Self::v0(25), Self::v0(28), Self::v0(30), Self::v0(31), Self::v0(35)];
    pub const LATEST: Self = Self::v0(35);
    const OLDEST: Self = Self::v0(24);

    pub(crate) const fn v0(minor: u32) -> Self {
        Self { major: 0, minor }
    }

    /// The modelled release whose rules stand in for this one's.
    pub fn modelled(self) -> Self {
        Self::MODELLED.into_iter().rfind(|known| *known <= self).unwrap_or(Self::MODELLED[0])
    }

    pub fn has_strict_level(self) -> bool {
        self >= Self::v0(31)
    }

    pub(crate) fn pins_missing_strict(self) -> bool {
        self < Self::v0(31)
    }

    pub(crate) fn joins_tools_and_format(self) -> bool {
        self >= Self::v0(31)
    }

    pub(crate) fn uses_request_stop_tokens(self) -> bool {
        self >= Self::v0(28)
    }

    /// Parser default levels, single-call grammars, the special-token filter, the nesting limit, a backend for each
    /// request and vLLM's own GLM tag are all known from the same release.
    pub(crate) fn has_latest_rules(self) -> bool {
        self >= Self::v0(35)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnknownVersion {
    #[error("`{0}` is not a vLLM version; write one such as \"0.35\"")]
    Unreadable(String),
    #[error("vLLM {0} is older than 0.24, the first release whose rules are modelled")]
    TooOld(Version),
}

impl FromStr for Version {
    type Err = UnknownVersion;

    /// Reads `0.35`, `v0.35.0` or `0.31.1rc1.dev4+gabc`.
    fn from_str(text: &str) -> Result<Self, UnknownVersion> {
        let mut numbers = text.trim().trim_start_matches('v').split(|c: char| !c.is_ascii_digit()).map(str::parse);
        let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next()) else {
            return Err(UnknownVersion::Unreadable(text.to_owned()));
        };
        let version = Self { major, minor };
        if version < Self::OLDEST { Err(UnknownVersion::TooOld(version)) } else { Ok(version) }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Version;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a vLLM version such as \"0.35\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Version, E> {
                text.parse().map_err(E::custom)
            }

            // Written without quotes, 0.30 arrives as 0.3.
            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Version, E> {
                self.visit_str(&format!("{number:.2}"))
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}
