//! The APIs that take a request.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::InvalidTarget;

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

    /// A pointer to the field that asks for at most one call.
    pub fn single_call_pointer(self) -> &'static str {
        if self == Self::Messages { "/tool_choice/disable_parallel_tool_use" } else { "/parallel_tool_calls" }
    }

    /// That field with the value that does so.
    pub fn single_call_setting(self) -> &'static str {
        if self == Self::Messages { "disable_parallel_tool_use: true" } else { "parallel_tool_calls: false" }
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
