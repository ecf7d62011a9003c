//! vLLM's decision, as front ends show it.

use maskscope_schema::pointer;
use maskscope_serving::{self as serving, Cause, Constraint, Decision, Reason, Tool};

use crate::{Backend, Enforcement, Marker, Note, Overview, Rejection, Session, ToolStatus, VocabularyView};

/// All that vLLM's default backend says when XGrammar refuses a tool's schema.
const HIDDEN_CAUSE: &str = "Invalid grammar specification: 'triggers'";

/// What the decision alone tells. The session adds what depends on the tokenizer.
pub(crate) fn of(decision: &Decision) -> Overview {
    let refusal = decision.refusal();
    let notes = |wanted: fn(Cause) -> bool| {
        let reasons = decision.reasons.iter().filter(|reason| wanted(reason.cause) && Some(*reason) != refusal);
        reasons.map(|reason| Note { text: reason.text.clone(), pointer: reason.pointer.clone() }).collect::<Vec<_>>()
    };
    let status = |tool: &Tool| ToolStatus {
        name: tool.name.clone(),
        pointer: tool.pointer(),
        enforcement: enforcement(decision, tool),
    };
    let has_verdict = !matches!(decision.backend, Backend::Error | Backend::NotModelled);
    let mut overview = Overview {
        backend: decision.backend,
        summary: decision.summary.clone(),
        reasons: notes(|cause| !cause.is_warning()),
        warnings: notes(|cause| cause.is_warning() && cause != Cause::NotModelled),
        not_modelled: notes(|cause| cause == Cause::NotModelled).into_iter().map(|note| note.text).collect(),
        tools: decision.tools.iter().filter(|_| has_verdict).map(status).collect(),
        error: refusal.map(|reason| rejection(decision, reason)),
        markers: Vec::new(),
        vocabulary: VocabularyView::default(),
        has_masks: false,
        needs_guidance: false,
    };
    if decision.as_if_guided.is_some() {
        overview.warn("Outputs are traced as if that field still applied. The server masks nothing.");
    }
    overview
}

pub(crate) fn enforcement(decision: &Decision, tool: &Tool) -> Enforcement {
    match tool.enforcement {
        serving::Enforcement::Pinned => Enforcement::Pinned,
        serving::Enforcement::Shallow => Enforcement::Shallow,
        serving::Enforcement::Free => Enforcement::Free,
        serving::Enforcement::Absent if decision.constraint.is_none() => Enforcement::Unconstrained,
        serving::Enforcement::Absent => Enforcement::Unreachable,
    }
}

fn rejection(decision: &Decision, reason: &Reason) -> Rejection {
    let pointer = reason.pointer.clone().unwrap_or_default();
    let tool = decision.tools.iter().find(|tool| pointer::is_within(&pointer, &tool.pointer()));
    let uncompilable = reason.cause == Cause::Uncompilable;
    let hidden = uncompilable && matches!(decision.constraint, Some(Constraint::StructuralTag(_)));
    Rejection {
        message: reason.text.clone(),
        tool: tool.map(|tool| tool.name.clone()),
        keyword: pointer::steps(&pointer).rfind(|step| step.parse::<usize>().is_err()).filter(|_| uncompilable),
        server_says: (hidden && reason.text.contains(HIDDEN_CAUSE)).then(|| HIDDEN_CAUSE.to_owned()),
        pointer: pointer.clone(),
    }
}

impl Overview {
    pub(crate) fn warn(&mut self, text: &str) {
        self.warnings.push(Note { text: text.to_owned(), pointer: None });
    }

    /// For a request that fails only once its grammar meets the vocabulary.
    pub(crate) fn reject(&mut self, message: &str, pointer: String) {
        self.backend = Backend::Error;
        self.summary = format!("vLLM fails this request. {message}");
        self.error =
            Some(Rejection { message: message.to_owned(), pointer, tool: None, keyword: None, server_says: None });
    }
}

impl Session {
    pub(crate) fn vocabulary_view(&self) -> VocabularyView {
        let binding = &self.cursor.binding;
        let stop_tokens = binding.stop_tokens.iter().map(|&id| self.token(id)).collect();
        VocabularyView { size: binding.vocab_size, tokens: self.vocabulary().len(), stop_tokens }
    }

    pub(crate) fn marker_views(&self) -> Vec<Marker> {
        let marker =
            |text: &&str| Marker { text: (*text).to_owned(), tokens: self.encode(text).map_or(0, |ids| ids.len()) };
        self.decision.family.iter().flat_map(|family| family.markers).map(marker).collect()
    }
}
