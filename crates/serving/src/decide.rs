//! Hands a request to its server's profile, and keeps the steps that every profile takes.

use maskscope_formats::tag::Node;
use serde_json::Value;

use crate::{
    Backend, Cause, Compilers, Constraint, Decision, Enforcement, Reason, Server, ServerKind, Target, ToolChoice,
    sglang, summary, vllm,
};

/// What a vLLM server with these settings does with a chat-completions `request`. See [`Target::decide`].
pub fn decide(request: &Value, server: &Server, compilers: &mut dyn Compilers) -> Decision {
    Target::from(server).decide(request, compilers)
}

impl Target {
    /// What this server does with `request`, the body for its route.
    pub fn decide(&self, request: &Value, compilers: &mut dyn Compilers) -> Decision {
        match &self.server {
            ServerKind::Vllm => vllm::decide(request, self, compilers),
            ServerKind::Sglang => sglang::decide(request, self, compilers),
            other => {
                let mut decision = Decision::default();
                let text = format!("{other} is not modelled. To see what vLLM would do, name a vLLM release instead.");
                decision.not_modelled(Reason::new(Cause::NotModelled, text));
                decision.finish(self, Ok(()))
            }
        }
    }
}

impl Decision {
    pub(crate) fn note(&mut self, reason: Reason) {
        self.reasons.push(reason);
    }

    /// Records the fact that settles what becomes of the tools. `clause` goes into the summary.
    pub(crate) fn settle(&mut self, clause: &str, reason: Reason) {
        clause.clone_into(&mut self.because);
        self.note(reason);
    }

    pub(crate) fn not_modelled(&mut self, reason: Reason) {
        self.backend = Backend::NotModelled;
        self.note(reason);
    }

    pub(crate) fn set_constraint(&mut self, document: Node, kind: fn(Value) -> Constraint) {
        let (value, anchors) = document.finish();
        (self.constraint, self.anchors) = (Some(kind(value)), anchors);
    }

    pub(crate) fn without_calls(&mut self) {
        if !self.tools.is_empty() && self.because.is_empty() {
            let reason = Reason::new(Cause::ToolChoice, "`tool_choice` is none, so the tools get no grammar.");
            self.settle("tool_choice is none", reason.at("/tool_choice"));
        }
    }

    /// Makes the output format the whole constraint.
    pub(crate) fn answer_alone(&mut self) {
        let Some(answer) = self.answer.clone() else { return };
        let text = format!("`{}` holds the whole output to its {}.", answer.field(), answer.constraint.noun());
        self.anchors = answer.anchors();
        // The answer stands bare, even for a family that would put it in a message.
        self.family = self.family.filter(|family| !family.has_channels());
        self.constraint = Some(answer.constraint);
        self.keep_answer(Reason::new(Cause::OutputFormat, text).at(answer.pointer));
    }

    pub(crate) fn keep_answer(&mut self, reason: Reason) {
        if let Some(answer) = &mut self.answer {
            answer.enforced = true;
        }
        self.note(reason);
    }

    pub(crate) fn drop_answer(&mut self, why: &str) {
        if let Some(field) = self.answer.as_ref().map(crate::Answer::field) {
            let text = format!("`{field}` is dropped without an error, because {why}.");
            self.note(Reason::new(Cause::FormatDropped, text).at(format!("/{field}")));
        }
    }

    /// Records that the constraint, though built, never masks anything.
    pub(crate) fn never_applied(&mut self, clause: &str, reason: Reason) {
        (self.backend, self.masks_second_call) = (Backend::None, false);
        self.tools.iter_mut().for_each(|tool| tool.enforcement = Enforcement::Absent);
        self.answer.iter_mut().for_each(|answer| answer.enforced = false);
        self.settle(clause, reason);
    }

    /// Makes the JSON fallback's `schema` the constraint. `clause` says why there is no tag.
    pub(crate) fn force_json(&mut self, schema: Node, callable: &[usize], clause: &str, flag: &str) {
        let text = format!("The call is forced as plain JSON, with or without `strict`, because {clause}.");
        self.settle(clause, Reason::new(Cause::Parser, text).flag(flag));
        self.json_fallback = true;
        for &index in callable {
            (self.tools[index].held_strict, self.tools[index].enforcement) = (true, Enforcement::Pinned);
        }
        self.set_constraint(schema, |schema| Constraint::Json { schema, compact: false });
    }

    /// XGrammar builds no tag for a name that several tools have.
    pub(crate) fn check_choice_is_one_tool(&self) -> Result<(), Reason> {
        let ToolChoice::Named(index) = self.tool_choice else { return Ok(()) };
        let chosen = &self.tools[index];
        if self.tools.iter().filter(|tool| tool.name == chosen.name).count() == 1 {
            return Ok(());
        }
        let text = format!("`tool_choice` names `{}`, and several tools have that name.", chosen.name);
        Err(Reason::invalid(chosen.name_pointer(), text))
    }

    pub(crate) fn finish(mut self, target: &Target, outcome: Result<(), Reason>) -> Self {
        if let Err(refusal) = outcome {
            self.backend = Backend::Error;
            self.note(refusal);
        }
        self.route = target.route;
        self.summary = summary::summarize(&self, &target.server);
        self
    }
}
