//! Reads the fields of a request that bear on its grammar, on each route, refusing what vLLM refuses.

mod chat;
mod messages;
mod output_format;
mod responses;

use serde_json::Value;

pub(super) use output_format::{guided, ignored_fields};

use crate::{Answer, Reason, Route, Tool, ToolChoice, Version, request};

/// A request on any route. Its pointers are into that route's own body.
#[derive(Default)]
pub(super) struct Request {
    pub(super) tools: Vec<Tool>,
    /// How each of the tools was declared.
    pub(super) origins: Vec<Origin>,
    /// A pointer to each tool that is no function, and its type.
    pub(super) built_in: Vec<(String, String)>,
    pub(super) choice: Choice,
    pub(super) single_call: bool,
    pub(super) answer: Option<Answer>,
    /// A fault in the output format that older releases notice only if no tool grammar has replaced the format.
    pub(super) late_refusal: Option<Reason>,
    pub(super) stop_tokens: Vec<u32>,
    pub(super) notes: Vec<Reason>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Function,
    Namespace,
    /// A tool of another type, for which vLLM makes up a function.
    Custom,
}

#[derive(Default)]
pub(super) enum Choice {
    #[default]
    None,
    Auto,
    Required,
    /// `index` is `None` where the route lets a name through that no tool has.
    Named {
        name: String,
        index: Option<usize>,
        pointer: &'static str,
    },
    /// A choice that allows calls, but for which vLLM builds no grammar.
    Unenforced {
        like: ToolChoice,
        clause: &'static str,
        reason: Reason,
    },
}

impl Request {
    pub(super) fn read(body: &Value, route: Route, release: Version) -> Result<Self, Reason> {
        request::check_is_object(body)?;
        match route {
            Route::Chat => chat::read(body, release),
            Route::Responses => responses::read(body, release),
            Route::Messages => messages::read(body, release),
        }
    }

    pub(super) fn has_tools(&self) -> bool {
        !self.origins.is_empty() || !self.built_in.is_empty()
    }

    fn push(&mut self, tool: Tool, origin: Origin) {
        self.tools.push(tool);
        self.origins.push(origin);
    }

    /// The last tool of a name wins.
    fn find(&self, name: &str) -> Option<usize> {
        self.tools.iter().rposition(|tool| tool.name == name)
    }
}

impl Choice {
    pub(super) fn tool_choice(&self) -> ToolChoice {
        match self {
            Self::None => ToolChoice::None,
            Self::Auto => ToolChoice::Auto,
            Self::Required | Self::Named { index: None, .. } => ToolChoice::Required,
            Self::Named { index: Some(index), .. } => ToolChoice::Named(*index),
            Self::Unenforced { like, .. } => *like,
        }
    }
}
