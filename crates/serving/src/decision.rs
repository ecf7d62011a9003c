//! The outcome of [`Target::decide`](crate::Target::decide).

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Anchors, Answer, Cause, Constraint, Family, Reason, ReasoningGate, Route, StrictLevel, Tool, ToolChoice};

/// What a server does with one request.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Decision {
    pub backend: Backend,
    /// Present whenever the server got as far as building one, even if it then refused it.
    pub constraint: Option<Constraint>,
    pub anchors: Anchors,
    /// One sentence on what is enforced and why.
    pub summary: String,
    /// Each step of the decision, in order.
    pub reasons: Vec<Reason>,
    /// Whether special tokens match the grammar by their text. If not, they are masked everywhere.
    pub specials_are_text: bool,
    /// Set when the grammar is held back until reasoning ends.
    pub reasoning: Option<ReasoningGate>,
    /// The request's own stop tokens that reach the matcher, to be added to the model's.
    pub request_stop_tokens: Vec<u32>,
    pub tool_choice: ToolChoice,
    /// The strict level in force, when the parser has a structural tag.
    pub level: Option<StrictLevel>,
    /// Whether the request asks for at most one call.
    pub single_call: bool,
    /// Whether the grammar ends the calls after the first, because the request asks for that.
    pub masks_second_call: bool,
    /// Every declared tool, in the request's order.
    pub tools: Vec<Tool>,
    /// The request's output format.
    pub answer: Option<Answer>,
    /// The format in which the model writes calls, where that is known.
    pub family: Option<&'static Family>,
    /// Whether calls are forced into the server's generic JSON shape instead of the model's own format.
    pub json_fallback: bool,
    /// For a request whose only constraint is an ignored `guided_*` field: the decision if that field were honoured.
    pub as_if_guided: Option<Box<Decision>>,
    /// The route whose body every pointer is into.
    pub route: Route,
    /// The fact that settled what became of the tools, as a clause for the summary.
    pub(crate) because: String,
    /// Whether the JSON fallback makes the whole output the named tool's arguments.
    pub(crate) arguments_alone: bool,
    /// The tag as the server passes it on, where that is not the one that it compiles.
    pub(crate) as_sent: Option<Value>,
    /// What the grammar itself asks for ahead of any call or text.
    pub(crate) opening: &'static str,
    /// Whether the constraint was offered to a backend, so that any refusal came after it was built.
    pub(crate) reached_backend: bool,
    /// Whether vLLM's own choice fell on Outlines, which then refused the schema.
    pub(crate) refused_by_outlines: bool,
}

impl Decision {
    /// [`Decision::backend`], except that a schema which vLLM routes to Outlines counts as Outlines' even if refused.
    pub fn routed_backend(&self) -> Backend {
        if self.refused_by_outlines { Backend::Outlines } else { self.backend }
    }

    /// Whether the verdict rests on rules that were never checked against this release, route or parser.
    pub fn is_assumed(&self) -> bool {
        self.reason(Cause::Assumed).is_some()
    }

    /// A sentence for each such assumption.
    pub fn assumptions(&self) -> impl Iterator<Item = &str> {
        self.reasons.iter().filter(|reason| reason.cause == Cause::Assumed).map(|reason| reason.text.as_str())
    }

    /// Why the server refuses the request, if it does.
    pub fn refusal(&self) -> Option<&Reason> {
        self.reasons.last().filter(|_| self.backend == Backend::Error)
    }

    /// What the server builds before it picks a backend or compiles, or the reason why there is no such thing.
    ///
    /// That is null, or an object with one of `structural_tag`, `json`, `json_object`, `regex`, `choice` and `grammar`.
    pub fn built(&self) -> Result<Value, &Reason> {
        if let (Backend::Error | Backend::NotModelled, false, Some(last)) =
            (self.backend, self.reached_backend, self.reasons.last())
        {
            return Err(last);
        }
        let is_json_object = !self.json_fallback && self.answer.as_ref().is_some_and(|answer| answer.is_json_object);
        Ok(match &self.constraint {
            None => Value::Null,
            Some(Constraint::StructuralTag(tag)) => json!({"structural_tag": self.as_sent.as_ref().unwrap_or(tag)}),
            Some(Constraint::Json { .. }) if is_json_object => json!({"json_object": true}),
            Some(Constraint::Json { schema, .. }) => json!({"json": schema}),
            Some(other) => other.to_structured_outputs(),
        })
    }

    pub fn reason(&self, cause: Cause) -> Option<&Reason> {
        self.reasons.iter().find(|reason| reason.cause == cause)
    }
}

/// Which engine masks the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    /// No grammar applies.
    #[default]
    None,
    Xgrammar,
    Guidance,
    Outlines,
    /// The server refuses the request.
    Error,
    /// The server or its parser follows rules of its own, which are not modelled.
    NotModelled,
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Backend::None => "none",
            Backend::Xgrammar => "xgrammar",
            Backend::Guidance => "guidance",
            Backend::Outlines => "outlines",
            Backend::Error => "error",
            Backend::NotModelled => "not_modelled",
        }
    }
}
