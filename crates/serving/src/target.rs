//! The server that a request goes to: which one, its release, the route and how it was started.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::parser::Untagged;
use crate::sglang;
use crate::vllm::{self, Change};
use crate::{
    Flags, Parser, ReasoningKind, ReasoningParser, Route, Server, StrictLevel, Support, ToolParserKind, Version,
    XGrammarVersion,
};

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

    /// The tool-call parsers of this server's release.
    pub fn tool_parsers(&self) -> Vec<Parser> {
        match self.server {
            ServerKind::Vllm => vllm::tool_parsers(self.release).collect(),
            ServerKind::Sglang => sglang::TOOL_PARSERS.to_vec(),
            ServerKind::Other(_) => Vec::new(),
        }
    }

    /// The tool-call parser that the flags name, if this release has it.
    pub fn tool_parser(&self) -> Option<Parser> {
        let name = self.flags.tool_call_parser.as_deref()?;
        let renamed = sglang::RENAMED.iter().find(|(old, _)| *old == name && self.server == ServerKind::Sglang);
        let name = renamed.map_or(name, |(_, new)| new);
        self.tool_parsers().into_iter().find(|parser| parser.name == name)
    }

    /// The reasoning parsers of this server's release.
    pub fn reasoning_parsers(&self) -> Vec<ReasoningParser> {
        match self.server {
            ServerKind::Vllm => vllm::reasoning_parsers(self.release).collect(),
            ServerKind::Sglang => sglang::REASONING_PARSERS.to_vec(),
            ServerKind::Other(_) => Vec::new(),
        }
    }

    /// The reasoning parser that the flags name, if this release has it. gpt-oss gets its own unasked.
    pub fn reasoning_parser(&self) -> Option<ReasoningParser> {
        let mut parsers = self.reasoning_parsers().into_iter();
        match self.flags.reasoning_parser_name() {
            Some(name) => parsers.find(|parser| parser.name == name),
            None => parsers.find(|parser| parser.kind == ReasoningKind::GptOss).filter(|_| self.serves_gpt_oss()),
        }
    }

    /// Whether the model is gpt-oss, as `model_type` says, or else as its parsers imply.
    pub fn serves_gpt_oss(&self) -> bool {
        match (&self.flags.model_type, self.tool_parser()) {
            (Some(model_type), _) => model_type == "gpt_oss",
            (None, Some(parser)) => parser.kind == ToolParserKind::GptOss,
            (None, None) => {
                let named = self.flags.reasoning_parser_name().and_then(|_| self.reasoning_parser());
                named.is_some_and(|parser| parser.kind == ReasoningKind::GptOss)
            }
        }
    }

    /// The strict level when no flag gives one.
    pub fn default_strict_level(&self) -> StrictLevel {
        let parser = self.tool_parser().filter(|_| self.release.has(Change::ParserLevels));
        parser.map_or(StrictLevel::Auto, |parser| parser.default_level)
    }

    /// Whether vLLM parses the output for a forced choice as the JSON fallback, not as the model's own format.
    pub fn parses_forced_calls_as_json(&self) -> bool {
        self.tool_parser().is_some_and(|parser| match (parser.support, parser.untagged) {
            (Support::JsonFallback, _) => true,
            (Support::Tag(_), Untagged::JsonFallback | Untagged::ParsedAsJson) => {
                self.flags.enforce_strict_tool_calling == Some(false)
            }
            _ => false,
        })
    }

    /// The `chat_template_kwargs` that the template and the parsers get: the server's defaults, then the request's
    /// own, then what its reasoning effort sets.
    pub fn template_kwargs(&self, request: &Value) -> Map<String, Value> {
        match self.server {
            ServerKind::Sglang => sglang::template_kwargs(request, self),
            _ => vllm::template_kwargs(request, self),
        }
    }

    /// The XGrammar that makes the masks.
    pub fn xgrammar(&self) -> XGrammarVersion {
        self.flags.xgrammar.unwrap_or_else(|| match self.server {
            ServerKind::Vllm => vllm::xgrammar(self.release),
            _ => XGrammarVersion::NEWEST,
        })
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

impl ServerKind {
    /// The releases whose rules were checked against the real thing, oldest first.
    pub fn releases(&self) -> Vec<Version> {
        match self {
            Self::Vllm => vllm::releases().collect(),
            Self::Sglang => vec![sglang::RELEASE],
            Self::Other(_) => Vec::new(),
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
