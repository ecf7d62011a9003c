//! The three ways to run a request. Two of them are completions of the chat route's prompt tokens.

use std::str::FromStr;

use maskscope_client::{COMPLETIONS, Client, Fault, Generation};
use maskscope_serving::{ReasoningGate, Route, Target};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{request, settings};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArmKind {
    /// The prompt's tokens, completed with no grammar.
    Unconstrained,
    /// The same tokens, completed under the grammar.
    Constrained,
    /// The plain chat request.
    #[default]
    Served,
}

impl ArmKind {
    pub const ALL: [Self; 3] = [Self::Unconstrained, Self::Constrained, Self::Served];

    /// The place in [`Self::ALL`].
    pub fn index(self) -> usize {
        self as usize
    }

    pub fn name(self) -> &'static str {
        ["unconstrained", "constrained", "served"][self.index()]
    }

    pub fn label(self) -> &'static str {
        ["Unconstrained", "Constrained", "As the server runs it"][self.index()]
    }
}

impl FromStr for ArmKind {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|arm| arm.name() == name).ok_or("choose served, constrained or unconstrained")
    }
}

/// How the unconstrained or the constrained arm completes a prompt. The default has no grammar.
#[derive(Debug, Default)]
pub struct Completion {
    pub(crate) constraint: Option<Value>,
    /// Set where we must hold the grammar back ourselves. The completions route takes no `chat_template_kwargs`, so
    /// a reasoning parser that they switch on stays off there, and the grammar would mask the reasoning.
    gate: Option<ReasoningGate>,
}

impl Completion {
    /// Under the grammar that `target` builds for the chat request.
    pub fn constrained(chat: &Value, target: &Target) -> Result<Self, Fault> {
        let mut unswitched = target.clone();
        unswitched.flags.default_chat_template_kwargs = None;
        let plain = request::without(chat, &["chat_template_kwargs", "reasoning_effort"]);
        let gate = settings::outline(chat, target).reasoning;
        let gate = gate.filter(|_| settings::outline(&plain, &unswitched).reasoning.is_none());
        Ok(Self { constraint: settings::constraint(chat, target)?, gate })
    }

    /// Refuses a request whose prompt cannot be sent as tokens.
    pub fn check(request: &Value, route: Route) -> Result<(), Fault> {
        if route != Route::Chat {
            return Err(Fault::input(
                format!("vLLM shows the prompt only of a chat request, and this one is for {}.", route.path()),
                "Write it as a chat request, or evaluate the plain request.",
            ));
        }
        if request::has_media(request) {
            return Err(Fault::input(
                "The messages hold an image, audio or video, which a prompt of token ids cannot carry.",
                "Leave that part out, or evaluate the plain chat request.",
            ));
        }
        Ok(())
    }

    /// Samples as `chat` does.
    pub async fn run(
        &self,
        client: &Client<'_>,
        chat: &Value,
        prompt: &[u32],
        max_tokens: u64,
        on_text: &dyn Fn(&str),
    ) -> Generation {
        let constrained = async |prompt: &[u32], max_tokens| {
            let body = request::as_completion(chat, prompt, max_tokens, self.constraint.as_ref());
            client.generate(COMPLETIONS, &body, on_text).await
        };
        let Some(gate) = self.gate else { return constrained(prompt, max_tokens).await };

        let mut body = request::as_completion(chat, prompt, max_tokens, None);
        let ends = Vec::from_iter([gate.end].into_iter().chain(gate.implied_end));
        (body["stop"], body["include_stop_str_in_output"]) = (json!(ends), json!(true));
        let mut reasoning = client.generate(COMPLETIONS, &body, on_text).await;
        let left = max_tokens.saturating_sub(reasoning.token_ids.len() as u64);
        let Some(end) = ends.iter().find(|end| reasoning.text.ends_with(*end) && left > 0) else { return reasoning };
        if *end != gate.end {
            // An opener that ends reasoning is the grammar's first token, so it is written again under the grammar.
            let opener = match client.encode(chat["model"].as_str().unwrap_or_default(), end).await {
                Ok(opener) => opener,
                Err(fault) => return reasoning.then(Generation::failed(fault)),
            };
            reasoning.token_ids.truncate(reasoning.token_ids.len().saturating_sub(opener.len()));
            reasoning.text.truncate(reasoning.text.len() - end.len());
        }
        let left = max_tokens - reasoning.token_ids.len() as u64;
        let rest = constrained(&[prompt, &reasoning.token_ids].concat(), left).await;
        reasoning.then(rest)
    }
}
