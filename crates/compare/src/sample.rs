//! Runs the three arms once, and asks the server what is needed to review them.

use futures::join;
use maskscope_client::{CHAT, Client, FaultKind, Generation, Model};
use serde_json::{Value, json};

use crate::review::{Reviewer, Run};
use crate::{ArmKind, Check, Completion, Options, Progress, Sample, checks, request};

/// What every sample shares.
pub(crate) struct Arms<'a> {
    pub client: &'a Client<'a>,
    pub model: &'a Model,
    pub request: &'a Value,
    pub prompt: &'a [u32],
    pub constrained: Completion,
    pub max_tokens: u64,
    pub options: &'a Options,
    pub on_progress: &'a dyn Fn(Progress),
}

impl Arms<'_> {
    pub(crate) async fn sample(&self, index: u32, reviewer: &mut Reviewer<'_>, checks: &mut Vec<Check>) -> Sample {
        let seed = self.options.seed.wrapping_add(index.into());
        let [free, bound, served] = ArmKind::ALL.map(|arm| self.run(arm, index, seed, reviewer));
        let runs: [_; 3] = join!(free, bound, served).into();
        let mut note = |check: Check| {
            if !checks.iter().any(|earlier| earlier.topic == check.topic) {
                checks.push(check);
            }
        };
        checks::check_prompt(self.prompt, runs[2].generation.prompt_ids.as_ref()).into_iter().for_each(&mut note);
        let is_read_by_us = runs[..2].iter().any(|run| run.derendered.is_none() && run.generation.fault.is_none());
        if is_read_by_us && request::offers_tools(self.request) && reviewer.session.decision().family.is_none() {
            note(checks::format_unknown());
        }
        let (written, top) = (&runs[1].generation.token_ids, self.options.top_tokens);
        let mut scores = Vec::new();
        if reviewer.has_masks() && top > 0 && !written.is_empty() {
            match self.client.rescore(self.model, self.prompt, written, top).await {
                Ok(scored) => scores = scored,
                Err(fault) if fault.kind == FaultKind::Cancelled => {}
                Err(fault) => note(checks::probabilities_missing(&fault)),
            }
        }
        reviewer.review(seed, runs, &scores)
    }

    async fn run(&self, arm: ArmKind, sample: u32, seed: i64, reviewer: &Reviewer<'_>) -> Run {
        let generation = self.generate(arm, sample, seed).await;
        let (ids, is_whole) = (&generation.token_ids, generation.fault.is_none());
        let text = match reviewer.spell(ids) {
            None if is_whole => self.client.detokenize(&self.model.id, ids).await.ok(),
            spelled => spelled,
        };
        let text = text.filter(|text| !text.is_empty()).unwrap_or_else(|| generation.text.clone());
        let mut request = self.request.clone();
        // A forced call may be read as the JSON that only its grammar makes the model write.
        if arm == ArmKind::Unconstrained && request::offers_tools(&request) {
            request["tool_choice"] = json!("auto");
        }
        let derendered = match generation.finish_reason.as_deref().filter(|_| is_whole && arm != ArmKind::Served) {
            Some(reason) => self.client.derender(&request, self.prompt, ids, reason).await.ok(),
            None => None,
        };
        Run { generation, text, request, derendered }
    }

    async fn generate(&self, arm: ArmKind, sample: u32, seed: i64) -> Generation {
        let mut chat = self.request.clone();
        (chat["stream"], chat["seed"], chat["return_token_ids"]) = (json!(true), json!(seed), json!(true));
        let on_text = |text: &str| (self.on_progress)(Progress { sample, arm, text: text.to_owned() });
        let completion = match arm {
            ArmKind::Unconstrained => &Completion::default(),
            ArmKind::Constrained => &self.constrained,
            ArmKind::Served => {
                if self.options.top_tokens > 0 {
                    (chat["logprobs"], chat["top_logprobs"]) = (json!(true), json!(self.options.top_tokens));
                }
                return self.client.generate(CHAT, &chat, &on_text).await;
            }
        };
        completion.run(self.client, &chat, self.prompt, self.max_tokens, &on_text).await
    }
}
