//! The server that a request goes to: which one, its release, the route and how it was started.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Parser, Server, StrictLevel, StructuredOutputsConfig, Version, XGrammarVersion};

/// Where a request goes. The default is the chat route of vLLM 0.35, started with no flags.
///
/// As JSON it is a case's `server` object, with `route` beside the other keys unless that is `chat`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Keys")]
#[non_exhaustive]
pub struct Target {
    pub server: ServerKind,
    /// The release as given, which may be newer than any we know. It means nothing for [`ServerKind::Other`].
    pub release: Version,
    pub route: Route,
    pub flags: Flags,
}

/// Which program serves the model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerKind {
    #[default]
    Vllm,
    Sglang,
    /// One that is not modelled, by its name, such as `llama.cpp`.
    Other(String),
}

/// The API that takes the request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Route {
    /// `/v1/chat/completions`.
    #[default]
    Chat,
    /// `/v1/responses`.
    Responses,
    /// Anthropic's `/v1/messages`.
    Messages,
}

/// How the server was started, under the names of vLLM's flags. `None` means the server's default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Flags {
    /// The name as given. [`Target::tool_parser`] has what is known of it.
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

/// Why a case's `server` or `route` cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", key.as_ref().map(|key| format!("in `{key}`, ")).unwrap_or_default())]
#[non_exhaustive]
pub struct InvalidTarget {
    /// The key at fault, if one is.
    pub key: Option<String>,
    pub message: String,
}

impl Target {
    /// Reads a case's `server` object. Null, like an object that names no release, is vLLM 0.35 for good.
    pub fn read(server: &Value) -> Result<Self, InvalidTarget> {
        if server.is_null() {
            return Ok(Self::default());
        }
        let keys = Keys::deserialize(server).map_err(|error| {
            // serde does not say which key it stumbled over.
            let fails_alone = |(key, value): &(&String, &Value)| {
                Keys::deserialize(&Value::Object(Map::from_iter([((*key).clone(), (*value).clone())]))).is_err()
            };
            let key = server.as_object().and_then(|keys| keys.iter().find(fails_alone));
            InvalidTarget { key: key.map(|(key, _)| key.clone()), message: error.to_string() }
        })?;
        let (server, release) = match (keys.vllm, keys.sglang, keys.other) {
            (release, None, None) => (ServerKind::Vllm, release.unwrap_or(Version::DEFAULT)),
            (None, Some(release), None) => (ServerKind::Sglang, release),
            (None, None, Some(name)) => (ServerKind::Other(name), Version::DEFAULT),
            _ => {
                let message = "only one of `vllm`, `sglang` and `other` can name the server".to_owned();
                return Err(InvalidTarget { key: None, message });
            }
        };
        Ok(Self { server, release, route: keys.route.unwrap_or_default(), flags: keys.flags })
    }

    /// The same server, asked on another route.
    #[must_use]
    pub fn on(self, route: Route) -> Self {
        Self { route, ..self }
    }

    /// The object that [`Target::read`] reads, the route included.
    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).expect("every key is a string")
    }

    /// The server and its release, such as `vLLM 0.35`.
    pub fn title(&self) -> String {
        match &self.server {
            ServerKind::Other(name) => name.clone(),
            modelled => format!("{modelled} {}", self.release),
        }
    }

    /// The tool-call parser, if this release has one of that name.
    pub fn tool_parser(&self) -> Option<Parser> {
        Parser::named(self.flags.tool_call_parser.as_deref()?).filter(|_| self.server == ServerKind::Vllm)
    }

    /// The XGrammar that makes the masks.
    pub fn xgrammar(&self) -> XGrammarVersion {
        self.flags.xgrammar.unwrap_or_else(|| match self.server {
            ServerKind::Vllm => XGrammarVersion::of_vllm(self.release),
            _ => XGrammarVersion::NEWEST,
        })
    }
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

impl Default for Target {
    fn default() -> Self {
        Self::from(&Server::default())
    }
}

impl From<&Server> for Target {
    fn from(server: &Server) -> Self {
        let server = server.clone();
        let flags = Flags {
            tool_call_parser: server.tool_call_parser,
            enable_auto_tool_choice: server.enable_auto_tool_choice,
            tool_strict_level: server.tool_strict_level,
            enforce_strict_tool_calling: server.enforce_strict_tool_calling,
            reasoning_parser: server.reasoning_parser,
            structured_outputs_config: server.structured_outputs_config,
            vocab_size: server.vocab_size,
            stop_token_ids: server.stop_token_ids,
            ..Flags::default()
        };
        Self { server: ServerKind::Vllm, release: server.vllm.unwrap_or(Version::DEFAULT), route: Route::Chat, flags }
    }
}

impl From<&Target> for Server {
    fn from(target: &Target) -> Self {
        let flags = target.flags.clone();
        Self {
            vllm: (target.server == ServerKind::Vllm).then_some(target.release),
            tool_call_parser: flags.tool_call_parser,
            enable_auto_tool_choice: flags.enable_auto_tool_choice,
            tool_strict_level: flags.tool_strict_level,
            enforce_strict_tool_calling: flags.enforce_strict_tool_calling,
            reasoning_parser: flags.reasoning_parser,
            structured_outputs_config: flags.structured_outputs_config,
            vocab_size: flags.vocab_size,
            stop_token_ids: flags.stop_token_ids,
        }
    }
}

impl TryFrom<Value> for Target {
    type Error = InvalidTarget;

    fn try_from(server: Value) -> Result<Self, InvalidTarget> {
        Self::read(&server)
    }
}

/// A [`Target`] as a case spells it.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object of settings")]
struct Keys {
    #[serde(skip_serializing_if = "Option::is_none")]
    vllm: Option<Version>,
    #[serde(default, deserialize_with = "Version::deserialize_any_age", skip_serializing_if = "Option::is_none")]
    sglang: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    other: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    route: Option<Route>,
    #[serde(flatten)]
    flags: Flags,
}

impl From<Target> for Keys {
    fn from(Target { server, release, route, flags }: Target) -> Self {
        Self {
            vllm: (server == ServerKind::Vllm).then_some(release),
            sglang: (server == ServerKind::Sglang).then_some(release),
            other: if let ServerKind::Other(name) = server { Some(name) } else { None },
            route: (route != Route::Chat).then_some(route),
            flags,
        }
    }
}

impl fmt::Display for ServerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vllm => "vLLM",
            Self::Sglang => "SGLang",
            Self::Other(name) => name,
        })
    }
}

impl Route {
    pub const ALL: &[Self] = &[Self::Chat, Self::Responses, Self::Messages];

    /// The name that a case gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Messages => "messages",
        }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
            Self::Messages => "/v1/messages",
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Route {
    type Err = InvalidTarget;

    fn from_str(name: &str) -> Result<Self, InvalidTarget> {
        Self::ALL.iter().copied().find(|route| route.name() == name).ok_or_else(|| InvalidTarget {
            key: None,
            message: format!("`{name}` is not a route; write chat, responses or messages"),
        })
    }
}
