//! Everything that can go wrong between us and a reply, each with its cure.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Endpoint, excerpt};

/// A failure that is not the model's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message} {cure}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    pub cure: String,
    /// How long the server asked us to wait.
    #[serde(skip)]
    pub(crate) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// The address, key, case or file is unusable, and nothing was sent.
    Input,
    Unreachable,
    /// The server does not allow the page's origin.
    Origin,
    MixedContent,
    Unauthorized,
    /// The route is absent or switched off.
    NoRoute,
    /// The server understood the request and refused it.
    Refused,
    /// Status 429 or 5xx.
    Unavailable,
    Timeout,
    BrokenStream,
    /// The answer is not vLLM's protocol.
    Protocol,
    Cancelled,
}

impl FaultKind {
    /// Whether the same request may succeed a moment later.
    #[doc(hidden)]
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Unreachable | Self::Unavailable | Self::Timeout | Self::BrokenStream)
    }
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { kind, message: message.into(), cure: cure.into(), retry_after: None }
    }

    #[doc(hidden)]
    pub fn input(message: impl Into<String>, cure: impl Into<String>) -> Self {
        Self::new(FaultKind::Input, message, cure)
    }

    pub(crate) fn unreachable(endpoint: &Endpoint, cause: &str) -> Self {
        Self::new(
            FaultKind::Unreachable,
            format!("Cannot reach {endpoint} ({}).", cause.trim_end_matches('.')),
            "Check the address and the port, and that vLLM has finished starting.",
        )
    }

    pub(crate) fn origin(endpoint: &Endpoint, origin: &str) -> Self {
        Self::new(
            FaultKind::Origin,
            format!("{endpoint} answers, but does not allow this page's origin. vLLM 0.35 allows none by default."),
            format!("Start vLLM with `--allowed-origins '[\"{origin}\"]'`, or {}", proxy_advice(endpoint, origin)),
        )
    }

    pub(crate) fn mixed_content(endpoint: &Endpoint, origin: &str) -> Self {
        Self::new(
            FaultKind::MixedContent,
            format!("This page is served over https, so the browser blocks {endpoint} as mixed content."),
            format!("Use the server's https address, or {}", proxy_advice(endpoint, origin)),
        )
    }

    /// `hidden`: a browser reported a network failure, since vLLM's 401 has no CORS header.
    pub(crate) fn unauthorized(has_key: bool, hidden: bool) -> Self {
        let verdict = if has_key { "refused the key" } else { "needs a key" };
        let message = if hidden {
            format!("The server most likely {verdict}: /version loads and /v1 does not, as when a browser hides a 401.")
        } else {
            format!("The server {verdict} (status 401).")
        };
        Self::new(FaultKind::Unauthorized, message, "Give the key that vLLM was started with (`--api-key`).")
    }

    pub(crate) fn timeout(limit: Duration) -> Self {
        Self::new(
            FaultKind::Timeout,
            format!("The server sent nothing for {} s.", limit.as_secs_f64()),
            "It may be overloaded or still compiling the grammar: raise the time-out, or lower the token limit.",
        )
    }

    pub(crate) fn broken_stream(cause: &str) -> Self {
        Self::new(
            FaultKind::BrokenStream,
            format!("The reply broke off ({}).", cause.trim_end_matches('.')),
            "Look for a crash in the server's log and for an idle limit on any gateway before it, then run again.",
        )
    }

    pub(crate) fn protocol(route: &str, body: &str) -> Self {
        Self::new(
            FaultKind::Protocol,
            format!("The answer from {route} is not what vLLM sends: \"{}\".", excerpt(body, 120)),
            "Check that the address is vLLM's own, and not a login page or another service.",
        )
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(FaultKind::Cancelled, "Cancelled.", "What had arrived is kept.")
    }

    /// Reads any of vLLM's error bodies: an object or a string under `error`, `detail`, or plain text.
    pub(crate) fn from_status(route: &str, status: u16, body: &str, has_key: bool) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let said = ["/error/message", "/error", "/detail", "/message"].iter().find_map(|at| json.pointer(at)?.as_str());
        let said = excerpt(said.unwrap_or(body), 400);
        let message = format!("{route} answered {status}: \"{said}\".");
        let (kind, cure) = match status {
            401 => return Self::unauthorized(has_key, false),
            404 if said.contains("model") => (FaultKind::Refused, "Choose a model that the server lists."),
            // vLLM's own 403 is for a route that is switched off, and names the flag.
            403 if !said.contains("--enable") => {
                (FaultKind::NoRoute, "A gateway refused it: check the key, and that the gateway passes this route on.")
            }
            403..=405 => (FaultKind::NoRoute, "Check the address, and that any gateway passes this route on."),
            300..=399 => (FaultKind::Protocol, "Redirects are not followed: give the address that it leads to."),
            408 | 429 => (FaultKind::Unavailable, "The server is busy: wait, or lower the concurrency."),
            500.. => (FaultKind::Unavailable, "Look for the cause in the server's log, then run again."),
            _ => (FaultKind::Refused, refusal_cure(&said)),
        };
        Self::new(kind, message, cure)
    }

    /// An `error` that came with status 200, as a streamed grammar error does.
    pub(crate) fn from_error_event(route: &str, error: &Value, body: &str) -> Self {
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok()).filter(|code| *code >= 400);
        let mut fault = Self::from_status(route, code.unwrap_or(500), body, true);
        fault.message.push_str(" The error came inside a reply with status 200.");
        fault
    }
}

fn proxy_advice(endpoint: &Endpoint, origin: &str) -> String {
    format!("run `maskscope proxy {endpoint} --origin {origin}` and connect to the address it prints.")
}

fn refusal_cure(said: &str) -> &'static str {
    let said = said.to_ascii_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| said.contains(word));
    if mentions(&["grammar", "structural", "json schema"]) {
        "The grammar did not compile. vLLM hides which keyword is at fault; Maskscope's lint names it."
    } else if mentions(&["logprobs"]) {
        "Ask for fewer top tokens, or raise the server's `--max-logprobs`."
    } else if mentions(&["max_model_len", "context length"]) {
        "Lower the token limit, or shorten the prompt."
    } else if mentions(&["tool-call-parser", "auto-tool-choice"]) {
        "Start vLLM with `--enable-auto-tool-choice` and the model's `--tool-call-parser`."
    } else {
        "Change the request as the message says."
    }
}
